//! Measures in the terms of a lattice: what each stay and each move adds.

use super::Panel;
use crate::analysis::analyst::Job;
use crate::analysis::posterior::View;
use crate::expr::{Expr, Leaf, Scope};
use crate::ir::{Affine, Catalog, Class, Firing, Model, MoveId, Reward, StateId};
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
        let flows = |leaf| matches!(leaf, Leaf::Var(_) | Leaf::Now);
        let changes_unseen = |leaf| flows(leaf) || matches!(leaf, Leaf::Input(_));
        let unless = |expr: &Expr, hidden: &dyn Fn(Leaf) -> bool, gauge: fn(Expr) -> Gauge| {
            if expr.reads(&hidden) { Gauge::Replayed } else { gauge(model.bind(expr)) }
        };
        match measure {
            Measure::Firings(events) => Gauge::Firings(events.clone()),
            Measure::Entries(expr) => unless(expr, &changes_unseen, Gauge::Entries),
            Measure::Integral(expr) => match model.bind(expr) {
                Expr::Number(rate) => Gauge::Constant(rate * length),
                _ => unless(expr, &flows, Gauge::Integral),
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
            _ => matches!(leaf, Leaf::Var(_) | Leaf::Now),
        };
        let Affine { terms, rest } = Affine::of(expr, &is_outside)?;
        let (mut rewards, mut start) = (Vec::new(), 0.0);
        for (leaf, factor) in terms {
            let (reward, value) = match leaf {
                Leaf::Place(place) => (Reward::counter(place), f64::from(net.places[place].tokens)),
                Leaf::Var(var)
                    if model.class() != Class::Hybrid
                        && !net.vars[var].start.reads(&|leaf| !matches!(leaf, Leaf::Param(_))) =>
                {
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

impl Form {
    pub fn new(sensor: &Sensor, model: &Model, first: usize, gauges: &[Gauge]) -> Form {
        let formula = model.bind(&sensor.formula).substitute(&|leaf| match leaf {
            Leaf::Measure(measure) => match gauges[measure] {
                Gauge::Constant(value) => Some(Expr::Number(value)),
                _ => None,
            },
            _ => None,
        });
        let linear =
            Affine::of(&formula, &|_| true).filter(|_| gauges.iter().all(Gauge::is_sum)).and_then(|affine| {
                let term = |&(leaf, factor): &(Leaf, f64)| match leaf {
                    Leaf::Measure(measure) => Some((first + measure, factor)),
                    _ => None,
                };
                Some((affine.rest.as_number()?, affine.terms.iter().map(term).collect::<Option<Vec<_>>>()?))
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

/// Each gauge's value in each state and for each move that a walk meets.
///
/// In a state that is the rate of a sum, or what a `peak` or `first` looks at. For a move it is the amount
/// of a sum, 1 if it is what a `first` waits for, or the winner of a `which`; not a number stands for none.
pub struct Tariff<'a> {
    panel: &'a Panel<'a>,
    job: &'a Job<'a>,
    /// What the values depend on: the inputs, whether the time is within the span, and whether it is the start.
    terms: (Vec<f64>, bool, bool),
    edition: u32,
    states: Prices,
    moves: Prices,
}

#[derive(Default)]
struct Prices {
    editions: Vec<u32>,
    values: Vec<f64>,
}

impl<'a> Tariff<'a> {
    pub fn new(panel: &'a Panel, job: &'a Job) -> Tariff<'a> {
        Tariff {
            panel,
            job,
            terms: Default::default(),
            edition: 1,
            states: Prices::default(),
            moves: Prices::default(),
        }
    }

    /// Looks up all that the links into the live nodes need.
    pub fn prepare(&mut self, view: &View) {
        let future = self.job.launch.future;
        let counts = future == usize::MAX || future == 0 || view.row >= Some(future);
        if (&self.terms.0[..], self.terms.1, self.terms.2) != (view.inputs, counts, view.row.is_none()) {
            (self.terms, self.edition) =
                ((view.inputs.to_vec(), counts, view.row.is_none()), self.edition + 1);
        }
        for link in view.live.iter().flat_map(|&node| view.lattice.links_into(node as usize)) {
            self.learn_state(view.lattice.nodes()[link.from as usize].state, view.catalog);
            link.label.moved().into_iter().for_each(|moved| self.learn_move(moved, view.catalog));
        }
    }

    /// Whether the time is within the sensors' span.
    pub fn counts(&self) -> bool {
        self.terms.1
    }

    #[inline]
    pub fn in_state(&self, state: StateId) -> &[f64] {
        self.states.get(state, self.panel.gauges.len())
    }

    #[inline]
    pub fn for_move(&self, moved: MoveId) -> &[f64] {
        self.moves.get(moved, self.panel.gauges.len())
    }

    /// The value of each gauge for a path that is nothing but its last state.
    pub fn at_end(&self, marking: &[u32]) -> Vec<f64> {
        let inputs = self.job.rows.iter().next_back().map_or(&self.job.launch.inputs[..], |row| row.inputs);
        let value = |gauge: &Gauge| match gauge {
            Gauge::Constant(value) => *value,
            Gauge::Final { rest, start, .. } => {
                start + rest.eval(&Scope { marking, inputs, ..Scope::default() })
            }
            Gauge::Peak(_) => f64::NEG_INFINITY,
            Gauge::FirstFiring(_) | Gauge::FirstTrue(_) => f64::INFINITY,
            Gauge::Which(transitions) => transitions.len() as f64,
            _ => 0.0,
        };
        self.panel.gauges.iter().map(value).collect()
    }

    #[inline]
    pub fn learn_state(&mut self, state: StateId, catalog: &Catalog) {
        let Some(values) = self.states.vacancy(state, self.panel.gauges.len(), self.edition) else { return };
        let scope = Scope { marking: catalog.marking(state), inputs: &self.terms.0, ..Scope::default() };
        for (value, gauge) in values.iter_mut().zip(&self.panel.gauges) {
            *value = match gauge {
                Gauge::Final { rewards, .. } => {
                    rewards.iter().map(|(reward, factor)| factor * reward.rate.eval(&scope)).sum()
                }
                Gauge::Integral(expr) | Gauge::Peak(expr) | Gauge::FirstTrue(expr) if self.terms.1 => {
                    expr.eval(&scope)
                }
                _ => 0.0,
            };
        }
    }

    #[inline]
    pub fn learn_move(&mut self, id: MoveId, catalog: &Catalog) {
        let Some(values) = self.moves.vacancy(id, self.panel.gauges.len(), self.edition) else { return };
        let (moved, (inputs, counts, is_start)) = (catalog.get(id), &self.terms);
        let firings = if *counts { &moved.firings[..] } else { &[] };
        let holds =
            |expr: &Expr, state| expr.holds(&Scope { marking: catalog.marking(state), ..Scope::default() });
        let count = |events: &[Event]| {
            firings.iter().filter(|firing| events.iter().any(|event| is(firing, event))).count()
        };
        for (value, gauge) in values.iter_mut().zip(&self.panel.gauges) {
            *value = match gauge {
                Gauge::Firings(events) | Gauge::FirstFiring(events) => count(events) as f64,
                Gauge::Entries(expr) => {
                    f64::from(*counts && !is_start && holds(expr, moved.to) && !holds(expr, moved.from))
                }
                Gauge::Final { rewards, .. } => rewards
                    .iter()
                    .map(|(reward, factor)| {
                        factor * reward.effect(moved, self.panel.model, catalog, inputs).1
                    })
                    .sum(),
                Gauge::Which(transitions) => {
                    let winner = firings
                        .iter()
                        .find_map(|firing| transitions.iter().position(|&id| id == firing.transition));
                    winner.map_or(f64::NAN, |position| position as f64)
                }
                _ => 0.0,
            };
        }
    }
}

impl Prices {
    #[inline]
    fn get(&self, id: u32, width: usize) -> &[f64] {
        &self.values[id as usize * width..][..width]
    }

    /// Where to write the values, unless they are known.
    #[inline]
    fn vacancy(&mut self, id: u32, width: usize, edition: u32) -> Option<&mut [f64]> {
        let id = id as usize;
        if self.editions.len() <= id {
            self.editions.resize(id + 1, 0);
            self.values.resize((id + 1) * width, 0.0);
        }
        (std::mem::replace(&mut self.editions[id], edition) != edition)
            .then(|| &mut self.values[id * width..][..width])
    }
}

fn is(firing: &Firing, event: &Event) -> bool {
    firing.transition == event.transition && event.symbol.is_none_or(|symbol| firing.symbol == Some(symbol))
}
