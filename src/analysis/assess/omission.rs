//! A model and its logs as they would be if one thing were not logged.

use crate::expr::{Binary, Expr, Leaf};
use crate::net::{ColumnId, Event, Measure, Net, Sensor, SymbolId};
use crate::simulate::Sample;
use crate::trace::{Row, Rows, Trace};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Omission {
    /// Its firings become silent.
    Symbol(SymbolId),
    Column(ColumnId),
}

impl Omission {
    /// Each symbol that the net emits, and each column that the logs fill.
    pub(super) fn all(net: &Net, samples: &[Sample]) -> Vec<Omission> {
        let rows = || samples.iter().flat_map(|sample| sample.rows.iter());
        let filled =
            (0..net.columns.len()).filter(|&column| rows().any(|row| !row.measurements[column].is_nan()));
        net.emitted().into_iter().map(Omission::Symbol).chain(filled.map(Omission::Column)).collect()
    }

    /// Whether it is all that the logs show. A `with` column goes with its symbol.
    pub(super) fn leaves_nothing(self, net: &Net, all: &[Omission]) -> bool {
        let is_carried = |column| net.observations.iter().all(|observed| observed.column != column);
        all.iter().all(|&other| match (self, other) {
            (Omission::Symbol(_), Omission::Column(column)) => is_carried(column),
            _ => other == self,
        })
    }
}

/// The net that writes the shorter log, and whether each of its sensors still means what it did.
pub fn blind(net: &Net, omission: Option<Omission>) -> (Net, Vec<bool>) {
    let mut blinded = net.clone();
    let Some(Omission::Symbol(symbol)) = omission else { return (blinded, vec![true; net.sensors.len()]) };
    for transition in &mut blinded.transitions {
        transition.emissions.iter_mut().for_each(|emission| _ = emission.symbol.take_if(|it| *it == symbol));
        if transition.emissions.iter().all(|emission| emission.symbol.is_none()) {
            transition.measurements.clear();
        }
    }
    let is_readable = blinded.sensors.iter_mut().map(|sensor| reword(sensor, net, symbol)).collect();
    (blinded, is_readable)
}

/// The firings that emitted the symbol are now all firings but those that emit another. That fails if
/// some were silent before.
fn reword(sensor: &mut Sensor, net: &Net, symbol: SymbolId) -> bool {
    let mut is_same = true;
    for index in 0..sensor.measures.len() {
        let is_count = matches!(sensor.measures[index], Measure::Firings(_));
        let (Measure::Firings(events) | Measure::FirstFiring(events)) = &mut sensor.measures[index] else {
            continue;
        };
        let mut others: Vec<Event> = Vec::new();
        for event in events.iter_mut().filter(|event| event.symbol == Some(symbol)) {
            let emissions = net.transitions[event.transition].emissions.iter();
            others.extend(
                emissions
                    .map(|emission| Event { symbol: emission.symbol, ..*event })
                    .filter(|other| other != event),
            );
            event.symbol = None;
        }
        is_same &= others.iter().all(|other| is_count && other.symbol.is_some());
        if is_same && !others.is_empty() {
            others.sort_by_key(|other| (other.transition, other.symbol));
            others.dedup();
            let measure = |index| Expr::Leaf(Leaf::Measure(index));
            let rest = Expr::binary(Binary::Sub, measure(index), measure(sensor.measures.len()));
            sensor.formula =
                sensor.formula.substitute(&|leaf| (leaf == Leaf::Measure(index)).then(|| rest.clone()));
            sensor.measures.push(Measure::Firings(others));
        }
    }
    is_same
}

/// The shorter log. It ends when the whole one does.
pub fn censor(net: &Net, omission: Option<Omission>, whole: &Rows) -> Trace {
    let mut rows = Rows::new(net);
    for (index, row) in whole.iter().enumerate() {
        let mut cells = row.measurements.to_vec();
        match omission {
            Some(Omission::Symbol(symbol)) if row.symbol == Some(symbol) => {
                // The first row also gives the inputs that hold from the start.
                if index + 1 == whole.len() || (index == 0 && !row.inputs.is_empty()) {
                    rows.push_bare(row.time, row.inputs);
                }
                continue;
            }
            Some(Omission::Column(column)) => cells[column] = f64::NAN,
            _ => {}
        }
        rows.push(Row { measurements: &cells, ..row });
    }
    Trace { rows, ..Trace::default() }
}
