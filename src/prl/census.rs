//! The counts of a right side that is seen in pieces.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::attribute::Attribute;
use super::dictionary::Dictionary;
use super::model::{Comparison, Frequency};
use super::{Link, doubts};
use crate::column::Rows;
use crate::error::{Error, Result};
use crate::findings::Findings;
use crate::operator::{Census, Inputs, Matcher};
use crate::run::Run;
use crate::text::date::DayVotes;

/// All that weights take from the whole right side.
pub struct Counted {
    pub rows: usize,
    /// By side and column.
    pub votes: [Vec<DayVotes>; 2],
    /// One for each comparison.
    pub dictionaries: Arc<Vec<Dictionary>>,
}

pub struct LinkCensus {
    link: Link,
    state: State,
}

enum State {
    New,
    /// Dates cannot be counted before their order is known. By column.
    Voting(Vec<DayVotes>),
    Counting {
        rows: usize,
        votes: [Vec<DayVotes>; 2],
        attributes: Vec<Attribute>,
        dictionaries: Vec<Dictionary>,
    },
    Done(Counted),
}

impl LinkCensus {
    pub fn new(link: Link) -> Self {
        Self { link, state: State::New }
    }

    fn start_counting(&self, left: &Rows, right_votes: Vec<DayVotes>) -> Result<State> {
        let mut votes = [vec![DayVotes::default(); right_votes.len()], right_votes];
        self.link
            .text_dates(0)
            .for_each(|position| votes[0][position] = DayVotes::of(left.columns[position].counted()));
        let (attributes, _) = self.link.attributes(&self.link.model, &|side, position| votes[side][position])?;
        let compared = &attributes[..self.link.model.comparisons.len()];
        let dictionaries =
            compared.iter().map(|attribute| Dictionary::awaiting(&attribute.left_values(left).texts)).collect();
        Ok(State::Counting { rows: 0, votes, attributes, dictionaries })
    }
}

/// Otherwise only the frequencies of the left values matter, and they take little memory.
fn needs_every_value(comparison: &Comparison) -> bool {
    comparison.conditions.is_some() || (comparison.levels[0].u.is_none() && comparison.frequency != Frequency::Both)
}

impl Census for LinkCensus {
    fn next_pass(&mut self, left: &Rows) -> Result<bool> {
        let no_votes = vec![DayVotes::default(); self.link.columns.len()];
        self.state = match std::mem::replace(&mut self.state, State::New) {
            State::New if self.link.text_dates(1).next().is_some() => State::Voting(no_votes),
            State::New => self.start_counting(left, no_votes)?,
            State::Voting(votes) => self.start_counting(left, votes)?,
            State::Counting { rows, votes, dictionaries, .. } => {
                State::Done(Counted { rows, votes, dictionaries: Arc::new(dictionaries) })
            }
            done => done,
        };
        Ok(!matches!(self.state, State::Done(_)))
    }

    fn count(&mut self, piece: &Rows, findings: &Findings) -> Result<()> {
        match &mut self.state {
            State::Voting(votes) => {
                for position in self.link.text_dates(1).collect::<BTreeSet<_>>() {
                    votes[position].absorb(&DayVotes::of(piece.columns[position].counted()));
                }
            }
            State::Counting { rows, attributes, dictionaries, .. } => {
                *rows += piece.len;
                let mut codes = vec![0; piece.len];
                for ((comparison, attribute), all) in
                    self.link.model.comparisons.iter().zip(&*attributes).zip(dictionaries)
                {
                    let own = Dictionary::encode(attribute.domains[1], &attribute.column(piece, 1), &mut codes);
                    doubts::about_right(comparison, attribute, &own, findings);
                    all.absorb(&own, needs_every_value(comparison));
                }
            }
            State::New | State::Done(_) => {}
        }
        Ok(())
    }

    fn bytes(&self) -> usize {
        match &self.state {
            State::Counting { dictionaries, .. } => dictionaries.iter().map(Dictionary::bytes).sum(),
            State::Done(counted) => counted.dictionaries.iter().map(Dictionary::bytes).sum(),
            State::New | State::Voting(_) => 0,
        }
    }

    fn build(&self, inputs: Inputs<'_>, run: &Arc<Run>) -> Result<Arc<dyn Matcher>> {
        let State::Done(counted) = &self.state else { return Err(Error::Other("the census is not complete".into())) };
        self.link.build_with(inputs, Some(counted), run)
    }
}
