//! Finding the places that only count, and so need not be part of the state.

use super::Affine;
use super::class::steering;
use crate::expr::{Expr, Leaf};
use crate::net::{Measure, Net, Transition};

/// For each place, whether nothing reads it but sums at the end of a path or in the `shown` expressions.
pub fn find(net: &Net, shown: &[Expr]) -> Vec<bool> {
    let mut counters = vec![true; net.places.len()];
    let taken = net.transitions.iter().flat_map(Transition::inputs);
    let chosen = net.initial.choices.iter().flatten().flat_map(|outcome| &outcome.gives);
    taken.chain(chosen.map(|gift| gift.0)).for_each(|place| counters[place] = false);

    let rates = net.vars.iter().flat_map(|var| var.rate.iter().chain(var.start.exprs()));
    let assigned = net.transitions.iter().flat_map(|transition| &transition.assignments).map(|set| &set.1);
    let mut read: Vec<&Expr> = steering(net).map(|(_, expr)| expr).chain(rates).chain(assigned).collect();
    let mut summed: Vec<&Expr> = shown.iter().collect();
    for measure in net.sensors.iter().flat_map(|sensor| &sensor.measures) {
        match measure {
            Measure::Final(expr) => summed.push(expr),
            Measure::Entries(expr) | Measure::Integral(expr) | Measure::Peak(expr) => read.push(expr),
            Measure::FirstTrue(expr) => read.push(expr),
            Measure::Firings(_) | Measure::FirstFiring(_) | Measure::Which(_) => {}
        }
    }
    read.into_iter().for_each(|expr| strike(&mut counters, expr));
    for expr in summed {
        let is_counter = |leaf| matches!(leaf, Leaf::Place(place) if counters[place]);
        if Affine::of(expr, &is_counter).is_none() {
            strike(&mut counters, expr);
        }
    }
    counters
}

fn strike(counters: &mut [bool], expr: &Expr) {
    expr.for_each_leaf(&mut |leaf| {
        if let Some(place) = leaf.place() {
            counters[place] = false;
        }
    });
}
