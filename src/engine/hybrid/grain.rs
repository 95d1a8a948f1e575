//! How finely the engine works. Every approximation in it is tied to one of these numbers, which are
//! balanced so that no one error dominates. A share is that of a piece in the weight of its lineage.

use crate::engine::Care;

#[derive(Clone, Copy, Debug)]
pub struct Grain {
    /// Teeth get narrower, and merged blobs closer, in proportion to this.
    pub fineness: f64,
    /// How many standard deviations of a law are followed, and the logarithm of the share that lies beyond.
    pub reach: f64,
    pub ln_tail: f64,
    /// The logarithm of the share below which a piece is dropped,
    pub ln_negligible: f64,
    /// and of the share above which it is split for accuracy.
    pub ln_heavy: f64,
    /// The logarithm of how much a [merge](super::partition) may blur.
    pub ln_blur: f64,
    /// How many nodes a pool should not exceed.
    pub capacity: usize,
}

impl Grain {
    /// `level` is the fineness that an analysis asks for.
    pub fn new(level: u32, care: Care) -> Grain {
        let (fineness, extra) = (0.65 * f64::from(level).powf(0.75), care.extra_depth().min(100.0));
        let depth = 10.5 + 2.0 * fineness.ln() + extra;
        Grain {
            fineness,
            reach: (2.0 * depth).sqrt(),
            ln_tail: -depth,
            // Thousands of pieces lie near this bound.
            ln_negligible: -depth - 3.5,
            ln_heavy: -(3.5 + 3.0 * fineness.ln().max(0.0)),
            ln_blur: -1.9 - 2.5 * fineness.ln(),
            capacity: (150.0 * fineness.powf(2.5)) as usize,
        }
    }

    /// That of a [scout](super::scout): coarse, but it reaches as far into the tails.
    pub fn for_scout(self) -> Grain {
        let Grain { fineness, ln_heavy, .. } = Grain::new(1, Care::USUAL);
        Grain { fineness, ln_heavy, ln_blur: self.ln_blur + 1.5, capacity: 30 + self.capacity / 16, ..self }
    }

    /// The fineness of the combs of a piece with this share. Light pieces err in the same direction and
    /// add up, so it falls slowly until they are very light.
    pub fn fineness_for(&self, ln_share: f64) -> f64 {
        let very_light = (ln_share - self.ln_heavy + 2.3).min(0.0);
        self.fineness * (0.16 * (ln_share.min(-1.0) + 4.5) + 0.3 * very_light).exp()
    }

    /// Teeth to a standard deviation, where a blob is cut or split.
    pub fn density(fineness: f64) -> f64 {
        0.55 * fineness
    }

    /// The teeth for a window of firing times with this [warped](super::timer::Hazard::warp) length and this
    /// many edges, and the steps of the quadrature over it.
    pub fn teeth_and_steps(length: f64, edges: f64, fineness: f64) -> (usize, usize) {
        let length = (2.0 * length).clamp(1.0, 20.0);
        let teeth = ((length + 3.3 * edges) * fineness).round().max(1.0);
        (teeth as usize, (0.8 * teeth.max(length)).ceil() as usize)
    }

    /// In merging, no piece counts as narrower than this share of the spread of all its kind.
    pub fn floor(&self) -> f64 {
        0.1 / self.fineness
    }

    /// Whether a function bends too much to be taken as linear over a piece with this share of the weight.
    pub fn is_bent(&self, bend: f64, spread: f64, ln_share: f64) -> bool {
        bend.abs() * self.fineness.powi(2) * (0.5 * ln_share.min(0.0)).exp() > 0.015 * spread
    }

    /// Whether a blob is too wide for quadrature against a law with features of this width.
    pub fn is_wide(&self, sd: f64, width: f64) -> bool {
        sd * self.fineness.sqrt() > 1.3 * width
    }

    /// The relative error of one step of the solver.
    pub fn tolerance(&self) -> f64 {
        (7e-6 / self.fineness.powi(4)).max(1e-10)
    }
}
