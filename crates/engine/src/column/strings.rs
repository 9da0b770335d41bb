//! A compact list of strings, and a set that numbers them.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use rayon::prelude::*;

const STRINGS_PER_JOB: usize = 4096;

#[derive(Clone, Default)]
pub struct Strings {
    text: String,
    ends: Vec<usize>,
}

impl Strings {
    pub(crate) fn len(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    pub fn get(&self, index: usize) -> &str {
        let start = if index == 0 { 0 } else { self.ends[index - 1] };
        &self.text[start..self.ends[index]]
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|index| self.get(index))
    }

    /// Rewrites every string, in parallel. `write` replaces its second argument.
    pub fn map(&self, write: impl Fn(&str, &mut String) + Sync) -> Self {
        Self::from_fn(self.len(), |index, out| write(self.get(index), out))
    }

    /// Makes `len` strings, in parallel. `write` replaces its second argument.
    pub fn from_fn(len: usize, write: impl Fn(usize, &mut String) + Sync) -> Self {
        let map_piece = |first: usize| {
            let (mut piece, mut buffer) = (Self::default(), String::new());
            for index in first..len.min(first + STRINGS_PER_JOB) {
                write(index, &mut buffer);
                piece.push(&buffer);
            }
            piece
        };
        let mut all = Self::default();
        for piece in (0..len).into_par_iter().step_by(STRINGS_PER_JOB).map(map_piece).collect::<Vec<_>>() {
            all.ends.extend(piece.ends.iter().map(|end| all.text.len() + end));
            all.text.push_str(&piece.text);
        }
        all
    }

    pub fn push(&mut self, value: &str) -> u32 {
        self.text.push_str(value);
        self.ends.push(self.text.len());
        (self.ends.len() - 1) as u32
    }

    pub fn extend<'a>(&mut self, values: impl Iterator<Item = &'a str>) {
        values.for_each(|value| _ = self.push(value));
        self.shrink_to_fit();
    }

    fn shrink_to_fit(&mut self) {
        self.text.shrink_to_fit();
        self.ends.shrink_to_fit();
    }

    pub fn bytes(&self) -> usize {
        self.text.capacity() + self.ends.capacity() * size_of::<usize>()
    }
}

/// A string of at most [`SHORT`] bytes behind its length, as in an Arrow string view.
pub type ShortString = [u32; 4];
pub const SHORT: usize = 12;

/// Numbers distinct strings from 1. Number 0 is kept for "no value".
pub struct StringSet {
    strings: Strings,
    /// Most names are short. With their bytes in the table, finding one touches no other memory.
    short: HashTable<(ShortString, u32)>,
    /// Each entry keeps 32 bits of its hash, so that growing the table reads no string.
    long: HashTable<(u32, u32)>,
    hasher: RandomState,
}

impl Default for StringSet {
    fn default() -> Self {
        let mut strings = Strings::default();
        strings.push("");
        Self { strings, short: HashTable::new(), long: HashTable::new(), hasher: RandomState::default() }
    }
}

impl StringSet {
    /// One more than the greatest number.
    pub(crate) fn len(&self) -> usize {
        self.strings.len()
    }

    pub fn strings(&self) -> &Strings {
        &self.strings
    }

    pub fn into_strings(mut self) -> Strings {
        self.shrink_to_fit();
        self.strings
    }

    pub fn shrink_to_fit(&mut self) {
        self.strings.shrink_to_fit();
    }

    pub fn find(&self, value: &str) -> Option<u32> {
        match as_short(value) {
            Some(short) => self.find_short(short),
            None => self.find_long(self.hasher.hash_one(value) as u32, value),
        }
    }

    fn find_long(&self, hash: u32, value: &str) -> Option<u32> {
        let same = |entry: &(u32, u32)| entry.0 == hash && self.strings.get(entry.1 as usize) == value;
        self.long.find(widen(hash), same).map(|entry| entry.1)
    }

    #[inline]
    pub fn find_short(&self, short: ShortString) -> Option<u32> {
        self.short.find(hash_short(&self.hasher, short), |entry| entry.0 == short).map(|entry| entry.1)
    }

    pub fn insert(&mut self, value: &str) -> u32 {
        let next = self.strings.len() as u32;
        if let Some(short) = as_short(value) {
            if let Some(number) = self.find_short(short) {
                return number;
            }
            self.short.insert_unique(hash_short(&self.hasher, short), (short, next), |entry| {
                hash_short(&self.hasher, entry.0)
            });
        } else {
            let hash = self.hasher.hash_one(value) as u32;
            if let Some(number) = self.find_long(hash, value) {
                return number;
            }
            self.long.insert_unique(widen(hash), (hash, next), |entry| widen(entry.0));
        }
        self.strings.push(value)
    }

    pub fn bytes(&self) -> usize {
        self.strings.bytes() + self.short.allocation_size() + self.long.allocation_size()
    }
}

/// The hash table reads both the high and the low bits of a hash, so both must vary.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

#[inline]
fn hash_short(hasher: &RandomState, short: ShortString) -> u64 {
    hasher.hash_one(bytemuck::cast::<ShortString, u128>(short))
}

fn as_short(value: &str) -> Option<ShortString> {
    (value.len() <= SHORT).then(|| {
        let mut bytes = [0; 16];
        bytes[0] = value.len() as u8;
        bytes[4..4 + value.len()].copy_from_slice(value.as_bytes());
        bytemuck::cast(bytes)
    })
}
