//! Takes left rows through the stages of a search, each of which settles some of them: probes, probes with the near
//! values that are slow to find, and a scan.

use super::job::{RowSearch, SearchJob};
use super::next_step::SelectedIndexes;
use super::probe::probe_indexes;
use super::scan::scan;
use crate::device::Worker;
use crate::error::Result;
use crate::link::score::NearTable;

/// Finding a row's slow near values takes about as long as scoring one in this many right rows.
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
        let (mut near, searches) = (NearTable::new(job.scorer, rows.len()), job.start(rows));
        job.find_near_values(&mut near, job.scorer.with_near & !job.scorer.with_slow_near, searches.iter())?;
        Ok(Self { job, near, searches })
    }

    pub fn open_rows(&self) -> usize {
        self.searches.iter().filter(|search| search.scan_bound.is_some()).count()
    }

    pub fn find_slow_near_values(&mut self) -> Result<()> {
        let open = self.searches.iter().filter(|search| search.scan_bound.is_some());
        self.job.find_near_values(&mut self.near, self.job.scorer.with_slow_near, open)
    }

    /// Probes the indexes, and finds the slow near values of the rows that need them.
    pub fn probe(&mut self, selected: &SelectedIndexes) -> Result<()> {
        if self.job.scorer.with_slow_near != 0 {
            self.probe_within(selected, self.job.right().len as f32 / RIGHT_ROWS_PER_SLOW_PAIR)?;
            self.find_slow_near_values()?;
        }
        self.probe_within(selected, f32::INFINITY)
    }

    fn probe_within(&mut self, selected: &SelectedIndexes, max_pairs: f32) -> Result<()> {
        let by_row = self.job.scorer.right().by_row()?;
        self.advance(|job, worker, mut open| {
            open.iter_mut().for_each(|search| search.scan_bound = None);
            probe_indexes(job, selected, max_pairs, &by_row, worker, open)
        })
    }

    pub fn scan(&mut self) -> Result<()> {
        self.advance(scan)
    }

    /// Shares out the rows that are not settled yet.
    fn advance(
        &mut self,
        stage: impl Fn(SearchJob<'_>, Worker<'_>, Vec<RowSearch>) -> Result<Vec<RowSearch>> + Sync,
    ) -> Result<()> {
        let job = SearchJob { near: &self.near, ..self.job };
        let open: Vec<&mut RowSearch> = self.searches.iter_mut().filter(|search| search.scan_bound.is_some()).collect();
        let advanced = job.context.dispatch(&open, |worker, open| {
            stage(job, worker, open.iter().map(|search| RowSearch::clone(search)).collect())
        })?;
        open.into_iter().zip(advanced).for_each(|(search, advanced)| *search = advanced);
        Ok(())
    }
}
