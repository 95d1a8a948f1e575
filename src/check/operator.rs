//! Operators.

use super::checker::{Checker, Lowered, all};
use super::scope::ScopeId;
use super::unit::Dimension;
use super::value::{Scalar, Sort, Value, balanced};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::expr::{Binary, Expr, Leaf, Unary};
use crate::net::TimeUnit;
use crate::syntax::{Expression, Form, Operator};

type Rest = [(Operator, Expression)];

impl<'a> Checker<'a> {
    pub fn prefix(&mut self, operator: Unary, operand: &'a Expression, scope: ScopeId) -> Lowered<Value> {
        let x = if operator == Unary::Not {
            self.condition(operand, scope)?
        } else {
            self.number(operand, scope)?
        };
        let sort = if operator == Unary::Not { Sort::Bool } else { x.sort.max(Sort::Int) };
        Ok(Value::Scalar(Scalar::derived(Expr::unary(operator, x.expr.clone()), sort, x.dimension, [&x])))
    }

    pub fn chain(&mut self, first: &'a Expression, rest: &'a Rest, scope: ScopeId) -> Lowered<Value> {
        let Some((operator, second)) = rest.first() else { return self.evaluate(first, scope) };
        let scalar = match operator {
            Operator::And => self.connective(Binary::And, first, rest, scope),
            Operator::Or => self.connective(Binary::Or, first, rest, scope),
            Operator::Add | Operator::Sub => self.sum(first, rest, scope),
            Operator::Mul | Operator::Div | Operator::Rem | Operator::Pow => self.product(first, rest, scope),
            _ if rest.len() > 1 => self.fail(self.chained(first, rest)),
            Operator::Range => return self.range(first, second, scope),
            Operator::Emits => return self.emits(first, second, scope),
            _ => self.comparison(binary(*operator), first, second, scope),
        };
        scalar.map(Value::Scalar)
    }

    fn chained(&self, first: &Expression, rest: &Rest) -> Diagnostic {
        let (middle, last) = (rest[0].1.span, rest[rest.len() - 1].1.span);
        let mistake =
            Diagnostic::new(Code::Type, first.span.to(last), "this operator takes two operands, and no more");
        match rest[0].0 {
            Operator::Range | Operator::Emits => mistake.help(format!("stop after `{}`", self.quote(middle))),
            _ => mistake.replace_with(format!(
                "{} and {}",
                self.text(first.span.to(middle)),
                self.text(middle.to(last))
            )),
        }
    }

    fn range(&mut self, start: &'a Expression, end: &'a Expression, scope: ScopeId) -> Lowered<Value> {
        let [start, end] = [start, end].map(|bound| self.integer(bound, scope, "the end of a range"));
        Ok(Value::Range(start?, end?))
    }

    /// The two sides of `low..high`.
    pub fn range_ends(&mut self, range: &'a Expression) -> Lowered<[&'a Expression; 2]> {
        if let Form::Chain(low, rest) = &range.form
            && let [(Operator::Range, high)] = &rest[..]
        {
            return Ok([low, high]);
        }
        let message = format!("expected a range, but found `{}`", self.quote(range.span));
        self.fail(Diagnostic::new(Code::Type, range.span, message).help("give both ends, as in `0..10`"))
    }

    fn connective(
        &mut self,
        operator: Binary,
        first: &'a Expression,
        rest: &'a Rest,
        scope: ScopeId,
    ) -> Lowered<Scalar> {
        let terms = all(operands(first, rest).map(|operand| self.condition(operand, scope)))?;
        let exprs: Vec<Expr> = terms.iter().map(|term| term.expr.clone()).collect();
        Ok(Scalar::derived(balanced(operator, &exprs, 0.0), Sort::Bool, Dimension::Bare, &terms))
    }

    fn sum(&mut self, first: &'a Expression, rest: &'a Rest, scope: ScopeId) -> Lowered<Scalar> {
        let terms = all(operands(first, rest).map(|operand| self.number(operand, scope)))?;
        let dimension =
            self.common_dimension(terms.iter().zip(operands(first, rest).map(|operand| operand.span)))?;
        let total = |wanted| {
            let signs = [Operator::Add].into_iter().chain(rest.iter().map(|(sign, _)| *sign));
            let chosen = terms.iter().zip(signs).filter(|(_, sign)| *sign == wanted);
            balanced(Binary::Add, &chosen.map(|(term, _)| term.expr.clone()).collect::<Vec<_>>(), 0.0)
        };
        let expr = Expr::binary(Binary::Sub, total(Operator::Add), total(Operator::Sub));
        Ok(Scalar::derived(expr, widest(&terms), dimension, &terms))
    }

    fn product(&mut self, first: &'a Expression, rest: &'a Rest, scope: ScopeId) -> Lowered<Scalar> {
        let first = self.number(first, scope);
        let factors = all(rest.iter().map(|(operator, operand)| match operator {
            Operator::Div => self.divisor(operand, scope),
            _ => self.number(operand, scope),
        }));
        let mut product = first?;
        for ((operator, _), factor) in rest.iter().zip(factors?) {
            product = arithmetic(*operator, &product, &factor);
            self.bounded(product.extent)?;
        }
        Ok(product)
    }

