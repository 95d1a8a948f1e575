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
use crate::engine::{Engine, Firings, Forward, Launch, Method};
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

/// Over fewer rows, a sum is seldom a bell.
const ENOUGH_ROWS: usize = 100;
/// With fewer sampled paths, a bell is worth a try on any log.
const ENOUGH_PATHS: usize = 500;
/// Below this much work, a count's distribution is always affordable.
const LITTLE_WORK: u64 = 2_000_000;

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
            if hopeful && !findings.is_complete() {
                let sampled = summed.as_ref().map(|_| job.replayable(engine, fineness)).transpose()?;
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
    /// How many sampled paths a bell has to match, unless it is a count.
    paths: Option<usize>,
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

    /// Whether any reads what a lattice does not show.
    fn needs_replay(&self) -> bool {
        self.unmetered_gauges().any(|gauge| matches!(gauge, Gauge::Replayed))
    }

    pub fn reader<'a>(&'a self, job: &'a Job, forward: &Forward) -> Reader<'a> {
        let is_long = forward.score().work > LITTLE_WORK;
        // Only the finest draft's paths are reported, so the others need them only for a variance.
        let is_coarse = Some(&forward.launch().grid.fineness) < job.first_finenesses().last();
        let needs_paths = |(sensor, form): (usize, &Form)| match is_coarse {
            true => is_blurred(job, form) && self.meter_of(sensor).is_none(),
            false => is_long || !form.is_countable,
        };
        let samples = self.forms.iter().enumerate().any(needs_paths);
        let sampler = samples.then(|| Sampler::new(self, job, forward));
        Reader { sampler, ..self.computing_reader(job, forward, count_budget(forward)) }
    }

    /// Whether a walk without sampled paths is worth a try, as each sensor may turn out a count or a bell.
    fn is_hopeful(&self, job: &Job) -> bool {
        job.rows.len() >= ENOUGH_ROWS
            && !job.is_refined()
            && !job.is_vast
            && self.forms.iter().all(|form| form.linear.is_some() || form.is_countable)
    }

    /// The job for such a walk, if it may leap where the given one follows each firing.
    fn summed<'a>(&self, job: &Job<'a>) -> Option<Job<'a>> {
        let width = self.forms.iter().map(|form| if form.is_countable { 200 } else { 10 }).sum();
        let may_leap = job.method == Method::Markov && self.forms.iter().all(|form| form.linear.is_some());
        may_leap.then(|| job.with_launch(Launch { firings: Firings::Summed { width }, ..job.launch.clone() }))
    }

    /// On a long log it soon gives up a count's distribution, which a bell will then match.
    fn hopeful_reader<'a>(&'a self, job: &'a Job, forward: &Forward) -> Reader<'a> {
        const MANY_ROWS: usize = 10_000;
        let is_long = job.rows.len() >= MANY_ROWS;
        self.computing_reader(
            job,
            forward,
            if is_long { 4 * forward.score().work as usize } else { count_budget(forward) },
        )
    }

    fn computing_reader<'a>(&'a self, job: &'a Job, forward: &Forward, budget: usize) -> Reader<'a> {
        let paths = Sampler::count(self, job, forward);
        let is_long = job.rows.len() >= ENOUGH_ROWS || paths < ENOUGH_PATHS;
        let tally = |(sensor, form): (usize, &'a Form)| Tally {
            sums: Sums::new(sensor, form).filter(|_| self.meter_of(sensor).is_none()),
            metered: None,
            counts: form.is_countable.then(|| Counts::new(sensor, form, &self.gauges, budget)),
            is_smooth: !form.is_countable && is_long,
            paths: (!form.is_countable).then_some(paths),
            is_blurred: is_blurred(job, form),
        };
        let tallies = self.forms.iter().enumerate().map(tally).collect();
        Reader { meters: &self.meters, tariff: Tariff::new(self, job), tallies, sampler: None }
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
        let bell = |it| self.paths.map_or_else(|| Bell::of_count(it), |paths| Bell::instead_of(paths, it));
        let bell = || cumulants.filter(|_| self.is_smooth).and_then(bell).map(Shape::Bell);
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

    fn complete(&mut self, others: Findings) {
        let unknown = self.0.iter_mut().zip(others.0).filter(|shapes| matches!(shapes.0, Shape::Unknown));
        unknown.for_each(|(shape, other)| *shape = other);
    }
}

/// Sums see only each node's mean time, which in some engines varies a great deal.
fn is_blurred(job: &Job, form: &Form) -> bool {
    matches!(job.method, Method::Hybrid | Method::Factorial) && form.linear.is_some() && !form.is_countable
}

/// How many multiplications a count's distribution may take.
fn count_budget(forward: &Forward) -> usize {
    let work = forward.score().work;
    if work > LITTLE_WORK { 3 * work.max(100_000_000) as usize } else { usize::MAX }
}
