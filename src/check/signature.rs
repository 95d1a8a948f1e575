//! The named distributions, and the ways to write their arguments.

use super::value::Domain;
use crate::expr::{Binary, Expr, Unary};
use crate::net::{Distribution, Family};

/// One way to write a distribution.
pub struct Signature {
    pub name: &'static str,
    /// Whether the arguments must be named, because tools disagree on their order.
    pub named: bool,
    /// Each with what it must be and, in a duration, its power of time.
    pub parameters: &'static [(&'static str, Domain, i32)],
    pub build: fn(Vec<Expr>) -> Distribution,
}

const fn signature(
    name: &'static str,
    named: bool,
    parameters: &'static [(&'static str, Domain, i32)],
    build: fn(Vec<Expr>) -> Distribution,
) -> Signature {
    Signature { name, named, parameters, build }
}

#[rustfmt::skip]
pub const SIGNATURES: [Signature; 16] = {
    use Distribution::Family as Of;
    use Domain::{Any, Counting, NonNegative, Positive, Probability};
    [
        signature("exponential", true, &[("rate", NonNegative, -1)], |x| Of(Family::Exponential, x)),
        signature("exponential", true, &[("mean", Positive, 1)], |x| Of(Family::Exponential, inverting_last(x))),
        signature("normal", false, &[("mean", Any, 1), ("sd", Positive, 1)], |x| Of(Family::Normal, x)),
        signature("uniform", false, &[("min", Any, 1), ("max", Any, 1)], |x| Of(Family::Uniform, x)),
        signature("weibull", true, &[("scale", Positive, 1), ("shape", Positive, 0)], |x| Of(Family::Weibull, x)),
        signature("lognormal", true, &[("mu", Any, 0), ("sigma", Positive, 0)], |x| Of(Family::LogNormal, x)),
        signature("lognormal", true, &[("mean", Positive, 1), ("sd", Positive, 1)], lognormal_by_moments),
        signature("gamma", true, &[("shape", Positive, 0), ("rate", Positive, -1)], |x| Of(Family::Gamma, x)),
        signature("gamma", true, &[("shape", Positive, 0), ("scale", Positive, 1)], |x| Of(Family::Gamma, inverting_last(x))),
        signature("erlang", true, &[("k", Counting, 0), ("rate", Positive, -1)], |x| Of(Family::Gamma, x)),
        signature("triangular", true, &[("min", Any, 1), ("mode", Any, 1), ("max", Any, 1)], |x| Of(Family::Triangular, x)),
        signature("fixed", false, &[("x", Any, 1)], |x| Of(Family::Fixed, x)),
        signature("histogram", true, &[("edges", Any, 1), ("weights", NonNegative, 0)], histogram),
        signature("bernoulli", false, &[("p", Probability, 0)], |x| Of(Family::Bernoulli, x)),
        signature("poisson", false, &[("mean", NonNegative, 0)], |x| Of(Family::Poisson, x)),
        signature("student_t", true, &[("df", Positive, 0), ("location", Any, 1), ("scale", Positive, 1)], |x| Of(Family::StudentT, x)),
    ]
};

fn inverting_last(mut arguments: Vec<Expr>) -> Vec<Expr> {
    let inverse = arguments.pop().map(|last| Expr::binary(Binary::Div, Expr::Number(1.0), last));
    arguments.extend(inverse);
    arguments
}

fn lognormal_by_moments(x: Vec<Expr>) -> Distribution {
    let with = |operator, x: Expr, y: f64| Expr::binary(operator, x, Expr::Number(y));
    let variation = with(Binary::Pow, Expr::binary(Binary::Div, x[1].clone(), x[0].clone()), 2.0);
    let variance = Expr::unary(Unary::Ln, with(Binary::Add, variation, 1.0));
    let mu = Expr::binary(
        Binary::Sub,
        Expr::unary(Unary::Ln, x[0].clone()),
        with(Binary::Div, variance.clone(), 2.0),
    );
    Distribution::Family(Family::LogNormal, vec![mu, Expr::unary(Unary::Sqrt, variance)])
}

/// The edges are one more than the weights.
fn histogram(mut edges: Vec<Expr>) -> Distribution {
    let weights = edges.split_off(edges.len().div_ceil(2));
    Distribution::Histogram { edges, weights }
}

impl std::fmt::Display for Signature {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (colon, names) = (if self.named { ":" } else { "" }, self.parameter_names());
        write!(f, "{}({}{colon})", self.name, names.join(&format!("{colon}, ")))
    }
}

impl Signature {
    pub fn parameter_names(&self) -> Vec<&'static str> {
        self.parameters.iter().map(|parameter| parameter.0).collect()
    }

    /// The call with these values, named as this signature names them.
    pub fn written_with(&self, values: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
        let arguments =
            self.parameters.iter().zip(values).map(|((name, ..), value)| format!("{name}: {value}"));
        format!("{}({})", self.name, arguments.collect::<Vec<_>>().join(", "))
    }
}
