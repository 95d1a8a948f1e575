//! What a stage works out once for each clock and mark.

use super::{MarkId, Marks, ReadyClock};
use crate::net::TransitionId;

/// An entry for each clock and mark.
#[derive(Debug, Default)]
pub struct Memo<T> {
    entries: Vec<T>,
    offsets: Vec<Option<u32>>,
    stride: usize,
}

impl<T: Clone + Default> Memo<T> {
    /// Makes room for these marks. Offsets from before are void.
    #[inline]
    pub fn fit(&mut self, marks: &Marks) {
        if marks.count() > self.stride {
            self.stride = (2 * marks.count()).next_power_of_two();
            self.clear();
        }
    }

    pub fn clear(&mut self) {
        self.entries.clear();
        self.offsets.clear();
    }

    #[inline]
    pub fn offset(&mut self, transition: TransitionId) -> u32 {
        if self.offsets.len() <= transition {
            self.offsets.resize(transition + 1, None);
        }
        *self.offsets[transition].get_or_insert_with(|| {
            self.entries.resize(self.entries.len() + self.stride, T::default());
            (self.entries.len() - self.stride) as u32
        })
    }

    #[inline]
    pub fn entry(&mut self, clock: &ReadyClock, mark: MarkId) -> &mut T {
        &mut self.entries[clock.offset as usize + usize::from(mark)]
    }
}
