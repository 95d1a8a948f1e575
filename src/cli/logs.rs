//! The options that say how to read logs, and the reading of many at once.

use super::error::{Error, Result, say};
use super::input::Input;
use super::memory::Stage;
use crate::analysis::longest_wait;
use crate::net::{CellKind, InputSource, Net};
use crate::report::{Message, figure};
use crate::trace::{self, DateOrder, Opening, Rows, Start, Trace};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use jiff::tz::TimeZone;
use rayon::prelude::*;
use std::path::PathBuf;

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Logs")]
pub struct LogOptions {
    /// Split the rows into traces by this column
    #[arg(long, value_name = "COLUMN")]
    pub by: Option<String>,
    /// Read all files as one log
    #[arg(long)]
    pub join: bool,
    /// Start at the first row, or at this time; earlier rows are left out
    #[arg(long, value_name = "first|TIME", allow_negative_numbers = true)]
    pub start: Option<String>,
    /// End at this time; later rows are left out
    #[arg(long, value_name = "TIME", allow_negative_numbers = true)]
    pub end: Option<String>,
    /// Read `time`, `symbol` or a column of the model from the column with this header
    #[arg(long, value_name = "NAME=HEADER", value_parser = pair)]
    pub column: Vec<(String, String)>,
    /// How to read 01/02/2024, if the log does not show it
    #[arg(long, value_name = "ORDER", value_parser = date_order())]
    pub dates: Option<DateOrder>,
    /// The time zone of stamps that have no offset, such as Europe/Berlin
    #[arg(long, value_parser = TimeZone::get)]
    pub zone: Option<TimeZone>,
}

impl LogOptions {
    pub fn reading(&self) -> trace::Options {
        trace::Options {
            by: self.by.clone(),
            labels: Vec::new(),
            headers: self.column.clone(),
            start: self
                .start
                .clone()
                .map(|start| if start == "first" { Start::FirstRow } else { Start::At(start) }),
            end: self.end.clone(),
            dates: self.dates,
            zone: self.zone.clone(),
            unit: None,
        }
    }

    /// Whether a log of this model holds many traces.
    pub fn is_split(&self, net: &Net) -> bool {
        self.by.is_some() || net.layout.by.is_some()
    }

    /// The groups of files that make one log each.
    pub fn groups<'a, T>(&self, files: &'a [T]) -> std::slice::Chunks<'a, T> {
        files.chunks(if self.join { files.len().max(1) } else { 1 })
    }

    /// All traces of all files, with the reader's notes printed.
    pub fn read(&self, net: &Net, inputs: &[Input]) -> Result<Vec<Trace>> {
        let (traces, notes) = self.read_with(net, &self.reading(), inputs)?;
        notes.iter().for_each(say);
        self.check_start(net, &traces)?;
        Ok(traces)
    }

    /// All traces of all files, and the reader's notes.
    pub fn read_with(
        &self,
        net: &Net,
        options: &trace::Options,
        inputs: &[Input],
    ) -> Result<(Vec<Trace>, Vec<Message>)> {
        Stage::Logs.enter();
        let groups: Vec<_> = self.groups(inputs).collect();
        let read = |group: &&[Input]| trace::read(net, options, group.iter().map(Input::source).collect());
        let (mut traces, mut notes) = (Vec::new(), Vec::new());
        for log in groups.par_iter().map(read).collect::<Vec<_>>() {
            let log = log?;
            notes.extend(log.notes.iter().map(Message::from));
            traces.extend(log.traces.into_iter().map(|trace| self.qualified(net, trace, groups.len())));
        }
        Stage::Analysis.enter();
        Ok((traces, notes))
    }

    /// Puts the file's name before an id that other logs may have too.
    pub fn qualified(&self, net: &Net, mut trace: Trace, logs: usize) -> Trace {
        if logs > 1 && self.is_split(net) {
            trace.id = format!("{}:{}", trace.files.name(), trace.id);
        }
        trace
    }

    /// Refuses traces that evidently do not count their time from the model's start. Of several it asks the
    /// middle one, since a single late trace is a surprise and not a mistake.
    pub fn check_start(&self, net: &Net, traces: &[Trace]) -> Result {
        let mut from_zero: Vec<_> =
            traces.iter().filter(|it| it.opening == Opening::AtZero && !it.rows.is_empty()).collect();
        from_zero.sort_by(|a, b| a.rows.times()[0].total_cmp(&b.rows.times()[0]));
        let Some(trace) = from_zero.get(from_zero.len() / 2).filter(|_| self.start.is_none()) else {
            return Ok(());
        };
        let first = trace.rows.get(0);
        let Some(wait) = longest_wait(net, first) else { return Ok(()) };
        let error = Message::error(format!(
            "{}: the log begins at {}, but from a start at 0 the model's first event comes by about {}",
            trace.files.locate(first.line),
            trace.clock.show(first.time),
            figure::rounded(wait, wait / 10.0),
        ));
        let error = error.help(
            "add `--start first` if the log was cut from a longer run, or `--start 0` if the wait was real",
        );
        Err(if trace::may_be_day_number(net, first.time) {
            error.help("if these are a spreadsheet's day numbers, export them as dates")
        } else {
            error
        }
        .into())
    }
}

pub fn open_all(paths: &[PathBuf]) -> Result<Vec<Input>> {
    paths.iter().map(|path| Input::new(path)).collect()
}

/// A trace with no log behind it. If the net has inputs, a row at time 0 holds the `values` of `--input`.
pub fn blank_trace(net: &Net, values: &[(String, String)]) -> Result<Trace> {
    if let Some((name, _)) =
        values.iter().find(|(name, _)| net.inputs.iter().all(|input| input.name.text != *name))
    {
        return Err(Error::usage(Message::error(format!("the model has no input `{name}`"))));
    }
    let inputs = net.inputs.iter().map(|input| {
        let text = values.iter().rfind(|(name, _)| *name == input.name.text).map(|(_, text)| text.as_str());
        input_value(net, input.source, text).ok_or_else(|| {
            let error = Message::error(format!(
                "without a log, the input `{}` needs a value of its type",
                input.name
            ));
            Error::usage(error.help(format!("add `--input {}=VALUE`", input.name)))
        })
    });
    let (inputs, mut rows) = (inputs.collect::<Result<Vec<f64>>>()?, Rows::new(net));
    if !inputs.is_empty() {
        rows.push_bare(0.0, &inputs);
    }
    Ok(Trace { id: "the run".into(), rows, ..Trace::default() })
}

fn input_value(net: &Net, source: InputSource, text: Option<&str>) -> Option<f64> {
    match source {
        InputSource::Hour => text.is_none().then_some(0.0),
        InputSource::Weekday => text.is_none().then_some(1.0),
        InputSource::Column(CellKind::Symbol) => {
            net.symbols.iter().position(|symbol| Some(symbol.name.text.as_str()) == text).map(|id| id as f64)
        }
        InputSource::Column(CellKind::Bool) => text?.parse::<bool>().ok().map(f64::from),
        InputSource::Column(CellKind::Int) => text?.parse::<i32>().ok().map(f64::from),
        InputSource::Column(CellKind::Real) => text?.parse().ok().filter(|value: &f64| value.is_finite()),
    }
}

pub fn pair(text: &str) -> std::result::Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("it has no `=`")?;
    Ok((name.trim().into(), value.trim().into()))
}

fn date_order() -> impl TypedValueParser<Value = DateOrder> {
    let order = |name: String| if name == "day-first" { DateOrder::DayFirst } else { DateOrder::MonthFirst };
    PossibleValuesParser::new(["day-first", "month-first"]).map(order)
}
