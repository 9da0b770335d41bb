//! Infers the schema of CSV, JSON and xlsx files from all their rows, and caches it while the files stay the same.

use std::collections::VecDeque;
use std::sync::Arc;

use linkage_engine::runtime::{Cancel, Message};
use object_store::ObjectMeta;
use parking_lot::Mutex;

use super::decoder::{Decoder, InputFiles, OnFile};
use super::format::Format;
use super::grid::GridDecoder;
use super::json::JsonDecoder;
use super::listing::Listing;
use super::reader;
use crate::blocking::spawn_blocking;
use crate::error::Result;

const MAX_CACHED_SCHEMAS: usize = 256;

/// The store's URL, the worksheet, and each file with its version.
type CacheKey = (String, Option<String>, Vec<ObjectMeta>);

/// The schemas that this process has inferred, the newest first.
static CACHE: Mutex<VecDeque<(CacheKey, Arc<InferredSchema>)>> = Mutex::new(VecDeque::new());

#[derive(Debug)]
pub struct InferredSchema {
    pub decoder: Box<dyn Decoder>,
    pub warnings: Vec<Message>,
}

impl InferredSchema {
    fn of(files: &InputFiles<'_>, format: Format, sheet: Option<&str>) -> Result<Self> {
        let mut warnings = Vec::new();
        let decoder: Box<dyn Decoder> = match format {
            Format::Json => Box::new(JsonDecoder::infer(files)?),
            _ => Box::new(GridDecoder::infer(files, format, sheet, &mut warnings)?),
        };
        warnings.dedup();
        Ok(Self { decoder, warnings })
    }
}

/// Returns the schema of the listed files. They are read only if it is not in the cache.
pub async fn infer_schema(listing: &Listing, format: Format) -> Result<Arc<InferredSchema>> {
    let key = (listing.base.store_url.to_string(), listing.sheet.clone(), listing.files.clone());
    let cached = CACHE.lock().iter().find(|(known, _)| *known == key).map(|(_, inferred)| Arc::clone(inferred));
    if let Some(inferred) = cached {
        return Ok(inferred);
    }
    let inferred = Arc::new(infer_uncached(listing.clone(), format).await?);
    let mut cache = CACHE.lock();
    cache.truncate(MAX_CACHED_SCHEMAS);
    cache.push_front((key, Arc::clone(&inferred)));
    Ok(inferred)
}

/// Reads the files on a blocking thread, and stops when the future is dropped.
async fn infer_uncached(listing: Listing, format: Format) -> Result<InferredSchema> {
    let cancel = Cancel::default();
    let _guard = cancel.on_drop();
    spawn_blocking(move || {
        let each = |on_file: &mut OnFile<'_>| {
            listing.files.iter().try_for_each(|file| {
                let read =
                    reader::with_content(&listing.base.store, file, |bytes| on_file(bytes, &|| Ok(cancel.check()?)));
                read.map_err(|error| listing.name_file_in(file, error))
            })
        };
        InferredSchema::of(&InputFiles(&each), format, listing.sheet.as_deref())
    })
    .await
}

/// Infers the schema of a CSV or JSON file, and then reads the file with it.
#[cfg(feature = "fuzzing")]
pub fn read_in_memory(name: &str, content: &[u8]) -> Result<()> {
    let open = || Box::new(std::io::Cursor::new(content.to_vec())) as reader::Reader;
    let each = |on_file: &mut OnFile<'_>| on_file(open(), &|| Ok(()));
    let format = Format::of(name).unwrap_or(Format::Delimited);
    let decoder = InferredSchema::of(&InputFiles(&each), format, None)?.decoder;
    let all: Vec<usize> = (0..decoder.schema().fields().len()).collect();
    let read = decoder.read(0, open(), &all, 7, &mut |_| Ok(()));
    assert!(read.is_ok() || format == Format::Json, "a schema was inferred, but reading failed: {read:?}");
    Ok(())
}
