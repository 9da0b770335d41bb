//! The state of a review: the answers, the pairs that wait for one, and what the background has found.

use std::collections::{HashSet, VecDeque};

use tokio::sync::watch;

use super::answers::{Answer, Answers};
use super::effect::{Clusters, Effect};
use super::question::{Keys, Question};
use super::subject::Task;

pub struct Desk {
    pub answers: Answers,
    pub task: Task,
    pub final_sql: String,
    /// Counts the answers and the undos. A form carries it, so that a second press cannot answer a pair unseen.
    pub step: watch::Sender<u64>,
    /// The pair on the page. It stays there until it is answered.
    pub shown: Option<Question>,
    /// The pairs that were answered since the start, for undoing.
    answered: Vec<Question>,
    pub waiting: Option<Waiting>,
    pub effect: Option<Effect>,
    pub clusters: Option<Clusters>,
    pub warnings: Vec<String>,
    /// Why the last answer or undo was not saved.
    pub saving_error: Option<String>,
    pub learning_error: Option<String>,
}

pub struct Waiting {
    pub questions: VecDeque<Question>,
    /// The step at which they were picked, and the pairs that had an answer then.
    pub step: u64,
    pub known: HashSet<Keys>,
}

impl Desk {
    pub fn new(answers: Answers, task: Task, final_sql: String) -> Self {
        Self {
            answers,
            task,
            final_sql,
            step: watch::Sender::new(0),
            shown: None,
            answered: Vec::new(),
            waiting: None,
            effect: None,
            clusters: None,
            warnings: Vec::new(),
            saving_error: None,
            learning_error: None,
        }
    }

    /// Puts the next pair on the page, unless one is there.
    pub fn show_next(&mut self) {
        while self.shown.is_none()
            && self.is_ready()
            && let Some(next) = self.waiting.as_mut().and_then(|waiting| waiting.questions.pop_front())
        {
            let is_open = !self.answers.iter().any(|answer| self.settles(&answer, &next.keys));
            self.shown = is_open.then_some(next);
        }
    }

    /// A clustering is asked about only once its clusters are known.
    fn is_ready(&self) -> bool {
        self.task != Task::Cluster || self.clusters.is_some()
    }

    /// Whether no pair is shown because none is left, and not because they are still being picked.
    pub fn has_run_out(&self) -> bool {
        self.shown.is_none()
            && self.is_ready()
            && self.waiting.as_ref().is_some_and(|own| own.step == *self.step.borrow())
    }

    /// Whether this answer makes a waiting pair needless.
    fn settles(&self, answer: &Answer<'_>, [left, right]: &Keys) -> bool {
        let (pair, is_one_table) = ([&**left, &**right], matches!(self.task, Task::Dedupe | Task::Cluster));
        let is_same = |[a, b]: [&str; 2], other: [&str; 2]| [a, b] == other || (is_one_table && [b, a] == other);
        let shares_a_row =
            (0..2).any(|side| pair[side] == answer.keys[side] || (is_one_table && pair[side] == answer.keys[1 - side]));
        // The pair was picked without this answer, which it might repeat or contradict. It can be picked again.
        let is_overtaken =
            || self.waiting.as_ref().is_some_and(|own| !own.known.contains(&answer.keys.map(str::to_owned)));
        let has_same_clusters = self.clusters.as_ref().is_some_and(|clusters| {
            let [own, answered] = [pair, answer.keys].map(|keys| keys.map(|key| clusters.first_key(key)));
            own[0] != own[1] && is_same(own, answered)
        });
        is_same(pair, answer.keys) || has_same_clusters || (shares_a_row && is_overtaken())
    }

    pub fn answer(&mut self, verdict: &str) {
        let Some(shown) = &self.shown else { return };
        self.saving_error = self.answers.add(&shown.keys, verdict).err();
        if self.saving_error.is_none() {
            self.answered.extend(self.shown.take());
            self.step.send_modify(|step| *step += 1);
        }
    }

    /// Takes the last answer back, and shows its pair again if it was given since the start.
    pub fn undo(&mut self) {
        if self.answers.last_own().is_none() {
            return;
        }
        self.saving_error = self.answers.remove_last().err();
        if self.saving_error.is_some() {
            return;
        }
        if let Some(again) = self.answered.pop()
            && let Some(postponed) = self.shown.replace(again)
            && let Some(waiting) = &mut self.waiting
        {
            waiting.questions.push_front(postponed);
        }
        self.step.send_modify(|step| *step += 1);
    }
}
