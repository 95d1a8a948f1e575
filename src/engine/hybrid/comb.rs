//! Standing in for a law on a line by a row of overlapping normal teeth.
//!
//! Teeth with hard borders would add up to a rippled density, and a sharp measurement would see the
//! ripple. So each bit of mass is shared among three neighbours by quadratic B-splines.

use crate::law::{ln_normal_mass, normal_density};
use smallvec::{SmallVec, smallvec};

/// The places and weights of three-point Gauss-Legendre quadrature on a slab of length 1.
pub const LEGENDRE: [(f64, f64); 3] =
    [(0.112_701_665_379_258_3, 5.0 / 18.0), (0.5, 8.0 / 18.0), (0.887_298_334_620_741_7, 5.0 / 18.0)];

/// The places and weights of five-point Gauss-Hermite quadrature for a standard normal law.
pub const HERMITE: [(f64, f64); 5] = [
    (0.0, 8.0 / 15.0),
    (-1.355_626_179_974_266, 0.222_075_922_005_612_6),
    (1.355_626_179_974_266, 0.222_075_922_005_612_6),
    (-2.856_970_013_872_806, 0.011_257_411_327_720_7),
    (2.856_970_013_872_806, 0.011_257_411_327_720_7),
];

#[derive(Clone, Copy, Debug)]
pub struct Tooth {
    pub ln_mass: f64,
    pub mean: f64,
    pub sd: f64,
}

/// Whether a law ends abruptly at the first and at the last end of its comb.
#[derive(Clone, Copy, Debug)]
pub struct Edges(pub [bool; 2]);

#[derive(Clone, Debug)]
pub struct Comb {
    slabs: usize,
    /// The sums are taken about this point, so that a narrow tooth far from zero keeps its variance.
    origin: f64,
    /// For each tooth: its mass, and its first and second moment.
    sums: SmallVec<[[f64; 3]; 16]>,
}

impl Comb {
    /// A comb over this many slabs has two teeth more; over none, it has one tooth.
    pub fn new(slabs: usize, origin: f64) -> Comb {
        Comb { slabs, origin, sums: smallvec![[0.0; 3]; if slabs == 0 { 1 } else { slabs + 2 }] }
    }

    /// The part of a standard normal law between two bounds. It is followed down to where its density
    /// has fallen as far as the whole law's has at `reach`, with up to `density` slabs to a unit.
    pub fn of_normal([low, high]: [f64; 2], reach: f64, density: f64) -> impl Iterator<Item = Tooth> {
        let peak = 0f64.max(low).min(high);
        let limit = peak.hypot(reach);
        let (from, to) = (low.max(-limit), high.min(limit));
        let folds = (to - from) * (1.0 + 0.25 * peak.abs());
        let edges = Edges([from, to].map(|end| end * end < peak * peak + 6.0));
        let mut comb = Comb::new((density * (folds + 2.5 * edges.count())).ceil() as usize, peak);
        let steps = comb.slabs.max(folds.ceil() as usize).max(2);
        for step in 0..steps {
            for (place, weight) in LEGENDRE {
                let share = (step as f64 + place) / steps as f64;
                let (length, slope) = edges.grade(share);
                let t = from + length * (to - from);
                comb.add(
                    share,
                    t,
                    weight * slope * normal_density(((t - peak) * (t + peak)).max(0.0).sqrt()),
                );
            }
        }
        let ln_scale = ln_normal_mass(low, high) - comb.mass().ln();
        comb.teeth(ln_scale)
    }

    /// Adds mass at `x`, which lies at this share of the way along the comb.
    #[inline]
    pub fn add(&mut self, share: f64, x: f64, mass: f64) {
        let x = x - self.origin;
        let add = |sums: &mut [f64; 3], mass: f64| {
            *sums = [sums[0] + mass, sums[1] + mass * x, sums[2] + mass * x * x]
        };
        if self.slabs == 0 {
            return add(&mut self.sums[0], mass);
        }
        let position = share * self.slabs as f64;
        let slab = (position as usize).min(self.slabs - 1);
        let within = position - slab as f64;
        let (left, right) = (0.5 * (1.0 - within).powi(2), 0.5 * within * within);
        let parts = self.sums[slab..slab + 3].iter_mut().zip([left, 1.0 - left - right, right]);
        parts.for_each(|(sums, part)| add(sums, part * mass));
    }

    /// For each tooth: its mass, and its first and second moment about the origin.
    pub fn sums(&self) -> &[[f64; 3]] {
        &self.sums
    }

    pub fn mass(&self) -> f64 {
        self.sums.iter().map(|sums| sums[0]).sum()
    }

    /// The teeth that have mass, each scaled by `exp(ln_scale)`.
    pub fn teeth(self, ln_scale: f64) -> impl Iterator<Item = Tooth> {
        self.sums.into_iter().filter(|sums| sums[0] > 0.0).map(move |[mass, first, second]| {
            let mean = first / mass;
            let sd = (second / mass - mean * mean).max(0.0).sqrt();
            Tooth { ln_mass: mass.ln() + ln_scale, mean: self.origin + mean, sd }
        })
    }
}

impl Edges {
    pub fn count(self) -> f64 {
        f64::from(self.0[0]) + f64::from(self.0[1])
    }

    /// Maps a share of the way along a comb to a share of its length, and gives the map's slope.
    /// A normal tooth spills over an edge, so the teeth get narrow towards one.
    #[inline]
    pub fn grade(self, s: f64) -> (f64, f64) {
        match self.0 {
            [false, false] => (s, 1.0),
            [true, false] => (s * s * (2.0 - s), s * (4.0 - 3.0 * s)),
            [false, true] => (s * (1.0 + s - s * s), (1.0 - s) * (1.0 + 3.0 * s)),
            [true, true] => (s * s * (3.0 - 2.0 * s), 6.0 * s * (1.0 - s)),
        }
    }
}

impl Tooth {
    /// A standard normal law times a function that varies gently over it, given as its logarithm.
    pub fn tilted(ln_factor: impl Fn(f64) -> f64) -> Option<Tooth> {
        let values = HERMITE.map(|(t, _)| ln_factor(t));
        let top = values.into_iter().fold(f64::NEG_INFINITY, f64::max);
        let [centre, left, right, ..] = values;
        let step = HERMITE[2].0;
        let (slope, curve) = ((right - left) / (2.0 * step), (left + right - 2.0 * centre) / (step * step));
        if slope.abs() > 2.0 && curve < 0.5 {
            // The product lies beyond the nodes. It is normal, if the function keeps its trend that far.
            let variance = 1.0 / (1.0 - curve);
            let mean = slope * variance;
            if (centre + mean * (slope + 0.5 * curve * mean) - ln_factor(mean)).abs() < 0.1 * slope.abs() {
                let ln_mass = ln_factor(mean) + 0.5 * (variance.ln() - mean * mean);
                return Some(Tooth { ln_mass, mean, sd: variance.sqrt() });
            }
        }
        let mut comb = Comb::new(0, 0.0);
        HERMITE
            .iter()
            .zip(values)
            .for_each(|(&(t, weight), value)| comb.add(0.0, t, weight * (value - top).exp()));
        comb.teeth(top).next()
    }
}
