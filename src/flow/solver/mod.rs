//! Following a field up to where a switch changes.

mod crossing;
mod lookout;

use super::dormand_prince::Stepper;
use super::field::Suspect;
use super::trouble::Cause;
use super::{Field, Trouble, rosenbrock};
use crate::expr::{Bound, Leaf, Registers, Scope};
use lookout::Convoy;
use smallvec::SmallVec;

/// A time, and the values of a system's vars and switches.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Point {
    pub now: f64,
    pub values: Vec<f64>,
}

/// Holds only settings and working memory: a result never depends on earlier calls.
#[derive(Clone, Debug, Default)]
pub struct Solver {
    tolerance: f64,
    most_steps: usize,
    stepper: Stepper,
    rates: Registers,
    levels: Registers,
    /// Of the suspects.
    samples: Registers,
    bounds: Vec<Bound>,
    /// What moves, at the places where the levels are looked at.
    probe: Vec<f64>,
    /// The largest value of each gauge during the last [`advance`](Solver::advance).
    peaks: Vec<f64>,
}

/// How fast time passes for each of the points that are moved together.
#[derive(Clone, Copy)]
struct Speeds<'a> {
    lanes: &'a [f64],
    /// Whether a rate that is not a number counts as zero.
    stops_at_edges: bool,
}

const ONE_POINT: Speeds = Speeds { lanes: &[1.0], stops_at_edges: false };

/// After each so many steps, the solver tries whether an implicit step could be ten times as long.
const STIFFNESS_CHECKS: usize = 16;

impl Point {
    #[inline]
    pub fn scope<'a>(&'a self, marking: &'a [u32], inputs: &'a [f64]) -> Scope<'a> {
        Scope { marking, inputs, vars: &self.values, now: self.now, ..Scope::default() }
    }

    #[inline]
    fn set(&mut self, leaf: Leaf, value: f64) {
        match leaf {
            Leaf::Var(index) => self.values[index] = value,
            _ => self.now = value,
        }
    }
}

impl Solver {
    /// `tolerance` is the relative error of one step, and `most_steps` the limit for one call.
    pub fn new(tolerance: f64, most_steps: usize) -> Solver {
        Solver { tolerance, most_steps, ..Solver::default() }
    }

    /// Sets the field's switches. One whose level lies on a threshold takes the value it has just after.
    pub fn set_switches(&mut self, field: &Field, point: &mut Point, inputs: &[f64]) {
        if field.switches.is_empty() {
            return;
        }
        self.probe.clear();
        if self.read_switches(field, point, inputs) {
            self.begin(field, std::slice::from_ref(point), inputs, ONE_POINT);
            self.stepper.go_straight(1e-10 * point.now.abs().max(1.0));
            self.probe.extend_from_slice(&self.stepper.end[..field.moving.len()]);
            if self.probe.iter().all(|value| value.is_finite()) {
                self.read_switches(field, point, inputs);
            }
        }
    }

    /// Moves the point to `until`, or else to where a switch must change, whose position among the field's
    /// switches it then returns. The switches keep their values until [`set_switches`](Solver::set_switches).
    pub fn advance(
        &mut self,
        field: &Field,
        point: &mut Point,
        inputs: &[f64],
        until: f64,
    ) -> Result<Option<usize>, Trouble> {
        self.peaks.clear();
        self.peaks.resize(field.gauges, f64::NEG_INFINITY);
        self.begin(field, std::slice::from_ref(point), inputs, ONE_POINT);
        let mut crossing = None;
        let convoy =
            Convoy { points: std::slice::from_ref(point), inputs, speeds: ONE_POINT.lanes, is_scanned: true };
        self.integrate(field, ONE_POINT, convoy, until - point.now, |solver| {
            crossing = solver.scan(field, point, inputs);
            crossing.is_some()
        })?;
        let share = crossing.map_or(1.0, |crossing| crossing.0);
        for (index, &leaf) in field.moving.iter().enumerate() {
            point.set(leaf, self.stepper.at(index, share));
        }
        if crossing.is_none() || point.now > until {
            point.now = until;
        }
        Ok(crossing.map(|crossing| crossing.1))
    }

