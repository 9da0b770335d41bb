//! What a search within one table does for a clustering that has the argument `previous`.

use std::borrow::Cow;

use arrow::array::RecordBatch;
use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use super::warnings;
use crate::column::{Groups, Interner, Rows};
use crate::constraints::{Previous, PreviousColumns};
use crate::error::Result;
use crate::link::search::{LeftSide, ModelSearch, SelfJoin};
use crate::link::values::{Pairing, with_pairings};
use crate::runtime::{Memory, Reservation};
use crate::side::Side;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DeliveryOptions {
    pub columns: PreviousColumns,
    /// The position of the key among the operator's columns.
    pub key: usize,
    /// The position of the table that has the earlier version of each replaced row, in the operator's columns. A row
    /// that does not link to that is returned as a pair with itself.
    pub replaced_table: usize,
    /// Whether all pairs within an old cluster are returned too, whatever they weigh.
    pub explains: bool,
}

pub struct Delivery {
    pub options: DeliveryOptions,
    replaced: Rows,
    _reservation: Reservation,
}

impl Delivery {
    pub fn read(options: &DeliveryOptions, tables: &[RecordBatch], added: &[Pairing], memory: &Memory) -> Result<Self> {
        let table = &tables[options.replaced_table];
        let columns = table.columns().iter().map(Interner::column_of).collect::<Result<_>>()?;
        let replaced = Cow::Owned(Rows::unordered(table.num_rows(), columns));
        let replaced = with_pairings(replaced, added, Side::Left).into_owned();
        Ok(Self { options: options.clone(), _reservation: memory.reserve(replaced.bytes())?, replaced })
    }

    /// Lists the positions of the replaced rows that do not reach `min_link` with their earlier version. A row that has
    /// too few values to link even to itself need only score as much as that.
    pub fn estranged_rows(
        &self,
        search: &ModelSearch,
        left: &LeftSide,
        self_join: &SelfJoin,
        min_link: i64,
        memory: &Memory,
    ) -> Result<Vec<u32>> {
        warnings::check_lengths(&search.model, &search.inputs.attributes, &self.replaced, Side::Left)?;
        let earlier_rows: HashMap<&str, u32> = self.replaced.columns[self.options.key].texts().zip(0..).collect();
        let (mut with_earlier, mut with_itself) = (Vec::new(), Vec::new());
        for (row, key) in (0..).zip(left.rows.columns[self.options.key].texts()) {
            if let Some(&earlier) = earlier_rows.get(key) {
                with_earlier.push([earlier, self_join.as_right(row)]);
                with_itself.push([row, self_join.as_right(row)]);
            }
        }
        let earlier = search.prepare(self.replaced.clone(), None, memory)?;
        let scores = search.map_pairs(&earlier, &with_earlier, |pairs| Ok(pairs.scores()))?;
        let best_scores = search.map_pairs(left, &with_itself, |pairs| Ok(pairs.scores()))?;
        let rows = with_itself.into_iter().zip(scores.into_iter().zip(best_scores));
        Ok(rows.filter(|&(_, (score, best))| score < min_link.min(best)).map(|([row, _], _)| row).collect())
    }
}

/// Rows are numbered in the order of their keys.
pub struct OldClusters {
    of_row: Vec<Option<u32>>,
    rows: Groups,
}

impl OldClusters {
    pub fn of(previous: Previous) -> Self {
        let members = Vec::from_iter(previous.old_rows().map(|(row, cluster)| (cluster, row)));
        Self { rows: Groups::collect(previous.ids.len(), members.iter().copied()), of_row: previous.clusters }
    }

    /// For a settled row, the later settled rows of its cluster. No search finds those pairs.
    pub fn settled_mates(&self, row: u32, self_join: &SelfJoin) -> impl Iterator<Item = u32> {
        let cluster = self.of_row[row as usize].filter(|_| self_join.is_settled(row));
        let rows = cluster.map_or(&[][..], |cluster| self.rows.get(cluster as usize));
        rows.iter().copied().filter(move |&other| other > row && self_join.is_settled(other))
    }
}
