//! `linkage sample`: synthetic data, the same on every run.

mod follow_up;
mod people;
mod products;
mod residents;
mod table;
mod texts;
mod words;

use std::io::Write;
use std::path::Path;

use arrow::csv::WriterBuilder;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

use self::table::{FileFormat, SampleTable};
use crate::program::failure::Failure;

/// Each batch becomes a row group of its own, so that large files can be read in parallel.
const BATCH_ROWS: usize = 1 << 17;
/// The CSV files are for learning the program, so they stay small enough for a spreadsheet.
const MAX_CSV_ROWS: usize = 50_000;

pub fn write(folder: &Path, rows: usize) -> Result<(), Failure> {
    std::fs::create_dir_all(folder).map_err(|error| Failure::cannot_write(folder, &error))?;
    let parquet = people::tables(rows).into_iter().chain(residents::tables(rows)).chain(texts::tables(rows));
    let csv = follow_up::tables(rows.min(MAX_CSV_ROWS)).into_iter().chain(products::tables(rows.min(MAX_CSV_ROWS)));
    for table in csv.chain(parquet) {
        let ending = if matches!(table.format, FileFormat::Parquet) { "parquet" } else { "csv" };
        let path = folder.join(table.name).with_extension(ending);
        write_table(&table, folder, &path).map_err(|error| Failure::cannot_write(&path, &*error))?;
        writeln!(std::io::stderr(), "{}: {} rows", path.display(), table.rows)?;
    }
    Ok(())
}

fn write_table(table: &SampleTable, folder: &Path, path: &Path) -> Result<(), Box<dyn std::error::Error>> {
    let staging = tempfile::Builder::new().prefix(".linkage-").tempdir_in(folder)?;
    let staged = staging.path().join(table.name);
    let file = std::fs::File::create(&staged)?;
    match table.format {
        FileFormat::Parquet => write_parquet(table, file)?,
        FileFormat::Csv { delimiter } => {
            WriterBuilder::new().with_delimiter(delimiter).build(file).write(&(table.batch)(0..table.rows)?)?
        }
    }
    Ok(std::fs::rename(staged, path)?)
}

fn write_parquet(table: &SampleTable, file: std::fs::File) -> parquet::errors::Result<()> {
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    let mut writer = ArrowWriter::try_new(file, (table.batch)(0..0)?.schema(), Some(properties))?;
    for start in (0..table.rows).step_by(BATCH_ROWS) {
        writer.write(&(table.batch)(start..table.rows.min(start + BATCH_ROWS))?)?;
        writer.flush()?;
    }
    writer.close().map(drop)
}
