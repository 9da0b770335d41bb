//! `COPY ... TO STDOUT`, in PostgreSQL's text, CSV and binary formats.

use bytes::Buf;
use datafusion::sql::sqlparser::ast::{CopyLegacyCsvOption, CopyLegacyOption, CopyOption, Ident};
use futures::SinkExt;
use linkage_postgres::name_of;
use pgwire::api::portal::Format;
use pgwire::error::{PgWireError, PgWireResult};
use pgwire::messages::PgWireBackendMessage as BackendMessage;
use pgwire::messages::copy::{CopyData, CopyDone, CopyOutResponse};
use pgwire::messages::data::DataRow;

use super::errors::client_error;
use super::rows::{Columns, RowStream};
use super::socket::Socket;

/// The signature, no flags, and no extension.
const BINARY_HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
const BINARY_TRAILER: &[u8] = b"\xff\xff";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Text,
    Csv,
    Binary,
}

pub struct CopyFormat {
    kind: Kind,
    has_header: bool,
    delimiter: char,
    null: String,
    quote: char,
    escape: char,
    /// The columns whose values CSV always quotes.
    quoted: Vec<usize>,
}

fn refused(option: impl std::fmt::Display) -> PgWireError {
    client_error("0A000", format!("COPY TO STDOUT does not take {option}"))
}

impl CopyFormat {
    pub fn new(options: &[CopyOption], legacy: &[CopyLegacyOption], columns: &Columns) -> PgWireResult<Self> {
        let (mut kind, mut has_header, mut quoted) = (Kind::Text, false, Vec::new());
        let (mut delimiter, mut null, mut quote, mut escape) = (None, None, '"', None);
        for option in options.iter().cloned().chain(modernised(legacy)?) {
            match &option {
                CopyOption::Format(name) => {
                    let kinds = [("text", Kind::Text), ("csv", Kind::Csv), ("binary", Kind::Binary)];
                    kind =
                        kinds.into_iter().find(|(known, _)| *known == name_of(name)).ok_or_else(|| refused(&option))?.1;
                }
                CopyOption::Header(wanted) => has_header = *wanted,
                CopyOption::Delimiter(letter) => delimiter = Some(*letter),
                CopyOption::Null(text) => null = Some(text.clone()),
                CopyOption::Quote(letter) => quote = *letter,
                CopyOption::Escape(letter) => escape = Some(*letter),
                CopyOption::ForceQuote(names) => {
                    let place = |name: &Ident| columns.iter().position(|column| column.name == name_of(name));
                    quoted = names.iter().map(place).collect::<Option<_>>().ok_or_else(|| refused(&option))?;
                }
                CopyOption::Encoding(name) if ["utf8", "utf-8"].contains(&&*name.to_lowercase()) => {}
                _ => return Err(refused(option)),
            }
        }
        let (usual_delimiter, usual_null) = if kind == Kind::Csv { (',', "") } else { ('\t', "\\N") };
        let (delimiter, null) = (delimiter.unwrap_or(usual_delimiter), null.unwrap_or(usual_null.to_owned()));
        Ok(Self { kind, has_header, delimiter, null, quote, escape: escape.unwrap_or(quote), quoted })
    }

    /// Sends all rows, and returns how many they were.
    pub async fn send(&self, mut rows: RowStream, socket: &mut impl Socket) -> PgWireResult<usize> {
        let (is_binary, width) = (self.kind == Kind::Binary, rows.columns.len());
        let response = CopyOutResponse::new(is_binary.into(), width as i16, vec![is_binary.into(); width]);
        socket.feed(BackendMessage::CopyOutResponse(response)).await?;
        let message = |bytes: Vec<u8>| BackendMessage::CopyData(CopyData::new(bytes.into()));
        if self.has_header && !is_binary {
            let names = rows.columns.iter().map(|column| Some(column.name.as_str()));
            socket.feed(message(self.line(names.collect(), &[]).into())).await?;
        }
        // Clients expect the binary header in one message with what follows it.
        let (mut header, mut sent) = (BINARY_HEADER, 0);
        let format = if is_binary { Format::UnifiedBinary } else { Format::UnifiedText };
        while let Some(encoded) = rows.next(usize::MAX, &format).await? {
            sent += encoded.len();
            for row in encoded {
                let bytes = match is_binary {
                    true => [std::mem::take(&mut header), &row.field_count.to_be_bytes(), &row.data].concat(),
                    false => self.line(cells(&row), &self.quoted).into(),
                };
                socket.feed(message(bytes)).await?;
            }
        }
        if is_binary {
            socket.feed(message([header, BINARY_TRAILER].concat())).await?;
        }
        socket.feed(BackendMessage::CopyDone(CopyDone::new())).await?;
        Ok(sent)
    }

