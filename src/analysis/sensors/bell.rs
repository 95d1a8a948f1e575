//! A distribution that is so nearly normal that four cumulants give its shape.
//!
//! That is the usual fate of a sum over many rows, for which both counting and sampling are slow.

use super::counts::Histogram;
use super::sums::Cumulants;
use crate::law::{normal_density, normal_quantile};

/// In standard deviations.
const REACH: f64 = 7.0;

#[derive(Clone, Copy, Debug)]
pub struct Bell(Cumulants);

impl Bell {
    /// For a sum whose every value gets a probability. The terms that the expansions leave out then move a quantile
    /// by about a thousandth of the spread.
    pub fn of_count(cumulants: Cumulants) -> Option<Bell> {
        (cumulants.skewness.abs() < 0.1 && cumulants.kurtosis.abs() < 0.05).then_some(Bell(cumulants))
    }

    /// For a sum whose interval would otherwise come from this many sampled paths, and be no better.
    pub fn instead_of(paths: usize, cumulants: Cumulants) -> Option<Bell> {
        let (most, Cumulants { mean, variance, skewness, kurtosis }) =
            ((100.0 / paths as f64).cbrt(), cumulants);
        // Most sums cannot pass zero, which a bell would not know.
        let is_clear = mean.abs() > 4.0 * variance.sqrt();
        let is_near = is_clear && skewness.abs() < most && kurtosis.abs() < most;
        is_near.then_some(Bell(cumulants)).or(Bell::of_count(cumulants))
    }

    /// By Cornish and Fisher's expansion.
    pub fn quantile(&self, level: f64) -> f64 {
        let (Cumulants { mean, variance, skewness, kurtosis }, z) = (self.0, normal_quantile(level));
        let shift = skewness / 6.0 * (z * z - 1.0) + kurtosis / 24.0 * z * (z * z - 3.0)
            - skewness * skewness / 36.0 * z * (2.0 * z * z - 5.0);
        mean + variance.sqrt() * (z + shift)
    }

    /// For a sum that can be any whole number, by Edgeworth's expansion.
    pub fn histogram(&self) -> Histogram {
        let Cumulants { mean, variance, skewness, kurtosis } = self.0;
        let sd = variance.sqrt();
        let weight = |value: i64| {
            let z = (value as f64 - mean) / sd;
            let square = z * z;
            let hermite = [
                z * (square - 3.0),
                (square - 6.0) * square + 3.0,
                ((square - 15.0) * square + 45.0) * square - 15.0,
            ];
            let terms = [skewness / 6.0, kurtosis / 24.0, skewness * skewness / 72.0];
            normal_density(z) * (1.0 + terms.iter().zip(hermite).map(|(term, it)| term * it).sum::<f64>())
        };
        let (least, most) = ((mean - REACH * sd) as i64, (mean + REACH * sd) as i64);
        Histogram { least, weights: (least..=most).map(weight).collect() }.normalised()
    }
}
