//! The gradient of the log-likelihood from one walk backwards.
//!
//! It is the posterior mean of the gradient of a whole path's log density. That density is a product of
//! [`Terms`], so the walk only has to find how often each of them is expected to occur.

use super::lifetimes::Lifetimes;
use super::terms::{Gauges, Nudged, Nudges, Slopes, Terms};
use crate::analysis::Failure;
use crate::analysis::analyst::Job;
use crate::analysis::posterior::View;
use crate::engine::{Engine, Forward, Lattice};
use crate::ir::{Model, MoveId};
use crate::net::{Start, Timing};
use crate::trace::{Opening, Row};
use foldhash::HashMap;

/// A path with less posterior mass than this is passed over.
pub const NEGLIGIBLE: f64 = 1e-9;

/// Takes a row, and what it adds to the slope along each axis.
pub type Sink<'s> = dyn FnMut(usize, &[f64]) + 's;

/// It remembers terms by the numbers of one engine's catalog, so it must stay with that engine.
pub struct Scorer<'a> {
    model: &'a Model,
    terms: Terms<'a>,
    lifetimes: Lifetimes<'a>,
    known: Known,
    /// The expected time in each state, count of each move, and mass of each state at the row.
    dwells: Tally,
    moves: Tally,
    arrivals: Tally,
    slopes: Vec<f64>,
    /// Memory that one pass leaves to the next.
    pub spare_lattices: Vec<Lattice>,
}

/// The terms that have been worked out under the current inputs.
#[derive(Default)]
struct Known {
    stays: HashMap<u32, Slopes>,
    moves: HashMap<MoveId, MoveTerms>,
    observations: HashMap<u32, Gauges>,
    initial: Option<Nudged<HashMap<Vec<u32>, f64>>>,
}

struct MoveTerms {
    rate: Slopes,
    chance: Slopes,
    /// The `with` columns of the firing that emits.
    columns: Option<Gauges>,
}

/// Sums by number, which come out in the order in which they were begun.
#[derive(Default)]
struct Tally {
    sums: Vec<f64>,
    begun: Vec<u32>,
}

