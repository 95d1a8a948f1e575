//! Making do with fewer proxels without bias: the heavy ones stay, and the light ones are resampled.

use super::{Proxel, Weight};
use crate::law::Random;

/// The cores are thinned with a comb this many times coarser, so that they show what thinning does.
const CORE_THINNING: f64 = 4.0;

/// Moves about `room` proxels, and their entries in `survivors`, to the start. Returns their number and the
/// variance added to the weights. `boost` says how much more a proxel counts than it weighs.
pub fn resample<const N: usize, W: Weight>(
    proxels: &mut [Proxel<N, W>],
    survivors: &mut [u32],
    room: usize,
    boost: impl Fn(&Proxel<N, W>) -> W,
    random: &mut Random,
) -> (usize, f64) {
    let scores: Vec<f64> = proxels.iter().map(|proxel| (proxel.mass.full * boost(proxel)).to_f64()).collect();
    let mut comb = Comb::new(spacing(&scores, room), random);
    let (mut kept, mut variance) = (0, 0.0);
    for (position, &score) in scores.iter().enumerate() {
        if let Some(gain) = comb.take(score) {
            let mass = proxels[position].mass.times(W::new(gain));
            variance += mass.full.to_f64().powi(2) * (1.0 - 1.0 / gain);
            (proxels[kept], survivors[kept]) = (Proxel { mass, ..proxels[position] }, survivors[position]);
            kept += 1;
        }
    }
    let proxels = &mut proxels[..kept];
    let scores: Vec<f64> = proxels.iter().map(|proxel| (proxel.mass.core * boost(proxel)).to_f64()).collect();
    let mut comb = Comb::new(CORE_THINNING * comb.spacing, random);
    for (proxel, score) in proxels.iter_mut().zip(scores) {
        proxel.mass.core = proxel.mass.core * W::new(comb.take(score).unwrap_or(0.0));
    }
    (kept, variance)
}

/// Systematic resampling of the scores below its spacing.
pub struct Comb {
    spacing: f64,
    until_next: f64,
}

impl Comb {
    pub fn new(spacing: f64, random: &mut Random) -> Comb {
        Comb { spacing, until_next: spacing * random.uniform() }
    }

    pub fn spacing(&self) -> f64 {
        self.spacing
    }

    /// Goes past scores that add up to this, if none of them would survive.
    #[inline]
    pub fn skips(&mut self, total: f64) -> bool {
        let skips = total <= self.until_next;
        if skips {
            self.until_next -= total;
        }
        skips
    }

    /// By how much the next proxel's weight grows, if it survives.
    pub fn take(&mut self, score: f64) -> Option<f64> {
        if score >= self.spacing {
            return Some(1.0);
        }
        self.until_next -= score;
        (self.until_next < 0.0).then(|| {
            self.until_next += self.spacing;
            self.spacing / score
        })
    }
}

/// The spacing at which `room` scores survive. Any spacing is unbiased, so close is enough.
pub fn spacing(scores: &[f64], room: usize) -> f64 {
    let mut spacing = scores.iter().sum::<f64>() / room as f64;
    for _ in 0..16 {
        let light: f64 = scores.iter().map(|&score| if score < spacing { score } else { 0.0 }).sum();
        let heavy = scores.iter().filter(|&&score| score >= spacing).count();
        if heavy as f64 + light / spacing > 0.9 * room as f64 || light == 0.0 {
            break;
        }
        spacing = light / (room - heavy) as f64;
    }
    spacing
}
