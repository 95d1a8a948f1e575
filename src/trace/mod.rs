//! Logs: a reader turns a table into rows bound to a model.
//!
//! Bytes become records, records become entries (rows with the log's own times, in the file's order), and a
//! timeline turns entries in order of time into [`Rows`]. [`read`] sorts in between; a [`Stream`] does not.

mod cell;
mod clock;
mod decimal;
mod entries;
mod error;
mod fields;
mod header;
mod moment;
mod parser;
mod pattern;
mod reader;
mod records;
mod rows;
mod slices;
mod stroke;
mod survey;
mod timeline;
mod vocabulary;
mod wanted;
mod writer;

pub use cell::fold;
pub use clock::Clock;
pub use decimal::{push_decimals, push_exact};
pub use error::{Error, Location, Note};
use jiff::tz::TimeZone;
pub use reader::{Chunk, Log, Source, Stream, read, read_alike};
pub use rows::{Row, Rows};
pub use survey::{Survey, SurveyedColumn};
pub use timeline::{epoch_unit, may_be_day_number};
pub use vocabulary::matches;
pub use writer::Writer;

/// One run of the system, as it was logged.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    /// Its value in the `by` column, or else its file's name.
    pub id: String,
    /// Its cells in the columns of [`Options::labels`].
    pub labels: Vec<String>,
    pub opening: Opening,
    /// In order of time. `--end` adds a last row that holds only a time.
    pub rows: Rows,
    /// Turns model time back into the log's own.
    pub clock: Clock,
    pub files: Files,
}

impl Trace {
    /// The time of its last row, or 0 if it has none.
    pub fn end(&self) -> f64 {
        self.rows.times().last().copied().unwrap_or(0.0)
    }

    /// A copy whose first row is at time 0, so that smoothing it gives the state there too.
    pub fn with_row_at_zero(&self) -> Trace {
        let mut rows = self.rows.empty();
        if let Some(first) = self.rows.iter().next().filter(|first| first.time > 0.0) {
            rows.push_bare(0.0, first.inputs);
        }
        rows.append(&self.rows);
        Trace { rows, opening: self.opening, ..Trace::default() }
    }

    /// The rows that reports list, with their indices: those of the log itself, and the last.
    pub fn listed_rows(&self) -> impl Iterator<Item = (usize, Row<'_>)> {
        self.rows.iter().enumerate().filter(|(index, row)| row.line > 0 || index + 1 == self.rows.len())
    }
}

/// Where model time 0 lies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Opening {
    /// At a known instant, no later than the first row.
    #[default]
    AtZero,
    /// At the first row, whose event is taken as given and not scored.
    AtFirstRow,
}

/// What the command line adds to the model's `log` block.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The header of the column that tells traces apart.
    pub by: Option<String>,
    /// The headers of columns that say what kind of trace a row belongs to. They tell traces apart too.
    pub labels: Vec<String>,
    /// Names in the model (or `time` or `symbol`), and their headers in the log.
    pub headers: Vec<(String, String)>,
    pub start: Option<Start>,
    /// A time in the log's own form.
    pub end: Option<String>,
    /// How to read `01/02/2024`, if the log does not show it.
    pub dates: Option<DateOrder>,
    /// Where stamps without an offset were taken.
    pub zone: Option<TimeZone>,
    /// The unit of times that are plain numbers, if it is not the model's.
    pub unit: Option<crate::net::TimeUnit>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Start {
    FirstRow,
    /// A time in the log's own form.
    At(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

/// The files behind a trace. The lines of joined files are numbered on from one to the next.
#[derive(Clone, Debug, Default)]
pub struct Files(std::sync::Arc<Vec<(String, u32)>>);

impl Files {
    /// The true place of a row's `line`.
    pub fn locate(&self, line: u32) -> Location {
        match self.0.iter().rfind(|(_, lines_before)| *lines_before < line) {
            Some((file, lines_before)) => Location { file: file.clone(), line: Some(line - lines_before) },
            None => {
                Location { file: self.0.first().map(|file| file.0.clone()).unwrap_or_default(), line: None }
            }
        }
    }

    pub fn are_several(&self) -> bool {
        self.0.len() > 1
    }

    /// The file's name, or those of the first and the last.
    pub fn name(&self) -> String {
        match &self.0[..] {
            [(first, _), .., (last, _)] => format!("{first} to {last}"),
            _ => self.locate(0).file,
        }
    }

    fn add(&mut self, name: String, lines_before: u32) {
        std::sync::Arc::make_mut(&mut self.0).push((name, lines_before));
    }
}
