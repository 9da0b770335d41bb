//! Notices that the two sides write names in different scripts, and says how to spell both so that they meet.

use crate::column::Column;
use crate::link::model::Normalize;
use crate::side::Side;
use crate::text::Script;

/// A bridge loses what tells some names apart, so this share of all pairs must need it.
const MIN_CROSSING_SHARE: f64 = 0.3;
/// This many values show a column's scripts.
const READ_VALUES: usize = 1000;

/// For each script, its share of the values that have letters.
#[derive(Clone, Copy, Default)]
pub struct Scripts([f64; Script::ALL.len()]);

impl Scripts {
    /// Each value comes with its number of rows.
    pub fn of<'a>(values: impl Iterator<Item = (&'a str, usize)>) -> Self {
        let mut counts = [0; Script::ALL.len()];
        values.for_each(|(text, rows)| Script::of(text).into_iter().for_each(|script| counts[script as usize] += rows));
        Self(counts.map(|count| count as f64 / counts.iter().sum::<usize>().max(1) as f64))
    }

    /// Counts a script as far as any of the columns has it. They must be of a sample.
    pub fn of_table<'a>(columns: impl Iterator<Item = &'a Column>) -> Self {
        let all = Vec::from_iter(columns.map(|own| Self::of(own.texts().take(READ_VALUES).map(|text| (text, 1)))));
        let mut most = Script::ALL.map(|script| all.iter().map(|own| own.share(script)).fold(0.0, f64::max));
        most[Script::Alphabet as usize] = 1.0 - most[Script::Cjk as usize].max(most[Script::Abjad as usize]);
        Self(most)
    }

    pub fn share(self, script: Script) -> f64 {
        self.0[script as usize]
    }
}

pub fn bridge(sides: [Scripts; 2]) -> Option<Normalize> {
    let crossing = |script: Script| -> f64 {
        Side::BOTH.into_iter().map(|side| sides[side].share(script) * sides[side.other()].share(Script::Alphabet)).sum()
    };
    let bridges = [(Script::Cjk, Normalize::Pinyin), (Script::Abjad, Normalize::Consonants)];
    bridges.into_iter().find(|&(script, _)| crossing(script) >= MIN_CROSSING_SHARE).map(|(_, by)| by)
}
