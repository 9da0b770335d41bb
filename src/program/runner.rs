//! Runs statements in one session, and prints their results.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::Instant;

use datafusion::prelude::SessionContext;
use datafusion::sql::parser::Statement;
use futures::TryStreamExt;

use crate::program::console::Console;
use crate::program::failure::Failure;
use crate::program::output::{Formatter, OutputFormat};
use crate::program::table_layout::TableLayout;
use crate::sql::{Parameters, parse_with_parameters};
use crate::statement::stream_statement;

pub struct Runner {
    pub context: SessionContext,
    pub console: Arc<Console>,
    parameters: Parameters,
    format: OutputFormat,
}

impl Runner {
    pub fn new(
        context: SessionContext,
        format: OutputFormat,
        console: Arc<Console>,
        parameters: Parameters,
    ) -> Result<Self, Failure> {
        context.state_ref().write().config_mut().set_extension(Arc::clone(&console.fatal_warning));
        crate::register(&context)?;
        crate::set_listener(&context, console.clone());
        Ok(Self { context, console, parameters, format })
    }

    /// Runs the script's statements in order, and stops at the first that fails. Only the shell has a layout.
    pub async fn run(&self, script: &str, in_shell: Option<TableLayout>) -> Result<(), Failure> {
        for statement in parse_with_parameters(script, self.context.copied_config().options(), &self.parameters)? {
            // The statement comes first, because its start clears the warning of an earlier one.
            tokio::select! {
                biased;
                done = self.execute(statement, in_shell) => done?,
                warned = self.console.fatal_warning.wait() => warned?,
            }
        }
        Ok(())
    }

    async fn execute(&self, statement: Statement, in_shell: Option<TableLayout>) -> Result<(), Failure> {
        let (start, running) = (Instant::now(), self.console.start_statement());
        let mut batches = stream_statement(&self.context, statement).await?;
        let mut formatter = Formatter::new(self.format, batches.schema(), in_shell.unwrap_or(TableLayout::WHOLE));
        let has_columns = !batches.schema().fields().is_empty();
        while let Some(batch) = batches.try_next().await? {
            self.console.fatal_warning.check()?;
            self.print(&formatter.push(&batch)?)?;
        }
        drop(running);
        self.console.fatal_warning.check()?;
        self.print(&formatter.finish(&self.console.compared())?)?;
        if let Some(TableLayout { max_rows, .. }) = in_shell {
            let rows = match (formatter.rows, formatter.hidden_rows()) {
                _ if !has_columns => "Done".to_owned(),
                (1, _) => "1 row".to_owned(),
                (rows, 0) => format!("{rows} rows"),
                (rows, _) => format!("{rows} rows, the first {max_rows} shown,"),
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
