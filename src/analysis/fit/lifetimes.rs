//! What the clocks that age add to the gradient.
//!
//! A clock gives a path one factor, when its life ends: the density of its age if it fires, and the chance
//! of lasting that long if it is interrupted or the trace is over.

use super::score::{NEGLIGIBLE, add, weighty};
use super::terms::{Nudged, Nudges, Slopes, Terms};
use crate::analysis::analyst::Job;
use crate::analysis::posterior::View;
use crate::engine::{ClockLaw, Mark, Node};
use crate::ir::{Model, Move};
use crate::net::{Race, Timing, TransitionId};
use foldhash::HashMap;
use smallvec::SmallVec;

/// On a grid ages recur, so this many of their slopes are remembered.
const MOST_REMEMBERED: usize = 3000;

pub struct Lifetimes<'a> {
    model: &'a Model,
    /// Those whose laws move along some axis.
    clocks: Vec<Clock>,
    /// For each move that has been met under the current inputs, what it does to them.
    fates: Vec<Option<Fates>>,
    inputs: Vec<f64>,
    known: HashMap<(usize, bool, u64, u32), Slopes>,
}

struct Clock {
    transition: TransitionId,
    lane: usize,
    shares_lane: bool,
    laws: Option<Nudged<ClockLaw>>,
}

/// Positions among the clocks.
type Fates = SmallVec<[(usize, Fate); 4]>;

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Fires,
    /// Its life ends while it runs, or while it is paused.
    Ends,
    EndsPaused,
    /// Its life ends unless its mark is still there afterwards.
    MayEnd,
}

