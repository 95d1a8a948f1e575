//! `simulate`: a made-up log as JSON, and the path behind it.

use super::Format;
use super::evaluation::{symbol_cell, symbol_name};
use super::json::Json;
use super::table::{Cell, Table};
use crate::expr::Scope;
use crate::net::{CellKind, Net};
use crate::simulate::Firing;
use crate::trace::Row;
use std::io::{self, Write};

/// Adds a row to an array. `trace` is its trace's number, if there are several.
pub fn row_json(json: &mut Json, net: &Net, trace: Option<usize>, row: Row) -> io::Result<()> {
    json.short_item(|json| {
        if let Some(trace) = trace {
            json.field("id", trace.to_string())?;
        }
        json.field("time", row.time)?;
        json.field("symbol", symbol_name(net, row.symbol))?;
        for (column, &value) in net.columns.iter().zip(row.measurements).filter(|(_, value)| !value.is_nan())
        {
            match column.kind {
                CellKind::Symbol => json.field(&column.name.text, symbol_name(net, Some(value as usize)))?,
                _ => json.field(&column.name.text, value)?,
            }
        }
        net.inputs.iter().zip(row.inputs).try_for_each(|(input, value)| json.field(&input.name.text, value))
    })
}

/// CSV with a line for each firing, and the state just after it.
pub struct Truth<'a> {
    net: &'a Net,
    table: Table<'a>,
}

impl<'a> Truth<'a> {
    pub fn new(out: &'a mut dyn Write, net: &'a Net, has_ids: bool) -> Truth<'a> {
        let state = net.places.iter().map(|place| &place.name).chain(net.vars.iter().map(|var| &var.name));
        let header = has_ids.then_some("id").into_iter().chain(["time", "transition", "symbol"]);
        Truth { net, table: Table::new(out, Format::Csv, header.chain(state.map(|name| name.text.as_str()))) }
    }

    pub fn write(&mut self, trace: Option<usize>, firing: Firing, state: &Scope) -> io::Result<()> {
        let transition = Cell::text(&self.net.transitions[firing.transition].name.text);
        let event = [Cell::Figure(firing.time, 0.0), transition, symbol_cell(self.net, firing.symbol)];
        let places = state.marking.iter().map(|&tokens| Cell::Count(tokens as usize));
        let vars = state.vars.iter().map(|&value| Cell::Figure(value, 0.0));
        self.table.row(trace.map(Cell::Count).into_iter().chain(event).chain(places).chain(vars))
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.table.flush()
    }
}
