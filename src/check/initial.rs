//! How a run begins: the tokens, the vars with their rates, and the ages of clocks.

use super::checker::{Checker, Lowered};
use super::scope::ScopeId;
use super::value::{Domain, Scalar, Sort, Value};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::expr::{Expr, Leaf};
use crate::net::{Distribution, Family, Timing};
use crate::syntax::{Expression, Setting};

/// Gives the place or var with this number a value.
type Setter<'a> = fn(&mut Checker<'a>, usize, &Value, Span) -> Lowered<()>;

impl<'a> Checker<'a> {
    pub fn lower_place(&mut self, places: &Value, tokens: &'a Expression, scope: ScopeId) -> Lowered<()> {
        self.for_each_element(places, tokens, scope, Self::set_tokens)
    }

    pub fn lower_var(
        &mut self,
        vars: &Value,
        start: &'a Expression,
        is_uncertain: bool,
        rate: Option<&'a Expression>,
        scope: ScopeId,
    ) -> Lowered<()> {
        let set_start = if is_uncertain { Self::set_uncertain_start } else { Self::set_start };
        let start = self.for_each_element(vars, start, scope, set_start);
        rate.map_or(Ok(()), |rate| self.for_each_element(vars, rate, scope, Self::set_rate)).and(start)
    }

    pub fn lower_initial_tokens(&mut self, tokens: &'a Expression, scope: ScopeId) -> Lowered<()> {
        let outcomes = self.outcomes(tokens, scope)?;
        outcomes
            .iter()
            .try_for_each(|outcome| self.require_known_at_start(&outcome.probability, tokens.span))?;
        self.net.initial.choices.push(outcomes);
        Ok(())
    }

    /// Gives every element of an array of places or vars one value, or each its own from an array.
    fn for_each_element(
        &mut self,
        targets: &Value,
        value: &'a Expression,
        scope: ScopeId,
        set: Setter<'a>,
    ) -> Lowered<()> {
        let found = self.evaluate(value, scope)?;
        self.distribute(targets, &found, value.span, set)
    }

    fn distribute(&mut self, targets: &Value, value: &Value, span: Span, set: Setter<'a>) -> Lowered<()> {
        match (targets, value) {
            (Value::Array(targets, _), Value::Array(..) | Value::Family(..)) => {
                let values = self.elements(value, span)?;
                self.require_length(values.len(), targets.len() as i64, span)?;
                targets
                    .iter()
                    .zip(values)
                    .try_for_each(|(target, value)| self.distribute(target, &value, span, set))
            }
            (Value::Array(targets, _), _) => {
                targets.iter().try_for_each(|target| self.distribute(target, value, span, set))
            }
            (Value::Place(id), _) | (Value::Scalar(Scalar { expr: Expr::Leaf(Leaf::Var(id)), .. }), _) => {
                set(self, *id, value, span)
            }
            _ => Ok(()),
        }
    }

    fn set_tokens(&mut self, place: usize, value: &Value, span: Span) -> Lowered<()> {
        let count = self.as_integer(value, span, "a number of tokens")?;
        self.net.places[place].tokens = self.token_count(count as f64, span)?;
        Ok(())
    }

    fn set_start(&mut self, var: usize, value: &Value, span: Span) -> Lowered<()> {
        if let Value::Law(_) = value {
            let help = format!(
                "an uncertain start is written with `~`: `var {} ~ {}`",
                self.net.vars[var].name,
                self.quote(span)
            );
            return self.fail(self.mismatch(value, span, "a number").help(help));
        }
        let start = self.as_number(value, span)?;
        self.require(&start, Domain::Any, span, "a var's start")?;
        self.start_var(var, Distribution::Family(Family::Fixed, vec![start.expr]), span)
    }

    fn set_uncertain_start(&mut self, var: usize, value: &Value, span: Span) -> Lowered<()> {
        let law = self.as_law(value, span)?;
        if law.sort == Sort::Symbol {
            return self.fail(
                Diagnostic::new(Code::Type, span, "a var holds a number, but this gives symbols")
                    .help("use a place for each case"),
            );
        }
        self.start_var(var, law.distribution.clone(), span)
    }

    fn start_var(&mut self, var: usize, start: Distribution, span: Span) -> Lowered<()> {
        start.exprs().into_iter().try_for_each(|expr| self.require_known_at_start(expr, span))?;
        self.net.vars[var].start = start;
        Ok(())
    }

    fn require_known_at_start(&mut self, expr: &Expr, span: Span) -> Lowered<()> {
        self.restrict(
            expr,
            |leaf| matches!(leaf, Leaf::Param(_) | Leaf::Input(_)),
            span,
            "the start of a run can read consts, params and inputs",
        )
    }

    fn set_rate(&mut self, var: usize, value: &Value, span: Span) -> Lowered<()> {
        let rate = self.as_number(value, span)?;
        self.require(&rate, Domain::Any, span, "a var's rate")?;
        self.net.vars[var].rate = Some(self.of_state(rate, span)?);
        Ok(())
    }

    pub fn lower_age(&mut self, Setting { target, value }: &'a Setting, scope: ScopeId) -> Lowered<()> {
        let (transition, age) = (self.transition(target, scope), self.number(value, scope));
        let (transition, age) = (transition?, age?);
        self.require_dimension(&age, 1, value.span, "an age")?;
        self.require(&age, Domain::NonNegative, value.span, "an age")?;
        self.require_known_at_start(&age.expr, value.span)?;
        if self.diagnostics.is_empty()
            && !matches!(self.net.transitions[transition].timing, Timing::Timed { .. })
        {
            return self.fail(self.no_clock(target.span));
        }
        self.spend(self.net.initial.ages.len() / 16)?;
        if self.net.initial.ages.iter().any(|(other, _)| *other == transition) {
            let message = format!("the age of `{}` is given twice", self.net.transitions[transition].name);
            return self
                .fail(Diagnostic::new(Code::Duplicate, target.span, message).help("remove one of the two"));
        }
        self.net.initial.ages.push((transition, age.expr));
        Ok(())
    }
}
