//! Transitions that can never fire.

use super::in_every_copy;
use crate::diagnostic::{Code, Diagnostic};
use crate::ir::Census;
use crate::net::{Net, PlaceId, Timing, Transition, TransitionId};

/// A transition that only waits for another dead one is not reported.
pub fn warnings(net: &Net, census: &Census) -> Vec<Diagnostic> {
    let mut supply = Supply::new(net);
    supply.spread(initially_marked(net), |id| {
        !is_switched_off(&net.transitions[id]) && (census.states.is_none() || census.fired[id])
    });
    let marked = supply.marked.clone();
    let mut dead = in_every_copy(net, |id| !supply.fires[id]);
    let mut has_source = marked.clone();
    net.transitions.iter().flat_map(outputs).for_each(|place| has_source[place] = true);
    // Those that are dead by their own fault come before those that may just be starved.
    dead.sort_by_key(|&id| inputs(&net.transitions[id]).any(|place| !marked[place] && has_source[place]));
    let mut warnings = Vec::new();
    for id in dead {
        if !supply.fires[id] {
            let transition = &net.transitions[id];
            warnings.push(never_fires(net, transition, inputs(transition).find(|&place| !marked[place])));
            supply.spread(outputs(transition).collect(), |other| {
                inputs(&net.transitions[other]).any(|place| !marked[place])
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
            inputs(transition).for_each(|place| takers[place].push(id));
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
    fn spread(&mut self, places: Vec<PlaceId>, may_fire: impl Fn(TransitionId) -> bool) {
        places.into_iter().for_each(|place| self.mark(place));
        while let Some(id) = self.open.pop() {
            let transition = &self.net.transitions[id];
            if !self.fires[id] && may_fire(id) && inputs(transition).all(|place| self.marked[place]) {
                self.fires[id] = true;
                outputs(transition).for_each(|place| self.mark(place));
            }
        }
    }

    fn mark(&mut self, place: PlaceId) {
        if !std::mem::replace(&mut self.marked[place], true) {
            self.open.extend(&self.takers[place]);
        }
    }
}

fn initially_marked(net: &Net) -> Vec<PlaceId> {
    let chosen =
        net.initial.choices.iter().flatten().flat_map(|outcome| &outcome.gives).map(|&(place, _)| place);
    (0..net.places.len()).filter(|&place| net.places[place].tokens > 0).chain(chosen).collect()
}

fn inputs(transition: &Transition) -> impl Iterator<Item = PlaceId> {
    transition.takes.iter().map(|&(place, _)| place)
}

fn outputs(transition: &Transition) -> impl Iterator<Item = PlaceId> {
    transition.outcomes.iter().flat_map(|outcome| &outcome.gives).map(|&(place, _)| place)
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
