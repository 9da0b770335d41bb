//! A file's bytes, and its text.

use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::sync::Arc;

use encoding_rs::{UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;
use object_store::{GetResultPayload, ObjectMeta, ObjectStore, ObjectStoreExt};

use super::format::compression_of;
use crate::error::{Result, invalid};

pub type Reader = Box<dyn Read + Send>;

/// Without it, a quote that is never closed would pull the rest of the file into memory.
pub const MOST_ROW_BYTES: usize = 64 << 20;

/// The decompressed bytes. It blocks, and needs a runtime for a remote file.
pub fn open(store: &Arc<dyn ObjectStore>, file: &ObjectMeta) -> Result<Reader> {
    let found = tokio::runtime::Handle::current().block_on(store.get(&file.location))?;
    if (found.meta.size, &found.meta.e_tag) != (file.size, &file.e_tag) && file.e_tag.is_some() {
        invalid!("the file changed during the query");
    }
    let stored: Reader = match found.payload {
        GetResultPayload::File(file, _) => Box::new(file),
        GetResultPayload::Stream(stream) => {
            Box::new(Chunks { rest: futures::executor::block_on_stream(stream), current: Cursor::default() })
        }
    };
    Ok(compression_of(file.location.as_ref()).convert_read(stored)?)
}

struct Chunks<I> {
    rest: I,
    current: Cursor<bytes::Bytes>,
}

impl<I: Iterator<Item = object_store::Result<bytes::Bytes>>> Read for Chunks<I> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.current.fill_buf()?.is_empty() {
            let Some(chunk) = self.rest.next() else { break };
            self.current = Cursor::new(chunk?);
        }
        self.current.read(out)
    }
}

/// The first bytes, and a reader that starts with them again.
pub fn peek(mut reader: Reader, len: u64) -> Result<(Vec<u8>, Reader)> {
    let mut head = Vec::new();
    reader.by_ref().take(len).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(reader))))
}

/// Turns UTF-16 into UTF-8, drops a byte order mark, and ends each line with `\n`. Other bytes pass.
pub fn text(reader: Reader) -> Result<Reader> {
    let (head, reader) = peek(reader, 2)?;
    let unmarked = match head[..] {
        [1..=255, 0] => Some(UTF_16LE),
        [0, 1..=255] => Some(UTF_16BE),
        _ => None,
    };
    let decoded = DecodeReaderBytesBuilder::new().encoding(unmarked).utf8_passthru(true).strip_bom(true).build(reader);
    Ok(Box::new(LineEnds { inner: BufReader::with_capacity(1 << 16, decoded), follows_return: false }))
}

struct LineEnds<R> {
    inner: R,
    follows_return: bool,
}

impl<R: BufRead> Read for LineEnds<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        loop {
            let len = self.inner.read(out)?;
            if len == 0 || (!self.follows_return && !out[..len].contains(&b'\r')) {
                return Ok(len);
            }
            let mut kept = 0;
            for position in 0..len {
                let byte = out[position];
                out[kept] = if byte == b'\r' { b'\n' } else { byte };
                kept += usize::from(!(byte == b'\n' && self.follows_return));
                self.follows_return = byte == b'\r';
            }
            if kept > 0 {
                return Ok(kept);
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    Windows1252,
}

impl Encoding {
    pub fn decode(self, bytes: &[u8]) -> std::borrow::Cow<'_, str> {
        match self {
            Self::Utf8 => encoding_rs::UTF_8.decode_without_bom_handling(bytes).0,
            Self::Windows1252 => WINDOWS_1252.decode_without_bom_handling(bytes).0,
        }
    }
}

/// Counts the lines that speak for each encoding, and notes the first of each.
#[derive(Default)]
pub struct EncodingVotes {
    utf8: (u64, u64),
    other: (u64, u64),
}

impl EncodingVotes {
    pub fn add(&mut self, bytes: &[u8], line: u64) {
        if !bytes.is_ascii() {
            let (count, first) = if str::from_utf8(bytes).is_ok() { &mut self.utf8 } else { &mut self.other };
            *first = if *count == 0 { line } else { *first };
            *count += 1;
        }
    }

    /// Windows-1252 text is valid UTF-8 by chance now and then, as with ß before a closing quote.
    pub fn result(&self, warnings: &mut Vec<String>) -> Result<Encoding> {
        match (self.utf8, self.other) {
            (_, (0, _)) => Ok(Encoding::Utf8),
            ((0, _), _) => Ok(Encoding::Windows1252),
            ((few, line), (many, _)) if 100 * few <= many => {
                warnings.push(format!("it was read as Windows-1252, but line {line} may be in UTF-8"));
                Ok(Encoding::Windows1252)
            }
            ((_, utf8), (_, other)) => {
                invalid!("it mixes encodings: line {utf8} is in UTF-8, and line {other} is not. Save it in one")
            }
        }
    }
}
