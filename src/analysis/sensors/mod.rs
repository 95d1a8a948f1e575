//! Sensors as posterior distributions.
//!
//! A sensor that is a sum along the path has its mean and spread computed ([`sums`]), and its whole
//! distribution too if it is a whole number ([`counts`]) or nearly normal ([`bell`]). All else comes from
//! sampled paths ([`paths`]).

mod bell;
mod counts;
mod gauge;
mod leaps;
mod meters;
mod paths;
mod reader;
mod reading;
mod replay;
mod sums;
mod tariff;

use super::refine::{Draft, Estimate};
use super::{Analyst, Evaluation, Failure};
use crate::engine::{Engine, Firings, Forward};
use crate::ir::Model;
use crate::trace::Trace;
use gauge::{Form, Gauge};
use meters::Meter;
pub use reader::Findings;
use reader::Reader;
pub use reading::Reading;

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
        job.launch.firings = Firings::Sampled;
        let panel = Panel::new(self.model, 0.0, trace.end()).with_meters(&mut job);
        let first =
            if panel.gauges.iter().all(Gauge::is_final) { trace.rows.len().saturating_sub(1) } else { 0 };
        let summed = panel.summed(&job);
        let attempt = |engine: &mut dyn Engine, fineness| {
            let read = |engine: &mut dyn Engine, forward: &Forward, mut reader: Reader| {
                job.walk_back(engine, forward, first, |view| reader.visit(view)).map(|()| reader.finish())
            };
            let forward = summed.as_ref().unwrap_or(&job).replayable(engine, fineness)?;
            let hopeful = summed.is_some() || panel.is_hopeful(&job);
            let reader =
                if hopeful { panel.hopeful_reader(&job, &forward) } else { panel.reader(&job, &forward) };
            let (numbers, mut findings) = read(engine, &forward, reader)?;
            if hopeful && !findings.is_complete() && !job.is_coarse(fineness) {
                let follows_firings = summed.is_some() && !panel.is_too_fast(&job);
                let sampled = follows_firings.then(|| job.replayable(engine, fineness)).transpose()?;
                let forward = sampled.as_ref().unwrap_or(&forward);
                findings.complete(read(engine, forward, panel.reader(&job, forward))?.1);
            }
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
    meters: Vec<Meter>,
}

impl<'m> Panel<'m> {
    pub fn new(model: &'m Model, start: f64, end: f64) -> Panel<'m> {
        let (mut gauges, mut forms) = (Vec::new(), Vec::new());
        for sensor in &model.net().sensors {
            let first = gauges.len();
            gauges.extend(sensor.measures.iter().map(|measure| Gauge::new(measure, model, end - start)));
            forms.push(Form::new(sensor, model, first, &gauges[first..]));
        }
        Panel { model, span: (start, end), gauges, forms, meters: Vec::new() }
    }

    /// Whether any sensor depends on what happened before the span.
    pub fn needs_past(&self) -> bool {
        self.unmetered_gauges().any(Gauge::needs_past)
    }

    /// Whether any reads what a lattice does not show.
    fn needs_replay(&self) -> bool {
        self.unmetered_gauges().any(|gauge| matches!(gauge, Gauge::Replayed))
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
