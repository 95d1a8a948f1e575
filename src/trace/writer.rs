//! Rows to a table that the same model reads back.

use super::stroke::{Pen, raw_net};
use super::wanted::{self, Role, Wanted};
use super::{Clock, Row};
use crate::net::{CellKind, InputSource, Net, SymbolId, TimeForm};
use std::io::{self, Write};

/// Writes CSV in the layout of the model's `log` block.
pub struct Writer<'a, W: Write> {
    net: &'a Net,
    columns: Vec<Wanted>,
    table: csv::Writer<W>,
    trace: usize,
    /// The time of the trace's last row.
    previous: f64,
    /// Where the trace has got to, if it is a stroke.
    pen: Option<Pen>,
    /// That of a calendar log whose stamps the times continue.
    calendar: Option<Clock>,
}

impl<'a, W: Write> Writer<'a, W> {
    /// Writes the header, with a column `by` for the trace unless the model names its own.
    pub fn new(net: &'a Net, by: Option<&str>, out: W) -> io::Result<Writer<'a, W>> {
        let raw = net.layout.stroke.as_ref().map(|stroke| raw_net(net, stroke));
        let mut columns = wanted::columns(raw.as_ref().unwrap_or(net), net.layout.by.as_deref().or(by), &[]);
        let mut seen = foldhash::HashSet::default();
        columns.retain(|column| seen.insert(column.header.clone()));
        let mut table = csv::Writer::from_writer(out);
        table.write_record(columns.iter().map(|column| &column.header)).map_err(io_error)?;
        Ok(Writer { net, columns, table, trace: 0, previous: 0.0, pen: None, calendar: None })
    }

    /// Writes times as this clock's log does, if that has dates, so that `hour` and `weekday` read the same.
    pub fn dated_by(self, clock: &Clock) -> Self {
        Writer { calendar: clock.has_dates().then(|| clock.clone()), ..self }
    }

    /// Adds a row of the trace with the number `trace`.
    pub fn write(&mut self, trace: usize, row: Row) -> io::Result<()> {
        if self.trace != trace {
            (self.trace, self.previous, self.pen) = (trace, 0.0, None);
        }
        if self.net.layout.stroke.is_some() && self.pen.is_none() {
            self.pen = Some(Pen::new(self.net));
            self.write_row(Row::default())?;
        }
        self.pen.iter_mut().for_each(|pen| pen.follow(row));
        self.write_row(row)
    }

    fn write_row(&mut self, row: Row) -> io::Result<()> {
        let cells: Vec<String> = self.columns.iter().map(|column| self.cell(column.role, row)).collect();
        self.previous = row.time;
        self.table.write_record(cells).map_err(io_error)
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.table.flush()
    }

    fn cell(&self, role: Role, row: Row) -> String {
        match role {
            Role::By | Role::Label => self.trace.to_string(),
            Role::Time => match &self.calendar {
                Some(clock) => clock.show(row.time),
                None => self.time(row.time).to_string(),
            },
            Role::Symbol => row.symbol.map(|symbol| self.spelling(symbol)).unwrap_or_default(),
            Role::Cell(index) => match (&self.pen, index.checked_sub(self.net.columns.len())) {
                (Some(pen), _) => self.value(pen.at[index], CellKind::Real),
                (None, None) => self.value(row.measurements[index], self.net.columns[index].kind),
                (None, Some(input)) => match self.net.inputs[input].source {
                    InputSource::Column(kind) => self.value(row.inputs[input], kind),
                    InputSource::Hour | InputSource::Weekday => String::new(),
                },
            },
            Role::Condition(index) => {
                let condition = &self.net.layout.conditions[index];
                let unequal = if condition.text.is_empty() { "-" } else { "" };
                if condition.equal { condition.text.clone() } else { unequal.to_string() }
            }
        }
    }

    fn time(&self, time: f64) -> f64 {
        /// 1 January 2024, a Monday, as `weekday` has it at time 0.
        const EPOCH_START: f64 = 1_704_067_200.0;
        match self.net.layout.time_form {
            TimeForm::Plain => time,
            TimeForm::Gaps => time - self.previous,
            TimeForm::Epoch(unit) => {
                (EPOCH_START + time * self.net.time_unit.unwrap_or(unit).seconds()) / unit.seconds()
            }
        }
    }

    fn value(&self, value: f64, kind: CellKind) -> String {
        match kind {
            _ if value.is_nan() => String::new(),
            CellKind::Symbol => self.spelling(value as SymbolId),
            CellKind::Bool => (value != 0.0).to_string(),
            CellKind::Real | CellKind::Int => value.to_string(),
        }
    }

    fn spelling(&self, symbol: SymbolId) -> String {
        let symbol = &self.net.symbols[symbol];
        symbol
            .spelling
            .as_ref()
            .filter(|spelling| !spelling.contains('*'))
            .unwrap_or(&symbol.name.text)
            .clone()
    }
}

/// Unwraps the cause, so that a closed pipe is still known as one.
fn io_error(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}
