//! Bytes to records of fields.
//!
//! The `csv` crate cannot serve here: its line numbers drift over blank lines, it knows neither runs of blanks
//! as a separator nor padding before a quote, and it cannot read one line again with another separator.

use super::error::Fault;
use super::fields::{Fields, Record};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use std::io::{self, Read};

const BLOCK: usize = 1 << 16;
const LONGEST_RECORD: usize = 1 << 22;

pub struct Records<'a> {
    text: Box<dyn Read + Send + 'a>,
    buffer: Vec<u8>,
    cursor: Cursor,
    exhausted: bool,
}

/// A place in a text, between two records.
#[derive(Default)]
pub struct Cursor {
    pub position: usize,
    /// The number of the last line taken.
    pub line: u32,
    /// Whether that line ended in a carriage return, whose line feed may not have arrived yet.
    after_return: bool,
    fields: Fields,
}

impl<'a> Records<'a> {
    /// The first line of `bytes` gets the number after `lines_before`.
    pub fn new(bytes: Box<dyn Read + Send + 'a>, lines_before: u32) -> Result<Records<'a>, Fault> {
        let bytes = unzip(bytes).map_err(unreadable)?;
        Ok(Records {
            text: Box::new(DecodeReaderBytesBuilder::new().build(bytes)),
            buffer: Vec::new(),
            cursor: Cursor::at(0, lines_before),
            exhausted: false,
        })
    }

    pub fn lines_taken(&self) -> u32 {
        self.cursor.line
    }

    /// The next line as it stands, without taking it.
    pub fn peek_line(&mut self) -> Result<Option<&[u8]>, Fault> {
        loop {
            self.cursor.skip_line_feed(&self.buffer);
            let length = memchr::memchr2(b'\n', b'\r', &self.buffer[self.cursor.position..]);
            if length.is_some() || self.exhausted {
                let rest = &self.buffer[self.cursor.position..];
                return Ok((!rest.is_empty()).then(|| &rest[..length.unwrap_or(rest.len())]));
            }
            self.fill()?;
        }
    }

    pub fn skip_line(&mut self) -> Result<(), Fault> {
        if let Some(length) = self.peek_line()?.map(<[u8]>::len) {
            self.cursor.take(&self.buffer, length, 0);
        }
        Ok(())
    }

    /// The next record, if all of it has arrived.
    #[inline(always)]
    pub fn next(&mut self, separator: u8) -> Option<Record<'_>> {
        self.cursor.next(&self.buffer, separator)
    }

    /// The text that has arrived, and the place of the next record in it.
    pub fn block(&mut self) -> (&[u8], &mut Cursor) {
        (&self.buffer, &mut self.cursor)
    }

    /// Waits for more text. False at the end of the file.
    pub fn fill(&mut self) -> Result<bool, Fault> {
        self.fill_up(0)
    }

    /// The same, but it waits for at least this many bytes unless the file ends first.
    pub fn fill_up(&mut self, least: usize) -> Result<bool, Fault> {
        self.buffer.drain(..std::mem::take(&mut self.cursor.position));
        let (kept, line) = (self.buffer.len(), self.cursor.line.saturating_add(1));
        if kept > LONGEST_RECORD || (self.exhausted && kept > 0) {
            let message = match self.buffer.contains(&b'"') {
                true => "a quote opens here and is never closed".to_string(),
                false => format!("this line is longer than {} MB", LONGEST_RECORD >> 20),
            };
            return Err(Fault::new(message).at(line));
        }
        if self.exhausted {
            return Ok(false);
        }
        let count = if least > 0 {
            self.text.by_ref().take(least as u64).read_to_end(&mut self.buffer)
        } else {
            self.buffer.resize(kept + BLOCK, 0);
            self.text.read(&mut self.buffer[kept..]).inspect(|count| self.buffer.truncate(kept + count))
        };
        self.exhausted = count.map_err(|error| unreadable(error).at(line))? == 0;
        if self.exhausted && kept > 0 {
            self.buffer.push(b'\n');
        }
        Ok(true)
    }
}

