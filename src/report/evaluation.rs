//! `eval`: log-likelihoods, by trace or by row.

use super::summary::{id_cell, id_heading, score};
use super::table::{Cell, Table};
use super::{Answer, Evaluated, Format, Report};
use crate::analysis::Evaluation;
use crate::net::{Net, SymbolId};
use crate::trace::{Row, Trace};
use std::io;

impl Report<'_> {
    pub fn evaluations(&mut self, answers: &[Answer<Evaluation>]) -> io::Result<()> {
        match self.format {
            Format::Json => self.json_by_trace(answers, |_, _, _| Ok(())),
            Format::Csv => self.table_of_traces(answers),
            Format::Text if answers.len() == 1 => self.headline(answers),
            Format::Text => {
                self.headline(answers)?;
                writeln!(self.out)?;
                self.table_of_traces(answers)
            }
        }
    }

    /// Each row's share of the log-likelihood.
    pub fn shares(&mut self, answers: &[Answer<(Evaluation, Vec<f64>)>]) -> io::Result<()> {
        let net = self.model.net();
        if self.format == Format::Json {
            return self.json_by_trace(answers, |json, trace, (_, shares)| {
                json.array("shares", |json| {
                    shares_by_line(trace, shares).try_for_each(|(row, share)| {
                        json.short_item(|json| {
                            let location = trace.files.locate(row.line);
                            if trace.files.are_several() {
                                json.field("file", location.file)?;
                            }
                            json.field("line", location.line)?;
                            json.time(&trace.clock, row.time)?;
                            json.field("symbol", symbol_name(net, row.symbol))?;
                            json.field("log_likelihood", share)
                        })
                    })
                })
            });
        }
        self.open_text(answers)?;
        let header =
            id_heading(answers).chain(["line", "time", "symbol", "log_likelihood"].map(String::from));
        let mut table = Table::new(self.out, self.format, header);
        for (trace, (evaluation, shares)) in answers.iter().filter_map(|it| Some((it.trace, it.found()?))) {
            let error = (evaluation.error / shares.len() as f64).max(1e-3);
            for (row, share) in shares_by_line(trace, shares) {
                let location = trace.files.locate(row.line);
                let line = match location.line {
                    Some(_) if trace.files.are_several() => Cell::text(location.to_string()),
                    line => line.map_or(Cell::Empty, |line| Cell::Count(line as usize)),
                };
                let time = Cell::Time(&trace.clock, row.time, 0.0);
                table.row(id_cell(answers, trace).chain([
                    line,
                    time,
                    symbol_cell(net, row.symbol),
                    Cell::Figure(share, error),
                ]))?;
            }
        }
        table.flush()
    }

    /// The headline and a blank line, if the format is text.
    pub(super) fn open_text<T: Evaluated>(&mut self, answers: &[Answer<T>]) -> io::Result<()> {
        if self.format != Format::Text {
            return Ok(());
        }
        self.headline(answers)?;
        writeln!(self.out)
    }

    pub(super) fn table_of_traces<T: Evaluated>(&mut self, answers: &[Answer<T>]) -> io::Result<()> {
        let (model, is_csv) = (self.model, self.format == Format::Csv);
        let optional = [is_csv.then_some("error"), model.net().typical.map(|_| "score")];
        let header = ["id", "rows", "log_likelihood"].into_iter().chain(optional.into_iter().flatten());
        let mut table = Table::new(self.out, self.format, header);
        for answer in answers {
            let id = Cell::text(&answer.trace.id);
            match answer.found().map(T::evaluation) {
                Some(&Evaluation { rows, log_likelihood, error, .. }) => {
                    let optional =
                        [is_csv.then_some(Cell::Figure(error, 0.0)), score(model, answer).map(Cell::score)];
                    let cells = [id, Cell::Count(rows), Cell::Figure(log_likelihood, error)];
                    table.row(cells.into_iter().chain(optional.into_iter().flatten()))?;
                }
                None => table.row([
                    id,
                    Cell::Empty,
                    if is_csv { Cell::Empty } else { Cell::text("impossible") },
                ])?,
            }
        }
        table.flush()
    }
}

/// The rows worth a line, each with its own share and those of the unlisted rows before it.
pub(super) fn shares_by_line<'a>(
    trace: &'a Trace,
    shares: &'a [f64],
) -> impl Iterator<Item = (Row<'a>, f64)> {
    let mut counted = 0;
    trace.listed_rows().map(move |(index, row)| {
        let share = shares[counted..=index].iter().sum();
        counted = index + 1;
        (row, share)
    })
}

pub(super) fn symbol_name(net: &Net, symbol: Option<SymbolId>) -> Option<&str> {
    symbol.map(|symbol| net.symbols[symbol].name.text.as_str())
}

pub(super) fn symbol_cell(net: &Net, symbol: Option<SymbolId>) -> Cell<'_> {
    symbol_name(net, symbol).map_or(Cell::Empty, Cell::text)
}
