//! The whole choice: which columns are compared and how, and what the user is told about it.

use std::collections::HashSet;
use std::fmt;

use rayon::prelude::*;

use super::best_call::{DESCRIPTION_WORDS, best_call, call, name_has_word};
use super::evidence::Evidence;
use super::filters::take_filters;
use super::full_names::{split_after_initial, split_on_both_sides, suffixes_on_both_sides};
use super::inputs::{Inference, Inputs};
use super::paired::{Paired, Reason};
use super::placeholders::find_placeholders;
use super::profile::{CLEAR_MAJORITY, MAX_CATEGORIES, Profile};
use super::separators::MAX_MEAN_ELEMENTS;
use super::short_forms::learn_short_forms;
use super::unused::about_unused;
use super::vocabulary::Vocabulary;
use crate::column::{Column, Rows};
use crate::error::{Result, invalid, list};
use crate::link::measure::MAX_ELEMENTS;
use crate::link::model::sql::literal;
use crate::link::model::{Comparison, ComparisonCall, Normalize, Reading};
use crate::link::values::{Domain, Expression, InputColumn, Pairing, Values, day_order};
use crate::runtime::{Cancel, Code, Listener};
use crate::side::Side;
use crate::text::any_date::ColumnVotes;
use crate::text::words;

/// A column repeats others if they hold this share of its words.
const REPEATED_WORDS: f64 = 0.7;
/// A column may hold persons' names if this share of its values has their number of words. Titles of works vary more.
const MIN_SHARE_OF_FULL_NAMES: f64 = 0.9;
const PROFILED_ROWS: usize = 2000;
/// A column's numbers are compared too if this share of its values has some among other characters.
const MIN_SHARE_WITH_NUMBERS: f64 = 0.3;

/// The chosen comparisons. They are displayed as an argument that the user can copy, with what led to them.
pub struct Choice {
    pub(crate) calls: Vec<ComparisonCall>,
    /// The calls read these as further columns of the operator.
    pub added: Vec<Pairing>,
    paired: Vec<String>,
    gaps: Vec<String>,
    left_out: Vec<String>,
    warning: Option<String>,
}

struct Profiled {
    pairing: Pairing,
    reason: Reason,
    profile: Profile,
    call: ComparisonCall,
    /// Whether a side has dates that do not show if the day or the month comes first.
    has_ambiguous_dates: bool,
    has_too_long_lists: bool,
}

