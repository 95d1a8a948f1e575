//! What exploring the whole state space tells about a net.

use super::{Catalog, Change, Edge, Fault, Part, Space, StateId};
use crate::expr::{Expr, Leaf};
use crate::net::{Distribution, Family, Net, Timing, TransitionId};
use std::collections::BTreeSet;

/// How many states `check` and `compile` explore.
pub const STATE_LIMIT: usize = 200_000;
/// Of a net with many places it explores fewer, so that their markings take no more than this many numbers.
const MOST_TOKEN_COUNTS: usize = 100_000_000;

#[derive(Clone, Debug, Default)]
pub struct Census {
    /// The number of tangible markings. `None` past the limit, and when a guard or a weight reads an
    /// input, a var or `now`; the other fields then cover only what was explored.
    pub states: Option<usize>,
    /// For each transition: whether it can fire.
    pub fired: Vec<bool>,
    /// For each transition: whether another's firing can stop or pause its clock, if that ages.
    pub disabled: Vec<bool>,
    /// For each transition: whether it can fire without a symbol from it or the immediates after it.
    pub silent: Vec<bool>,
    /// For each place that is part of the state, the most tokens that it held.
    pub most_tokens: Vec<u32>,
    /// Whether in some state nothing can fire without a symbol.
    pub(super) idles: bool,
    /// Whether in some state no clock runs.
    pub(super) dies: bool,
    pub(super) catalog: Catalog,
    pub(super) initial: Vec<StateId>,
    /// Source, target, and whether it emits.
    pub(super) edges: Vec<(StateId, StateId, bool)>,
    /// The sets of aging clocks that run together.
    pub(super) companions: BTreeSet<Vec<TransitionId>>,
}

impl Census {
    pub(super) fn take(net: &Net, counters: &[bool], limit: usize) -> Result<Census, Fault> {
        let Some(skeleton) = skeleton(net) else { return Ok(Census::empty(net)) };
        Census::explore(Space::new(&skeleton, counters), limit)
    }

    pub(super) fn of_parts(
        net: &Net,
        counters: &[bool],
        parts: &[Part],
        limit: usize,
    ) -> Result<Vec<Census>, Fault> {
        let Some(skeleton) = skeleton(net) else { return Ok(vec![Census::empty(net); parts.len()]) };
        let whole = Space::new(&skeleton, counters);
        parts.iter().map(|part| Census::explore(whole.clone().within(part), limit)).collect()
    }

    pub(super) fn empty(net: &Net) -> Census {
        let unseen = vec![false; net.transitions.len()];
        Census {
            fired: unseen.clone(),
            disabled: unseen.clone(),
            silent: unseen,
            most_tokens: vec![0; net.places.len()],
            ..Census::default()
        }
    }

    /// Adds what the census of another, independent part has seen.
    pub(super) fn beside(mut self, other: &Census) -> Census {
        let lists = [&mut self.fired, &mut self.disabled, &mut self.silent];
        for (own, others) in lists.into_iter().zip([&other.fired, &other.disabled, &other.silent]) {
            own.iter_mut().zip(others).for_each(|(own, other)| *own |= other);
        }
        self.most_tokens.iter_mut().zip(&other.most_tokens).for_each(|(own, other)| *own += other);
        Census { dies: self.dies && other.dies, ..self }
    }

    fn explore(mut space: Space, limit: usize) -> Result<Census, Fault> {
        let mut census = Census::empty(space.net());
        let mut queue = Queue::default();
        for (state, _) in space.initial()? {
            for edge in space.settle(state, &[])? {
                census.note(&space, &edge, &mut queue);
                census.initial.push(edge.target);
            }
        }
        let (mut done, limit) = (0, limit.min(MOST_TOKEN_COUNTS / space.net().places.len().max(1)));
        while let Some(&state) = queue.states.get(done).filter(|_| queue.states.len() <= limit) {
            census.visit(&mut space, state, &mut queue)?;
            done += 1;
        }
        census.states = (done == queue.states.len()).then_some(done);
        census.catalog = space.into_catalog();
        Ok(census)
    }

