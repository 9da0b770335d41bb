//! A paragraph that says how a linkage was made, in the form that a paper needs.

use linkage_io::error::list;

use super::audit::{AuditResult, rate_text};
use super::data::{LinkageResult, PairResult, ReportData};
use super::labels::with_separators;
use super::outline::ModelOutline;
use super::summary::LinkStatus;

pub fn paragraph(data: &ReportData) -> String {
    let rows = Vec::from_iter(data.inputs.iter().map(|input| with_separators(input.rows)));
    let program = format!("with datafusion-linkage {}", env!("CARGO_PKG_VERSION"));
    let mut sentences = vec![match &rows[..] {
        [left, right] => format!("We linked {left} records to {right} records {program}."),
        _ if data.call.argument("previous").is_some() => {
            format!("We added {} records to an earlier clustering {program}.", rows.concat())
        }
        _ => format!("We deduplicated {} records {program}.", rows.concat()),
    }];
    match &data.result {
        LinkageResult::Pairs(pairs) => {
            sentences.extend(about_model(data, &pairs.model).into_iter().chain(about_pairs(pairs)))
        }
        LinkageResult::Clusters(summary, model) => {
            sentences.extend(model.iter().flat_map(|model| about_model(data, model)));
            let [clusters, rows] = summary.count(..).map(with_separators);
            sentences.push(format!("The {rows} records were grouped into {clusters} clusters by their pairs."));
        }
    }
    if data.call.argument("decisions").is_some() {
        sentences.push("Where a pair had been reviewed, that decision overruled the model.".to_owned());
    }
    sentences.join(" ")
}

fn about_model(data: &ReportData, model: &ModelOutline) -> [String; 2] {
    let fields = list(model.comparisons.iter().map(|(field, _)| field));
    let weights = if model.is_learned { "weights that were estimated from data" } else { "given weights" };
    let condition = data.call.argument("only_if").map_or(String::new(), |own| format!(" that met the condition {own}"));
    [
        format!(
            "Pairs were scored by a probabilistic model after Fellegi and Sunter, which compared {fields}, with {weights}."
        ),
        match &model.rules[..] {
            [] => format!("No blocking was used, so the result is that of scoring every pair{condition}."),
            rules => format!(
                "Only pairs{condition} that satisfied one of these blocking rules were scored: {}.",
                list(rules)
            ),
        },
    ]
}

fn about_pairs(PairResult { model, summary, audit, .. }: &PairResult) -> [String; 2] {
    let [links, possible] =
        [LinkStatus::Link, LinkStatus::PossibleLink].map(|status| with_separators(summary.counts[status as usize]));
    let unchecked = || {
        format!(
            "The model's probabilities imply {} false links (95% interval); this was not checked on a random sample.",
            summary.expected_false
        )
    };
    [
        format!(
            "We accepted {links} pairs above {} as links; {possible} more from {} on were possible links.",
            model.upper, model.lower
        ),
        audit.as_ref().map_or_else(unchecked, about_audit),
    ]
}

fn about_audit(AuditResult { overall, drawn_by, .. }: &AuditResult) -> String {
    format!(
        "Error rates were estimated from the review of {} pairs, drawn at random within strata of status{}, and \
         weighted by the inverse of their chance of being drawn. Precision was {}, and recall among the returned pairs {}, with \
         95% Wilson intervals at the effective sample size.",
        with_separators(overall.answers),
        drawn_by.as_ref().map_or(" and probability".to_owned(), |column| format!(", probability and {column}")),
        rate_text(overall.precision),
        rate_text(overall.recall),
    )
}
