//! What the firings of a net depend on, for a run that has to forget its start.

use crate::expr::{Expr, Leaf};
use crate::net::{Net, Timing, Transition, TransitionId};
use petgraph::unionfind::UnionFind;
use std::collections::BTreeMap;

/// The sets of transitions that nothing outside them can influence. Those that follow a var or `now` are
/// left out, since their time cannot be held up.
pub fn independent_parts(net: &Net) -> Vec<Vec<TransitionId>> {
    let count = net.transitions.len();
    let (is_read, time) = (places_read(net), count + net.places.len());
    let has_flow = vars_matter(net);
    let mut sets = UnionFind::new(time + 1);
    for (id, transition) in net.transitions.iter().enumerate() {
        let read = leaves(transition).into_iter().filter_map(|leaf| match leaf {
            Leaf::Place(place) => Some(count + place),
            Leaf::Var(_) | Leaf::Now => Some(time),
            _ => None,
        });
        let given = transition.outputs().filter(|&place| is_read[place]).map(|place| count + place);
        let assigns = (has_flow && !transition.assignments.is_empty()).then_some(time);
        let others = read.chain(given).chain(assigns).chain(transition.resets.iter().copied());
        others.for_each(|other| _ = sets.union(id, other));
    }
    let mut parts: BTreeMap<usize, Vec<TransitionId>> = BTreeMap::new();
    let still = (0..count).filter(|&id| !sets.equiv(id, time));
    still.for_each(|id| parts.entry(sets.find(id)).or_default().push(id));
    parts.into_values().collect()
}

/// For each place, whether a transition takes from it or looks at it. The others only count firings.
pub fn places_read(net: &Net) -> Vec<bool> {
    let mut is_read = vec![false; net.places.len()];
    for leaf in net.transitions.iter().flat_map(leaves) {
        if let Leaf::Place(place) = leaf {
            is_read[place] = true;
        }
    }
    is_read
}

/// Whether a transition or a measurement reads a var. If none does, the vars only keep accounts.
pub fn vars_matter(net: &Net) -> bool {
    let is_var = |leaf| matches!(leaf, Leaf::Var(_));
    let mut measurements = net.transitions.iter().flat_map(|it| &it.measurements).chain(&net.observations);
    let mut emissions = net.transitions.iter().flat_map(|it| &it.emissions);
    net.transitions.iter().flat_map(leaves).any(is_var)
        || measurements.any(|measurement| measurement.law.reads(&is_var))
        || emissions.any(|emission| emission.probability.reads(&is_var))
}

/// What decides whether a transition fires, when, and where its tokens go.
pub fn leaves(transition: &Transition) -> Vec<Leaf> {
    let mut leaves: Vec<Leaf> = transition.inputs().map(Leaf::Place).collect();
    let mut add = |expr: &Expr| expr.for_each_leaf(&mut |leaf| leaves.push(leaf));
    add(&transition.condition());
    transition.outcomes.iter().for_each(|outcome| add(&outcome.probability));
    if let Timing::Timed { delay, .. } = &transition.timing {
        delay.exprs().into_iter().for_each(add);
    }
    leaves
}
