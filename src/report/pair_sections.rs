//! The parts of the page that are about pairs.

use maud::{Markup, html};

use super::charts::{self, bar, span};
use super::data::{PairResult, Quality};
use super::differences::differences;
use super::expected::Expected;
use super::labels::{percent, shortened, signed_class, status_class, with_separators};
use super::summary::{Example, LinkStatus};

pub fn cards(PairResult { model, summary, audit, .. }: &PairResult) -> Markup {
    let [lower, upper] = [model.lower, model.upper];
    let meanings = [
        ("link", format!("above {upper}")),
        ("possible link", format!("from {lower} on, for a person to review")),
        ("non-link", format!("below {lower}")),
    ];
    let rows = summary.counts.iter().sum::<usize>().max(1);
    html! {
        #counts.cards {
            @for (status, (name, meaning)) in LinkStatus::ALL.into_iter().zip(meanings) {
                @let count = summary.counts[status as usize];
                div class=(status_class(status)) { b { (with_separators(count)) } " " (name) @if count != 1 { "s" } small { (percent(count as f64 / rows as f64)) ", " (meaning) } }
            }
        }
        p #expected {
            "By the probabilities, expect " (expected(summary.expected_false, "false")) ", and " (expected(summary.expected_missed, "missed"))
            " among the other pairs that were returned. These figures and their 95% intervals hold only if the model is right. "
            @if audit.is_some() { "The audit below does not rest on the model." } @else { "For rates that do not rest on it, answer a " code { "PRL_AUDIT" } "." }
            @if summary.decided > 0 { " People have decided " (with_separators(summary.decided)) " of the links." }
        }
    }
}

fn expected(errors: Expected, kind: &str) -> Markup {
    let [low, high] = errors.interval();
    html! { strong { (format!("{:.1}", errors.mean)) " " (kind) " links" } " (" (low) " to " (high) ")" }
}

pub fn sections(data: &PairResult, has_examples: bool) -> Markup {
    let PairResult { model, summary, .. } = data;
    html! {
        @if let Some(audit) = &data.audit { (audit.section()) }
        h2 { "Weights" }
        p {
            "A pair's weight is the evidence that both rows describe one person: each bit doubles the odds. Bars grow by the square root of their rows."
            @if summary.without_candidate > 0 { " " (with_separators(summary.without_candidate)) " rows have no pair that the call returns, and are not drawn." }
            @if model.lower.probability.or(model.upper.probability).is_some() {
                " A pair's probability also depends on the other candidates of its rows. The dashed lines show where the weight alone would put the thresholds."
            }
        }
        (charts::histogram(data))
        @if let Some(found) = &data.quality { (quality(data, found)) }
        @if has_examples { (examples(data)) }
    }
}

fn quality(data: &PairResult, Quality { by_weight, by_status: [links, with_possible] }: &Quality) -> Markup {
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

fn examples(data: &PairResult) -> Markup {
    html! {
        h2 { "Pairs at the thresholds" }
        p { "Differences are " mark { "marked" } ". Each bar starts where the one above it ends, and the dashed lines are the thresholds." }
        @for group in data.summary.distinct_examples() {
            h3 { (group.title) }
            @for pair in &group.pairs { (example(data, pair)) }
        }
    }
}

fn example(data: &PairResult, pair: &Example) -> Markup {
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
                    @let values = line.values.each_ref().map(|value| shortened(value));
                    @for value in differences(&values, std::slice::from_ref(&line.level)) { td.value { (value) } }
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
