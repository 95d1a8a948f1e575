//! Keeping a fair sample of a stream whose length is not known.

use crate::engine::proxels::{Comb, spacing};
use crate::law::Random;

/// Keeps every item whose score reaches its spacing, and the others with a chance in proportion. The
/// spacing widens whenever too many have been kept.
pub struct Sieve<T> {
    items: Vec<T>,
    scores: Vec<f64>,
    room: usize,
    comb: Comb,
    random: Random,
}

impl<T> Sieve<T> {
    pub fn new(room: usize, least_spacing: f64, mut random: Random) -> Sieve<T> {
        let comb = Comb::new(least_spacing, &mut random);
        Sieve {
            items: Vec::with_capacity(2 * room),
            scores: Vec::with_capacity(2 * room),
            room,
            comb,
            random,
        }
    }

    pub fn spacing(&self) -> f64 {
        self.comb.spacing()
    }

    /// Goes past items whose scores add up to this, if it would keep none of them.
    #[inline]
    pub fn skips(&mut self, total: f64) -> bool {
        self.comb.skips(total)
    }

    #[inline]
    pub fn offer(&mut self, score: f64, item: T) {
        if score > 0.0 && self.comb.take(score).is_some() {
            self.items.push(item);
            self.scores.push(score);
            if self.items.len() >= 2 * self.room {
                self.fit(self.room, 0.0);
            }
        }
    }

    /// Widens the spacing to this, or further if there would be more items than `room`.
    pub fn fit(&mut self, room: usize, least_spacing: f64) {
        let raised: Vec<f64> = self.scores.iter().map(|score| score.max(self.spacing())).collect();
        let fitting = if raised.len() > room { spacing(&raised, room) } else { 0.0 };
        self.comb = Comb::new(fitting.max(least_spacing).max(self.spacing()), &mut self.random);
        let kept: Vec<bool> = raised.iter().map(|&score| self.comb.take(score).is_some()).collect();
        let [mut for_items, mut for_scores] = [kept.iter(), kept.iter()];
        self.items.retain(|_| for_items.next() == Some(&true));
        self.scores.retain(|_| for_scores.next() == Some(&true));
    }

    /// Each item that is kept, with the number of items that it stands for.
    pub fn into_kept(self) -> impl Iterator<Item = (T, f64)> {
        let spacing = self.spacing();
        self.items.into_iter().zip(self.scores).map(move |(item, score)| (item, (spacing / score).max(1.0)))
    }
}
