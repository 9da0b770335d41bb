//! The argument `decisions`: pairs of keys of which people have said whether they match.

use std::collections::{BTreeMap, VecDeque};

use arrow::array::{Array, RecordBatch};
use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use super::disjoint_sets::DisjointSets;
use crate::column::{Column, Interner, Rank, StringSet};
use crate::error::{Result, invalid, list};
use crate::runtime::{Code, Listener};
use crate::side::Side;
use crate::text::canonical_number;
use crate::text::date::{self, DayOrder, DayVotes};

/// The optional column that tells which of two decisions on one pair is the later.
pub const DECIDED_AT: &str = "decided_at";
/// A warning names no more decisions than this.
const MAX_NAMED: usize = 10;

/// How an operator's rows are found by the keys of its decisions.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct DecisionKeys {
    /// The position of the decisions among the operator's tables.
    pub table: usize,
    /// The position of the keys among the operator's columns.
    pub column: usize,
    /// For each side, whether its keys are numbers, which the decisions may have in another type.
    pub are_numbers: [bool; 2],
    pub is_self_join: bool,
}

/// Two rows, and whether they match.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct DecidedPair {
    pub rows: [u32; 2],
    pub is_match: bool,
}

/// Decisions that do not contradict each other. They are sorted by their keys, so their order does not show.
pub struct Decisions {
    pub options: DecisionKeys,
    /// The keys of the left side, and of the right side. Within one table both are the same. A gap has number 0.
    keys: [StringSet; 2],
    /// Here the rows are the numbers of the keys.
    pairs: Vec<DecidedPair>,
}

/// For each of a side's decided keys, the rows that have it.
pub struct KeyRows(Vec<Vec<u32>>);

impl KeyRows {
    /// Numbers the rows by their ranks, in place of their positions.
    pub fn ranked(mut self, ranks: &[Rank]) -> Self {
        self.0.iter_mut().flatten().for_each(|row| *row = ranks[*row as usize].row());
        self
    }

    /// Adds the rows that another part of the side has.
    pub fn absorb(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(own, rows)| own.extend(rows));
    }
}

/// Reads a value of `is_match`. A gap and `unsure` give `None`.
pub fn read_verdict(text: &str) -> Result<Option<bool>> {
    let word = canonical_number(text.trim()).unwrap_or_else(|| text.trim().to_lowercase());
    Ok(match &*word {
        "" | "unsure" => None,
        "true" | "1" | "yes" => Some(true),
        "false" | "0" | "no" => Some(false),
        _ => {
            invalid!("is_match is '{text}' in one row. It takes yes or no, true or false, 1 or 0, and unsure or a gap")
        }
    })
}

/// Of one pair's verdicts with their times, returns the last. If a yes and a no are equally late, it returns both. One
/// without a time comes before all others.
fn latest(verdicts: &[(bool, &str)], order: Option<DayOrder>) -> Result<Vec<bool>> {
    if verdicts.iter().all(|own| own.0 == verdicts[0].0) {
        return Ok(vec![verdicts[0].0]);
    }
    let mut dated = Vec::new();
    for &(is_match, time) in verdicts {
        let in_utc = order.and_then(|order| date::moment(&date::canonical(time, order)?.to_uppercase(), order));
        if in_utc.is_none() && !time.is_empty() {
            invalid!(
                "{DECIDED_AT} is '{time}' in one row, and must tell which of two decisions is the later. Write it as 2026-01-31 or 2026-01-31 14:05"
            );
        }
        dated.push((in_utc, is_match));
    }
    dated.sort_unstable();
    dated.dedup();
    let last = dated[dated.len() - 1].0;
    Ok(dated.into_iter().filter(|own| own.0 == last).map(|own| own.1).collect())
}

