//! Reads a local or remote file as a blocking reader of its bytes. The thread must belong to a tokio runtime.

use std::io::{self, BufRead, Cursor, Read};
use std::sync::Arc;

use bytes::Bytes;
use futures::StreamExt;
use futures::stream::BoxStream;
use object_store::{GetOptions, GetResult, GetResultPayload, ObjectMeta, ObjectStore};
use tokio::runtime::Handle;

use super::format::compression_of;
use super::unchanged::{check_same, check_unchanged, explain_loss};
use crate::error::{Error, Result};

pub type Reader = Box<dyn Read + Send>;

/// A response is buffered however slowly it is read, so a request asks for no more than this.
const REQUEST_BYTES: u64 = 16 << 20;

/// Gives the decompressed file to `read`.
pub fn with_content(
    store: &Arc<dyn ObjectStore>,
    file: &ObjectMeta,
    read: impl FnOnce(Reader) -> Result<()>,
) -> Result<()> {
    with_bytes(store, file, |stored| read(compression_of(file.location.as_ref()).convert_read(stored)?))
}

/// Gives the file to `read` as it is stored, and fails if it has changed by the end.
pub fn with_bytes<T>(
    store: &Arc<dyn ObjectStore>,
    file: &ObjectMeta,
    read: impl FnOnce(Reader) -> Result<T>,
) -> Result<T> {
    let mut remote = RemoteFile {
        store: Arc::clone(store),
        file: file.clone(),
        position: 0,
        response: None,
        chunk: Cursor::default(),
    };
    let result = remote.request().and_then(|found| match found.payload {
        GetResultPayload::File(local, _) => read(Box::new(local)),
        GetResultPayload::Stream(chunks) => {
            remote.response = Some(chunks);
            read(Box::new(remote))
        }
    });
    // A change also explains any error that the content has caused.
    if !matches!(result, Err(Error::Cancelled)) {
        Handle::current().block_on(check_unchanged(&**store, file))?;
    }
    result
}

/// A store limits the time of a whole response. So where one ends or fails, the next request goes on from there.
struct RemoteFile {
    store: Arc<dyn ObjectStore>,
    file: ObjectMeta,
    /// The number of bytes that have arrived.
    position: u64,
    response: Option<BoxStream<'static, object_store::Result<Bytes>>>,
    chunk: Cursor<Bytes>,
}

impl RemoteFile {
    fn request(&self) -> Result<GetResult> {
        let options =
            GetOptions::new().with_range(Some(self.position..self.file.size.min(self.position + REQUEST_BYTES)));
        let found =
            Handle::current().block_on(self.store.get_opts(&self.file.location, options)).map_err(explain_loss)?;
        check_same(&self.file, &found.meta).map(|()| found)
    }

    /// Only a new response that brings nothing is an error.
    fn next_chunk(&mut self) -> io::Result<Bytes> {
        let runtime = Handle::current();
        if let Some(Ok(chunk)) = self.response.as_mut().and_then(|chunks| runtime.block_on(chunks.next())) {
            return Ok(chunk);
        }
        let chunks = self.request().map_err(io::Error::other)?.into_stream();
        Ok(runtime.block_on(self.response.insert(chunks).next()).ok_or(io::ErrorKind::UnexpectedEof)??)
    }
}

impl Read for RemoteFile {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.chunk.fill_buf()?.is_empty() && self.position < self.file.size {
            self.chunk = Cursor::new(self.next_chunk()?);
            self.position += self.chunk.get_ref().len() as u64;
        }
        self.chunk.read(out)
    }
}

/// Returns the first `len` bytes, and a reader that starts with them again.
pub fn peek(mut reader: Reader, len: u64) -> Result<(Vec<u8>, Reader)> {
    let mut head = Vec::new();
    reader.by_ref().take(len).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(reader))))
}
