//! Sets of proxels, and merging equal ones.

use super::{Key, Weight};
use crate::engine::Label;
use crate::ir::StateId;

#[derive(Clone, Copy, Debug)]
pub struct Proxel<const N: usize, W> {
    pub key: Key<N>,
    pub mass: Mass<W>,
}

impl<const N: usize, W: Weight> Proxel<N, W> {
    #[inline]
    pub fn times(&self, factor: W) -> Self {
        Proxel { key: self.key, mass: self.mass.times(factor) }
    }
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Mass<W> {
    pub full: W,
    /// What a much tighter beam would have left of it. The difference shows how much pruning matters.
    pub core: W,
}

impl<W: Weight> Mass<W> {
    pub const ZERO: Self = Mass { full: W::ZERO, core: W::ZERO };
    pub const ONE: Self = Mass { full: W::ONE, core: W::ONE };

    #[inline]
    pub fn times(self, factor: W) -> Self {
        Mass { full: self.full * factor, core: self.core * factor }
    }

    /// Whether it is above the floor, and what is left of it: no core unless it is above the core's floor
    /// too. It does not branch, as that cannot be predicted.
    #[inline]
    pub fn above(self, floor: Self, dropped: &mut W) -> (Self, bool) {
        let (full, stays) = (self.full.tidy(), self.full.exceeds(floor.full));
        *dropped = *dropped + full.or_zero(!stays);
        (Mass { full, core: self.core.tidy().or_zero(full.exceeds(floor.core)) }, stays)
    }

    /// Each weight times its counterpart.
    #[inline]
    pub fn scaled(self, scale: Self) -> Self {
        Mass { full: self.full * scale.full, core: self.core * scale.core }
    }

    #[inline]
    pub fn plus(self, other: Self) -> Self {
        Mass { full: self.full + other.full, core: self.core + other.core }
    }
}

/// The proxels at one time, in an order that depends only on the log.
#[derive(Clone, Debug, Default)]
pub struct Front<const N: usize, W> {
    pub proxels: Vec<Proxel<N, W>>,
    /// The lattice node of the first proxel; the others follow.
    pub first_node: u32,
}

impl<const N: usize, W: Weight> Front<N, W> {
    /// Each proxel's state and weight.
    #[inline]
    pub fn belief(&self) -> impl Iterator<Item = (StateId, f64)> + Clone {
        self.proxels.iter().map(|proxel| (proxel.key.state(), proxel.mass.full.to_f64()))
    }

    /// Each proxel with its lattice node.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = (u32, &Proxel<N, W>)> {
        (self.first_node..).zip(&self.proxels)
    }
}

/// Where weight comes from, for the lattice.
#[derive(Clone, Copy, Debug)]
pub struct Origin {
    pub node: u32,
    pub label: Label,
    pub dwell: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct Inflow<W> {
    pub origin: Origin,
    pub target: u32,
    pub weight: W,
}

/// How many flows wait before they are merged: few enough to stay in the fastest cache.
const BATCH: usize = 256;
/// In slots.
const FITS_IN_CACHE: usize = 1 << 14;

/// A hash table for one stage's proxels, which keeps them in order of arrival.
///
/// Flows are merged in batches, in a loop that does nothing else. Whether a key is new is as good as random,
/// so that loop does not branch on it. Its only branch is for collisions, and a small table is kept sparse
/// enough to make those rare.
#[derive(Debug, Default)]
pub struct Layer<const N: usize, W> {
    waiting: Vec<Proxel<N, W>>,
    /// `base` plus a position in `proxels`. Lower values are left from earlier stages and count as empty.
    slots: Vec<u32>,
    base: u32,
    /// Only `2^bits` slots are in use.
    bits: u32,
    /// The first `len` are real.
    proxels: Vec<Proxel<N, W>>,
    len: usize,
    room: usize,
    pub inflows: Vec<Inflow<W>>,
    recording: bool,
    /// How many flows have been merged.
    pub work: u64,
}

impl<const N: usize, W: Weight> Layer<N, W> {
    /// Empties it for a new stage, which is expected to make this many proxels.
    pub fn open(&mut self, recording: bool, expected: usize) {
        self.waiting.clear();
        self.inflows.clear();
        (self.recording, self.work) = (recording, 0);
        self.forget_slots();
        self.len = 0;
        self.size_for(expected);
    }

