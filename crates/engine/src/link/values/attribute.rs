//! What one comparison, or one part of a blocking rule, reads from a row.

use std::borrow::Cow;
use std::collections::BTreeSet;

use hashbrown::HashMap;
use serde_json::{Value, json};

use super::domain::{Domain, Values};
use super::input_column::InputColumn;
use crate::column::{Column, Rows, Strings};
use crate::error::{Result, invalid};
use crate::link::measure::{Axis, ELEMENT_SEPARATOR, SEPARATOR};
use crate::link::model::{Cleaning, Normalize, Reading};
use crate::side::Side;
use crate::text::any_date::ColumnVotes;
use crate::text::date::DayOrder;
use crate::text::{FilterForm, canonical_number, numbers, replace_words, western_digits};

/// Tells what the dates of one side show about their order, for the column at this position.
pub type DayVoter<'a> = dyn Fn(Side, usize) -> ColumnVotes + 'a;

/// The order in which to read a column of dates. Returns `None` if some depend on it and none shows it.
pub fn day_order(votes: ColumnVotes, reading: Reading) -> Option<DayOrder> {
    if reading == Reading::AnyDate { votes.any } else { votes.whole }.order()
}

#[derive(Clone, Debug)]
pub struct Attribute {
    /// The columns that make up the value, each with its position among the operator's columns.
    pub columns: Vec<(usize, InputColumn)>,
    reading: Reading,
    cleaning: Cleaning,
    /// The sides can differ in the order of day and month.
    pub domains: [Domain; 2],
    /// This is present if the comparison has levels that go by a distance on it.
    pub axis: Option<Axis>,
}

impl Attribute {
    /// `votes` is asked only where [`InputColumn::holds_text_dates`] says so.
    pub fn new(
        columns: Vec<(usize, InputColumn)>,
        reading: Reading,
        cleaning: Cleaning,
        votes: &DayVoter<'_>,
    ) -> Result<Self> {
        let (position, column) = &columns[0];
        let domain = |side: Side| -> Result<Domain> {
            if cleaning.normalize == Some(Normalize::Filter) {
                return Ok(Domain::Filter(FilterForm::of(&column.types[side])));
            }
            if !column.holds_dates(reading) || cleaning.normalize.is_some() {
                return Ok(if reading == Reading::Plain { domain_of(column, &cleaning) } else { Domain::Raw });
            }
            let votes =
                if column.holds_text_dates(reading, side) { votes(side, *position) } else { ColumnVotes::default() };
            match day_order(votes, reading) {
                Some(order) if reading == Reading::AnyDate => Ok(Domain::AnyDate(order)),
                Some(order) => Ok(Domain::Date(order)),
                None => invalid!(
                    "the dates in {0} do not show whether the day or the month comes first. Convert them in a subquery, with to_date({0}, '%d/%m/%Y') or '%m/%d/%Y'",
                    column.names[side]
                ),
            }
        };
        Ok(Self { domains: [domain(Side::Left)?, domain(Side::Right)?], columns, reading, cleaning, axis: None })
    }

    /// Whether the attribute reads only the column at this position, and in this way. A blocking rule on that
    /// column can then share it.
    pub fn reads_only(&self, position: usize, reading: Reading) -> bool {
        self.reading == reading
            && self.cleaning == Cleaning::default()
            && matches!(self.columns[..], [(only, _)] if only == position)
    }

    /// Whether the sides read different columns or expressions, so that one row has two values.
    pub fn is_crossed(&self) -> bool {
        self.columns.iter().any(|(_, column)| column.names[Side::Left] != column.names[Side::Right])
    }

    /// Whether a row's value is a list, of which the best element counts.
    pub fn has_lists(&self) -> bool {
        !matches!(self.reading, Reading::List | Reading::Cells)
            && (self.cleaning.split.is_some() || self.columns.iter().any(|(_, column)| column.has_lists()))
    }

    pub fn name(&self, side: Side) -> &str {
        &self.columns[0].1.names[side]
    }

