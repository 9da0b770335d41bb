//! Whether two texts differ only by words that stand for each other, such as Bill and William.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use hashbrown::HashMap;

use super::contract::{SignatureSink, Value};
use super::prepared::ValueList;
use super::signature_table::SignatureTable;
use super::similarity_index::LevelIndex;
use crate::error::Result;
use crate::operator::Request;
use crate::text::{stable_hash, words};

/// A relation between words or phrases. It holds both ways, and is not transitive.
#[derive(Default, PartialEq)]
pub struct Aliases {
    partners: BTreeMap<String, BTreeSet<String>>,
    /// All phrases that a chain of aliases connects share one hash here.
    families: HashMap<String, u64>,
}

impl Aliases {
    /// The phrases must be in the canonical spelling of the values.
    pub fn new(pairs: impl Iterator<Item = [String; 2]>) -> Self {
        let mut aliases = Self::default();
        for [x, y] in pairs.map(|pair| pair.map(|text| phrase(&text))).filter(|pair| !pair.contains(&String::new())) {
            aliases.partners.entry(x.clone()).or_default().insert(y.clone());
            aliases.partners.entry(y).or_default().insert(x);
        }
        for first in aliases.partners.keys() {
            let mut open = vec![first];
            while let Some(member) = open.pop() {
                if aliases.families.try_insert(member.clone(), stable_hash(first)).is_ok() {
                    open.extend(&aliases.partners[member]);
                }
            }
        }
        aliases
    }

    /// Whether the texts are aliases as a whole, or word for word with at least one alias among the words.
    pub fn relate(&self, x: &str, y: &str) -> bool {
        let are_partners = |x: &str, y: &str| self.partners.get(x).is_some_and(|partners| partners.contains(y));
        let (len, different) = (words(x).count(), || words(x).zip(words(y)).filter(|(x, y)| x != y));
        (len == words(y).count() && different().next().is_some() && different().all(|(x, y)| are_partners(x, y)))
            || (len.max(words(y).count()) > 1 && are_partners(&phrase(x), &phrase(y)))
    }

    /// Two related texts share one of these. A text without an alias has none.
    fn signatures(&self, text: &str) -> impl Iterator<Item = u64> + use<> {
        let family = |word: &str| self.families.get(word).copied();
        let add = |hash: u64, word: &str| hash.rotate_left(7) ^ family(word).unwrap_or_else(|| stable_hash(word));
        let word_for_word = words(text).any(|word| family(word).is_some()).then(|| words(text).fold(0, add));
        word_for_word.into_iter().chain(family(&phrase(text)))
    }
}

fn phrase(text: &str) -> String {
    words(text).collect::<Vec<_>>().join(" ")
}

/// The right side's codes by their signatures.
struct AliasTable {
    aliases: Arc<Aliases>,
    table: SignatureTable,
}

impl LevelIndex for Arc<Aliases> {
    fn find(
        &self,
        sides: [ValueList<'_>; 2],
        wanted: &[u32],
        codes: &mut [Vec<u32>],
        request: &Request<'_>,
    ) -> Result<()> {
        let [left, right] = sides;
        let signatures_of =
            |value: Value<'_>, take: &mut SignatureSink<'_>| self.signatures(value.text()).for_each(take);
        let build =
            || Ok(AliasTable { aliases: Arc::clone(self), table: SignatureTable::build(right, signatures_of)? });
        let known = right.cache.get_or_build(|known: &AliasTable| known.aliases == *self, build)?;
        known.table.find(left, signatures_of, wanted, codes, request)
    }
}
