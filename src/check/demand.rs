//! What a value must be where it is used: its kind, its range, its size, and what it may read.

use super::checker::{Checker, Lowered};
use super::unit::Dimension;
use super::value::{Domain, Extent, Scalar, Sort, Value, shown};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::expr::{Binary, Expr, Leaf, Scope};

/// The nodes of one expression, with every `let` and `fn` written out.
const MAX_SIZE: usize = 1_000_000;

/// The levels of one expression. The engines walk expressions recursively.
const MAX_HEIGHT: usize = 1000;

pub const KEEP_IN_STATE: &str = "to act on a count or a total, keep it in a place or a var";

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

    pub fn as_symbol(&mut self, value: &Value, span: Span) -> Lowered<Scalar> {
        match value {
            Value::Scalar(scalar) if scalar.sort == Sort::Symbol => Ok(scalar.clone()),
            _ => self.fail(self.mismatch(value, span, "a symbol")),
        }
    }
}