    fn visit(&mut self, space: &mut Space, state: StateId, queue: &mut Queue) -> Result<(), Fault> {
        let marking = space.catalog().marking(state);
        self.most_tokens.iter_mut().zip(marking).for_each(|(most, &tokens)| *most = tokens.max(*most));
        let clocks = space.expand(state)?;
        let aging = clocks.iter().filter(|clock| clock.rate.is_none());
        let running: Vec<TransitionId> = aging.map(|clock| clock.transition).collect();
        self.dies |= clocks.is_empty();
        self.idles |= clocks.iter().flat_map(|clock| &clock.edges).all(|edge| edge.emitted.is_some());
        for clock in &clocks {
            for edge in &clock.edges {
                self.note(space, edge, queue);
                self.note_interruptions(edge, &running, clock.transition);
                self.silent[clock.transition] |= edge.emitted.is_none();
                self.edges.push((state, edge.target, edge.emitted.is_some()));
            }
        }
        for (id, _) in space.interventions().to_vec() {
            for edge in space.intervene(state, id)? {
                self.note(space, &edge, queue);
                self.note_interruptions(&edge, &running, id);
            }
        }
        self.companions.insert(running);
        Ok(())
    }

    fn note(&mut self, space: &Space, edge: &Edge, queue: &mut Queue) {
        space
            .catalog()
            .get(edge.label)
            .firings
            .iter()
            .for_each(|firing| self.fired[firing.transition] = true);
        queue.push(edge.target);
    }

    fn note_interruptions(&mut self, edge: &Edge, running: &[TransitionId], cause: TransitionId) {
        for &(clock, change) in &edge.changes {
            self.disabled[clock] |= change == Change::Pause || (clock != cause && running.contains(&clock));
        }
    }
}

/// States in the order of their discovery, each once.
#[derive(Default)]
pub(super) struct Queue {
    pub states: Vec<StateId>,
    positions: Vec<u32>,
}

impl Queue {
    /// The state's position, new or old.
    pub fn push(&mut self, state: StateId) -> usize {
        if self.positions.len() <= state as usize {
            self.positions.resize(state as usize + 1, u32::MAX);
        }
        if self.positions[state as usize] == u32::MAX {
            self.positions[state as usize] = self.states.len() as u32;
            self.states.push(state);
        }
        self.positions[state as usize] as usize
    }
}

/// A net with the same reachable markings as this one has under any inputs and vars, but which reads
/// none. There is no such net if they decide what is enabled.
pub(super) fn skeleton(net: &Net) -> Option<Net> {
    let unknown = |leaf: Leaf| leaf.flows() || matches!(leaf, Leaf::Input(_));
    let even_out = |chances: Vec<&mut Expr>| {
        let share = Expr::Number(1.0 / chances.len() as f64);
        if chances.iter().any(|chance| chance.reads(&unknown)) {
            chances.into_iter().for_each(|chance| *chance = share.clone());
        }
    };
    let mut net = net.clone();
    for choice in &mut net.initial.choices {
        even_out(choice.iter_mut().map(|outcome| &mut outcome.probability).collect());
    }
    for transition in &mut net.transitions {
        even_out(transition.outcomes.iter_mut().map(|outcome| &mut outcome.probability).collect());
        even_out(transition.emissions.iter_mut().map(|emission| &mut emission.probability).collect());
        match &mut transition.timing {
            _ if transition.guard.reads(&unknown) => return None,
            Timing::Immediate { weight, .. } if weight.reads(&unknown) => return None,
            Timing::Timed { delay, .. } if super::rules::is_memoryless(delay) && delay.reads(&unknown) => {
                *delay = Distribution::Family(Family::Exponential, vec![Expr::Number(1.0)]);
            }
            _ => {}
        }
    }
    Some(net)
}
