//! A feature's `comparison`, which cuts a value into the tokens that set bits.

use std::fmt::Write;
use std::num::{NonZeroU8, NonZeroU16};

use linkage_engine::error::{Result, invalid};
use serde::Deserialize;

/// A larger number would overflow on its way to its tokens.
const MAX_NUMBER: f64 = 1e30;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase", deny_unknown_fields)]
pub enum Tokens {
    Ngram {
        n: NonZeroU8,
        #[serde(default)]
        positional: bool,
    },
    Exact {},
    Numeric {
        #[serde(rename = "thresholdDistance")]
        distance: f64,
        resolution: NonZeroU16,
        #[serde(default)]
        fractional_precision: u8,
    },
}

/// The tokens of one value. It is reused, so that a token costs no allocation.
#[derive(Default)]
pub struct TokenList {
    text: String,
    ends: Vec<usize>,
    padded: Vec<char>,
}

impl TokenList {
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        let start = |place: usize| place.checked_sub(1).map_or(0, |before| self.ends[before]);
        self.ends.iter().enumerate().map(move |(place, &end)| &self.text[start(place)..end])
    }
}

impl Tokens {
    pub fn cut(&self, value: &str, TokenList { text, ends, padded }: &mut TokenList) -> Result<()> {
        text.clear();
        ends.clear();
        match *self {
            _ if value.is_empty() => {}
            Self::Exact {} => {
                text.push_str(value);
                ends.push(text.len());
            }
            Self::Ngram { n, positional } => {
                let padding = std::iter::repeat_n(' ', usize::from(n.get()) - 1);
                padded.clear();
                padded.extend(padding.clone().chain(value.chars()).chain(padding));
                for (place, gram) in (1..).zip(padded.windows(n.get().into())) {
                    if positional {
                        let _ = write!(text, "{place} ");
                    }
                    text.extend(gram);
                    ends.push(text.len());
                }
            }
            Self::Numeric { distance, resolution, fractional_precision } => {
                let scale = 10f64.powi(fractional_precision.into());
                let (step, resolution) = ((distance * scale).round_ties_even(), i128::from(resolution.get()));
                if !(1.0..MAX_NUMBER).contains(&step) {
                    invalid!("its thresholdDistance does not suit its fractional_precision");
                }
                let (step, point) = (step as i128, scaled(value, fractional_precision)? * 2 * resolution);
                let rest = point.rem_euclid(step);
                let nearest = if 2 * rest < step { point - rest } else { point - rest + step };
                for steps in -resolution..=resolution {
                    let _ = write!(text, "{}", nearest + steps * step);
                    ends.push(text.len());
                }
            }
        }
        Ok(())
    }
}

/// A number in units of its last decimal. Without decimals, Python cuts the rest off and does not round.
fn scaled(value: &str, decimals: u8) -> Result<i128> {
    let number = value.trim().parse::<f64>().map_or(f64::NAN, |number| number * 10f64.powi(decimals.into()));
    match value.trim().parse::<i128>() {
        _ if !(-MAX_NUMBER..MAX_NUMBER).contains(&number) => invalid!("a value is no number"),
        Ok(whole) => Ok(whole * 10i128.saturating_pow(decimals.into())),
        Err(_) => Ok(if decimals == 0 { number } else { number.round_ties_even() } as i128),
    }
}
