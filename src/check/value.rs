//! What expressions evaluate to while a model is checked.

use super::checker::{Checker, Lowered};
use super::distribution::LawValue;
use super::scope::{EntityId, FamilyId, ScopeId};
use super::unit::Dimension;
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::expr::{Binary, Expr, Leaf, Scope, Table};
use crate::net::{Event, PlaceId, TransitionId, number_text};
use std::rc::Rc;
use std::sync::Arc;

/// The nodes of one expression, with every `let` and `fn` written out.
const MAX_SIZE: usize = 1_000_000;
/// The levels of one expression. The engines walk expressions recursively.
const MAX_HEIGHT: usize = 1000;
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

pub const KEEP_IN_STATE: &str = "to act on a count or a total, keep it in a place or a var";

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
    fn admits(self, x: f64) -> bool {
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

    fn describe(self) -> &'static str {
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

impl Checker<'_> {
    pub fn mismatch(&self, value: &Value, span: Span, wanted: &str) -> Diagnostic {
        let text = self.quote(span);
        let help = match value {
            Value::Array(..) | Value::Family(..) => format!("pick one element, as in `{text}[0]`"),
            Value::Instance(_) => format!("name one of its parts, as in `{text}.name`"),
            Value::Function(_) | Value::Table(_) => format!("call it, as in `{text}(x)`"),
            Value::Component(_) => format!("make one with `instance name = {text}(...)`, and use that"),
            Value::Transition(_) if wanted == "a number" => format!("a sensor can read `count({text})`"),
            _ => format!("put {wanted} here"),
        };
        Diagnostic::new(Code::Type, span, format!("expected {wanted}, but `{text}` is {}", value.describe()))
            .help(help)
    }

    /// A condition counts as 1 or 0.
    pub fn as_number(&mut self, value: &Value, span: Span) -> Lowered<Scalar> {
        match value.as_scalar() {
            Some(scalar) if scalar.sort != Sort::Symbol => Ok(scalar),
            _ => self.fail(self.mismatch(value, span, "a number")),
        }
    }

    /// A place counts as "holds a token".
    pub fn as_condition(&mut self, value: &Value, span: Span) -> Lowered<Scalar> {
        match (value, value.as_scalar()) {
            (_, Some(scalar)) if scalar.sort == Sort::Bool => Ok(scalar),
            (Value::Place(_) | Value::Nothing, Some(tokens))
            | (_, Some(tokens @ Scalar { expr: Expr::Leaf(Leaf::Previous(_)), .. })) => {
                let held = Expr::binary(Binary::Gt, tokens.expr.clone(), Expr::Number(0.0));
                Ok(Scalar::derived(held, Sort::Bool, Dimension::Bare, [&tokens]))
            }
            (_, Some(scalar)) if scalar.sort != Sort::Symbol => {
                let help = format!("compare it, as in `{} > 0`", self.quote(span));
                self.fail(self.mismatch(value, span, "a condition").help(help))
            }
            _ => self.fail(self.mismatch(value, span, "a condition")),
        }
    }

    pub fn bounded(&mut self, extent: Extent) -> Lowered<()> {
        if extent.size > MAX_SIZE {
            let cause = format!("expands to more than {MAX_SIZE} terms");
            return self.stop(&cause, "each use of a `let` or `fn` counts in full, so repeat them less");
        }
        if extent.height > MAX_HEIGHT {
            let cause = format!("expands to more than {MAX_HEIGHT} levels of operators");
            return self.stop(&cause, "use `sum`, `min`, `max` or a `table` in place of a long chain");
        }
        Ok(())
    }

    /// Its value with the params as they are written, unless it changes during a run.
    pub fn by_default(&mut self, scalar: &Scalar) -> Lowered<Option<f64>> {
        self.spend(scalar.extent.size)?;
        Ok(scalar
            .expr
            .is_fixed()
            .then(|| scalar.expr.eval(&Scope { params: &self.param_values, ..Scope::default() })))
    }

    /// `what` names the role of the number, as in "a weight".
    pub fn require(&mut self, scalar: &Scalar, domain: Domain, span: Span, what: &str) -> Lowered<()> {
        let Some(x) = self.by_default(scalar)?.filter(|&x| !domain.admits(x)) else { return Ok(()) };
        let (text, x_text) = (self.quote(span), shown(x));
        let subject = if text == x_text { "it".to_owned() } else { format!("`{text}`") };
        let message = format!("{what} must be {}, but {subject} is {x_text}", domain.describe());
        let mistake = Diagnostic::new(Code::Value, span, message);
        self.fail(match domain {
            Domain::Probability if (2.0..=100.0).contains(&x) => mistake
                .help(format!("for {x_text}%, write `{}`", shown(x / 100.0)))
                .edit(span, shown(x / 100.0)),
            _ => mistake.help(format!("change `{text}` so that it is {}", domain.describe())),
        })
    }

    /// Refuses an expression that reads a leaf which is not `allowed`. `rule` says what is.
    pub fn restrict(
        &mut self,
        expr: &Expr,
        allowed: fn(Leaf) -> bool,
        span: Span,
        rule: &str,
    ) -> Lowered<()> {
        let mut offender = None;
        expr.for_each_leaf(&mut |leaf| offender = offender.or((!allowed(leaf)).then_some(leaf)));
        let Some(leaf) = offender else { return Ok(()) };
        let read = match leaf {
            Leaf::Param(param) => format!("the param `{}`", self.net.params[param].name),
            Leaf::Place(place) => format!("the place `{}`", self.net.places[place].name),
            Leaf::Previous(place) => {
                format!("`previous({})`, as only an `observe` can", self.net.places[place].name)
            }
            Leaf::Var(var) => format!("the var `{}`", self.net.vars[var].name),
            Leaf::Input(input) => format!("the input `{}`", self.net.inputs[input].name),
            Leaf::Now => "`now`".to_owned(),
            Leaf::Measure(_) => "the whole path, as only a sensor can".to_owned(),
        };
        let text = format!("`{}`", self.quote(span));
        let message = if read.ends_with(&text) {
            format!("{read} cannot be read here")
        } else {
            format!("{text} depends on {read}")
        };
        self.fail(Diagnostic::new(Code::Dependency, span, message).help(rule))
    }

    /// An expression for the net, which may read the state of a run.
    pub fn of_state(&mut self, scalar: Scalar, span: Span) -> Lowered<Expr> {
        self.spend(scalar.extent.size)?;
        self.require_present(&scalar.expr, span)?;
        Ok(scalar.expr)
    }

    /// Refuses an expression that looks back.
    pub fn require_present(&mut self, expr: &Expr, span: Span) -> Lowered<()> {
        self.restrict(expr, |leaf| !matches!(leaf, Leaf::Measure(_) | Leaf::Previous(_)), span, KEEP_IN_STATE)
    }

    /// `what` names the role of the number.
    pub fn as_constant(&mut self, scalar: &Scalar, domain: Domain, span: Span, what: &str) -> Lowered<f64> {
        if scalar.expr.as_number().is_none() {
            self.restrict(
                &scalar.expr,
                |_| false,
                span,
                &format!("{what} can only be made of numbers and consts"),
            )?;
        }
        self.require(scalar, domain, span, what)?;
        Ok(scalar.expr.eval(&Scope::default()))
    }

    pub fn as_integer(&mut self, value: &Value, span: Span, what: &str) -> Lowered<i64> {
        let scalar = self.as_number(value, span)?;
        self.require_dimension(&scalar, 0, span, what)?;
        Ok(self.as_constant(&scalar, Domain::Whole, span, what)? as i64)
    }
}
