//! Pairs the columns of several sources, for `PRL_UNION`. Each source is paired with all those before it together.

use arrow::datatypes::DataType;

use super::inputs::{Inference, Inputs};
use super::paired::{Paired, Reason};
use super::profile::Profile;
use crate::column::{Column, Kind, Rows, element_type};
use crate::error::Result;
use crate::link::model::sql::plain_name;
use crate::link::values::{Expression, InputColumn};
use crate::runtime::Cancel;
use crate::side::Side;
use crate::text::Derivation;
use crate::text::any_date::ColumnVotes;
use crate::text::date::DayOrder;

/// A sample of this many rows of each source is enough.
pub const SAMPLED_SOURCE_ROWS: usize = 100_000;

pub struct SourceColumn {
    pub name: String,
    pub sql: String,
    pub data_type: DataType,
}

pub struct Source {
    pub columns: Vec<SourceColumn>,
    pub rows: Rows,
}

pub struct UnionColumn {
    pub name: String,
    /// For each source that has this column, its value as SQL.
    pub values: Vec<Option<String>>,
}

/// A column of the union, with an expression over the columns of each source so far.
#[derive(Clone)]
struct United {
    name: String,
    values: Vec<Option<Expression>>,
}

pub fn pair_sources(sources: &[Source]) -> Result<Vec<UnionColumn>> {
    let mut united = Vec::new();
    for count in 1..=sources.len() {
        united = with_last_source(united, &sources[..count]);
        united.iter_mut().for_each(|column| column.align(&sources[..count]));
        Cancel::current().check()?;
    }
    let sql =
        |(value, source): (&Option<Expression>, &Source)| Some(value.as_ref()?.sql(&|column| source.column(column)));
    let written = |United { name, values }| UnionColumn { name, values: values.iter().zip(sources).map(sql).collect() };
    Ok(united.into_iter().map(written).collect())
}

/// The new source is the left side, and the union of the earlier ones the right.
fn with_last_source(earlier: Vec<United>, sources: &[Source]) -> Vec<United> {
    let (new, before) = (&sources[sources.len() - 1], &sources[..sources.len() - 1]);
    let own = (0..new.columns.len()).map(|column| United {
        name: new.columns[column].name.clone(),
        values: before.iter().map(|_| None).chain([Some(Expression::Column(column))]).collect(),
    });
    let earlier = earlier.into_iter().map(|own| United { values: [own.values, vec![None]].concat(), ..own });
    let sides: [Vec<United>; 2] = [own.collect(), earlier.collect()];
    let slots = slots(&sides);
    let paired = if before.is_empty() { Vec::new() } else { pair(&sides, &slots, sources) };

    // Each column comes with its place: first those of the earlier sources, and then the new ones.
    let place = |side: Side, slot: usize| (side == Side::Left, slots[slot][side]);
    let (mut columns, mut is_replaced) = (Vec::new(), sides.each_ref().map(|own| vec![false; own.len()]));
    for Paired { pairing, .. } in paired {
        let mut expressions = pairing.expressions;
        let first = expressions.each_ref().map(|own| own.columns()[0]);
        let is_lossy = |own: &Expression| own.derivation().is_some_and(Derivation::is_lossy);
        // One column then has both forms, and whatever reads it can still find the shorter one.
        if first[Side::Left] == first[Side::Right] && expressions.iter().any(is_lossy) {
            expressions = first.map(Expression::Column);
        }
        let member = |side: Side, slot: usize| slots[slot][side].map(|index| &sides[side][index]);
        for side in Side::BOTH.into_iter().filter(|&side| !is_lossy(&expressions[side])) {
            let indexes = expressions[side].columns().into_iter().filter_map(|slot| slots[slot][side]);
            indexes.for_each(|index| is_replaced[side][index] = true);
        }
        // A column that is computed from several goes by the name of its partner.
        let is_named = |side: &Side| {
            let own = &expressions[*side];
            own.derivation().is_none() && own.arguments().first().is_none_or(|first| first.as_column().is_some())
        };
        let name = match [Side::Right, Side::Left].into_iter().find(is_named) {
            Some(side) => member(side, first[side]).map_or(String::new(), |own| own.name.clone()),
            None => expressions[Side::Left].derivation().map_or("values", |own| own.signature().0).to_owned(),
        };
        let value = |source: usize| {
            let side = if source == before.len() { Side::Left } else { Side::Right };
            let of_slot = |slot: usize| member(side, slot)?.values[source].clone();
            let value = expressions[side].substituted(&|slot| of_slot(slot).unwrap_or(Expression::constant("")));
            (!value.columns().is_empty()).then_some(value)
        };
        let united = United { name, values: (0..sources.len()).map(value).collect() };
        columns.push((place(Side::Right, first[Side::Right]), united));
    }
    for (slot, members) in slots.iter().enumerate() {
        let is_kept = |side: Side| members[side].filter(|&index| !is_replaced[side][index]);
        match Side::BOTH.map(is_kept) {
            // These are running numbers of one name.
            [Some(left), Some(right)] => {
                let both = sides[Side::Left][left].values.iter().zip(&sides[Side::Right][right].values);
                let values = both.map(|(new, old)| new.clone().or(old.clone())).collect();
                columns.push((place(Side::Right, slot), United { values, ..sides[Side::Right][right].clone() }));
            }
            kept => columns.extend(
                Side::BOTH.into_iter().filter_map(|side| Some((place(side, slot), sides[side][kept[side]?].clone()))),
            ),
        }
    }
    columns.sort_by_key(|(place, _)| *place);
    columns.into_iter().map(|(_, column)| column).collect()
}

