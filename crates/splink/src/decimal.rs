//! Integers and decimals, with which DuckDB computes exactly.

use std::cmp::Ordering;
use std::fmt;

/// The number `units / 10^scale`. An integer has the scale 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Decimal {
    units: i128,
    scale: u32,
}

/// The search bounds differences in doubles. For the numbers that [`Decimal::plus`] takes, it errs by less than this.
pub const ROUNDING_ERROR: f64 = 1e-4;
const MAX_EXACT_INTEGER: u128 = 1 << 52;
const MAX_EXACT_UNITS: u128 = 1 << 40;

impl Decimal {
    pub fn integer(units: i128) -> Self {
        Self { units, scale: 0 }
    }

    pub fn parse(text: &str) -> Option<Self> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let is_plain =
            fraction.bytes().all(|byte| byte.is_ascii_digit()) && fraction.len() <= i128::MAX.ilog10() as usize;
        Some(Self {
            units: [whole, fraction].concat().parse().ok().filter(|_| is_plain)?,
            scale: fraction.len() as u32,
        })
    }

    pub fn to_f64(self) -> f64 {
        self.units as f64 / 10f64.powi(self.scale as i32)
    }

    /// Halves go away from zero.
    pub fn rounded(self) -> Option<i128> {
        let one = 10i128.checked_pow(self.scale)?;
        Some(self.units.checked_add(self.units.signum() * (one / 2))? / one)
    }

    pub fn negated(self) -> Option<Self> {
        Some(Self { units: self.units.checked_neg()?, ..self })
    }

    pub fn abs(self) -> Option<Self> {
        Some(Self { units: self.units.checked_abs()?, ..self })
    }

    /// Returns `None` for numbers so long that the search could not bound their difference.
    pub fn plus(self, other: Self) -> Option<Self> {
        let ([a, b], scale) = self.aligned(other)?;
        let limit = if scale == 0 { MAX_EXACT_INTEGER } else { MAX_EXACT_UNITS };
        (a.unsigned_abs().max(b.unsigned_abs()) < limit).then(|| Self { units: a + b, scale })
    }

    pub fn times(self, other: Self) -> Option<Self> {
        let scale = self.scale + other.scale;
        10i128.checked_pow(scale)?;
        Some(Self { units: self.units.checked_mul(other.units)?, scale })
    }

    pub fn compare(self, other: Self) -> Option<Ordering> {
        self.aligned(other).map(|([a, b], _)| a.cmp(&b))
    }

    /// The units of both numbers at the finer scale.
    fn aligned(self, other: Self) -> Option<([i128; 2], u32)> {
        let scale = self.scale.max(other.scale);
        let units = |own: Self| own.units.checked_mul(10i128.checked_pow(scale - own.scale)?);
        Some(([units(self)?, units(other)?], scale))
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = format!("{:01$}", self.units.unsigned_abs(), self.scale as usize + 1);
        let (whole, fraction) = digits.split_at(digits.len() - self.scale as usize);
        let (sign, point) = (if self.units < 0 { "-" } else { "" }, if fraction.is_empty() { "" } else { "." });
        write!(f, "{sign}{whole}{point}{fraction}")
    }
}
