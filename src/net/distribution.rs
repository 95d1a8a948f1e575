//! Distributions whose parameters are still expressions.

use crate::expr::Expr;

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