impl Cursor {
    /// At the start of a line, with this many before it.
    pub fn at(position: usize, line: u32) -> Cursor {
        Cursor { position, line, ..Cursor::default() }
    }

    /// The next record, if all of it is in the text.
    #[inline(always)]
    pub fn next<'t>(&'t mut self, text: &'t [u8], separator: u8) -> Option<Record<'t>> {
        self.skip_line_feed(text);
        let (start, line) = (self.position, self.line.saturating_add(1));
        let length = self.fields.split(&text[start..], separator)?;
        self.take(text, length, self.fields.inner_lines);
        Some(self.fields.record(&text[start..], line))
    }

    #[inline(always)]
    pub fn skip_line_feed(&mut self, text: &[u8]) {
        if self.after_return && self.position < text.len() {
            self.position += usize::from(text[self.position] == b'\n');
            self.after_return = false;
        }
    }

    /// Moves past `length` bytes and the line end that follows them.
    #[inline(always)]
    fn take(&mut self, text: &[u8], length: usize, inner_lines: u32) {
        self.after_return = text[self.position + length] == b'\r';
        self.position += length + 1;
        self.line = self.line.saturating_add(1 + inner_lines);
    }
}

fn unzip<'a>(mut bytes: Box<dyn Read + Send + 'a>) -> io::Result<Box<dyn Read + Send + 'a>> {
    let mut magic = Vec::new();
    bytes.by_ref().take(2).read_to_end(&mut magic)?;
    let zipped = magic == [0x1f, 0x8b];
    let whole = io::Cursor::new(magic).chain(bytes);
    Ok(if zipped { Box::new(MultiGzDecoder::new(whole)) } else { Box::new(whole) })
}

fn unreadable(error: io::Error) -> Fault {
    Fault::new(format!("cannot be read: {error}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::trace::fields::BLANKS;
    use proptest::prelude::*;

    /// Hands out one byte at a time, as a slow pipe may.
    struct Trickle<'a>(&'a [u8]);

    impl Read for Trickle<'_> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            self.0.by_ref().take(1).read(buffer)
        }
    }

    fn read_all(text: &[u8], separator: u8) -> Vec<(u32, Vec<String>)> {
        let (mut records, mut all) = (Records::new(Box::new(Trickle(text)), 0).unwrap(), Vec::new());
        while records.fill().unwrap() {
            while let Some(record) = records.next(separator) {
                let fields = record.iter().map(|field| String::from_utf8_lossy(field).into_owned());
                all.push((record.line, fields.collect()));
            }
        }
        all
    }

    #[test]
    fn lines_are_counted_through_every_kind_of_break() {
        let records = read_all(b"a\r\n\r\n\"b\r\nc\nd\"\re\nf", b',');
        assert_eq!(records.iter().map(|record| record.0).collect::<Vec<_>>(), [1, 2, 3, 6, 7]);
    }

    #[test]
    fn blanks_keep_a_stamp_whole() {
        assert_eq!(
            read_all(b"  2024-01-02 03:04 \t Ok \"a b\"", BLANKS)[0].1,
            ["2024-01-02 03:04", "Ok", "a b"]
        );
    }

    proptest! {
        #[test]
        fn reads_what_the_csv_crate_writes(
            table in prop::collection::vec(prop::collection::vec("[a1 ,;\"\r\né]{0,6}", 3), 0..6),
        ) {
            let mut writer = csv::Writer::from_writer(Vec::new());
            table.iter().for_each(|row| writer.write_record(row).unwrap());
            let read = read_all(&writer.into_inner().unwrap(), b',');
            let trimmed: Vec<Vec<_>> = table.iter().map(|row| row.iter().map(|cell| cell.trim()).collect()).collect();
            prop_assert_eq!(read.into_iter().map(|record| record.1).collect::<Vec<_>>(), trimmed);
        }
    }
}
