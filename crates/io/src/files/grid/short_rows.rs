//! Rows of a CSV file that have fewer values than its header. Many programs end a row after its last value, but so
//! does a download that broke off.

use crate::error::{Result, invalid};
use linkage_engine::runtime::{Code, Message};

#[derive(Default)]
pub struct ShortRows {
    count: u64,
    /// The line of the first short row, and its number of values.
    first: Option<(u64, usize)>,
    has_split_row: bool,
}

impl ShortRows {
    /// Takes in each row below the header, which has `width` names.
    pub fn add(&mut self, line: u64, values: usize, width: usize) {
        self.has_split_row |= values > 1;
        if values < width {
            self.count += 1;
            self.first.get_or_insert((line, values));
        }
    }

    /// `open_line` is the file's last line if no line break ends it.
    pub fn judge(&self, width: usize, open_line: Option<u64>, warnings: &mut Vec<Message>) -> Result<()> {
        let Some((line, values)) = self.first else { return Ok(()) };
        let row = format!("line {line} has {values} of the header's {width} values");
        if open_line == Some(line) {
            invalid!("it looks cut off: the last {row}, and no line break ends it");
        } else if !self.has_split_row && self.count > 1 {
            invalid!("{row}, and no row has more. Do the rows have another delimiter?");
        }
        let others = if self.count > 1 { format!(", and {} rows in all are short", self.count) } else { String::new() };
        warnings.push(Message::new(
            Code::ShortRows,
            format!("{row}{others}. The missing ones at the end were read as gaps"),
        ));
        Ok(())
    }
}
