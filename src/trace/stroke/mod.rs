//! Logs of strokes. The samples are read as a log of coordinates, and each trace of them is resampled.

mod path;
mod pen;

use super::{Error, Log, Note, Opening, Options, Row, Rows, Source, Start, Trace};
use crate::net::{AXES, CellKind, Column, Feature, Layout, Name, Net, Stroke, SymbolSource};
use path::{Pieces, Sample};
pub(super) use pen::Pen;

pub(super) fn read(
    net: &Net,
    stroke: &Stroke,
    options: &Options,
    sources: Vec<Source>,
) -> Result<Log, Error> {
    let options = Options { start: options.start.clone().or(Some(Start::FirstRow)), ..options.clone() };
    let Log { traces: raw, mut notes } = super::read(&raw_net(net, stroke), &options, sources)?;
    if options.by.is_none() && net.layout.by.is_none() && !raw[0].rows.iter().is_sorted_by_key(|row| row.line)
    {
        let message = "the log was taken as one stroke; if it holds several, name their column with `--by`";
        notes.push(Note { location: raw[0].files.locate(0), message: message.into() });
    }
    let (mut traces, mut unusable) = (Vec::new(), Vec::new());
    for trace in raw {
        match Pieces::new(samples(&trace.rows), &stroke.resampling) {
            Some(pieces) => {
                traces.push(Trace { rows: rows(net, &pieces), opening: Opening::AtZero, ..trace })
            }
            None => unusable.push(trace),
        }
    }
    if let Some(first) = unusable.first() {
        let location = first.files.locate(first.rows.get(0).line);
        let message = format!("the stroke `{}` has no length or no duration", first.id);
        if traces.is_empty() {
            return Err(Error { location, message, help: None });
        }
        notes.push(Note {
            location,
            message: format!("{message}; such strokes were left out: {}", unusable.len()),
        });
    }
    Ok(Log { traces, notes })
}

/// A net that reads the coordinates as they stand in the log.
pub(super) fn raw_net(net: &Net, stroke: &Stroke) -> Net {
    let axes = AXES.iter().map(|axis| axis.to_string()).take(stroke.headers.len());
    let column = |text| Column { name: Name { text, ..Name::default() }, kind: CellKind::Real };
    let headers = net.layout.headers.iter().cloned().chain(axes.clone().zip(stroke.headers.clone()));
    let layout = Layout { stroke: None, symbol: None, headers: headers.collect(), ..net.layout.clone() };
    Net { time_unit: net.time_unit, columns: axes.map(column).collect(), layout, ..Net::default() }
}

/// Those that lack a coordinate are left out.
fn samples(rows: &Rows) -> Vec<Sample> {
    let sample = |row: Row| {
        let at = std::array::from_fn(|axis| row.measurements.get(axis).copied().unwrap_or(0.0));
        Sample { time: row.time, at, line: row.line }
    };
    rows.iter().map(sample).filter(|sample| !sample.at.iter().any(|value| value.is_nan())).collect()
}

/// A row for the start, and one for the end of each piece. Inputs describe the piece that begins at their row,
/// so that they hold when the event at its end fires.
fn rows(net: &Net, pieces: &Pieces) -> Rows {
    let feature =
        |name: &Name| Feature::named(&name.text, AXES.len()).expect("the checker admits only features");
    let measured: Vec<_> = net.columns.iter().map(|column| feature(&column.name)).collect();
    let given: Vec<_> = net.inputs.iter().map(|input| feature(&input.name)).collect();
    let symbol =
        if let Some(SymbolSource::EveryRow(symbol)) = net.layout.symbol { Some(symbol) } else { None };
    let (mut rows, mut cells) = (Rows::new(net), Vec::new());
    for (index, &Sample { time, line, .. }) in pieces.ends().iter().enumerate() {
        let (ended, begun) = (index.checked_sub(1), index.min(pieces.count() - 1));
        cells.clear();
        cells
            .extend(measured.iter().map(|&it| ended.map_or(f64::NAN, |piece| pieces.measurement(piece, it))));
        cells.extend(given.iter().map(|&it| pieces.feature(begun, it)));
        let (measurements, inputs) = cells.split_at(measured.len());
        rows.push(Row { time, symbol: ended.and(symbol), measurements, inputs, line });
    }
    rows
}