/// Lists the columns by name, each as its index on the sides that have it. Their order in the sources must not show.
fn slots(sides: &[Vec<United>; 2]) -> Vec<[Option<usize>; 2]> {
    let named =
        |side: Side| sides[side].iter().enumerate().map(move |(index, own)| (plain_name(&own.name), side, index));
    let mut all: Vec<(String, Side, usize)> = Side::BOTH.into_iter().flat_map(named).collect();
    all.sort_by(|a, b| a.0.cmp(&b.0));
    let mut slots = Vec::new();
    for namesakes in all.chunk_by(|a, b| a.0 == b.0) {
        let mut of_sides = Side::BOTH.map(|side| namesakes.iter().filter(move |own| own.1 == side).map(|own| own.2));
        let next = || Some(of_sides.each_mut().map(Iterator::next)).filter(|slot| *slot != [None, None]);
        slots.extend(std::iter::from_fn(next));
    }
    slots
}

fn pair(sides: &[Vec<United>; 2], slots: &[[Option<usize>; 2]], sources: &[Source]) -> Vec<Paired> {
    let ranges = [sources.len() - 1..sources.len(), 0..sources.len() - 1];
    let member = |slot: &[Option<usize>; 2], side: Side| slot[side].map(|index| &sides[side][index]);
    let [left, right] = Side::BOTH.map(|side| {
        let len = sources[ranges[side].clone()].iter().map(|source| source.rows.len).sum();
        let column = |slot| {
            let values = ranges[side].clone().filter_map(|source| Some(member(slot, side)?.evaluate(source, sources)));
            Column::concat(values.collect()).unwrap_or_else(|| Column::of(std::iter::repeat_n(None::<&str>, len)))
        };
        Rows::unordered(len, slots.iter().map(column).collect())
    });
    let column = |slot| InputColumn {
        names: Side::BOTH.map(|side| member(slot, side).map_or(String::new(), |own| own.name.clone())),
        types: Side::BOTH.map(|side| member(slot, side).map_or(DataType::Null, |own| own.data_type(sources))),
    };
    let with = |has: [bool; 2]| (0..slots.len()).filter(|&slot| slots[slot].map(|own| own.is_some()) == has).collect();
    let inference = Inference {
        same_named: with([true; 2]),
        one_sided: [[true, false], [false, true]].map(with),
        left_out: Vec::new(),
    };
    let mut inputs = Inputs::read(&inference, &Vec::from_iter(slots.iter().map(column)), [&left, &right], false);
    let mut paired = inputs.pair_columns(&inference, &mut Vec::new());
    // Two events keep their own columns, however close they are.
    paired.retain(|own| !matches!(own.reason, Reason::Close(_)));
    paired
}

impl Source {
    fn column(&self, column: usize) -> (String, DataType) {
        (self.columns[column].sql.clone(), self.columns[column].data_type.clone())
    }
}

impl United {
    fn types<'a>(&'a self, sources: &'a [Source]) -> impl Iterator<Item = DataType> + 'a {
        let of_source = |(value, source): (&Option<Expression>, &Source)| {
            Some(value.as_ref()?.data_type(&|own| source.column(own)))
        };
        self.values.iter().zip(sources).filter_map(of_source)
    }

    fn is_list(&self, sources: &[Source]) -> bool {
        self.types(sources).any(|own| element_type(&own).is_some())
    }

    fn data_type(&self, sources: &[Source]) -> DataType {
        self.types(sources)
            .reduce(|a, b| if a == b || element_type(&a).is_some() { a } else { DataType::Utf8 })
            .unwrap_or(DataType::Null)
    }

    /// A source that lacks the column has gaps.
    fn evaluate(&self, source: usize, sources: &[Source]) -> Column {
        let gap = if self.is_list(sources) { Expression::List(Vec::new()) } else { Expression::constant("") };
        self.values[source].as_ref().unwrap_or(&gap).evaluate(&sources[source].rows).into_owned()
    }

    /// One column can hold only lists or only single values, and its dates must all have the day in one place.
    fn align(&mut self, sources: &[Source]) {
        let types: Vec<DataType> = self.types(sources).collect();
        if types.len() < 2 {
            return;
        } else if self.is_list(sources) {
            let differ = types.iter().any(|own| *own != types[0]);
            let plain = self.values.iter_mut().flatten().filter(|own| differ && !matches!(own, Expression::List(_)));
            return plain.for_each(|value| *value = Expression::List(vec![value.clone()]));
        }
        let columns: Vec<Column> = (0..sources.len()).map(|source| self.evaluate(source, sources)).collect();
        let orders: Vec<Option<DayOrder>> =
            columns.iter().map(|own| ColumnVotes::of(own.counted()).any.shown_order()).collect();
        let is_mixed = [DayOrder::DayFirst, DayOrder::MonthFirst].iter().all(|order| orders.contains(&Some(*order)))
            || types.iter().any(|own| Kind::of(own) != Kind::of(&types[0]));
        for ((value, column), (order, source)) in
            self.values.iter_mut().zip(&columns).zip(orders.into_iter().zip(sources))
        {
            let Some(value) = value.as_mut().filter(|_| is_mixed) else { continue };
            let is_written = Kind::of(&value.data_type(&|own| source.column(own))) == Some(Kind::Text)
                && value.derivation().is_none();
            if let Some(order) = order.filter(|_| is_written && Profile::of(&[column]).may_hold_dates()) {
                let month_first = (order == DayOrder::MonthFirst).then(|| Expression::constant(true));
                *value = value.clone().derived(Derivation::IsoDate, month_first);
            }
        }
    }
}
