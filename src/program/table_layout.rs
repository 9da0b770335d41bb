//! Lays a result out for a person to read. The other formats keep every digit and letter.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Float64Array, ListArray, RecordBatch, StringArray, StructArray};
use arrow::datatypes::{DataType, Float64Type, Schema};
use arrow::error::ArrowError;
use arrow::util::display::{ArrayFormatter, FormatOptions};
use arrow::util::pretty::pretty_format_batches;
use linkage_engine::link::model::sql::plain_name;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::sql::PREFIXES;

/// The columns that hold scores, each with the decimals that are shown.
const SCORES: [(&str, i32); 6] =
    [("weight", 2), ("probability", 4), ("similarity", 4), ("precision", 4), ("recall", 4), ("f1", 4)];
/// Columns are left out before any is cut to less than this, which is room for any number or timestamp.
const MIN_CUT_WIDTH: usize = 30;
/// What a column takes beside its text: a bar and two spaces.
const FRAME_WIDTH: usize = 3;
const ELLIPSIS: &str = "…";

#[derive(Clone, Copy)]
pub struct TableLayout {
    pub max_rows: usize,
    /// The width of the terminal, if the table must fit one.
    pub width: Option<usize>,
    /// Whether each row is shown as a list of its columns.
    pub is_expanded: bool,
}

/// A column's name, followed by its cells.
type TextColumn = Vec<String>;

impl TableLayout {
    pub const WHOLE: Self = Self { max_rows: usize::MAX, width: None, is_expanded: false };

    /// `compared` has the left and right columns that a linkage compares.
    pub fn render(
        &self,
        schema: &Schema,
        batches: &[RecordBatch],
        compared: &[[String; 2]],
    ) -> Result<String, ArrowError> {
        let mut columns: Vec<TextColumn> = schema.fields().iter().map(|field| vec![field.name().clone()]).collect();
        for batch in batches {
            for (texts, values) in columns.iter_mut().zip(batch.columns()) {
                let values = with_short_scores(&texts[0], values)?;
                let formatter = ArrayFormatter::try_new(&values, &FormatOptions::default().with_display_error(true))?;
                texts.extend((0..values.len()).map(|row| formatter.value(row).to_string()));
            }
        }
        if self.is_expanded {
            return Ok(expanded(&columns));
        }
        // A plan is of no use with its lines cut.
        let is_plan = columns.first().is_some_and(|column| column[0] == "plan_type");
        let note = self.width.filter(|_| !is_plan).and_then(|width| fit(&mut columns, width, compared));
        let as_array = |texts: &TextColumn| Arc::new(StringArray::from_iter_values(&texts[1..])) as ArrayRef;
        let table = RecordBatch::try_from_iter(columns.iter().map(|texts| (&texts[0], as_array(texts))))?;
        Ok(format!("{}\n{}", pretty_format_batches(&[table])?, note.unwrap_or_default()))
    }
}

/// Rounds the column if its name is that of a score, and likewise the fields within it, such as those of `details`.
fn with_short_scores(name: &str, values: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    Ok(match (values.data_type(), SCORES.iter().find(|(score, _)| *score == name)) {
        (DataType::Float64, Some(&(_, decimals))) => {
            let scale = 10_f64.powi(decimals);
            Arc::new(values.as_primitive::<Float64Type>().unary(|score| (score * scale).round() / scale) as Float64Array)
        }
        (DataType::List(_), _) => {
            let (field, offsets, items, nulls) = values.as_list::<i32>().clone().into_parts();
            Arc::new(ListArray::try_new(field, offsets, with_short_scores("", &items)?, nulls)?)
        }
        (DataType::Struct(fields), _) if !fields.is_empty() => {
            let (fields, parts, nulls) = values.as_struct().clone().into_parts();
            let parts = fields.iter().zip(&parts).map(|(field, part)| with_short_scores(field.name(), part));
            Arc::new(StructArray::try_new(fields.clone(), parts.collect::<Result<_, _>>()?, nulls)?)
        }
        _ => Arc::clone(values),
    })
}

