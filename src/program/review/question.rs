//! A pair as the page shows it: line by line, with the columns that are compared with each other side by side.

use std::collections::HashSet;

use arrow::array::{Array, AsArray, RecordBatch};
use linkage_engine::link::model::sql::plain_name;

use crate::report::columns::{PREFIXES, cells, text};
use crate::report::outline::ModelOutline;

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

/// The columns of one line on each side, and the comparisons that read just those.
struct LineLayout {
    columns: [Vec<String>; 2],
    comparisons: Vec<usize>,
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
            names.retain(|name| seen.insert(plain_name(name)));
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
    let (mut lines, mut shown) = (Vec::<LineLayout>::new(), HashSet::new());
    let mut add = |lines: &mut Vec<LineLayout>, columns: [Vec<String>; 2], comparisons: Vec<usize>| {
        let all =
            Vec::from_iter((0..2).flat_map(|side| columns[side].iter().map(move |name| (side, plain_name(name)))));
        let exists = |(side, name): &(usize, String)| of_side(*side).any(|own| plain_name(own) == *name);
        if all.iter().all(exists) && !all.iter().all(|column| shown.contains(column)) {
            shown.extend(all);
            lines.push(LineLayout { columns, comparisons });
        }
    };
    for (position, (_, columns)) in model.iter().flat_map(|model| &model.comparisons).enumerate() {
        match lines.iter_mut().find(|line| line.columns == *columns) {
            Some(line) => line.comparisons.push(position),
            None => add(&mut lines, columns.clone(), vec![position]),
        }
    }
    for name in of_side(0).chain(of_side(1)) {
        let columns = [0, 1].map(|side| of_side(side).filter(|own| *own == name).map(str::to_owned).collect());
        add(&mut lines, columns, Vec::new());
    }
    let place = |name: &String| of_side(0).chain(of_side(1)).position(|own| plain_name(own) == plain_name(name));
    lines.sort_by_cached_key(|line| line.columns.iter().flatten().next().and_then(place));
    lines
}