    /// Moves each point for its own time, with its switches held. All take the same steps, so that the
    /// differences between them are smooth. A point that is carried past a threshold stops where a rate is
    /// no longer defined. Going back in time would blow up whatever decays fast, so a point with a negative
    /// time goes forwards, and then back along the tangent that it has there.
    pub fn carry(
        &mut self,
        field: &Field,
        points: &mut [Point],
        inputs: &[f64],
        durations: &[f64],
    ) -> Result<(), Trouble> {
        let lanes: SmallVec<[f64; 16]> = durations.iter().map(|duration| duration.abs()).collect();
        let speeds = Speeds { lanes: &lanes, stops_at_edges: !field.switches.is_empty() };
        self.begin(field, points, inputs, speeds);
        self.integrate(
            field,
            speeds,
            Convoy { points, inputs, speeds: &lanes, is_scanned: false },
            1.0,
            |_| false,
        )?;
        for index in (0..self.stepper.end.len()).filter(|index| durations[index % durations.len()] < 0.0) {
            self.stepper.end[index] -= 2.0 * self.stepper.end_slope(index);
        }
        self.unload(field, points);
        Ok(())
    }

    /// Moves the points along the tangent of the flow, each for its own time.
    pub fn nudge(&mut self, field: &Field, points: &mut [Point], inputs: &[f64], durations: &[f64]) {
        self.begin(field, points, inputs, Speeds { lanes: durations, stops_at_edges: true });
        self.stepper.go_straight(1.0);
        self.unload(field, points);
    }

    pub fn peaks(&self) -> &[f64] {
        &self.peaks
    }

    fn begin(&mut self, field: &Field, points: &[Point], inputs: &[f64], speeds: Speeds) {
        let value = |leaf, lane: usize| points[lane].scope(&[], inputs).get(leaf);
        field.rates.load(&mut self.rates, points.len(), value);
        self.stepper.start.clear();
        for &leaf in &field.moving {
            self.stepper.start.extend((0..points.len()).map(|lane| value(leaf, lane)));
        }
        self.stepper.start.resize(field.width * points.len(), 0.0);
        self.stepper.begin(&mut derivative(field, &mut self.rates, speeds));
    }

    fn unload(&self, field: &Field, points: &mut [Point]) {
        for (&leaf, ends) in field.moving.iter().zip(self.stepper.end.chunks_exact(points.len())) {
            points.iter_mut().zip(ends).for_each(|(point, &end)| point.set(leaf, end));
        }
    }

    /// Sets the switches from the levels at the point, or at the probe if there is one. Returns whether
    /// a level lies on a threshold.
    fn read_switches(&mut self, field: &Field, point: &mut Point, inputs: &[f64]) -> bool {
        let mut on_threshold = false;
        for _ in 0..=field.switches.len() {
            field.levels.load(&mut self.levels, 1, |leaf, _| point.scope(&[], inputs).get(leaf));
            field.levels.run(&mut self.levels, &self.probe);
            let mut changed = false;
            on_threshold = false;
            for (position, (index, switch)) in field.switches.iter().enumerate() {
                let level = field.levels.result(&self.levels, position)[0];
                let value = switch.value_at(level);
                on_threshold |= switch.range(value).contains(&level);
                changed |= std::mem::replace(&mut point.values[*index], value) != value;
            }
            if !(changed && field.nested) {
                break;
            }
        }
        on_threshold
    }