    /// Returns one text for each row, and when two of those are equal. Several columns, or the elements of a list,
    /// are joined into one text, so that equal values get one code.
    pub fn column<'a>(&self, rows: &'a Rows, side: Side) -> (Cow<'a, Column>, Domain) {
        let columns = self.columns.iter().map(|(position, _)| &rows.columns[*position]);
        if !self.has_lists() {
            return (self.read(columns.collect(), rows.len, side), self.domains[side]);
        }
        let columns: Vec<Column> = columns.map(|column| self.cleaning.split(column).into_owned()).collect();
        let (columns, ends) = Column::unnested(&columns, rows.len);
        let elements = self.read(columns.iter().collect(), ends.last().map_or(0, |&end| end), side);
        let elements = Values::read(&elements, self.domains[side]);
        let joined = Strings::from_fn(rows.len, |row, out| {
            let places = row.checked_sub(1).map_or(0, |before| ends[before])..ends[row];
            let texts = places.filter_map(|place| elements.of_row(place));
            let distinct: BTreeSet<String> = texts.map(|text| text.replace(ELEMENT_SEPARATOR, " ")).collect();
            *out = Vec::from_iter(distinct).join(&ELEMENT_SEPARATOR.to_string());
        });
        (Cow::Owned(Column::of(joined.iter().map(|text| (!text.is_empty()).then_some(text)))), Domain::Raw)
    }

    /// Makes one text of the columns of each of `len` rows. [`Self::domains`] apply to it.
    fn read<'a>(&self, columns: Vec<&'a Column>, len: usize, side: Side) -> Cow<'a, Column> {
        let cleaned = columns.into_iter().zip(&self.columns).map(|(values, (_, column))| self.cleaned(values, column));
        let mut columns: Vec<Cow<'a, Column>> = cleaned.collect();
        if matches!(self.reading, Reading::Plain | Reading::Date | Reading::AnyDate | Reading::Raw) {
            return columns.swap_remove(0);
        }
        let lists_of = if self.reading == Reading::Cells { Column::whole_lists } else { Column::lists };
        let lists: Vec<_> = columns.iter().map(|column| lists_of(column)).collect();
        let texts = |part: usize, row: usize| {
            let values = columns[part].values();
            lists[part].get(row).iter().map(move |&value| values.get(value as usize))
        };
        let spelled = |part: usize, row: usize| -> Vec<String> {
            let domain = domain_of(&self.columns[part].1, &self.cleaning);
            let without_separator =
                |text: String| if text.contains(SEPARATOR) { text.replace(SEPARATOR, " ") } else { text };
            let spell = |text: &str| without_separator(domain.spelled(text));
            texts(part, row).map(spell).filter(|text| !text.is_empty()).collect()
        };
        let joined =
            |parts: Vec<String>| parts.iter().any(|part| !part.is_empty()).then(|| parts.join(&SEPARATOR.to_string()));
        let value = |row: usize| match self.reading {
            Reading::Cells => {
                let cell = |part: usize| {
                    if self.columns[part].1.is_list(side) && !columns[part].is_null_list(row) {
                        let elements = lists[part].get(row).iter().zip(texts(part, row));
                        elements.map(|(&value, text)| (value != 0).then_some(text)).collect()
                    } else {
                        json!(texts(part, row).next())
                    }
                };
                Some(Value::from_iter((0..columns.len()).map(cell)).to_string())
            }
            Reading::List => {
                let mut elements = spelled(0, row);
                elements.sort_unstable();
                elements.dedup();
                joined(elements)
            }
            Reading::Numbers => {
                let texts: Vec<String> = (0..columns.len()).flat_map(|part| spelled(part, row)).collect();
                let mut distinct: Vec<&str> = texts.iter().flat_map(|text| numbers(text)).collect();
                distinct.sort_unstable();
                distinct.dedup();
                Some(distinct.join(SEPARATOR.encode_utf8(&mut [0; 4])))
            }
            Reading::Point => joined(
                (0..2)
                    .map(|part| canonical_number(western_digits(texts(part, row).next()?).trim()))
                    .collect::<Option<_>>()?,
            ),
            _ => joined((0..columns.len()).map(|part| spelled(part, row).concat()).collect()),
        };
        // Rows that have the same value in their only column are read once.
        let (mut read_rows, mut places): (Vec<usize>, Vec<u32>) = ((0..len).collect(), (0..len as u32).collect());
        if let [only] = &columns[..]
            && !only.is_list()
            && only.values().len() < len
        {
            (read_rows, places) = (vec![0; only.values().len()], only.entries().collect());
            places.iter().enumerate().for_each(|(row, &place)| read_rows[place as usize] = row);
        }
        let read = Strings::from_fn(read_rows.len(), |place, out| *out = value(read_rows[place]).unwrap_or_default());
        Cow::Owned(Column::of(read.iter().map(|text| (!text.is_empty()).then_some(text))).take(&places))
    }

    /// Blanks the placeholders in a column, and shortens its words.
    fn cleaned<'a>(&self, values: &'a Column, column: &InputColumn) -> Cow<'a, Column> {
        let Cleaning { gaps, short_forms, .. } = &self.cleaning;
        if gaps.is_empty() && short_forms.is_empty() {
            return Cow::Borrowed(values);
        }
        let domain = column.plain_domain();
        let gaps: Vec<String> = gaps.iter().map(|gap| domain.spelled(gap)).collect();
        let short_forms: HashMap<String, &str> =
            short_forms.iter().map(|[long, short]| (domain.spelled(long), &short[..])).collect();
        Cow::Owned(values.map_values(|value, out| {
            domain.spell(value, out);
            if gaps.contains(out) {
                out.clear();
            } else if short_forms.is_empty() {
                value.clone_into(out);
            } else {
                *out = replace_words(out, |word| short_forms.get(word).copied());
            }
        }))
    }

    /// The canonical spelling of a text that is no row's value, such as an alias.
    pub fn spelled(&self, text: &str) -> String {
        domain_of(&self.columns[0].1, &self.cleaning).spelled(text)
    }

    pub fn left_values(&self, rows: &Rows) -> Values {
        let (column, domain) = self.column(rows, Side::Left);
        Values::read(&column, domain)
    }
}

/// When two values of a column are equal, if they are not dates.
fn domain_of(column: &InputColumn, cleaning: &Cleaning) -> Domain {
    let normalized = |by| Domain::Normalized { by, digits: cleaning.digits.unwrap_or(0) };
    cleaning.normalize.map_or(column.plain_domain(), normalized)
}
