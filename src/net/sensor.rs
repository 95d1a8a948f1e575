//! Sensors: functions of the hidden path.

use super::{Name, SymbolId, TransitionId};
use crate::expr::Expr;

#[derive(Clone, Debug)]
pub struct Sensor {
    pub name: Name,
    pub measures: Vec<Measure>,
    /// Reads only params and [`Leaf::Measure`](crate::expr::Leaf::Measure)s.
    pub formula: Expr,
}

/// One number taken from a path.
#[derive(Clone, Debug, PartialEq)]
pub enum Measure {
    /// `count(t1, t2 emits S)`
    Firings(Vec<Event>),
    /// `count(condition)`; the expression is 1 or 0.
    Entries(Expr),
    /// `integral(x)`, and `duration(condition)` with an expression that is 1 or 0.
    Integral(Expr),
    Final(Expr),
    Peak(Expr),
    /// `first(t)`; infinite for "never".
    FirstFiring(Vec<Event>),
    /// `first(condition)`; infinite for "never".
    FirstTrue(Expr),
    /// `which(t1, t2)`: the position in this list, or its length if none fired. Always a whole sensor.
    Which(Vec<TransitionId>),
}

/// The firings of a transition: all, or those that emit one symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Event {
    pub transition: TransitionId,
    pub symbol: Option<SymbolId>,
}

impl Event {
    /// Whether a firing of this transition that emits this symbol is one of them.
    #[inline]
    pub fn covers(self, transition: TransitionId, symbol: Option<SymbolId>) -> bool {
        self.transition == transition && (self.symbol.is_none() || self.symbol == symbol)
    }
}
