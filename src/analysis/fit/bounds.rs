//! The bounds that a param's use implies, where its type says nothing.

use crate::expr::{Binary, Expr, Leaf};
use crate::net::{Distribution, Family, Net, Param, Timing};

const POSITIVE: (f64, f64) = (0.0, f64::INFINITY);
const PROBABILITY: (f64, f64) = (0.0, 1.0);

/// The net with each param that stands as a probability kept within 0 and 1, and each that stands as a rate,
/// weight, spread or shape, or as a factor of one, kept positive.
pub fn narrowed(net: &Net) -> Net {
    let mut uses = Uses(net.params.clone());
    for transition in &net.transitions {
        transition.outcomes.iter().for_each(|outcome| uses.probability(&outcome.probability));
        transition.emissions.iter().for_each(|emission| uses.probability(&emission.probability));
        transition.measurements.iter().for_each(|measured| uses.law(&measured.law));
        match &transition.timing {
            Timing::Immediate { weight, .. } => uses.positive(weight),
            Timing::Timed { delay, .. } => uses.law(delay),
            Timing::On(_) => {}
        }
    }
    net.initial.choices.iter().flatten().for_each(|outcome| uses.probability(&outcome.probability));
    net.observations.iter().for_each(|observed| uses.law(&observed.law));
    net.vars.iter().for_each(|var| uses.law(&var.start));
    Net { params: uses.0, ..net.clone() }
}

struct Uses(Vec<Param>);

impl Uses {
    fn law(&mut self, law: &Distribution) {
        match law {
            Distribution::Family(Family::Bernoulli, chance) => self.probability(&chance[0]),
            Distribution::Family(family, arguments) => {
                positive_arguments(*family).iter().for_each(|&position| self.positive(&arguments[position]));
            }
            Distribution::Histogram { weights, .. } => {
                weights.iter().for_each(|weight| self.positive(weight))
            }
            Distribution::Choice(outcomes) => {
                outcomes.iter().for_each(|outcome| self.probability(&outcome.1))
            }
            Distribution::Case(arms) => arms.iter().for_each(|arm| self.law(&arm.1)),
            Distribution::Mixture(parts) => {
                for (part, weight) in parts {
                    self.law(part);
                    self.positive(weight);
                }
            }
        }
    }

    fn probability(&mut self, expr: &Expr) {
        match expr {
            Expr::Leaf(Leaf::Param(param)) => self.narrow(*param, PROBABILITY),
            Expr::If(parts) => parts[1..].iter().for_each(|part| self.probability(part)),
            _ => self.positive(expr),
        }
    }

    fn positive(&mut self, expr: &Expr) {
        match expr {
            Expr::Leaf(Leaf::Param(param)) => self.narrow(*param, POSITIVE),
            Expr::If(parts) => parts[1..].iter().for_each(|part| self.positive(part)),
            Expr::Binary(Binary::Mul | Binary::Div, factors) => {
                factors.iter().for_each(|it| self.positive(it))
            }
            Expr::Binary(Binary::Sub, terms) if terms[0] == Expr::Number(1.0) => {
                if let Expr::Leaf(Leaf::Param(param)) = terms[1] {
                    self.narrow(param, (f64::NEG_INFINITY, 1.0));
                }
            }
            _ => {}
        }
    }

    /// A value outside the bounds shows that the param is not what it seemed: one of two negative factors.
    fn narrow(&mut self, param: usize, (low, high): (f64, f64)) {
        let Param { value, bounds, .. } = &mut self.0[param];
        if (low..=high).contains(value) {
            *bounds = (bounds.0.max(low), bounds.1.min(high));
        }
    }
}

fn positive_arguments(family: Family) -> &'static [usize] {
    match family {
        Family::Exponential | Family::Poisson => &[0],
        Family::Normal | Family::LogNormal => &[1],
        Family::Weibull | Family::Gamma => &[0, 1],
        Family::StudentT => &[0, 2],
        Family::Uniform | Family::Triangular | Family::Fixed | Family::Bernoulli => &[],
    }
}
