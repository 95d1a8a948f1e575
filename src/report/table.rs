//! One table for two readers: aligned and rounded for people, or as CSV with every digit.

use super::{Format, figure};
use crate::trace::{Clock, push_decimals, push_exact};
use std::borrow::Cow;
use std::io::{self, Write};
use std::ops::Range;
use unicode_width::UnicodeWidthStr;

/// Rows that are held back to find the widths of the columns. Later rows widen them as they need.
const MEASURED_ROWS: usize = 2000;
/// CSV is written in batches of this size.
const HELD_BYTES: usize = 1 << 16;

#[derive(Clone)]
pub enum Cell<'a> {
    Empty,
    Text(Cow<'a, str>),
    Count(usize),
    /// A value and its error.
    Figure(f64, f64),
    Probability(f64),
    /// A model time and its error.
    Time(&'a Clock, f64, f64),
}

impl<'a> Cell<'a> {
    pub fn text(text: impl Into<Cow<'a, str>>) -> Cell<'a> {
        Cell::Text(text.into())
    }

    /// How typical a stroke is.
    pub fn score(score: Option<f64>) -> Cell<'a> {
        score.map_or(Cell::Empty, |score| Cell::Figure(score, 0.01))
    }

    /// As people are shown it.
    pub fn rounded(&self) -> String {
        let mut text = String::new();
        self.push_rounded(&mut text);
        text
    }

    fn push_rounded(&self, text: &mut String) {
        match self {
            Cell::Empty => {}
            Cell::Text(own) => text.push_str(&printable(own)),
            Cell::Count(count) => push_decimals(text, *count as f64, 0),
            Cell::Figure(value, error) => figure::push_rounded(text, *value, *error),
            Cell::Probability(p) => text.push_str(&figure::probability(*p)),
            Cell::Time(clock, time, error) => clock.push_roughly(text, *time, *error),
        }
    }
}

pub struct Table<'a> {
    out: &'a mut dyn Write,
    is_csv: bool,
    /// Until it is written.
    header: Option<Vec<String>>,
    /// The cells that are not written yet, row by row, and their text.
    held: Vec<Aligned>,
    text: String,
    line: Vec<u8>,
    /// For each column, the widths left and right of where it is aligned.
    widths: Vec<(usize, usize)>,
}

/// A part of a text, with its widths left and right of where it lines up: a number's point, or a word's start.
struct Aligned(Range<usize>, (usize, usize));

impl<'a> Table<'a> {
    pub fn new(
        out: &'a mut dyn Write,
        format: Format,
        header: impl IntoIterator<Item = impl Into<String>>,
    ) -> Table<'a> {
        let header: Vec<String> = header.into_iter().map(Into::into).collect();
        let widths = vec![(0, 0); header.len()];
        let (held, text, line) = Default::default();
        Table { out, is_csv: format == Format::Csv, header: Some(header), held, text, line, widths }
    }

    /// Adds a row, with empty cells after those given.
    pub fn row<'c>(&mut self, cells: impl IntoIterator<Item = Cell<'c>>) -> io::Result<()> {
        if self.is_csv {
            if self.header.is_some() || self.text.len() > HELD_BYTES {
                self.write_held()?;
            }
            push_csv(&mut self.text, cells.into_iter(), self.widths.len());
            return Ok(());
        }
        let cells = cells.into_iter().chain(std::iter::repeat(Cell::Empty));
        for (cell, (left, right)) in cells.zip(&mut self.widths) {
            let aligned = Aligned::new(&cell, &mut self.text);
            (*left, *right) = (aligned.1.0.max(*left), aligned.1.1.max(*right));
            self.held.push(aligned);
        }
        let is_measured = self.header.is_none() || self.held.len() == MEASURED_ROWS * self.widths.len();
        if is_measured { self.write_held() } else { Ok(()) }
    }

    /// Adds all rows, and ends the table.
    pub fn fill<'c>(
        mut self,
        rows: impl IntoIterator<Item = impl IntoIterator<Item = Cell<'c>>>,
    ) -> io::Result<()> {
        rows.into_iter().try_for_each(|row| self.row(row))?;
        self.flush()
    }

    /// Writes out every row so far. A table must end with this.
    pub fn flush(&mut self) -> io::Result<()> {
        self.write_held()?;
        self.out.flush()
    }

    fn write_held(&mut self) -> io::Result<()> {
        match self.header.take() {
            Some(header) if self.is_csv => {
                push_csv(&mut self.text, header.into_iter().map(Cell::text), self.widths.len());
            }
            Some(header) => self.write_header(&header)?,
            None => {}
        }
        if self.is_csv {
            self.out.write_all(self.text.as_bytes())?;
        }
        for row in self.held.chunks(self.widths.len().max(1)) {
            let padded = row.iter().zip(&self.widths).map(|(Aligned(text, own), &(left, right))| {
                (left - own.0, &self.text[text.clone()], right - own.1)
            });
            write_padded(self.out, &mut self.line, padded)?;
        }
        self.held.clear();
        self.text.clear();
        Ok(())
    }

    fn write_header(&mut self, header: &[String]) -> io::Result<()> {
        let padded = header.iter().zip(&mut self.widths).map(|(name, (left, right))| {
            let is_numeric = *left > 0;
            let lack = name.width().saturating_sub(*left + *right);
            if is_numeric {
                *left += lack
            } else {
                *right += lack
            }
            let spare = *left + *right - name.width();
            if is_numeric { (spare, name.as_str(), 0) } else { (0, name.as_str(), spare) }
        });
        write_padded(self.out, &mut self.line, padded)
    }
}

