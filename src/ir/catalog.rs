//! Numbers for the markings and moves met so far.

use crate::net::{Net, SymbolId, TransitionId};
use foldhash::fast::FixedState;
use hashbrown::HashTable;
use smallvec::SmallVec;
use std::hash::BuildHasher;

pub type StateId = u32;
pub type MoveId = u32;

/// Gives each distinct marking and move one number, which it keeps.
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    places: usize,
    tokens: Vec<u32>,
    states: HashTable<StateId>,
    moves: Vec<Move>,
    move_ids: HashTable<MoveId>,
}

/// All that happens at one instant: a firing and the immediates that follow it.
#[derive(Clone, Debug, PartialEq)]
pub struct Move {
    pub from: StateId,
    pub to: StateId,
    pub firings: SmallVec<[Firing; 2]>,
    /// A move also stands for other orders of its immediates, and for more rounds of a loop among
    /// them. `firings` is the likeliest of these, and this is its share.
    pub likeliest_share: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Firing {
    pub transition: TransitionId,
    pub outcome: usize,
    pub symbol: Option<SymbolId>,
}

impl Firing {
    /// Moves the tokens, those of counters too.
    pub fn apply(self, net: &Net, marking: &mut [u32]) {
        let transition = &net.transitions[self.transition];
        transition.takes.iter().for_each(|&(place, count)| marking[place] -= count);
        for &(place, count) in &transition.outcomes[self.outcome].gives {
            marking[place] = marking[place].saturating_add(count);
        }
    }
}

impl Move {
    /// The transition that emits, and the marking before it fires. `from` is the move's first marking.
    pub fn emitter(&self, net: &Net, from: &[u32]) -> Option<(TransitionId, Vec<u32>)> {
        let position = self.firings.iter().position(|firing| firing.symbol.is_some())?;
        let mut marking = from.to_vec();
        self.firings[..position].iter().for_each(|firing| firing.apply(net, &mut marking));
        Some((self.firings[position].transition, marking))
    }
}

impl Catalog {
    pub fn new(places: usize) -> Catalog {
        Catalog { places, ..Catalog::default() }
    }

    pub fn places(&self) -> usize {
        self.places
    }

    pub fn states(&self) -> usize {
        self.states.len()
    }

    pub fn marking(&self, state: StateId) -> &[u32] {
        slice(&self.tokens, self.places, state)
    }

    pub fn find(&self, marking: &[u32]) -> Option<StateId> {
        self.states.find(hash(marking), |&state| self.marking(state) == marking).copied()
    }

    pub fn state(&mut self, marking: &[u32]) -> StateId {
        self.find(marking).unwrap_or_else(|| {
            let state = self.states.len() as StateId;
            self.tokens.extend_from_slice(marking);
            let rehash = |&state: &StateId| hash(slice(&self.tokens, self.places, state));
            self.states.insert_unique(hash(marking), state, rehash);
            state
        })
    }

    pub fn get(&self, id: MoveId) -> &Move {
        &self.moves[id as usize]
    }

    pub fn record(&mut self, new: Move) -> MoveId {
        let digest = |known: &Move| hash(&(known.from, &known.firings[..]));
        let same = |&id: &MoveId| self.moves[id as usize] == new;
        let entry = self.move_ids.entry(digest(&new), same, |&id| digest(&self.moves[id as usize]));
        let id = *entry.or_insert(self.moves.len() as MoveId).get();
        if id as usize == self.moves.len() {
            self.moves.push(new);
        }
        id
    }

    /// Roughly the memory held.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.tokens[..]) + size_of_val(&self.moves[..])
    }
}

fn slice(tokens: &[u32], places: usize, state: StateId) -> &[u32] {
    &tokens[state as usize * places..][..places]
}

fn hash(value: &(impl std::hash::Hash + ?Sized)) -> u64 {
    FixedState::default().hash_one(value)
}