/// Chooses at most `room` comparisons.
pub fn choose_comparisons(
    inference: &Inference,
    columns: &[InputColumn],
    sides: [&Rows; 2],
    is_self_join: bool,
    room: usize,
) -> Result<Choice> {
    if sides.iter().any(|rows| rows.len == 0) {
        invalid!(
            "an input has no rows, which is too few to learn a model from. Give a model, or comparisons with their m"
        );
    }
    let (mut left_out, inference) = (inference.left_out.clone(), &mut inference.clone());
    let (filter_calls, filter_pairings): (Vec<_>, Vec<_>) = take_filters(inference, columns, sides).into_iter().unzip();
    let mut inputs = Inputs::read(inference, columns, sides, is_self_join);
    let paired = inputs.pair_columns(inference, &mut left_out);
    let (inputs, evidence, cancel) = (&inputs, &inputs.evidence, Cancel::current());
    let profiled = |own| cancel.during(|| Profiled::of(own, inputs));
    let mut kept: Vec<Profiled> = paired.into_par_iter().with_max_len(1).map(profiled).collect();
    cancel.check()?;
    let mut leave_out = |column: &Profiled, reason: &str| left_out.push(format!("{} ({reason})", column.name()));
    kept.retain(|column| column.flaw(evidence).inspect(|flaw| leave_out(column, flaw)).is_none());
    // The later steps take the square of the columns' number, so this comes first. Splitting names may add some again.
    let mut surplus = remove_least_telling(&mut kept, room, evidence);
    for index in repeating_columns(&kept, &evidence.samples[Side::Right]).into_iter().rev() {
        leave_out(&kept.remove(index), "other columns hold its words");
    }
    let mut kept = with_names_split(kept, inputs);
    kept.extend(name_suffixes(&kept, inputs));
    surplus.extend(remove_least_telling(&mut kept, room, evidence));
    if !surplus.is_empty() {
        left_out.push(format!("{} (at most {room} columns are compared, and the others tell more)", list(surplus)));
    }
    cancel.check()?;
    learn_cleaning(&mut kept, evidence);
    let pairings: Vec<&Pairing> = kept.iter().map(|column| &column.pairing).collect();
    let unused = Side::BOTH.map(|side| {
        let used: HashSet<usize> = pairings.iter().flat_map(|own| own.expressions[side].columns()).collect();
        let varies = |column: usize| evidence.samples[side].columns[column].values().len() > 2;
        inputs.telling[side].iter().copied().filter(|&column| !used.contains(&column) && varies(column)).collect()
    });

    let mut choice = Choice {
        calls: [filter_calls, own_calls(&kept)].concat(),
        added: kept
            .iter()
            .map(|column| column.pairing.clone())
            .chain(filter_pairings)
            .filter(|own| own.position().is_none())
            .collect(),
        paired: kept.iter().filter_map(Profiled::why_paired).collect(),
        gaps: kept.iter().filter_map(Profiled::gaps).collect(),
        left_out,
        warning: about_unused(&unused, &pairings, &inputs.columns, evidence, is_self_join),
    };
    if choice.calls.is_empty() {
        invalid!(
            "a model needs a column that both inputs have, besides the key, and there is none. \
             Pair columns yourself, as in compare => [proper_name(surname = last_name)]. {choice}"
        );
    }
    choice.calls.extend(further_calls(&kept, is_self_join));
    choice.calls.truncate(room);
    Ok(choice)
}

/// If there are more columns than `room`, this removes those that the sure pairs show to be idle, and then those whose
/// values vary least. Returns their names.
fn remove_least_telling(columns: &mut Vec<Profiled>, room: usize, evidence: &Evidence) -> Vec<String> {
    if columns.len() <= room {
        return Vec::new();
    }
    let is_idle: Vec<bool> = columns.par_iter().map(|column| evidence.shows_idle(&column.pairing)).collect();
    // If no column agrees in the sure pairs, those are no matches, and show nothing.
    let mut best: Vec<usize> = (0..columns.len()).filter(|&own| !is_idle[own] || !is_idle.contains(&false)).collect();
    best.sort_by(|&a, &b| columns[b].profile.spread.total_cmp(&columns[a].profile.spread));
    best.truncate(room);
    let mut indexes = 0..;
    let is_surplus = |_: &mut Profiled| indexes.next().is_some_and(|index| !best.contains(&index));
    columns.extract_if(.., is_surplus).map(|column| column.name()).collect()
}

/// Splits the columns of full names, if initials or dates of birth show that they are those of persons.
fn with_names_split(kept: Vec<Profiled>, inputs: &Inputs) -> Vec<Profiled> {
    let holds_names = |Profiled { pairing, profile, call, .. }: &Profiled| {
        call.function == "text"
            && profile.holds_words()
            && profile.few_words_share >= MIN_SHARE_OF_FULL_NAMES
            && !pairing.column.has_lists()
    };
    let holds_birth_dates = |own: &Profiled| {
        Vocabulary::of(&own.pairing.expressions[Side::Left], Side::Left, &inputs.evidence).may_be_birth_dates()
    };
    let has_birth_dates = kept.iter().any(holds_names) && kept.iter().any(holds_birth_dates);
    let parts_of = |Profiled { pairing, .. }: &Profiled| {
        let whole = || has_birth_dates.then(|| split_on_both_sides(pairing, &inputs.evidence)).flatten();
        split_after_initial(pairing, &inputs.evidence).or_else(whole)
    };
    let split = |own: Profiled| match holds_names(&own).then(|| parts_of(&own)).flatten() {
        Some(parts) => parts.map(|both| Profiled::of_name_part(both, inputs)).into(),
        None => vec![own],
    };
    kept.into_iter().flat_map(split).collect()
}

