//! The law of a measurement or of a var's start.

use super::error::{Arguments, LawError};
use super::polyline::Polyline;
use super::random::pick;
use super::shape::{Bell, Shape};
use super::special::{least_where, ln_add, ln_sum};
use rand::Rng;
use smallvec::{SmallVec, smallvec};

/// A law on the whole real line. Every law is a mixture, mostly of one part.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Law {
    pub(super) parts: SmallVec<[Part; 1]>,
    /// Single values and their masses, in increasing order of value.
    pub(super) atoms: SmallVec<[(f64, f64); 2]>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Part {
    pub shape: Shape,
    pub weight: f64,
    pub ln_weight: f64,
}

type Made = Result<Law, LawError>;

/// The work for a gamma or Poisson tail grows with the root of this.
const LARGEST_COUNT: f64 = 1e12;
/// How far rounding may take probabilities from a sum of 1.
const ROUNDING: f64 = 1e-9;

impl Law {
    pub fn exponential(rate: f64) -> Made {
        Law::of(Shape::Exponential { rate: Arguments("exponential").at_least("rate", rate, 0.0)? })
    }

    #[inline]
    pub fn normal(mean: f64, sd: f64) -> Made {
        let check = Arguments("normal");
        Law::of(Shape::Normal(Bell::new(check.finite("mean", mean)?, check.above("sd", sd, 0.0)?)))
    }

    pub fn lognormal(mu: f64, sigma: f64) -> Made {
        let check = Arguments("lognormal");
        Law::of(Shape::LogNormal(Bell::new(check.finite("mu", mu)?, check.above("sigma", sigma, 0.0)?)))
    }

    pub fn weibull(scale: f64, shape: f64) -> Made {
        let check = Arguments("weibull");
        let (scale, shape) = (check.above("scale", scale, 0.0)?, check.above("shape", shape, 0.0)?);
        Law::of(Shape::Weibull { scale, shape })
    }

    pub fn gamma(shape: f64, rate: f64) -> Made {
        let check = Arguments("gamma");
        check.between("shape", check.above("shape", shape, 0.0)?, 0.0, LARGEST_COUNT)?;
        Law::of(Shape::Gamma { shape, rate: check.above("rate", rate, 0.0)? })
    }

    pub fn uniform(min: f64, max: f64) -> Made {
        let check = Arguments("uniform");
        check.above("max", max, check.finite("min", min)?)?;
        let height = 1.0 / check.finite("max - min", max - min)?;
        Law::of(Shape::Polyline(Polyline::new([([min, max], [height; 2])])))
    }

    pub fn triangular(min: f64, mode: f64, max: f64) -> Made {
        let check = Arguments("triangular");
        check.above("max", max, check.finite("min", min)?)?;
        check.between("mode", mode, min, max)?;
        let peak = 2.0 / check.finite("max - min", max - min)?;
        Law::of(Shape::Polyline(Polyline::new([([min, mode], [0.0, peak]), ([mode, max], [peak, 0.0])])))
    }

    /// Each bin's mass is in proportion to its weight.
    pub fn histogram(edges: &[f64], weights: &[f64]) -> Made {
        if edges.len() != weights.len() + 1 {
            return Err(LawError::Bins { edges: edges.len(), weights: weights.len() });
        }
        let check = Arguments("histogram");
        let total = check.total_weight(weights.iter().copied())?;
        let bins = edges.windows(2).zip(weights).map(|(ends, weight)| {
            check.above("edges", ends[1], check.finite("edges", ends[0])?)?;
            Ok(([ends[0], ends[1]], [weight / total / check.finite("edges", ends[1] - ends[0])?; 2]))
        });
        Law::of(Shape::Polyline(Polyline::new(bins.collect::<Result<Vec<_>, LawError>>()?)))
    }

    pub fn student_t(df: f64, location: f64, scale: f64) -> Made {
        let check = Arguments("student_t");
        let (df, scale) = (check.above("df", df, 0.0)?, check.above("scale", scale, 0.0)?);
        Law::of(Shape::student_t(df, check.finite("location", location)?, scale))
    }

    pub fn poisson(mean: f64) -> Made {
        Law::of(Shape::Poisson { mean: Arguments("poisson").between("mean", mean, 0.0, LARGEST_COUNT)? })
    }

    pub fn fixed(value: f64) -> Made {
        Ok(Law { atoms: smallvec![(Arguments("fixed").finite("value", value)?, 1.0)], ..Law::default() })
    }

    pub fn bernoulli(p: f64) -> Made {
        Arguments("bernoulli").between("p", p, 0.0, 1.0)?;
        Law::choice([(0.0, 1.0 - p), (1.0, p)])
    }

    /// Takes values and their probabilities.
    pub fn choice(outcomes: impl IntoIterator<Item = (f64, f64)>) -> Made {
        let (check, mut law, mut sum) = (Arguments("{ ... }"), Law::default(), 0.0);
        for (value, probability) in outcomes {
            // An `else` is 1 less the others, and may round to just below zero.
            let probability = if (-ROUNDING..0.0).contains(&probability) { 0.0 } else { probability };
            sum += check.at_least("probability", probability, 0.0)?;
            law.add_atom(check.finite("outcome", value)?, probability);
        }
        if (sum - 1.0).abs() <= ROUNDING { Ok(law) } else { Err(LawError::Sum { sum }) }
    }

