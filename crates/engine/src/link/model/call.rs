//! One item of `compare`, and the comparison that it stands for.

use std::fmt;

use super::cleaning::Cleaning;
use super::library::{ComparisonFunction, InnerLevels, find};
use super::sql::{column_name, literal};
use super::types::{Comparison, Frequency, Level, MAX_LEVELS, Reading, check_probability};
use crate::error::{Result, invalid, list};
use crate::link::measure::{Test, TestKind};

/// It is displayed as SQL, without its chances and aliases.
#[derive(Clone, Default)]
pub struct ComparisonCall {
    pub function: String,
    pub columns: Vec<[String; 2]>,
    /// As in [`Comparison::expressions`].
    pub expressions: Vec<String>,
    pub field: Option<String>,
    pub thresholds: Option<Vec<f64>>,
    pub cleaning: Cleaning,
    pub moved_from: Vec<String>,
    pub has_aliases: bool,
    pub m: Option<Vec<f64>>,
    pub u: Option<Vec<f64>>,
    pub ignores_frequency: bool,
}

impl ComparisonCall {
    pub fn new(function: &str, column: &str) -> Self {
        Self { function: function.to_owned(), columns: vec![[column; 2].map(str::to_owned)], ..Self::default() }
    }

    pub fn comparison(&self) -> Result<Comparison> {
        let function = find(&self.function)?;
        let (field, mut levels) = (self.field(function), self.levels(function)?);
        let names = list(levels.iter().map(|level| &level.name));
        let chances = |name: &str, given: &Option<Vec<f64>>| -> Result<Vec<Option<f64>>> {
            let Some(given) = given else { return Ok(vec![None; levels.len()]) };
            given.iter().try_for_each(|&chance| {
                check_probability(&format!("{name} of {}({field})", function.name), Some(chance))
            })?;
            match given[..] {
                // One number is the chance of exact agreement, and the other levels share the rest. Nothing like an
                // equal share would be a fair guess for `u`, of which nearly all belongs to the last level.
                [exact] if levels.len() == 2 || name == "m" => {
                    let others = levels.len() - 1;
                    Ok([vec![Some(exact)], vec![Some((1.0 - exact) / others as f64); others]].concat())
                }
                _ if given.len() == levels.len() => Ok(given.iter().copied().map(Some).collect()),
                _ => invalid!("{name} needs one number for each level: {names}"),
            }
        };
        let (m, u) = (chances("m", &self.m)?, chances("u", &self.u)?);
        levels.iter_mut().zip(m.into_iter().zip(u)).for_each(|(level, chances)| (level.m, level.u) = chances);
        let frequency = if self.ignores_frequency {
            Frequency::Off
        } else if levels.len() == 2 && self.u.is_none() {
            Frequency::Both
        } else {
            Frequency::Agreement
        };
        let comparison = Comparison {
            field,
            columns: self.columns.clone(),
            expressions: self.expressions.clone(),
            moved_from: self.moved_from.clone(),
            // One column needs no joining, which saves a copy of each row's text.
            reading: if function.name == "text" && self.columns.len() == 1 { Reading::Plain } else { function.reading },
            cleaning: Cleaning { normalize: self.cleaning.normalize.or(function.normalize), ..self.cleaning.clone() },
            levels,
            frequency,
            ..Comparison::default()
        };
        comparison.check_values()?;
        Ok(comparison)
    }

    fn field(&self, function: &ComparisonFunction) -> String {
        let name = |names: &[String; 2]| {
            names.iter().find(|name| !self.expressions.contains(name)).unwrap_or(&names[0]).clone()
        };
        // The same columns are mostly compared as text too, and each comparison needs a name of its own.
        let prefix = if function.reading == Reading::Numbers { "numbers in " } else { "" };
        let names = self.columns.iter().map(name).collect::<Vec<_>>().join("+");
        self.field.clone().unwrap_or_else(|| format!("{prefix}{names}"))
    }

    fn levels(&self, function: &ComparisonFunction) -> Result<Vec<Level>> {
        let level = |name: &str, kind, limit| Level {
            name: name.to_owned(),
            test: Test { kind, limit },
            m: None,
            u: None,
            weight: None,
        };
        let mut levels = vec![level("exact", TestKind::Exact, 0.0)];
        match (&function.levels, &self.thresholds) {
            (InnerLevels::Named(named), None) => {
                levels.extend(named.iter().map(|&(name, kind, limit)| level(name, kind, limit)))
            }
            (InnerLevels::Named(_), Some(_)) => invalid!("{} takes no thresholds", function.name),
            (&InnerLevels::Thresholds(kind, defaults), given) => {
                let (limits, at_least) = (given.as_deref().unwrap_or(defaults), kind.limit_is_minimum());
                if limits.len() > MAX_LEVELS - 3 || !limits.is_sorted_by(|a, b| if at_least { a > b } else { a < b }) {
                    invalid!(
                        "give up to {} thresholds, from the strictest to the loosest, such as {defaults:?}",
                        MAX_LEVELS - 3
                    );
                }
                for &limit in limits {
                    levels.push(level(
                        &format!("{}{limit}", if at_least { ">=" } else { "<=" }),
                        kind,
                        kind.with_limit(limit)?.limit,
                    ));
                }
            }
        }
        if !self.moved_from.is_empty() {
            if function.reading != Reading::Plain {
                invalid!("{} takes no moved_from", function.name);
            }
            levels.insert(levels.len().min(2), level("moved", TestKind::Moved, 0.0));
        }
        if self.has_aliases {
            levels.insert(1, level("alias", TestKind::Alias, 0.0));
        }
        levels.push(level("else", TestKind::Else, 0.0));
        if levels.len() > MAX_LEVELS {
            invalid!("a comparison has {MAX_LEVELS} levels at most");
        }
        Ok(levels)
    }

    /// A column, or a pair of them, as `compare` takes it.
    pub fn operands(&self, [left, right]: &[String; 2]) -> String {
        let operand = |text: &String| if self.expressions.contains(text) { text.clone() } else { column_name(text) };
        if left.to_lowercase() == right.to_lowercase() {
            operand(left)
        } else {
            format!("{} = {}", operand(left), operand(right))
        }
    }
}

impl fmt::Display for ComparisonCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}({}", self.function, list(self.columns.iter().map(|names| self.operands(names))))?;
        self.thresholds.iter().try_for_each(|limits| write!(f, ", [{}]", list(limits)))?;
        self.cleaning.fmt(f)?;
        if !self.moved_from.is_empty() {
            let sources = self.moved_from.iter().map(|name| self.operands(&[name.clone(), name.clone()]));
            write!(f, ", moved_from => [{}]", list(sources))?;
        }
        self.field.iter().try_for_each(|field| write!(f, ", field => {}", literal(field)))?;
        f.write_str(")")
    }
}
