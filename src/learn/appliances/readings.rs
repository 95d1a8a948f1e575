//! The training rows, with the meters' faults taken out.

use crate::learn::statistics::{mean, quantile};
use crate::trace::Trace;
use std::ops::Range;

/// Rows that are more than this many usual gaps apart do not belong to one run.
const LONGEST_HOLE: f64 = 10.0;
/// The meters were dead if the total is below both these shares, of its lowest decile and of its median.
const DEAD_SHARES: [f64; 2] = [0.25, 0.05];
/// A reading that is this many times the highest usual total is a glitch.
const GLITCH_FACTOR: f64 = 3.0;

/// Each list has an item for each row. What is missing or faulty is not a number.
#[derive(Default)]
pub struct Readings {
    pub total: Vec<f64>,
    pub circuits: Vec<Vec<f64>>,
    pub times: Vec<f64>,
    /// Empty if the log has no calendar.
    pub hours: Vec<usize>,
    /// Whether the row carries on from the one before.
    pub follows: Vec<bool>,
    /// The usual time between rows.
    pub gap: f64,
    /// The mean total.
    pub scale: f64,
    pub rows: usize,
    pub faulty_rows: usize,
}

impl Readings {
    pub fn new(traces: &[Trace], circuits: usize) -> Readings {
        let listed =
            || traces.iter().enumerate().flat_map(|(id, trace)| trace.rows.iter().map(move |row| (id, row)));
        let rows: Vec<_> = listed().filter(|(_, row)| row.line > 0).collect();
        let gaps = rows.windows(2).map(|pair| pair[1].1.time - pair[0].1.time).filter(|&gap| gap > 0.0);
        let totals: Vec<f64> = rows.iter().map(|(_, row)| row.measurements[0]).collect();
        let (dead, highest) = (dead_below(&totals), glitch_above(&totals));
        let gap = quantile(&gaps.collect::<Vec<_>>(), 0.5);
        let mut readings =
            Readings { circuits: vec![Vec::new(); circuits], gap, rows: rows.len(), ..Readings::default() };
        let mut last = None;
        for (id, row) in rows {
            let is_dead = row.measurements[0] < dead;
            let is_glitch = |value: f64| value.abs() > highest;
            readings.faulty_rows += usize::from(is_dead || row.measurements.iter().copied().any(is_glitch));
            if is_dead || last == Some((id, row.time)) {
                continue;
            }
            let columns = [&mut readings.total].into_iter().chain(&mut readings.circuits);
            columns
                .zip(row.measurements)
                .for_each(|(column, &value)| column.push(if is_glitch(value) { f64::NAN } else { value }));
            readings.follows.push(
                last.is_some_and(|(before, time)| before == id && row.time - time <= LONGEST_HOLE * gap),
            );
            readings.hours.extend(row.inputs.first().map(|&hour| hour as usize));
            readings.times.push(row.time);
            last = Some((id, row.time));
        }
        readings.scale =
            mean(readings.total.iter().map(|total| total.abs())).max(f64::MIN_POSITIVE.sqrt().sqrt());
        readings
    }

    /// The time that these rows stand for.
    pub fn length(&self, rows: &Range<usize>) -> f64 {
        self.times[rows.end - 1] - self.times[rows.start] + self.gap
    }

    /// The total less the circuits, row by row.
    pub fn residuals(&self) -> Vec<f64> {
        let residual =
            |(row, total): (usize, &f64)| total - self.circuits.iter().map(|values| values[row]).sum::<f64>();
        self.total.iter().enumerate().map(residual).collect()
    }

    /// What no circuit's meter sees. A running median takes out the spikes from meters whose clocks disagree.
    pub fn unmetered(&self) -> Vec<f64> {
        const REACH: usize = 3;
        let residuals = self.residuals();
        let smoothed = |row: usize| match residuals[row].is_nan() {
            true => f64::NAN,
            false => {
                quantile(&residuals[row.saturating_sub(REACH)..residuals.len().min(row + REACH + 1)], 0.5)
            }
        };
        (0..residuals.len()).map(smoothed).collect()
    }
}

/// The total below which the meters were dead.
fn dead_below(totals: &[f64]) -> f64 {
    let dead = (DEAD_SHARES[0] * quantile(totals, 0.1)).min(DEAD_SHARES[1] * quantile(totals, 0.5));
    // A house that is often at nothing, or that exports power, gives no such sign.
    if dead > 0.0 { dead } else { f64::NEG_INFINITY }
}

/// The size above which a reading is a glitch.
fn glitch_above(totals: &[f64]) -> f64 {
    GLITCH_FACTOR * quantile(&Vec::from_iter(totals.iter().map(|total| total.abs())), 0.999)
}