    /// Each law's share is in proportion to its weight.
    pub fn mixture(laws: Vec<(Law, f64)>) -> Made {
        let total = Arguments("mixture").total_weight(laws.iter().map(|law| law.1))?;
        let mut mixed = Law::default();
        for (law, weight) in laws.into_iter().filter(|law| law.1 > 0.0) {
            let share = weight / total;
            law.atoms.iter().for_each(|&(value, mass)| mixed.add_atom(value, share * mass));
            mixed.parts.extend(law.parts.into_iter().map(|part| part.scaled(share.ln())));
        }
        Ok(mixed)
    }

    /// The logarithm of the mass at `x` if there is any, and otherwise of the density.
    #[inline]
    pub fn ln_density(&self, x: f64) -> f64 {
        if let Some(shape) = self.only_shape() {
            return shape.ln_density(x);
        }
        let sum = |discrete: bool| {
            let parts =
                self.parts.iter().filter(|part| matches!(part.shape, Shape::Poisson { .. }) == discrete);
            ln_sum(parts.map(|part| part.ln_weight + part.shape.ln_density(x)))
        };
        let atom = self.atoms.iter().find(|atom| atom.0 == x).map_or(f64::NEG_INFINITY, |atom| atom.1.ln());
        let ln_mass = ln_add(atom, sum(true));
        if ln_mass > f64::NEG_INFINITY { ln_mass } else { sum(false) }
    }

    pub fn mean(&self) -> f64 {
        self.moments().0
    }

    pub fn sd(&self) -> f64 {
        self.moments().1.sqrt()
    }

    /// `P(X <= x)`
    pub fn cdf(&self, x: f64) -> f64 {
        let atoms = self.atoms.iter().filter(|atom| atom.0 <= x).map(|atom| atom.1);
        self.parts.iter().map(|part| part.weight * part.shape.cdf(x)).chain(atoms).fold(0.0, |a, b| a + b)
    }

    /// The least value whose [`cdf`](Law::cdf) reaches `p`.
    pub fn quantile(&self, p: f64) -> f64 {
        self.only_shape().and_then(|shape| shape.split_at(p, 1.0 - p)).unwrap_or_else(|| {
            let p = p.max(f64::MIN_POSITIVE).min(self.cdf(f64::MAX));
            least_where(f64::MIN, |x| self.cdf(x) >= p)
        })
    }

    #[inline]
    pub fn sample(&self, rng: &mut impl Rng) -> f64 {
        match (&self.parts[..], &self.atoms[..]) {
            ([part], []) => part.shape.sample(rng),
            ([], [atom]) => atom.0,
            (parts, atoms) => {
                let weights = parts.iter().map(|part| part.weight).chain(atoms.iter().map(|atom| atom.1));
                let index = pick(weights, rng).expect("a law has some mass");
                parts.get(index).map_or_else(|| atoms[index - parts.len()].0, |part| part.shape.sample(rng))
            }
        }
    }

    /// The values that have a mass of their own, with that mass.
    pub fn atoms(&self) -> &[(f64, f64)] {
        &self.atoms
    }

    /// For each part that is not a single value: roughly where it has its mass, and over what length.
    pub fn peaks(&self) -> impl Iterator<Item = (f64, f64)> {
        self.parts.iter().map(|part| part.shape.peak())
    }

    /// The laws that it is a mixture of, single values among them, with their shares.
    pub fn components(&self) -> impl Iterator<Item = (Law, f64)> {
        let parts = self.parts.iter().map(|part| (Law::of(part.shape.clone()), part.weight));
        let atoms = self.atoms.iter().map(|&(value, mass)| (Law::fixed(value), mass));
        parts.chain(atoms).filter_map(|(law, share)| Some((law.ok()?, share)))
    }

    #[inline]
    fn of(shape: Shape) -> Made {
        Ok(Law { parts: SmallVec::from_buf([Part { shape, weight: 1.0, ln_weight: 0.0 }]), ..Law::default() })
    }

    #[inline]
    pub(super) fn only_shape(&self) -> Option<&Shape> {
        match &self.parts[..] {
            [part] if self.atoms.is_empty() => Some(&part.shape),
            _ => None,
        }
    }

    fn add_atom(&mut self, value: f64, mass: f64) {
        let index = self.atoms.partition_point(|atom| atom.0 < value);
        match self.atoms.get_mut(index) {
            Some(atom) if atom.0 == value => atom.1 += mass,
            _ if mass > 0.0 => self.atoms.insert(index, (value, mass)),
            _ => {}
        }
    }

    fn moments(&self) -> (f64, f64) {
        self.pool_moments(|part| (part.weight, part.shape.moments()))
    }

    /// The mean and variance of the whole, from each part's share, mean and variance.
    pub(super) fn pool_moments(&self, of_part: impl Fn(&Part) -> (f64, (f64, f64))) -> (f64, f64) {
        let atoms = self.atoms.iter().map(|&(value, mass)| (mass, (value, 0.0)));
        let all: SmallVec<[_; 4]> = self.parts.iter().map(of_part).chain(atoms).collect();
        let mean: f64 = all.iter().map(|(share, (mean, _))| share * mean).sum();
        let spread = all.iter().map(|(share, (own, variance))| share * (variance + (own - mean).powi(2)));
        (mean, if mean.is_finite() { spread.sum() } else { f64::INFINITY })
    }
}

impl Part {
    pub fn scaled(self, ln_factor: f64) -> Part {
        let ln_weight = self.ln_weight + ln_factor;
        Part { shape: self.shape, weight: ln_weight.exp(), ln_weight }
    }
}
