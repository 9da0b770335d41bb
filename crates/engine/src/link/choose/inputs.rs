//! The two inputs as the choice sees them, and the pairing of their columns.

use std::sync::OnceLock;

use arrow::datatypes::DataType;
use serde::{Deserialize, Serialize};

use super::evidence::Evidence;
use super::pair_columns::Unpaired;
use super::paired::Paired;
use super::profile::is_running_number;
use super::separators::separator_of;
use crate::column::{Kind, Rows};
use crate::link::values::{InputColumn, Pairing};
use crate::side::Side;

/// This many rows show whether a column's cells hold several values.
const ROWS_FOR_SEPARATORS: usize = 3000;

/// The columns that the data may choose from, when the user names no comparisons. They go by their positions among
/// the operator's columns.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Inference {
    /// The columns that both sides have under one name.
    pub same_named: Vec<usize>,
    /// The columns that only one side has. Each is NULL on the other.
    pub one_sided: [Vec<usize>; 2],
    /// The columns that are out of the question, each with the reason.
    pub left_out: Vec<String>,
}

/// A column whose cells hold several values is a column of lists here.
pub struct Inputs {
    pub columns: Vec<InputColumn>,
    pub sides: [Rows; 2],
    /// For each side and column, what its cells were cut at.
    separators: [Vec<Option<&'static str>>; 2],
    /// Each side's columns that are no running numbers.
    pub telling: [Vec<usize>; 2],
    pub evidence: Evidence,
    pub is_self_join: bool,
}

impl Inputs {
    pub fn read(inference: &Inference, columns: &[InputColumn], sides: [&Rows; 2], is_self_join: bool) -> Self {
        let own = Side::BOTH.map(|side| [&inference.same_named[..], &inference.one_sided[side]].concat());
        let mut all = [&inference.same_named[..], &inference.one_sided.concat()].concat();
        all.sort_unstable();
        let mut samples = Evidence::draw_samples(sides, &all);
        let (mut columns, mut sides) =
            (columns.to_vec(), sides.map(|rows| Rows::unordered(rows.len, rows.columns.clone())));
        let telling = Side::BOTH.map(|side| {
            own[side].iter().copied().filter(|&column| !is_running_number(&sides[side].columns[column])).collect()
        });
        let mut separators = [(); 2].map(|()| vec![None; columns.len()]);
        for side in Side::BOTH {
            let first_rows = Vec::from_iter(0..samples[side].len.min(ROWS_FOR_SEPARATORS) as u32);
            for &column in own[side].iter().filter(|&&column| columns[column].kind(side) == Kind::Text) {
                separators[side][column] = separator_of(&samples[side].columns[column].take(&first_rows));
            }
            for (column, separator) in (0..).zip(&separators[side]).filter_map(|(column, own)| Some((column, (*own)?)))
            {
                for rows in [&mut samples[side], &mut sides[side]] {
                    rows.columns[column] = rows.columns[column].split(separator);
                }
                columns[column].types[side] = DataType::new_list(DataType::Utf8, true);
            }
        }
        let evidence = Evidence::gather(samples, &telling, is_self_join);
        Self { columns, sides, separators, telling, evidence, is_self_join }
    }

    /// Gives each column its partner on the other side, or names it as left out.
    pub fn pair_columns(&mut self, inference: &Inference, left_out: &mut Vec<String>) -> Vec<Paired> {
        let columns = &self.columns;
        let is_running =
            self.telling.each_ref().map(|own| Vec::from_iter((0..columns.len()).map(|column| !own.contains(&column))));
        let (running, same_named): (Vec<usize>, Vec<usize>) =
            inference.same_named.iter().partition(|&&column| is_running.iter().all(|own| own[column]));
        left_out
            .extend(running.iter().map(|&column| format!("{} (a running number)", columns[column].names[Side::Left])));
        let profiles = [(); 2].map(|()| columns.iter().map(|_| OnceLock::new()).collect());
        let unpaired = Unpaired { columns, same_named, one_sided: inference.one_sided.clone(), is_running, profiles };
        let (paired, open) = if self.is_self_join {
            unpaired.within_one_table(&self.evidence)
        } else {
            unpaired.pair(&mut self.evidence)
        };
        for (side, word) in Side::BOTH.into_iter().zip(["left", "right"]) {
            left_out.extend(
                open[side].iter().map(|&column| format!("{} (only on the {word})", columns[column].names[side])),
            );
        }
        paired
    }

    /// What the cells of a pairing must be cut at.
    pub fn separator(&self, pairing: &Pairing) -> Option<&'static str> {
        let of_side =
            |side: Side| pairing.expressions[side].columns().into_iter().find_map(|own| self.separators[side][own]);
        Side::BOTH.into_iter().find_map(of_side)
    }
}
