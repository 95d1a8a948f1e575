//! The two ways into a log: all of it at once, or as it arrives.

use super::entries::Entries;
use super::error::{Fault, list, quote};
use super::moment::{MICROS, Notation};
use super::parser::Parser;
use super::records::Records;
use super::slices;
use super::timeline::{Timeline, may_be_day_number};
use super::wanted::carriers;
use super::{Error, Files, Note, Options, Rows, Trace};
use crate::net::Net;
use std::collections::VecDeque;
use std::io::Read;
use std::sync::Arc;

/// A table, plain or gzipped.
pub struct Source<'a> {
    /// What messages call it.
    pub name: String,
    pub bytes: Box<dyn Read + Send + 'a>,
}

impl<'a> Source<'a> {
    pub fn new(name: impl Into<String>, bytes: impl Read + Send + 'a) -> Source<'a> {
        Source { name: name.into(), bytes: Box::new(bytes) }
    }
}

#[derive(Clone, Debug)]
pub struct Log {
    /// At least one, in order of first appearance, each with at least one row.
    pub traces: Vec<Trace>,
    pub notes: Vec<Note>,
}

/// Reads one log, which may be spread over several sources, and sorts each of its traces.
pub fn read<'a>(net: &'a Net, options: &'a Options, sources: Vec<Source<'a>>) -> Result<Log, Error> {
    if let Some(stroke) = &net.layout.stroke {
        return super::stroke::read(net, stroke, options, sources);
    }
    let mut stream = Stream::new(net, options, sources)?;
    let traces = stream.read_whole().map_err(|fault| fault.locate(&stream.files))?;
    Ok(Log { traces, notes: stream.notes() })
}

/// Whether [`read`] makes the same of any log for both nets.
pub fn read_alike(one: &Net, other: &Net) -> bool {
    fn view(net: &Net) -> impl PartialEq {
        let symbols = Vec::from_iter(net.symbols.iter().map(|it| (&it.name.text, &it.spelling)));
        let columns = net.columns.iter().enumerate();
        let columns = Vec::from_iter(columns.map(|(id, it)| (&it.name.text, it.kind, carriers(net, id))));
        let inputs = Vec::from_iter(net.inputs.iter().map(|it| (&it.name.text, it.source)));
        (&net.layout, net.time_unit, net.has_events(), symbols, columns, inputs)
    }
    view(one) == view(other)
}

/// A log that is handed on as it arrives, in constant memory. Its rows must be in order.
pub struct Stream<'a> {
    net: &'a Net,
    options: &'a Options,
    sources: std::vec::IntoIter<Source<'a>>,
    files: Files,
    /// The file being read.
    records: Option<Records<'a>>,
    parser: Parser<'a>,
    /// One for each case that has had an entry.
    timelines: Vec<Option<Timeline<'a>>>,
    /// What has been read but not handed on; an error comes after the rows above it.
    ready: VecDeque<Result<Chunk, Fault>>,
    is_finished: bool,
    /// The time of the first row that was handed on.
    first_time: Option<f64>,
    has_symbols: bool,
    notes: Vec<(u32, String)>,
}

/// Consecutive rows of one trace.
#[derive(Clone, Debug)]
pub struct Chunk {
    /// The index for [`Stream::trace`].
    pub trace: usize,
    pub rows: Rows,
}

