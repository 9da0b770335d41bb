//! The right side: its gram sets, and the rows behind each.

use super::elements::Elements;
use super::options::NgramMatch;
use super::texts::Texts;
use super::tiles::{RightSet, TILE_SETS, Tiles};
use super::vocabulary::{GramCounts, GramSets, Vocabulary, split_into_grams};
use crate::column::{Groups, StringSet};
use crate::context::SearchStrategy;
use crate::error::Result;
use crate::operator::BuildInputs;
use crate::runtime::{Memory, Reservation};
use crate::side::Side;
use crate::text::fold_into;

/// It never changes once it is built, so any number of searches can share it.
pub struct GramIndex {
    pub options: NgramMatch,
    /// Rows are in the order that breaks ties, and sets in the order of the tiles.
    pub texts: Texts,
    pub elements: Elements,
    pub tiles: Tiles,
    /// The size of each set. The sets are sorted by it.
    pub sizes: Vec<u64>,
    /// For each tile, the size of its largest set and the norm of its smallest.
    pub size_ranges: Vec<(u64, f64)>,
    /// For each set, the rows that hold it, in ascending order.
    pub postings: Groups,
    written_texts: WrittenTexts,
    _reservation: Reservation,
}

/// The rows that hold each text as written, letter case aside.
struct WrittenTexts {
    folded: StringSet,
    postings: Groups,
}

impl GramIndex {
    /// `global_counts` gives the IDF of grams if the right rows are only a segment of the right side.
    pub fn build(
        options: &NgramMatch,
        inputs: &BuildInputs<'_>,
        global_counts: Option<&GramCounts>,
        strategy: SearchStrategy,
        memory: &Memory,
    ) -> Result<Self> {
        let mut texts = options.texts(&inputs.right, Side::Right)?;
        let mut reservation = memory.reserve(texts.bytes())?;
        let (elements, sets) = if options.filters.is_some() {
            let bits = Elements::bits_of(&texts)?;
            let sets = bits.encode(&texts, &options.tokenizer)?;
            (bits, sets)
        } else {
            learn_grams(options, &texts, inputs, global_counts)?
        };

        let mut by_size: Vec<u32> = (0..sets.sizes.len() as u32).collect();
        by_size.sort_by_key(|&set| sets.sizes[set as usize]);
        let mut new_set = vec![0; by_size.len()];
        (0..).zip(&by_size).for_each(|(place, &set)| new_set[set as usize] = place);
        texts.rearrange(inputs.right.key_order.as_deref(), &new_set);
        let rows = 0..texts.len();
        let postings =
            Groups::collect(by_size.len(), rows.flat_map(|row| texts.sets_of(row).map(move |set| (set, row as u32))));

        // A kernel's top-k must count rows, not sets. So each row marks at most one of its sets, and any k marked
        // sets belong to k different rows.
        let mut has_set = vec![false; texts.len()];
        let tiled = by_size.iter().zip(postings.iter()).map(|(&set, rows)| RightSet {
            grams: sets.grams.get(set as usize),
            norm: options.coefficient.norm(sets.sizes[set as usize]) as f32,
            stands_for_row: !std::mem::replace(&mut has_set[rows[0] as usize], true),
        });
        let tiled: Vec<RightSet<'_>> = tiled.collect();
        let (tiles, written_texts) = rayon::join(
            || Tiles::build(&tiled, &elements, strategy == SearchStrategy::Auto, memory),
            || WrittenTexts::of(&texts),
        );
        let sizes: Vec<u64> = by_size.iter().map(|&set| sets.sizes[set as usize]).collect();
        reservation.grow(
            elements.bytes()
                + size_of_val(&sizes[..])
                + postings.bytes()
                + written_texts.folded.bytes()
                + written_texts.postings.bytes(),
        )?;
        let size_ranges =
            sizes.chunks(TILE_SETS).map(|sizes| (sizes[sizes.len() - 1], options.coefficient.norm(sizes[0]))).collect();
        Ok(Self {
            options: options.clone(),
            texts,
            elements,
            tiles: tiles?,
            sizes,
            size_ranges,
            postings,
            written_texts,
            _reservation: reservation,
        })
    }

    /// Returns, in ascending order, the rows that hold this text as written, letter case aside.
    pub fn rows_with_written_text(&self, text: &str) -> &[u32] {
        let mut folded = String::new();
        fold_into(text, &mut folded);
        self.written_texts.folded.find(&folded).map_or(&[], |number| self.written_texts.postings.get(number as usize))
    }
}

fn learn_grams(
    options: &NgramMatch,
    right: &Texts,
    inputs: &BuildInputs<'_>,
    global_counts: Option<&GramCounts>,
) -> Result<(Elements, GramSets)> {
    let shards = split_into_grams(right.distinct(), &options.tokenizer)?;
    let mut counts = GramCounts::default();
    if let Some(left) = inputs.left
        && options.idf
        && global_counts.is_none()
    {
        let left = options.texts(left, Side::Left)?;
        counts.add(&shards);
        counts.add(&split_into_grams(left.distinct().filter(|text| !right.holds(text)), &options.tokenizer)?);
    }
    let vocabulary = Vocabulary::learn(&shards, global_counts.or(options.idf.then_some(&counts)));
    let sets = vocabulary.encode(shards)?;
    Ok((Elements::Grams(vocabulary), sets))
}

impl WrittenTexts {
    fn of(texts: &Texts) -> Self {
        let (mut folded, mut by_row, mut buffer) = (StringSet::default(), Groups::default(), String::new());
        for row in 0..texts.len() {
            by_row.push(texts.of_row(row).map(|(text, _)| {
                fold_into(text, &mut buffer);
                folded.insert(&buffer)
            }));
        }
        Self { postings: by_row.inverted(folded.len()), folded }
    }
}
