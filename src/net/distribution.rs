//! Distributions whose parameters are still expressions.

use crate::expr::{Expr, Leaf, Scope};
use crate::law::{Delay, Law, LawError};
use smallvec::SmallVec;

#[derive(Clone, Debug, PartialEq)]
pub enum Distribution {
    /// The arguments are in the order given at [`Family`], whichever way they were written.
    Family(Family, Vec<Expr>),
    Histogram {
        edges: Vec<Expr>,
        weights: Vec<Expr>,
    },
    /// Parts and their weights.
    Mixture(Vec<(Distribution, Expr)>),
    /// Values and their probabilities.
    Choice(Vec<(Expr, Expr)>),
    /// The first arm whose condition holds; the last condition is always true.
    Case(Vec<(Expr, Distribution)>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// rate
    Exponential,
    /// mean, sd
    Normal,
    /// min, max
    Uniform,
    /// scale, shape
    Weibull,
    /// mu, sigma
    LogNormal,
    /// shape, rate; also `erlang`
    Gamma,
    /// min, mode, max
    Triangular,
    /// value
    Fixed,
    /// p
    Bernoulli,
    /// mean
    Poisson,
    /// df, location, scale
    StudentT,
}

impl Distribution {
    /// The law of a measurement or of a var's start.
    pub fn law(&self, scope: &Scope) -> Result<Law, LawError> {
        let values =
            |exprs: &[Expr]| exprs.iter().map(|expr| expr.eval(scope)).collect::<SmallVec<[f64; 3]>>();
        match self {
            Distribution::Family(family, arguments) => family.law(&values(arguments)),
            Distribution::Histogram { edges, weights } => Law::histogram(&values(edges), &values(weights)),
            Distribution::Mixture(parts) => {
                let parts = parts.iter().map(|(part, weight)| Ok((part.law(scope)?, weight.eval(scope))));
                Law::mixture(parts.collect::<Result<_, LawError>>()?)
            }
            Distribution::Choice(outcomes) => {
                Law::choice(outcomes.iter().map(|(value, chance)| (value.eval(scope), chance.eval(scope))))
            }
            Distribution::Case(_) => self.arm(scope).law(scope),
        }
    }

    /// The law of a clock.
    pub fn delay(&self, scope: &Scope) -> Result<Delay, LawError> {
        Delay::new(self.law(scope)?)
    }

    /// Every expression in it.
    pub fn exprs(&self) -> Vec<&Expr> {
        match self {
            Distribution::Family(_, arguments) => arguments.iter().collect(),
            Distribution::Histogram { edges, weights } => edges.iter().chain(weights).collect(),
            Distribution::Mixture(parts) => {
                parts.iter().flat_map(|(part, weight)| part.exprs().into_iter().chain([weight])).collect()
            }
            Distribution::Choice(outcomes) => {
                outcomes.iter().flat_map(|(value, chance)| [value, chance]).collect()
            }
            Distribution::Case(arms) => {
                arms.iter().flat_map(|(condition, arm)| [condition].into_iter().chain(arm.exprs())).collect()
            }
        }
    }

    /// The mean, sd and weight of each of its normal laws, if it is one or a mixture of such.
    pub fn bells(&self) -> Option<Vec<[Expr; 3]>> {
        let bell = |law: &Distribution, weight: &Expr| match law {
            Distribution::Family(Family::Normal, x) => Some([x[0].clone(), x[1].clone(), weight.clone()]),
            _ => None,
        };
        match self {
            Distribution::Mixture(parts) => parts.iter().map(|(law, weight)| bell(law, weight)).collect(),
            _ => Some(vec![bell(self, &Expr::TRUE)?]),
        }
    }

    /// See [`Expr::is_fixed`].
    pub fn is_fixed(&self) -> bool {
        self.exprs().into_iter().all(Expr::is_fixed)
    }

    /// Whether any leaf is `wanted`.
    pub fn reads(&self, wanted: &impl Fn(Leaf) -> bool) -> bool {
        self.exprs().iter().any(|expr| expr.reads(wanted))
    }

    /// Replaces the leaves for which `replacement` has an answer, and drops the arms that this rules out.
    pub fn substitute(&self, replacement: &impl Fn(Leaf) -> Option<Expr>) -> Distribution {
        self.map(&mut |expr| expr.substitute(replacement))
    }

    /// Rewrites each expression, and drops the arms that this rules out.
    pub fn map(&self, rewrite: &mut impl FnMut(&Expr) -> Expr) -> Distribution {
        match self {
            Distribution::Family(family, arguments) => {
                Distribution::Family(*family, arguments.iter().map(rewrite).collect())
            }
            Distribution::Histogram { edges, weights } => Distribution::Histogram {
                edges: edges.iter().map(&mut *rewrite).collect(),
                weights: weights.iter().map(rewrite).collect(),
            },
            Distribution::Mixture(parts) => Distribution::Mixture(
                parts.iter().map(|(part, weight)| (part.map(rewrite), rewrite(weight))).collect(),
            ),
            Distribution::Choice(outcomes) => Distribution::Choice(
                outcomes.iter().map(|(value, chance)| (rewrite(value), rewrite(chance))).collect(),
            ),
            Distribution::Case(arms) => {
                Distribution::case(arms.iter().map(|(condition, arm)| (rewrite(condition), arm.map(rewrite))))
            }
        }
    }

    /// Itself, or if it is a `case`, the arm that holds.
    pub fn arm(&self, scope: &Scope) -> &Distribution {
        let Distribution::Case(arms) = self else { return self };
        arms.iter().find(|arm| arm.0.holds(scope)).expect("the last condition is always true").1.arm(scope)
    }

    /// A `case` without the arms that can never be taken. The last condition must be true.
    pub fn case(arms: impl IntoIterator<Item = (Expr, Distribution)>) -> Distribution {
        let mut open = Vec::new();
        for (condition, arm) in arms {
            match condition.as_number() {
                Some(0.0) => {}
                Some(_) if open.is_empty() => return arm,
                Some(_) => {
                    open.push((Expr::TRUE, arm));
                    break;
                }
                None => open.push((condition, arm)),
            }
        }
        Distribution::Case(open)
    }
}

impl Family {
    #[inline]
    pub fn law(self, arguments: &[f64]) -> Result<Law, LawError> {
        let x = arguments;
        match self {
            Family::Exponential => Law::exponential(x[0]),
            Family::Normal => Law::normal(x[0], x[1]),
            Family::Uniform => Law::uniform(x[0], x[1]),
            Family::Weibull => Law::weibull(x[0], x[1]),
            Family::LogNormal => Law::lognormal(x[0], x[1]),
            Family::Gamma => Law::gamma(x[0], x[1]),
            Family::Triangular => Law::triangular(x[0], x[1], x[2]),
            Family::Fixed => Law::fixed(x[0]),
            Family::Bernoulli => Law::bernoulli(x[0]),
            Family::Poisson => Law::poisson(x[0]),
            Family::StudentT => Law::student_t(x[0], x[1], x[2]),
        }
    }
}