fn expanded(columns: &[TextColumn]) -> String {
    let name_width = columns.iter().map(|column| column[0].width()).max().unwrap_or(0);
    let record = |row: usize| {
        let line = |column: &TextColumn| {
            format!("{}{} | {}\n", column[0], " ".repeat(name_width - column[0].width()), column[row])
        };
        format!("-- Row {row}\n{}", columns.iter().map(line).collect::<String>())
    };
    (1..columns.first().map_or(0, Vec::len)).map(record).collect()
}

/// Cuts long texts, and then leaves out the columns that matter least. Returns a line that says so, if anything was lost.
fn fit(columns: &mut Vec<TextColumn>, terminal_width: usize, compared: &[[String; 2]]) -> Option<String> {
    let width_of = |column: &TextColumn| column.iter().flat_map(|text| text.lines()).map(str::width).max().unwrap_or(0);
    let mut widths: Vec<usize> = columns.iter().map(width_of).collect();
    let total =
        |widths: &[usize], cut: usize| 1 + widths.iter().map(|&width| width.min(cut) + FRAME_WIDTH).sum::<usize>();
    if total(&widths, usize::MAX) <= terminal_width {
        return None;
    }
    let (count, mut room) = (columns.len(), terminal_width);
    let mut gap = None;
    while widths.len() > 2 && total(&widths, MIN_CUT_WIDTH) > room {
        let place = least_needed(&Vec::from_iter(columns.iter().map(|column| &column[0][..])), compared);
        widths.remove(place);
        columns.remove(place);
        (gap, room) = (
            Some(place.max(gap.map_or(0, |gap: usize| gap - usize::from(place < gap)))),
            terminal_width.saturating_sub(ELLIPSIS.width() + FRAME_WIDTH),
        );
    }
    let cut = (1..=room).rev().find(|&cut| total(&widths, cut) <= room).unwrap_or(1);
    for text in columns.iter_mut().flatten() {
        *text = text.lines().map(|line| shortened(line, cut)).collect::<Vec<_>>().join("\n");
    }
    let shown = columns.len();
    let Some(gap) = gap else { return Some("Long texts are cut. \\x shows them whole.\n".to_owned()) };
    columns.insert(gap, vec![ELLIPSIS.to_owned(); columns[0].len()]);
    Some(format!("{shown} of {count} columns are shown. \\x shows them all.\n"))
}

/// The first column and a verdict stay longest. Before them go the two sides of the last comparison, and first of all what
/// is not compared, from the right of the side that has more columns left.
fn least_needed(names: &[&str], compared: &[[String; 2]]) -> usize {
    let side_of = |name: &str| PREFIXES.iter().position(|prefix| name.starts_with(prefix));
    let order = |place: usize| {
        let Some(side) = side_of(names[place]) else {
            return (if is_verdict(names[place]) { 0 } else { usize::MAX }, usize::MAX, place);
        };
        let name = plain_name(&names[place][PREFIXES[side].len()..]);
        // A comparison may read the column within an expression.
        let reads = |sql: &str| sql.split(['(', ')', ',']).any(|part| plain_name(part) == name);
        let comparison = compared.iter().position(|columns| reads(&columns[side])).map_or(usize::MAX, |own| own + 2);
        let is_key = names.iter().position(|other| side_of(other) == Some(side)) == Some(place);
        (if is_key { 1 } else { comparison }, names.iter().filter(|other| side_of(other) == Some(side)).count(), place)
    };
    (1..names.len()).max_by_key(|&place| order(place)).unwrap_or(1)
}

fn is_verdict(name: &str) -> bool {
    name == "status" || SCORES.iter().any(|(score, _)| *score == name)
}

fn shortened(line: &str, max_width: usize) -> String {
    if line.width() <= max_width {
        return line.to_owned();
    }
    let mut used = ELLIPSIS.width();
    let fits = |letter: &char| {
        used += letter.width().unwrap_or(0);
        used <= max_width
    };
    line.chars().take_while(fits).collect::<String>() + ELLIPSIS
}
