//! Keeps the near values of each value that the right side holds too. They depend only on the value and the model, so
//! all batches of left rows share them.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::near_values::NearValues;
use crate::error::Result;
use crate::link::index::RightCodes;
use crate::runtime::{Memory, Reservation};

/// The room that each right row adds. It is enough for the names and dates that several rows have.
pub const NEAR_BYTES_PER_ROW: usize = 192;

type Slot = OnceLock<Arc<NearValues>>;

pub struct NearCache {
    /// For each attribute, a slot for each code. They are made when the first list is kept.
    slots: Vec<OnceLock<Box<[Slot]>>>,
    codes: Vec<usize>,
    reservation: Mutex<Reservation>,
}

impl NearCache {
    pub fn new(right: &RightCodes, memory: &Memory) -> Result<Self> {
        Ok(Self {
            slots: right.dictionaries.iter().map(|_| OnceLock::new()).collect(),
            codes: right.dictionaries.iter().map(|dictionary| dictionary.len()).collect(),
            reservation: Mutex::new(memory.at_most(right.len * NEAR_BYTES_PER_ROW).reserve(0)?),
        })
    }

    #[inline]
    pub fn get(&self, attribute: usize, code: u32) -> Option<&Arc<NearValues>> {
        self.slots[attribute].get()?[code as usize].get()
    }

    /// Keeps these lists of codes if there is room. Common values come early, so those are the ones that are kept.
    pub fn offer(&self, attribute: usize, lists: &[(u32, &Arc<NearValues>)]) {
        let (mut reservation, codes) = (self.reservation.lock(), self.codes[attribute]);
        let slot_bytes = if self.slots[attribute].get().is_none() { codes * size_of::<Slot>() } else { 0 };
        let list_bytes: usize =
            lists.iter().map(|(_, list)| size_of::<NearValues>() + size_of_val(&list.values[..])).sum();
        if !lists.is_empty() && reservation.grow(slot_bytes + list_bytes).is_ok() {
            let slots = self.slots[attribute].get_or_init(|| vec![Slot::new(); codes].into());
            lists.iter().for_each(|&(code, list)| _ = slots[code as usize].set(Arc::clone(list)));
        }
    }
}