impl Decisions {
    /// Their table has the left key, the right key, `is_match` and `decided_at`.
    pub fn read(tables: &[RecordBatch], options: DecisionKeys) -> Result<Self> {
        let table = &tables[options.table];
        let [left, right, verdicts, times] = [0, 1, 2, 3].map(|index| Interner::column_of(table.column(index)));
        let times = times?;
        let spell = |side: Side, key: &str| {
            let is_number = options.are_numbers[side] || table.column(side as usize).data_type().is_numeric();
            is_number.then(|| canonical_number(key.trim())).flatten().unwrap_or_else(|| key.to_owned())
        };
        let mut by_pair: BTreeMap<[String; 2], Vec<(bool, &str)>> = BTreeMap::new();
        for (((left, right), verdict), time) in
            left?.texts().zip(right?.texts()).zip(verdicts?.texts()).zip(times.texts())
        {
            let mut keys = [spell(Side::Left, left), spell(Side::Right, right)];
            if options.is_self_join {
                keys.sort_unstable();
            }
            if let Some(is_match) = read_verdict(verdict)? {
                by_pair.entry(keys).or_default().push((is_match, time.trim()));
            }
        }
        let order = DayVotes::of(times.counted()).order();
        let mut all = Self { options, keys: Default::default(), pairs: Vec::new() };
        for (keys, verdicts) in by_pair {
            let mut number =
                |side: Side| if keys[side].is_empty() { 0 } else { all.keys[options.owner(side)].insert(&keys[side]) };
            let rows = Side::BOTH.map(&mut number);
            all.pairs.extend(latest(&verdicts, order)?.into_iter().map(|is_match| DecidedPair { rows, is_match }));
        }
        all.refuse_contradictions()?;
        Ok(all)
    }

    fn key(&self, side: Side, number: u32) -> &str {
        self.keys[self.options.owner(side)].strings().get(number as usize)
    }

    fn complete_pairs(&self, is_match: bool) -> impl Iterator<Item = [u32; 2]> {
        self.pairs.iter().filter(move |pair| pair.is_match == is_match && !pair.rows.contains(&0)).map(|pair| pair.rows)
    }

    /// Numbers the keys of both sides together.
    fn nodes(&self, [left, right]: [u32; 2]) -> [u32; 2] {
        [left, right + if self.options.is_self_join { 0 } else { self.keys[Side::Left].len() as u32 }]
    }

    fn refuse_contradictions(&self) -> Result<()> {
        let mut sets = DisjointSets::new(self.keys.iter().map(StringSet::len).sum());
        self.complete_pairs(true).for_each(|pair| sets.unite(self.nodes(pair)));
        let mut is_joined = |&pair: &[u32; 2]| matches!(self.nodes(pair).map(|node| sets.root(node)), [a, b] if a == b);
        let Some(refused) = self.complete_pairs(false).find(&mut is_joined) else { return Ok(()) };
        let named =
            |[left, right]: [u32; 2]| format!("({}, {})", self.key(Side::Left, left), self.key(Side::Right, right));
        match &Vec::from_iter(self.chain_between(self.nodes(refused)).into_iter().map(named))[..] {
            [] => invalid!("the decisions say no to {}, which is one row", named(refused)),
            chain => invalid!(
                "the decisions contradict each other: no to {}, but yes to {}. Of two on one pair, that with the later {DECIDED_AT} stands",
                named(refused),
                chain.join(" and ")
            ),
        }
    }

    /// The fewest matches that lead from one key to another.
    fn chain_between(&self, [first, last]: [u32; 2]) -> Vec<[u32; 2]> {
        let mut steps: HashMap<u32, Vec<(u32, [u32; 2])>> = HashMap::new();
        for pair in self.complete_pairs(true) {
            let [a, b] = self.nodes(pair);
            [(a, b), (b, a)].into_iter().for_each(|(from, to)| steps.entry(from).or_default().push((to, pair)));
        }
        let (mut came_by, mut open) = (HashMap::new(), VecDeque::from([last]));
        while let Some(node) = open.pop_front() {
            for (next, pair) in steps.remove(&node).into_iter().flatten().filter(|&(next, _)| next != last) {
                open.extend(came_by.try_insert(next, (node, pair)).ok().map(|_| next));
            }
        }
        std::iter::successors(came_by.get(&first), |(node, _)| came_by.get(node)).map(|&(_, pair)| pair).collect()
    }

