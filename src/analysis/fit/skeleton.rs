//! A hybrid net without its vars, on which the chances of moves can be worked out.

use crate::expr::{Expr, Leaf};
use crate::ir::{Fault, Model};
use crate::net::{Timing, Transition};

/// What it gets wrong depends only on params that are [rough](super::roles::Role::Rough), but for the rare
/// instants at which an immediate that waits for a var competes with others.
pub fn skeleton(model: &Model) -> Result<Model, Fault> {
    let mut net = model.net().clone();
    net.transitions.iter_mut().for_each(strip);
    net.initial
        .choices
        .iter_mut()
        .flatten()
        .for_each(|outcome| outcome.probability = still(&outcome.probability));
    net.observations.clear();
    Model::counting(net, model.counters().to_vec())
}

fn strip(transition: &mut Transition) {
    if transition.guard.reads(&Leaf::flows) {
        transition.guard = Expr::Number(f64::from(!matches!(transition.timing, Timing::Immediate { .. })));
    }
    let outcomes = transition.outcomes.iter_mut().map(|outcome| &mut outcome.probability);
    let emissions = transition.emissions.iter_mut().map(|emission| &mut emission.probability);
    outcomes.chain(emissions).for_each(|chance| *chance = still(chance));
    transition.measurements.iter_mut().for_each(|measured| measured.law = measured.law.map(&mut still));
    match &mut transition.timing {
        Timing::Immediate { weight, .. } => *weight = still(weight),
        Timing::Timed { delay, .. } => *delay = delay.map(&mut still),
        Timing::On(_) => {}
    }
}

fn still(expr: &Expr) -> Expr {
    expr.substitute(&|leaf| leaf.flows().then_some(Expr::Number(1.0)))
}
