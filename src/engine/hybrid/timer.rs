//! Clocks that age.

use super::blob::{Blob, Linear};
use super::comb::Tooth;
use super::plant::NOW;
use crate::law::Delay;
use crate::net::{Race, TransitionId};

/// A clock's row holds the time at which it started while it runs, and its age while it is paused.
#[derive(Clone, Debug)]
pub struct Timer {
    pub transition: TransitionId,
    pub row: usize,
    pub race: Race,
    pub delay: Delay,
    /// One of these is drawn when the clock starts, with the logarithm of its chance.
    pub branches: Vec<(Branch, f64)>,
}

#[derive(Clone, Debug)]
pub enum Branch {
    Fixed(f64),
    Spread(Box<Hazard>),
}

/// A delay with a density, and what is often asked about it.
#[derive(Clone, Debug)]
pub struct Hazard {
    pub delay: Delay,
    pub median: f64,
    pub width: f64,
    /// The ages between which nearly all its mass lies.
    bulk: [f64; 2],
    /// The end of its support.
    last: f64,
    breaks: Vec<f64>,
}

/// With the position of the branch that was drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Phase {
    Off,
    Running(u16),
    Paused(u16),
}

/// The share of a law that lies beyond each end of its bulk is `exp(-BULK_DEPTH)`.
const BULK_DEPTH: f64 = 12.0;

impl Timer {
    pub fn new(transition: TransitionId, row: usize, race: Race, delay: Delay) -> Timer {
        let fixed = delay.atoms().iter().map(|&(value, mass)| (Branch::Fixed(value), mass.ln()));
        let spread = delay
            .without_atoms()
            .map(|(rest, mass)| (Branch::Spread(Box::new(Hazard::new(rest))), mass.ln()));
        Timer { transition, row, race, branches: fixed.chain(spread).collect(), delay }
    }

    pub fn branch(&self, phase: Phase) -> Option<&Branch> {
        match phase {
            Phase::Off => None,
            Phase::Running(branch) | Phase::Paused(branch) => Some(&self.branches[usize::from(branch)].0),
        }
    }

    pub fn hazard(&self, phase: Phase) -> Option<&Hazard> {
        match self.branch(phase)? {
            Branch::Spread(hazard) => Some(hazard),
            Branch::Fixed(_) => None,
        }
    }

    pub fn age(&self, phase: Phase, blob: &Blob) -> Linear {
        if let Phase::Running(_) = phase { blob.difference(NOW, self.row) } else { blob.row(self.row) }
    }

    /// Turns a start into an age, or an age into a start.
    pub fn flip(&self, blob: &mut Blob) {
        blob.set_row(self.row, &blob.difference(NOW, self.row));
    }
}

impl Hazard {
    pub fn new(delay: Delay) -> Hazard {
        let bulk = [-(-BULK_DEPTH).exp(), -BULK_DEPTH].map(|level| delay.age_at_survival(level));
        let last = delay.age_at_survival(f64::NEG_INFINITY);
        Hazard {
            median: delay.quantile(0.5),
            width: delay.width(),
            bulk,
            last,
            breaks: delay.breaks(),
            delay,
        }
    }

    /// The ages at which a clock of this age may end, but for a share of `exp(ln_tail)` or so.
    pub fn window(&self, age: f64, ln_tail: f64) -> [f64; 2] {
        let ([low, high], depth) = (self.bulk, -ln_tail / BULK_DEPTH);
        let first = self.median - depth.max(1.0) * (self.median - low);
        [first.max(age).max(0.0), (self.median.max(age) + depth * (high - self.median)).min(self.last)]
    }

    /// The logarithm of the chance that a clock has lasted to an uncertain age.
    pub fn ln_mean_survival(&self, age: &Linear) -> f64 {
        match age.sd() {
            sd if age.mean + 3.0 * sd < self.bulk[0] => 0.0,
            0.0 => self.delay.ln_survival(age.mean),
            sd => Tooth::tilted(|t| self.delay.ln_survival(age.mean + sd * t))
                .map_or(f64::NEG_INFINITY, |tooth| tooth.ln_mass),
        }
    }

    /// Whether a clock of age `since` has a density at `age` that is not far below its usual one.
    pub fn is_substantial_at(&self, age: f64, since: f64) -> bool {
        self.delay.ln_density(age) + self.width.ln() - self.delay.ln_survival(since) > -6.0
    }

    pub fn is_smooth_near(&self, age: f64, within: f64) -> bool {
        self.breaks.iter().all(|corner| (corner - age).abs() > within)
    }

    /// A scale on which equal steps are short where the law has its mass, and long in its tails.
    pub fn warp(&self, age: f64) -> impl Fn(f64) -> f64 {
        let (centre, unit) = self.warp_frame(age);
        move |x| ((x - centre) / unit).asinh()
    }

    pub fn unwarp(&self, age: f64) -> impl Fn(f64) -> f64 {
        let (centre, unit) = self.warp_frame(age);
        move |u| centre + unit * u.sinh()
    }

    fn warp_frame(&self, age: f64) -> (f64, f64) {
        (self.median.max(age), 2.5 * self.width)
    }
}