impl<'a> Stream<'a> {
    pub fn new(net: &'a Net, options: &'a Options, sources: Vec<Source<'a>>) -> Result<Stream<'a>, Error> {
        let mut files = Files::default();
        files.add(sources.first().map(|source| source.name.clone()).unwrap_or_default(), 0);
        if net.layout.stroke.is_some() {
            let fault = Fault::new("a stroke is resampled as a whole, so it cannot be followed row by row");
            return Err(fault.help("use `vss smooth`").locate(&files));
        }
        Ok(Stream {
            net,
            options,
            sources: sources.into_iter(),
            parser: Parser::new(net, options).map_err(|fault| fault.locate(&files))?,
            files,
            records: None,
            timelines: Vec::new(),
            ready: VecDeque::new(),
            is_finished: false,
            first_time: None,
            has_symbols: false,
            notes: Vec::new(),
        })
    }

    /// All that is known of a chunk's trace, but for its rows.
    pub fn trace(&self, index: usize) -> Trace {
        let id = self.parser.cases[index].id.clone().unwrap_or_else(|| self.files.name());
        let timeline = self.timelines[index].as_ref();
        let (opening, clock) = timeline.map(|it| (it.opening, it.clock.clone())).unwrap_or_default();
        let labels = self.parser.cases[index].labels.clone();
        Trace { id, labels, opening, rows: Rows::new(self.net), clock, files: self.files.clone() }
    }

    /// Whether the next chunk is at hand, so that asking for it will not wait for the source.
    pub fn is_ready(&self) -> bool {
        !self.ready.is_empty()
    }

    pub fn notes(&self) -> Vec<Note> {
        let note = |(line, message): &(u32, String)| Note {
            location: self.files.locate(*line),
            message: message.clone(),
        };
        self.notes.iter().map(note).collect()
    }

    fn read_whole(&mut self) -> Result<Vec<Trace>, Fault> {
        while let Some(mut records) = self.next_block(slices::block_size())? {
            let (text, cursor) = records.block();
            slices::parse(&mut self.parser, text, cursor)?;
            self.records = Some(records);
        }
        self.parser.vocabulary.all_known()?;
        self.parser.moments.settled()?;
        self.sort()?;
        self.finish()?;
        let chunks = std::mem::take(&mut self.ready).into_iter();
        chunks.map(|chunk| chunk.map(|chunk| Trace { rows: chunk.rows, ..self.trace(chunk.trace) })).collect()
    }

    fn sort(&mut self) -> Result<(), Fault> {
        const HALF_A_DAY: f64 = 12.0 * 3600.0 * MICROS;
        let has_date = self.parser.moments.notation().has_date();
        for entries in self.parser.cases.iter().map(|case| &case.entries).filter(|_| !has_date) {
            let mut steps = entries.iter().zip(entries.iter().skip(1));
            if let Some((_, (_, row))) = steps.find(|(a, b)| a.0.ticks - b.0.ticks > HALF_A_DAY) {
                let fault = Fault::new("the log seems to pass midnight here, but its times have no dates");
                return Err(fault
                    .help("give the dates in the time column, or in one headed `date`")
                    .at(row.line));
            }
        }
        if let Some(line) = self.parser.cases.iter_mut().filter_map(|case| case.entries.sort(self.net)).min()
        {
            self.notes.push((line, "this row is out of order, so the rows were sorted by time".into()));
        }
        Ok(())
    }

    /// Waits for more text, [at least](Records::fill_up) so much, in this file or the next. The caller puts the
    /// records back.
    fn next_block(&mut self, least: usize) -> Result<Option<Records<'a>>, Fault> {
        let (mut lines_before, is_first) = (0, self.records.is_none());
        if let Some(mut records) = self.records.take() {
            if records.fill_up(least)? {
                return Ok(Some(records));
            }
            self.parser.end_file()?;
            lines_before = records.lines_taken();
        }
        let Some(source) = self.sources.next() else { return Ok(None) };
        if !is_first {
            self.files.add(source.name, lines_before);
        }
        let first_line = lines_before.saturating_add(1);
        let mut records = Records::new(source.bytes, lines_before).map_err(|fault| fault.at(first_line))?;
        self.parser.begin_file(&mut records).map_err(|fault| fault.at(first_line))?;
        if self.parser.header.is_implied && self.parser.header.cells.len() > 1 {
            let columns = list(self.parser.wanted.iter().map(|column| quote(&column.header)));
            self.notes
                .push((first_line, format!("there is no header, so the columns were taken as {columns}")));
        }
        Ok(Some(records))
    }

    /// Reads what has arrived, and hands on the rows in the order of the file.
    fn read_block(&mut self) -> Result<(), Fault> {
        let Some(mut records) = self.next_block(0)? else { return self.finish() };
        let (mut open_case, mut outcome) = (None, Ok(()));
        while outcome.is_ok()
            && let Some(record) = records.next(self.parser.header.separator)
        {
            outcome = match self.parser.parse(record) {
                Ok(Some(case)) => match open_case.replace(case) {
                    Some(previous) if previous != case => self.hand_on(previous),
                    _ => Ok(()),
                },
                Ok(None) => self.parser.vocabulary.all_known(),
                Err(fault) => Err(fault),
            };
        }
        self.records = Some(records);
        open_case.map_or(Ok(()), |case| self.hand_on(case)).and(outcome)
    }

