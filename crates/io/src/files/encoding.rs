//! Detects a text file's encoding, and normalizes its line ends.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs::{UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::reader::{Reader, peek};
use crate::error::{Result, invalid};
use linkage_engine::runtime::{Code, Message};

/// Turns UTF-16 into UTF-8, drops a byte order mark, and ends each line with `\n`. Other bytes are left as they are.
pub fn normalize_text(reader: Reader) -> Result<Reader> {
    let (head, reader) = peek(reader, 2)?;
    let utf16_without_bom = match head[..] {
        [1..=255, 0] => Some(UTF_16LE),
        [0, 1..=255] => Some(UTF_16BE),
        _ => None,
    };
    let decoded =
        DecodeReaderBytesBuilder::new().encoding(utf16_without_bom).utf8_passthru(true).strip_bom(true).build(reader);
    Ok(Box::new(LineEndNormalizer { inner: BufReader::with_capacity(1 << 16, decoded), follows_return: false }))
}

struct LineEndNormalizer<R> {
    inner: R,
    follows_return: bool,
}

impl<R: BufRead> Read for LineEndNormalizer<R> {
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

/// Counts the lines that are not ASCII by their encoding.
#[derive(Default)]
pub struct EncodingVotes {
    /// The number of lines that are valid UTF-8, and the first of them.
    utf8: (u64, u64),
    /// The number of lines that are not valid UTF-8, and the first of them.
    other: (u64, u64),
}

impl EncodingVotes {
    pub fn add(&mut self, bytes: &[u8], line: u64) {
        if !bytes.is_ascii() {
            let (count, first) = if str::from_utf8(bytes).is_ok() { &mut self.utf8 } else { &mut self.other };
            if *count == 0 {
                *first = line;
            }
            *count += 1;
        }
    }

    /// Decides the encoding. A few lines of valid UTF-8 do not rule out Windows-1252, whose text is now and then
    /// valid UTF-8 by chance, as with ß before a closing quote.
    pub fn result(&self, warnings: &mut Vec<Message>) -> Result<Encoding> {
        match (self.utf8, self.other) {
            (_, (0, _)) => Ok(Encoding::Utf8),
            ((0, _), _) => Ok(Encoding::Windows1252),
            ((few, line), (many, _)) if 100 * few <= many => {
                warnings.push(Message::new(
                    Code::FileEncoding,
                    format!("it was read as Windows-1252, but line {line} may be in UTF-8"),
                ));
                Ok(Encoding::Windows1252)
            }
            ((_, utf8), (_, other)) => {
                invalid!("it mixes encodings: line {utf8} is in UTF-8, and line {other} is not. Save it in one")
            }
        }
    }
}