fn name_suffixes(kept: &[Profiled], inputs: &Inputs) -> Vec<Profiled> {
    let names =
        kept.iter().filter(|column| column.profile.holds_words() && column.profile.mean_words < DESCRIPTION_WORDS);
    let suffixes = names
        .filter(|column| !column.pairing.column.has_lists())
        .filter_map(|column| suffixes_on_both_sides(&column.pairing, &inputs.evidence));
    suffixes.map(|both| Profiled::of_name_part(both, inputs)).collect()
}

/// Adds what the sure pairs show about the values: their placeholders, and the short forms of their words.
fn learn_cleaning(columns: &mut [Profiled], evidence: &Evidence) {
    let placeholders = find_placeholders(evidence, &Vec::from_iter(columns.iter().map(|column| &column.pairing)));
    for (Profiled { pairing, call, profile, .. }, gaps) in columns.iter_mut().zip(placeholders) {
        call.cleaning.gaps = gaps;
        if call.function == "text" {
            call.cleaning.short_forms =
                learn_short_forms(evidence, pairing, profile.mixed_share > MIN_SHARE_WITH_NUMBERS);
        }
    }
}

/// One call for each pairing, but one for a latitude and a longitude together.
fn own_calls(columns: &[Profiled]) -> Vec<ComparisonCall> {
    let coordinate = |hints: &[&str], most: f64| {
        columns.iter().position(|Profiled { pairing, profile, .. }| {
            name_has_word(&pairing.column, hints)
                && profile.number_share >= CLEAR_MAJORITY
                && profile.quantiles[1] >= -most
                && profile.quantiles[3] <= most
        })
    };
    let mut calls: Vec<ComparisonCall> = columns.iter().map(|column| column.call.clone()).collect();
    let point = coordinate(&["lat", "latitude"], 90.0).zip(coordinate(&["lon", "lng", "long", "longitude"], 180.0));
    if let Some((latitude, longitude)) = point.filter(|(latitude, longitude)| latitude != longitude) {
        let thresholds = Some(vec![0.1, 1.0, 10.0]);
        calls[latitude] =
            ComparisonCall { thresholds, ..together("distance_km", &[&columns[latitude], &columns[longitude]]) };
        calls.remove(longitude);
    }
    calls
}

/// Adds to the columns' own comparisons those that read their texts in another way.
fn further_calls(columns: &[Profiled], is_self_join: bool) -> Vec<ComparisonCall> {
    let chosen_as = |functions: &[&str]| -> Vec<&Profiled> {
        let is_wanted = |column: &&Profiled| {
            functions.contains(&column.call.function.as_str()) && !column.pairing.column.has_lists()
        };
        columns.iter().filter(is_wanted).collect()
    };
    // The groups of digits in a telephone number are a matter of its spelling.
    let has_numbers = |column: &&Profiled| {
        column.profile.mixed_share > MIN_SHARE_WITH_NUMBERS
            && column.profile.letter_share > 0.0
            && column.call.cleaning.normalize != Some(Normalize::Phone)
    };
    let mut calls: Vec<ComparisonCall> = chosen_as(&["text", "damerau"])
        .into_iter()
        .filter(has_numbers)
        .map(|own| together("numbers", &[own]))
        .collect();

    // One source has the brand or the model in a column of its own, and the other in the description. Within
    // one table the whole text would only show what the rows of a group share.
    let worded = chosen_as(&["text", "proper_name", "damerau"]);
    if worded.len() > 1 && !is_self_join && worded.iter().any(|column| column.profile.mean_words >= DESCRIPTION_WORDS) {
        calls.push(together("text", &worded));
        calls.extend(worded.iter().any(has_numbers).then(|| together("numbers", &worded)));
    }
    calls
}

