//! Sensors from seeded samples of the posterior over paths.

use super::Panel;
use super::gauge::Gauge;
use super::leaps::Leaps;
use super::replay::{Replay, Script};
use super::tariff::Tariff;
use crate::analysis::Failure;
use crate::analysis::analyst::Job;
use crate::analysis::posterior::View;
use crate::engine::{Forward, Lattice, Link, Method, Node, Thread, shortest_delay};
use crate::expr::Scope;
use crate::ir::{Fault, MoveId, StateId};
use crate::law::Random;
use crate::simulate::Walk;
use smallvec::SmallVec;
use std::ops::Range;

/// The number of paths is what this many steps allow, within these bounds.
const STEPS: f64 = 6e6;
const FEWEST_PATHS: f64 = 128.0;
const MOST_PATHS: f64 = 4000.0;

pub struct Sampler<'a> {
    panel: &'a Panel<'a>,
    job: &'a Job<'a>,
    count: usize,
    paths: Vec<Path>,
    replays: bool,
    random: Random,
    inlets: Inlets,
    /// For each sensor.
    leaps: Vec<Leaps>,
}

/// The links into each node of a lattice, as chains of positions that end in `NONE`.
#[derive(Default)]
struct Inlets {
    first: Vec<u32>,
    next: Vec<u32>,
}

const NONE: u32 = u32::MAX;

/// A path, from some time to the end.
struct Path {
    /// Its position among the exits of the next lattice to be visited.
    node: u32,
    /// No firing that is still to be drawn can be later.
    horizon: f64,
    /// The time from which its gauges are up to date.
    counted_from: f64,
    values: SmallVec<[f64; 4]>,
    /// The value of each meter.
    sums: Vec<f64>,
    /// What leaps have added to each sensor.
    leapt: SmallVec<[f64; 4]>,
    /// Where in its node it is, if nodes are not points.
    thread: Thread,
    /// Empty unless it has to be replayed.
    script: Script,
}

