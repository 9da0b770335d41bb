//! The report as HTML. Maud escapes all that is spliced in, and the page allows itself no script.

use datafusion_linkage::internal::plain_name;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use similar::{ChangeTag, TextDiff};

use super::args::ReportArgs;
use super::charts::{self, bar, span};
use super::data::{InputProfile, ModelLevel, Quality, ReportData};
use super::labels::{percent, signed_class, status_class, with_separators};
use super::summary::{Example, LinkStatus};

/// A longer value is cut off, and ends in an ellipsis.
const MAX_SHOWN_CHARACTERS: usize = 300;
/// Values that are less similar than this are marked as a whole, because marks on single letters would only confuse.
const MIN_SIMILARITY: f32 = 0.5;

pub fn render(args: &ReportArgs, data: &ReportData) -> Markup {
    let ReportData { summary, inputs: [left, right], model, .. } = data;
    // A warning about a placeholder quotes a value of the data, so it is left out with the examples.
    let warnings: Vec<_> =
        data.warnings.iter().filter(|warning| !(args.no_examples && warning.contains("placeholder"))).collect();
    let [lower, upper] = [model.lower, model.upper].map(|threshold| match threshold.probability {
        Some(probability) => format!("a probability of {:.0}%", 100.0 * probability),
        None => format!("{:.1} bits", threshold.bits),
    });
    let meanings = [
        ("link", format!("above {upper}")),
        ("possible link", format!("from {lower} on, for a person to review")),
        ("non-link", format!("below {lower}")),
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
                    "Each of the " (with_separators(left.rows)) " rows of " code { (args.a) } " with its best match among the "
                    (with_separators(right.rows)) " rows of " code { (args.b) } ". "
                    @if args.model.is_none() { "The model was learned from these files, without labels. " }
                    @if args.no_examples { "This page holds no values of any row." } @else { strong { "This page holds personal values." } }
                }
                #counts.cards {
                    @for (status, (name, meaning)) in LinkStatus::ALL.into_iter().zip(meanings) {
                        @let count = summary.counts[status as usize];
                        div class=(status_class(status)) { b { (with_separators(count)) } " " (name) @if count != 1 { "s" } small { (percent(count as f64 / left.rows.max(1) as f64)) ", " (meaning) } }
                    }
                }
                @if !warnings.is_empty() { ul #warnings { @for warning in warnings { li { (warning) } } } }

                h2 { "Weights" }
                p {
                    "A pair's weight is the evidence that both rows describe one person: each bit doubles the odds. Bars grow by the square root of their rows. "
                    (with_separators(summary.without_candidate)) " rows have no pair from " (data.min_weight) " bits on, and are not drawn."
                    @if model.lower.probability.or(model.upper.probability).is_some() {
                        " A pair's probability also depends on the other candidates of its rows. The dashed lines show where the weight alone would put the thresholds."
                    }
                }
                (charts::histogram(data))
                @if let Some(found) = &data.quality { (quality(data, found)) }
                @if !args.no_examples { (examples(data)) }
                (levels(data))
                (missing_values(left, right))

                h2 { "To repeat this run" }
                pre #sql { (data.sql) }
                footer { "linkage " (env!("CARGO_PKG_VERSION")) }
            }
        }
    }
}

fn quality(data: &ReportData, Quality { by_weight, by_status: [links, with_possible] }: &Quality) -> Markup {
    let best = by_weight.iter().copied().max_by(|a, b| a.f1.total_cmp(&b.f1));
    let choices =
        [("Links", *links), ("Links and possible links", *with_possible), ("The threshold with the best F1", best)];
    html! {
        h2 { "Against the truth" }
        p { b.precision { "Precision" } " is the share of the pairs from a weight on that are true. " b.recall { "Recall" } " is the share of all true pairs that are among them." }
        (charts::quality(data, by_weight))
        table #quality {
            tr { th {} th.number { "Least weight" } th.number { "Precision" } th.number { "Recall" } th.number { "F1" } }
            @for (name, row) in choices {
                @if let Some(row) = row {
                    tr { td { (name) } td.number { (format!("{:.1}", row.threshold)) } @for share in [row.precision, row.recall, row.f1] { td.number { (percent(share)) } } }
                }
            }
        }
    }
}

