//! The parts of the page that are about clusters.

use maud::{Markup, html};

use super::charts::share_bar;
use super::clusters::ClusterSummary;
use super::labels::{percent, shortened, with_separators};

/// Larger clusters share one line.
const MAX_LISTED_SIZE: usize = 10;

pub fn cards(summary: &ClusterSummary) -> Markup {
    let ([clusters, rows], [_, shared]) = (summary.count(..), summary.count(2..));
    let largest = summary.rows_by_size.keys().last().copied().unwrap_or(0);
    html! {
        #counts.cards {
            .link { b { (with_separators(clusters)) } " clusters" small { "of " (with_separators(rows)) " rows" } }
            .possible { b { (with_separators(shared)) } " rows share a cluster" small { (percent(shared as f64 / rows.max(1) as f64)) } }
            .non { b { (with_separators(largest)) } " rows" small { "in the largest cluster" } }
        }
    }
}

pub fn tables(summary: &ClusterSummary) -> Markup {
    let all = summary.count(..)[1].max(1) as f64;
    let share = |rows: usize| share_bar("link", rows as f64 / all);
    let listed = (1..=MAX_LISTED_SIZE).map(|size| (size.to_string(), summary.count(size..=size)));
    let sizes = listed.chain([(format!("over {MAX_LISTED_SIZE}"), summary.count(MAX_LISTED_SIZE + 1..))]);
    html! {
        @if !summary.changes.is_empty() {
            h2 { "Changes" }
            p { "Against the previous result. A person should look at each conflict." }
            table #changes {
                tr { th { "Change" } th.number { "Rows" } th {} }
                @for (change, &rows) in &summary.changes { tr { td { (change) } td.number { (with_separators(rows)) } td.wide { (share(rows)) } } }
            }
        }
        (weakest(summary))
        h2 { "Sizes" }
        table #sizes {
            tr { th { "Rows in the cluster" } th.number { "Clusters" } th.number { "Rows" } th {} }
            @for (size, [clusters, rows]) in sizes.filter(|(_, [_, rows])| *rows > 0) {
                tr { td { (size) } td.number { (with_separators(clusters)) } td.number { (with_separators(rows)) } td.wide { (share(rows)) } }
            }
        }
    }
}

fn weakest(summary: &ClusterSummary) -> Markup {
    html! {
        @if let Some(clusters) = summary.weakest.as_ref().filter(|clusters| !clusters.is_empty()) {
            h2 { "The weakest clusters" }
            p { "Each has the probability of the weakest join that holds it together. Its rows come from the one with the weakest best pair." }
            @for ((bits, id), cluster) in clusters {
                h3 { "Cluster " (id) ": " (with_separators(cluster.size)) " rows, " (percent(f64::from_bits(*bits))) }
                div.scrolls {
                    table.cluster {
                        tr { @for name in &summary.columns { th { (name) } } th { "Linked to" } th.number { "Bits" } }
                        @for row in &cluster.rows {
                            tr {
                                @for value in &row.values { td { (shortened(value.as_deref().unwrap_or_default())) } }
                                @if let Some((key, weight)) = &row.partner { td { (key) } td.number { (format!("{weight:.1}")) } } @else { td colspan="2" { i { "no pair" } } }
                            }
                        }
                    }
                }
            }
        }
    }
}
