//! Guards as the test and inhibitor arcs of a classical net.

use super::PlaceId;
use crate::expr::{Binary, Expr, Leaf, Unary};

/// A guard, split into what arcs can say and the rest.
#[derive(Clone, Debug, Default)]
pub struct GuardArcs {
    /// Places that must hold at least so many tokens.
    pub tests: Vec<(PlaceId, u32)>,
    /// Places that must hold fewer than so many.
    pub inhibitors: Vec<(PlaceId, u32)>,
    /// The other conditions, all of which must hold.
    pub rest: Vec<Expr>,
}

impl GuardArcs {
    pub fn of(guard: &Expr) -> GuardArcs {
        let mut arcs = GuardArcs::default();
        arcs.add(guard, true);
        arcs
    }

    /// Adds that a condition has this truth.
    fn add(&mut self, condition: &Expr, truth: bool) {
        match (condition, condition.children()) {
            (Expr::Number(x), _) if (*x != 0.0) == truth => {}
            (Expr::Unary(Unary::Not, inner), _) => self.add(inner, !truth),
            (Expr::Binary(Binary::And, _), parts) if truth => {
                parts.iter().for_each(|part| self.add(part, truth))
            }
            (Expr::Binary(Binary::Or, _), parts) if !truth => {
                parts.iter().for_each(|part| self.add(part, truth))
            }
            (Expr::Binary(operator, _), &[Expr::Leaf(Leaf::Place(place)), Expr::Number(x)])
                if self.add_bound(place, *operator, x, truth) => {}
            _ => self.rest.push(if truth {
                condition.clone()
            } else {
                Expr::unary(Unary::Not, condition.clone())
            }),
        }
    }

    /// Tells whether the comparison of a place with a number is one arc.
    fn add_bound(&mut self, place: PlaceId, operator: Binary, x: f64, truth: bool) -> bool {
        let (threshold, holds_from_there) = match operator {
            Binary::Ge | Binary::Lt => (x.ceil(), operator == Binary::Ge),
            Binary::Gt | Binary::Le => (x.floor() + 1.0, operator == Binary::Gt),
            Binary::Eq | Binary::Ne if x == 0.0 => (1.0, operator == Binary::Ne),
            _ => return false,
        };
        let is_arc = (1.0..=f64::from(u32::MAX)).contains(&threshold);
        let arcs = if holds_from_there == truth { &mut self.tests } else { &mut self.inhibitors };
        arcs.extend(is_arc.then_some((place, threshold as u32)));
        is_arc
    }
}
