//! A proxel's state and clocks, packed into a few words.

use super::MarkId;
use crate::ir::StateId;

/// The state in the lowest 32 bits, and then a mark in each lane of 16.
#[derive(Clone, Copy, Debug)]
pub struct Key<const N: usize>([u64; N]);

/// Word by word, as the words were written: a wider read would have to wait for them.
impl<const N: usize> PartialEq for Key<N> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).fold(0, |differences, (a, b)| differences | (a ^ b)) == 0
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Lane {
    word: u8,
    shift: u8,
}

impl Lane {
    pub fn new(index: usize) -> Lane {
        Lane { word: ((index + 2) / 4) as u8, shift: ((index + 2) % 4 * 16) as u8 }
    }

    #[inline]
    pub fn index(self) -> usize {
        usize::from(4 * self.word + self.shift / 16) - 2
    }
}

impl<const N: usize> Key<N> {
    pub const LANES: usize = 4 * N - 2;

    /// The state, with no clocks.
    pub fn new(state: StateId) -> Self {
        let mut words = [0; N];
        words[0] = u64::from(state);
        Key(words)
    }

    /// A mask that keeps every lane, but not the state.
    pub fn all_lanes() -> Self {
        let mut words = [u64::MAX; N];
        words[0] <<= 32;
        Key(words)
    }

    #[inline]
    pub fn state(&self) -> StateId {
        self.0[0] as StateId
    }

    #[inline]
    pub fn get(&self, lane: Lane) -> MarkId {
        (self.0[usize::from(lane.word) % N] >> lane.shift) as MarkId
    }

    #[inline]
    pub fn with(mut self, lane: Lane, mark: MarkId) -> Self {
        let word = &mut self.0[usize::from(lane.word) % N];
        *word = *word & !(u64::from(MarkId::MAX) << lane.shift) | u64::from(mark) << lane.shift;
        self
    }

    /// The bits under `keep`, joined with those of `set`.
    #[inline]
    pub fn patched(&self, keep: &Self, set: &Self) -> Self {
        Key(std::array::from_fn(|word| self.0[word] & keep.0[word] | set.0[word]))
    }

    /// With `mark` in each lane where `ones` has a 1.
    #[inline]
    pub fn marked(&self, ones: &Self, mark: MarkId) -> Self {
        Key(std::array::from_fn(|word| self.0[word] | (ones.0[word] * u64::from(mark))))
    }

    /// Its highest bits are the best mixed.
    #[inline]
    pub fn digest(&self) -> u64 {
        const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
        self.0.iter().fold(0, |digest: u64, word| (digest.rotate_left(29) ^ word).wrapping_mul(ODD))
    }
}
