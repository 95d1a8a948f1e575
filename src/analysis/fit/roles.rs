//! How the likelihood depends on each param, judged by where the param stands in the net.

use crate::expr::{Binary, Expr, Leaf, Unary};
use crate::ir::{Class, Model};
use crate::net::{Distribution, Family, Measurement, Net, Timing, Transition};

/// A param that stands in several places has the last of their roles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// Nothing that is logged depends on it.
    Idle,
    /// It changes how likely each path is, smoothly.
    Smooth,
    /// It changes which paths are possible, or their vars, so only differences give its slope.
    Rough,
    /// It can also change which markings are reached.
    Structural,
}

/// One for each param.
pub fn roles(model: &Model) -> Vec<Role> {
    let net = model.net();
    let mut casting = Casting(vec![Role::Idle; net.params.len()]);
    net.transitions.iter().for_each(|transition| casting.transition(transition));
    net.initial.choices.iter().flatten().for_each(|outcome| casting.chance(&outcome.probability));
    net.initial.ages.iter().for_each(|(_, age)| casting.all(age, Role::Rough));
    net.observations.iter().for_each(|observed| casting.law(&observed.law));
    if model.class() == Class::Hybrid {
        casting.hybrid(net);
    }
    if model.factors().is_some() {
        // Its lattices show neither the clocks nor the drifts.
        net.observations.iter().flat_map(Measurement::exprs).for_each(|expr| casting.all(expr, Role::Rough));
        casting.0.iter_mut().filter(|role| **role == Role::Smooth).for_each(|role| *role = Role::Rough);
    }
    casting.0
}

pub fn vars_read(measured: &Measurement) -> Vec<usize> {
    let mut vars = Vec::new();
    for expr in measured.law.exprs() {
        expr.for_each_leaf(&mut |leaf| match leaf {
            Leaf::Var(var) if !vars.contains(&var) => vars.push(var),
            _ => {}
        });
    }
    vars
}

struct Casting(Vec<Role>);

impl Casting {
    /// The posterior knows the vars only roughly, so differences serve for all that moves them or reads them,
    /// but for a measurement of a single one.
    fn hybrid(&mut self, net: &Net) {
        let starts = net.vars.iter().flat_map(|var| var.start.exprs().into_iter().chain(&var.rate));
        let jumps = net.transitions.iter().flat_map(|transition| &transition.assignments);
        starts.chain(jumps.map(|jump| &jump.1)).for_each(|expr| self.all(expr, Role::Rough));
        let mut weights = Vec::new();
        for transition in &net.transitions {
            match &transition.timing {
                Timing::Immediate { weight, .. } => weights.push(weight),
                Timing::Timed { delay, .. } => {
                    self.together(&[delay.exprs(), vec![&transition.guard]].concat())
                }
                Timing::On(_) => {}
            }
            let chances = transition.outcomes.iter().map(|outcome| &outcome.probability);
            let chances = chances.chain(transition.emissions.iter().map(|emission| &emission.probability));
            let is_awaited = matches!(transition.timing, Timing::Immediate { .. });
            self.together(&chances.chain(is_awaited.then_some(&transition.guard)).collect::<Vec<_>>());
            transition.measurements.iter().for_each(|measured| self.together(&measured.law.exprs()));
        }
        self.together(&weights);
        let blends = |observed: &&Measurement| vars_read(observed).len() > 1;
        net.observations.iter().filter(blends).for_each(|observed| self.together(&observed.law.exprs()));
    }

    /// If one of them reads a var, all are rough.
    fn together(&mut self, exprs: &[&Expr]) {
        if exprs.iter().any(|expr| expr.reads(&Leaf::flows)) {
            exprs.iter().for_each(|expr| self.all(expr, Role::Rough));
        }
    }

    fn transition(&mut self, transition: &Transition) {
        self.all(&transition.guard, Role::Structural);
        transition.outcomes.iter().for_each(|outcome| self.chance(&outcome.probability));
        transition.emissions.iter().for_each(|emission| self.chance(&emission.probability));
        transition.measurements.iter().for_each(|measured| self.law(&measured.law));
        match &transition.timing {
            Timing::Immediate { weight, .. } => self.chance(weight),
            Timing::Timed { delay, .. } => self.delay(delay),
            Timing::On(_) => {}
        }
    }

    /// A probability, weight or rate: where it is zero, an edge is missing.
    fn chance(&mut self, expr: &Expr) {
        match expr {
            Expr::Binary(Binary::Min | Binary::Max, _) | Expr::Lookup(..) => self.all(expr, Role::Structural),
            _ if jumps(expr) => self.all(expr, Role::Structural),
            Expr::Leaf(_) => self.all(expr, Role::Smooth),
            _ => expr.children().iter().for_each(|child| self.chance(child)),
        }
    }

    fn delay(&mut self, delay: &Distribution) {
        match delay {
            Distribution::Family(Family::Exponential, rate) => self.chance(&rate[0]),
            Distribution::Case(arms) => {
                for (condition, arm) in arms {
                    self.all(condition, Role::Structural);
                    self.delay(arm);
                }
            }
            _ if has_atoms(delay) => delay.exprs().iter().for_each(|expr| self.all(expr, Role::Rough)),
            _ => self.law(delay),
        }
    }

    fn law(&mut self, law: &Distribution) {
        let (rough, smooth): (Vec<&Expr>, Vec<&Expr>) = match law {
            Distribution::Family(Family::Uniform | Family::Triangular | Family::Fixed, edges) => {
                (edges.iter().collect(), Vec::new())
            }
            Distribution::Family(_, arguments) => (Vec::new(), arguments.iter().collect()),
            Distribution::Histogram { edges, weights } => (edges.iter().collect(), weights.iter().collect()),
            Distribution::Choice(outcomes) => outcomes.iter().map(|(value, chance)| (value, chance)).unzip(),
            Distribution::Mixture(parts) => {
                parts.iter().for_each(|part| self.law(&part.0));
                (Vec::new(), parts.iter().map(|part| &part.1).collect())
            }
            Distribution::Case(arms) => {
                arms.iter().for_each(|arm| self.law(&arm.1));
                (arms.iter().map(|arm| &arm.0).collect(), Vec::new())
            }
        };
        rough.iter().for_each(|expr| self.all(expr, Role::Rough));
        smooth.iter().for_each(|expr| self.number(expr));
    }

    fn number(&mut self, expr: &Expr) {
        match expr {
            _ if jumps(expr) => self.all(expr, Role::Rough),
            Expr::Leaf(_) => self.all(expr, Role::Smooth),
            _ => expr.children().iter().for_each(|child| self.number(child)),
        }
    }

    fn all(&mut self, expr: &Expr, role: Role) {
        expr.for_each_leaf(&mut |leaf| {
            if let Leaf::Param(param) = leaf {
                self.0[param] = self.0[param].max(role);
            }
        });
    }
}

/// Whether its outermost operation is not continuous.
fn jumps(expr: &Expr) -> bool {
    use Binary::{Add, Div, Max, Min, Mul, Pow, Sub};
    match expr {
        Expr::Unary(op, _) => matches!(op, Unary::Not | Unary::Floor),
        Expr::Binary(op, _) => !matches!(op, Add | Sub | Mul | Div | Pow | Min | Max),
        _ => false,
    }
}

fn has_atoms(delay: &Distribution) -> bool {
    match delay {
        Distribution::Family(family, _) => *family == Family::Fixed,
        Distribution::Mixture(parts) => parts.iter().any(|part| has_atoms(&part.0)),
        _ => false,
    }
}