fn examples(data: &ReportData) -> Markup {
    html! {
        h2 { "Pairs at the thresholds" }
        p { "Differences are " mark { "marked" } ". Each bar starts where the one above it ends, and the dashed lines are the thresholds." }
        @for group in data.summary.distinct_examples() {
            h3 { (group.title) }
            @for pair in &group.pairs { (example(data, pair)) }
        }
    }
}

fn example(data: &ReportData, pair: &Example) -> Markup {
    let (mut sums, mut total) = (Vec::new(), 0.0);
    for line in &pair.lines {
        total += line.weight;
        sums.push(total);
    }
    let [lower, upper] = [data.model.lower.bits, data.model.upper.bits];
    let range = span(sums.iter().copied().chain([lower, upper]));
    let marks = [("grid", 0.0), ("threshold", lower), ("threshold", upper)];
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
                td.wide { (bar(status_class(pair.status), 0.0..pair.weight, &range, &marks)) }
            }
        }
    }
}

/// Renders both values, with the letters marked in which they differ.
fn differences(values: &[String; 2]) -> [Markup; 2] {
    let [left, right] = values.each_ref().map(|value| match value.char_indices().nth(MAX_SHOWN_CHARACTERS) {
        Some((end, _)) => format!("{}…", &value[..end]),
        None => value.clone(),
    });
    let diff = TextDiff::from_chars(&left, &right);
    [(&left, ChangeTag::Insert), (&right, ChangeTag::Delete)].map(|(value, of_the_other)| {
        let changes: Vec<_> = diff.iter_all_changes().filter(|change| change.tag() != of_the_other).collect();
        html! {
            @if left.is_empty() || right.is_empty() || left.to_lowercase() == right.to_lowercase() {
                (value)
            } @else if diff.ratio() < MIN_SIMILARITY {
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

fn levels(data: &ReportData) -> Markup {
    let seen = |level: &ModelLevel| {
        let comparison = data.model.comparisons.iter().position(|(field, _)| *field == level.field)?;
        data.summary.levels[comparison].get(&level.name).copied()
    };
    let weight =
        |level: &ModelLevel| level.weight.or_else(|| seen(level).map(|seen| seen.weight_sum / seen.pairs as f64));
    let range = span(data.levels.iter().filter_map(weight));
    let probability = |probability: Option<f64>| {
        probability.map_or(String::new(), |probability| {
            if probability < 0.001 { format!("{probability:.1e}") } else { format!("{probability:.3}") }
        })
    };
    html! {
        h2 { "The model" }
        p {
            i { "m" } " is the chance of a level in a true pair, and " i { "u" } " in a pair of strangers. A rare value that agrees weighs more than a common one. "
            "Where that alone decides " i { "u" } ", the weight shown is the mean in this run. A gap weighs nothing."
        }
        table #levels {
            tr { th { "Comparison" } th { "Level" } th.number { i { "m" } } th.number { i { "u" } } th.number { "Links" } th.number { "Bits" } th.wide {} }
            @for levels in data.levels.chunk_by(|a, b| a.field == b.field) {
                @for (index, level) in levels.iter().enumerate() {
                    tr.first[index == 0] {
                        td { @if index == 0 { (level.field) } }
                        td { (level.name) }
                        td.number { (probability(level.m)) }
                        td.number { (probability(level.u)) }
                        td.number { (with_separators(seen(level).map_or(0, |seen| seen.links))) }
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

fn missing_values(left: &InputProfile, right: &InputProfile) -> Markup {
    let share = |side: &InputProfile, name: &str| {
        side.missing.iter().find(|(own, _)| plain_name(own) == plain_name(name)).map(|&(_, share)| share)
    };
    let only_right = right.missing.iter().filter(|(name, _)| share(left, name).is_none());
    html! {
        h2 { "Gaps" }
        p { "The share of rows without a value." }
        table #gaps {
            tr { th { "Column" } th.number { "Left" } th {} th.number { "Right" } th {} }
            @for (name, _) in left.missing.iter().chain(only_right) {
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
