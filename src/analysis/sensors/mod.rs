//! Sensors as posterior distributions.
//!
//! A sensor that is a sum along the path has its mean and spread computed ([`sums`]), and its whole
//! distribution too if it is a whole number ([`counts`]). All else comes from sampled paths ([`paths`]).

mod counts;
mod gauge;
mod paths;
mod reading;
mod sums;

use super::analyst::Job;
use super::posterior::View;
use super::refine::{Draft, Estimate};
use super::{Analyst, Evaluation, Failure};
use crate::engine::{Engine, Forward, Method};
use crate::ir::Model;
use crate::trace::Trace;
use counts::{Counts, Histogram};
use gauge::{Form, Gauge, Tariff};
use paths::Sampler;
pub use reading::Reading;
use sums::Sums;

#[derive(Clone, Debug)]
pub struct Sensing {
    pub evaluation: Evaluation,
    /// One for each of the net's sensors.
    pub readings: Vec<Reading>,
}

impl Analyst<'_> {
    /// The likelihood and every sensor.
    pub fn sense(&mut self, trace: &Trace) -> Result<Sensing, Failure> {
        if self.model.net().sensors.is_empty() {
            return Ok(Sensing { evaluation: self.evaluate(trace)?, readings: Vec::new() });
        }
        let mut job = self.job(&trace.rows, trace.opening, usize::MAX);
        job.launch.firings = true;
        let panel = Panel::new(self.model, 0.0, trace.rows.times().last().copied().unwrap_or(0.0));
        let first =
            if panel.gauges.iter().all(Gauge::is_final) { trace.rows.len().saturating_sub(1) } else { 0 };
        let attempt = |engine: &mut dyn Engine, fineness| {
            let forward = job.replayable(engine, fineness)?;
            let mut reader = panel.reader(&job, &forward);
            job.walk_back(engine, &forward, first, |view| reader.visit(view))?;
            let (numbers, findings) = reader.finish();
            Ok(Draft::new(&forward, numbers, findings))
        };
        let estimate = self.refine(&job, &attempt, |estimate| panel.is_precise(estimate, job.tolerance()))?;
        Ok(Sensing { evaluation: estimate.evaluation, readings: panel.readings(&estimate) })
    }
}

/// A model's sensors, over a span of time.
pub struct Panel<'m> {
    model: &'m Model,
    span: (f64, f64),
    /// The measures of all sensors, one sensor after the other.
    gauges: Vec<Gauge>,
    forms: Vec<Form>,
}

/// Reads the sensors on one walk.
pub struct Reader<'a> {
    tariff: Tariff<'a>,
    sums: Sums<'a>,
    counts: Vec<Option<Counts<'a>>>,
    sampler: Option<Sampler<'a>>,
    /// The sensors whose variance has to come from the sampled paths.
    blurred: Vec<usize>,
}

/// For each sensor, what a walk found besides its mean and variance.
pub struct Findings {
    histograms: Vec<Option<Histogram>>,
    samples: Vec<Vec<f64>>,
}

impl<'m> Panel<'m> {
    pub fn new(model: &'m Model, start: f64, end: f64) -> Panel<'m> {
        let (mut gauges, mut forms) = (Vec::new(), Vec::new());
        for sensor in &model.net().sensors {
            let first = gauges.len();
            gauges.extend(sensor.measures.iter().map(|measure| Gauge::new(measure, model, end - start)));
            forms.push(Form::new(sensor, model, first, &gauges[first..]));
        }
        Panel { model, span: (start, end), gauges, forms }
    }

    /// Whether any sensor depends on what happened before the span.
    pub fn needs_past(&self) -> bool {
        self.gauges.iter().any(Gauge::needs_past)
    }

    pub fn reader<'a>(&'a self, job: &'a Job, forward: &Forward) -> Reader<'a> {
        /// Below this much work, a count's distribution is always affordable.
        const LITTLE_WORK: u64 = 2_000_000;
        let is_long = forward.score().work > LITTLE_WORK;
        let budget = if is_long { 3 * forward.score().work.max(100_000_000) as usize } else { usize::MAX };
        let counts =
            self.forms.iter().map(|form| form.is_countable.then(|| Counts::new(form, &self.gauges, budget)));
        let samples = is_long || self.forms.iter().any(|form| !form.is_countable);
        // Sums see only each node's mean time, and a hybrid node's time varies a great deal.
        let is_blurred =
            |form: &Form| job.method == Method::Hybrid && form.linear.is_some() && !form.is_countable;
        Reader {
            blurred: (0..self.forms.len()).filter(|&sensor| is_blurred(&self.forms[sensor])).collect(),
            tariff: Tariff::new(self, job),
            sums: Sums::new(&self.forms),
            counts: counts.collect(),
            sampler: samples.then(|| Sampler::new(self, job, forward)),
        }
    }

    /// The estimate's numbers must end with those of the [reader](Reader::finish).
    pub fn is_precise(&self, estimate: &Estimate<Findings>, tolerance: f64) -> bool {
        let first = estimate.numbers.len() - 2 * self.forms.len();
        let pairs = estimate.numbers[first..].chunks(2).zip(estimate.errors[first..].chunks(2));
        pairs.filter(|(numbers, _)| !numbers[0].is_nan()).all(|(numbers, errors)| {
            let (sd, scale) = (numbers[1].abs().sqrt(), numbers[0].abs());
            let sd_error = (sd * sd + errors[1]).sqrt() - sd;
            errors[0] <= tolerance * (10.0 * sd + scale).max(1e-2)
                && sd_error <= 10.0 * tolerance * (10.0 * sd + scale).max(1e-2)
        })
    }

    pub fn readings(&self, estimate: &Estimate<Findings>) -> Vec<Reading> {
        let first = estimate.numbers.len() - 2 * self.forms.len();
        let reading = |(sensor, form)| Reading::new(form, sensor, first + 2 * sensor, estimate);
        self.forms.iter().enumerate().map(reading).collect()
    }
}

impl Reader<'_> {
    pub fn visit(&mut self, view: &View) -> Result<(), Failure> {
        self.tariff.prepare(view);
        self.sums.visit(view, &self.tariff);
        for slot in &mut self.counts {
            slot.take_if(|counts| !counts.visit(view, &self.tariff));
        }
        self.sampler.iter_mut().try_for_each(|sampler| sampler.visit(view, &mut self.tariff))
    }

    /// The mean and variance of each sensor, which are not numbers unless computed, and all else.
    pub fn finish(self) -> (Vec<f64>, Findings) {
        let histograms = self.counts.into_iter().map(|counts| counts.map(Counts::finish)).collect();
        let samples: Vec<Vec<f64>> = self.sampler.map(Sampler::finish).unwrap_or_default();
        let mut numbers = self.sums.finish();
        for sensor in self.blurred {
            numbers[2 * sensor + 1] = statrs::statistics::Statistics::variance(&samples[sensor]);
        }
        (numbers, Findings { histograms, samples })
    }
}
