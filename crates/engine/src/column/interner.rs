//! Turns Arrow arrays of any flat type, or lists of one, into a [`Column`].

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, StringViewArray};
use arrow::buffer::ScalarBuffer;
use arrow::compute::cast;
use arrow::datatypes::{ArrowNativeType, DataType, Field};
use arrow::util::display::{ArrayFormatter, FormatOptions};
use hashbrown::HashMap;

use super::encoded::Column;
use super::kind::element_type;
use super::strings::{SHORT, StringSet};
use crate::error::Result;

pub struct Interner {
    values: StringSet,
    /// The numbers of fixed-width values are found by their bits, so that each is turned into text only once.
    by_bits: HashMap<u64, u32>,
    /// The last Arrow dictionary and its values' numbers. Batches of one row group share it.
    dictionary: Option<(ArrayRef, Vec<u32>)>,
    chunks: Vec<Vec<u32>>,
    list_lengths: Option<Vec<Option<u32>>>,
    entries: usize,
}

impl Interner {
    pub fn new(data_type: &DataType) -> Self {
        Self {
            values: StringSet::default(),
            by_bits: HashMap::new(),
            dictionary: None,
            chunks: Vec::new(),
            list_lengths: element_type(data_type).map(|_| Vec::new()),
            entries: 0,
        }
    }

    /// Encodes a single array.
    pub fn column_of(array: &ArrayRef) -> Result<Column> {
        let mut interner = Self::new(array.data_type());
        interner.push(array)?;
        Ok(interner.finish())
    }

    pub fn push(&mut self, array: &ArrayRef) -> Result<()> {
        let entries = match element_type(array.data_type()) {
            Some(element) => self.intern_lists(array, element)?,
            None => self.intern(array)?,
        };
        self.entries += entries.len();
        self.chunks.push(entries);
        Ok(())
    }

    pub fn bytes(&self) -> usize {
        self.values.bytes() + self.by_bits.allocation_size() + self.entries * size_of::<u32>()
    }

    pub fn finish(self) -> Column {
        Column::new(self.values, self.chunks, self.list_lengths)
    }

    fn intern_lists(&mut self, array: &ArrayRef, element: &DataType) -> Result<Vec<u32>> {
        let lists = cast(array, &DataType::LargeList(Arc::new(Field::new_list_field(element.clone(), true))))?;
        let lists = lists.as_list::<i64>();
        let offsets = lists.value_offsets();
        let first = offsets[0] as usize;
        let elements = self.intern(&lists.values().slice(first, offsets[lists.len()] as usize - first))?;
        let lengths = self.list_lengths.get_or_insert_default();
        let mut entries = Vec::with_capacity(elements.len());
        for (row, ends) in offsets.windows(2).enumerate() {
            // A NULL list may still cover elements.
            let length = if lists.is_valid(row) { (ends[1] - ends[0]) as usize } else { 0 };
            entries.extend(&elements[ends[0] as usize - first..][..length]);
            lengths.push(lists.is_valid(row).then_some(length as u32));
        }
        Ok(entries)
    }

    fn intern(&mut self, array: &ArrayRef) -> Result<Vec<u32>> {
        match array.data_type() {
            DataType::Null => Ok(vec![0; array.len()]),
            DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => {
                Ok(self.intern_text(cast(array, &DataType::Utf8View)?.as_string_view()))
            }
            DataType::Dictionary(..) => self.intern_dictionary(array),
            DataType::RunEndEncoded(_, values) => self.intern(&cast(array, values.data_type())?),
            other => match other.primitive_width() {
                Some(4) => self.intern_bits::<u32>(array),
                Some(8) => self.intern_bits::<u64>(array),
                Some(2) => self.intern_bits::<u16>(array),
                Some(1) => self.intern_bits::<u8>(array),
                _ => {
                    let formatter = ArrayFormatter::try_new(array, &FormatOptions::new())?;
                    each_valid(array, |row| Ok(self.values.insert(&formatter.value(row).try_to_string()?)))
                }
            },
        }
    }

    fn intern_text(&mut self, texts: &StringViewArray) -> Vec<u32> {
        let views = texts.views();
        let mut entries = vec![0; texts.len()];
        let mut intern = |row: usize| {
            let view = views[row];
            let known = if view as u32 as usize <= SHORT { self.values.find_short(bytemuck::cast(view)) } else { None };
            entries[row] = known.unwrap_or_else(|| self.values.insert(texts.value(row)));
        };
        match texts.nulls() {
            Some(nulls) => nulls.valid_indices().for_each(&mut intern),
            None => (0..texts.len()).for_each(&mut intern),
        }
        entries
    }

    fn intern_bits<T: ArrowNativeType + Into<u64>>(&mut self, array: &ArrayRef) -> Result<Vec<u32>> {
        let data = array.to_data();
        let bits = ScalarBuffer::<T>::new(data.buffers()[0].clone(), data.offset(), data.len());
        let formatter = ArrayFormatter::try_new(array, &FormatOptions::new())?;
        each_valid(array, |row| match self.by_bits.get(&bits[row].into()) {
            Some(&number) => Ok(number),
            None => {
                let text = formatter.value(row).try_to_string()?;
                let is_missing = array.data_type().is_floating() && text == "NaN";
                let number = if is_missing { 0 } else { self.values.insert(without_midnight(&text)) };
                self.by_bits.insert(bits[row].into(), number);
                Ok(number)
            }
        })
    }

    fn intern_dictionary(&mut self, array: &ArrayRef) -> Result<Vec<u32>> {
        let dictionary = array.as_any_dictionary();
        let values = dictionary.values();
        if values.is_empty() {
            return Ok(vec![0; array.len()]);
        }
        let numbers = match self.dictionary.take() {
            Some((known, numbers)) if known.to_data().ptr_eq(&values.to_data()) => numbers,
            _ => self.intern(values)?,
        };
        let keys = dictionary.normalized_keys();
        let entries = each_valid(array, |row| Ok(numbers[keys[row]]));
        self.dictionary = Some((Arc::clone(values), numbers));
        entries
    }
}

#[inline]
fn each_valid(array: &ArrayRef, mut number: impl FnMut(usize) -> Result<u32>) -> Result<Vec<u32>> {
    let mut entries = vec![0; array.len()];
    match array.nulls() {
        Some(nulls) => {
            for row in nulls.valid_indices() {
                entries[row] = number(row)?;
            }
        }
        None => {
            for (row, entry) in entries.iter_mut().enumerate() {
                *entry = number(row)?;
            }
        }
    }
    Ok(entries)
}

/// A timestamp at midnight is how many programs store a date.
fn without_midnight(text: &str) -> &str {
    match text.split_once("T00:00:00") {
        Some((date, zone)) if !zone.starts_with('.') => date,
        _ => text,
    }
}
