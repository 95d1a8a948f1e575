//! What one walk computes and samples for each sensor.

use super::Panel;
use super::bell::Bell;
use super::counts::{Counts, Histogram};
use super::gauge::Form;
use super::meters::Meter;
use super::paths::Sampler;
use super::sums::Sums;
use super::tariff::Tariff;
use crate::analysis::Failure;
use crate::analysis::analyst::Job;
use crate::analysis::posterior::View;
use crate::engine::{Firings, Forward, Launch, Method, shortest_delay};

/// Over fewer rows, a sum is seldom a bell.
const ENOUGH_ROWS: usize = 100;
/// With fewer sampled paths, a bell is worth a try on any log.
const ENOUGH_PATHS: usize = 500;
/// Below this much work, a count's distribution is always affordable.
const LITTLE_WORK: u64 = 2_000_000;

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
pub struct Findings(pub(super) Vec<Shape>);

pub(super) enum Shape {
    Counted(Histogram),
    Bell(Bell),
    Sampled(Vec<f64>),
    Unknown,
}

impl Panel<'_> {
    pub fn reader<'a>(&'a self, job: &'a Job, forward: &Forward) -> Reader<'a> {
        let is_long = forward.score().work > LITTLE_WORK;
        // Only the finest draft's paths are reported, so the others need them only for a variance.
        let is_coarse = job.is_coarse(forward.launch().grid.fineness);
        let needs_paths = |(sensor, form): (usize, &Form)| match is_coarse {
            true => is_blurred(job, form) && self.meter_of(sensor).is_none(),
            false => is_long || !form.is_countable,
        };
        let samples = self.forms.iter().enumerate().any(needs_paths);
        let sampler = samples.then(|| Sampler::new(self, job, forward));
        Reader { sampler, ..self.computing_reader(job, forward, count_budget(forward)) }
    }

    /// Whether a walk without sampled paths is worth a try, as each sensor may turn out a count or a bell.
    pub(super) fn is_hopeful(&self, job: &Job) -> bool {
        let may_be_bells = job.rows.len() >= ENOUGH_ROWS && !job.is_refined();
        !job.is_vast
            && self.forms.iter().all(|form| form.is_countable || may_be_bells && form.linear.is_some())
    }

    /// The job for such a walk, if it may leap where the given one follows each firing.
    pub(super) fn summed<'a>(&self, job: &Job<'a>) -> Option<Job<'a>> {
        let width = self.forms.iter().map(|form| if form.is_countable { 200 } else { 10 }).sum();
        let may_leap = job.method == Method::Markov && self.forms.iter().all(|form| form.linear.is_some());
        may_leap.then(|| job.with_launch(Launch { firings: Firings::Summed { width }, ..job.launch.clone() }))
    }

    /// Whether too few paths could be afforded if they followed each firing, so that they must leap too.
    pub(super) fn is_too_fast(&self, job: &Job) -> bool {
        Sampler::affordable(self.span.1 / shortest_delay(self.model, &job.launch.inputs)) < ENOUGH_PATHS
    }

    /// On a long log it soon gives up a count's distribution, which a bell will then match.
    pub(super) fn hopeful_reader<'a>(&'a self, job: &'a Job, forward: &Forward) -> Reader<'a> {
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
    pub(super) fn is_complete(&self) -> bool {
        !self.0.iter().any(|shape| matches!(shape, Shape::Unknown))
    }

    pub(super) fn complete(&mut self, others: Findings) {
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
