//! `linkage sample`: synthetic data, the same on every run.

mod people;
mod residents;
mod table;
mod texts;
mod words;

use std::io::Write;
use std::path::Path;

use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

use self::table::SampleTable;
use crate::program::failure::Failure;

/// Each batch becomes a row group of its own, so that large files can be read in parallel.
const BATCH_ROWS: usize = 1 << 17;

pub fn write(folder: &Path, rows: usize) -> Result<(), Failure> {
    std::fs::create_dir_all(folder).map_err(|error| Failure::cannot_write(folder, &error))?;
    for table in people::tables(rows).into_iter().chain(residents::tables(rows)).chain(texts::tables(rows)) {
        let path = folder.join(table.name).with_extension("parquet");
        write_table(&table, folder, &path).map_err(|error| Failure::cannot_write(&path, &*error))?;
        writeln!(std::io::stderr(), "{}: {} rows", path.display(), table.rows)?;
    }
    Ok(())
}

fn write_table(table: &SampleTable, folder: &Path, path: &Path) -> Result<(), Box<dyn std::error::Error>> {
    let staging = tempfile::Builder::new().prefix(".linkage-").tempdir_in(folder)?;
    let staged = staging.path().join(table.name);
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    let mut writer =
        ArrowWriter::try_new(std::fs::File::create(&staged)?, (table.batch)(0..0)?.schema(), Some(properties))?;
    for start in (0..table.rows).step_by(BATCH_ROWS) {
        writer.write(&(table.batch)(start..table.rows.min(start + BATCH_ROWS))?)?;
        writer.flush()?;
    }
    writer.close()?;
    Ok(std::fs::rename(staged, path)?)
}
