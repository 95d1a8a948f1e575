//! The probability of each state at each row, given the log so far.

use crate::ir::StateId;

/// A list of beliefs, each of which has weights for some states.
#[derive(Default)]
pub struct Beliefs {
    ends: Vec<usize>,
    states: Vec<StateId>,
    weights: Vec<f64>,
}

impl Beliefs {
    #[inline]
    pub fn push(&mut self, belief: impl Iterator<Item = (StateId, f64)> + Clone) {
        self.states.extend(belief.clone().map(|it| it.0));
        self.weights.extend(belief.map(|it| it.1));
        self.ends.push(self.states.len());
    }

    #[inline]
    pub fn get(&self, index: usize) -> impl Iterator<Item = (StateId, f64)> + Clone {
        let range = index.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[index];
        self.states[range.clone()].iter().copied().zip(self.weights[range].iter().copied())
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.ends[..]) + size_of_val(&self.states[..]) + size_of_val(&self.weights[..])
    }

    pub(super) fn truncate(&mut self, count: usize) {
        self.ends.truncate(count);
        let end = self.ends.last().copied().unwrap_or(0);
        self.states.truncate(end);
        self.weights.truncate(end);
    }
}