impl<'a> Sampler<'a> {
    pub fn new(panel: &'a Panel, job: &'a Job, forward: &Forward) -> Sampler<'a> {
        Sampler {
            panel,
            job,
            count: Sampler::count(panel, job, forward),
            paths: Vec::new(),
            replays: panel.needs_replay(),
            random: Random::new(0, 0),
            inlets: Inlets::default(),
            leaps: panel.forms.iter().map(|_| Leaps::default()).collect(),
        }
    }

    /// How many paths it would draw.
    pub fn count(panel: &Panel, job: &Job, forward: &Forward) -> usize {
        let score = forward.score();
        let stride = match job.method {
            Method::Grid => forward.launch().grid.cell(),
            Method::Markov if !score.has_sampled_firings => shortest_delay(panel.model, &job.launch.inputs),
            _ => f64::INFINITY,
        };
        // Where paths leap, there are fewer links than firings.
        let links = score.work as f64;
        let steps = (job.rows.len() as f64 + (panel.span.1 / stride).min(links)).max(links / 2000.0)
            * if panel.needs_replay() { 10.0 } else { 1.0 }
            * if job.method == Method::Hybrid { 15.0 } else { 1.0 };
        Sampler::affordable(steps)
    }

    /// How many paths of so many steps it would draw.
    pub fn affordable(steps: f64) -> usize {
        (STEPS / steps).clamp(FEWEST_PATHS, MOST_PATHS) as usize
    }

    pub fn visit(&mut self, view: &View, tariff: &mut Tariff) -> Result<(), Failure> {
        if view.is_latest {
            self.begin(view, tariff);
        }
        let (lattice, gauges) = (view.lattice, &self.panel.gauges[..]);
        self.inlets.index(lattice);
        self.leaps.iter_mut().for_each(Leaps::forget_links);
        // Rates change only with the inputs and at the start of the span, so other rows need not end a stay.
        let ends_stays =
            !view.inputs.is_empty() || view.row.is_some_and(|row| row == 0 || row == self.job.launch.future);
        for path in &mut self.paths {
            let mut node = lattice.exits().start + path.node as usize;
            // The time of a tick is drawn only once an earlier one turns out to be a firing.
            let mut undrawn = 0;
            while node >= lattice.entries().end {
                let position = self.inlets.pick(node, lattice.links(), &mut self.random);
                let (reached, link) = (&lattice.nodes()[node], &lattice.links()[position]);
                if let Some(trail) = &lattice.trail {
                    let (time, vars) = trail.locate(node, &path.thread);
                    path.horizon = time.max(view.since).min(path.horizon);
                    let Script { moves, pins } = &mut path.script;
                    pins.extend(self.replays.then(|| (path.horizon, moves.len(), vars.collect())));
                    let ends = [link.from as usize, node];
                    trail.follow(&mut path.thread, position, ends, &mut path.sums, &mut self.random);
                } else if let Some(leap) = lattice.leap_of(link.label) {
                    path.stay(reached.state, reached.time, gauges, tariff);
                    for (sensor, (leaps, sum)) in self.leaps.iter_mut().zip(&mut path.leapt).enumerate() {
                        *sum += leaps.draw(sensor, position, view, tariff, &mut self.random);
                    }
                    (path.horizon, undrawn) = (reached.time - leap.span, 0);
                    path.counted_from = path.horizon;
                } else if reached.ticks > 0 {
                    undrawn = undrawn.max(reached.ticks);
                    while link.label.moved().is_some() && undrawn >= reached.ticks {
                        path.horizon = latest_of(undrawn, reached.time..path.horizon, &mut self.random);
                        undrawn -= 1;
                    }
                } else if link.label.moved().is_some() {
                    (path.horizon, undrawn) = (arrival(reached, path.horizon, &mut self.random), 0);
                } else {
                    (path.horizon, undrawn) = (path.horizon.min(reached.time + reached.spread / 2.0), 0);
                }
                if let Some(moved) = link.label.moved() {
                    tariff.learn_state(reached.state, view.catalog);
                    tariff.learn_move(moved, view.catalog);
                    path.stay(reached.state, path.horizon, gauges, tariff);
                    path.fire(moved, gauges, tariff);
                    path.script.moves.extend(self.replays.then_some((path.horizon, moved)));
                }
                node = link.from as usize;
            }
            path.node = node as u32;
            if ends_stays && view.row.is_some() {
                tariff.learn_state(lattice.nodes()[node].state, view.catalog);
                path.stay(lattice.nodes()[node].state, view.since, gauges, tariff);
            }
        }
        if self.replays && view.is_earliest { Ok(self.replay(view)?) } else { Ok(()) }
    }

    /// The values of each sensor.
    pub fn finish(self) -> Vec<Vec<f64>> {
        let values = |(sensor, form): (usize, &super::Form)| {
            let value = |path: &Path| match self.panel.meter_of(sensor) {
                Some(meter) => self.panel.meters[meter].tidy(path.sums[meter]),
                None => {
                    let scope = Scope { measures: &path.values[form.gauges.clone()], ..Scope::default() };
                    let leapt = path.leapt[sensor];
                    form.formula.eval(&scope) + if form.is_countable { leapt.round() } else { leapt }
                }
            };
            self.paths.iter().map(value).collect()
        };
        self.panel.forms.iter().enumerate().map(values).collect()
    }

    /// Spreads the paths over the last proxels as evenly as their probabilities allow.
    fn begin(&mut self, view: &View, tariff: &Tariff) {
        self.paths.reserve(self.count);
        let (mut due, end) = (self.random.uniform(), self.panel.span.1);
        for (exit, node) in view.lattice.exits().enumerate() {
            due += view.lattice.belief[exit] * self.count as f64;
            let marking = view.catalog.marking(view.state(node));
            let values = if self.paths.len() < due as usize { tariff.at_end(marking) } else { continue };
            for _ in self.paths.len()..due as usize {
                let (values, mut thread, mut sums) = (values[..].into(), Thread::default(), Vec::new());
                if let Some(trail) = &view.lattice.trail {
                    thread = trail.last_thread(node, self.paths.len());
                    let vars: Vec<f64> = trail.locate(node, &thread).1.collect();
                    let inputs = view.row.map_or(view.inputs, |row| self.job.rows.get(row).inputs);
                    let state = Scope { marking, vars: &vars, inputs, now: end, ..Scope::default() };
                    sums.extend(self.panel.meters.iter().map(|meter| meter.at_end(&state)));
                }
                self.paths.push(Path {
                    node: exit as u32,
                    horizon: end,
                    counted_from: end,
                    values,
                    thread,
                    sums,
                    leapt: smallvec::smallvec![0.0; self.leaps.len()],
                    script: Script::default(),
                });
            }
        }
    }

    /// Runs each path forwards with its vars, for the gauges that a lattice cannot give.
    fn replay(&mut self, view: &View) -> Result<(), Fault> {
        let net = self.panel.model.net();
        let (mut walk, params) = (Walk::new(net), net.param_values());
        for path in &mut self.paths {
            let marking = self
                .panel
                .model
                .with_counters(view.catalog.marking(view.lattice.nodes()[path.node as usize].state));
            let scope = Scope { params: &params, marking: &marking, inputs: view.inputs, ..Scope::default() };
            let vars: Vec<f64> = net
                .vars
                .iter()
                .map(|var| var.start.law(&scope).map_or(f64::NAN, |law| law.sample(&mut self.random)))
                .collect();
            walk.begin(0.0, &marking, &vars, view.inputs);
            Replay::new(&mut walk, &path.script, view.catalog, self.job.rows).run_over(self.panel.span)?;
            path.values = walk.measures().into();
        }
        Ok(())
    }
}

