//! A compact list of strings, and a set that numbers them.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

#[derive(Clone, Default)]
pub struct Strings {
    text: String,
    ends: Vec<usize>,
}

impl Strings {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn get(&self, index: usize) -> &str {
        let start = if index == 0 { 0 } else { self.ends[index - 1] };
        &self.text[start..self.ends[index]]
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|index| self.get(index))
    }

    pub fn push(&mut self, value: &str) -> u32 {
        self.text.push_str(value);
        self.ends.push(self.text.len());
        (self.ends.len() - 1) as u32
    }

    pub fn bytes(&self) -> usize {
        self.text.capacity() + self.ends.capacity() * size_of::<usize>()
    }
}

/// A string of at most [`SHORT`] bytes behind its length, as in an Arrow string view.
pub type ShortKey = [u32; 4];
pub const SHORT: usize = 12;

/// Numbers distinct strings from 1. Number 0 is kept for "no value".
pub struct StringSet {
    strings: Strings,
    /// Most names are short. With the key in the table, finding one touches no other memory.
    short: HashTable<(ShortKey, u32)>,
    long: HashTable<u32>,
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
    pub fn len(&self) -> usize {
        self.strings.len()
    }

    pub fn strings(&self) -> &Strings {
        &self.strings
    }

    pub fn into_strings(self) -> Strings {
        self.strings
    }

    pub fn find(&self, value: &str) -> Option<u32> {
        match short_key(value) {
            Some(key) => self.find_short(key),
            None => {
                let same = |&number: &u32| self.strings.get(number as usize) == value;
                self.long.find(self.hasher.hash_one(value), same).copied()
            }
        }
    }

    #[inline]
    pub fn find_short(&self, key: ShortKey) -> Option<u32> {
        self.short.find(hash_short(&self.hasher, key), |entry| entry.0 == key).map(|entry| entry.1)
    }

    pub fn insert(&mut self, value: &str) -> u32 {
        if let Some(number) = self.find(value) {
            return number;
        }
        let number = self.strings.push(value);
        let Self { strings, short, long, hasher } = self;
        if let Some(key) = short_key(value) {
            short.insert_unique(hash_short(hasher, key), (key, number), |entry| hash_short(hasher, entry.0));
        } else {
            let rehash = |&number: &u32| hasher.hash_one(strings.get(number as usize));
            long.insert_unique(hasher.hash_one(value), number, rehash);
        }
        number
    }

    pub fn bytes(&self) -> usize {
        self.strings.bytes() + self.short.allocation_size() + self.long.allocation_size()
    }
}

#[inline]
fn hash_short(hasher: &RandomState, key: ShortKey) -> u64 {
    hasher.hash_one(bytemuck::cast::<ShortKey, u128>(key))
}

fn short_key(value: &str) -> Option<ShortKey> {
    (value.len() <= SHORT).then(|| {
        let mut bytes = [0; 16];
        bytes[0] = value.len() as u8;
        bytes[4..4 + value.len()].copy_from_slice(value.as_bytes());
        bytemuck::cast(bytes)
    })
}
