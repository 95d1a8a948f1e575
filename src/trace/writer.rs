//! Rows to a table that the same model reads back.

use super::stroke::{Pen, raw_net};
use super::wanted::{self, Role, Wanted};
use super::{Clock, Row, push_exact};
use crate::net::{CellKind, InputSource, Net, SymbolId, TimeForm};
use std::io::{self, Write};

/// Writes CSV in the layout of the model's `log` block.
pub struct Writer<'a, W: Write> {
    net: &'a Net,
    columns: Vec<Wanted>,
    table: csv::Writer<W>,
    /// The text of the cell at hand.
    cell: String,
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
        Ok(Writer {
            net,
            columns,
            table,
            cell: String::new(),
            trace: 0,
            previous: 0.0,
            pen: None,
            calendar: None,
        })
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
        let mut cell = std::mem::take(&mut self.cell);
        for column in &self.columns {
            self.push_cell(&mut cell, column.role, row);
            self.table.write_field(&cell).map_err(io_error)?;
            cell.clear();
        }
        (self.cell, self.previous) = (cell, row.time);
        self.table.write_record(None::<&[u8]>).map_err(io_error)
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.table.flush()
    }

    fn push_cell(&self, text: &mut String, role: Role, row: Row) {
        match role {
            Role::By | Role::Label => push_exact(text, self.trace as f64),
            Role::Time => match &self.calendar {
                Some(clock) => text.push_str(&clock.show(row.time)),
                None => push_exact(text, self.time(row.time)),
            },
            Role::Symbol => text.extend(row.symbol.map(|symbol| self.spelling(symbol))),
            Role::Cell(index) => match (&self.pen, index.checked_sub(self.net.columns.len())) {
                (Some(pen), _) => self.push_value(text, pen.at[index], CellKind::Real),
                (None, None) => self.push_value(text, row.measurements[index], self.net.columns[index].kind),
                (None, Some(input)) => match self.net.inputs[input].source {
                    InputSource::Column(kind) => self.push_value(text, row.inputs[input], kind),
                    InputSource::Hour | InputSource::Weekday => {}
                },
            },
            Role::Condition(index) => {
                let condition = &self.net.layout.conditions[index];
                let unequal = if condition.text.is_empty() { "-" } else { "" };
                text.push_str(if condition.equal { &condition.text } else { unequal });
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

    fn push_value(&self, text: &mut String, value: f64, kind: CellKind) {
        match kind {
            _ if value.is_nan() => {}
            CellKind::Symbol => text.push_str(self.spelling(value as SymbolId)),
            CellKind::Bool => text.push_str(if value == 0.0 { "false" } else { "true" }),
            CellKind::Real | CellKind::Int => push_exact(text, value),
        }
    }

    fn spelling(&self, symbol: SymbolId) -> &str {
        let symbol = &self.net.symbols[symbol];
        symbol.spelling.as_ref().filter(|spelling| !spelling.contains('*')).unwrap_or(&symbol.name.text)
    }
}

/// Unwraps the cause, so that a closed pipe is still known as one.
fn io_error(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}