impl<'a> Scorer<'a> {
    pub fn new(model: &'a Model, nudges: &'a Nudges) -> Scorer<'a> {
        Scorer {
            model,
            terms: Terms::new(model, nudges),
            lifetimes: Lifetimes::new(model, nudges),
            known: Known::default(),
            dwells: Tally::default(),
            moves: Tally::default(),
            arrivals: Tally::default(),
            slopes: vec![0.0; nudges.axes],
            spare_lattices: Vec::new(),
        }
    }

    /// Whether the lattices must show the clocks.
    pub fn needs_clocks(&self) -> bool {
        self.lifetimes.matter()
    }

    /// The distribution of a steady start is left out.
    pub fn score(
        &mut self,
        job: &Job,
        engine: &mut dyn Engine,
        forward: &Forward,
        sink: &mut Sink,
    ) -> Result<(), Failure> {
        self.set_inputs(&job.launch.inputs);
        self.lifetimes.begin(job, &self.terms);
        let is_fresh = forward.start == Start::Fresh;
        let Some(given) = self.given_event(job).filter(|_| is_fresh) else {
            return self.walk(job, engine, forward, false, sink);
        };
        self.walk(job, engine, forward, true, sink)?;
        // The likelihood is divided by the chance of the event that is taken as given.
        let mut rows = job.rows.empty();
        let mut cells = given.measurements.to_vec();
        self.model.net().observations.iter().for_each(|observed| cells[observed.column] = f64::NAN);
        rows.push(Row { measurements: &cells, ..given });
        let job = Job { rows: &rows, launch: job.launch.clone(), settings: job.settings.clone(), ..*job };
        let forward = job.replayable(engine, job.launch.grid.fineness)?;
        self.walk(&job, engine, &forward, true, &mut |row, slopes| {
            sink(row, &slopes.iter().map(|slope| -slope).collect::<Vec<f64>>());
        })
    }

    fn given_event<'r>(&self, job: &Job<'r>) -> Option<Row<'r>> {
        let first = job.rows.iter().next().filter(|_| job.launch.opening == Opening::AtFirstRow)?;
        let mut timings = self.model.net().transitions.iter().map(|transition| &transition.timing);
        let symbol = first.symbol?;
        (!timings.any(|timing| matches!(timing, Timing::On(on) if *on == symbol))).then_some(first)
    }

    fn walk(
        &mut self,
        job: &Job,
        engine: &mut dyn Engine,
        forward: &Forward,
        is_first_given: bool,
        sink: &mut Sink,
    ) -> Result<(), Failure> {
        job.walk_back(engine, forward, 0, |view| {
            self.slopes.fill(0.0);
            match view.row {
                Some(row) => self.visit_row(view, job.rows.get(row), !(is_first_given && row == 0)),
                None if forward.start == Start::Fresh => self.visit_start(view),
                None => {}
            }
            sink(view.row.unwrap_or(0), &self.slopes);
            Ok(())
        })
    }

    fn visit_row(&mut self, view: &View, row: Row, is_timed: bool) {
        self.count(view);
        // Measurements and the immediates that new inputs enable come after the inputs have changed.
        self.set_inputs(row.inputs);
        self.add_observations(view, row);
        let (mut moves, transitions) = (std::mem::take(&mut self.moves), &self.model.net().transitions);
        let settles = |id: MoveId| {
            let first = view.catalog.get(id).firings.first();
            first.is_none_or(|first| matches!(transitions[first.transition].timing, Timing::Immediate { .. }))
        };
        moves
            .iter()
            .filter(|entry| settles(entry.0))
            .for_each(|entry| self.add_move(view, entry, row, is_timed));
        self.set_inputs(view.inputs);
        moves
            .drain()
            .filter(|entry| !settles(entry.0))
            .for_each(|entry| self.add_move(view, entry, row, is_timed));
        self.moves = moves;
        for (state, dwell) in self.dwells.drain() {
            let stay =
                self.known.stays.entry(state).or_insert_with(|| self.terms.stay(view.catalog.marking(state)));
            add(&mut self.slopes, dwell, stay.iter().copied());
        }
        self.lifetimes.visit(view, &self.terms, is_timed, &mut self.slopes);
    }

    fn visit_start(&mut self, view: &View) {
        self.set_inputs(view.inputs);
        self.count(view);
        let mut moves = std::mem::take(&mut self.moves);
        moves.drain().for_each(|entry| self.add_move(view, entry, Row::default(), false));
        self.moves = moves;
        let initial = self.known.initial.get_or_insert_with(|| self.terms.initial());
        for node in view.lattice.entries() {
            let marking = view.catalog.marking(view.lattice.nodes()[node].state);
            let slopes =
                initial.slopes(|chances| chances.get(marking).map_or(f64::NAN, |chance| chance.ln()));
            add(&mut self.slopes, view.mass[node], slopes);
        }
    }

    fn count(&mut self, view: &View) {
        let nodes = view.lattice.nodes();
        for node in weighty(view) {
            for link in view.lattice.links_into(node as usize) {
                let mass = view.mass[node as usize] * link.share;
                self.dwells.add(nodes[link.from as usize].state, mass * link.dwell);
                link.label.moved().into_iter().for_each(|moved| self.moves.add(moved, mass));
            }
        }
    }

    fn add_observations(&mut self, view: &View, row: Row) {
        let observations = &self.model.net().observations;
        if observations.iter().all(|observed| row.measurements[observed.column].is_nan()) {
            return;
        }
        view.lattice
            .exits()
            .for_each(|node| self.arrivals.add(view.lattice.nodes()[node].state, view.mass[node]));
        for (state, mass) in self.arrivals.drain() {
            let make = || self.terms.gauges(observations, view.catalog.marking(state));
            add(
                &mut self.slopes,
                mass,
                self.known.observations.entry(state).or_insert_with(make).slopes(row.measurements),
            );
        }
    }

    fn add_move(&mut self, view: &View, (id, count): (MoveId, f64), row: Row, is_timed: bool) {
        let terms = self.known.moves.entry(id).or_insert_with(|| {
            let (net, moved) = (self.model.net(), view.catalog.get(id));
            let from = view.catalog.marking(moved.from);
            let columns = moved
                .emitter(net, from)
                .map(|(emitter, before)| self.terms.gauges(&net.transitions[emitter].measurements, &before));
            let rate = moved.firings.first().map(|first| self.terms.ln_rate(first.transition, from));
            MoveTerms {
                rate: rate.unwrap_or_default(),
                chance: self.terms.ln_chance(from, &moved.firings),
                columns,
            }
        });
        add(
            &mut self.slopes,
            count,
            terms.chance.iter().chain(terms.rate.iter().filter(|_| is_timed)).copied(),
        );
        add(
            &mut self.slopes,
            count,
            terms.columns.iter().flat_map(|columns| columns.slopes(row.measurements)),
        );
    }

    fn set_inputs(&mut self, inputs: &[f64]) {
        if self.terms.set_inputs(inputs) {
            let Known { stays, moves, observations, initial } = &mut self.known;
            stays.clear();
            moves.clear();
            observations.clear();
            *initial = None;
        }
    }
}

/// The nodes whose links are worth counting.
pub fn weighty<'v>(view: &'v View) -> impl Iterator<Item = u32> + 'v {
    view.live.iter().copied().filter(|&node| view.mass[node as usize] > NEGLIGIBLE)
}

pub fn add(sums: &mut [f64], weight: f64, slopes: impl Iterator<Item = (usize, f64)>) {
    slopes.for_each(|(axis, slope)| sums[axis] += weight * slope);
}

impl Tally {
    #[inline]
    fn add(&mut self, number: u32, amount: f64) {
        let index = number as usize;
        if amount <= 0.0 {
            return;
        }
        if index >= self.sums.len() {
            self.sums.resize(index + 1, 0.0);
        }
        if self.sums[index] == 0.0 {
            self.begun.push(number);
        }
        self.sums[index] += amount;
    }

    fn iter(&self) -> impl Iterator<Item = (u32, f64)> {
        self.begun.iter().map(|&number| (number, self.sums[number as usize]))
    }

    fn drain(&mut self) -> impl Iterator<Item = (u32, f64)> {
        self.begun.drain(..).map(|number| (number, std::mem::take(&mut self.sums[number as usize])))
    }
}
