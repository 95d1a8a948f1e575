//! The slopes of the factors that a path's density is made of.
//!
//! Each factor reads only a few params, so differences of the factor alone are cheap, and they work for any
//! law and any expression.

use super::coordinates::Coordinates;
use super::surface::shifted;
use crate::expr::{Expr, Leaf, Scope};
use crate::ir::{Firing, Model, Space};
use crate::law::Law;
use crate::net::{ColumnId, Distribution, Measurement, Net, Timing, Transition, TransitionId};
use foldhash::HashMap;
use smallvec::SmallVec;

const STEP: f64 = 1e-5;

/// Axes, and the slope along each.
pub type Slopes = SmallVec<[(usize, f64); 4]>;

/// The params' values a small step to either side of a point, along some axes.
pub struct Nudges {
    pub axes: usize,
    sides: Vec<[Vec<f64>; 2]>,
    /// For each param, the axes that move it.
    movers: Vec<Vec<usize>>,
}

/// Something that depends on the params, made on both sides along each axis that moves it.
pub struct Nudged<T>(Vec<(usize, [T; 2])>);

/// The laws of measured columns in one marking.
pub struct Gauges(Vec<(ColumnId, Nudged<Law>)>);

/// The factors of one model, under the current inputs.
pub struct Terms<'a> {
    model: &'a Model,
    nudges: &'a Nudges,
    params: Vec<f64>,
    space: Space<'a>,
}

impl Nudges {
    pub fn new(coordinates: &Coordinates, point: &[f64], axes: &[usize]) -> Nudges {
        let sides = |axis| [-STEP, STEP].map(|step| coordinates.values(&shifted(point, axis, step)));
        let movers =
            |param| coordinates.movers(param).into_iter().filter(|axis| axes.contains(axis)).collect();
        Nudges {
            axes: point.len(),
            sides: (0..point.len()).map(sides).collect(),
            movers: (0..coordinates.values(point).len()).map(movers).collect(),
        }
    }

    pub fn moves<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>) -> bool {
        !self.apply(exprs, |_| Some(())).0.is_empty()
    }

    /// `make` reads no params but those in `exprs`. An axis on which it fails is left out.
    pub fn apply<'e, T>(
        &self,
        exprs: impl IntoIterator<Item = &'e Expr>,
        mut make: impl FnMut(&[f64]) -> Option<T>,
    ) -> Nudged<T> {
        let mut axes = SmallVec::<[usize; 8]>::new();
        for expr in exprs {
            expr.for_each_leaf(&mut |leaf| {
                if let Leaf::Param(param) = leaf {
                    axes.extend_from_slice(&self.movers[param]);
                }
            });
        }
        axes.sort_unstable();
        axes.dedup();
        let both = |&axis: &usize| Some((axis, [make(&self.sides[axis][0])?, make(&self.sides[axis][1])?]));
        Nudged(axes.iter().filter_map(both).collect())
    }
}

impl<T> Default for Nudged<T> {
    fn default() -> Self {
        Nudged(Vec::new())
    }
}

impl<T> Nudged<T> {
    /// Those of a number that is taken from it.
    pub fn slopes(&self, number: impl Fn(&T) -> f64) -> impl Iterator<Item = (usize, f64)> {
        let slopes = self
            .0
            .iter()
            .map(move |(axis, [below, above])| (*axis, (number(above) - number(below)) / (2.0 * STEP)));
        slopes.filter(|slope| slope.1.is_finite())
    }
}

impl Gauges {
    /// Those of the log density of a row's cells.
    pub fn slopes(&self, cells: &[f64]) -> impl Iterator<Item = (usize, f64)> {
        let filled = self.0.iter().filter(|gauge| !cells[gauge.0].is_nan());
        filled.flat_map(|(column, laws)| laws.slopes(|law| law.ln_density(cells[*column])))
    }
}

