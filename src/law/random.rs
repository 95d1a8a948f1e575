//! The one source of randomness.

use rand::{RngExt, SeedableRng, TryRng};
use rand_chacha::ChaCha8Rng;
use std::convert::Infallible;

/// A seeded generator that gives the same numbers on every platform.
#[derive(Clone, Debug)]
pub struct Random(ChaCha8Rng);

impl Random {
    /// The streams of one seed are independent: give each trace or sampled path its own.
    pub fn new(seed: u64, stream: u64) -> Random {
        let mut generator = ChaCha8Rng::seed_from_u64(seed);
        generator.set_stream(stream);
        Random(generator)
    }

    /// A generator of its own, seeded from this one.
    pub fn fork(&mut self) -> Random {
        Random::new(self.random(), 0)
    }

    /// A number from `0.0..1.0`.
    #[inline]
    pub fn uniform(&mut self) -> f64 {
        self.random()
    }

    /// An index, drawn in proportion to the weights; `None` if none is positive.
    #[inline]
    pub fn pick(&mut self, weights: impl Iterator<Item = f64> + Clone) -> Option<usize> {
        pick(weights, self)
    }
}

#[inline]
pub(super) fn pick(weights: impl Iterator<Item = f64> + Clone, rng: &mut impl rand::Rng) -> Option<usize> {
    let mut left = rng.random::<f64>() * weights.clone().sum::<f64>();
    let mut picked = None;
    for (index, weight) in weights.enumerate().filter(|&(_, weight)| weight > 0.0) {
        picked = Some(index);
        left -= weight;
        if left < 0.0 {
            break;
        }
    }
    picked
}

impl TryRng for Random {
    type Error = Infallible;

    #[inline]
    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        self.0.try_next_u32()
    }

    #[inline]
    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        self.0.try_next_u64()
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        self.0.try_fill_bytes(bytes)
    }
}
