//! The call that is reviewed, and the queries that follow from it.

use linkage_engine::link::model::sql::{identifier, literal};
use linkage_io::error::{Result, invalid, list};

use crate::report::call::{Call, Function};
use crate::sql::{MAX_QUESTIONS, items};

/// A clustering adds these to its rows.
pub const ADDED_COLUMNS: [&str; 4] = ["cluster_id", "cluster_size", "previous_cluster_id", "change"];
/// This many pairs last while the next ones are being picked.
const QUESTIONS: usize = 50;
/// Many doubtful pairs may lie between the same two clusters, and only one of those is asked.
const DOUBTFUL_PAIRS: usize = 500;
/// `PRL_REVIEW` keeps only the columns of the two rows, so `details` passes through it under the name of one.
const DETAILS_AS_VALUE: &str = r#""b_(details)""#;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Task {
    Link,
    Dedupe,
    Cluster,
    /// It learns nothing, and takes no decisions.
    TextMatch,
}

pub struct Subject(Call);

impl Subject {
    pub fn of(sql: &str) -> Result<Self> {
        use Function::{Cluster, Dedupe, Link, NgramMatch, Questions};
        let call = Call::parse(sql, "a review", &[Link, Dedupe, Cluster, Questions, NgramMatch])?;
        if call.argument("decisions").is_some() {
            invalid!(
                "leave decisions out of the call. The file of --decisions is passed to it, and may hold earlier ones"
            );
        }
        if call.argument("pairs").is_some() {
            invalid!("with pairs nothing is compared, so review the call that makes those pairs");
        }
        Ok(Self(call))
    }

    pub fn task(&self) -> Task {
        match self.0.function {
            Function::Questions if self.0.inputs.len() == 1 => Task::Cluster,
            Function::Questions | Function::Link => Task::Link,
            Function::Dedupe => Task::Dedupe,
            Function::Cluster => Task::Cluster,
            Function::NgramMatch => Task::TextMatch,
        }
    }

    /// The query for the pairs to ask about. It has room for `skipped` pairs that have been seen and are not decided.
    pub fn pairs_query(&self, decisions: Option<&str>, skipped: usize) -> String {
        let call = &self.0;
        let added = [("details", Some("true")), ("decisions", decisions)];
        let matches = match call.function {
            Function::Questions => {
                let rows = (QUESTIONS + skipped).min(MAX_QUESTIONS).to_string();
                let added = [&added[..], &[("rows", Some(&*rows))]].concat();
                return format!("SELECT * FROM {}", call.rewritten(Function::Questions, &call.inputs, &added));
            }
            Function::NgramMatch => return format!("SELECT * FROM {}", self.review(&call.sql, skipped)),
            Function::Cluster => self.pairs_of_clustering(decisions),
            function => call.rewritten(function, &call.inputs, &added),
        };
        let review = self.review(&format!("(SELECT *, details AS {DETAILS_AS_VALUE} FROM {matches})"), skipped);
        format!("SELECT * EXCLUDE ({DETAILS_AS_VALUE}), {DETAILS_AS_VALUE} AS details FROM {review}")
    }

    fn review(&self, matches: &str, skipped: usize) -> String {
        let id = self.0.argument("id").map_or(String::new(), |id| format!(", id => {id}"));
        format!("PRL_REVIEW({matches}, rows => {}{id})", DOUBTFUL_PAIRS + skipped)
    }

    /// A clustering returns no pairs, so they are found again among its rows.
    fn pairs_of_clustering(&self, decisions: Option<&str>) -> String {
        let call = &self.0;
        let added = ADDED_COLUMNS.join(", ");
        let with_previous = |_| vec![format!("(SELECT * EXCLUDE ({added}) FROM {})", self.result_call(decisions))];
        let rows = call.argument("previous").map_or(call.inputs.clone(), with_previous);
        let source = call.argument("unique_in");
        let is_chosen = ["model", "compare"].iter().all(|name| call.argument(name).is_none());
        let ignored = source.filter(|_| is_chosen).map(|source| {
            let others = call.argument("ignore").map_or(&[][..], items);
            format!("[{}]", list(others.iter().chain([source])))
        });
        let mut changes =
            Vec::from(["previous", "remove", "recheck", "unique_in", "agree_in"].map(|name| (name, None)));
        changes.extend([("details", Some("true")), ("decisions", decisions)]);
        changes.extend(ignored.as_deref().map(|ignored| ("ignore", Some(ignored))));
        let pairs = call.rewritten(Function::Dedupe, &rows, &changes);
        // A yes on one of these pairs would contradict `unique_in` or `agree_in`.
        let agreeing = call.argument("agree_in").map_or(&[][..], items).iter().map(|column| (column, "<>"));
        let is_allowed = source.map(|column| (column, "=")).into_iter().chain(agreeing).map(|(column, clash)| {
            let name = column.to_string().trim_matches(['"', '\'']).to_lowercase();
            let [left, right] = ["a", "b"].map(|side| identifier(&format!("{side}_{name}")));
            format!("({left} {clash} {right}) IS NOT TRUE")
        });
        match Vec::from_iter(is_allowed).join(" AND ") {
            condition if condition.is_empty() => pairs,
            condition => format!("(SELECT * FROM {pairs} WHERE {condition})"),
        }
    }

    fn result_call(&self, decisions: Option<&str>) -> String {
        let function = match self.task() {
            Task::Link => Function::Link,
            Task::Dedupe => Function::Dedupe,
            Task::Cluster => Function::Cluster,
            Task::TextMatch => return self.0.sql.clone(),
        };
        let mut changes = vec![("decisions", decisions)];
        if matches!(self.0.function, Function::Questions | Function::Cluster) {
            changes.extend([("rows", None), ("details", None)]);
        }
        self.0.rewritten(function, &self.0.inputs, &changes)
    }

    /// The query for all clustered rows, or for the keys of the links.
    pub fn result_query(&self, decisions: Option<&str>, key_names: &[String; 2]) -> String {
        let ([left, right], call) = (key_names.each_ref().map(|name| identifier(name)), self.result_call(decisions));
        match self.task() {
            Task::Cluster => format!("SELECT * FROM {call}"),
            _ => format!("SELECT {left}, {right} FROM {call} WHERE status = 'link'"),
        }
    }

    /// The statement that puts the answers in this file to use.
    pub fn final_sql(&self, path: &str, key_names: &[String; 2]) -> String {
        let (path, keys) = (literal(path), key_names.each_ref().map(|name| identifier(name)));
        if self.task() != Task::TextMatch {
            return format!("SELECT * FROM {};", self.result_call(Some(&path)));
        }
        let [left, right] = keys.map(|key| format!("CAST(d.{key} AS VARCHAR) = CAST(m.{key} AS VARCHAR)"));
        let is_refused = format!("{left} AND {right} AND CAST(d.is_match AS VARCHAR) IN ('no', 'false')");
        format!("SELECT m.* FROM {} AS m\nLEFT ANTI JOIN {path} AS d ON {is_refused};", self.0.sql)
    }
}
