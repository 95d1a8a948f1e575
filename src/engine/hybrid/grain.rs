//! How finely the engine works. Every approximation in it is tied to one of these numbers.

use crate::engine::Care;

#[derive(Clone, Copy, Debug)]
pub struct Grain {
    /// Teeth get narrower, and merged blobs closer, in proportion to this.
    pub fineness: f64,
    /// How many standard deviations of a law are followed.
    pub reach: f64,
    /// The logarithm of the share of the heaviest piece below which a piece is dropped,
    pub ln_negligible: f64,
    /// and of the share above which it is split for accuracy.
    pub ln_heavy: f64,
    /// How many nodes a pool should not exceed.
    pub capacity: usize,
}

impl Grain {
    /// `level` is the fineness that an analysis asks for.
    pub fn new(level: u32, care: Care) -> Grain {
        let (fineness, extra) = (0.65 * f64::from(level).powf(0.75), care.extra_depth().min(100.0));
        let depth = 12.0 + 2.0 * fineness.ln() + extra;
        Grain {
            fineness,
            reach: (2.0 * depth).sqrt(),
            ln_negligible: -depth,
            ln_heavy: -(2.2 + 3.0 * fineness.ln().max(0.0) + 0.5 * extra),
            capacity: (100.0 * fineness * fineness * f64::from(care.level().min(3) + 1)) as usize,
        }
    }

    /// Slabs to a standard deviation, where a blob is cut or split.
    pub fn density(&self) -> f64 {
        0.5 * self.fineness
    }

    /// The slabs for a window of firing times, from its [warped](super::timer::Hazard::warp) length.
    pub fn slabs(&self, length: f64, edges: f64) -> usize {
        (((length / 0.7).clamp(1.0, 16.0) + 2.0 * edges) * self.fineness).ceil() as usize
    }

    /// How many widths apart two pieces may lie and still be merged. `lightness` is the logarithm of how
    /// many times lighter than the best the one is that would be absorbed.
    pub fn radius(&self, lightness: f64) -> f64 {
        1.1 * (1.0 + 0.2 * lightness.min(12.0)) / self.fineness
    }

    /// Whether a function bends too much to be taken as linear over a piece with this share of the weight.
    pub fn is_bent(&self, bend: f64, spread: f64, ln_share: f64) -> bool {
        bend.abs() * self.fineness.powi(2) * (0.5 * ln_share.min(0.0)).exp() > 0.012 * spread
    }

    /// Whether a blob is too wide for quadrature against a law with features of this width.
    pub fn is_wide(&self, sd: f64, width: f64) -> bool {
        sd * self.fineness.sqrt() > 1.1 * width
    }

    /// The relative error of one step of the solver.
    pub fn tolerance(&self) -> f64 {
        (1e-5 / self.fineness.powi(4)).max(1e-10)
    }
}
