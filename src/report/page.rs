//! The report as HTML. Maud escapes all that is spliced in, and the page allows itself no script.

use std::time::SystemTime;

use chrono::{DateTime, Utc};
use linkage_engine::link::model::sql::plain_name;
use linkage_engine::runtime::Code;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::categories::{CategoryRates, Rate};
use super::charts::{bar, share_bar, span};
use super::data::{FileRecord, InputProfile, LinkageResult, ReportData, ReportRequest};
use super::labels::{percent, signed_class, with_separators};
use super::outline::{ModelLevel, ModelOutline};
use super::summary::LinkSummary;
use super::{cluster_sections, methods, pair_sections};

pub fn render(request: &ReportRequest, data: &ReportData) -> Markup {
    // A warning about a placeholder quotes a value of the data, so it is left out with the examples.
    let warnings: Vec<_> =
        data.warnings.iter().filter(|warning| request.has_examples || warning.code != Code::Placeholder).collect();
    let rows_of =
        |input: &InputProfile| html! { "the " (with_separators(input.rows)) " rows of " code { (input.name) } };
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
                    @match (&data.result, &data.inputs[..]) {
                        (LinkageResult::Clusters(..), [only, ..]) => { "The clusters after linking " (rows_of(only)) }
                        (_, [left, right]) => { "Each of " (rows_of(left)) " with its matches among " (rows_of(right)) }
                        (_, inputs) => { "The pairs within " @for only in inputs { (rows_of(only)) } }
                    }
                    ", on " (DateTime::<Utc>::from(SystemTime::now()).format("%Y-%m-%d at %H:%M UTC")) ". "
                    @if request.has_examples { strong { "This page holds personal values." } } @else { "This page holds no values of any row." }
                }
                @match &data.result {
                    LinkageResult::Pairs(pairs) => (pair_sections::cards(pairs)),
                    LinkageResult::Clusters(clusters, _) => (cluster_sections::cards(clusters)),
                }
                @if !warnings.is_empty() { ul #warnings { @for warning in warnings { li { (warning.text) } } } }
                @match &data.result {
                    LinkageResult::Pairs(pairs) => {
                        (pair_sections::sections(pairs, request.has_examples))
                        (rates(&data.rates, true))
                        (levels(&pairs.model, Some(&pairs.summary)))
                    }
                    LinkageResult::Clusters(clusters, model) => {
                        (cluster_sections::tables(clusters))
                        (rates(&data.rates, false))
                        @if let Some(model) = model { (levels(model, None)) }
                    }
                }
                (missing_values(&data.inputs))

                h2 { "Methods" }
                p #methods { (methods::paragraph(data)) }

                h2 { "To repeat this run" }
                pre #sql { (data.sql) }
                @if !data.files.is_empty() { (files(&data.files)) }
                footer { "linkage " (env!("CARGO_PKG_VERSION")) }
            }
        }
    }
}

/// Only pairs have expected errors.
fn rates(rates: &CategoryRates, has_errors: bool) -> Markup {
    html! {
        @if rates.categories().next().is_some() {
            h2 { "Link rates" }
            p { "The share of rows that are linked, by the columns that have few values. A low rate may be a group that the linkage misses." }
            table #rates {
                tr { th { "Column" } th { "Value" } th.number { "Rows" } th.number { "Linked" } th {} @if has_errors { th.number { "Expected false links" } } }
                @for category in rates.categories() {
                    @for (index, (value, Rate { rows, linked, false_links })) in category.sorted_values().into_iter().enumerate() {
                        @let share = linked as f64 / rows as f64;
                        tr.first[index == 0] {
                            td { @if index == 0 { (category.name) } }
                            td.value { @if let Some(value) = value { (value) } @else { i { "gap" } } }
                            td.number { (with_separators(rows)) }
                            td.number { (percent(share)) }
                            td.wide { (share_bar("link", share)) }
                            @if has_errors { td.number { (false_links) } }
                        }
                    }
                }
            }
        }
    }
}

/// `summary` adds how often each level occurs.
fn levels(model: &ModelOutline, summary: Option<&LinkSummary>) -> Markup {
    let seen = |level: &ModelLevel| {
        let comparison = model.comparisons.iter().position(|(field, _)| *field == level.field)?;
        summary?.levels[comparison].get(&level.name).copied()
    };
    let weight =
        |level: &ModelLevel| level.weight.or_else(|| seen(level).map(|seen| seen.weight_sum / seen.pairs as f64));
    let range = span(model.levels.iter().filter_map(weight));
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
            tr { th { "Comparison" } th { "Level" } th.number { i { "m" } } th.number { i { "u" } } @if summary.is_some() { th.number { "Links" } } th.number { "Bits" } th.wide {} }
            @for levels in model.levels.chunk_by(|a, b| a.field == b.field) {
                @for (index, level) in levels.iter().enumerate() {
                    tr.first[index == 0] {
                        td { @if index == 0 { (level.field) } }
                        td { (level.name) }
                        td.number { (probability(level.m)) }
                        td.number { (probability(level.u)) }
                        @if summary.is_some() { td.number { (with_separators(seen(level).map_or(0, |seen| seen.links))) } }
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

fn missing_values(inputs: &[InputProfile]) -> Markup {
    let share = |input: &InputProfile, name: &str| {
        input.missing.iter().find(|(own, _)| plain_name(own) == plain_name(name)).map(|&(_, share)| share)
    };
    let first_seen = |(place, input): (usize, &InputProfile)| {
        let is_new = |name: &String| inputs[..place].iter().all(|earlier| share(earlier, name).is_none());
        Vec::from_iter(input.missing.iter().map(|(name, _)| name.clone()).filter(is_new))
    };
    let titles = if inputs.len() == 2 { &["Left", "Right"][..] } else { &["Gaps"] };
    html! {
        h2 { "Gaps" }
        p { "The share of rows without a value." }
        table #gaps {
            tr { th { "Column" } @for title in titles { th.number { (title) } th {} } }
            @for name in inputs.iter().enumerate().flat_map(first_seen) {
                tr {
                    td { (name) }
                    @for input in inputs {
                        @if let Some(share) = share(input, &name) {
                            td.number { (percent(share)) }
                            td.wide { (share_bar("non", share)) }
                        } @else { td.number { "absent" } td {} }
                    }
                }
            }
        }
    }
}

fn files(files: &[FileRecord]) -> Markup {
    html! {
        table #files {
            tr { th { "File" } th.number { "Bytes" } th { "SHA-256" } }
            @for file in files {
                tr { td.value { (file.path) } td.number { (with_separators(file.bytes as usize)) } td { code { (file.sha256) } } }
            }
        }
    }
}
