//! Many laws that weigh one value together.

use super::Law;
use super::shape::Shape;

/// A list of laws. If all are normal, which is the usual case, one plain loop weighs a value under each.
#[derive(Debug)]
pub enum Laws {
    /// A list for each of a bell's coefficients.
    Normal([Vec<f64>; 3]),
    Any(Vec<Law>),
}

impl Laws {
    pub fn new(laws: Vec<Law>) -> Laws {
        let coefficients = |law: &Law| match law.only_shape()? {
            Shape::Normal(bell) => Some(bell.coefficients()),
            _ => None,
        };
        match laws.iter().map(coefficients).collect::<Option<Vec<_>>>() {
            Some(bells) => {
                Laws::Normal([0, 1, 2].map(|which| bells.iter().map(|bell| bell[which]).collect()))
            }
            None => Laws::Any(laws),
        }
    }

    /// Adds each law's [`ln_density`](Law::ln_density) to its sum.
    #[inline]
    pub fn add_ln_densities(&self, value: f64, sums: &mut [f64]) {
        match self {
            Laws::Normal([means, sharpnesses, ln_peaks]) => {
                for ((sum, mean), (sharpness, ln_peak)) in
                    sums.iter_mut().zip(means).zip(sharpnesses.iter().zip(ln_peaks))
                {
                    *sum += ln_peak - 0.5 * ((value - mean) * sharpness).powi(2);
                }
            }
            Laws::Any(laws) => sums.iter_mut().zip(laws).for_each(|(sum, law)| *sum += law.ln_density(value)),
        }
    }
}
