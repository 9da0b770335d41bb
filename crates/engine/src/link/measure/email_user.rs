//! Whether two e-mail addresses have the same user before the `@`.

use super::contract::{IndexMethod, Measure, Operand};
use super::token_set::TokenSet;

pub struct EmailUser;

impl Measure for EmailUser {
    /// The user alone, or nothing if the text has none.
    type Prepared = TokenSet;
    type Threshold = ();
    type Score = bool;

    fn prepare(text: &str) -> TokenSet {
        let user = text.split_once('@').map(|(user, _)| user).filter(|user| !user.is_empty());
        TokenSet::new(text, user.into_iter())
    }

    fn heap_bytes(user: &TokenSet) -> usize {
        user.heap_bytes()
    }

    fn measure(left: Operand<'_, Self>, right: Operand<'_, Self>, _: &[()]) -> bool {
        left.prepared.count_shared(right.prepared, [left.value, right.value]) > 0
    }

    fn passes(is_same: bool, (): ()) -> bool {
        is_same
    }

    fn index((): ()) -> Option<IndexMethod<Self>> {
        Some(IndexMethod::<Self>::signatures(|address, _, take| address.prepared.hashes().for_each(take)))
    }
}
