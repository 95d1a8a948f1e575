//! Transitions that can never fire.

use super::in_every_copy;
use crate::diagnostic::{Code, Diagnostic};
use crate::ir::Census;
use crate::net::{Net, PlaceId, Timing, Transition, TransitionId};

/// A transition that only waits for another dead one is not reported.
pub fn warnings(net: &Net, census: &Census) -> Vec<Diagnostic> {
    let mut supply = Supply::new(net);
    supply.spread(net.initially_marked(), |id| {
        !is_switched_off(&net.transitions[id]) && (census.states.is_none() || census.fired[id])
    });
    let marked = supply.marked.clone();
    let mut dead = in_every_copy(net, |id| !supply.fires[id]);
    let mut has_source = marked.clone();
    net.transitions.iter().flat_map(Transition::outputs).for_each(|place| has_source[place] = true);
    // Those that are dead by their own fault come before those that may just be starved.
    dead.sort_by_key(|&id| net.transitions[id].inputs().any(|place| !marked[place] && has_source[place]));
    let mut warnings = Vec::new();
    for id in dead {
        if !supply.fires[id] {
            let transition = &net.transitions[id];
            warnings.push(never_fires(net, transition, transition.inputs().find(|&place| !marked[place])));
            supply.spread(transition.outputs(), |other| {
                net.transitions[other].inputs().any(|place| !marked[place])
            });
        }
    }
    warnings
}

/// Which places can ever hold a token, going by the arcs alone.
struct Supply<'n> {
    net: &'n Net,
    marked: Vec<bool>,
    fires: Vec<bool>,
    takers: Vec<Vec<TransitionId>>,
    /// The transitions to look at again.
    open: Vec<TransitionId>,
}

impl<'n> Supply<'n> {
    fn new(net: &'n Net) -> Supply<'n> {
        let mut takers = vec![Vec::new(); net.places.len()];
        for (id, transition) in net.transitions.iter().enumerate() {
            transition.inputs().for_each(|place| takers[place].push(id));
        }
        let count = net.transitions.len();
        Supply {
            net,
            marked: vec![false; net.places.len()],
            fires: vec![false; count],
            takers,
            open: (0..count).collect(),
        }
    }

    /// Marks these places, and all that follows through the transitions that `may_fire`.
    fn spread(&mut self, places: impl Iterator<Item = PlaceId>, may_fire: impl Fn(TransitionId) -> bool) {
        places.for_each(|place| self.mark(place));
        while let Some(id) = self.open.pop() {
            let transition = &self.net.transitions[id];
            if !self.fires[id] && may_fire(id) && transition.inputs().all(|place| self.marked[place]) {
                self.fires[id] = true;
                transition.outputs().for_each(|place| self.mark(place));
            }
        }
    }

    fn mark(&mut self, place: PlaceId) {
        if !std::mem::replace(&mut self.marked[place], true) {
            self.open.extend(&self.takers[place]);
        }
    }
}

fn is_switched_off(transition: &Transition) -> bool {
    transition.guard.as_number() == Some(0.0)
        || matches!(&transition.timing, Timing::Immediate { weight, .. } if weight.as_number() == Some(0.0))
}

fn never_fires(net: &Net, transition: &Transition, empty: Option<PlaceId>) -> Diagnostic {
    let name = &transition.name;
    let warning = |cause: &str| {
        Diagnostic::new(Code::NeverFires, name.span, format!("`{name}` can never fire: {cause}"))
    };
    match empty.map(|place| &net.places[place].name) {
        Some(place) => warning(&format!("`{place}` never holds a token"))
            .help(format!("start it with one, as in `place {place} = 1`, or lead an arc to it")),
        None if is_switched_off(transition) => warning("its `when` is always false, or its weight is 0").help("change that, or remove it"),
        None => warning("no reachable marking lets it")
            .help("check its `when` and the tokens it needs, and whether an immediate transition always comes first"),
    }
}