/// One call on all these columns, with all their placeholders and short forms.
fn together(function: &str, columns: &[&Profiled]) -> ComparisonCall {
    let mut all = call(function, &columns[0].pairing, &[]);
    all.columns = columns.iter().flat_map(|column| column.call.columns.clone()).collect();
    all.expressions = columns.iter().flat_map(|column| column.call.expressions.clone()).collect();
    all.cleaning.gaps = columns.iter().flat_map(|column| column.call.cleaning.gaps.clone()).collect();
    all.cleaning.gaps.sort_unstable();
    all.cleaning.gaps.dedup();
    all.cleaning.short_forms = columns.iter().flat_map(|column| column.call.cleaning.short_forms.clone()).collect();
    all.cleaning.short_forms.sort_unstable();
    all.cleaning.short_forms.dedup_by(|a, b| a[0] == b[0]);
    all
}

impl Profiled {
    fn of_name_part(both: [Expression; 2], inputs: &Inputs) -> Self {
        Self::of(Paired { pairing: Pairing::new(both, &inputs.columns), reason: Reason::PartOfName }, inputs)
    }

    fn of(Paired { pairing, reason }: Paired, inputs: &Inputs) -> Self {
        let [left, right] = Side::BOTH.map(|side| pairing.expressions[side].evaluate(&inputs.sides[side]));
        let (profile, separator) = (Profile::of(&[&left, &right]), inputs.separator(&pairing));
        let [[left_mean, left_most], [right_mean, right_most]] = [&left, &right].map(|column| list_lengths(column));
        let is_too_long = left_most.max(right_most) > MAX_ELEMENTS as f64;
        let best = best_call(&pairing, reason, &profile);
        // Long lists are sets, such as a paper's authors, of which two rows must share more than one element. So are
        // lists of phrases that are no persons' names, such as a patent's owners.
        let are_phrases =
            best.function == "text" && profile.holds_words() && profile.few_words_share < MIN_SHARE_OF_FULL_NAMES;
        let are_sets = Side::BOTH.into_iter().all(|side| pairing.column.is_list(side))
            && separator.is_none()
            && (is_too_long
                || (reason != Reason::SecondColumn && (are_phrases || left_mean.min(right_mean) > MAX_MEAN_ELEMENTS)));
        let mut call = if are_sets { call("overlap", &pairing, &[]) } else { best };
        call.cleaning.split = separator.map(str::to_owned);
        let is_ambiguous = |side: Side, reading: Reading| {
            pairing.column.holds_text_dates(reading, side)
                && day_order(ColumnVotes::of([&left, &right][side].counted()), reading).is_none()
        };
        let reading = call.comparison().map_or(Reading::Plain, |comparison| comparison.reading);
        let has_ambiguous_dates = Side::BOTH.into_iter().any(|side| is_ambiguous(side, reading));
        Self { pairing, reason, profile, call, has_ambiguous_dates, has_too_long_lists: is_too_long && !are_sets }
    }

    fn name(&self) -> String {
        self.call.operands(&self.pairing.column.names)
    }

