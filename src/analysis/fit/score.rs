//! The gradient of the log-likelihood from one walk backwards.
//!
//! It is the posterior mean of the gradient of a whole path's log density. That density is a product of
//! [`Terms`], so the walk only has to find how often each of them is expected to occur.

use super::fates;
use super::lifetimes::Lifetimes;
use super::roles::vars_read;
use super::tally::Tally;
use super::terms::{Gauges, Nudged, Nudges, Slopes, Terms};
use crate::analysis::Failure;
use crate::analysis::analyst::Job;
use crate::analysis::posterior::View;
use crate::engine::{Engine, Forward, Lattice, Link, Summaries, Totals};
use crate::expr::Scope;
use crate::ir::{Catalog, Model, MoveId, StateId};
use crate::net::Start;
use crate::trace::{Opening, Row};
use foldhash::HashMap;

/// Takes a row, and what it adds to the slope along each axis: a factor times each of some numbers.
pub type Sink<'s> = dyn FnMut(usize, f64, &[f64]) + Send + 's;

/// It remembers terms by the numbers of one engine's catalog, so it must stay with that engine.
pub struct Scorer<'a> {
    model: &'a Model,
    terms: Terms<'a>,
    lifetimes: Lifetimes<'a>,
    known: Known,
    leaps: Summaries<Totals>,
    /// The expected time in each state, count of each move, and mass of each state at the row.
    dwells: Tally,
    moves: Tally,
    arrivals: Tally,
    /// Whether any axis moves the terms of the first two.
    counts_dwells: bool,
    counts_moves: bool,
    slopes: Vec<f64>,
    /// Memory that one pass leaves to the next.
    pub spare_lattices: Vec<Lattice>,
}

/// How a trace's first row and the state before it count.
#[derive(Clone, Copy)]
struct Beginning<'a> {
    /// Whether an event in that row has a density.
    is_timed: bool,
    origins: &'a [Slopes],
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

impl<'a> Scorer<'a> {
    /// The skeleton of a model that is not hybrid is itself.
    pub fn new(model: &'a Model, skeleton: &'a Model, nudges: &'a Nudges) -> Scorer<'a> {
        let terms = Terms::new(skeleton, nudges);
        Scorer {
            model,
            counts_dwells: terms.rates_move(),
            counts_moves: terms.rates_move() || terms.firings_move(),
            terms,
            lifetimes: Lifetimes::new(model, nudges),
            known: Known::default(),
            leaps: Summaries::default(),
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

    /// `origins` has the slopes of the log chance of each proxel of a steady start, unless they are left out.
    pub fn score(
        &mut self,
        job: &Job,
        engine: &mut dyn Engine,
        forward: &Forward,
        origins: &[Slopes],
        sink: &mut Sink,
    ) -> Result<(), Failure> {
        self.set_inputs(&job.launch.inputs);
        self.lifetimes.begin(job, &self.terms);
        let given = self.given_event(job);
        // In the long run, that an event comes now tells which clocks were due.
        let start = Beginning { is_timed: given.is_none() || forward.start == Start::Steady, origins };
        self.walk(job, engine, forward, start, sink)?;
        let Some(given) = given else { return Ok(()) };
        // The likelihood is divided by the chance of the event that is taken as given.
        let mut rows = job.rows.empty();
        let mut cells = given.measurements.to_vec();
        self.model.net().observations.iter().for_each(|observed| cells[observed.column] = f64::NAN);
        rows.push(Row { measurements: &cells, ..given });
        let job = Job { rows: &rows, ..job.with_launch(job.launch.clone()) };
        let forward = job.replayable(engine, job.launch.grid.fineness)?;
        self.walk(&job, engine, &forward, start, &mut |row, factor, slopes| sink(row, -factor, slopes))
    }

    fn given_event<'r>(&self, job: &Job<'r>) -> Option<Row<'r>> {
        let first = job.rows.iter().next().filter(|_| job.launch.opening == Opening::AtFirstRow)?;
        (!self.model.net().is_intervention(first.symbol?)).then_some(first)
    }

    fn walk(
        &mut self,
        job: &Job,
        engine: &mut dyn Engine,
        forward: &Forward,
        start: Beginning,
        sink: &mut Sink,
    ) -> Result<(), Failure> {
        job.walk_back(engine, forward, 0, |view| {
            self.slopes.fill(0.0);
            match view.row {
                Some(row) => self.visit_row(view, job.rows.get(row), start.is_timed || row > 0),
                None if forward.start == Start::Fresh => self.visit_start(view),
                None => {
                    for (node, slopes) in start.origins.iter().enumerate() {
                        add(&mut self.slopes, view.mass(node), slopes.iter().copied());
                    }
                }
            }
            sink(view.row.unwrap_or(0), 1.0 / view.posterior.total, &self.slopes);
            Ok(())
        })
    }

    fn visit_row(&mut self, view: &View, row: Row, is_timed: bool) {
        self.count(view);
        // Measurements and the immediates that new inputs enable come after the inputs have changed.
        self.set_inputs(row.inputs);
        self.add_observations(view, row);
        let (mut moves, net) = (std::mem::take(&mut self.moves), self.model.net());
        let settles = |id: MoveId| fates::settles(net, &view.catalog.get(id).firings);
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
            add(&mut self.slopes, dwell, self.known.stay(state, &self.terms, view.catalog).iter().copied());
        }
        self.add_leaps(view);
        self.lifetimes.visit(view, &self.terms, row.inputs, is_timed, &mut self.slopes);
    }

