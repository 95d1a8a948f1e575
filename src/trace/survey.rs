//! A look at a table for which there is no model yet: what does each column hold?

use super::cell::{self, is_missing};
use super::error::Fault;
use super::fields::{SEPARATORS, split_line};
use super::moment::{MICROS, Moments};
use super::records::Records;
use super::{Error, Files, Options, Source};
use crate::net::Net;
use std::io::Read;

/// The lines from which the separator and the header are judged.
const SAMPLE_LINES: usize = 100;
const MOST_BYTES: u64 = 1 << 25;

/// The start of a table, column by column.
pub struct Survey {
    pub columns: Vec<SurveyedColumn>,
    pub has_header: bool,
    /// Whether the table goes on beyond what was looked at.
    pub is_cut: bool,
}

pub struct SurveyedColumn {
    pub header: String,
    /// One for each row; `None` where it is empty.
    pub cells: Vec<Option<String>>,
    /// The same as numbers or as seconds, if nearly all filled cells are such. NaN stands for the others.
    pub values: Option<Vec<f64>>,
    pub has_stamps: bool,
}

impl Survey {
    pub fn of(source: Source) -> Result<Survey, Error> {
        let mut files = Files::default();
        files.add(source.name, 0);
        Survey::read(source.bytes).map_err(|fault| fault.locate(&files))
    }

    fn read<'a>(bytes: Box<dyn Read + Send + 'a>) -> Result<Survey, Fault> {
        let mut records = Records::new(bytes, 0)?;
        let mut lines = Vec::new();
        while lines.len() < SAMPLE_LINES
            && let Some(line) = records.peek_line()?
        {
            lines.push(line.to_vec());
            records.skip_line()?;
        }
        let (separator, mut rows) = split_alike(&lines);
        let mut size = 0;
        loop {
            while let Some(record) = records.next(separator) {
                size += record.iter().map(|field| field.len() as u64 + 1).sum::<u64>();
                rows.push(record.iter().map(<[u8]>::to_vec).collect());
            }
            if size > MOST_BYTES || !records.fill()? {
                return Survey::from_rows(&rows, size > MOST_BYTES);
            }
        }
    }

    fn from_rows(rows: &[Vec<Vec<u8>>], is_cut: bool) -> Result<Survey, Fault> {
        let first = rows.first().ok_or_else(|| Fault::new("the log is empty"))?;
        let moments = Moments::new(&Net::default(), &Options::default());
        let has_header = !first.iter().any(|field| moments.accepts(field));
        let rows = rows
            .iter()
            .filter(|row| !(has_header && *row == first) && row.iter().any(|cell| !cell.is_empty()));
        let text = |cell: &[u8]| String::from_utf8_lossy(cell).into_owned();
        let column = |index: usize| {
            let cells = rows
                .clone()
                .map(|row| row.get(index).filter(|cell| !is_missing(cell)).map(|cell| text(cell)));
            let header = if has_header { text(&first[index]) } else { String::new() };
            SurveyedColumn::new(header, cells.collect(), moments.clone())
        };
        let mut columns: Vec<_> = (0..first.len()).map(column).collect();
        add_dates(&mut columns);
        Ok(Survey { columns, has_header, is_cut })
    }
}

impl SurveyedColumn {
    fn new(header: String, cells: Vec<Option<String>>, mut moments: Moments) -> SurveyedColumn {
        let sample: Vec<&String> = cells.iter().flatten().take(SAMPLE_LINES).collect();
        let nearly_all = |fits: &dyn Fn(&[u8]) -> bool| {
            10 * sample.iter().filter(|cell| fits(cell.as_bytes())).count() > 9 * sample.len()
        };
        let has_numbers = nearly_all(&|cell| cell::number(cell).is_some());
        let has_stamps = !has_numbers && nearly_all(&|cell| moments.accepts(cell));
        let value = |cell: &Option<String>| match cell.as_deref().map(str::as_bytes) {
            Some(cell) if has_stamps => {
                moments.read(cell, 0).map_or(f64::NAN, |moment| moment.ticks / MICROS)
            }
            cell => cell.and_then(cell::number).unwrap_or(f64::NAN),
        };
        let values = (has_numbers || has_stamps).then(|| cells.iter().map(value).collect());
        SurveyedColumn { header, cells, values, has_stamps }
    }
}

/// Adds the days of a `date` column to each column that has only times of day.
fn add_dates(columns: &mut [SurveyedColumn]) {
    let dates = columns.iter().find(|column| column.has_stamps && cell::fold(&column.header) == "date");
    let Some(days) = dates.and_then(|column| column.values.clone()) else { return };
    let is_clock = |column: &&mut SurveyedColumn| {
        column.cells.iter().flatten().all(|it| cell::is_time_of_day(it.as_bytes()))
    };
    for times in columns.iter_mut().filter(is_clock).filter_map(|column| column.values.as_mut()) {
        times.iter_mut().zip(&days).for_each(|(time, day)| *time += day);
    }
}

/// The separator that gives the most lines one width, and the lines from the first full one of that width on.
fn split_alike(lines: &[Vec<u8>]) -> (u8, Vec<Vec<Vec<u8>>>) {
    let attempts = SEPARATORS.map(|separator| {
        let rows: Vec<_> = lines.iter().map(|line| split_line(line, separator)).collect();
        let count = |width: usize| rows.iter().filter(|row| row.len() == width).count();
        let width = rows.iter().map(Vec::len).filter(|&width| width > 1).max_by_key(|&width| count(width));
        let share = width.map_or(0, |width| (4 * count(width)).div_ceil(lines.len()));
        (share, separator, width.unwrap_or(1), rows)
    });
    let best = attempts.iter().map(|attempt| attempt.0).max().filter(|&share| share > 1);
    let chosen = attempts.into_iter().find(|attempt| best.is_none_or(|best| attempt.0 == best));
    let (_, separator, width, mut rows) = chosen.expect("the best attempt is one of them");
    let is_full = |row: &Vec<Vec<u8>>| {
        row.len() == width
            && 2 * row.iter().filter(|field| !field.is_empty()).count() > width
            && !row[0].starts_with(b"# ")
    };
    rows.drain(..rows.iter().position(is_full).unwrap_or(rows.len()));
    (separator, rows)
}
