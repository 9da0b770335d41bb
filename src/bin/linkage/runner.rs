//! Runs statements in one session, and prints their results.

use std::fmt;
use std::io::{self, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use datafusion::error::DataFusionError;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::prelude::{SessionConfig, SessionContext};
use datafusion::sql::parser::{DFParserBuilder, Statement};
use datafusion::sql::sqlparser::ast;
use datafusion::sql::sqlparser::dialect::{GenericDialect, dialect_from_str};
use futures::TryStreamExt;
use tokio::runtime::Runtime;

use crate::console::Console;
use crate::format::{Format, Formatter};
use crate::staging::StagedCopy;

/// The shell shows so many rows of a table. Scripts show all.
const SHELL_ROWS: usize = 100;

pub enum Failure {
    Error(String),
    Interrupted,
    /// The reader of our output has seen enough, as `head` does.
    ClosedPipe,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Error(reason) => write!(f, "Error: {reason}"),
            Self::Interrupted => f.write_str("Cancelled."),
            Self::ClosedPipe => f.write_str("The output was closed."),
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::BrokenPipe { Self::ClosedPipe } else { Self::Error(error.to_string()) }
    }
}

impl From<DataFusionError> for Failure {
    fn from(error: DataFusionError) -> Self {
        Self::Error(match error.find_root() {
            DataFusionError::Plan(reason)
            | DataFusionError::Execution(reason)
            | DataFusionError::Configuration(reason) => reason.clone(),
            DataFusionError::ResourcesExhausted(reason) => {
                format!(
                    "the query needs more memory than -m allows. Raise the limit, or select fewer columns. {reason}"
                )
            }
            _ => error.strip_backtrace(),
        })
    }
}

impl From<arrow::error::ArrowError> for Failure {
    fn from(error: arrow::error::ArrowError) -> Self {
        Self::Error(error.to_string())
    }
}

pub struct Runner {
    runtime: Option<Runtime>,
    context: SessionContext,
    console: Arc<Console>,
    format: Format,
}

impl Runner {
    pub fn new(format: Format, memory_limit: Option<usize>) -> Result<Self, Failure> {
        let mut environment = RuntimeEnvBuilder::new();
        if let Some(bytes) = memory_limit {
            environment = environment.with_memory_limit(bytes, 1.0);
        }
        let context = SessionContext::new_with_config_rt(
            SessionConfig::new().with_information_schema(true),
            environment.build_arc()?,
        );
        let console = Arc::new(Console::default());
        datafusion_linkage::register(&context)?;
        datafusion_linkage::set_listener(&context, console.clone());
        Ok(Self { runtime: Some(Runtime::new()?), context, console, format })
    }

    /// Stops at the first statement that fails, or at Ctrl-C.
    pub fn run(&self, script: &str, in_shell: bool) -> Result<(), Failure> {
        let statements = async {
            for statement in self.parse(script)? {
                self.console.start_statement();
                self.execute(statement, in_shell).await?;
            }
            Ok(())
        };
        let result = self.runtime.as_ref().expect("the runtime is taken only on drop").block_on(async {
            tokio::select! {
                // First, so that the handler is in place before a statement starts.
                biased;
                Ok(()) = tokio::signal::ctrl_c() => Err(Failure::Interrupted),
                result = statements => result,
            }
        });
        self.console.end_statement();
        result
    }

    fn parse(&self, script: &str) -> Result<Vec<Statement>, Failure> {
        let config = self.context.copied_config();
        let dialect = dialect_from_str(config.options().sql_parser.dialect).unwrap_or(Box::new(GenericDialect));
        let parse = |sql: &str| DFParserBuilder::new(sql).with_dialect(&*dialect).build()?.parse_statements();
        let mut statements = Vec::new();
        for statement in parse(script)? {
            match described_file(&statement) {
                // Only a query reaches the planner that opens quoted paths.
                Some(path) => statements.extend(parse(&format!("DESCRIBE SELECT * FROM {path}"))?),
                None => statements.push(statement),
            }
        }
        Ok(statements)
    }

    async fn execute(&self, statement: Statement, in_shell: bool) -> Result<(), Failure> {
        let start = Instant::now();
        let mut plan = self.context.state().statement_to_plan(statement).await?;
        let staged = StagedCopy::redirect(&mut plan)?;
        let mut batches = self.context.execute_logical_plan(plan).await?.execute_stream().await?;
        let mut formatter =
            Formatter::new(self.format, batches.schema(), if in_shell { SHELL_ROWS } else { usize::MAX });
        let has_columns = !batches.schema().fields().is_empty();
        let mut held_back = Vec::new();
        while let Some(batch) = batches.try_next().await? {
            held_back.extend(formatter.push(&batch)?);
            // A COPY reports its rows only once the file is in place.
            if staged.is_none() {
                self.print(&std::mem::take(&mut held_back))?;
            }
        }
        staged.map(StagedCopy::commit).transpose()?;
        self.console.end_statement();
        self.print(&[held_back, formatter.finish()?].concat())?;
        if in_shell {
            let rows = match (formatter.rows, formatter.hidden_rows()) {
                _ if !has_columns => "Done".to_owned(),
                (1, _) => "1 row".to_owned(),
                (rows, 0) => format!("{rows} rows"),
                (rows, _) => format!("{rows} rows, the first {SHELL_ROWS} shown,"),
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

impl Drop for Runner {
    /// A cancelled search may be waiting for a driver to compile. The program need not.
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_timeout(Duration::from_millis(500));
        }
    }
}

fn described_file(statement: &Statement) -> Option<String> {
    let Statement::Statement(statement) = statement else { return None };
    let ast::Statement::ExplainTable { table_name, .. } = &**statement else { return None };
    Some(table_name.to_string()).filter(|name| name.starts_with('\''))
}
