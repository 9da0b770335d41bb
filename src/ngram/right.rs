//! The right side: its gram sets, and the rows behind each.

use super::matching::NgramMatch;
use super::texts::Texts;
use super::tiles::{RightSet, TILE_SETS, Tiles};
use super::vocabulary::{GramCounts, Vocabulary, split_into_grams};
use crate::column::{Groups, StringSet};
use crate::error::Result;
use crate::operator::Inputs;
use crate::run::{Run, Search};
use crate::text::fold_into;

pub struct RightSide {
    /// Rows are in the order that breaks ties, and sets in the order of the tiles.
    pub texts: Texts,
    pub vocabulary: Vocabulary,
    pub tiles: Tiles,
    /// By set, and so ascending.
    pub sizes: Vec<u64>,
    /// By tile: its largest size, and its least reach.
    pub size_ranges: Vec<(u64, f64)>,
    /// By set, each ascending.
    pub holders: Groups,
    very_texts: VeryTexts,
}

/// The rows that hold each text as written, letter case aside.
struct VeryTexts {
    folded: StringSet,
    holders: Groups,
}

impl RightSide {
    /// `census` is present if the right rows are only a part, and IDF counts.
    pub fn build(options: &NgramMatch, inputs: &Inputs<'_>, census: Option<&GramCounts>, run: &Run) -> Result<Self> {
        let tokenizer = &options.tokenizer;
        let mut texts = Texts::read(&inputs.right.columns[0], tokenizer)?;
        run.reserve(texts.bytes())?;
        inputs.cancel.check()?;
        let pieces = split_into_grams(texts.distinct(), tokenizer);
        let mut counts = GramCounts::default();
        if let Some(left) = inputs.left.filter(|_| options.idf && census.is_none()) {
            let left = Texts::read(&left.columns[0], tokenizer)?;
            counts.add(&pieces);
            counts.add(&split_into_grams(left.distinct().filter(|text| !texts.holds(text)), tokenizer));
        }
        let vocabulary = Vocabulary::learn(&pieces, census.or(options.idf.then_some(&counts)));
        let sets = vocabulary.encode(pieces);
        inputs.cancel.check()?;

        let mut by_size: Vec<u32> = (0..sets.sizes.len() as u32).collect();
        by_size.sort_by_key(|&set| sets.sizes[set as usize]);
        let mut new_set = vec![0; by_size.len()];
        (0..).zip(&by_size).for_each(|(place, &set)| new_set[set as usize] = place);
        texts.rearrange(inputs.right.key_order.as_deref(), &new_set);
        let rows = 0..texts.len();
        let holders =
            Groups::collect(by_size.len(), rows.flat_map(|row| texts.sets_of(row).map(move |set| (set, row as u32))));

        // Any k of the sets that stand for a row give k different rows, which a kernel's top-k needs.
        let mut has_set = vec![false; texts.len()];
        let tiled = by_size.iter().zip(holders.iter()).map(|(&set, rows)| RightSet {
            grams: sets.grams.get(set as usize),
            reach: options.measure.reach(sets.sizes[set as usize]) as f32,
            stands_for_row: !std::mem::replace(&mut has_set[rows[0] as usize], true),
        });
        let tiled: Vec<RightSet<'_>> = tiled.collect();
        let (tiles, very_texts) = rayon::join(
            || Tiles::build(&tiled, vocabulary.weights.len(), run.search == Search::Auto, run),
            || VeryTexts::of(&texts),
        );
        let sizes: Vec<u64> = by_size.iter().map(|&set| sets.sizes[set as usize]).collect();
        run.reserve(
            vocabulary.bytes()
                + size_of_val(&sizes[..])
                + holders.bytes()
                + very_texts.folded.bytes()
                + very_texts.holders.bytes(),
        )?;
        let size_ranges =
            sizes.chunks(TILE_SETS).map(|sizes| (sizes[sizes.len() - 1], options.measure.reach(sizes[0]))).collect();
        Ok(Self { texts, vocabulary, tiles: tiles?, sizes, size_ranges, holders, very_texts })
    }

    /// Ascending.
    pub fn rows_with_very_text(&self, text: &str) -> &[u32] {
        let mut folded = String::new();
        fold_into(text, &mut folded);
        self.very_texts.folded.find(&folded).map_or(&[], |number| self.very_texts.holders.get(number as usize))
    }
}

impl VeryTexts {
    fn of(texts: &Texts) -> Self {
        let (mut folded, mut by_row, mut buffer) = (StringSet::default(), Groups::default(), String::new());
        for row in 0..texts.len() {
            by_row.push(texts.of_row(row).map(|(text, _)| {
                fold_into(text, &mut buffer);
                folded.insert(&buffer)
            }));
        }
        Self { holders: by_row.inverted(folded.len()), folded }
    }
}