    fn line(&self, cells: Vec<Option<&str>>, quoted: &[usize]) -> String {
        let mut line = String::new();
        for (place, cell) in cells.into_iter().enumerate() {
            line.extend((place > 0).then_some(self.delimiter));
            match cell {
                None => line += &self.null,
                Some(text) if self.kind == Kind::Csv => self.push_csv(&mut line, text, quoted.contains(&place)),
                Some(text) => self.push_text(&mut line, text),
            }
        }
        line + "\n"
    }

    fn push_text(&self, line: &mut String, text: &str) {
        const ESCAPES: [(char, char); 7] =
            [('\\', '\\'), ('\n', 'n'), ('\r', 'r'), ('\t', 't'), ('\u{8}', 'b'), ('\u{b}', 'v'), ('\u{c}', 'f')];
        for letter in text.chars() {
            match ESCAPES.into_iter().chain([(self.delimiter, self.delimiter)]).find(|(special, _)| *special == letter)
            {
                Some((_, written)) => line.extend(['\\', written]),
                None => line.push(letter),
            }
        }
    }

    /// A text that reads like NULL, or like the end of the data, is quoted too.
    fn push_csv(&self, line: &mut String, text: &str, is_forced: bool) {
        if !is_forced && text != self.null && text != "\\." && !text.contains([self.delimiter, self.quote, '\n', '\r'])
        {
            return *line += text;
        }
        line.push(self.quote);
        for letter in text.chars() {
            line.extend([self.quote, self.escape].contains(&letter).then_some(self.escape).into_iter().chain([letter]));
        }
        line.push(self.quote);
    }
}

/// Splits a row of texts. Each is preceded by its length, which is -1 for NULL.
fn cells(row: &DataRow) -> Vec<Option<&str>> {
    let mut rest = &row.data[..];
    let cell = |_| {
        let length = usize::try_from(rest.get_i32()).ok()?;
        str::from_utf8(rest.split_off(..length)?).ok()
    };
    (0..row.field_count).map(cell).collect()
}

/// Translates the options that are written without parentheses.
fn modernised(legacy: &[CopyLegacyOption]) -> PgWireResult<Vec<CopyOption>> {
    let mut options = Vec::new();
    for option in legacy {
        match option {
            CopyLegacyOption::Binary => options.push(CopyOption::Format("binary".into())),
            CopyLegacyOption::Header => options.push(CopyOption::Header(true)),
            CopyLegacyOption::Delimiter(letter) => options.push(CopyOption::Delimiter(*letter)),
            CopyLegacyOption::Null(text) => options.push(CopyOption::Null(text.clone())),
            CopyLegacyOption::Csv(details) => {
                options.push(CopyOption::Format("csv".into()));
                options.extend(details.iter().cloned().map(|detail| match detail {
                    CopyLegacyCsvOption::Header => CopyOption::Header(true),
                    CopyLegacyCsvOption::Quote(letter) => CopyOption::Quote(letter),
                    CopyLegacyCsvOption::Escape(letter) => CopyOption::Escape(letter),
                    CopyLegacyCsvOption::ForceQuote(names) => CopyOption::ForceQuote(names),
                    CopyLegacyCsvOption::ForceNotNull(names) => CopyOption::ForceNotNull(names),
                }));
            }
            other => return Err(refused(other)),
        }
    }
    Ok(options)
}
