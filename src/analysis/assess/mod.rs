//! What a log of a given length could reveal, found by simulating logs and reading the sensors from them.

mod omission;

use super::{Analyst, Failure, Reading, Settings};
use crate::ir::{Fault, Model};
use crate::law::Random;
use crate::net::{Measure, Net};
use crate::simulate::{Plan, Sample, Simulator};
pub use omission::Omission;
use rayon::prelude::*;

/// Simulating is cheap, so the spread without a log comes from this many times as many runs.
const PRIOR_RUNS_PER_RUN: usize = 50;
/// Errors that are means over a few logs need no more, per row.
const TOLERANCE: f64 = 1e-2;

#[derive(Clone, Debug)]
pub struct Assessment {
    pub runs: usize,
    pub mean_rows: f64,
    /// For each sensor, the error of the best guess that can be made without a log.
    pub priors: Vec<f64>,
    /// The whole log comes first.
    pub variants: Vec<Variant>,
}

#[derive(Clone, Debug)]
pub struct Variant {
    pub omission: Option<Omission>,
    /// One for each sensor, or why the logs could not be read.
    pub accuracies: Result<Vec<Accuracy>, Failure>,
}

/// Errors are root mean squares; for a `which`, the chance of naming the wrong transition. They are not
/// numbers where a sensor had no finite value, or cannot be read without what is omitted.
#[derive(Clone, Copy, Debug)]
pub struct Accuracy {
    /// As the posteriors have it, which is much less noisy than `observed_error`.
    pub error: f64,
    /// The standard error of that, from the number of runs.
    pub uncertainty: f64,
    /// Against the simulated truth.
    pub observed_error: f64,
}

pub fn assess(
    net: &Net,
    plan: &Plan,
    runs: usize,
    seed: u64,
    settings: &Settings,
) -> Result<Assessment, Failure> {
    let settings = Settings { tolerance: settings.tolerance.or(Some(TOLERANCE)), ..settings.clone() };
    let random = |run: usize| Random::new(seed, run as u64);
    let samples = simulate(net, runs, |simulator, run| simulator.sample(plan, random(run)))?;
    let truths =
        simulate(net, runs * PRIOR_RUNS_PER_RUN, |simulator, run| simulator.run(plan, random(run), &mut ()))?;
    let prior = |sensor: usize| prior_error(truths.iter().map(|truth| truth[sensor]), is_which(net, sensor));
    let variant =
        |omission| Variant { omission, accuracies: reconstruct(net, omission, &samples, &settings) };
    let whole = variant(None);
    whole.accuracies.as_ref().map_err(Failure::clone)?;
    Ok(Assessment {
        runs,
        mean_rows: samples.iter().map(|sample| sample.rows.len()).sum::<usize>() as f64 / runs as f64,
        priors: (0..net.sensors.len()).map(prior).collect(),
        variants: [whole]
            .into_iter()
            .chain(Omission::all(net, &samples).into_iter().map(Some).map(variant))
            .collect(),
    })
}

impl Accuracy {
    /// The share of the error without a log that the log removes.
    pub fn removed(&self, prior: f64) -> f64 {
        if prior > 0.0 { (1.0 - self.error / prior).clamp(0.0, 1.0) } else { f64::NAN }
    }

    /// Takes each run's reading and true value.
    fn of<'r>(runs: impl Iterator<Item = (&'r Reading, f64)>, is_which: bool) -> Accuracy {
        let losses = |(reading, truth): (&Reading, f64)| match &reading.distribution {
            Some(chances) if is_which => {
                let best = chances.iter().copied().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
                ((1.0 - best.1).max(0.0), f64::from(best.0 as f64 != truth))
            }
            _ => (reading.sd.powi(2), (reading.mean - truth).powi(2)),
        };
        let (expected, observed): (Vec<f64>, Vec<f64>) =
            runs.map(losses).filter(|losses| losses.1.is_finite()).unzip();
        let error = |loss: f64| if is_which { loss } else { loss.sqrt() };
        let (loss, spread) = mean_and_sd(&expected);
        Accuracy {
            error: error(loss),
            uncertainty: error(loss + spread / (expected.len() as f64).sqrt()) - error(loss),
            observed_error: error(mean_and_sd(&observed).0),
        }
    }
}

fn reconstruct(
    net: &Net,
    omission: Option<Omission>,
    samples: &[Sample],
    settings: &Settings,
) -> Result<Vec<Accuracy>, Failure> {
    let (blinded, is_readable) = omission::blind(net, omission);
    let model = Model::new(blinded)?;
    let read = |analyst: &mut Analyst, sample: &Sample| {
        analyst.sense(&omission::censor(net, omission, &sample.rows))
    };
    let sensings: Vec<_> = samples.par_iter().map_init(|| Analyst::new(&model, settings), read).collect();
    let sensings = sensings.into_iter().collect::<Result<Vec<_>, _>>()?;
    let accuracy = |sensor: usize| {
        let runs = sensings.iter().zip(samples).filter(|_| is_readable[sensor]);
        Accuracy::of(
            runs.map(|(sensing, sample)| (&sensing.readings[sensor], sample.sensors[sensor])),
            is_which(net, sensor),
        )
    };
    Ok((0..net.sensors.len()).map(accuracy).collect())
}

fn simulate<T: Send>(
    net: &Net,
    runs: usize,
    run: impl Fn(&mut Simulator, usize) -> Result<T, crate::simulate::Fault> + Sync + Send,
) -> Result<Vec<T>, Fault> {
    let results: Vec<_> = (0..runs).into_par_iter().map_init(|| Simulator::new(net), run).collect();
    results.into_iter().map(|result| result.map_err(Fault::from)).collect()
}

fn prior_error(truths: impl Iterator<Item = f64>, is_which: bool) -> f64 {
    let mut truths: Vec<f64> = truths.filter(|truth| truth.is_finite()).collect();
    truths.sort_by(f64::total_cmp);
    let commonest = truths.chunk_by(|a, b| a == b).map(<[f64]>::len).max().unwrap_or(0);
    if is_which || commonest == truths.len() {
        1.0 - commonest as f64 / truths.len() as f64
    } else {
        mean_and_sd(&truths).1
    }
}

fn mean_and_sd(values: &[f64]) -> (f64, f64) {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    (mean, (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt())
}

fn is_which(net: &Net, sensor: usize) -> bool {
    matches!(net.sensors[sensor].measures[..], [Measure::Which(_)])
}
