//! What the clocks that age add to the gradient.
//!
//! A clock gives a path one factor, when its life ends: the density of its age if it fires, and the chance
//! of lasting that long if it is interrupted or the trace is over.

use super::fates::{Fate, Turn, settles};
use super::score::add;
use super::tally::Tally;
use super::terms::{Nudged, Nudges, Slopes, Terms};
use crate::analysis::analyst::Job;
use crate::analysis::posterior::View;
use crate::engine::{ClockLaw, Mark, Moments, Node};
use crate::expr::Scope;
use crate::ir::{Model, MoveId};
use crate::net::TransitionId;
use foldhash::HashMap;
use smallvec::SmallVec;
use std::ops::Range;

/// On a grid ages recur, so this many of their slopes are remembered.
const MOST_REMEMBERED: usize = 3000;

pub struct Lifetimes<'a> {
    model: &'a Model,
    /// Those whose laws move along some axis.
    clocks: Vec<Clock>,
    /// For each move that has been met, what it does to them, under these inputs before and at the row.
    fates: Vec<Option<Fates>>,
    inputs: [Vec<f64>; 2],
    /// The mass of the lives that end at the time of `end`, by mark, clock and fate.
    ending: Tally,
    end: Node,
    known: HashMap<(usize, bool, u64, u32), Slopes>,
}

struct Clock {
    transition: TransitionId,
    lane: usize,
    laws: Nudged<ClockLaw>,
}

/// Positions among the clocks.
type Fates = SmallVec<[(usize, Fate); 2]>;

