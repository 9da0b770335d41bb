//! Runs a review's statements, and keeps their warnings for the page.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use datafusion::prelude::SessionContext;
use futures::TryStreamExt;
use parking_lot::Mutex;

use crate::Listener;
use crate::program::failure::Failure;
use crate::report::outline::ModelOutline;
use crate::sql::parse_statements;
use crate::statement::{PlannedStatement, collect_statement, plan_statement};

pub struct Session {
    context: SessionContext,
    messages: Arc<Messages>,
}

/// Every round gives much the same messages. So a notice is printed once, and the page has the latest warnings.
#[derive(Default)]
struct Messages {
    notices: Mutex<Vec<String>>,
    warnings: Mutex<Vec<String>>,
}

impl Listener for Messages {
    fn warning(&self, message: &str) {
        add_new(&self.warnings, message);
    }

    fn notice(&self, message: &str) {
        if add_new(&self.notices, message) {
            eprintln!("{message}");
        }
    }
}

fn add_new(messages: &Mutex<Vec<String>>, message: &str) -> bool {
    let mut messages = messages.lock();
    let is_new = !messages.iter().any(|known| known == message);
    messages.extend(is_new.then(|| message.to_owned()));
    is_new
}

impl Session {
    pub fn new(context: SessionContext) -> Result<Self, Failure> {
        let messages = Arc::new(Messages::default());
        crate::register(&context)?;
        crate::set_listener(&context, messages.clone());
        Ok(Self { context, messages })
    }

    pub async fn run_script(&self, script: &str) -> Result<(), Failure> {
        for statement in parse_statements(script, self.context.copied_config().options())? {
            collect_statement(&self.context, statement).await?;
        }
        Ok(())
    }

    /// Returns the model that the query has linked by, if any, and its rows.
    pub async fn query(&self, sql: &str) -> Result<(Option<ModelOutline>, RecordBatch), Failure> {
        let statement = parse_statements(sql, self.context.copied_config().options())?.remove(0);
        let planned =
            PlannedStatement::of(&self.context, plan_statement(self.context.state(), statement).await?).await?;
        let (plan, batches) = (Arc::clone(&planned.plan), planned.stream().await?);
        let table = concat_batches(&batches.schema(), &batches.try_collect::<Vec<_>>().await?)?;
        Ok((ModelOutline::first_in(&plan).transpose()?, table))
    }

    /// The warnings since the last call.
    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut self.messages.warnings.lock())
    }
}
