//! What a file's name says about its content.

use datafusion::datasource::file_format::file_compression_type::FileCompressionType as Compression;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    Parquet,
    Arrow,
    Delimited,
    Json,
    Sheet,
}

pub const KNOWN_ENDINGS: &str = ".parquet, .arrow, .feather, .xlsx, and .csv, .tsv, .txt, .json or .jsonl, \
                         which may be followed by .gz, .bz2, .xz or .zst";

const FORMATS: [(&[&str], Format); 5] = [
    (&["parquet", "pq"], Format::Parquet),
    (&["arrow", "arrows", "feather", "ipc"], Format::Arrow),
    (&["csv", "tsv", "psv", "tab", "txt"], Format::Delimited),
    (&["json", "jsonl", "ndjson"], Format::Json),
    (&["xlsx", "xlsm"], Format::Sheet),
];

const COMPRESSIONS: [(&[&str], Compression); 4] = [
    (&["gz", "gzip"], Compression::GZIP),
    (&["bz2"], Compression::BZIP2),
    (&["xz"], Compression::XZ),
    (&["zst", "zstd"], Compression::ZSTD),
];

fn strip_ending<'a, T: Copy>(name: &'a str, endings: &[(&[&str], T)]) -> Option<(&'a str, T)> {
    let (stem, ending) = name.rsplit_once('.')?;
    let (_, value) = endings.iter().find(|(known, _)| known.iter().any(|known| known.eq_ignore_ascii_case(ending)))?;
    Some((stem, *value))
}

pub fn compression_of(name: &str) -> Compression {
    strip_ending(name, &COMPRESSIONS).map_or(Compression::UNCOMPRESSED, |(_, compression)| compression)
}

fn split(name: &str) -> Option<(&str, Format)> {
    match strip_ending(name, &COMPRESSIONS) {
        Some((inner, _)) => {
            strip_ending(inner, &FORMATS).filter(|(_, format)| matches!(format, Format::Delimited | Format::Json))
        }
        None => strip_ending(name, &FORMATS),
    }
}

impl Format {
    pub fn of(name: &str) -> Option<Self> {
        split(name).map(|(_, format)| format)
    }

    /// Whether the files state their own types, so that DataFusion reads them.
    pub fn is_columnar(self) -> bool {
        matches!(self, Self::Parquet | Self::Arrow)
    }
}

/// Says how to write a path, if the name looks like that of a data file and has no single quotes.
pub fn quoting_advice(name: &str) -> Option<String> {
    table_name(name).filter(|_| !name.contains('\'')).map(|_| format!("a file's path goes in single quotes: '{name}'"))
}

/// Returns the name of a data file without its endings, or `None` if they are not those of a known format.
pub fn table_name(file_name: &str) -> Option<&str> {
    split(file_name).map(|(stem, _)| stem)
}
