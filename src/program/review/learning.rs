//! The work behind the page: it picks pairs anew, and works out the result, whenever the answers have changed.

use std::time::Instant;

use linkage_io::blocking::spawn_blocking;
use parking_lot::Mutex;

use super::answers::UNSURE;
use super::desk::{Desk, Waiting};
use super::effect::{Clusters, History, Links, links_of_pairs};
use super::question::{KEY_COLUMNS, Keys, questions_of};
use super::session::Session;
use super::subject::{Subject, Task};
use crate::program::failure::Failure;

pub struct Learner {
    pub session: Session,
    pub subject: Subject,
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
    /// The names of the two keys in a table of decisions. A fault in the call shows here.
    pub async fn key_names(&self) -> Result<Keys, Failure> {
        let (_, table) = self.session.query(&format!("{} LIMIT 0", self.subject.pairs_query(None, 0))).await?;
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
            // Those of a result may be about older answers.
            self.session.take_warnings();
            match self.session.query(&self.subject.pairs_query(decisions.as_deref(), undecided)).await {
                Ok((model, table)) => {
                    let (questions, mut desk) = (questions_of(&table, model.as_ref()).into(), desk.lock());
                    desk.waiting = Some(Waiting { questions, step, known: answered.into_iter().collect() });
                    (desk.warnings, desk.learning_error) = (self.session.take_warnings(), None);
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
        desk.lock().effect = Some(history.effect_of(without_answers, &[], 0));
        if desk.lock().answers.iter().next().is_none() {
            _ = steps.wait_for(|&step| step > 0).await;
        }
        loop {
            let (start, snapshot) = (Instant::now(), Snapshot::of(&desk.lock(), key_names));
            let links = self.links(snapshot.decisions.as_deref(), desk, key_names).await;
            // Picking pairs fails for the same reasons, and reports them.
            desk.lock().effect =
                links.ok().map(|links| history.effect_of(links, &snapshot.answered, snapshot.undecided));
            // The pause leaves the cores to the next pairs, which the user may be waiting for.
            tokio::time::sleep(start.elapsed()).await;
            _ = steps.wait_for(|&now| now != snapshot.step).await;
        }
    }

    /// Runs the linkage. If it is a clustering, the desk gets the clusters.
    async fn links(&self, decisions: Option<&str>, desk: &Mutex<Desk>, key_names: &Keys) -> Result<Links, Failure> {
        let (_, table) = self.session.query(&self.subject.result_query(decisions, key_names)).await?;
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