impl Aligned {
    /// Adds the cell to the text.
    fn new(cell: &Cell, text: &mut String) -> Aligned {
        let is_number = match cell {
            Cell::Text(_) => false,
            Cell::Time(clock, time, _) => clock.number(*time).is_some(),
            _ => true,
        };
        let start = text.len();
        cell.push_rounded(text);
        let own = &text[start..];
        let point = || own.bytes().position(|byte| byte == b'.' || byte == b'e').unwrap_or(own.len());
        let left = if is_number { point() } else { 0 };
        Aligned(start..text.len(), (left, if own.is_ascii() { own.len() } else { own.width() } - left))
    }
}

/// Text from a log, with nothing in it that a terminal would obey.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_plain = text.bytes().fold(true, |is_plain, byte| is_plain & (b' '..=b'~').contains(&byte));
    if !is_plain && text.contains(char::is_control) {
        text.replace(char::is_control, "\u{fffd}").into()
    } else {
        text.into()
    }
}

fn write_padded<'c>(
    out: &mut dyn Write,
    line: &mut Vec<u8>,
    cells: impl Iterator<Item = (usize, &'c str, usize)>,
) -> io::Result<()> {
    line.clear();
    let mut gap = 0;
    for (before, text, after) in cells {
        line.resize(line.len() + gap + before, b' ');
        line.extend_from_slice(text.as_bytes());
        gap = after + 2;
    }
    line.truncate(line.trim_ascii_end().len());
    line.push(b'\n');
    out.write_all(line)
}

/// Adds a line of `width` cells.
#[inline]
fn push_csv<'c>(line: &mut String, cells: impl Iterator<Item = Cell<'c>>, width: usize) {
    let mut count = 0;
    cells.for_each(|cell| {
        match cell {
            Cell::Text(text) => line.push_str(&csv_text(text)),
            Cell::Count(count) => push_exact(line, count as f64),
            Cell::Figure(value, _) | Cell::Probability(value) if !value.is_nan() => push_exact(line, value),
            Cell::Time(clock, time, _) => match clock.number(time) {
                Some(number) => push_exact(line, number),
                None => line.push_str(&csv_text(clock.show(time).into())),
            },
            _ => {}
        }
        count += 1;
        line.push(if count < width { ',' } else { '\n' });
    });
    debug_assert!(count <= width);
    (count + 1..=width).for_each(|count| line.push(if count < width { ',' } else { '\n' }));
}

/// Quoted where it must be, and with an apostrophe before what a spreadsheet would run as a formula.
fn csv_text(mut text: Cow<str>) -> Cow<str> {
    if text.starts_with(['=', '+', '-', '@', '\t', '\r']) && text != "-" && text.parse::<f64>().is_err() {
        text.to_mut().insert(0, '\'');
    }
    if text.contains([',', '"', '\n', '\r']) {
        format!("\"{}\"", text.replace('"', "\"\"")).into()
    } else {
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(format: Format) -> String {
        let mut out = Vec::new();
        let mut table = Table::new(&mut out, format, ["id", "value"]);
        table.row([Cell::text("=1+1"), Cell::Figure(1234.5678, 0.1)]).unwrap();
        table.row([Cell::text("a, \"日\"\n"), Cell::Figure(0.25, 0.001)]).unwrap();
        table.flush().unwrap();
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn text_lines_up_at_the_point() {
        assert_eq!(
            written(Format::Text),
            "id           value\n=1+1      1234.6\na, \"日\"\u{fffd}     0.250\n"
        );
    }

    #[test]
    fn csv_keeps_every_digit_and_text_as_text() {
        assert_eq!(written(Format::Csv), "id,value\n'=1+1,1234.5678\n\"a, \"\"日\"\"\n\",0.25\n");
    }
}
