//! A batch of left texts as gram sets, and their exact similarity to right rows.

use std::sync::Arc;

use super::elements::{Elements, FILTERS_COLUMN};
use super::gram_index::GramIndex;
use super::similarity::{Aggregate, similarity_of};
use super::texts::Texts;
use super::vocabulary::GramSets;
use crate::column::Rows;
use crate::error::Result;
use crate::runtime::{Diagnostics, Memory, Reservation};
use crate::side::Side;
use crate::text::FilterProfile;
use crate::topk::Hit;

pub struct LeftTexts {
    /// The right side, whose vocabulary numbers the grams.
    pub right: Arc<GramIndex>,
    pub texts: Texts,
    pub sets: GramSets,
    _reservation: Reservation,
}

impl LeftTexts {
    pub fn encode(right: Arc<GramIndex>, left: &Rows, memory: &Memory, diagnostics: &Diagnostics) -> Result<Self> {
        let texts = right.options.texts(left, Side::Left)?;
        if let Elements::Bits { profile, .. } = &right.elements {
            profile.compare(&FilterProfile::of(texts.distinct(), FILTERS_COLUMN)?, FILTERS_COLUMN, diagnostics)?;
        }
        let sets = right.elements.encode(&texts, &right.options.tokenizer)?;
        Ok(Self { _reservation: memory.reserve(texts.bytes() + sets.bytes())?, right, texts, sets })
    }

    pub fn overlap(&self, left_set: u32, right_set: u32) -> u64 {
        self.right.elements.overlap(self.sets.grams.get(left_set as usize), self.right.tiles.grams(right_set))
    }

    pub fn set_similarity(&self, left_set: u32, right_set: u32, overlap: u64) -> f64 {
        self.right.options.coefficient.similarity(
            overlap,
            self.sets.sizes[left_set as usize],
            self.right.sizes[right_set as usize],
        )
    }

    /// All pairs of the two rows' texts, each text with its set.
    fn text_pairs(&self, left: u32, right: u32) -> impl Iterator<Item = [(&str, u32); 2]> {
        let right_texts = self.right.texts.of_row(right as usize);
        self.texts.of_row(left as usize).flat_map(move |left| right_texts.clone().map(move |right| [left, right]))
    }

    pub fn row_similarity(&self, left: u32, right: u32) -> f64 {
        let aggregate = self.right.options.aggregate;
        let (mut sum, mut count, mut max) = (0.0, 0.0, 0.0f64);
        for [(_, x), (_, y)] in self.text_pairs(left, right) {
            let similarity = self.set_similarity(x, y, self.overlap(x, y));
            (sum, count, max) = (sum + similarity, count + 1.0, max.max(similarity));
        }
        aggregate.rounded(if aggregate == Aggregate::Average { max.min(sum / count) } else { max })
    }

    /// Returns the most similar pair of the two rows' texts. Among equally similar pairs, the first wins.
    pub fn best_texts(&self, left: u32, hit: Hit) -> Option<[&str; 2]> {
        let known_best = (self.right.options.aggregate == Aggregate::Max).then(|| similarity_of(hit.score));
        let mut best = (0.0, None);
        for [(left_text, x), (right_text, y)] in self.text_pairs(left, hit.row) {
            let max_overlap = self.sets.sizes[x as usize].min(self.right.sizes[y as usize]);
            if self.set_similarity(x, y, max_overlap) < known_best.unwrap_or(best.0) {
                continue;
            }
            let similarity = self.set_similarity(x, y, self.overlap(x, y));
            if similarity > best.0 {
                best = (similarity, Some([left_text, right_text]));
            }
            if Some(similarity) == known_best {
                break;
            }
        }
        best.1
    }
}
