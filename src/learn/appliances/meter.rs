//! How the total's meter differs from the sum of the circuits.

use super::circuit::Circuit;
use super::readings::Readings;
use crate::learn::statistics::{mean, quantile};

/// The least noise, as a share of the mean total: no model of levels is better than that.
const LEAST_NOISE: f64 = 0.0015;
/// Steps below this share of the mean total are too small to show when they came.
const LEAST_STEP: f64 = 0.05;

pub struct Meter {
    pub offset: f64,
    pub noise: f64,
    /// A meter that averages shows only part of a step in its first row. These are the mean and the spread of
    /// the share that is still missing there.
    pub lag: f64,
    pub lag_sd: f64,
}

impl Meter {
    pub fn learn(readings: &Readings, circuits: &[Circuit], offset: f64) -> Meter {
        let changes: Vec<f64> =
            readings.residuals().windows(2).map(|pair| (pair[1] - pair[0]).abs()).collect();
        let onsets = circuits.iter().flat_map(|circuit| &circuit.onsets);
        let large = onsets.filter(|(step, _)| step.abs() > LEAST_STEP * readings.scale);
        let lags: Vec<f64> = large.map(|(step, shown)| (1.0 - shown / step).clamp(-0.5, 1.0)).collect();
        let lag = mean(lags.iter().copied());
        Meter {
            offset,
            // Three in ten differences of two normal numbers are within 0.545 of their sd. Faults widen the others.
            noise: (quantile(&changes, 0.3) / 0.545).max(LEAST_NOISE * readings.scale),
            lag,
            lag_sd: mean(lags.iter().map(|own| (own - lag).powi(2))).sqrt(),
        }
    }
}