impl<'a> Lifetimes<'a> {
    pub fn new(model: &'a Model, nudges: &Nudges) -> Lifetimes<'a> {
        let clock = |(transition, lane): (TransitionId, &Option<usize>)| {
            let Timing::Timed { delay, .. } = &model.net().transitions[transition].timing else {
                return None;
            };
            let shares_lane = model.lanes().iter().filter(|other| *other == lane).count() > 1;
            let moves = !nudges.apply(delay.exprs(), |_| Some(())).is_constant();
            lane.filter(|_| moves).map(|lane| Clock { transition, lane, shares_lane, laws: None })
        };
        let clocks = model.lanes().iter().enumerate().filter_map(clock).collect();
        Lifetimes { model, clocks, fates: Vec::new(), inputs: Vec::new(), known: HashMap::default() }
    }

    pub fn matter(&self) -> bool {
        !self.clocks.is_empty()
    }

    /// Makes the laws for a trace, whose first inputs the terms must have.
    pub fn begin(&mut self, job: &Job, terms: &Terms) {
        let net = self.model.net();
        let cell = if job.method.has_grid() { job.launch.grid.base } else { 0.0 };
        for clock in &mut self.clocks {
            let Timing::Timed { delay, .. } = &net.transitions[clock.transition].timing else { continue };
            let blur = net.resolution.unwrap_or(0.0);
            clock.laws = Some(terms.nudged(delay, &vec![0; net.places.len()], |delay, scope| {
                Some(ClockLaw::new(delay.delay(scope).ok()?, blur, cell))
            }));
        }
        self.known.clear();
    }

    /// The terms must have the inputs before the row. An event that is not timed has no density.
    pub fn visit(&mut self, view: &View, terms: &Terms, is_timed: bool, sums: &mut [f64]) {
        if !self.matter() {
            return;
        }
        if self.inputs != view.inputs {
            (self.inputs, self.fates) = (view.inputs.to_vec(), Vec::new());
        }
        let (lattice, mut known_fates) = (view.lattice, std::mem::take(&mut self.fates));
        for node in weighty(view) {
            for link in lattice.links_into(node as usize) {
                let mass = view.mass[node as usize] * link.share;
                let Some(id) = link.label.moved().filter(|_| mass > NEGLIGIBLE) else { continue };
                known_fates.resize(known_fates.len().max(id as usize + 1), None);
                let fates = known_fates[id as usize].get_or_insert_with(|| {
                    let moved = view.catalog.get(id);
                    self.fates_in(terms, view.catalog.marking(moved.from), Some(moved))
                });
                for &(clock, fate) in fates.iter() {
                    let lane = self.clocks[clock].lane;
                    let mark = lattice.clock(link.from as usize, lane);
                    if fate != Fate::MayEnd || mark != lattice.clock(node as usize, lane) {
                        let fate = if fate == Fate::Fires && !is_timed { Fate::Ends } else { fate };
                        self.add((clock, fate), mark, lattice.nodes()[node as usize], mass, sums);
                    }
                }
            }
        }
        self.fates = known_fates;
        if view.is_latest {
            self.add_living(view, terms, lattice.exits(), 1.0, sums);
        }
        // A clock that has an age at the start is known to have lasted that long.
        if view.row == Some(0) {
            self.add_living(view, terms, lattice.entries(), -1.0, sums);
        }
    }

    fn add_living(
        &mut self,
        view: &View,
        terms: &Terms,
        nodes: std::ops::Range<usize>,
        sign: f64,
        sums: &mut [f64],
    ) {
        for index in nodes.filter(|&node| view.mass[node] > NEGLIGIBLE) {
            let node = view.lattice.nodes()[index];
            for (clock, fate) in self.fates_in(terms, view.catalog.marking(node.state), None) {
                let mark = view.lattice.clock(index, self.clocks[clock].lane);
                self.add((clock, fate), mark, node, sign * view.mass[index], sums);
            }
        }
    }

    /// What a move from a marking does to the clocks. Without a move, all their lives end.
    fn fates_in(&self, terms: &Terms, marking: &[u32], moved: Option<&Move>) -> Fates {
        let transitions = &self.model.net().transitions;
        let fate = |clock: &Clock| {
            let transition = &transitions[clock.transition];
            let runs = transition.is_enabled(&terms.scope(marking));
            let pauses = matches!(transition.timing, Timing::Timed { race: Race::Age, .. });
            let mut fired = moved.iter().flat_map(|moved| &moved.firings).map(|firing| firing.transition);
            let fires = fired.clone().next() == Some(clock.transition);
            let ends =
                moved.is_none() || fired.any(|other| transitions[other].resets.contains(&clock.transition));
            match (runs, ends) {
                _ if fires => Some(Fate::Fires),
                (true, true) => Some(Fate::Ends),
                (true, false) => (!pauses).then_some(Fate::MayEnd),
                (false, _) => (ends && pauses && !clock.shares_lane).then_some(Fate::EndsPaused),
            }
        };
        self.clocks
            .iter()
            .enumerate()
            .filter_map(|(position, clock)| Some((position, fate(clock)?)))
            .collect()
    }

    fn add(
        &mut self,
        (clock, fate): (usize, Fate),
        mark: Option<Mark>,
        end: Node,
        mass: f64,
        sums: &mut [f64],
    ) {
        /// Ages that differ only in these last bits are taken as one.
        const ROUNDING_BITS: u32 = 16;
        let (Some(mark), Some(laws)) = (mark, &self.clocks[clock].laws) else { return };
        let age = if fate == Fate::EndsPaused { mark.at } else { end.time - mark.at };
        let (start, fires) = (Mark::new(0.0, mark.spread.max(end.spread)), fate == Fate::Fires);
        if self.known.len() == MOST_REMEMBERED {
            self.known.clear();
        }
        let key = (clock, fires, age.to_bits() >> ROUNDING_BITS, (start.spread as f32).to_bits());
        let ln_factor = |law: &ClockLaw| {
            if fires { law.ln_survival_and_density(start, age).1 } else { law.ln_survival_so_far(start, age) }
        };
        add(
            sums,
            mass,
            self.known.entry(key).or_insert_with(|| laws.slopes(ln_factor).collect()).iter().copied(),
        );
    }
}
