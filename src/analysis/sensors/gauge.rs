//! Measures in the terms of a lattice: what each stay and each move adds.

use crate::expr::{Expr, Leaf, Scope};
use crate::ir::{Affine, Class, Model, Reward};
use crate::net::{Event, Measure, Sensor, TransitionId};

/// A measure, with numbers for its params.
pub enum Gauge {
    Constant(f64),
    Firings(Vec<Event>),
    Entries(Expr),
    Integral(Expr),
    /// What the last marking gives, and multiples of rewards that start from a known sum.
    Final {
        rest: Expr,
        rewards: Vec<(Reward, f64)>,
        start: f64,
    },
    Peak(Expr),
    FirstFiring(Vec<Event>),
    FirstTrue(Expr),
    Which(Vec<TransitionId>),
    /// It reads what a lattice does not show, so sampled paths are replayed.
    Replayed,
}

/// A sensor's formula.
pub struct Form {
    pub formula: Expr,
    /// Its gauges among those of all sensors.
    pub gauges: std::ops::Range<usize>,
    /// If it is a sum along the path: its constant, and the factor of each gauge.
    pub linear: Option<(f64, Vec<(usize, f64)>)>,
    /// Whether it is a whole number that moves add to, or a `which`.
    pub is_countable: bool,
    /// Whether it may be infinite, for "never".
    pub is_first: bool,
}

impl Gauge {
    pub fn new(measure: &Measure, model: &Model, length: f64) -> Gauge {
        let changes_unseen = |leaf: Leaf| leaf.flows() || matches!(leaf, Leaf::Input(_));
        let unless = |expr: &Expr, hidden: &dyn Fn(Leaf) -> bool, gauge: fn(Expr) -> Gauge| {
            if expr.reads(&hidden) { Gauge::Replayed } else { gauge(model.bind(expr)) }
        };
        match measure {
            Measure::Firings(events) => Gauge::Firings(events.clone()),
            Measure::Entries(expr) => unless(expr, &changes_unseen, Gauge::Entries),
            Measure::Integral(expr) => match model.bind(expr) {
                Expr::Number(rate) => Gauge::Constant(rate * length),
                _ => unless(expr, &Leaf::flows, Gauge::Integral),
            },
            Measure::Final(expr) => Gauge::last(&model.bind(expr), model).unwrap_or(Gauge::Replayed),
            Measure::Peak(expr) => unless(expr, &changes_unseen, Gauge::Peak),
            Measure::FirstFiring(events) => Gauge::FirstFiring(events.clone()),
            Measure::FirstTrue(expr) => unless(expr, &changes_unseen, Gauge::FirstTrue),
            Measure::Which(transitions) => Gauge::Which(transitions.clone()),
        }
    }

    pub fn needs_past(&self) -> bool {
        matches!(self, Gauge::Replayed) || matches!(self, Gauge::Final { rewards, .. } if !rewards.is_empty())
    }

    /// Whether the last marking alone decides it.
    pub fn is_final(&self) -> bool {
        matches!(self, Gauge::Constant(_))
            || matches!(self, Gauge::Final { rewards, .. } if rewards.is_empty())
    }

    fn last(expr: &Expr, model: &Model) -> Option<Gauge> {
        let net = model.net();
        let is_outside = |leaf| match leaf {
            Leaf::Place(place) => model.counters()[place],
            _ => leaf.flows(),
        };
        let Affine { terms, rest } = Affine::of(expr, &is_outside)?;
        let (mut rewards, mut start) = (Vec::new(), 0.0);
        for (leaf, factor) in terms {
            let (reward, value) = match leaf {
                Leaf::Place(place) => (Reward::counter(place), f64::from(net.places[place].tokens)),
                Leaf::Var(var) if model.class() != Class::Hybrid && net.vars[var].start.is_fixed() => {
                    let law =
                        net.vars[var].start.law(&Scope { params: &net.param_values(), ..Scope::default() });
                    (
                        Reward::var(model, var).filter(Reward::is_additive)?,
                        law.ok().filter(|law| law.sd() == 0.0)?.mean(),
                    )
                }
                _ => return None,
            };
            rewards.push((reward, factor));
            start += factor * value;
        }
        Some(Gauge::Final { rest, rewards, start })
    }

