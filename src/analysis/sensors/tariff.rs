//! What each state and each move that a walk meets adds to the sensors.

use super::Panel;
use super::gauge::Gauge;
use crate::analysis::analyst::Job;
use crate::analysis::posterior::View;
use crate::engine::{Label, Leap};
use crate::expr::{Expr, Scope};
use crate::ir::{Catalog, MoveId, StateId};
use crate::net::Event;
use std::sync::Arc;

/// Each gauge's value in each state and for each move, and then that of each sensor which is a sum.
///
/// In a state that is the rate of a sum, or what a `peak` or `first` looks at. For a move it is the amount
/// of a sum, 1 if it is what a `first` waits for, or the winner of a `which`; not a number stands for none.
pub struct Tariff<'a> {
    panel: &'a Panel<'a>,
    job: &'a Job<'a>,
    /// What the values depend on: the inputs, whether the time is within the span, and whether it is the start.
    terms: (Vec<f64>, bool, bool),
    edition: u32,
    width: usize,
    states: Prices,
    moves: Prices,
    /// The latest leap, all of whose states and moves have been looked up.
    leap: Option<Arc<Leap>>,
}

#[derive(Default)]
struct Prices {
    editions: Vec<u32>,
    values: Vec<f64>,
}

impl<'a> Tariff<'a> {
    pub fn new(panel: &'a Panel, job: &'a Job) -> Tariff<'a> {
        Tariff {
            panel,
            job,
            terms: Default::default(),
            edition: 1,
            width: panel.gauges.len() + panel.forms.len(),
            states: Prices::default(),
            moves: Prices::default(),
            leap: None,
        }
    }

    /// Looks up all that the flows need.
    pub fn prepare(&mut self, view: &View) {
        let future = self.job.launch.future;
        let counts = future == usize::MAX || future == 0 || view.row >= Some(future);
        if (&self.terms.0[..], self.terms.1, self.terms.2) != (view.inputs, counts, view.row.is_none()) {
            (self.terms, self.edition) =
                ((view.inputs.to_vec(), counts, view.row.is_none()), self.edition + 1);
        }
        for flow in view.flows() {
            self.learn_state(view.state(flow.from), view.catalog);
            if let Some(moved) = flow.label.moved() {
                self.learn_move(moved, view.catalog);
            }
        }
        let is_new = |leap: &&Arc<Leap>| self.leap.as_ref().is_none_or(|known| !Arc::ptr_eq(known, leap));
        if let Some(leap) = view.lattice.leap.as_ref().filter(is_new) {
            leap.chain.states.iter().for_each(|&state| self.learn_state(state, view.catalog));
            let moves = leap.chain.jumps.iter().filter_map(|jump| jump.label.moved());
            moves.for_each(|moved| self.learn_move(moved, view.catalog));
            self.leap = Some(leap.clone());
        }
    }

    /// What a stay in a state and the step after it add to a sensor that is a sum.
    #[inline]
    pub fn gain(&self, sensor: usize, (state, dwell): (StateId, f64), label: Label) -> f64 {
        let at = |id: u32| id as usize * self.width + self.panel.gauges.len() + sensor;
        dwell * self.states.values[at(state)]
            + label.moved().map_or(0.0, |moved| self.moves.values[at(moved)])
    }

    /// Whether the time is within the sensors' span.
    pub fn counts(&self) -> bool {
        self.terms.1
    }

    #[inline]
    pub fn in_state(&self, state: StateId) -> &[f64] {
        self.states.get(state, self.width)
    }

    #[inline]
    pub fn for_move(&self, moved: MoveId) -> &[f64] {
        self.moves.get(moved, self.width)
    }

    /// The value of each gauge for a path that is nothing but its last state.
    pub fn at_end(&self, marking: &[u32]) -> Vec<f64> {
        let inputs = self.job.rows.iter().next_back().map_or(&self.job.launch.inputs[..], |row| row.inputs);
        let value = |gauge: &Gauge| match gauge {
            Gauge::Constant(value) => *value,
            Gauge::Final { rest, start, .. } => {
                start + rest.eval(&Scope { marking, inputs, ..Scope::default() })
            }
            Gauge::Peak(_) => f64::NEG_INFINITY,
            Gauge::FirstFiring(_) | Gauge::FirstTrue(_) => f64::INFINITY,
            Gauge::Which(transitions) => transitions.len() as f64,
            _ => 0.0,
        };
        self.panel.gauges.iter().map(value).collect()
    }

    #[inline]
    pub fn learn_state(&mut self, state: StateId, catalog: &Catalog) {
        if self.states.editions.get(state as usize) != Some(&self.edition) {
            self.price_state(state, catalog);
        }
    }

    #[inline]
    pub fn learn_move(&mut self, id: MoveId, catalog: &Catalog) {
        if self.moves.editions.get(id as usize) != Some(&self.edition) {
            self.price_move(id, catalog);
        }
    }

    #[cold]
    fn price_state(&mut self, state: StateId, catalog: &Catalog) {
        let values = self.states.vacancy(state, self.width, self.edition);
        let scope = Scope { marking: catalog.marking(state), inputs: &self.terms.0, ..Scope::default() };
        for (value, gauge) in values.iter_mut().zip(&self.panel.gauges) {
            *value = match gauge {
                Gauge::Final { rewards, .. } => {
                    rewards.iter().map(|(reward, factor)| factor * reward.rate.eval(&scope)).sum()
                }
                Gauge::Integral(expr) | Gauge::Peak(expr) | Gauge::FirstTrue(expr) if self.terms.1 => {
                    expr.eval(&scope)
                }
                _ => 0.0,
            };
        }
        add_sums(values, self.panel);
    }

    #[cold]
    fn price_move(&mut self, id: MoveId, catalog: &Catalog) {
        let values = self.moves.vacancy(id, self.width, self.edition);
        let (moved, (inputs, counts, is_start)) = (catalog.get(id), &self.terms);
        let firings = if *counts { &moved.firings[..] } else { &[] };
        let holds =
            |expr: &Expr, state| expr.holds(&Scope { marking: catalog.marking(state), ..Scope::default() });
        let count = |events: &[Event]| {
            firings
                .iter()
                .filter(|firing| events.iter().any(|event| event.covers(firing.transition, firing.symbol)))
                .count()
        };
        for (value, gauge) in values.iter_mut().zip(&self.panel.gauges) {
            *value = match gauge {
                Gauge::Firings(events) | Gauge::FirstFiring(events) => count(events) as f64,
                Gauge::Entries(expr) => {
                    f64::from(*counts && !is_start && holds(expr, moved.to) && !holds(expr, moved.from))
                }
                Gauge::Final { rewards, .. } => rewards
                    .iter()
                    .map(|(reward, factor)| {
                        factor * reward.effect(moved, self.panel.model, catalog, inputs).1
                    })
                    .sum(),
                Gauge::Which(transitions) => {
                    let winner = firings
                        .iter()
                        .find_map(|firing| transitions.iter().position(|&id| id == firing.transition));
                    winner.map_or(f64::NAN, |position| position as f64)
                }
                _ => 0.0,
            };
        }
        add_sums(values, self.panel);
    }
}

fn add_sums(values: &mut [f64], panel: &Panel) {
    let (gauges, sums) = values.split_at_mut(panel.gauges.len());
    sums.iter_mut().zip(&panel.forms).for_each(|(sum, form)| *sum = form.weigh(gauges));
}

impl Prices {
    #[inline]
    fn get(&self, id: u32, width: usize) -> &[f64] {
        &self.values[id as usize * width..][..width]
    }

    /// Where to write the values.
    fn vacancy(&mut self, id: u32, width: usize, edition: u32) -> &mut [f64] {
        let id = id as usize;
        if self.editions.len() <= id {
            self.editions.resize(id + 1, 0);
            self.values.resize((id + 1) * width, 0.0);
        }
        self.editions[id] = edition;
        &mut self.values[id * width..][..width]
    }
}
