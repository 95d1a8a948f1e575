//! A distribution that is so nearly normal that four cumulants give its shape.
//!
//! That is the usual fate of a sum over a long log, for which both counting and sampling are slow.

use super::counts::Histogram;
use super::sums::Cumulants;
use crate::law::{normal_density, normal_quantile};

/// Within these, the terms that the expansions leave out move a quantile by about a thousandth of the spread.
const MOST_SKEWNESS: f64 = 0.1;
const MOST_KURTOSIS: f64 = 0.05;
/// In standard deviations.
const REACH: f64 = 7.0;

#[derive(Clone, Copy, Debug)]
pub struct Bell(Cumulants);

impl Bell {
    pub fn new(cumulants: Cumulants) -> Option<Bell> {
        (cumulants.skewness.abs() < MOST_SKEWNESS && cumulants.kurtosis.abs() < MOST_KURTOSIS)
            .then_some(Bell(cumulants))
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
