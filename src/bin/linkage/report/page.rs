//! The report as HTML. Maud escapes all that is spliced in, and the page allows itself no script.

use datafusion_linkage::internal::plain_name;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use similar::{ChangeTag, TextDiff};

use super::Options;
use super::charts::{self, bar, signed_class, span};
use super::facts::{Facts, Level, Quality, Side};
use super::tally::{Example, Status};

/// Longer values are cut, and marked as a whole.
const MOST_SHOWN_CHARACTERS: usize = 300;
/// Below this likeness, marks on single letters only confuse.
const LEAST_LIKENESS: f32 = 0.5;

pub fn class_of(status: Status) -> &'static str {
    ["link", "possible", "non"][status as usize]
}

pub fn grouped(number: usize) -> String {
    indicatif::HumanCount(number as u64).to_string()
}

fn percent(share: f64) -> String {
    match 100.0 * share {
        percent if percent > 0.0 && percent < 0.05 => "<0.1%".to_owned(),
        percent if (99.95..100.0).contains(&percent) => ">99.9%".to_owned(),
        percent => format!("{percent:.1}%"),
    }
}

pub fn render(options: &Options, facts: &Facts) -> Markup {
    let Facts { tally, sides: [left, right], model, .. } = facts;
    // A placeholder is a value of the data too.
    let warnings: Vec<_> =
        facts.warnings.iter().filter(|warning| !(options.no_examples && warning.contains("placeholder"))).collect();
    let meanings = [
        ("link", format!("above {:.1} bits", model.upper)),
        ("possible link", format!("from {:.1} to {:.1} bits, for a person to review", model.lower, model.upper)),
        ("non-link", format!("below {:.1} bits", model.lower)),
    ];
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { "Linkage report" }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                h1 { "Linkage report" }
                p {
                    "Each of the " (grouped(left.rows)) " rows of " code { (options.a) } " with its best match among the "
                    (grouped(right.rows)) " rows of " code { (options.b) } ". "
                    @if options.model.is_none() { "The model was learned from these files, without labels. " }
                    @if options.no_examples { "This page holds no values of any row." } @else { strong { "This page holds personal values." } }
                }
                #counts.cards {
                    @for (status, (name, meaning)) in Status::ALL.into_iter().zip(meanings) {
                        @let count = tally.counts[status as usize];
                        div class=(class_of(status)) { b { (grouped(count)) } " " (name) @if count != 1 { "s" } small { (percent(count as f64 / left.rows.max(1) as f64)) ", " (meaning) } }
                    }
                }
                @if !warnings.is_empty() { ul #warnings { @for warning in warnings { li { (warning) } } } }

                h2 { "Weights" }
                p {
                    "A pair's weight is the evidence that both rows describe one person: each bit doubles the odds. Bars grow by the square root of their rows. "
                    (grouped(tally.without_candidate)) " rows have no pair from " (facts.least_weight) " bits on, and are not drawn."
                }
                (charts::histogram(facts))
                @if let Some(rows) = &facts.quality { (quality(facts, rows)) }
                @if !options.no_examples { (examples(facts)) }
                (levels(facts))
                (gaps(left, right))

                h2 { "To repeat this run" }
                pre #sql { (facts.sql) }
                footer { "linkage " (env!("CARGO_PKG_VERSION")) }
            }
        }
    }
}

fn quality(facts: &Facts, rows: &[Quality]) -> Markup {
    let model = &facts.model;
    let best = rows.iter().max_by(|a, b| a.f1.total_cmp(&b.f1));
    let choices = [
        ("Links", model.upper, rows.iter().find(|row| row.threshold > model.upper)),
        ("Links and possible links", model.lower, rows.iter().find(|row| row.threshold >= model.lower)),
        ("The threshold with the best F1", best.map_or(0.0, |row| row.threshold), best),
    ];
    html! {
        h2 { "Against the truth" }
        p { b.precision { "Precision" } " is the share of the pairs from a weight on that are true. " b.recall { "Recall" } " is the share of all true pairs that are among them." }
        (charts::quality(facts, rows))
        table #quality {
            tr { th {} th.number { "Threshold" } th.number { "Precision" } th.number { "Recall" } th.number { "F1" } }
            @for (name, threshold, row) in choices {
                @if let Some(row) = row {
                    tr { td { (name) } td.number { (format!("{threshold:.1}")) } @for share in [row.precision, row.recall, row.f1] { td.number { (percent(share)) } } }
                }
            }
        }
    }
}

fn examples(facts: &Facts) -> Markup {
    html! {
        h2 { "Pairs at the thresholds" }
        p { "Differences are " mark { "marked" } ". Each bar starts where the one above it ends, and the dashed lines are the thresholds." }
        @for group in facts.tally.distinct_examples() {
            h3 { (group.title) }
            @for pair in &group.pairs { (example(facts, pair)) }
        }
    }
}

