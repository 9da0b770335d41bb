//! The work behind the page: it picks pairs anew, and works out the result, whenever the answers have changed.

use std::sync::Arc;
use std::time::Instant;

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use datafusion::prelude::SessionContext;
use futures::TryStreamExt;
use linkage_io::blocking::spawn_blocking;
use parking_lot::Mutex;

use super::answers::UNSURE;
use super::desk::{Desk, Waiting};
use super::effect::{Clusters, History, Links, links_of_pairs};
use super::question::{KEY_COLUMNS, Keys, questions_of};
use super::subject::{Subject, Task};
use crate::Listener;
use crate::program::failure::Failure;
use crate::report::outline::ModelOutline;
use crate::sql::parse_statements;
use crate::statement::{PlannedStatement, collect_statement, plan_statement};

pub struct Learner {
    context: SessionContext,
    pub subject: Subject,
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

/// The answers at one step.
struct Snapshot {
    step: u64,
    decisions: Option<String>,
    answered: Vec<Keys>,
    /// The number of answered pairs that a query returns all the same.
    undecided: usize,
}

impl Snapshot {
    fn of(desk: &Desk, key_names: &Keys) -> Self {
        Self {
            step: *desk.step.borrow(),
            decisions: desk.answers.as_table(key_names),
            answered: desk.answers.iter().map(|answer| answer.keys.map(str::to_owned)).collect(),
            undecided: desk.answers.iter().filter(|own| own.verdict == UNSURE || desk.task == Task::TextMatch).count(),
        }
    }
}

impl Learner {
    pub fn new(context: SessionContext, subject: Subject) -> Result<Self, Failure> {
        let messages = Arc::new(Messages::default());
        crate::register(&context)?;
        crate::set_listener(&context, messages.clone());
        Ok(Self { context, subject, messages })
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

    /// The names of the two keys in a table of decisions. A fault in the call shows here.
    pub async fn key_names(&self) -> Result<Keys, Failure> {
        let (_, table) = self.query(&format!("{} LIMIT 0", self.subject.pairs_query(None, 0))).await?;
        Ok(KEY_COLUMNS.map(|column| table.schema().field(column).name().clone()))
    }

    /// Runs for as long as the review does. It fails only at the start, since later an undo can mend a failure.
    pub async fn follow(&self, desk: &Mutex<Desk>, key_names: &Keys) -> Result<(), Failure> {
        tokio::try_join!(self.follow_with_pairs(desk, key_names), self.follow_with_results(desk, key_names)).map(drop)
    }

    async fn follow_with_pairs(&self, desk: &Mutex<Desk>, key_names: &Keys) -> Result<(), Failure> {
        let mut steps = desk.lock().step.subscribe();
        loop {
            let Snapshot { step, decisions, answered, undecided } = Snapshot::of(&desk.lock(), key_names);
            self.messages.warnings.lock().clear();
            match self.query(&self.subject.pairs_query(decisions.as_deref(), undecided)).await {
                Ok((model, table)) => {
                    let (questions, mut desk) = (questions_of(&table, model.as_ref()).into(), desk.lock());
                    desk.waiting = Some(Waiting { questions, step, known: answered.into_iter().collect() });
                    (desk.warnings, desk.learning_error) = (self.messages.warnings.lock().clone(), None);
                }
                Err(failure) if decisions.is_none() => return Err(failure),
                Err(failure) => desk.lock().learning_error = Some(failure.to_string()),
            }
            _ = steps.wait_for(|&now| now != step).await;
        }
    }

    async fn follow_with_results(&self, desk: &Mutex<Desk>, key_names: &Keys) -> Result<(), Failure> {
        if self.subject.task() == Task::TextMatch {
            return Ok(());
        }
        let without_answers = self.links(None, desk, key_names).await?;
        let (mut history, mut steps) = (History::new(without_answers.clone()), desk.lock().step.subscribe());
        loop {
            let (start, snapshot) = (Instant::now(), Snapshot::of(&desk.lock(), key_names));
            let links = match &snapshot.decisions {
                None if snapshot.step == 0 => Ok(without_answers.clone()),
                decisions => self.links(decisions.as_deref(), desk, key_names).await,
            };
            // Picking pairs fails for the same reasons, and reports them.
            desk.lock().effect = links.ok().map(|links| history.effect_of(links, &snapshot.answered));
            // The pause leaves the cores to the next pairs, which the user may be waiting for.
            tokio::time::sleep(start.elapsed()).await;
            _ = steps.wait_for(|&now| now != snapshot.step).await;
        }
    }

    /// Runs the linkage. If it is a clustering, the desk gets the clusters.
    async fn links(&self, decisions: Option<&str>, desk: &Mutex<Desk>, key_names: &Keys) -> Result<Links, Failure> {
        let (_, table) = self.query(&self.subject.result_query(decisions, key_names)).await?;
        let (task, key_names) = (self.subject.task(), key_names.clone());
        let read = move || -> datafusion::error::Result<_> {
            let clusters = (task == Task::Cluster).then(|| Clusters::of(table.clone(), &key_names));
            Ok((clusters.as_ref().map_or_else(|| links_of_pairs(&table), Clusters::links), clusters))
        };
        let (links, clusters) = spawn_blocking(read).await?;
        desk.lock().clusters = clusters;
        Ok(links)
    }
}