impl<'a> Lifetimes<'a> {
    pub fn new(model: &'a Model, nudges: &Nudges) -> Lifetimes<'a> {
        let clock = |(transition, lane): (TransitionId, &Option<usize>)| {
            let delay = model.net().transitions[transition].delay()?;
            lane.filter(|_| nudges.moves(delay.exprs())).map(|lane| Clock {
                transition,
                lane,
                laws: Nudged::default(),
            })
        };
        let clocks = model.lanes().iter().enumerate().filter_map(clock).collect();
        let (fates, inputs, ending, end, known) = Default::default();
        Lifetimes { model, clocks, fates, inputs, ending, end, known }
    }

    pub fn matter(&self) -> bool {
        !self.clocks.is_empty()
    }

    /// Makes the laws for a trace, whose first inputs the terms must have.
    pub fn begin(&mut self, job: &Job, terms: &Terms) {
        let net = self.model.net();
        let cell = if job.method.has_grid() { job.launch.grid.base } else { 0.0 };
        for clock in &mut self.clocks {
            let Some(delay) = net.transitions[clock.transition].delay() else { continue };
            let blur = net.resolution.unwrap_or(0.0);
            clock.laws = terms.nudged(delay, &terms.scope(&vec![0; net.places.len()]), |delay, scope| {
                Some(ClockLaw::new(delay.delay(scope).ok()?, blur, cell))
            });
        }
        self.known.clear();
    }

    /// The terms must have the inputs before the row, and `inputs` are those at it. An event that is not
    /// timed has no density.
    pub fn visit(&mut self, view: &View, terms: &Terms, inputs: &[f64], is_timed: bool, sums: &mut [f64]) {
        if !self.matter() {
            return;
        }
        if !inputs.is_empty() && self.inputs != [view.inputs, inputs] {
            (self.inputs, self.fates) = ([view.inputs.to_vec(), inputs.to_vec()], Vec::new());
        }
        for flow in view.flows() {
            let Some(moved) = flow.label.moved() else { continue };
            let end = view.lattice.nodes()[flow.to];
            if (end.time, end.spread) != (self.end.time, self.end.spread) {
                self.settle(view, 1.0, sums);
                self.end = end;
            }
            if !matches!(self.fates.get(moved as usize), Some(Some(_))) {
                self.learn(moved, view, terms);
            }
            for &(clock, fate) in self.fates[moved as usize].iter().flatten() {
                let fate = if fate == Fate::Fires && !is_timed { Fate::Ends } else { fate };
                let (lattice, Clock { lane, laws, .. }) = (view.lattice, &self.clocks[clock]);
                if let Some(trail) = &lattice.trail {
                    let age = trail.age_after(lattice, flow.position, *lane, fate == Fate::EndsPaused);
                    add_uncertain(sums, flow.mass, laws, fate, age);
                } else if let Some(mark) = lattice.clock(flow.from, *lane) {
                    self.ending.add(life(mark, (clock, self.clocks.len()), fate), flow.mass);
                }
            }
        }
        self.settle(view, 1.0, sums);
        if view.is_latest {
            self.add_living(view, terms, view.lattice.exits(), 1.0, sums);
        }
        // A clock that has an age at the start is known to have lasted that long.
        if view.row == Some(0) {
            self.add_living(view, terms, view.lattice.entries(), -1.0, sums);
        }
    }

    #[cold]
    fn learn(&mut self, id: MoveId, view: &View, terms: &Terms) {
        let (net, moved) = (terms.net(), view.catalog.get(id));
        let inputs = &self.inputs[usize::from(settles(net, &moved.firings))];
        let before = terms.scope(view.catalog.marking(moved.from));
        let fates = self.fates_in(&Turn { net, before, firings: Some(&moved.firings), inputs });
        self.fates.resize(self.fates.len().max(id as usize + 1), None);
        self.fates[id as usize] = Some(fates);
    }

    fn fates_in(&self, turn: &Turn) -> Fates {
        let fate =
            |(position, clock): (_, &Clock)| Some((position, turn.fate(clock.transition, self.model)?));
        self.clocks.iter().enumerate().filter_map(fate).collect()
    }

    fn add_living(&mut self, view: &View, terms: &Terms, nodes: Range<usize>, sign: f64, sums: &mut [f64]) {
        let inputs = self.inputs[usize::from(sign > 0.0)].clone();
        let mut known = HashMap::default();
        self.end = view.lattice.nodes()[nodes.start];
        for node in nodes.filter(|&node| view.mass(node) > 0.0) {
            let before = Scope { inputs: &inputs, ..terms.scope(view.catalog.marking(view.state(node))) };
            let turn = Turn { net: terms.net(), before, firings: None, inputs: &inputs };
            for &(clock, fate) in known.entry(view.state(node)).or_insert_with(|| self.fates_in(&turn)).iter()
            {
                let Clock { lane, laws, .. } = &self.clocks[clock];
                if let Some(trail) = &view.lattice.trail {
                    let age = trail.age_at(node, *lane, fate == Fate::EndsPaused);
                    add_uncertain(sums, sign * view.mass(node), laws, fate, age);
                } else if let Some(mark) = view.lattice.clock(node, *lane) {
                    self.ending.add(life(mark, (clock, self.clocks.len()), fate), view.mass(node));
                }
            }
        }
        self.settle(view, sign, sums);
    }

    /// Adds the slopes of the lives that are `ending`.
    fn settle(&mut self, view: &View, sign: f64, sums: &mut [f64]) {
        /// Ages that differ only in these last bits are taken as one.
        const ROUNDING_BITS: u32 = 16;
        for (life, mass) in self.ending.drain() {
            let (rest, fate) = (life as usize / Fate::ALL.len(), Fate::ALL[life as usize % Fate::ALL.len()]);
            let (mark, clock) = (view.lattice.marks()[rest / self.clocks.len()], rest % self.clocks.len());
            let age = if fate == Fate::EndsPaused { mark.at } else { self.end.time - mark.at };
            let spread = mark.spread.max(self.end.spread);
            let slopes = slopes(&self.clocks[clock].laws, fate, age, spread);
            if spread == 0.0 {
                add(sums, sign * mass, slopes);
                continue;
            }
            if self.known.len() == MOST_REMEMBERED {
                self.known.clear();
            }
            let key = (clock, fate == Fate::Fires, age.to_bits() >> ROUNDING_BITS, (spread as f32).to_bits());
            add(sums, sign * mass, self.known.entry(key).or_insert_with(|| slopes.collect()).iter().copied());
        }
    }
}

/// A number for a mark, one of so many clocks, and a fate.
#[inline]
fn life(mark: usize, (clock, clocks): (usize, usize), fate: Fate) -> u32 {
    ((mark * clocks + clock) * Fate::ALL.len() + fate as usize) as u32
}

/// Those of a life that ends at an age which is known to within `spread`.
fn slopes(laws: &Nudged<ClockLaw>, fate: Fate, age: f64, spread: f64) -> impl Iterator<Item = (usize, f64)> {
    let start = Mark::new(0.0, spread);
    laws.slopes(move |law| match fate {
        Fate::Fires => law.ln_density(start, age),
        Fate::Ends | Fate::EndsPaused => law.ln_survival_so_far(start, age),
    })
}

fn add_uncertain(sums: &mut [f64], mass: f64, laws: &Nudged<ClockLaw>, fate: Fate, age: Moments) {
    for (point, weight) in age.points() {
        // A normal law reaches below zero, where no age does.
        add(sums, mass * weight, slopes(laws, fate, point.max(age.mean / 10.0), 0.0));
    }
}