    fn add_leaps(&mut self, view: &View) {
        let Scorer { known, terms, leaps, slopes, .. } = self;
        let mut of_link = |state, link: Link| match link.label.moved() {
            Some(moved) => {
                let MoveTerms { rate, chance, .. } = known.of_move(moved, terms, view.catalog);
                rate.iter().chain(chance).copied().collect()
            }
            None => {
                known.stay(state, terms, view.catalog).iter().map(|it| (it.0, link.dwell * it.1)).collect()
            }
        };
        for (leap, flow) in view.leaps() {
            let totals = leaps.between(leap, view.ends(&flow), &mut of_link);
            add(slopes, flow.mass, totals.0.iter().copied().enumerate());
        }
    }

    fn visit_start(&mut self, view: &View) {
        self.set_inputs(view.inputs);
        self.count(view);
        let mut moves = std::mem::take(&mut self.moves);
        moves.drain().for_each(|entry| self.add_move(view, entry, Row::default(), false));
        self.moves = moves;
        let initial = self.known.initial.get_or_insert_with(|| self.terms.initial());
        for node in view.lattice.entries() {
            let marking = view.catalog.marking(view.state(node));
            let slopes =
                initial.slopes(|chances| chances.get(marking).map_or(f64::NAN, |chance| chance.ln()));
            add(&mut self.slopes, view.mass(node), slopes);
        }
    }

    fn count(&mut self, view: &View) {
        if self.counts_dwells {
            view.flows().for_each(|flow| self.dwells.add(view.state(flow.from), flow.mass * flow.dwell));
        }
        if self.counts_moves {
            let moves = view.flows().filter_map(|flow| Some((flow.label.moved()?, flow.mass)));
            moves.for_each(|(moved, mass)| self.moves.add(moved, mass));
        }
    }

    fn add_observations(&mut self, view: &View, row: Row) {
        let observations = &self.model.net().observations;
        if observations.iter().all(|observed| row.measurements[observed.column].is_nan()) {
            return;
        } else if view.lattice.trail.is_some() {
            return self.add_observed_vars(view, row);
        }
        view.lattice.exits().for_each(|node| self.arrivals.add(view.state(node), view.mass(node)));
        for (state, mass) in self.arrivals.drain() {
            let make = || self.terms.gauges(observations, &self.terms.scope(view.catalog.marking(state)));
            add(
                &mut self.slopes,
                mass,
                self.known.observations.entry(state).or_insert_with(make).slopes(row.measurements),
            );
        }
    }

    /// A law whose params move reads at most one var.
    fn add_observed_vars(&mut self, view: &View, row: Row) {
        let (net, exits) = (self.model.net(), view.lattice.exits());
        for observed in net.observations.iter().filter(|observed| !row.measurements[observed.column].is_nan())
        {
            let read = vars_read(observed).first().copied();
            for (exit, node) in exits.clone().enumerate().filter(|exit| view.mass(exit.1) > 0.0) {
                let moments = &view.lattice.moments[exit * net.vars.len()..][..net.vars.len()];
                let mut vars: Vec<f64> = moments.iter().map(|var| var.mean).collect();
                for (value, weight) in read.map(|var| moments[var]).unwrap_or_default().points() {
                    read.into_iter().for_each(|var| vars[var] = value);
                    let scope = self.terms.scope(view.catalog.marking(view.state(node)));
                    let scope = Scope { vars: &vars, now: row.time, ..scope };
                    let gauges = self.terms.gauges(std::slice::from_ref(observed), &scope);
                    add(&mut self.slopes, weight * view.mass(node), gauges.slopes(row.measurements));
                }
            }
        }
    }

    fn add_move(&mut self, view: &View, (id, count): (MoveId, f64), row: Row, is_timed: bool) {
        let terms = self.known.of_move(id, &mut self.terms, view.catalog);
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
        if !inputs.is_empty() && self.terms.set_inputs(inputs) {
            let Known { stays, moves, observations, initial } = &mut self.known;
            stays.clear();
            moves.clear();
            observations.clear();
            *initial = None;
        }
    }
}

impl Known {
    fn stay(&mut self, state: StateId, terms: &Terms, catalog: &Catalog) -> &Slopes {
        self.stays.entry(state).or_insert_with(|| terms.stay(catalog.marking(state)))
    }

    fn of_move(&mut self, id: MoveId, terms: &mut Terms, catalog: &Catalog) -> &MoveTerms {
        self.moves.entry(id).or_insert_with(|| {
            let (net, moved) = (terms.net(), catalog.get(id));
            let from = catalog.marking(moved.from);
            let columns = moved.emitter(net, from).map(|(emitter, before)| {
                terms.gauges(&net.transitions[emitter].measurements, &terms.scope(&before))
            });
            let rate = moved.firings.first().map(|first| terms.ln_rate(first.transition, from));
            MoveTerms {
                rate: rate.unwrap_or_default(),
                chance: terms.ln_chance(from, &moved.firings),
                columns,
            }
        })
    }
}

pub fn add(sums: &mut [f64], weight: f64, slopes: impl Iterator<Item = (usize, f64)>) {
    slopes.for_each(|(axis, slope)| sums[axis] += weight * slope);
}
