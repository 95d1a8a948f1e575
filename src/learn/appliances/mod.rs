//! A model of a household, from logs that have a column for each circuit and one for their total.
//!
//! Each circuit becomes a component that hops between a few [`levels`] of power. The total is their sum
//! plus a drift, which lets a step in it say more than its level does.

mod circuit;
mod levels;
mod memory;
mod meter;
mod readings;
mod sheet;
mod stays;
mod writer;

use super::statistics::quantile;
use crate::trace::Trace;
use circuit::Circuit;
use meter::Meter;
use rayon::prelude::*;
use readings::Readings;
pub use sheet::Sheet;

/// Fewer rows than this cannot show a level and how long it lasts.
const FEWEST_ROWS: usize = 30;
/// What the circuits leave unexplained gets a component of its own if it varies by this share of the total.
const UNMETERED_SHARE: f64 = 0.03;

#[derive(Debug, thiserror::Error)]
pub enum Unlearnable {
    #[error("no column of numbers is headed `{total}`; there are {others}")]
    NoTotal { total: String, others: String },
    #[error("the log has no column of numbers beside `{0}`, so there is no circuit to learn")]
    NoCircuits(String),
    #[error("the log has {0} circuits, and {most} is the most", most = sheet::MOST_CIRCUITS)]
    TooManyCircuits(usize),
    #[error("{0}; name it with `--column time=HEADER`")]
    NoTime(String),
    #[error("`{0}` has fewer than {FEWEST_ROWS} usable readings at different times")]
    TooFewRows(String),
}

pub struct Household {
    pub text: String,
    pub circuits: usize,
    pub levels: usize,
    pub rows: usize,
    /// The rows in which the meters had failed.
    pub faulty_rows: usize,
}

/// The traces must have been read with the sheet's [reader](Sheet::reader).
pub fn learn(sheet: &Sheet, traces: &[Trace]) -> Result<Household, Unlearnable> {
    let readings = Readings::new(traces, sheet.circuits.len());
    let columns = [&readings.total].into_iter().chain(&readings.circuits);
    let is_short = |values: &[f64]| {
        values.iter().filter(|value| !value.is_nan()).count() < FEWEST_ROWS || readings.gap == 0.0
    };
    if let Some((header, _)) = sheet.headers().zip(columns).find(|column| is_short(column.1)) {
        return Err(Unlearnable::TooFewRows(header.to_owned()));
    }
    let mut circuits: Vec<Circuit> =
        readings.circuits.par_iter().map(|values| Circuit::learn(values, &readings)).collect();
    let rest = readings.unmetered();
    let unmetered = Some(Circuit::learn(&rest, &readings))
        .filter(|rest| rest.variation() > UNMETERED_SHARE * readings.scale);
    let offset = if unmetered.is_some() { 0.0 } else { quantile(&rest, 0.5) };
    circuits.extend(unmetered);
    let meter = Meter::learn(&readings, &circuits, offset);
    Ok(Household {
        text: writer::write(sheet, &readings, &circuits, &meter),
        circuits: circuits.len(),
        levels: circuits
            .iter()
            .flat_map(|circuit| &circuit.levels)
            .filter(|level| level.kind.origin.is_none())
            .count(),
        rows: readings.rows,
        faulty_rows: readings.faulty_rows,
    })
}
