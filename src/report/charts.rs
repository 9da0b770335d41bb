//! The report's pictures, as inline SVG.

use std::collections::BTreeMap;
use std::ops::Range;

use maud::{Markup, html};

use super::data::{PairResult, ThresholdQuality};
use super::labels::{status_class, with_separators};
use super::summary::{BINS_PER_BIT, LinkStatus};

const WIDTH: f64 = 900.0;
const HEIGHT: f64 = 250.0;
const PLOT_X: Range<f64> = 60.0..WIDTH - 15.0;
const PLOT_Y: Range<f64> = HEIGHT - 38.0..24.0;
const MAX_BARS: f64 = 90.0;
const MAX_POINTS: usize = 600;

/// Maps a range of values linearly to a range of coordinates.
struct Scale(Range<f64>, Range<f64>);

impl Scale {
    fn at(&self, value: f64) -> f64 {
        let Self(values, coordinates) = self;
        let coordinate = coordinates.start
            + (value - values.start) / (values.end - values.start).max(1e-9) * (coordinates.end - coordinates.start);
        (10.0 * coordinate).round() / 10.0
    }
}

/// Rounds up to 1, 2 or 5 times a power of ten.
fn round_step(min: f64) -> f64 {
    let power = 10f64.powf(min.log10().floor());
    [1.0, 2.0, 5.0].into_iter().map(|step| step * power).find(|&step| step >= min).unwrap_or(10.0 * power)
}

fn weight_scale(data: &PairResult) -> Scale {
    let greatest = data.summary.bins.keys().last().map_or(data.model.upper.bits, |&bin| bin as f64 / BINS_PER_BIT);
    let least = data.summary.bins.keys().next().map_or(f64::INFINITY, |&bin| bin as f64 / BINS_PER_BIT);
    Scale(least.min(data.model.lower.bits - 1.0).floor()..greatest.max(data.model.upper.bits).floor() + 2.0, PLOT_X)
}

/// Draws the axes and the thresholds around a plot by weight. `marks` are the heights of grid lines, with their labels.
fn by_weight(data: &PairResult, label: &str, marks: &[(f64, String)], plot: Markup) -> Markup {
    let x = weight_scale(data);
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
            @for (name, weight, anchor, shift) in [("lower", data.model.lower.bits, "end", -4.0), ("upper", data.model.upper.bits, "start", 4.0)] {
                line.threshold x1=(x.at(weight)) x2=(x.at(weight)) y1="4" y2=(PLOT_Y.start) {}
                text x=(x.at(weight) + shift) y="14" text-anchor=(anchor) { (name) " " (format!("{weight:.1}")) }
            }
        }
    }
}

/// Draws the rows by weight. A bar's height is the square root of its count, or the few pairs at the thresholds
/// would not show.
pub fn histogram(data: &PairResult) -> Markup {
    let x = weight_scale(data);
    let bits = ((x.0.end - x.0.start) / MAX_BARS * BINS_PER_BIT).ceil() / BINS_PER_BIT;
    let mut bars: BTreeMap<i64, [usize; 3]> = BTreeMap::new();
    for (&bin, counts) in &data.summary.bins {
        let bar = bars.entry(((bin as f64 / BINS_PER_BIT - x.0.start) / bits) as i64).or_default();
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
        [0.0].iter().chain(&counts).map(|&count| (y.at(f64::sqrt(count)), with_separators(count as usize))).collect();
    let plot = html! {
        @for (&bar, counts) in &bars {
            @let start = x.0.start + bar as f64 * bits;
            @for status in LinkStatus::ALL.into_iter().filter(|&status| counts[status as usize] > 0) {
                @let top = y.at((counts[status as usize..].iter().sum::<usize>() as f64).sqrt());
                rect class=(status_class(status)) x=(x.at(start)) width=(format!("{:.1}", (x.at(start + bits) - x.at(start) - 1.0).max(1.0))) y=(top) height=(format!("{:.1}", PLOT_Y.start - top)) {
                    title { (start) " to " (start + bits) " bits: " (with_separators(counts[status as usize])) }
                }
            }
        }
    };
    by_weight(data, "The number of left rows by the weight of their best pair", &marks, plot)
}

pub fn quality(data: &PairResult, rows: &[ThresholdQuality]) -> Markup {
    let (x, y) = (weight_scale(data), Scale(0.0..1.0, PLOT_Y));
    let marks: Vec<_> =
        (0..=4).map(|quarters| (y.at(f64::from(quarters) / 4.0), format!("{}%", 25 * quarters))).collect();
    let mut shown = rows.to_vec();
    shown.dedup_by_key(|row| (x.at(row.threshold) * MAX_POINTS as f64 / WIDTH) as i64);
    let points = |value: fn(&ThresholdQuality) -> f64| {
        shown.iter().map(|row| format!("{},{} ", x.at(row.threshold), y.at(value(row)))).collect::<String>()
    };
    let plot = html! {
        polyline.precision points=(points(|row| row.precision)) {}
        polyline.recall points=(points(|row| row.recall)) {}
    };
    by_weight(data, "Precision and recall by threshold", &marks, plot)
}

/// Draws one bar from `bar.start` to `bar.end` in a table's cell, with lines at the `marks`.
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

pub fn share_bar(class: &str, share: f64) -> Markup {
    bar(class, 0.0..share, &(0.0..1.0), &[("grid", 0.0), ("grid", 1.0)])
}

/// Returns the smallest range that holds zero and all the values.
pub fn span(values: impl Iterator<Item = f64>) -> Range<f64> {
    values.fold(0.0..0.0, |range: Range<f64>, value| range.start.min(value)..range.end.max(value))
}
