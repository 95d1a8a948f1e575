//! What the engine may know of a log in advance.

use crate::net::{CellKind, Measurement, Net};
use crate::trace::Rows;

#[derive(Clone, Debug, Default)]
pub struct Preview {
    pub(super) rows: usize,
    /// The time of the last row.
    pub(super) end: f64,
    /// The median time between two rows of the log.
    pub(super) usual_gap: Option<f64>,
    /// The mean size of the change from one guiding reading to the next.
    pub(super) stride: f64,
    /// The index of each row that has a guiding reading, and that reading.
    readings: Vec<(usize, f64)>,
    /// For a search for the likeliest path: the mean of each place after each row, from an earlier pass. The
    /// engine then stays close to that, and its weights are those of paths only once their gains are taken out.
    pub consensus: Vec<f32>,
}

impl Preview {
    pub fn new(net: &Net, rows: &Rows) -> Preview {
        let times: Vec<f64> = rows.iter().filter(|row| row.line > 0).map(|row| row.time).collect();
        let mut gaps: Vec<f64> =
            times.windows(2).map(|pair| pair[1] - pair[0]).filter(|&gap| gap > 0.0).collect();
        gaps.sort_by(f64::total_cmp);
        let cells = |column: usize| rows.iter().map(move |row| row.measurements[column]).enumerate();
        let cells = guiding(net).into_iter().flat_map(|(_, observation)| cells(observation.column));
        let readings: Vec<_> = cells.filter(|cell| !cell.1.is_nan()).collect();
        let changes = readings.windows(2).map(|pair| (pair[1].1 - pair[0].1).abs());
        Preview {
            rows: rows.len(),
            end: rows.times().last().copied().unwrap_or(0.0),
            consensus: Vec::new(),
            usual_gap: gaps.get(gaps.len() / 2).copied(),
            stride: changes.sum::<f64>() / readings.len().max(1) as f64,
            readings,
        }
    }

    /// The first two guiding readings in this row or later.
    pub(super) fn ahead(&self, row: usize) -> Option<[f64; 2]> {
        let later = &self.readings[self.readings.partition_point(|reading| reading.0 < row)..];
        later.first().map(|next| [next.1, later.get(1).unwrap_or(next).1])
    }
}

/// The `observe` that guides the search, and its position: the first that holds numbers.
pub(super) fn guiding(net: &Net) -> Option<(usize, &Measurement)> {
    let is_numeric = |column: usize| matches!(net.columns[column].kind, CellKind::Real | CellKind::Int);
    net.observations.iter().enumerate().find(|(_, observation)| is_numeric(observation.column))
}
