//! Output columns on disk. They are stored row by row, so that a result reads only its own rows.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use arrow::row::{RowConverter, SortField};
use datafusion::error::Result;
use datafusion::execution::{DiskManager, SpillFile, SpillWriter};
use parking_lot::Mutex;

/// Rows that lie this close together are read in one call, which costs more than copying what is between them.
const MAX_GAP_BYTES: u64 = 2048;

/// DataFusion puts this into its message when it cannot create the file.
const PURPOSE: &str = "the output columns of a match";

/// A temporary file, which is removed when this is dropped.
pub struct PayloadFile {
    converter: RowConverter,
    /// The writer, and the number of bytes that it has written.
    writer: Mutex<(Box<dyn SpillWriter>, u64)>,
    reader: Mutex<File>,
    _file: Arc<dyn SpillFile>,
}

impl PayloadFile {
    /// Returns `None` if such columns cannot be stored as rows, or if the session's temporary files are not local.
    pub fn create(types: &[DataType], disk: &Arc<DiskManager>) -> Result<Option<Self>> {
        let fields: Vec<SortField> = types.iter().cloned().map(SortField::new).collect();
        if !RowConverter::supports_fields(&fields) {
            return Ok(None);
        }
        let file = disk.create_tmp_file(PURPOSE)?;
        let Some(path) = file.path() else { return Ok(None) };
        let (writer, reader) = (Mutex::new((file.open_writer()?, 0)), Mutex::new(File::open(path)?));
        Ok(Some(Self { converter: RowConverter::new(fields)?, writer, reader, _file: file }))
    }

    /// Returns where each row starts, and then where the last one ends.
    pub fn append(&self, columns: &[ArrayRef]) -> Result<Vec<u64>> {
        let rows = self.converter.convert_columns(columns)?;
        let (mut bytes, mut bounds) = (Vec::with_capacity(rows.size()), Vec::with_capacity(rows.num_rows() + 1));
        bounds.push(0);
        for row in &rows {
            bytes.extend_from_slice(row.data());
            bounds.push(bytes.len() as u64);
        }
        let (writer, len) = &mut *self.writer.lock();
        writer.write_all(&bytes)?;
        writer.flush()?;
        bounds.iter_mut().for_each(|bound| *bound += *len);
        *len += bytes.len() as u64;
        Ok(bounds)
    }

    /// Returns the columns of the rows in these places, in their order.
    pub fn read(&self, rows: &[Range<u64>]) -> Result<Vec<ArrayRef>> {
        let mut in_file_order = Vec::from_iter(0..rows.len());
        in_file_order.sort_unstable_by_key(|&index| rows[index].start);
        let (mut bytes, mut places) = (Vec::new(), vec![0..0; rows.len()]);
        let mut reader = self.reader.lock();
        for run in in_file_order.chunk_by(|&a, &b| rows[b].start <= rows[a].end + MAX_GAP_BYTES) {
            let (first, start) = (bytes.len(), rows[run[0]].start);
            let place = |bound: u64| first + (bound - start) as usize;
            run.iter().for_each(|&index| places[index] = place(rows[index].start)..place(rows[index].end));
            bytes.resize(places[run[run.len() - 1]].end, 0);
            reader.seek(SeekFrom::Start(start))?;
            reader.read_exact(&mut bytes[first..])?;
        }
        drop(reader);
        let parser = self.converter.parser();
        Ok(self.converter.convert_rows(places.into_iter().map(|place| parser.parse(&bytes[place])))?)
    }
}
