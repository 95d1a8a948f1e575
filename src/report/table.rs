//! One table for two readers: aligned and rounded for people, or as CSV with every digit.

use super::{Format, figure};
use crate::trace::Clock;
use std::borrow::Cow;
use std::io::{self, Write};
use unicode_width::UnicodeWidthStr;

/// Rows that are held back to find the widths of the columns. Later rows widen them as they need.
const MEASURED_ROWS: usize = 2000;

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

    /// As people are shown it.
    pub fn rounded(&self) -> String {
        match self {
            Cell::Empty => String::new(),
            Cell::Text(text) => printable(text).into_owned(),
            Cell::Count(count) => count.to_string(),
            Cell::Figure(value, error) => figure::rounded(*value, *error),
            Cell::Probability(p) => figure::probability(*p),
            Cell::Time(clock, time, error) => clock.show_roughly(*time, *error),
        }
    }
}

pub struct Table<'a> {
    out: &'a mut dyn Write,
    is_csv: bool,
    /// Until it is written.
    header: Option<Vec<String>>,
    held: Vec<Vec<Aligned>>,
    /// For each column, the widths left and right of where it is aligned.
    widths: Vec<(usize, usize)>,
}

/// Text with the position at which it lines up: a number's point, or a word's start.
struct Aligned(String, usize);

impl<'a> Table<'a> {
    pub fn new(
        out: &'a mut dyn Write,
        format: Format,
        header: impl IntoIterator<Item = impl Into<String>>,
    ) -> Table<'a> {
        let header: Vec<String> = header.into_iter().map(Into::into).collect();
        let widths = vec![(0, 0); header.len()];
        Table { out, is_csv: format == Format::Csv, header: Some(header), held: Vec::new(), widths }
    }

    /// Adds a row, with empty cells after those given.
    pub fn row<'c>(&mut self, cells: impl IntoIterator<Item = Cell<'c>>) -> io::Result<()> {
        let cells = cells.into_iter().chain(std::iter::repeat(Cell::Empty)).take(self.widths.len());
        if self.is_csv {
            self.write_held()?;
            return write_csv(self.out, cells);
        }
        let row: Vec<Aligned> = cells.map(Aligned::new).collect();
        for (Aligned(text, at), (left, right)) in row.iter().zip(&mut self.widths) {
            (*left, *right) = (text[..*at].width().max(*left), text[*at..].width().max(*right));
        }
        self.held.push(row);
        if self.header.is_none() || self.held.len() == MEASURED_ROWS { self.write_held() } else { Ok(()) }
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
            Some(header) if self.is_csv => write_csv(self.out, header.into_iter().map(Cell::text))?,
            Some(header) => self.write_header(&header)?,
            None => {}
        }
        for row in std::mem::take(&mut self.held) {
            let cells = row.iter().zip(&self.widths);
            let padded = cells.map(|(Aligned(text, at), &(left, right))| {
                (left - text[..*at].width(), text.as_str(), right - text[*at..].width())
            });
            write_padded(self.out, padded)?;
        }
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
        write_padded(self.out, padded)
    }
}

impl Aligned {
    fn new(cell: Cell) -> Aligned {
        let is_number = match cell {
            Cell::Text(_) => false,
            Cell::Time(clock, time, _) => clock.number(time).is_some(),
            _ => true,
        };
        let text = cell.rounded();
        let at = if is_number { text.find(['.', 'e']).unwrap_or(text.len()) } else { 0 };
        Aligned(text, at)
    }
}

/// Text from a log, with nothing in it that a terminal would obey.
pub fn printable(text: &str) -> Cow<'_, str> {
    if text.contains(char::is_control) {
        text.replace(char::is_control, "\u{fffd}").into()
    } else {
        text.into()
    }
}

fn write_padded<'c>(
    out: &mut dyn Write,
    cells: impl Iterator<Item = (usize, &'c str, usize)>,
) -> io::Result<()> {
    let mut line = String::new();
    for (before, text, after) in cells {
        line.extend(std::iter::repeat_n(' ', before));
        line.push_str(text);
        line.extend(std::iter::repeat_n(' ', after + 2));
    }
    writeln!(out, "{}", line.trim_end())
}

fn write_csv<'c>(out: &mut dyn Write, cells: impl Iterator<Item = Cell<'c>>) -> io::Result<()> {
    for (index, cell) in cells.enumerate() {
        let field = match cell {
            Cell::Text(text) => csv_text(text),
            Cell::Count(count) => count.to_string().into(),
            Cell::Figure(value, _) | Cell::Probability(value) if !value.is_nan() => {
                figure::exact(value).into()
            }
            Cell::Time(clock, time, _) => match clock.number(time) {
                Some(number) => figure::exact(number).into(),
                None => csv_text(clock.show(time).into()),
            },
            _ => "".into(),
        };
        write!(out, "{}{field}", if index == 0 { "" } else { "," })?;
    }
    writeln!(out)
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
