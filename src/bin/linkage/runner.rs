//! Runs statements in one session, and prints their results.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::Instant;

use datafusion::prelude::SessionContext;
use datafusion::sql::parser::Statement;
use datafusion_linkage::internal::{parse_statements, stream_statement};
use futures::TryStreamExt;

use crate::console::Console;
use crate::failure::Failure;
use crate::output::{Formatter, OutputFormat};

/// The shell shows at most this many rows of a table. Scripts show all rows.
const MAX_SHELL_ROWS: usize = 100;

pub struct Runner {
    pub context: SessionContext,
    console: Arc<Console>,
    format: OutputFormat,
}

impl Runner {
    pub fn new(context: SessionContext, format: OutputFormat) -> Result<Self, Failure> {
        let console = Arc::new(Console::default());
        datafusion_linkage::register(&context)?;
        datafusion_linkage::set_listener(&context, console.clone());
        Ok(Self { context, console, format })
    }

    /// Runs the script's statements in order, and stops at the first that fails.
    pub async fn run(&self, script: &str, in_shell: bool) -> Result<(), Failure> {
        for statement in parse_statements(script, self.context.copied_config().options())? {
            self.execute(statement, in_shell).await?;
        }
        Ok(())
    }

    async fn execute(&self, statement: Statement, in_shell: bool) -> Result<(), Failure> {
        let (start, running) = (Instant::now(), self.console.start_statement());
        let mut batches = stream_statement(&self.context, statement).await?;
        let mut formatter =
            Formatter::new(self.format, batches.schema(), if in_shell { MAX_SHELL_ROWS } else { usize::MAX });
        let has_columns = !batches.schema().fields().is_empty();
        while let Some(batch) = batches.try_next().await? {
            self.print(&formatter.push(&batch)?)?;
        }
        drop(running);
        self.print(&formatter.finish()?)?;
        if in_shell {
            let rows = match (formatter.rows, formatter.hidden_rows()) {
                _ if !has_columns => "Done".to_owned(),
                (1, _) => "1 row".to_owned(),
                (rows, 0) => format!("{rows} rows"),
                (rows, _) => format!("{rows} rows, the first {MAX_SHELL_ROWS} shown,"),
            };
            eprintln!("{rows} in {:.3} s\n", start.elapsed().as_secs_f64());
        }
        Ok(())
    }

    fn print(&self, text: &[u8]) -> io::Result<()> {
        if text.is_empty() {
            return Ok(());
        }
        self.console.without_bar(|| io::stdout().write_all(text).and_then(|()| io::stdout().flush()))
    }
}