    #[inline(always)]
    pub fn add(&mut self, key: Key<N>, mass: Mass<W>, origin: Origin) {
        self.waiting.push(Proxel { key, mass });
        if self.recording {
            self.inflows.push(Inflow { origin, target: 0, weight: mass.full });
        }
        if self.waiting.len() == BATCH {
            self.merge();
        }
    }

    /// All that have been added. Once they are changed, nothing more can be.
    pub fn proxels(&mut self) -> &mut [Proxel<N, W>] {
        if !self.waiting.is_empty() {
            self.merge();
        }
        &mut self.proxels[..self.len]
    }

    /// No fewer than the proxels.
    pub fn flows(&self) -> usize {
        self.work as usize + self.waiting.len()
    }

    #[inline(never)]
    fn merge(&mut self) {
        let waiting = std::mem::take(&mut self.waiting);
        if self.len + waiting.len() > self.room {
            self.grow(waiting.len());
        }
        if self.proxels.len() < self.len + waiting.len() {
            self.proxels.resize(self.len + waiting.len(), waiting[0]);
        }
        if 1 << self.bits > FITS_IN_CACHE {
            self.warm_up(&waiting);
        }
        if self.recording {
            let mut inflows = std::mem::take(&mut self.inflows);
            let batch = &mut inflows[self.work as usize..];
            self.insert(&waiting, |index, position| batch[index].target = position as u32);
            self.inflows = inflows;
        } else {
            self.insert(&waiting, |_, _| ());
        }
        self.work += waiting.len() as u64;
        self.waiting = waiting;
        self.waiting.clear();
    }

    /// Touches what inserting will need. Here the cache misses overlap; there each would wait for the last.
    fn warm_up(&self, flows: &[Proxel<N, W>]) {
        let mut positions = [0; BATCH];
        for (position, flow) in positions.iter_mut().zip(flows) {
            *position = self.slots[(flow.key.digest() >> (64 - self.bits)) as usize].wrapping_sub(self.base);
        }
        let proxels = positions.iter().map(|&position| &self.proxels[(position as usize).min(self.len)]);
        std::hint::black_box(
            proxels
                .fold((0, W::ZERO), |sums, proxel| (sums.0 ^ proxel.key.state(), sums.1 + proxel.mass.core)),
        );
    }

    #[inline(always)]
    fn insert(&mut self, flows: &[Proxel<N, W>], mut placed: impl FnMut(usize, usize)) {
        let (slots, proxels) = (&mut self.slots[..1 << self.bits], &mut self.proxels[..]);
        let (base, shift, mut len) = (self.base, 64 - self.bits, self.len);
        for (index, flow) in flows.iter().enumerate() {
            proxels[len] = Proxel { key: flow.key, mass: Mass::ZERO };
            let mut slot = (flow.key.digest() >> shift) as usize;
            let position = loop {
                let position = (slots[slot].wrapping_sub(base) as usize).min(len);
                if proxels[position].key == flow.key {
                    break position;
                }
                slot = (slot + 1) & (slots.len() - 1);
            };
            slots[slot] = base + position as u32;
            len += usize::from(position == len);
            proxels[position].mass = proxels[position].mass.plus(flow.mass);
            placed(index, position);
        }
        self.len = len;
    }

    fn grow(&mut self, more: usize) {
        self.size_for(2 * (self.len + more));
        if self.len > 0 {
            self.forget_slots();
            for (position, proxel) in (self.base..).zip(&self.proxels[..self.len]) {
                let mut slot = (proxel.key.digest() >> (64 - self.bits)) as usize;
                while self.slots[slot] >= self.base {
                    slot = (slot + 1) % (1 << self.bits);
                }
                self.slots[slot] = position;
            }
        }
    }

    fn size_for(&mut self, room: usize) {
        let slots = (4 * room).max(64).next_power_of_two();
        (self.bits, self.room) = (slots.ilog2(), slots / 3);
        if self.slots.len() < slots {
            self.slots.resize(slots, 0);
        }
    }

    fn forget_slots(&mut self) {
        self.base += self.len as u32 + 1;
        if self.base > u32::MAX / 2 {
            self.slots.fill(0);
            self.base = 1;
        }
    }
}