    /// Takes steps until they add up to `span`, or until `stops` says so after one.
    fn integrate(
        &mut self,
        field: &Field,
        speeds: Speeds,
        convoy: Convoy,
        span: f64,
        mut stops: impl FnMut(&mut Solver) -> bool,
    ) -> Result<(), Trouble> {
        let trouble = |stepper: &Stepper, cause, component: usize| {
            let culprit = field.moving.get(component / speeds.lanes.len()).copied();
            Trouble { cause, culprit, time: stepper.start[0] }
        };
        let (mut done, mut length, mut worst) =
            (0.0, if field.straight { span } else { self.first_step(speeds.lanes.len()) }, 0);
        // Until the end of a step that was refused for what it might hide, steps stay under a ceiling.
        let (mut is_stiff, mut refused_until, mut ceiling) = (false, 0.0, 0.0);
        for step in 1..=self.most_steps {
            if let Some(component) = self.stepper.slope().iter().position(|slope| !slope.is_finite()) {
                let cause =
                    if self.stepper.slope()[component].is_nan() { Cause::NotANumber } else { Cause::BlowUp };
                return Err(trouble(&self.stepper, cause, component));
            }
            if done < refused_until {
                length = length.min(ceiling);
            }
            let last = length >= span - done;
            length = length.min(span - done);
            if field.straight || length <= 1e-14 * done {
                // At the edge of a rate's domain, only a step that does not look ahead can reach a guard.
                self.stepper.go_straight(length);
                if stops(self) || last {
                    return Ok(());
                }
                let start = self.stepper.start[worst];
                if (self.stepper.end[worst] - start).abs() > 1e-6 * (start.abs() + 1.0) {
                    return Err(trouble(&self.stepper, Cause::BlowUp, worst));
                }
                std::mem::swap(&mut self.stepper.start, &mut self.stepper.end);
                self.stepper.begin(&mut derivative(field, &mut self.rates, speeds));
                (done, length) = (done + length, 4.0 * length);
                continue;
            }
            if step % STIFFNESS_CHECKS == 0 && span - done > 50.0 * length {
                is_stiff = is_stiff || self.attempt(field, speeds, 10.0 * length, true).0 <= self.tolerance;
            }
            let error;
            (error, worst) = self.attempt(field, speeds, length, is_stiff);
            if error <= self.tolerance {
                if let Some(hider) = self.find_hider(field, convoy) {
                    worst = if let Suspect::Rate(row) = hider { row * speeds.lanes.len() } else { 0 };
                    (refused_until, ceiling) = (done + length, 0.35 * length);
                    continue;
                }
                if stops(self) || last {
                    return Ok(());
                }
                self.stepper.accept();
                done += length;
            }
            if self.stepper.start[worst].abs() > 1e150 {
                return Err(trouble(&self.stepper, Cause::BlowUp, worst));
            }
            length *= (0.9 * (self.tolerance / error).powf(0.2)).clamp(0.1, 5.0);
        }
        Err(trouble(&self.stepper, Cause::TooManySteps, worst))
    }

    #[inline]
    fn attempt(&mut self, field: &Field, speeds: Speeds, length: f64, is_stiff: bool) -> (f64, usize) {
        let derivative = &mut derivative(field, &mut self.rates, speeds);
        if is_stiff {
            rosenbrock::attempt(&mut self.stepper, speeds.lanes.len(), length, derivative)
        } else {
            self.stepper.attempt(length, derivative)
        }
    }

    /// A step in which no var changes by more than half its size, unless it starts from zero.
    fn first_step(&self, lanes: usize) -> f64 {
        let vars = self.stepper.start.iter().zip(self.stepper.slope()).skip(lanes);
        let times = vars.map(|(value, slope)| 0.5 * (value / slope).abs());
        times.filter(|&time| time > 1e-6).fold(f64::INFINITY, f64::min)
    }
}

/// The rates of what moves, each lane's scaled by its speed.
fn derivative(field: &Field, registers: &mut Registers, speeds: Speeds) -> impl FnMut(&[f64], &mut [f64]) {
    move |state, slopes| {
        field.rates.run(registers, &state[..field.moving.len() * speeds.lanes.len()]);
        for (row, slopes) in slopes.chunks_exact_mut(speeds.lanes.len()).enumerate() {
            for ((slope, rate), speed) in
                slopes.iter_mut().zip(field.rates.result(registers, row)).zip(speeds.lanes)
            {
                *slope = if speeds.stops_at_edges && rate.is_nan() { 0.0 } else { rate * speed };
            }
        }
    }
}
