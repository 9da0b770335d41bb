//! The report's pictures, as inline SVG.

use std::collections::BTreeMap;
use std::ops::Range;

use maud::{Markup, html};

use super::facts::{Facts, Quality};
use super::page::{class_of, grouped};
use super::tally::{STEPS_PER_BIT, Status};

const WIDTH: f64 = 900.0;
const HEIGHT: f64 = 250.0;
const PLOT_X: Range<f64> = 60.0..WIDTH - 15.0;
const PLOT_Y: Range<f64> = HEIGHT - 38.0..24.0;
const MOST_BARS: f64 = 90.0;
const MOST_POINTS: usize = 600;

/// From values to places.
struct Scale(Range<f64>, Range<f64>);

impl Scale {
    fn at(&self, value: f64) -> f64 {
        let Self(values, places) = self;
        let place =
            places.start + (value - values.start) / (values.end - values.start).max(1e-9) * (places.end - places.start);
        (10.0 * place).round() / 10.0
    }
}

/// The least of 1, 2 and 5 times a power of ten that is at least `least`.
fn round_step(least: f64) -> f64 {
    let power = 10f64.powf(least.log10().floor());
    [1.0, 2.0, 5.0].into_iter().map(|step| step * power).find(|&step| step >= least).unwrap_or(10.0 * power)
}

fn weights(facts: &Facts) -> Scale {
    let greatest = facts.tally.steps.keys().last().map_or(facts.model.upper, |&step| step as f64 / STEPS_PER_BIT);
    Scale(facts.least_weight..greatest.max(facts.model.upper).floor() + 2.0, PLOT_X)
}

/// The axes and the thresholds around a plot by weight. `marks` are heights with their labels.
fn by_weight(facts: &Facts, label: &str, marks: &[(f64, String)], plot: Markup) -> Markup {
    let x = weights(facts);
    let step = round_step((x.0.end - x.0.start) / 14.0);
    let ticks = ((x.0.start / step).ceil() as i64..=(x.0.end / step) as i64).map(|index| index as f64 * step);
    html! {
        svg viewBox={"0 0 " (WIDTH) " " (HEIGHT)} role="img" aria-label=(label) {
            @for (y, mark) in marks {
                line.grid x1=(PLOT_X.start) x2=(PLOT_X.end) y1=(y) y2=(y) {}
                text x=(PLOT_X.start - 6.0) y=(y + 4.0) text-anchor="end" { (mark) }
            }
            @for tick in ticks { text x=(x.at(tick)) y=(PLOT_Y.start + 16.0) text-anchor="middle" { (tick) } }
            text x=(WIDTH / 2.0) y=(HEIGHT - 4.0) text-anchor="middle" { "weight, in bits" }
            (plot)
            @for (name, weight, anchor, shift) in [("lower", facts.model.lower, "end", -4.0), ("upper", facts.model.upper, "start", 4.0)] {
                line.threshold x1=(x.at(weight)) x2=(x.at(weight)) y1="4" y2=(PLOT_Y.start) {}
                text x=(x.at(weight) + shift) y="14" text-anchor=(anchor) { (name) " " (format!("{weight:.1}")) }
            }
        }
    }
}

/// Heights go by the square root, or the few pairs at the thresholds would not show.
pub fn histogram(facts: &Facts) -> Markup {
    let x = weights(facts);
    let bits = ((x.0.end - x.0.start) / MOST_BARS * STEPS_PER_BIT).ceil() / STEPS_PER_BIT;
    let mut bars: BTreeMap<i64, [usize; 3]> = BTreeMap::new();
    for (&step, counts) in &facts.tally.steps {
        let bar = bars.entry(((step as f64 / STEPS_PER_BIT - x.0.start) / bits) as i64).or_default();
        bar.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
    }
    let highest = bars.values().map(|counts| counts.iter().sum()).max().unwrap_or(1usize) as f64;
    let y = Scale(0.0..highest.sqrt(), PLOT_Y);
    let mut counts: Vec<f64> = [0.01, 0.1, 0.4]
        .iter()
        .map(|share| round_step((share * highest).max(1.0)))
        .filter(|&count| count <= highest)
        .collect();
    counts.dedup();
    let marks: Vec<_> =
        [0.0].iter().chain(&counts).map(|&count| (y.at(f64::sqrt(count)), grouped(count as usize))).collect();
    let plot = html! {
        @for (&bar, counts) in &bars {
            @let start = x.0.start + bar as f64 * bits;
            @for status in Status::ALL.into_iter().filter(|&status| counts[status as usize] > 0) {
                @let top = y.at((counts[status as usize..].iter().sum::<usize>() as f64).sqrt());
                rect class=(class_of(status)) x=(x.at(start)) width=(format!("{:.1}", (x.at(start + bits) - x.at(start) - 1.0).max(1.0))) y=(top) height=(format!("{:.1}", PLOT_Y.start - top)) {
                    title { (start) " to " (start + bits) " bits: " (grouped(counts[status as usize])) }
                }
            }
        }
    };
    by_weight(facts, "The number of left rows by the weight of their best pair", &marks, plot)
}

pub fn quality(facts: &Facts, rows: &[Quality]) -> Markup {
    let (x, y) = (weights(facts), Scale(0.0..1.0, PLOT_Y));
    let marks: Vec<_> =
        (0..=4).map(|quarters| (y.at(f64::from(quarters) / 4.0), format!("{}%", 25 * quarters))).collect();
    let mut shown = rows.to_vec();
    shown.dedup_by_key(|row| (x.at(row.threshold) * MOST_POINTS as f64 / WIDTH) as i64);
    let points = |value: fn(&Quality) -> f64| {
        shown.iter().map(|row| format!("{},{} ", x.at(row.threshold), y.at(value(row)))).collect::<String>()
    };
    let plot = html! {
        polyline.precision points=(points(|row| row.precision)) {}
        polyline.recall points=(points(|row| row.recall)) {}
    };
    by_weight(facts, "Precision and recall by threshold", &marks, plot)
}

/// One bar from `bar.start` to `bar.end` in a table's cell, with lines at the `marks`.
pub fn bar(class: &str, bar: Range<f64>, range: &Range<f64>, marks: &[(&str, f64)]) -> Markup {
    let x = Scale(range.clone(), 1.0..299.0);
    let (start, end) = (x.at(bar.start.min(bar.end)), x.at(bar.start.max(bar.end)));
    html! {
        svg.bar viewBox="0 0 300 20" preserveAspectRatio="none" aria-hidden="true" {
            rect class=(class) x=(start) width=(format!("{:.1}", end - start)) y="4" height="12" {}
            @for (class, mark) in marks { line class=(class) x1=(x.at(*mark)) x2=(x.at(*mark)) y1="0" y2="20" {} }
        }
    }
}

pub fn signed_class(weight: f64) -> &'static str {
    if weight < 0.0 { "against" } else { "for" }
}

/// The range that holds zero and all the values.
pub fn span(values: impl Iterator<Item = f64>) -> Range<f64> {
    values.fold(0.0..0.0, |range: Range<f64>, value| range.start.min(value)..range.end.max(value))
}
