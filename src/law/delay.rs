//! The law of a clock.

use super::shape::Shape;
use super::special::{least_where, ln_add, ln_sum};
use super::{Law, LawError};
use rand::{Rng, RngExt};

/// A law cut off at zero and renormalised.
#[derive(Clone, Debug, PartialEq)]
pub struct Delay {
    /// Scaled so that its mass from zero on is 1; its shapes may still reach below zero.
    law: Law,
    /// The share that survived the cut.
    kept: f64,
}

/// Above this chance of success, drawing again is faster than inverting the survival function.
const WORTH_RETRYING: f64 = 0.2;

impl Delay {
    pub fn new(mut law: Law) -> Result<Delay, LawError> {
        for part in &law.parts {
            match part.shape {
                Shape::Poisson { .. } => return Err(LawError::NotADuration { family: "poisson" }),
                Shape::StudentT { .. } => return Err(LawError::NotADuration { family: "student_t" }),
                _ => {}
            }
        }
        law.atoms.retain(|atom| atom.0 >= 0.0);
        law.parts.retain(|part| part.shape.ln_survival(0.0) > f64::NEG_INFINITY);
        let parts = law.parts.iter().map(|part| part.ln_weight + part.shape.ln_survival(0.0));
        let ln_kept = ln_sum(parts.chain(law.atoms.iter().map(|atom| atom.1.ln())));
        let kept = ln_kept.exp();
        if kept < 1e-300 {
            return Err(LawError::Negative);
        }
        law.atoms.iter_mut().for_each(|atom| atom.1 /= kept);
        law.parts = law.parts.into_iter().map(|part| part.scaled(-ln_kept)).collect();
        Ok(Delay { law, kept })
    }

    /// `ln P(D > age)`
    #[inline]
    pub fn ln_survival(&self, age: f64) -> f64 {
        if age < 0.0 {
            return 0.0;
        }
        let parts = self.law.parts.iter().map(|part| part.ln_weight + part.shape.ln_survival(age));
        let atoms = self.atoms().iter().filter(|atom| atom.0 > age).map(|atom| atom.1.ln());
        parts.chain(atoms).reduce(ln_add).map_or(f64::NEG_INFINITY, |sum| sum.min(0.0))
    }

    /// Of the continuous part.
    #[inline]
    pub fn ln_density(&self, age: f64) -> f64 {
        let parts = self.law.parts.iter().map(|part| part.ln_weight + part.shape.ln_density(age));
        parts.reduce(ln_add).filter(|_| age >= 0.0).unwrap_or(f64::NEG_INFINITY)
    }

    #[inline]
    pub fn ln_survival_and_density(&self, age: f64) -> (f64, f64) {
        match &self.law.parts[..] {
            [part] if self.law.atoms.is_empty() && age >= 0.0 => {
                let (survival, density) = part.shape.ln_survival_and_density(age);
                (part.ln_weight + survival, part.ln_weight + density)
            }
            _ => (self.ln_survival(age), self.ln_density(age)),
        }
    }

    /// The integral of the survival function from `age` on, which is `E[max(0, D - age)]`.
    pub fn mean_excess(&self, age: f64) -> f64 {
        let parts = self.law.parts.iter().map(|part| part.weight * part.shape.mean_excess(age.max(0.0)));
        let atoms = self.atoms().iter().map(|&(value, mass)| mass * (value - age.max(0.0)).max(0.0));
        parts.chain(atoms).sum::<f64>() - age.min(0.0)
    }

    pub fn mean(&self) -> f64 {
        self.moments().0
    }

    pub fn sd(&self) -> f64 {
        self.moments().1.sqrt()
    }

    pub fn quantile(&self, p: f64) -> f64 {
        self.age_at_survival((-p).ln_1p())
    }

    /// The least age whose [`ln_survival`](Delay::ln_survival) is no more than this.
    #[inline]
    pub fn age_at_survival(&self, ln_survival: f64) -> f64 {
        let by_formula = self.law.only_shape().and_then(|shape| {
            let ln_above = (ln_survival - self.law.parts[0].ln_weight).min(0.0);
            let underflows = ln_above < -700.0 && ln_above.is_finite();
            if underflows { None } else { shape.split_at(-ln_above.exp_m1(), ln_above.exp()) }
        });
        let bound = ln_survival.min(-f64::MIN_POSITIVE);
        by_formula.map_or_else(|| least_where(0.0, |age| self.ln_survival(age) <= bound), |age| age.max(0.0))
    }

