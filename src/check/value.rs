//! What expressions evaluate to while a model is checked.

use super::distribution::LawValue;
use super::scope::{EntityId, FamilyId, ScopeId};
use super::unit::Dimension;
use crate::expr::{Binary, Expr, Leaf, Table};
use crate::net::{Event, PlaceId, TransitionId, number_text};
use std::rc::Rc;
use std::sync::Arc;

/// The number that stands for the symbol `silent`.
pub const SILENT: f64 = -1.0;

#[derive(Clone)]
pub enum Value {
    Scalar(Scalar),
    Place(PlaceId),
    /// `none`: a place that takes and gives nothing.
    Nothing,
    Transition(TransitionId),
    Event(Event),
    Law(Rc<LawValue>),
    /// The elements, and how many levels of array this is.
    Array(Rc<[Value]>, usize),
    Range(i64, i64),
    /// The declarations of one name whose indices begin like this.
    Family(FamilyId, Vec<i64>),
    Instance(ScopeId),
    Component(EntityId),
    Function(EntityId),
    Table(Arc<Table>),
}

#[derive(Clone)]
pub struct Scalar {
    pub expr: Expr,
    pub sort: Sort,
    pub dimension: Dimension,
    pub extent: Extent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sort {
    Bool,
    Int,
    Real,
    Symbol,
}

/// How large an expression would be if its shared parts were written out.
#[derive(Clone, Copy)]
pub struct Extent {
    pub size: usize,
    pub height: usize,
}

impl Extent {
    pub const LEAF: Extent = Extent { size: 1, height: 1 };

    /// That of a balanced tree over the parts.
    pub fn above(parts: impl IntoIterator<Item = Extent>) -> Extent {
        let (mut count, mut size, mut height) = (0_usize, 0_usize, 0);
        for part in parts {
            (count, size, height) = (count + 1, size.saturating_add(part.size + 1), height.max(part.height));
        }
        Extent { size, height: height + count.max(2).next_power_of_two().ilog2() as usize }
    }
}

impl Scalar {
    pub fn new(expr: Expr, sort: Sort, dimension: Dimension) -> Scalar {
        Scalar { expr, sort, dimension, extent: Extent::LEAF }
    }

    pub fn constant(value: f64, sort: Sort) -> Scalar {
        Scalar::new(Expr::Number(value), sort, Dimension::Bare)
    }

    /// `expr` is built from the expressions of `parts`.
    pub fn derived<'s>(
        expr: Expr,
        sort: Sort,
        dimension: Dimension,
        parts: impl IntoIterator<Item = &'s Scalar>,
    ) -> Scalar {
        let extent = match expr.children() {
            [] => Extent::LEAF,
            _ => Extent::above(parts.into_iter().map(|part| part.extent)),
        };
        Scalar { expr, sort, dimension, extent }
    }
}

/// Joins terms with an associative operator, into a tree that stays shallow however many they are.
pub fn balanced(operator: Binary, terms: &[Expr], empty: f64) -> Expr {
    match terms {
        [] => Expr::Number(empty),
        [only] => only.clone(),
        _ => {
            let (left, right) = terms.split_at(terms.len().div_ceil(2));
            Expr::binary(operator, balanced(operator, left, empty), balanced(operator, right, empty))
        }
    }
}

impl Value {
    pub fn describe(&self) -> &'static str {
        match self {
            Value::Scalar(Scalar { sort: Sort::Bool, .. }) => "a condition",
            Value::Scalar(Scalar { sort: Sort::Symbol, .. }) => "a symbol",
            Value::Scalar(_) => "a number",
            Value::Place(_) | Value::Nothing => "a place",
            Value::Transition(_) => "a transition",
            Value::Event(_) => "a kind of firing",
            Value::Law(_) => "a distribution",
            Value::Array(..) | Value::Family(..) => "an array",
            Value::Range(..) => "a range",
            Value::Instance(_) => "an instance",
            Value::Component(_) => "a component",
            Value::Function(_) => "a function",
            Value::Table(_) => "a table",
        }
    }

    /// A place counts as its tokens.
    pub fn as_scalar(&self) -> Option<Scalar> {
        match self {
            Value::Scalar(scalar) => Some(scalar.clone()),
            Value::Place(place) => {
                Some(Scalar::new(Expr::Leaf(Leaf::Place(*place)), Sort::Int, Dimension::Bare))
            }
            Value::Nothing => Some(Scalar::constant(0.0, Sort::Int)),
            _ => None,
        }
    }
}

/// What a number must be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Domain {
    Any,
    NonNegative,
    Positive,
    Probability,
    Whole,
    Counting,
}

impl Domain {
    pub fn admits(self, x: f64) -> bool {
        x.is_finite()
            && match self {
                Domain::Any => true,
                Domain::NonNegative => x >= 0.0,
                Domain::Positive => x > 0.0,
                Domain::Probability => (0.0..=1.0).contains(&x),
                Domain::Whole => x.fract() == 0.0,
                Domain::Counting => x.fract() == 0.0 && x >= 1.0,
            }
    }

    pub fn describe(self) -> &'static str {
        match self {
            Domain::Any => "a finite number",
            Domain::NonNegative => "0 or more",
            Domain::Positive => "above 0",
            Domain::Probability => "between 0 and 1",
            Domain::Whole => "a whole number",
            Domain::Counting => "a whole number from 1 up",
        }
    }
}

/// A number as messages show it.
pub fn shown(x: f64) -> String {
    number_text(x, 12)
}
