//! Sensors as posterior distributions.
//!
//! A sensor that is a sum along the path has its mean and spread computed ([`sums`]), and its whole
//! distribution too if it is a whole number ([`counts`]) or nearly normal ([`bell`]). All else comes from
//! sampled paths ([`paths`]).

mod bell;
mod counts;
mod gauge;
mod meters;
mod paths;
mod reading;
mod sums;
mod tariff;

use super::analyst::Job;
use super::posterior::View;
use super::refine::{Draft, Estimate};
use super::{Analyst, Evaluation, Failure};
use crate::engine::{Engine, Firings, Forward, Method};
use crate::ir::Model;
use crate::trace::Trace;
use bell::Bell;
use counts::{Counts, Histogram};
use gauge::{Form, Gauge};
use meters::Meter;
use paths::Sampler;
pub use reading::Reading;
use sums::Sums;
use tariff::Tariff;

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
        let panel = Panel::new(self.model, 0.0, trace.rows.times().last().copied().unwrap_or(0.0))
            .with_meters(&mut job);
        let first =
            if panel.gauges.iter().all(Gauge::is_final) { trace.rows.len().saturating_sub(1) } else { 0 };
        let attempt = |engine: &mut dyn Engine, fineness| {
            let forward = job.replayable(engine, fineness)?;
            let mut read = |mut reader: Reader| {
                job.walk_back(engine, &forward, first, |view| reader.visit(view)).map(|()| reader.finish())
            };
            let hopeful = panel.hopeful_reader(&job, &forward).map(&mut read).transpose()?;
            let (numbers, findings) = match hopeful.filter(|found| found.1.is_complete()) {
                Some(found) => found,
                None => read(panel.reader(&job, &forward))?,
            };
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

/// Reads the sensors on one walk.
pub struct Reader<'a> {
    meters: &'a [Meter],
    tariff: Tariff<'a>,
    /// For each sensor.
    tallies: Vec<Tally<'a>>,
    sampler: Option<Sampler<'a>>,
}

/// What is computed for one sensor.
struct Tally<'a> {
    sums: Option<Sums<'a>>,
    counts: Option<Counts<'a>>,
    /// Whether a bell may stand for its distribution.
    is_smooth: bool,
    /// Whether its variance has to come from the sampled paths.
    is_blurred: bool,
    /// Its mean and variance, once a meter has told them.
    metered: Option<[f64; 2]>,
}

/// For each sensor, what a walk found of its distribution.
pub struct Findings(Vec<Shape>);

enum Shape {
    Counted(Histogram),
    Bell(Bell),
    Sampled(Vec<f64>),
    Unknown,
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

    pub fn reader<'a>(&'a self, job: &'a Job, forward: &Forward) -> Reader<'a> {
        /// Below this much work, a count's distribution is always affordable.
        const LITTLE_WORK: u64 = 2_000_000;
        let (work, is_long) = (forward.score().work, forward.score().work > LITTLE_WORK);
        let budget = if is_long { 3 * work.max(100_000_000) as usize } else { usize::MAX };
        let samples = self.forms.iter().any(|form| is_long || !form.is_countable);
        // Only the finest draft's paths are reported, and meters need none for their moments.
        let is_coarse = Some(&forward.launch().grid.fineness) < job.first_finenesses().last();
        let is_computed = |(sensor, form): (usize, &Form)| {
            form.is_countable || form.linear.is_none() || self.meter_of(sensor).is_some()
        };
        let samples = samples
            && !(job.method == Method::Hybrid && is_coarse && self.forms.iter().enumerate().all(is_computed));
        self.reader_with(job, budget, samples.then(|| Sampler::new(self, job, forward)))
    }

    /// One that counts on a long log to make every sum a bell, so that it need not sample.
    fn hopeful_reader<'a>(&'a self, job: &'a Job, forward: &Forward) -> Option<Reader<'a>> {
        const MANY_ROWS: usize = 10_000;
        let is_hopeful = job.rows.len() >= MANY_ROWS
            && !job.is_refined()
            && !job.is_vast
            && self.forms.iter().all(|form| form.linear.is_some() || form.is_countable);
        is_hopeful.then(|| self.reader_with(job, 4 * forward.score().work as usize, None))
    }

    fn reader_with<'a>(&'a self, job: &'a Job, budget: usize, sampler: Option<Sampler<'a>>) -> Reader<'a> {
        let tally = |(sensor, form): (usize, &'a Form)| Tally {
            sums: Sums::new(sensor, form).filter(|_| self.meter_of(sensor).is_none()),
            metered: None,
            counts: form.is_countable.then(|| Counts::new(sensor, form, &self.gauges, budget)),
            is_smooth: !form.is_countable,
            // Sums see only each node's mean time, which in these engines varies a great deal.
            is_blurred: matches!(job.method, Method::Hybrid | Method::Factorial)
                && form.linear.is_some()
                && !form.is_countable,
        };
        let tallies = self.forms.iter().enumerate().map(tally).collect();
        Reader { meters: &self.meters, tariff: Tariff::new(self, job), tallies, sampler }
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
        let readings = view.lattice.trail.iter().filter(|_| view.is_latest).flat_map(|trail| &trail.meters);
        for (meter, reading) in self.meters.iter().zip(readings) {
            self.tallies[meter.sensor].metered = Some([meter.constant + reading.mean, reading.sd.powi(2)]);
        }
        self.tariff.prepare(view);
        for tally in &mut self.tallies {
            tally.sums.iter_mut().for_each(|sums| sums.visit(view, &self.tariff));
            tally.counts.iter_mut().for_each(|counts| counts.visit(view, &self.tariff));
            if let Some(dropped) = tally.counts.take_if(|counts| !counts.is_affordable(view.row.unwrap_or(0)))
            {
                tally.is_smooth = dropped.is_smooth();
            }
        }
        self.sampler.iter_mut().try_for_each(|sampler| sampler.visit(view, &mut self.tariff))
    }

    /// The mean and variance of each sensor, which are not numbers unless computed, and all else.
    pub fn finish(self) -> (Vec<f64>, Findings) {
        let mut samples = self.sampler.into_iter().flat_map(Sampler::finish);
        let (numbers, shapes): (Vec<[f64; 2]>, _) =
            self.tallies.into_iter().map(|tally| tally.finish(samples.next())).unzip();
        (numbers.concat(), Findings(shapes))
    }
}

impl Tally<'_> {
    fn finish(self, samples: Option<Vec<f64>>) -> ([f64; 2], Shape) {
        let cumulants = self.sums.map(Sums::finish);
        let mut numbers = cumulants.map_or([f64::NAN; 2], |it| [it.mean, it.variance]);
        if let Some(samples) = samples.as_ref().filter(|_| self.is_blurred) {
            numbers[1] = statrs::statistics::Statistics::variance(samples);
        }
        let bell = || cumulants.filter(|_| self.is_smooth).and_then(Bell::new).map(Shape::Bell);
        let counted = self.counts.map(|counts| Shape::Counted(counts.finish()));
        (
            self.metered.unwrap_or(numbers),
            counted.or(samples.map(Shape::Sampled)).or_else(bell).unwrap_or(Shape::Unknown),
        )
    }
}

impl Findings {
    fn is_complete(&self) -> bool {
        !self.0.iter().any(|shape| matches!(shape, Shape::Unknown))
    }
}
