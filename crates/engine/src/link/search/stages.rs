//! Takes left rows through the stages of a search, each of which settles some of them: probes, probes with the near
//! values that are slow to find, and a scan.

use super::costs::Costs;
use super::job::{RowSearch, SearchJob};
use super::next_step::SelectedIndexes;
use super::probe::probe_indexes;
use super::scan::scan;
use crate::device::{JobKind, Worker};
use crate::error::Result;
use crate::link::attribute_set::AttributeSet;
use crate::link::score::NearTable;

/// Finding a row's slow near values takes about as long as sieving this many pairs, and one more for every so many
/// right rows.
const MIN_SLOW_PAIRS: f32 = 100_000.0;
const RIGHT_ROWS_PER_SLOW_PAIR: f32 = 16.0;

pub struct Stages<'a> {
    job: SearchJob<'a>,
    pub near: NearTable,
    /// A row that has a [`RowSearch::scan_bound`] is not settled yet.
    pub searches: Vec<RowSearch>,
}

impl<'a> Stages<'a> {
    /// Finds the near values that are quick to find.
    pub fn start(job: SearchJob<'a>, rows: &[u32]) -> Result<Self> {
        let mut stages = Self { job, near: NearTable::new(job.scorer, rows.len()), searches: job.start(rows) };
        stages.find_near_values(job.scorer.with_near & !job.scorer.with_slow_near)?;
        Ok(stages)
    }

    pub fn open_rows(&self) -> usize {
        self.searches.iter().filter(|search| search.scan_bound.is_some()).count()
    }

    /// Finds the near values that the rows that are not settled yet have in these attributes.
    pub fn find_near_values(&mut self, attributes: AttributeSet) -> Result<()> {
        let open = self.searches.iter().filter(|search| search.scan_bound.is_some());
        self.job.find_near_values(&mut self.near, attributes, open)
    }

    /// Probes the indexes, and finds the slow near values of the rows that need them.
    pub fn probe(&mut self, selected: &SelectedIndexes) -> Result<()> {
        if self.job.scorer.with_slow_near != 0 {
            let max_pairs = MIN_SLOW_PAIRS + self.job.right().len as f32 / RIGHT_ROWS_PER_SLOW_PAIR;
            self.probe_within("first probes", selected, max_pairs)?;
            self.find_near_values(self.job.scorer.with_slow_near)?;
        }
        self.probe_within("probes", selected, f32::INFINITY)
    }

    fn probe_within(&mut self, name: &'static str, selected: &SelectedIndexes, max_pairs: f32) -> Result<()> {
        self.advance(name, |job, worker, mut open| {
            open.iter_mut().for_each(|search| search.scan_bound = None);
            probe_indexes(job, selected, max_pairs, worker, open)
        })
    }

    pub fn scan(&mut self) -> Result<()> {
        self.advance("scans", scan)
    }

    /// Shares out the rows that are not settled yet.
    fn advance(
        &mut self,
        name: &'static str,
        stage: impl Fn(SearchJob<'_>, Worker<'_>, Vec<RowSearch>) -> Result<Vec<RowSearch>> + Sync,
    ) -> Result<()> {
        let job = SearchJob { near: &self.near, ..self.job };
        let open: Vec<&mut RowSearch> = self.searches.iter_mut().filter(|search| search.scan_bound.is_some()).collect();
        let &Costs { rows_per_job, rows_per_device_job, .. } = Costs::of(job.scorer.fuzzy != 0);
        let kind = JobKind { name, max_native_items: rows_per_job, max_device_items: rows_per_device_job };
        let advanced = job.context.dispatch(kind, &open, |worker, open| {
            stage(job, worker, open.iter().map(|search| RowSearch::clone(search)).collect())
        })?;
        open.into_iter().zip(advanced).for_each(|(search, advanced)| *search = advanced);
        Ok(())
    }
}
