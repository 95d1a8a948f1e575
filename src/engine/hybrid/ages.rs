//! The ages of clocks, given the whole log.

use super::blob::Blob;
use super::plant::NOW;
use super::trail::Trail;
use crate::engine::{Lattice, Moments};

impl Trail {
    /// That of the clock in a lane when a link ends. The link is given by its position.
    pub fn age_after(&self, lattice: &Lattice, link: usize, lane: usize, is_paused: bool) -> Moments {
        let (from, to) = (lattice.links()[link].from as usize, lattice.targets()[link] as usize);
        affine_moments(&self.joints[link], |places| {
            let (here, there) = places.split_at(self.frames[to].rank());
            age(
                self.frames[to].at(NOW, here),
                self.frames[from].at(self.first_clock + lane, there),
                is_paused,
            )
        })
    }

    /// That of the clock in a lane when a node is reached.
    pub fn age_at(&self, node: usize, lane: usize, is_paused: bool) -> Moments {
        let frame = &self.frames[node];
        affine_moments(&self.places[node], |place| {
            age(frame.at(NOW, place), frame.at(self.first_clock + lane, place), is_paused)
        })
    }
}

fn age(now: f64, clock: f64, is_paused: bool) -> f64 {
    if is_paused { clock } else { now - clock }
}

fn affine_moments(law: &Blob, function: impl Fn(&[f64]) -> f64) -> Moments {
    let (mean, offset) = (function(law.mean()), function(&vec![0.0; law.rows()]));
    Moments { mean, sd: law.columns().map(|column| (function(column) - offset).powi(2)).sum::<f64>().sqrt() }
}
