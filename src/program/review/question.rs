//! A pair as the page shows it: line by line, with the columns that are compared with each other side by side.

use std::collections::HashSet;

use arrow::array::{Array, AsArray, RecordBatch};
use linkage_engine::link::model::sql::plain_name;

use crate::report::columns::{cells, text};
use crate::report::outline::ModelOutline;
use crate::sql::PREFIXES;

/// The left and the right key.
pub type Keys = [String; 2];
/// The positions of the two keys in the layout of `PRL_REVIEW`.
pub const KEY_COLUMNS: [usize; 2] = [1, 2];

#[derive(Clone)]
pub struct Question {
    pub keys: Keys,
    pub lines: Vec<Line>,
}

#[derive(Clone)]
pub struct Line {
    pub name: String,
    pub values: [String; 2],
    /// The levels of the comparisons that read these columns.
    pub levels: Vec<String>,
}

/// The columns of one line on each side, and the comparisons that read them.
struct LineLayout {
    columns: [Vec<String>; 2],
    comparisons: Vec<usize>,
}

impl LineLayout {
    fn shares_a_column_with(&self, columns: &[Vec<String>; 2]) -> bool {
        self.columns.iter().zip(columns).any(|(own, others)| others.iter().any(|name| own.contains(name)))
    }

    fn absorb(&mut self, other: Self) {
        for (own, mut others) in self.columns.iter_mut().zip(other.columns) {
            others.retain(|name| !own.contains(name));
            own.extend(others);
        }
        self.comparisons.extend(other.comparisons);
    }
}

/// The table has the layout of `PRL_REVIEW`, and `details` if there is a model.
pub fn questions_of(table: &RecordBatch, model: Option<&ModelOutline>) -> Vec<Question> {
    let layout = layout(table, model);
    let details = table.column_by_name("details").and_then(|details| details.as_list_opt::<i32>());
    let question = |row: usize| {
        let parts = details.filter(|details| details.is_valid(row)).map(|details| details.value(row));
        let level = |&comparison: &usize| text(parts.as_ref()?.as_struct().column(1), comparison);
        let line = |LineLayout { columns, comparisons }: &LineLayout| {
            let (mut names, mut seen) = (columns.concat(), HashSet::new());
            names.retain(|name| seen.insert(name.clone()));
            Line {
                name: names.join(" / "),
                values: [0, 1].map(|side| cells(table, row, side, &columns[side])),
                levels: comparisons.iter().filter_map(level).collect(),
            }
        };
        let [left, right] = KEY_COLUMNS.map(|column| text(table.column(column), row));
        let lines = layout.iter().map(line).filter(|line| line.values.iter().any(|value| !value.trim().is_empty()));
        Some(Question { keys: [left?, right?], lines: lines.collect() })
    };
    (0..table.num_rows()).filter_map(question).collect()
}

/// The lines follow the order of the table's columns, which the user knows.
fn layout(table: &RecordBatch, model: Option<&ModelOutline>) -> Vec<LineLayout> {
    let names = Vec::from_iter(table.schema_ref().fields().iter().map(|field| field.name()).skip(KEY_COLUMNS[1] + 1));
    let of_side = |side: usize| names.iter().filter_map(move |name| name.strip_prefix(PREFIXES[side]));
    let find = |side: usize, name: &String| of_side(side).find(|own| plain_name(own) == plain_name(name));
    let mut lines: Vec<LineLayout> = Vec::new();
    for (position, (_, columns)) in model.iter().flat_map(|model| &model.comparisons).enumerate() {
        let found = |side: usize| columns[side].iter().filter_map(|name| find(side, name)).map(str::to_owned).collect();
        let own = LineLayout { columns: [0, 1].map(found), comparisons: vec![position] };
        match &mut Vec::from_iter(lines.iter_mut().filter(|line| line.shares_a_column_with(&own.columns)))[..] {
            [] => lines.push(own),
            // A forename and a surname stand beside the full name that both are compared with.
            [line] => line.absorb(own),
            // This compares several lines again as a whole.
            _ => {}
        }
    }
    for name in of_side(0).chain(of_side(1)) {
        let is_shown = |side: usize| lines.iter().any(|line| line.columns[side].iter().any(|own| own == name));
        let if_new =
            |side: usize| of_side(side).filter(|own| *own == name && !is_shown(side)).map(str::to_owned).collect();
        // A line without columns has no values, and is not shown.
        lines.push(LineLayout { columns: [0, 1].map(if_new), comparisons: Vec::new() });
    }
    let place = |name: &String| of_side(0).chain(of_side(1)).position(|own| own == name);
    lines.sort_by_cached_key(|line| line.columns.iter().flatten().next().and_then(place));
    lines
}
