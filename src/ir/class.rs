//! The three classes of model, and which one a net belongs to.

use super::Census;
use crate::diagnostic::quoted_list;
use crate::expr::{Expr, Leaf, Scope};
use crate::net::{Name, Net, Timing, Transition};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    /// Every timed firing writes a row.
    Conversive,
    /// Some timed firings are silent.
    Silent,
    /// Continuous quantities steer the net or are measured.
    Hybrid,
}

impl Class {
    pub fn name(self) -> &'static str {
        match self {
            Class::Conversive => "chnmm",
            Class::Silent => "hnmm",
            Class::Hybrid => "hhnmm",
        }
    }
}

/// The class, and why, in words.
pub fn classify(net: &Net, census: &Census) -> (Class, String) {
    let mut readers: Vec<&str> = flow_readers(net).map(|name| &*name.text).collect();
    readers.dedup();
    if !readers.is_empty() {
        return (Class::Hybrid, format!("a var or `now` is read by {}", quoted_list(readers, "and")));
    }
    let silent = net.transitions.iter().enumerate().filter(|&(id, transition)| match census.states {
        Some(_) => census.silent[id],
        None => may_be_silent(transition, &net.param_values()),
    });
    let silent: Vec<&Name> = silent.map(|(_, transition)| &transition.name).collect();
    if silent.is_empty() {
        (Class::Conversive, "every timed firing emits".into())
    } else {
        (Class::Silent, format!("{} can fire without emitting", quoted_list(silent, "and")))
    }
}

/// The declarations that make a net hybrid.
pub fn flow_readers(net: &Net) -> impl Iterator<Item = &Name> {
    steering(net).filter(move |(_, expr)| expr.reads(&Leaf::flows)).map(|(name, _)| name)
}

fn may_be_silent(transition: &Transition, params: &[f64]) -> bool {
    let possible =
        |chance: &Expr| !chance.is_fixed() || chance.eval(&Scope { params, ..Scope::default() }) > 0.0;
    matches!(transition.timing, Timing::Timed { .. })
        && transition
            .emissions
            .iter()
            .any(|emission| emission.symbol.is_none() && possible(&emission.probability))
}

/// The expressions that decide a path's probability, each with the declaration it stands in.
pub fn steering(net: &Net) -> impl Iterator<Item = (&Name, &Expr)> {
    let transitions = net.transitions.iter().flat_map(|transition| {
        dynamics(transition)
            .chain(transition.emissions.iter().map(|emission| &emission.probability))
            .chain(transition.measurements.iter().flat_map(|measurement| measurement.law.exprs()))
            .map(|expr| (&transition.name, expr))
    });
    let observations = net.observations.iter().flat_map(|observation| {
        observation.exprs().map(|expr| (&net.columns[observation.column].name, expr))
    });
    transitions.chain(observations)
}

/// The expressions that decide when a transition fires and where it leads.
pub fn dynamics(transition: &Transition) -> impl Iterator<Item = &Expr> {
    let timing = match &transition.timing {
        Timing::Immediate { weight, .. } => vec![weight],
        Timing::Timed { delay, .. } => delay.exprs(),
        Timing::On(_) => vec![],
    };
    timing
        .into_iter()
        .chain([&transition.guard])
        .chain(transition.outcomes.iter().map(|outcome| &outcome.probability))
}
