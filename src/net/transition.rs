//! Transitions and what their firings do.

use super::{Distribution, Measurement, Name, PlaceId, SymbolId, TransitionId, VarId};
use crate::expr::{Expr, Scope};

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
    pub fn has_tokens(&self, marking: &[u32]) -> bool {
        self.takes.iter().all(|&(place, count)| marking[place] >= count)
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
