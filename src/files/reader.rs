//! Opens a local or remote file as a blocking reader of its decompressed bytes.

use std::io::{self, BufRead, Cursor, Read};
use std::sync::Arc;

use object_store::{GetResultPayload, ObjectMeta, ObjectStore, ObjectStoreExt};

use super::format::compression_of;
use crate::error::{Result, invalid};

pub type Reader = Box<dyn Read + Send>;

/// Opens the file and decompresses it. This blocks, and the thread must belong to a tokio runtime.
pub fn open(store: &Arc<dyn ObjectStore>, file: &ObjectMeta) -> Result<Reader> {
    let found = tokio::runtime::Handle::current().block_on(store.get(&file.location))?;
    if (found.meta.size, &found.meta.e_tag) != (file.size, &file.e_tag) && file.e_tag.is_some() {
        invalid!("the file changed during the query");
    }
    let stored: Reader = match found.payload {
        GetResultPayload::File(file, _) => Box::new(file),
        GetResultPayload::Stream(stream) => {
            Box::new(ChunkReader { rest: futures::executor::block_on_stream(stream), current: Cursor::default() })
        }
    };
    Ok(compression_of(file.location.as_ref()).convert_read(stored)?)
}

/// Reads the chunks in which a remote file arrives as one sequence of bytes.
struct ChunkReader<I> {
    rest: I,
    current: Cursor<bytes::Bytes>,
}

impl<I: Iterator<Item = object_store::Result<bytes::Bytes>>> Read for ChunkReader<I> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.current.fill_buf()?.is_empty() {
            let Some(chunk) = self.rest.next() else { break };
            self.current = Cursor::new(chunk?);
        }
        self.current.read(out)
    }
}

/// Returns the first `len` bytes, and a reader that starts with them again.
pub fn peek(mut reader: Reader, len: u64) -> Result<(Vec<u8>, Reader)> {
    let mut head = Vec::new();
    reader.by_ref().take(len).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(reader))))
}
