//! Parts of a net that cannot influence each other.

use super::class::dynamics;
use crate::net::{Net, Outcome, PlaceId, Transition, TransitionId};
use petgraph::unionfind::UnionFind;

/// Counters belong to no part.
#[derive(Clone, Debug, Default)]
pub struct Part {
    pub places: Vec<PlaceId>,
    pub transitions: Vec<TransitionId>,
}

impl Part {
    /// In the order of their first places.
    pub fn all(net: &Net, counters: &[bool]) -> Vec<Part> {
        let places = net.places.len();
        let mut sets = UnionFind::new(places + net.transitions.len());
        for (id, transition) in net.transitions.iter().enumerate() {
            let touched = touched_places(transition).into_iter().filter(|&place| !counters[place]);
            let reset = transition.resets.iter().map(|other| places + other);
            touched.chain(reset).for_each(|other| _ = sets.union(places + id, other));
        }
        for choice in &net.initial.choices {
            let chosen: Vec<PlaceId> = given_places(choice).collect();
            chosen.iter().for_each(|&place| _ = sets.union(chosen[0], place));
        }
        let (mut parts, mut positions) = (Vec::new(), vec![None; sets.len()]);
        for item in (0..sets.len()).filter(|&item| item >= places || !counters[item]) {
            let position = *positions[sets.find(item)].get_or_insert_with(|| {
                parts.push(Part::default());
                parts.len() - 1
            });
            match item.checked_sub(places) {
                Some(transition) => parts[position].transitions.push(transition),
                None => parts[position].places.push(item),
            }
        }
        parts
    }

    pub fn has_place(&self, place: PlaceId) -> bool {
        self.places.binary_search(&place).is_ok()
    }

    pub fn has_transition(&self, transition: TransitionId) -> bool {
        self.transitions.binary_search(&transition).is_ok()
    }

    /// Whether an `initial` choice is about its places.
    pub fn has_choice(&self, choice: &[Outcome]) -> bool {
        given_places(choice).any(|place| self.has_place(place))
    }
}

fn given_places(outcomes: &[Outcome]) -> impl Iterator<Item = PlaceId> {
    outcomes.iter().flat_map(|outcome| &outcome.gives).map(|give| give.0)
}

/// The places that a transition changes, or that decide when and how it fires.
fn touched_places(transition: &Transition) -> Vec<PlaceId> {
    let mut places: Vec<PlaceId> = transition.outputs().chain(transition.inputs()).collect();
    dynamics(transition).for_each(|expr| expr.for_each_leaf(&mut |leaf| places.extend(leaf.place())));
    places
}
