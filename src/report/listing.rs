//! `compile`: the state space.

use super::Format;
use super::json::Json;
use super::table::{Cell, Table};
use crate::ir::Listing;
use std::io::{self, Write};

pub fn listing(out: &mut dyn Write, format: Format, listing: &Listing) -> io::Result<()> {
    match format {
        Format::Text => write!(out, "{listing}"),
        Format::Json => Json::document(out, |json| {
            json.field("class", listing.class)?;
            json.field("states", listing.states)?;
            json.field("counters", &listing.counters)?;
            json.field("initial", &listing.initial)?;
            json.array("markings", |json| {
                listing.markings.iter().try_for_each(|state| {
                    json.short_item(|json| {
                        json.field("marking", &state.marking).and_then(|()| json.field("edges", &state.edges))
                    })
                })
            })
        }),
        Format::Csv => edges_csv(out, listing),
    }
}

fn edges_csv(out: &mut dyn Write, listing: &Listing) -> io::Result<()> {
    let mut table =
        Table::new(out, Format::Csv, ["state", "marking", "transitions", "target", "probability", "symbol"]);
    for (number, state) in listing.markings.iter().enumerate() {
        for edge in &state.edges {
            table.row([
                Cell::Count(number),
                Cell::text(&state.marking),
                Cell::text(edge.transitions.join(" ")),
                Cell::Count(edge.target),
                edge.probability.map_or(Cell::Empty, Cell::Probability),
                edge.symbol.as_ref().map_or(Cell::Empty, Cell::text),
            ])?;
        }
    }
    table.flush()
}
