//! Following the offset of a drifting reading, by a Kalman filter for each proxel.

use crate::expr::{Expr, Leaf, Program, Registers, Scope};
use crate::net::Distribution;

/// What is known of an offset. Where that is a mixture of normal laws, its mean and variance stand for it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Offset {
    pub mean: f64,
    pub variance: f64,
}

impl Offset {
    /// Offsets are merged if they have the same class. There are `resolution` classes to a standard deviation.
    #[inline]
    pub fn class(self, resolution: f64) -> (u64, i64) {
        /// The sign, the exponent and the first bit of the rest.
        const LEADING_BITS: u64 = !0 << 51;
        let variance = f64::from_bits(self.variance.to_bits() & LEADING_BITS);
        (variance.to_bits(), (self.mean * resolution / variance.sqrt() + 1e9) as i64)
    }
}

/// A density as `factor * exp(exponent)`, which cannot underflow.
#[derive(Clone, Copy)]
pub struct Density {
    pub factor: f64,
    pub exponent: f64,
}

/// What one reading does to one proxel.
pub struct Update {
    pub density: Density,
    pub offset: Offset,
    /// The first normal law of the step.
    pub step: Offset,
}

/// The arguments of a reading's law and of its drift's step, compiled.
pub struct Drifting {
    pub keep: f64,
    program: Program,
    /// How many normal laws the step is a mixture of.
    bells: usize,
}

impl Drifting {
    pub fn new(law: &Distribution, step: &Distribution, keep: f64) -> Drifting {
        let bells = |law: &Distribution| law.bells().expect("the checker allows only normal laws");
        let exprs: Vec<Expr> = bells(law).into_iter().chain(bells(step)).flatten().collect();
        Drifting { keep, program: Program::new(&exprs, &[]), bells: exprs.len() / 3 - 1 }
    }

    /// Computes the arguments for several proxels at once, given each one's totals.
    pub fn prepare<'t>(
        &self,
        registers: &mut Registers,
        lanes: usize,
        totals: impl Fn(usize) -> &'t [f64],
        scope: &Scope,
    ) {
        self.program.load(registers, lanes, |leaf, lane| match leaf {
            Leaf::Var(total) => totals(lane)[total],
            _ => scope.get(leaf),
        });
        self.program.run(registers, &[]);
    }

    /// `None` if an argument is not valid.
    #[inline]
    pub fn update(&self, registers: &Registers, lane: usize, before: Offset, reading: f64) -> Option<Update> {
        let bell = |index: usize| [0, 1, 2].map(|at| self.program.result(registers, 3 * index + at)[lane]);
        let [mean, noise, _] = bell(0);
        let kept =
            Offset { mean: self.keep * before.mean, variance: self.keep * self.keep * before.variance };
        let (mut weights, mut offsets) = (0.0, Blend::default());
        let (mut exponent, mut is_valid) = (f64::NEG_INFINITY, noise > 0.0);
        // The widest step usually comes last, and has the largest exponent when that matters.
        for [shift, sd, weight] in (1..=self.bells).rev().map(bell).filter(|bell| bell[2] != 0.0) {
            is_valid &= sd > 0.0 && weight > 0.0;
            let (surprise, unsure) = (reading - mean - kept.mean - shift, kept.variance + sd * sd);
            let precision = 1.0 / (unsure + noise * noise);
            let (own, gain) = (-0.5 * surprise * surprise * precision, unsure * precision);
            let mut share = weight * precision.sqrt();
            if own > exponent {
                offsets.fade(if offsets.weight > 0.0 { (exponent - own).exp() } else { 0.0 });
                exponent = own;
            } else {
                share *= (own - exponent).exp();
            }
            offsets.add(share, Offset { mean: shift + gain * surprise, variance: gain * noise * noise });
            weights += weight;
        }
        let (factor, moved) = (offsets.weight / weights / std::f64::consts::TAU.sqrt(), offsets.offset());
        let (offset, [shift, sd, _]) = (Offset { mean: kept.mean + moved.mean, ..moved }, bell(1));
        (is_valid && factor.is_finite() && offset.mean.is_finite()).then_some(Update {
            density: Density { factor, exponent },
            offset,
            step: Offset { mean: shift, variance: sd * sd },
        })
    }
}

/// A weighted mixture of offsets.
#[derive(Clone, Copy, Default)]
pub struct Blend {
    weight: f64,
    sum: f64,
    squares: f64,
}

impl Blend {
    #[inline]
    pub fn add(&mut self, weight: f64, offset: Offset) {
        self.weight += weight;
        self.sum += weight * offset.mean;
        self.squares += weight * (offset.variance + offset.mean * offset.mean);
    }

    #[inline]
    pub fn offset(self) -> Offset {
        let mean = self.sum / self.weight;
        Offset { mean, variance: (self.squares / self.weight - mean * mean).max(0.0) }
    }

    fn fade(&mut self, factor: f64) {
        *self =
            Blend { weight: factor * self.weight, sum: factor * self.sum, squares: factor * self.squares };
    }
}
