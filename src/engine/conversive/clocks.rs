//! The clocks of the [express](super::express) step: one for each transition and age in rows.

use super::Curves;
use super::curve::Spot;
use super::event::{ln_hazard, rounded_exponential};
use crate::engine::proxels::{Mark, Setting};
use crate::net::{SymbolId, TransitionId};
use foldhash::HashMap;
use std::collections::VecDeque;

/// With no more aging transitions than this, one step cannot run out of numbers.
pub const MOST_TRANSITIONS: usize = 32;
/// Tables of this size need no bounds checks, and their unused pages cost nothing.
const CAPACITY: usize = 1 << ClockId::BITS;

/// Clock 0 never fires and always lasts.
pub type ClockId = u16;

pub struct Clocks {
    clocks: Vec<Clock>,
    ids: HashMap<(u64, usize), ClockId>,
    /// For each clock: whether the step needs it, and then its chance to last and its hazard.
    needed: Box<[u8; CAPACITY]>,
    hazards: Box<[[f64; 2]; CAPACITY]>,
    reads: Vec<Read>,
}

/// What a step waits for.
pub struct Wait {
    pub step: u64,
    pub symbol: SymbolId,
    pub since: f64,
    pub until: f64,
    /// The time since the last event.
    pub gap: f64,
}

#[derive(Clone, Copy, Default)]
struct Clock {
    transition: TransitionId,
    /// Zero for all of a state's exponential clocks, which have a `rate`.
    age: usize,
    rate: f64,
    /// The same clock a row before.
    younger: ClockId,
    /// An age in time and the survival there, from the last even and the last odd step.
    known: [(f64, f64); 2],
}

/// A look-up on a curve that is still to be done.
struct Read {
    clock: ClockId,
    spot: Spot,
    age: f64,
    /// What turns the survival and the hazard into the step's factors.
    scales: [f64; 2],
}

impl Default for Clocks {
    fn default() -> Clocks {
        fn table<T: Clone + std::fmt::Debug>(zero: T) -> Box<[T; CAPACITY]> {
            vec![zero; CAPACITY].try_into().expect("it has that length")
        }
        Clocks {
            clocks: vec![Clock::default()],
            ids: HashMap::default(),
            needed: table(0),
            hazards: table([0.0; 2]),
            reads: Vec::new(),
        }
    }
}

impl Clocks {
    pub fn is_full(&self) -> bool {
        self.clocks.len() > CAPACITY / 4
    }

    pub fn aging(&mut self, transition: TransitionId, age: usize) -> ClockId {
        let known = self.ids.get(&(transition as u64, age)).copied();
        known.unwrap_or_else(|| {
            (1..=age).fold(0, |younger, age| {
                self.find((transition as u64, age), Clock { transition, age, younger, ..Clock::default() })
            })
        })
    }

    pub fn exponential(&mut self, rate: f64) -> ClockId {
        self.find((rate.to_bits(), 0), Clock { rate, ..Clock::default() })
    }

    #[inline]
    pub fn need(&mut self, clock: ClockId) {
        self.needed[usize::from(clock)] = 1;
    }

    #[inline]
    pub fn hazards(&self) -> &[[f64; 2]; CAPACITY] {
        &self.hazards
    }

    /// Finds the hazards of the clocks that are needed, and returns their greatest age.
    pub fn work_out<const N: usize>(
        &mut self,
        wait: &Wait,
        births: &VecDeque<Mark>,
        setting: &Setting<N>,
        curves: &mut Curves,
    ) -> usize {
        let (parity, mut oldest) = ((wait.step % 2) as usize, 0);
        for first in (0..self.clocks.len()).step_by(64) {
            let mut bits = self.take_needed(first);
            while bits != 0 {
                let index = first + bits.trailing_zeros() as usize;
                bits &= bits - 1;
                oldest = oldest.max(self.clocks[index].age);
                self.begin(index, wait, births, setting, curves);
            }
        }
        for read in &self.reads {
            let clock = &mut self.clocks[usize::from(read.clock)];
            let values = curves.known(clock.transition).read(read.spot);
            self.hazards[usize::from(read.clock)] = [values[0] * read.scales[0], values[1] * read.scales[1]];
            clock.known[parity] = (read.age, values[0]);
        }
        self.reads.clear();
        oldest
    }

    /// A bit for each of 64 clocks.
    #[inline]
    fn take_needed(&mut self, first: usize) -> u64 {
        /// Multiplying by this gathers the lowest bit of each byte in the highest byte.
        const GATHER: u64 = 0x0102_0408_1020_4080;
        let (eights, _) = self.needed[first..][..(self.clocks.len() - first).next_multiple_of(8).min(64)]
            .as_chunks_mut::<8>();
        eights.iter_mut().rev().fold(0, |bits, eight| {
            bits << 8 | u64::from_le_bytes(std::mem::take(eight)).wrapping_mul(GATHER) >> 56
        })
    }

    #[inline]
    fn begin<const N: usize>(
        &mut self,
        index: usize,
        wait: &Wait,
        births: &VecDeque<Mark>,
        setting: &Setting<N>,
        curves: &mut Curves,
    ) {
        let Clock { transition, age, rate, younger, .. } = self.clocks[index];
        if age == 0 {
            let survival = if rate == 0.0 { 1.0 } else { (-rate * (wait.until - wait.since)).exp() };
            self.hazards[index] = [survival, rounded_exponential(rate, wait.gap, setting.resolution)];
            return;
        }
        let (law, mark) = (setting.law(transition), births[age - 1]);
        let known = self.clocks[usize::from(younger)].known[1 - (wait.step % 2) as usize];
        let curve = curves.of(transition, law);
        if mark.spread == setting.resolution
            && let Some(survival_before) = curve.so_far(wait.since - mark.at, known, law)
            && let Some(spot) = curve.locate(wait.until - mark.at, law)
        {
            return self.reads.push(Read {
                clock: index as ClockId,
                spot,
                age: wait.until - mark.at,
                scales: [1.0 / survival_before, 1.0],
            });
        }
        let (survival, hazard) = ln_hazard(law, mark, wait.since, wait.until);
        self.hazards[index] = [survival.exp(), hazard.exp()];
    }

    fn find(&mut self, identity: (u64, usize), clock: Clock) -> ClockId {
        *self.ids.entry(identity).or_insert_with(|| {
            self.clocks.push(clock);
            (self.clocks.len() - 1) as ClockId
        })
    }
}
