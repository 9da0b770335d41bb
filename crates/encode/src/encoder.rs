//! Makes the Bloom filters of rows, bit for bit as clkhash does.

use base64::prelude::{BASE64_STANDARD, Engine};
use hashbrown::HashMap;
use linkage_engine::column::Column;
use linkage_engine::error::{Error, Result, invalid, list};
use linkage_engine::runtime::Cancel;
use rayon::prelude::*;

use crate::format::Format;
use crate::hashing::{Hash, Keys};
use crate::schema::{Feature, Hashing, Schema};
use crate::secret::Secret;
use crate::tokens::TokenList;

/// These hold before any folding.
const BITS: std::ops::RangeInclusive<usize> = 8..=65_536;

pub struct Encoder {
    schema: Schema,
    keys: Vec<Keys>,
    unfolded_bits: usize,
}

impl Encoder {
    /// Fails unless the schema has this many features.
    pub fn new(schema: &str, secret: &Secret, features: usize) -> Result<Self> {
        let schema = Schema::parse(schema)?;
        if schema.features.len() != features {
            let names = list(schema.features.iter().map(|feature| &feature.identifier));
            invalid!(
                "it needs a column for each of its features, the ignored ones too, and has {features} for: {names}"
            );
        }
        let config = &schema.clk_config;
        let unfolded_bits = config.bits.saturating_mul(2usize.saturating_pow(config.xor_folds));
        if !BITS.contains(&config.bits) || !BITS.contains(&unfolded_bits) {
            invalid!("its l must be from {} to {}, also before any folding", BITS.start(), BITS.end());
        }
        for feature in schema.features.iter().filter(|feature| !feature.ignored) {
            let Some(format) = &feature.format else { invalid!("the feature {} has no format", feature.identifier) };
            format.check()?;
            if feature.hashing.as_ref().is_some_and(|own| own.hash == Hash::Blake) && !unfolded_bits.is_power_of_two() {
                invalid!("blakeHash needs an l that is a power of two");
            }
        }
        Ok(Self { keys: config.kdf.keys(secret, features)?, unfolded_bits, schema })
    }

    /// Returns each row's filter in base64. There is a column for each feature.
    pub fn encode(&self, columns: &[Column], rows: usize) -> Result<Vec<String>> {
        let (len, cancel) = (self.unfolded_bits.div_ceil(8), Cancel::current());
        let of_feature = |((feature, keys), column): ((&Feature, &Keys), &Column)| {
            let Feature { ignored: false, format: Some(format), hashing: Some(hashing), identifier } = feature else {
                return None;
            };
            let of_values = cancel.during(|| self.filters_of_values(column, format, hashing, keys));
            Some(of_values.map(|filters| (filters, Vec::from_iter(column.entries()))).map_err(|error| match error {
                Error::Invalid(reason) => Error::Invalid(format!("the feature {identifier}: {reason}")),
                other => other,
            }))
        };
        let features = self.schema.features.par_iter().zip(&self.keys).zip(columns).with_max_len(1);
        let features = features.filter_map(of_feature).collect::<Result<Vec<_>>>()?;
        let of_row = |row: usize| {
            let mut filter = vec![0; len];
            for (of_values, entries) in &features {
                filter.iter_mut().zip(&of_values[entries[row] as usize * len..]).for_each(|(byte, own)| *byte |= own);
            }
            BASE64_STANDARD.encode(self.folded(filter))
        };
        Ok((0..rows).into_par_iter().map(of_row).collect())
    }

    /// The bits of each of a column's distinct values. Each token is hashed once, however many values hold it.
    fn filters_of_values(&self, column: &Column, format: &Format, hashing: &Hashing, keys: &Keys) -> Result<Vec<u8>> {
        let (len, cancel) = (self.unfolded_bits.div_ceil(8), Cancel::current());
        let values = column.values().iter().count();
        let mut filters = vec![0; values * len];
        let mut is_held = vec![false; values];
        column.entries().for_each(|entry| is_held[entry as usize] = true);
        let mut known: HashMap<String, Vec<u32>> = HashMap::new();
        let mut tokens = TokenList::default();
        for ((filter, value), _) in filters.chunks_mut(len).zip(column.values().iter()).zip(is_held).filter(|own| own.1)
        {
            cancel.check()?;
            match hashing.missing_value.as_ref().filter(|missing| missing.sentinel == value) {
                Some(missing) => {
                    hashing.comparison.cut(missing.replace_with.as_deref().unwrap_or(value), &mut tokens)?
                }
                None => hashing.comparison.cut(&format.spelled(value)?, &mut tokens)?,
            }
            for (place, token) in tokens.iter().enumerate() {
                let (count, positions) =
                    (hashing.strategy.bits(place, tokens.iter().len()), known.entry_ref(token).or_default());
                if positions.len() < count {
                    *positions = hashing.hash.positions(token, keys, count, self.unfolded_bits);
                }
                positions[..count].iter().for_each(|&bit| filter[bit as usize / 8] |= mask(bit as usize));
            }
        }
        Ok(filters)
    }

    fn folded(&self, filter: Vec<u8>) -> Vec<u8> {
        let bits = self.schema.clk_config.bits;
        if bits == self.unfolded_bits {
            return filter;
        }
        let mut folded = vec![0; bits.div_ceil(8)];
        for bit in (0..self.unfolded_bits).filter(|&bit| filter[bit / 8] & mask(bit) != 0) {
            folded[bit % bits / 8] ^= mask(bit % bits);
        }
        folded
    }
}

fn mask(bit: usize) -> u8 {
    0x80 >> (bit % 8)
}
