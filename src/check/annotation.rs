//! The types that are written after a colon.

use super::checker::{Checker, Lowered, all};
use super::scope::{Binding, ScopeId};
use super::unit::Dimension;
use super::value::{Domain, Scalar, Sort, Value};
use crate::diagnostic::{Code, Diagnostic, Span, quoted_list};
use crate::syntax::{Expression, TypeName, Word};

/// The names of the built-in types.
pub const TYPES: [&str; 11] = [
    "bool",
    "int",
    "real",
    "probability",
    "positive",
    "duration",
    "rate",
    "symbol",
    "place",
    "transition",
    "distribution",
];

/// A type of numbers.
#[derive(Clone, Copy)]
pub struct Numeric {
    pub domain: Domain,
    /// The power of time, where the type fixes it.
    pub power: Option<i32>,
}

impl Numeric {
    pub const REAL: Numeric = Numeric { domain: Domain::Any, power: None };

    pub fn named(name: &str) -> Option<Numeric> {
        let (domain, power) = match name {
            "real" => return Some(Numeric::REAL),
            "int" => (Domain::Whole, Some(0)),
            "probability" => (Domain::Probability, Some(0)),
            "positive" => (Domain::Positive, None),
            "duration" => (Domain::NonNegative, Some(1)),
            "rate" => (Domain::NonNegative, Some(-1)),
            _ => return None,
        };
        Some(Numeric { domain, power })
    }

    /// The dimension that a number has once it is of this type.
    pub fn dimension(self, own: Dimension) -> Dimension {
        match (self.power, own) {
            (Some(power), _) => Dimension::Time(power).power(1.0),
            (None, Dimension::Bare) => Dimension::Unknown,
            (None, own) => own,
        }
    }
}

impl<'a> Checker<'a> {
    /// Checks a value against a type that is written in `scope`. `what` names what gets the value.
    pub fn conform(
        &mut self,
        value: Value,
        annotation: &'a TypeName,
        span: Span,
        scope: ScopeId,
        what: &str,
    ) -> Lowered<Value> {
        self.conform_levels(value, &annotation.name, &annotation.lengths, span, scope, what)
    }

    fn conform_levels(
        &mut self,
        value: Value,
        name: &Word,
        lengths: &'a [Option<Expression>],
        span: Span,
        scope: ScopeId,
        what: &str,
    ) -> Lowered<Value> {
        let Some((length, inner)) = lengths.split_first() else {
            return self.conform_one(value, name, span, scope, what);
        };
        if !matches!(value, Value::Array(..) | Value::Family(..) | Value::Component(_)) {
            return self.fail(
                self.mismatch(&value, span, "an array").replace_with(format!("[{}]", self.text(span))),
            );
        }
        let elements = self.elements(&value, span)?;
        if let Some(length) = length {
            let length = self.integer(length, scope, "a length")?;
            self.require_length(elements.len(), length, span)?;
        }
        let conformed = elements
            .into_iter()
            .map(|one| self.nested(|this| this.conform_levels(one, name, inner, span, scope, what)));
        let elements = all(conformed)?;
        self.array(elements)
    }

    pub fn require_length(&mut self, found: usize, wanted: i64, span: Span) -> Lowered<()> {
        if found as i64 == wanted {
            return Ok(());
        }
        let message = format!("expected {wanted} elements, but `{}` has {found}", self.quote(span));
        self.fail(Diagnostic::new(Code::Index, span, message).help(format!("give exactly {wanted}")))
    }

    fn conform_one(
        &mut self,
        value: Value,
        name: &Word,
        span: Span,
        scope: ScopeId,
        what: &str,
    ) -> Lowered<Value> {
        if let Some(numeric) = Numeric::named(&name.text) {
            return self.conform_number(&value, numeric, span, what).map(Value::Scalar);
        }
        match (name.text.as_str(), &value) {
            ("bool", _) => self.as_condition(&value, span).map(Value::Scalar),
            ("symbol", _) => self.as_symbol(&value, span).map(Value::Scalar),
            ("distribution", _) => self.as_law(&value, span).map(Value::Law),
            ("place", Value::Place(_) | Value::Nothing) | ("transition", Value::Transition(_)) => Ok(value),
            ("place" | "transition", _) => {
                self.fail(self.mismatch(&value, span, &format!("a {}", name.text)))
            }
            _ => self.conform_instance(value, name, span, scope),
        }
    }

    pub fn conform_number(
        &mut self,
        value: &Value,
        numeric: Numeric,
        span: Span,
        what: &str,
    ) -> Lowered<Scalar> {
        let mut scalar = self.as_number(value, span)?;
        if let Some(power) = numeric.power {
            self.require_dimension(&scalar, power, span, what)?;
        }
        self.require(&scalar, numeric.domain, span, what)?;
        scalar.sort = if numeric.domain == Domain::Whole { Sort::Int } else { Sort::Real };
        scalar.dimension = numeric.dimension(scalar.dimension);
        Ok(scalar)
    }

    fn conform_instance(&mut self, value: Value, name: &Word, span: Span, scope: ScopeId) -> Lowered<Value> {
        let Some(&Binding::Entity(component)) = self.scopes.find(&name.text, scope) else {
            return self.fail(unknown_type(name));
        };
        match value {
            Value::Instance(instance) if self.scopes[instance].component == Some(component) => Ok(value),
            _ => {
                let wanted = format!("an instance of `{}`", name.text);
                self.fail(self.mismatch(&value, span, &wanted).help(format!("put {wanted} here")))
            }
        }
    }
}

pub fn unknown_type(name: &Word) -> Diagnostic {
    let mistake = Diagnostic::new(Code::UnknownName, name.span, format!("`{}` is not a type", name.text));
    match name.text.as_str() {
        "float" | "double" | "number" => mistake.replace_with("real"),
        "integer" => mistake.replace_with("int"),
        "boolean" => mistake.replace_with("bool"),
        "prob" => mistake.replace_with("probability"),
        "time" => mistake.replace_with("duration"),
        text => mistake.help(format!("use {}", quoted_list(TYPES, "or"))).suggest(text, TYPES),
    }
}