    /// Fails if a key has two matches, which `one_to_one` cannot give it.
    pub fn require_one_to_one(&self) -> Result<()> {
        for (side, word) in Side::BOTH.into_iter().zip(["left", "right"]) {
            let mut partners = HashMap::new();
            for pair in self.complete_pairs(true) {
                if let Some(first) = partners.insert(pair[side], pair[side.other()]) {
                    let [first, second] = [first, pair[side.other()]].map(|number| self.key(side.other(), number));
                    let own = self.key(side, pair[side]);
                    invalid!(
                        "the decisions contradict one_to_one: the {word} row {own} has a yes with both {first} and {second}"
                    );
                }
            }
        }
        Ok(())
    }

    /// Finds the positions of the decided keys among the keys of a side.
    pub fn rows_in(&self, side: Side, column: &Column) -> KeyRows {
        let known = &self.keys[self.options.owner(side)];
        let find = |key: &str| match known.find(key) {
            // An integer has only one spelling.
            None if self.options.are_numbers[side] && key.contains(['.', 'e']) => known.find(&canonical_number(key)?),
            found => found,
        };
        let (numbers, mut rows) = (Vec::from_iter(column.values().iter().map(find)), vec![Vec::new(); known.len()]);
        for (row, entry) in (0..).zip(column.entries()) {
            numbers[entry as usize].into_iter().for_each(|number| rows[number as usize].push(row));
        }
        KeyRows(rows)
    }

    /// Lists the decided pairs of these rows. Within one table, each comes in both directions.
    pub fn among(&self, [left, right]: [&KeyRows; 2]) -> Vec<DecidedPair> {
        let mut all = Vec::new();
        for &DecidedPair { rows: [a, b], is_match } in self.pairs.iter().filter(|pair| !self.is_one_row(pair)) {
            for [a, b] in [[a, b]].into_iter().chain(self.options.is_self_join.then_some([b, a])) {
                for &row in &left.0[a as usize] {
                    all.extend(right.0[b as usize].iter().map(|&other| DecidedPair { rows: [row, other], is_match }));
                }
            }
        }
        all
    }

    /// Lists the rows that have a yes with themselves.
    pub fn confirmed<'a>(&'a self, rows: &'a KeyRows) -> impl Iterator<Item = u32> {
        let pairs = self.pairs.iter().filter(|pair| self.is_one_row(pair));
        pairs.flat_map(|pair| &rows.0[pair.rows[Side::Left] as usize]).copied()
    }

    fn is_one_row(&self, pair: &DecidedPair) -> bool {
        self.options.is_self_join && pair.rows[Side::Left] == pair.rows[Side::Right]
    }

    /// Names the first of these decisions on the `found` rows.
    pub fn warn_of_doubted(&self, found: [&KeyRows; 2], doubted: &[DecidedPair], listener: &dyn Listener) {
        let key = |side: Side, row: u32| {
            self.key(side, found[side].0.iter().position(|rows| rows.contains(&row)).unwrap_or(0) as u32)
        };
        let named = |&DecidedPair { rows: [left, right], is_match }: &DecidedPair| {
            format!(
                "{} to ({}, {})",
                if is_match { "yes" } else { "no" },
                key(Side::Left, left),
                key(Side::Right, right)
            )
        };
        let more = doubted.len().saturating_sub(MAX_NAMED);
        listener.tell(Code::DoubtedDecisions, &format!(
            "these decisions go against the others and the data, so check them: {}{}. They hold for their own pairs, and teach the model little",
            list(doubted.iter().take(MAX_NAMED).map(named)),
            if more > 0 { format!(" and {more} more") } else { String::new() }
        ));
    }

    /// Counts the decisions that name a key that its side lacks. The warning calls each a `noun`.
    pub fn warn_of_strays(&self, noun: &str, found: [&KeyRows; 2], listener: &dyn Listener) {
        let is_stray =
            |pair: &&DecidedPair| Side::BOTH.into_iter().any(|side| found[side].0[pair.rows[side] as usize].is_empty());
        match self.pairs.iter().filter(is_stray).count() {
            0 => {}
            1 => listener
                .tell(Code::UnknownKeys, &format!("1 {noun} names a key that the input lacks, and was left out")),
            count => listener.tell(
                Code::UnknownKeys,
                &format!("{count} {noun}s name a key that the input lacks, and were left out"),
            ),
        }
    }
}

impl DecisionKeys {
    /// The side under which a side's keys are numbered.
    fn owner(self, side: Side) -> Side {
        if self.is_self_join { Side::Left } else { side }
    }
}
