//! The functions and operators of DuckDB that Splink's conditions use.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::BTreeSet;

use chrono::{Datelike, TimeDelta};
use linkage_engine::text::{Edits, full_distance};

use crate::cell::Cell;

/// A result of `None` stands for NULL.
pub type Function = fn(&[Cow<'_, Cell>]) -> Option<Cell>;

pub fn function(name: &str, arguments: usize) -> Option<Function> {
    Some(match (name, arguments) {
        ("<", 2) => |cells| order(cells, Ordering::is_lt),
        ("<=", 2) => |cells| order(cells, Ordering::is_le),
        (">", 2) => |cells| order(cells, Ordering::is_gt),
        (">=", 2) => |cells| order(cells, Ordering::is_ge),
        ("<>", 2) => |cells| order(cells, Ordering::is_ne),
        ("+", 2) => |cells| sum(&cells[0], &cells[1]),
        ("-", 2) => |cells| difference(&cells[0], &cells[1]),
        ("*", 2) => |cells| match (&*cells[0], &*cells[1]) {
            (Cell::Exact(a), Cell::Exact(b)) if let Some(product) = a.times(*b) => Some(Cell::Exact(product)),
            (a, b) => Some(Cell::Double(a.number()? * b.number()?)),
        },
        ("/", 2) => |cells| Some(Cell::Double(cells[0].number()? / cells[1].number()?)),
        ("||", 2) => |cells| Some(Cell::Text(cells[0].text()?.into_owned() + &cells[1].text()?)),
        ("not", 1) => |cells| if let Cell::Flag(flag) = *cells[0] { Some(Cell::Flag(!flag)) } else { None },
        ("is null", 1) => |cells| Some(Cell::Flag(*cells[0] == Cell::Null)),
        ("is not null", 1) => |cells| Some(Cell::Flag(*cells[0] != Cell::Null)),
        ("case", _) => |cells| {
            cells
                .chunks(2)
                .find(|when| when.len() == 1 || *when[0] == Cell::Flag(true))?
                .last()
                .map(|cell| Cell::clone(cell))
        },
        ("nullif", 2) => |cells| (cells[0].compare(&cells[1]) != Some(Ordering::Equal)).then(|| Cell::clone(&cells[0])),
        ("coalesce", _) => |cells| cells.iter().find(|cell| ***cell != Cell::Null).map(|cell| Cell::clone(cell)),
        ("least", _) => |cells| extreme(cells.iter().map(|cell| &**cell), Ordering::Less),
        ("greatest", _) => |cells| extreme(cells.iter().map(|cell| &**cell), Ordering::Greater),

        ("negate", 1) => |cells| negated(&cells[0]),
        ("abs", 1) => |cells| match *cells[0] {
            Cell::Exact(number) => number.abs().map(Cell::Exact),
            _ => math(cells, f64::abs),
        },
        ("sin", 1) => |cells| math(cells, f64::sin),
        ("cos", 1) => |cells| math(cells, f64::cos),
        ("acos", 1) => |cells| math(cells, f64::acos),
        ("radians", 1) => |cells| math(cells, f64::to_radians),

        ("epoch", 1) => |cells| Some(Cell::Double(cells[0].timestamp()?.and_utc().timestamp_micros() as f64 / 1e6)),
        ("year", 1) => |cells| Some(Cell::integer(cells[0].timestamp()?.year().into())),
        ("month", 1) => |cells| Some(Cell::integer(cells[0].timestamp()?.month().into())),
        ("day", 1) => |cells| Some(Cell::integer(cells[0].timestamp()?.day().into())),

        // DuckDB changes each character by itself, and into a single one.
        ("lower", 1) => {
            |cells| Some(Cell::Text(cells[0].text()?.chars().filter_map(|own| own.to_lowercase().next()).collect()))
        }
        ("upper", 1) => |cells| Some(Cell::Text(cells[0].text()?.chars().map(upper_case).collect())),
        ("trim", 1) => |cells| Some(Cell::Text(cells[0].text()?.trim_matches(' ').to_owned())),
        ("substr" | "substring", 2 | 3) => |cells| {
            let (text, start) = (cells[0].text()?, cells[1].number()?);
            let len = cells.get(2).map_or(Some(f64::INFINITY), |len| len.number())?;
            let first = if start < 0.0 { text.chars().count() as f64 + start } else { start - 1.0 };
            let (first, end) = (first.min(first + len), first.max(first + len));
            Some(Cell::Text(text.chars().take(end as usize).skip(first as usize).collect()))
        },
        ("levenshtein", 2) => |cells| edits(cells, Edits::Levenshtein),
        ("damerau_levenshtein", 2) => |cells| edits(cells, Edits::Damerau),
        // DuckDB finds two empty texts not at all alike.
        ("jaro_similarity", 2) => {
            |cells| distance(cells, |a, b| if a.is_empty() { 0.0 } else { linkage_engine::text::jaro(a, b) })
        }
        ("jaro_winkler_similarity", 2) => {
            |cells| distance(cells, |a, b| if a.is_empty() { 0.0 } else { linkage_engine::text::jaro_winkler(a, b) })
        }
        ("jaccard", 2) => |cells| {
            distance(cells, |a, b| {
                let (a, b): (BTreeSet<char>, BTreeSet<char>) = (a.chars().collect(), b.chars().collect());
                a.intersection(&b).count() as f64 / a.union(&b).count() as f64
            })
        },

        ("len" | "length" | "array_length", 1) => |cells| {
            Some(Cell::integer(
                cells[0].list().map(<[Cell]>::len).or_else(|| Some(cells[0].text()?.chars().count()))? as i128
            ))
        },
        ("list_value", _) => |cells| Some(Cell::List(cells.iter().map(|cell| Cell::clone(cell)).collect())),
        ("list_extract", 2) => |cells| {
            let (list, index) = (cells[0].list()?, cells[1].number()?);
            let place = if index < 0.0 { list.len() as f64 + index } else { index - 1.0 };
            if place >= 0.0 { list.get(place as usize).cloned() } else { None }
        },
        ("flatten", 1) => {
            |cells| Some(Cell::List(cells[0].list()?.iter().filter_map(Cell::list).flatten().cloned().collect()))
        }
        ("list_min", 1) => |cells| extreme(cells[0].list()?.iter(), Ordering::Less),
        ("list_max", 1) => |cells| extreme(cells[0].list()?.iter(), Ordering::Greater),
        ("list_intersect" | "array_intersect", 2) => |cells| {
            let (a, b) = (cells[0].list()?, cells[1].list()?);
            let shared = a.iter().enumerate().filter(|&(index, element)| {
                *element != Cell::Null && b.contains(element) && !a[..index].contains(element)
            });
            Some(Cell::List(shared.map(|(_, element)| element.clone()).collect()))
        },
        ("array_cosine_similarity" | "list_cosine_similarity", 2) => |cells| {
            let dot = |a: usize, b: usize| {
                cells[a]
                    .list()?
                    .iter()
                    .zip(cells[b].list()?)
                    .map(|(x, y)| Some(x.number()? * y.number()?))
                    .sum::<Option<f64>>()
            };
            Some(Cell::Double(dot(0, 1)? / (dot(0, 0)? * dot(1, 1)?).sqrt()))
        },
        _ => return None,
    })
}

fn order(cells: &[Cow<'_, Cell>], test: fn(Ordering) -> bool) -> Option<Cell> {
    cells[0].compare(&cells[1]).map(test).map(Cell::Flag)
}

fn math(cells: &[Cow<'_, Cell>], apply: fn(f64) -> f64) -> Option<Cell> {
    cells[0].number().map(apply).map(Cell::Double)
}

fn negated(cell: &Cell) -> Option<Cell> {
    if let Cell::Exact(number) = cell { number.negated().map(Cell::Exact) } else { Some(Cell::Double(-cell.number()?)) }
}

fn sum(a: &Cell, b: &Cell) -> Option<Cell> {
    match (a, b) {
        (Cell::Exact(a), Cell::Exact(b)) if let Some(sum) = a.plus(*b) => Some(Cell::Exact(sum)),
        (Cell::Date(date), Cell::Exact(days)) | (Cell::Exact(days), Cell::Date(date)) => {
            date.checked_add_signed(TimeDelta::try_days(days.rounded()?.try_into().ok()?)?).map(Cell::Date)
        }
        _ => Some(Cell::Double(a.number()? + b.number()?)),
    }
}

fn difference(a: &Cell, b: &Cell) -> Option<Cell> {
    match (a, b) {
        (Cell::Date(a), Cell::Date(b)) => Some(Cell::integer((*a - *b).num_days().into())),
        _ => sum(a, &negated(b)?),
    }
}

fn upper_case(character: char) -> char {
    let mut upper = character.to_uppercase();
    if character == 'ß' { 'ẞ' } else { upper.next().filter(|_| upper.next().is_none()).unwrap_or(character) }
}

fn edits(cells: &[Cow<'_, Cell>], kind: Edits) -> Option<Cell> {
    Some(Cell::integer(full_distance(&cells[0].text()?, &cells[1].text()?, kind) as i128))
}

fn distance(cells: &[Cow<'_, Cell>], measure: fn(&str, &str) -> f64) -> Option<Cell> {
    Some(Cell::Double(measure(&cells[0].text()?, &cells[1].text()?)))
}

fn extreme<'a>(cells: impl Iterator<Item = &'a Cell>, wanted: Ordering) -> Option<Cell> {
    cells
        .filter(|cell| **cell != Cell::Null)
        .reduce(|best, cell| if cell.compare(best) == Some(wanted) { cell } else { best })
        .cloned()
}