fn example(facts: &Facts, pair: &Example) -> Markup {
    let sums: Vec<f64> =
        pair.lines.iter().scan(0.0, |sum, line| Some(*sum + line.weight).inspect(|next| *sum = *next)).collect();
    let range = span(sums.iter().copied().chain([facts.model.lower, facts.model.upper]));
    let marks = [("grid", 0.0), ("threshold", facts.model.lower), ("threshold", facts.model.upper)];
    html! {
        table.example {
            tr { th {} @for (side, key) in ["Left", "Right"].iter().zip(&pair.keys) { th { (side) " " (key.as_deref().unwrap_or_default()) } } th { "Level" } th.number { "Bits" } th.wide {} }
            @for (line, sum) in pair.lines.iter().zip(&sums).filter(|(line, _)| line.values.iter().any(|value| !value.is_empty())) {
                tr {
                    td { (line.field) }
                    @for value in differences(&line.values) { td.value { (value) } }
                    td { (line.level) }
                    td.number { (format!("{:+.1}", line.weight)) }
                    td.wide { (bar(signed_class(line.weight), sum - line.weight..*sum, &range, &marks)) }
                }
            }
            tr.total {
                td colspan="4" { "Weight, for a probability of " (percent(pair.probability)) }
                td.number { (format!("{:.1}", pair.weight)) }
                td.wide { (bar(class_of(pair.status), 0.0..pair.weight, &range, &marks)) }
            }
        }
    }
}

fn differences(values: &[String; 2]) -> [Markup; 2] {
    let [left, right] = values.each_ref().map(|value| match value.char_indices().nth(MOST_SHOWN_CHARACTERS) {
        Some((end, _)) => format!("{}…", &value[..end]),
        None => value.clone(),
    });
    let diff = TextDiff::from_chars(&left, &right);
    [(&left, ChangeTag::Insert), (&right, ChangeTag::Delete)].map(|(value, of_the_other)| {
        let changes: Vec<_> = diff.iter_all_changes().filter(|change| change.tag() != of_the_other).collect();
        html! {
            @if left.is_empty() || right.is_empty() || left.to_lowercase() == right.to_lowercase() {
                (value)
            } @else if diff.ratio() < LEAST_LIKENESS {
                mark { (value) }
            } @else {
                @for run in changes.chunk_by(|a, b| a.tag() == b.tag()) {
                    @let text: String = run.iter().map(|change| change.value()).collect();
                    @if run[0].tag() == ChangeTag::Equal { (text) } @else { mark { (text) } }
                }
            }
        }
    })
}

fn levels(facts: &Facts) -> Markup {
    let seen = |level: &Level| {
        let comparison = facts.model.comparisons.iter().position(|(field, _)| *field == level.field)?;
        facts.tally.levels[comparison].get(&level.name).copied()
    };
    let weight = |level: &Level| level.weight.or_else(|| seen(level).map(|seen| seen.weight_sum / seen.pairs as f64));
    let range = span(facts.levels.iter().filter_map(weight));
    let chance = |chance: Option<f64>| {
        chance.map_or(
            String::new(),
            |chance| if chance < 0.001 { format!("{chance:.1e}") } else { format!("{chance:.3}") },
        )
    };
    html! {
        h2 { "The model" }
        p {
            i { "m" } " is the chance of a level in a true pair, and " i { "u" } " in a pair of strangers. A rare value that agrees weighs more than a common one. "
            "Where that alone decides " i { "u" } ", the weight shown is the mean in this run. A gap weighs nothing."
        }
        table #levels {
            tr { th { "Comparison" } th { "Level" } th.number { i { "m" } } th.number { i { "u" } } th.number { "Links" } th.number { "Bits" } th.wide {} }
            @for levels in facts.levels.chunk_by(|a, b| a.field == b.field) {
                @for (index, level) in levels.iter().enumerate() {
                    tr.first[index == 0] {
                        td { @if index == 0 { (level.field) } }
                        td { (level.name) }
                        td.number { (chance(level.m)) }
                        td.number { (chance(level.u)) }
                        td.number { (grouped(seen(level).map_or(0, |seen| seen.links))) }
                        @if let Some(weight) = weight(level) {
                            td.number { (format!("{weight:+.1}")) }
                            td.wide { (bar(signed_class(weight), 0.0..weight, &range, &[("grid", 0.0)])) }
                        } @else { td colspan="2" {} }
                    }
                }
            }
        }
    }
}

fn gaps(left: &Side, right: &Side) -> Markup {
    let share = |side: &Side, name: &str| {
        side.gaps.iter().find(|(own, _)| plain_name(own) == plain_name(name)).map(|&(_, share)| share)
    };
    let only_right = right.gaps.iter().filter(|(name, _)| share(left, name).is_none());
    html! {
        h2 { "Gaps" }
        p { "The share of rows without a value." }
        table #gaps {
            tr { th { "Column" } th.number { "Left" } th {} th.number { "Right" } th {} }
            @for (name, _) in left.gaps.iter().chain(only_right) {
                tr {
                    td { (name) }
                    @for share in [share(left, name), share(right, name)] {
                        @if let Some(share) = share {
                            td.number { (percent(share)) }
                            td.wide { (bar("non", 0.0..share, &(0.0..1.0), &[("grid", 0.0), ("grid", 1.0)])) }
                        } @else { td.number { "absent" } td {} }
                    }
                }
            }
        }
    }
}