    /// Why the column is of no use for matching, if it is not.
    fn flaw(&self, evidence: &Evidence) -> Option<&'static str> {
        let (Profile { rows, distinct, shared, foreign_share, .. }, [left, right]) =
            (&self.profile, &self.pairing.column.types);
        if rows.contains(&0) {
            Some("empty on one side")
        } else if *distinct == 1 {
            Some("one value in all rows")
        } else if self.has_too_long_lists {
            Some("its lists are too long to compare each element")
        } else if self.has_ambiguous_dates {
            // A date that may tell entities apart is kept, so that the user is asked for its order.
            (self.profile.holds_categories() || evidence.shows_idle(&self.pairing))
                .then_some("it tells little, and does not show whether the day or the month comes first")
        } else {
            // Across types or alphabets, the spellings may differ where the values do not.
            let are_apart = *shared == 0 && left == right && *foreign_share == 0.0;
            (self.call.function == "exact" && self.call.cleaning.normalize.is_none() && are_apart)
                .then_some("the sides share no value")
        }
    }

    fn why_paired(&self) -> Option<String> {
        Some(format!("{} ({})", self.name(), self.reason.text()?))
    }

    fn gaps(&self) -> Option<String> {
        let gaps: Vec<String> = self.call.cleaning.gaps.iter().map(|gap| literal(gap)).collect();
        (!gaps.is_empty()).then(|| format!("{} in {}", gaps.join(" and "), self.name()))
    }
}

/// The mean and the greatest number of elements, in the rows that have any.
fn list_lengths(column: &Column) -> [f64; 2] {
    if !column.is_list() {
        return [1.0; 2];
    }
    let lengths: Vec<usize> = column.lists().iter().map(<[u32]>::len).filter(|&length| length > 0).collect();
    [lengths.iter().sum::<usize>() as f64 / lengths.len().max(1) as f64, lengths.into_iter().max().unwrap_or(0) as f64]
}

/// Finds columns such as a full name beside its parts, and lists them in ascending order. They would count the same
/// evidence twice.
fn repeating_columns(columns: &[Profiled], sample: &Rows) -> Vec<usize> {
    let is_text = |&index: &usize| {
        let Profiled { pairing, profile, .. } = &columns[index];
        !pairing.column.has_lists() && profile.digit_share < 0.9
    };
    let mut texts: Vec<usize> = (0..columns.len()).filter(is_text).collect();
    texts.sort_by(|&a, &b| columns[b].profile.mean_words.total_cmp(&columns[a].profile.mean_words));
    let sample = sample.take(&Vec::from_iter(0..sample.len.min(PROFILED_ROWS) as u32));
    let read =
        |&index: &usize| Values::read(&columns[index].pairing.expressions[Side::Right].evaluate(&sample), Domain::Text);
    let values: Vec<Values> = texts.iter().map(read).collect();
    let words_of = |place: usize, row: usize| words(values[place].of_row(row).unwrap_or_default());
    let repeats_shorter = |&place: &usize| {
        let (mut all, mut repeated) = (0, 0);
        for row in 0..sample.len {
            let elsewhere: HashSet<&str> = (place + 1..texts.len()).flat_map(|other| words_of(other, row)).collect();
            all += words_of(place, row).count();
            repeated += words_of(place, row).filter(|word| elsewhere.contains(word)).count();
        }
        // Short codes such as "y" and "n" repeat each other by chance.
        columns[texts[place]].profile.spread >= MAX_CATEGORIES
            && all > 0
            && repeated as f64 >= REPEATED_WORDS * all as f64
    };
    let mut found: Vec<usize> = (0..texts.len()).filter(repeats_shorter).map(|place| texts[place]).collect();
    found.sort_unstable();
    found
}

impl Choice {
    pub fn tell(&self, listener: &dyn Listener) {
        listener.tell(Code::Chosen, &self.to_string());
        self.warning.iter().for_each(|warning| listener.tell(Code::ColumnLeftOut, warning));
    }

    pub fn comparisons(&self) -> Result<Vec<Comparison>> {
        self.calls.iter().map(ComparisonCall::comparison).collect()
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Chosen: compare => [{}]", list(&self.calls))?;
        self.paired.iter().try_for_each(|pairing| write!(f, "\nPaired: {pairing}"))?;
        for (heading, items) in [("Placeholders, taken as gaps", &self.gaps), ("Left out", &self.left_out)] {
            if !items.is_empty() {
                write!(f, "\n{heading}: {}", list(items))?;
            }
        }
        Ok(())
    }
}