    fn is_sum(&self) -> bool {
        matches!(
            self,
            Gauge::Constant(_)
                | Gauge::Firings(_)
                | Gauge::Entries(_)
                | Gauge::Integral(_)
                | Gauge::Final { .. }
        )
    }

    fn is_whole(&self) -> bool {
        let is_counter =
            |(reward, factor): &(Reward, f64)| matches!(reward.leaf, Leaf::Place(_)) && factor.fract() == 0.0;
        match self {
            Gauge::Final { rest, rewards, .. } => is_whole(rest) && rewards.iter().all(is_counter),
            _ => matches!(self, Gauge::Firings(_) | Gauge::Entries(_)),
        }
    }
}

/// Whether an expression can only be a whole number.
fn is_whole(expr: &Expr) -> bool {
    use crate::expr::{Binary, Unary};
    match expr {
        Expr::Number(x) => x.fract() == 0.0 && x.abs() < 1e4,
        Expr::Leaf(leaf) => matches!(leaf, Leaf::Place(_)),
        Expr::Unary(Unary::Not, _) => true,
        Expr::Binary(Binary::Div | Binary::Pow, _) | Expr::Lookup(..) => false,
        Expr::Unary(op, operand) => matches!(op, Unary::Neg | Unary::Abs) && is_whole(operand),
        Expr::Binary(
            Binary::Add | Binary::Sub | Binary::Mul | Binary::Rem | Binary::Min | Binary::Max,
            operands,
        ) => operands.iter().all(is_whole),
        Expr::Binary(..) => true,
        Expr::If(parts) => parts[1..].iter().all(is_whole),
    }
}

/// The constant of a linear formula, and the factor of each measure.
pub fn terms(formula: &Expr) -> Option<(f64, Vec<(usize, f64)>)> {
    let affine = Affine::of(formula, &|_| true)?;
    let term = |&(leaf, factor): &(Leaf, f64)| match leaf {
        Leaf::Measure(measure) => Some((measure, factor)),
        _ => None,
    };
    Some((affine.rest.as_number()?, affine.terms.iter().map(term).collect::<Option<_>>()?))
}

impl Form {
    pub fn new(sensor: &Sensor, model: &Model, first: usize, gauges: &[Gauge]) -> Form {
        let formula = model.bind(&sensor.formula).substitute(&|leaf| match leaf {
            Leaf::Measure(measure) => match gauges[measure] {
                Gauge::Constant(value) => Some(Expr::Number(value)),
                _ => None,
            },
            _ => None,
        });
        let linear = terms(&formula).filter(|_| gauges.iter().all(Gauge::is_sum)).map(|(constant, terms)| {
            (constant, terms.into_iter().map(|(at, factor)| (first + at, factor)).collect::<Vec<_>>())
        });
        let is_count = linear.as_ref().is_some_and(|(constant, terms)| {
            let is_whole_term = |&(gauge, factor): &(usize, f64)| {
                gauges[gauge - first].is_whole() && is_whole(&Expr::Number(factor))
            };
            constant.fract() == 0.0 && !terms.is_empty() && terms.iter().all(is_whole_term)
        });
        Form {
            formula,
            gauges: first..first + gauges.len(),
            linear,
            is_countable: is_count || matches!(gauges, [Gauge::Which(_)]),
            is_first: sensor
                .measures
                .iter()
                .any(|measure| matches!(measure, Measure::FirstFiring(_) | Measure::FirstTrue(_))),
        }
    }

    /// The sum of a linear sensor's terms, given a value for each gauge.
    #[inline]
    pub fn weigh(&self, values: &[f64]) -> f64 {
        self.linear.iter().flat_map(|linear| &linear.1).map(|&(gauge, factor)| factor * values[gauge]).sum()
    }
}
