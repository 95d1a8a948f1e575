//! How the next proxels come from the successors that were found.

use super::crowd::Crowd;
use super::drift::{Blend, Density, Offset};
use super::guide::Guide;
use super::history::Arrival;
use super::kernel::Way;
use super::meter::{Batch, Meter};
use super::search::{Search, Successor};
use super::sieve::Sieve;
use crate::law::Random;
use foldhash::HashMap;
use foldhash::fast::FixedState;
use smallvec::SmallVec;
use std::hash::BuildHasher;

/// The successors of a crowd, on their way to becoming the next.
pub struct Heirs<'a> {
    pub crowd: &'a Crowd,
    pub search: &'a Search<'a>,
    pub successors: Vec<Successor>,
}

/// Successors that stand alike.
struct Family {
    first: u32,
    weight: f64,
    /// The weight, times the promise for the readings ahead.
    priority: f64,
}

/// What is left of the successors.
pub struct Succession {
    pub crowd: Crowd,
    pub ln_weight: f64,
    /// For each successor, the proxel that it became part of, and its share in that.
    fates: Vec<Option<(u32, f64)>>,
    /// For each proxel, by how much sampling raised its weight.
    gains: Vec<f32>,
}

impl Heirs<'_> {
    /// Their totals and offsets before the reading, and their weights as densities.
    pub fn batch(&self, totals: usize) -> Batch {
        let (kernels, mut usual) = (self.search.kernels, vec![0.0; self.crowd.len() * totals]);
        for (proxel, sums) in usual.chunks_exact_mut(totals.max(1)).enumerate() {
            for kernel in self.search.kernels_of(proxel as u32) {
                sums.iter_mut()
                    .zip(kernels.terms(kernel.usual.look, totals))
                    .for_each(|(sum, term)| *sum += term);
            }
        }
        let count = self.successors.len();
        let mut batch = Batch {
            totals: Vec::with_capacity(count * totals),
            offsets: Vec::with_capacity(count),
            densities: self
                .successors
                .iter()
                .map(|it| Density { factor: it.weight, exponent: 0.0 })
                .collect(),
            steps: vec![Offset::default(); count],
        };
        for successor in &self.successors {
            let (proxel, first) = (successor.proxel as usize, batch.totals.len());
            batch.totals.extend_from_slice(&usual[proxel * totals..][..totals]);
            for (way, replaced) in self.search.exceptions(successor) {
                let terms = kernels.terms(way.look, totals).iter().zip(kernels.terms(replaced.look, totals));
                batch.totals[first..]
                    .iter_mut()
                    .zip(terms)
                    .for_each(|(sum, (new, old))| *sum = without(*sum, *old) + new);
            }
            batch.offsets.extend(self.crowd.offsets_of(proxel));
        }
        batch
    }

    /// Merges those that stand alike and samples the rest down to `room`. `None` if none has any weight.
    pub fn settle(
        &self,
        batch: &Batch,
        meter: &Meter,
        guide: &Guide,
        room: usize,
        random: Random,
    ) -> Option<Succession> {
        let largest =
            batch.densities.iter().map(|density| density.exponent).fold(f64::NEG_INFINITY, f64::max);
        let weights: Vec<f64> = batch
            .densities
            .iter()
            .map(|density| density.factor * (density.exponent - largest).exp())
            .collect();
        let total = Some(weights.iter().sum::<f64>()).filter(|total| total.is_normal())?;
        let (families, memberships) = self.families(batch, &weights, meter, guide, room);

        let mut sieve = Sieve::new(room.max(families.len().div_ceil(2)), 0.0, random);
        families.iter().enumerate().for_each(|(index, family)| sieve.offer(family.priority, index));
        sieve.fit(room, 0.0);
        let (mut crowd, mut proxels) =
            (Crowd::with_room(self.crowd.parts, room + 1), vec![None; families.len()]);
        let mut gains = Vec::new();
        for (index, gain) in sieve.into_kept() {
            gains.push(gain as f32);
            proxels[index] = Some(crowd.len() as u32);
            crowd.weights.push(families[index].weight * gain / total);
            let (successor, first) =
                (&self.successors[families[index].first as usize], crowd.standings.len());
            crowd.standings.extend(self.search.kernels_of(successor.proxel).map(|kernel| kernel.usual.to));
            for (way, _) in self.search.exceptions(successor) {
                crowd.standings[first + way.part as usize] = way.to;
            }
        }
        let fate = |(&family, weight): (&u32, &f64)| {
            Some((proxels[family as usize]?, weight / families[family as usize].weight))
        };
        let fates: Vec<_> = memberships.iter().zip(&weights).map(fate).collect();

        let slots = meter.offsets();
        let mut blends = vec![Blend::default(); crowd.len() * slots];
        for (fate, offsets) in fates.iter().zip(batch.offsets.chunks_exact(slots.max(1))) {
            let Some((proxel, share)) = *fate else { continue };
            blends[proxel as usize * slots..]
                .iter_mut()
                .zip(offsets)
                .for_each(|(blend, &offset)| blend.add(share, offset));
        }
        crowd.gains = vec![1.0; crowd.len()];
        crowd.offsets = blends.into_iter().map(Blend::offset).collect();
        Some(Succession { crowd, ln_weight: largest + total.ln(), fates, gains })
    }

    /// How each new proxel was reached. The old ones are counted from `first`.
    pub fn arrivals(&self, succession: &Succession, first: u32) -> Vec<Arrival> {
        let mut arrivals = Vec::new();
        let acts_anyway: Vec<bool> = (0..self.crowd.len() as u32)
            .map(|proxel| self.search.kernels_of(proxel).any(|kernel| kernel.usual.deeds != 0))
            .collect();
        for (successor, fate) in self.successors.iter().zip(&succession.fates) {
            let Some((to, share)) = fate.filter(|fate| fate.1 > 0.0) else { continue };
            let exceptions = || self.search.exceptions(successor).map(|(way, _)| (way.part, way.deeds));
            let mut deeds: SmallVec<[(u32, u32); 2]> = exceptions().collect();
            if acts_anyway[successor.proxel as usize] {
                let usual =
                    self.search.kernels_of(successor.proxel).map(|it| (it.usual.part, it.usual.deeds));
                deeds.extend(usual.filter(|usual| exceptions().all(|other| other.0 != usual.0)));
            }
            deeds.retain(|deed| deed.1 != 0);
            deeds.sort_unstable();
            let gain = successor.gain * succession.gains[to as usize];
            arrivals.push(Arrival { from: first + successor.proxel, to, share, gain, deeds });
        }
        arrivals.sort_by_key(|arrival| arrival.to);
        arrivals
    }

    /// The families, and for each successor its own.
    fn families(
        &self,
        batch: &Batch,
        weights: &[f64],
        meter: &Meter,
        guide: &Guide,
        room: usize,
    ) -> (Vec<Family>, Vec<u32>) {
        let print = |way: &Way| FixedState::default().hash_one((way.part, way.to));
        let usual_print =
            |proxel| self.search.kernels_of(proxel).fold(0, |all, kernel| all ^ print(&kernel.usual));
        let usual: Vec<u64> = (0..self.crowd.len() as u32).map(usual_print).collect();
        let (slots, guiding) = (meter.offsets(), meter.guiding_drift().map(|drift| drift.0));
        let (mut families, mut memberships) =
            (Vec::with_capacity(weights.len()), Vec::with_capacity(weights.len()));
        let mut known = HashMap::with_capacity_and_hasher(weights.len(), Default::default());
        let resolution = (room as f64).sqrt() / 20.0;
        for (index, (successor, &weight)) in self.successors.iter().zip(weights).enumerate() {
            let (before, after) =
                (self.crowd.offsets_of(successor.proxel as usize), &batch.offsets[index * slots..][..slots]);
            let exceptions =
                self.search.exceptions(successor).map(|(way, replaced)| print(way) ^ print(replaced));
            let key = exceptions.fold(usual[successor.proxel as usize], |all, print| all ^ print);
            let key = after
                .iter()
                .fold(key, |key, offset| FixedState::default().hash_one((key, offset.class(resolution))));
            let family = *known.entry(key).or_insert_with(|| {
                families.push(Family { first: index as u32, weight: 0.0, priority: 0.0 });
                families.len() as u32 - 1
            });
            let [before, after] =
                [before, after].map(|offsets| guiding.map_or(Offset::default(), |slot| offsets[slot]));
            families[family as usize].weight += weight;
            families[family as usize].priority +=
                weight * guide.promise(successor.outlook, before, batch.steps[index], after);
            memberships.push(family);
        }
        (families, memberships)
    }
}

/// A sum less one of its terms. If that was the only one, rounding leaves nothing behind.
#[inline]
fn without(sum: f64, term: f64) -> f64 {
    let rest = sum - term;
    if rest.abs() < 1e-12 * term.abs() { 0.0 } else { rest }
}
