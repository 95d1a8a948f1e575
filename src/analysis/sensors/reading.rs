//! One sensor's posterior, from what the walks found.

use super::bell::Bell;
use super::counts::Histogram;
use super::gauge::Form;
use super::reader::{Findings, Shape};
use crate::analysis::refine::Estimate;

const TAIL: f64 = 0.025;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reading {
    pub mean: f64,
    pub sd: f64,
    /// The central 95%.
    pub interval: (f64, f64),
    /// An estimate of the mean's numerical or sampling error.
    pub error: f64,
    /// For whole numbers. A `which` has the positions in its list, and the list's length for none.
    pub distribution: Option<Vec<(i64, f64)>>,
    /// The probability that a `first` never happens. The other fields then hold given that it does.
    pub never: Option<f64>,
    /// The same for any other formula that has no value on some paths, as after a division by zero.
    pub undefined: Option<f64>,
    /// How many sampled paths gave the interval, if it was not computed.
    pub paths: Option<usize>,
    /// Whether the mean and sd were computed rather than sampled.
    pub computed: bool,
    /// Values of equal weight, in order: the finite sampled ones, or quantiles. A computed count has none.
    pub samples: Vec<f64>,
}

impl Reading {
    /// The sensor's mean and variance stand `at` that position among the estimate's numbers.
    pub(super) fn new(form: &Form, sensor: usize, at: usize, estimate: &Estimate<Findings>) -> Reading {
        let mut reading = match &estimate.finest().rest.0[sensor] {
            Shape::Counted(histogram) => Reading::of_histogram(&extrapolated(histogram, sensor, estimate)),
            Shape::Bell(bell) if form.is_countable => Reading::of_histogram(&bell.histogram()),
            Shape::Bell(bell) => Reading::of_bell(bell),
            Shape::Sampled(samples) => Reading::of_samples(samples, form),
            Shape::Unknown => unreachable!("a walk that leaves a shape unknown is made again with paths"),
        };
        if !estimate.numbers[at].is_nan() {
            reading.correct(estimate.numbers[at], estimate.numbers[at + 1].max(0.0).sqrt());
            reading.error = estimate.errors[at];
        }
        // Paths that the engine lost or misweighed shift the mean by about their weight times the spread.
        let evaluation = &estimate.evaluation;
        let misweighed =
            if estimate.drafts.len() > 1 { estimate.finest().own_error() } else { evaluation.error };
        reading.error += reading.sd * (misweighed / (evaluation.rows.max(1) as f64).sqrt()).min(1.0)
            + reading.sd * estimate.finest().sampling_error()
            + 1e-12 * reading.mean.abs();
        reading
    }

    fn of_histogram(histogram: &Histogram) -> Reading {
        let values = || (histogram.least..).zip(histogram.weights.iter().copied());
        let mean: f64 = values().map(|(value, weight)| value as f64 * weight).sum();
        let quantile = |level: f64| {
            let mut below = 0.0;
            let reached = values().find(|(_, weight)| {
                below += weight;
                below >= level
            });
            reached.map_or(mean, |(value, _)| value as f64)
        };
        Reading {
            mean,
            sd: values().map(|(value, weight)| (value as f64 - mean).powi(2) * weight).sum::<f64>().sqrt(),
            interval: (quantile(TAIL), quantile(1.0 - TAIL)),
            distribution: Some(values().filter(|value| value.1 > 1e-12).collect()),
            computed: true,
            ..Reading::default()
        }
    }

    fn of_bell(bell: &Bell) -> Reading {
        const QUANTILES: u32 = 1000;
        let level = |index| (f64::from(index) + 0.5) / f64::from(QUANTILES);
        Reading {
            interval: (bell.quantile(TAIL), bell.quantile(1.0 - TAIL)),
            samples: (0..QUANTILES).map(|index| bell.quantile(level(index))).collect(),
            ..Reading::default()
        }
    }

    fn of_samples(samples: &[f64], form: &Form) -> Reading {
        let mut finite: Vec<f64> = samples.iter().copied().filter(|value| value.is_finite()).collect();
        finite.sort_unstable_by(f64::total_cmp);
        let count = finite.len() as f64;
        let mean = finite.iter().sum::<f64>() / count;
        let sd = (finite.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt();
        let quantile = |level: f64| finite.get((level * count) as usize).copied().unwrap_or(f64::NAN);
        let is_whole =
            !finite.is_empty() && finite.iter().all(|value| value.fract() == 0.0) && !form.is_first;
        let missing = 1.0 - count / samples.len() as f64;
        let runs = finite.chunk_by(|a, b| a == b).map(|run| (run[0] as i64, run.len() as f64 / count));
        Reading {
            mean,
            sd,
            interval: (quantile(TAIL), quantile(1.0 - TAIL)),
            error: sd / count.sqrt(),
            distribution: (is_whole && (form.is_countable || form.linear.is_none())).then(|| runs.collect()),
            never: form.is_first.then_some(missing),
            undefined: (!form.is_first && missing > 0.0).then_some(missing),
            paths: Some(samples.len()),
            computed: false,
            samples: finite,
        }
    }

    /// Takes the computed mean and spread. Sampled paths then only lend the interval its shape.
    fn correct(&mut self, mean: f64, sd: f64) {
        if self.paths.is_some() && self.distribution.is_none() {
            let (low, high) = self.interval;
            // An end that the samples pile up at is a bound, and must not be moved past.
            let is_bell = self.sd > 0.0 && (self.mean - low).min(high - self.mean) > 1.7 * self.sd;
            let moved = |end: f64| mean + (end - self.mean) * sd / self.sd;
            self.interval = if is_bell { (moved(low), moved(high)) } else { (low, high) };
        }
        (self.mean, self.sd, self.computed) = (mean, sd, true);
    }
}

fn extrapolated(histogram: &Histogram, sensor: usize, estimate: &Estimate<Findings>) -> Histogram {
    let mut histogram = histogram.clone();
    if let [.., coarser, finest] = &estimate.drafts[..]
        && let Shape::Counted(coarse) = &coarser.rest.0[sensor]
    {
        let remainder = finest.remainder(coarser);
        histogram.add(coarse.least, &coarse.weights, -remainder / (1.0 + remainder));
    }
    histogram.normalised()
}