    /// What follows `/` may be a unit, as in `0.2 / d`.
    fn divisor(&mut self, operand: &'a Expression, scope: ScopeId) -> Lowered<Scalar> {
        let Form::Name(name) = &operand.form else { return self.number(operand, scope) };
        let (span, declared) = (operand.span, self.scopes.find(name, scope).is_some());
        match TimeUnit::named(name) {
            Some(unit) if declared && unit.short_name() == Some(name) => {
                let mistake = Diagnostic::new(
                    Code::Unit,
                    span,
                    format!("`/ {name}` could mean the unit, or the `{name}` that is declared"),
                );
                let help =
                    format!("write `/ ({name})` for the name or `/ (1 {name})` for the unit, or rename it");
                self.fail(mistake.help(help).edit(span, format!("({name})")))
            }
            Some(_) if !declared && name == "hour" => self.fail(
                Diagnostic::new(Code::Unit, span, "`hour` is the hour of the day, and not a unit")
                    .replace_with("h"),
            ),
            Some(unit) if !declared => self.duration(1.0, unit, span),
            _ => self.number(operand, scope),
        }
    }

    fn comparison(
        &mut self,
        operator: Binary,
        left: &'a Expression,
        right: &'a Expression,
        scope: ScopeId,
    ) -> Lowered<Scalar> {
        let [x, y] = [left, right].map(|operand| self.evaluate(operand, scope));
        let (x, y, equality) = (x?, y?, matches!(operator, Binary::Eq | Binary::Ne));
        let (x, y) = match &x {
            Value::Scalar(symbol) if equality && symbol.sort == Sort::Symbol => {
                (symbol.clone(), self.as_symbol(&y, right.span)?)
            }
            _ => (self.as_number(&x, left.span)?, self.as_number(&y, right.span)?),
        };
        self.common_dimension([(&x, left.span), (&y, right.span)])?;
        let expr = Expr::binary(operator, x.expr.clone(), y.expr.clone());
        let result = Scalar::derived(expr, Sort::Bool, Dimension::Bare, [&x, &y]);
        if equality {
            self.spend(result.extent.size)?;
            self.forbid_flow(&x, left.span, right.span)?;
            self.forbid_flow(&y, right.span, left.span)?;
        }
        Ok(result)
    }

    /// A whole number that is made from a flowing one, such as `floor(level)`, keeps its value for a while.
    fn forbid_flow(&mut self, side: &Scalar, span: Span, other: Span) -> Lowered<()> {
        let flows = |leaf| leaf == Leaf::Now || matches!(leaf, Leaf::Var(var) if self.flowing[var]);
        if side.sort != Sort::Real || !side.expr.reads(&flows) {
            return Ok(());
        }
        let (text, other) = (self.quote(span), self.quote(other));
        let message = format!("`{text}` changes all the time, so it equals `{other}` for an instant at most");
        let help = format!("write `{text} >= {other}` or `{text} <= {other}`");
        self.fail(Diagnostic::new(Code::FlowEquality, span, message).help(help))
    }
}

/// `*`, `/`, `%` or `^`.
fn arithmetic(operator: Operator, x: &Scalar, y: &Scalar) -> Scalar {
    let whole = widest([x, y]);
    let (sort, dimension) = match (operator, y.expr.as_number()) {
        (Operator::Mul, _) => (whole, x.dimension.times(y.dimension)),
        (Operator::Div, _) => (Sort::Real, x.dimension.times(y.dimension.power(-1.0))),
        (Operator::Pow, Some(exponent)) => {
            (if exponent < 0.0 { Sort::Real } else { whole }, x.dimension.power(exponent))
        }
        (Operator::Pow, None) => (Sort::Real, x.dimension.power(f64::NAN)),
        _ => (whole, x.dimension),
    };
    Scalar::derived(Expr::binary(binary(operator), x.expr.clone(), y.expr.clone()), sort, dimension, [x, y])
}

/// The sort of a sum of these.
pub fn widest<'s>(terms: impl IntoIterator<Item = &'s Scalar>) -> Sort {
    terms.into_iter().map(|term| term.sort).fold(Sort::Int, Sort::max)
}

fn operands<'a>(first: &'a Expression, rest: &'a Rest) -> impl Iterator<Item = &'a Expression> {
    std::iter::once(first).chain(rest.iter().map(|(_, operand)| operand))
}

pub fn binary(operator: Operator) -> Binary {
    match operator {
        Operator::Or => Binary::Or,
        Operator::And => Binary::And,
        Operator::Eq => Binary::Eq,
        Operator::Ne => Binary::Ne,
        Operator::Lt => Binary::Lt,
        Operator::Le => Binary::Le,
        Operator::Gt => Binary::Gt,
        Operator::Ge => Binary::Ge,
        Operator::Add => Binary::Add,
        Operator::Sub => Binary::Sub,
        Operator::Mul => Binary::Mul,
        Operator::Div => Binary::Div,
        Operator::Rem => Binary::Rem,
        Operator::Pow => Binary::Pow,
        Operator::Range | Operator::Emits => unreachable!("these give no number"),
    }
}