    fn hand_on(&mut self, case: usize) -> Result<(), Fault> {
        self.parser.moments.settled()?;
        let outcome = self.extend_timeline(case);
        self.queue_rows(case);
        outcome
    }

    fn extend_timeline(&mut self, case: usize) -> Result<(), Fault> {
        self.timelines.resize_with(self.parser.cases.len(), || None);
        let entries = &mut self.parser.cases[case].entries;
        if self.timelines[case].is_none() && entries.len() > 0 {
            let column = Arc::new(self.parser.moments.clone());
            self.timelines[case] = Some(Timeline::new(self.net, self.options, column, entries.get(0))?);
        }
        let outcome = self.timelines[case].as_mut().map_or(Ok(()), |timeline| timeline.extend(entries));
        entries.clear();
        outcome
    }

    fn queue_rows(&mut self, case: usize) {
        if let Some(rows) = self.timelines[case].as_mut().and_then(Timeline::take_rows) {
            self.first_time = self.first_time.or(rows.times().first().copied());
            self.has_symbols = self.has_symbols || rows.iter().any(|row| row.symbol.is_some());
            self.ready.push_back(Ok(Chunk { trace: case, rows }));
        }
    }

    fn finish(&mut self) -> Result<(), Fault> {
        self.is_finished = true;
        for case in 0..self.parser.cases.len() {
            self.extend_timeline(case)?;
            self.parser.cases[case].entries = Entries::new(self.net);
            if let Some(timeline) = &mut self.timelines[case] {
                timeline.finish(self.parser.cases[case].id.as_deref())?;
            }
            self.queue_rows(case);
        }
        let outside: usize = self.timelines.iter().flatten().map(|timeline| timeline.outside).sum();
        if self.first_time.is_none() {
            return Err(self.why_empty(outside));
        }
        self.add_closing_notes(outside);
        Ok(())
    }

    fn add_closing_notes(&mut self, outside: usize) {
        if outside > 0 {
            self.notes.push((0, format!("rows outside `--start` and `--end` were left out: {outside}")));
        }
        if self.parser.header.symbol.is_some() && self.net.columns.is_empty() && !self.has_symbols {
            self.notes.push((0, "no row has a symbol, so the log says that nothing happened".into()));
        }
        if !self.net.has_events() && self.net.columns.is_empty() {
            self.notes
                .push((0, "the model has no `emit` and no `observe`, so the log is no evidence".into()));
        }
        // With events, the model itself shows whether the first wait is too long.
        let may_be_days = self.first_time.is_some_and(|time| may_be_day_number(self.net, time));
        if may_be_days && !self.net.has_events() && self.options.start.is_none() {
            let note = "the times were read in the model's unit; if they are a spreadsheet's days, export them as dates";
            self.notes.push((0, note.into()));
        }
        if self.net.reads_calendar() && matches!(self.parser.moments.notation(), Notation::Number) {
            self.notes
                .push((0, "the times are numbers, so `hour` and `weekday` take 0 as Monday, 00:00".into()));
        }
    }

    fn why_empty(&self, outside: usize) -> Fault {
        let layout = &self.net.layout;
        Fault::new(match outside {
            0 if layout.conditions.is_empty() && layout.ignored.is_empty() => "the log has no rows",
            0 => "the log has no rows that the model's `where` and `ignore` lines let through",
            _ => "the log has no rows between `--start` and `--end`",
        })
    }
}

impl Iterator for Stream<'_> {
    type Item = Result<Chunk, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.ready.is_empty() && !self.is_finished {
            if let Err(fault) = self.read_block() {
                self.is_finished = true;
                self.ready.push_back(Err(fault));
            }
        }
        Some(self.ready.pop_front()?.map_err(|fault| fault.locate(&self.files)))
    }
}