    #[inline]
    pub fn sample(&self, rng: &mut impl Rng) -> f64 {
        if self.kept < WORTH_RETRYING {
            return self.quantile(rng.random());
        }
        loop {
            let delay = self.law.sample(rng);
            if delay >= 0.0 {
                return delay;
            }
        }
    }

    /// The time left on a clock that has run to `age`; zero if it cannot outlast that age.
    pub fn sample_remaining(&self, age: f64, rng: &mut impl Rng) -> f64 {
        if age <= 0.0 || self.rate().is_some() {
            return self.sample(rng);
        }
        let ln_survival = self.ln_survival(age);
        if ln_survival < WORTH_RETRYING.ln() {
            return (self.age_at_survival(ln_survival + (-rng.random::<f64>()).ln_1p()) - age).max(0.0);
        }
        loop {
            let delay = self.sample(rng);
            if delay > age {
                return delay - age;
            }
        }
    }

    /// The rate, if the law is exponential. A rate of zero never fires.
    #[inline]
    pub fn rate(&self) -> Option<f64> {
        match self.law.only_shape() {
            Some(&Shape::Exponential { rate }) => Some(rate),
            _ => None,
        }
    }

    /// The value and mass of each `fixed` part, in increasing order.
    #[inline]
    pub fn atoms(&self) -> &[(f64, f64)] {
        &self.law.atoms
    }

    /// The law given that it ends at none of its atoms, and the chance of that, unless it is zero.
    pub fn without_atoms(&self) -> Option<(Delay, f64)> {
        let chance = 1.0 - self.atoms().iter().map(|atom| atom.1).sum::<f64>();
        let parts = self.law.parts.iter().map(|part| part.clone().scaled(-chance.ln())).collect();
        let law = Law { parts, ..Law::default() };
        let kept = law.parts.iter().map(|part| part.weight).sum::<f64>().recip();
        (chance > 0.0 && !law.parts.is_empty()).then_some((Delay { law, kept }, chance))
    }

    /// See [`Law::peaks`].
    pub fn peaks(&self) -> impl Iterator<Item = (f64, f64)> {
        self.law.peaks()
    }

    /// The ages, in order, at which the continuous part's density jumps, has a kink or is unbounded.
    pub fn breaks(&self) -> Vec<f64> {
        let mut breaks = Vec::new();
        for part in &self.law.parts {
            match &part.shape {
                Shape::Polyline(line) => breaks.extend(line.corners().map(|corner| corner.max(0.0))),
                Shape::Weibull { shape, .. } | Shape::Gamma { shape, .. } if *shape > 2.0 => {}
                Shape::LogNormal(_) => {}
                Shape::Normal(_) if part.shape.cdf(0.0) < f64::EPSILON => {}
                _ => breaks.push(0.0),
            }
        }
        breaks.sort_by(f64::total_cmp);
        breaks.dedup();
        breaks
    }

    /// The positive ages, in order, at which the density jumps.
    pub fn jumps(&self) -> Vec<f64> {
        let density = |age: f64| self.ln_density(age).exp();
        let leap = |age: f64| (density(age * (1.0 + 1e-9)) - density(age * (1.0 - 1e-9))).abs();
        self.breaks().into_iter().filter(|&age| leap(age) * age > 1e-3).collect()
    }

    /// The scale of the density's narrowest feature, measured like a standard deviation.
    /// Infinite if there is no density: a `fixed` delay asks for a cut, not for a fine grid.
    pub fn width(&self) -> f64 {
        self.law.parts.iter().map(|part| part.shape.width()).fold(f64::INFINITY, f64::min)
    }

    fn moments(&self) -> (f64, f64) {
        self.law.pool_moments(|part| {
            ((part.ln_weight + part.shape.ln_survival(0.0)).exp(), part.shape.positive_moments())
        })
    }
}
