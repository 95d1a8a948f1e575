//! Sets of proxels, and merging equal ones.

use super::{Key, Weight};
use crate::engine::Label;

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

impl<const N: usize, W> Front<N, W> {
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

/// A hash table for one stage's proxels, which keeps them in order of arrival.
///
/// Whether a key is new is as good as random, so [`add`](Layer::add) does not branch on it. Its only
/// branch is for collisions, and a small table is kept sparse enough to make those rare.
#[derive(Debug, Default)]
pub struct Layer<const N: usize, W> {
    /// `base` plus a position in `proxels`. Lower values are left from earlier stages and count as empty.
    slots: Vec<u32>,
    base: u32,
    /// Only `2^bits` slots are in use.
    bits: u32,
    /// The first `len` are real, and there is always a spare one.
    proxels: Vec<Proxel<N, W>>,
    len: usize,
    room: usize,
    pub inflows: Vec<Inflow<W>>,
    recording: bool,
    pub work: u64,
}

impl<const N: usize, W: Weight> Layer<N, W> {
    /// Empties it for a new stage.
    pub fn open(&mut self, recording: bool) {
        let expected = self.len;
        self.inflows.clear();
        (self.recording, self.work) = (recording, 0);
        self.forget_slots();
        self.len = 0;
        if expected > self.room / 2 || expected < self.room / 16 || self.room == 0 {
            self.size_for(2 * expected);
        }
    }

    pub fn proxels(&self) -> &[Proxel<N, W>] {
        &self.proxels[..self.len]
    }

    /// For sealing; nothing can be added afterwards.
    pub fn proxels_mut(&mut self) -> &mut [Proxel<N, W>] {
        &mut self.proxels[..self.len]
    }

    #[inline(always)]
    pub fn add(&mut self, key: Key<N>, mass: Mass<W>, origin: Origin) {
        if self.len >= self.room {
            self.grow();
        }
        let target = self.position(key);
        let proxel = &mut self.proxels[target];
        proxel.mass = proxel.mass.plus(mass);
        self.work += 1;
        if self.recording {
            self.inflows.push(Inflow { origin, target: target as u32, weight: mass.full });
        }
    }

    #[inline(always)]
    fn position(&mut self, key: Key<N>) -> usize {
        let spare = self.len;
        self.proxels[spare] = Proxel { key, mass: Mass::ZERO };
        let mut slot = (key.digest() >> (64 - self.bits)) as usize;
        loop {
            let position = (self.slots[slot].wrapping_sub(self.base) as usize).min(spare);
            if self.proxels[position].key == key {
                self.slots[slot] = self.base + position as u32;
                self.len += usize::from(position == spare);
                return position;
            }
            slot = (slot + 1) & ((1 << self.bits) - 1);
        }
    }

    #[cold]
    fn grow(&mut self) {
        self.size_for(2 * self.len);
        self.forget_slots();
        for position in 0..std::mem::take(&mut self.len) {
            let proxel = self.proxels[position];
            self.position(proxel.key);
            self.proxels[position] = proxel;
        }
    }

    fn size_for(&mut self, room: usize) {
        const FITS_IN_CACHE: usize = 1 << 15;
        self.room = room.max(64);
        let slots = (8 * self.room).min(FITS_IN_CACHE).max(2 * self.room).next_power_of_two();
        self.bits = slots.ilog2();
        self.slots.resize(slots.max(self.slots.len()), 0);
        let spare = Proxel { key: Key::new(0), mass: Mass::ZERO };
        self.proxels.resize((self.room + 1).max(self.proxels.len()), spare);
    }

    fn forget_slots(&mut self) {
        self.base += self.len as u32 + 1;
        if self.base > u32::MAX / 2 {
            self.slots.fill(0);
            self.base = 1;
        }
    }
}
