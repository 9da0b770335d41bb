//! The review as HTML. Maud escapes all that is spliced in.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::desk::Desk;
use super::effect::{ANSWERS_PER_CHECK, Clusters, Effect};
use super::question::Question;
use super::subject::Task;
use crate::report::differences::differences;
use crate::report::labels::with_separators;

/// A cluster's first rows say enough about it, and so does the start of each.
const MAX_OTHER_ROWS: usize = 4;
const MAX_OTHER_CHARACTERS: usize = 200;

/// The pair to answer. The model's own opinion is not shown, because it would sway the answer.
pub fn pair(desk: &Desk, token: &str) -> Markup {
    if desk.has_run_out() {
        return ending(desk, token, "No pairs are left to ask about");
    }
    let main = html! {
        @if let Some(question) = &desk.shown {
            h1 { "Do these two rows describe the same thing?" }
            (rows(question, desk.clusters.as_ref()))
        } @else if desk.learning_error.is_none() {
            h1 { "Looking for pairs…" }
            p { "The model is learning. This page goes on by itself." }
        }
    };
    let controls = html! {
        @for (value, label, key) in [("yes", "Yes", "Y"), ("no", "No", "N"), ("unsure", "Unsure", "U")] {
            (button(value, label, key, desk.shown.is_some()))
        }
        (undo(desk))
        a href={ "/" (token) "/end" } aria-keyshortcuts="E" { "End" kbd { "E" } }
    };
    frame(desk, token, desk.shown.is_none(), &main, &controls)
}

pub fn end(desk: &Desk, token: &str) -> Markup {
    ending(desk, token, "Your answers are saved")
}

fn ending(desk: &Desk, token: &str, title: &str) -> Markup {
    let main = html! {
        h1 { (title) }
        p { "This statement uses them. To stop the program, press Ctrl-C where you started it." }
        pre #sql { (desk.final_sql) }
    };
    let controls = html! {
        (undo(desk))
        @if !desk.has_run_out() { a href={ "/" (token) } aria-keyshortcuts="G" { "Go on" kbd { "G" } } }
    };
    let is_behind = desk.effect.is_some_and(|effect| effect.answers != desk.answers.iter().count());
    frame(desk, token, is_behind, &main, &controls)
}

/// While it `waits` for the background, the page loads itself again.
fn frame(desk: &Desk, token: &str, waits: bool, main: &Markup, controls: &Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                @if waits { meta http-equiv="refresh" content="1"; }
                title { "Linkage review" }
                style { (PreEscaped(include_str!("style.css"))) }
                script src={ "/" (token) "/keys.js" } {}
            }
            body {
                main {
                    @for error in desk.saving_error.iter().chain(&desk.learning_error) { p.error role="alert" { (error) } }
                    (main)
                    @for warning in &desk.warnings { p.warning { "Warning: " (warning) } }
                }
                footer {
                    form method="post" action={ "/" (token) } {
                        input type="hidden" name="step" value=(*desk.step.borrow());
                        (controls)
                    }
                    (progress(desk))
                }
            }
        }
    }
}

fn button(value: &str, label: &str, key: &str, is_enabled: bool) -> Markup {
    html! { button name="button" value=(value) aria-keyshortcuts=(key) disabled[!is_enabled] { (label) kbd { (key) } } }
}

fn undo(desk: &Desk) -> Markup {
    button("undo", "Undo", "Z", desk.answers.last_own().is_some())
}

fn rows(question: &Question, clusters: Option<&Clusters>) -> Markup {
    let others =
        [0, 1].map(|side| Vec::from_iter(clusters.into_iter().flat_map(|own| own.others(&question.keys, side))));
    let are_together = clusters.is_some_and(|own| own.first_key(&question.keys[0]) == own.first_key(&question.keys[1]));
    html! {
        table {
            tr { th {} @for key in &question.keys { th.key scope="col" dir="auto" { (key) } } }
            @for line in &question.lines {
                tr {
                    th scope="row" { bdi { (line.name) } }
                    @for value in differences(&line.values, &line.levels) { td dir="auto" { (value) } }
                }
            }
            @if others.iter().any(|rows| !rows.is_empty()) {
                tr.others {
                    @if are_together {
                        th scope="row" { "Clustered with both" }
                        td colspan="2" { (other_rows(&others[0])) }
                    } @else {
                        th scope="row" { "Clustered with it" }
                        @for rows in &others { td { (other_rows(rows)) } }
                    }
                }
            }
        }
    }
}

/// Each row is its key, and then its values.
fn other_rows(rows: &[Vec<String>]) -> Markup {
    html! {
        @for row in rows.iter().take(MAX_OTHER_ROWS) {
            @let values = row[1..].join(" · ");
            div dir="auto" {
                bdi.quiet { (row[0]) } " " (String::from_iter(values.chars().take(MAX_OTHER_CHARACTERS)))
                @if values.chars().count() > MAX_OTHER_CHARACTERS { "…" }
            }
        }
        @if rows.len() > MAX_OTHER_ROWS { div.quiet { "and " (with_separators(rows.len() - MAX_OTHER_ROWS)) " more" } }
    }
}

fn progress(desk: &Desk) -> Markup {
    let counted =
        |count: usize, word: &str| format!("{} {word}{}", with_separators(count), if count == 1 { "" } else { "s" });
    let (given, link) = (desk.answers.iter().count(), if desk.task == Task::Cluster { "duplicate" } else { "link" });
    html! {
        p #progress {
            (counted(given, "answer")) " saved"
            @if let Some(last) = desk.answers.last_own() {
                ", the last being " (last.verdict) " to " bdi { (last.keys[0]) } " and " bdi { (last.keys[1]) }
            }
            ". "
            @if let Some(Effect { answers, links, added, removed, .. }) = desk.effect {
                "The result has " (counted(links, link)) "."
                @if answers > 0 {
                    " With " (counted(answers, "answer")) " it has gained " (with_separators(added)) " and lost " (with_separators(removed)) "."
                }
            }
        }
        @if desk.effect.is_some_and(|effect| effect.has_settled) {
            p.settled { "The last " (ANSWERS_PER_CHECK) " answers hardly changed any other " (link) ". More would settle little but their own pairs." }
        }
    }
}