impl<'a> Terms<'a> {
    pub fn new(model: &'a Model, nudges: &'a Nudges) -> Terms<'a> {
        Terms { model, nudges, params: model.net().param_values(), space: model.space() }
    }

    pub fn net(&self) -> &'a Net {
        self.model.net()
    }

    /// Tells whether they are other than before.
    pub fn set_inputs(&mut self, inputs: &[f64]) -> bool {
        let differ = self.space.inputs() != inputs;
        self.space.set_inputs(inputs);
        differ
    }

    pub fn scope<'s>(&'s self, marking: &'s [u32]) -> Scope<'s> {
        Scope { params: &self.params, marking, inputs: self.space.inputs(), ..Scope::default() }
    }

    /// Whether any axis moves the rate of an exponential clock.
    pub fn rates_move(&self) -> bool {
        self.net().transitions.iter().enumerate().any(|(id, transition)| {
            matches!(&transition.timing, Timing::Timed { delay, .. }
                if self.space.aging(id).is_none() && self.nudges.moves(delay.exprs()))
        })
    }

    /// Whether any axis moves the chance of a firing or the law of a column that it carries.
    pub fn firings_move(&self) -> bool {
        self.net().transitions.iter().any(|transition| {
            let columns = transition.measurements.iter().flat_map(|measured| measured.law.exprs());
            self.nudges.moves(chances(transition).chain(columns))
        })
    }

    /// Of the log chance that no exponential clock fires in a unit of time.
    pub fn stay(&self, marking: &[u32]) -> Slopes {
        let (scope, transitions) = (self.scope(marking), &self.model.net().transitions);
        let enabled = (0..transitions.len()).filter(|&id| transitions[id].is_enabled(&scope));
        let mut slopes = Slopes::new();
        enabled
            .filter_map(|id| self.rate(id, marking))
            .for_each(|rate| slopes.extend(rate.slopes(|rate| -rate)));
        slopes
    }

    /// Of the log of a transition's rate, if it has one.
    pub fn ln_rate(&self, transition: TransitionId, marking: &[u32]) -> Slopes {
        self.rate(transition, marking).iter().flat_map(|rate| rate.slopes(|rate| rate.ln())).collect()
    }

    /// Of the log chance of a move's outcomes, symbols and immediates.
    pub fn ln_chance(&mut self, from: &[u32], firings: &[Firing]) -> Slopes {
        let transitions = &self.model.net().transitions;
        let is_immediate = |id: TransitionId| matches!(transitions[id].timing, Timing::Immediate { .. });
        let has_immediates = firings.iter().any(|firing| is_immediate(firing.transition));
        let rivals = (0..if has_immediates { transitions.len() } else { 0 }).filter(|&id| is_immediate(id));
        let ids = firings.iter().take(1).map(|first| first.transition).chain(rivals);
        let exprs = ids.flat_map(|id| chances(&transitions[id]));
        let chances = self.nudges.apply(exprs, |params| {
            self.space.set_params(params);
            self.space.chance_of(from, firings).ok()
        });
        chances.slopes(|chance| chance.ln()).collect()
    }

    /// The chance of each initial marking.
    pub fn initial(&mut self) -> Nudged<HashMap<Vec<u32>, f64>> {
        let choices = self.model.net().initial.choices.iter().flatten();
        self.nudges.apply(choices.map(|outcome| &outcome.probability), |params| {
            self.space.set_params(params);
            let mut chances = HashMap::default();
            for (state, chance) in self.space.initial().ok()? {
                *chances.entry(self.space.catalog().marking(state).to_vec()).or_default() += chance;
            }
            Some(chances)
        })
    }

    pub fn gauges(&self, measurements: &[Measurement], scope: &Scope) -> Gauges {
        let laws =
            |measured: &Measurement| self.nudged(&measured.law, scope, |law, scope| law.law(scope).ok());
        Gauges(measurements.iter().map(|measured| (measured.column, laws(measured))).collect())
    }

    /// Something that is made from the arm of a distribution that holds in a scope.
    pub fn nudged<T>(
        &self,
        distribution: &Distribution,
        scope: &Scope,
        make: impl Fn(&Distribution, &Scope) -> Option<T>,
    ) -> Nudged<T> {
        let arm = distribution.arm(scope);
        self.nudges.apply(arm.exprs(), |params| make(arm, &Scope { params, ..*scope }))
    }

    fn rate(&self, transition: TransitionId, marking: &[u32]) -> Option<Nudged<f64>> {
        let delay = self.model.net().transitions[transition].delay()?;
        let rate = |law: &Distribution, scope: &Scope| match law {
            Distribution::Family(_, arguments) => Some(arguments[0].eval(scope)),
            _ => None,
        };
        self.space.aging(transition).is_none().then(|| self.nudged(delay, &self.scope(marking), rate))
    }
}

/// Its weight, and the probabilities of its outcomes and symbols.
fn chances(transition: &Transition) -> impl Iterator<Item = &Expr> {
    let outcomes = transition.outcomes.iter().map(|outcome| &outcome.probability);
    let emissions = transition.emissions.iter().map(|emission| &emission.probability);
    let weight = if let Timing::Immediate { weight, .. } = &transition.timing { Some(weight) } else { None };
    outcomes.chain(emissions).chain(weight)
}
