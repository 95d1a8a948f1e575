//! Transitions and what their firings do.

use super::{Distribution, Measurement, Name, PlaceId, SymbolId, TransitionId, VarId};
use crate::expr::{Binary, Expr, Leaf, Scope};

#[derive(Clone, Debug)]
pub struct Transition {
    pub name: Name,
    pub takes: Tokens,
    /// At least one; the probabilities sum to 1.
    pub outcomes: Vec<Outcome>,
    pub guard: Expr,
    pub timing: Timing,
    /// At least one; the probabilities sum to 1. Without `emit` there is one, which is silent.
    pub emissions: Vec<Emission>,
    /// The `with` columns.
    pub measurements: Vec<Measurement>,
    /// New values of vars, all computed from the state before the firing.
    pub assignments: Vec<(VarId, Expr)>,
    /// Other transitions whose clocks restart.
    pub resets: Vec<TransitionId>,
}

impl Transition {
    /// One without arcs or clauses.
    pub fn idle(name: Name) -> Transition {
        Transition {
            name,
            takes: Tokens::new(),
            outcomes: vec![Outcome { gives: Tokens::new(), probability: Expr::TRUE }],
            guard: Expr::TRUE,
            timing: Timing::Immediate { weight: Expr::TRUE, priority: 0 },
            emissions: vec![Emission { symbol: None, probability: Expr::TRUE }],
            measurements: Vec::new(),
            assignments: Vec::new(),
            resets: Vec::new(),
        }
    }

    /// The places that it takes from.
    pub fn inputs(&self) -> impl Iterator<Item = PlaceId> {
        self.takes.iter().map(|&(place, _)| place)
    }

    /// The places that it may give to, once for each outcome that does.
    pub fn outputs(&self) -> impl Iterator<Item = PlaceId> {
        self.outcomes.iter().flat_map(|outcome| &outcome.gives).map(|&(place, _)| place)
    }

    /// The symbols that may stand in the log when it fires: those that it emits, or that of its intervention.
    pub fn symbols(&self) -> impl Iterator<Item = SymbolId> {
        let intervention = if let Timing::On(symbol) = self.timing { Some(symbol) } else { None };
        self.emissions.iter().filter_map(|emission| emission.symbol).chain(intervention)
    }

    /// The law of its clock, if it is timed.
    pub fn delay(&self) -> Option<&Distribution> {
        if let Timing::Timed { delay, .. } = &self.timing { Some(delay) } else { None }
    }

    /// Why an `initial age` is refused.
    pub fn unreachable_age(&self, age: f64) -> String {
        format!("the clock of `{}` cannot reach the initial age {age}", self.name)
    }

    #[inline]
    pub fn has_tokens(&self, marking: &[u32]) -> bool {
        self.takes.iter().all(|&(place, count)| marking[place] >= count)
    }

    /// Fires it with one of its outcomes, in a marking that leaves out the `counters`.
    #[inline]
    pub fn move_tokens(&self, outcome: usize, counters: &[bool], marking: &mut [u32]) {
        self.takes.iter().for_each(|&(place, count)| marking[place] -= count);
        self.outcomes[outcome].give(counters, marking);
    }

    /// What must hold, beside its tokens, for it to fire: the guard, and an immediate's weight not being zero.
    pub fn condition(&self) -> Expr {
        let Timing::Immediate { weight, .. } = &self.timing else { return self.guard.clone() };
        // A weight that flows is off from where it crosses zero; any other negative weight is a fault.
        let flows = weight.reads(&Leaf::flows);
        let weighs =
            Expr::binary(if flows { Binary::Gt } else { Binary::Ne }, weight.clone(), Expr::Number(0.0));
        Expr::binary(Binary::And, self.guard.clone(), weighs)
    }

    pub fn is_enabled(&self, scope: &Scope) -> bool {
        self.has_tokens(scope.marking) && self.guard.holds(scope)
    }
}

/// Counts of tokens, with each place at most once.
pub type Tokens = Vec<(PlaceId, u32)>;

#[derive(Clone, Debug)]
pub struct Outcome {
    pub gives: Tokens,
    pub probability: Expr,
}

impl Outcome {
    /// Adds its tokens to a marking that leaves out the `counters`.
    #[inline]
    pub fn give(&self, counters: &[bool], marking: &mut [u32]) {
        for &(place, count) in self.gives.iter().filter(|give| !counters[give.0]) {
            marking[place] = marking[place].saturating_add(count);
        }
    }
}

#[derive(Clone, Debug)]
pub struct Emission {
    /// `None` is `silent`.
    pub symbol: Option<SymbolId>,
    pub probability: Expr,
}

#[derive(Clone, Debug)]
pub enum Timing {
    Immediate {
        weight: Expr,
        priority: i32,
    },
    Timed {
        delay: Distribution,
        race: Race,
    },
    /// A known intervention, which fires when its symbol appears in the log.
    On(SymbolId),
}

/// What becomes of a clock whose transition is disabled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Race {
    /// It restarts.
    Enable,
    /// It pauses.
    Age,
}
