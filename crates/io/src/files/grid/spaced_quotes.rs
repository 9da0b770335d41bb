//! Drops the spaces around a quoted value, as in `1, "Meier, Ann"`. A CSV parser takes a quote for one only if it is the
//! first character of its cell.

use std::io::{self, BufRead, Cursor, Read};

use super::row::MAX_ROW_BYTES;

const CHUNK_BYTES: usize = 1 << 15;

pub struct SpacedQuoteTrimmer<R> {
    inner: R,
    delimiter: u8,
    /// Whole lines that have been read, the first of which starts a row.
    lines: Vec<u8>,
    trimmed: Cursor<Vec<u8>>,
}

impl<R: BufRead> SpacedQuoteTrimmer<R> {
    pub fn new(inner: R, delimiter: u8) -> Self {
        Self { inner, delimiter, lines: Vec::new(), trimmed: Cursor::default() }
    }

    /// Returns `false` at the end of the file, and where the row is too long to be one.
    fn read_line(&mut self) -> io::Result<bool> {
        let room = MAX_ROW_BYTES.saturating_sub(self.lines.len()) as u64;
        Ok(self.inner.by_ref().take(room).read_until(b'\n', &mut self.lines)? > 0)
    }

    /// Returns the position after the quote that closes the one at `opening`.
    fn quoted_end(&mut self, opening: usize) -> io::Result<Option<usize>> {
        let mut next = opening + 1;
        loop {
            match self.lines[next..].iter().position(|&byte| byte == b'"').map(|distance| next + distance + 1) {
                Some(after) if self.lines.get(after) == Some(&b'"') => next = after + 1,
                Some(after) => return Ok(Some(after)),
                None => {
                    next = self.lines.len();
                    if !self.read_line()? {
                        return Ok(None);
                    }
                }
            }
        }
    }

    /// Copies the cell that begins at `start` with what ends it, and returns where the next one begins.
    fn trim_cell(&mut self, start: usize) -> io::Result<usize> {
        let after_spaces =
            |lines: &[u8], from: usize| from + lines[from..].iter().take_while(|&&byte| byte == b' ').count();
        let (first, mut unquoted, ends) = (after_spaces(&self.lines, start), start, [self.delimiter, b'\n']);
        if self.lines.get(first) == Some(&b'"')
            && let Some(end) = self.quoted_end(first)?
        {
            let next = after_spaces(&self.lines, end);
            // After a space, quotes that do not hold the whole cell are a part of its text.
            if first == start || self.lines.get(next).is_none_or(|byte| ends.contains(byte)) {
                self.trimmed.get_mut().extend(&self.lines[first..end]);
                unquoted = if first == start { end } else { next };
            }
        }
        let rest = &self.lines[unquoted..];
        let len = rest.iter().position(|byte| ends.contains(byte)).map_or(rest.len(), |last| last + 1);
        self.trimmed.get_mut().extend(&rest[..len]);
        Ok(unquoted + len)
    }

    fn refill(&mut self) -> io::Result<()> {
        self.trimmed.get_mut().clear();
        self.trimmed.set_position(0);
        while self.trimmed.get_ref().len() < CHUNK_BYTES && self.read_line()? {
            let mut start = 0;
            if self.lines.contains(&b'"') {
                while start < self.lines.len() {
                    start = self.trim_cell(start)?;
                }
            }
            self.trimmed.get_mut().extend(&self.lines[start..]);
            self.lines.clear();
        }
        Ok(())
    }
}

impl<R: BufRead> Read for SpacedQuoteTrimmer<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.trimmed.fill_buf()?.is_empty() {
            self.refill()?;
        }
        self.trimmed.read(out)
    }
}