impl Path {
    #[inline]
    fn stay(&mut self, state: StateId, since: f64, gauges: &[Gauge], tariff: &Tariff) {
        let duration = std::mem::replace(&mut self.counted_from, since) - since;
        for ((value, gauge), &seen) in self.values.iter_mut().zip(gauges).zip(tariff.in_state(state)) {
            match gauge {
                Gauge::Peak(_) if tariff.counts() => *value = value.max(seen),
                Gauge::FirstTrue(_) if seen != 0.0 => *value = since,
                Gauge::Integral(_) | Gauge::Final { .. } => *value += seen * duration,
                _ => {}
            }
        }
    }

    #[inline]
    fn fire(&mut self, moved: MoveId, gauges: &[Gauge], tariff: &Tariff) {
        for ((value, gauge), &amount) in self.values.iter_mut().zip(gauges).zip(tariff.for_move(moved)) {
            match gauge {
                Gauge::FirstFiring(_) if amount > 0.0 => *value = self.horizon,
                Gauge::Which(_) if !amount.is_nan() => *value = amount,
                Gauge::FirstFiring(_) | Gauge::Which(_) => {}
                _ => *value += amount,
            }
        }
    }
}

impl Inlets {
    fn index(&mut self, lattice: &Lattice) {
        self.first.clear();
        self.first.resize(lattice.nodes().len(), NONE);
        self.next.resize(lattice.targets().len(), NONE);
        for (position, (next, &target)) in self.next.iter_mut().zip(lattice.targets()).enumerate().rev() {
            *next = std::mem::replace(&mut self.first[target as usize], position as u32);
        }
    }

    /// The position of a link into the node, drawn by its share.
    #[inline]
    fn pick(&self, node: usize, links: &[Link], random: &mut Random) -> usize {
        let mut position = self.first[node] as usize;
        let mut left = if self.next[position] == NONE { 0.0 } else { random.uniform() };
        while self.next[position] != NONE && left >= links[position].share {
            left -= links[position].share;
            position = self.next[position] as usize;
        }
        position
    }
}

/// Draws the latest of so many uniform times.
#[inline]
fn latest_of(count: u32, span: Range<f64>, random: &mut Random) -> f64 {
    let share = if count == 1 { random.uniform() } else { random.uniform().powf(1.0 / f64::from(count)) };
    span.start + (span.end - span.start) * share
}

/// Draws when a node in a cell was reached, given that it was no later than `horizon`.
#[inline]
fn arrival(node: &Node, horizon: f64, random: &mut Random) -> f64 {
    let (earliest, latest) = (node.time - node.spread / 2.0, horizon.min(node.time + node.spread / 2.0));
    if latest > earliest { earliest + (latest - earliest) * random.uniform() } else { latest }
}
