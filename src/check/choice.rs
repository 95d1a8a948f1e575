//! Choices by chance, and by `case`.

use super::checker::{Checker, Lowered, all};
use super::distribution::LawValue;
use super::scope::ScopeId;
use super::unit::Dimension;
use super::value::{Domain, Extent, Scalar, Sort, Value, balanced, shown};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::expr::{Binary, Expr};
use crate::net::{Distribution, Family};
use crate::syntax::{Branch, Expression};
use std::rc::Rc;

/// How far from 1 the sum of written probabilities may be through rounding.
const TOLERANCE: f64 = 1e-9;

/// An arm of a `case` that may be taken: its condition, and its value.
struct Arm {
    condition: Scalar,
    value: Value,
    span: Span,
}

impl<'a> Checker<'a> {
    /// The branches' probabilities, which sum to 1. `domain` says whether they are written as such, or as weights.
    pub fn chances(
        &mut self,
        branches: &'a [Branch],
        domain: Domain,
        span: Span,
        scope: ScopeId,
    ) -> Lowered<Vec<Scalar>> {
        if let Some(second) = branches.iter().filter(|branch| branch.value.is_none()).nth(1) {
            let mistake =
                Diagnostic::new(Code::Probabilities, second.span, "only one outcome can take the rest");
            return self.fail(
                mistake.help(format!("give `{}` a number in place of `else`", self.quote(second.key.span))),
            );
        }
        let what = if domain == Domain::Probability { "a probability" } else { "a weight" };
        let given = all(branches.iter().filter_map(|branch| branch.value.as_ref()).map(|value| {
            let chance = self.number(value, scope)?;
            if domain == Domain::Probability {
                self.require_dimension(&chance, 0, value.span, what)?;
            }
            self.require(&chance, domain, value.span, what).map(|()| chance)
        }))?;
        let exprs: Vec<Expr> = given.iter().map(|chance| chance.expr.clone()).collect();
        let total = Scalar::derived(balanced(Binary::Add, &exprs, 0.0), Sort::Real, Dimension::Bare, &given);
        let rest = branches.iter().position(|branch| branch.value.is_none());
        if let Some(sum) = self.by_default(&total)? {
            let too_small =
                sum < 1.0 - TOLERANCE && rest.is_none() && (domain == Domain::Probability || sum == 0.0);
            if too_small || sum > 1.0 + TOLERANCE && (domain == Domain::Probability || rest.is_some()) {
                return self.fail(self.bad_sum(sum, branches, span));
            }
        }
        Ok(completed(given, &total, rest))
    }

    fn bad_sum(&self, sum: f64, branches: &[Branch], span: Span) -> Diagnostic {
        let mistake = Diagnostic::new(
            Code::Probabilities,
            span,
            format!("the probabilities sum to {}, and not to 1", shown(sum)),
        );
        match branches.last() {
            Some(Branch { key, value: Some(value), .. }) if sum < 1.0 => mistake
                .help(format!(
                    "let one take the rest, as in `{}: else`, or add an outcome",
                    self.quote(key.span)
                ))
                .edit(value.span, "else"),
            _ => mistake.help(format!("lower them by {} in all", shown(sum - 1.0))),
        }
    }

    /// `{ outcome: probability }` over symbols or whole numbers.
    pub fn choice(&mut self, branches: &'a [Branch], span: Span, scope: ScopeId) -> Lowered<Value> {
        let keys =
            all(branches.iter().map(|branch| Ok((self.evaluate(&branch.key, scope)?, branch.key.span))));
        let chances = self.chances(branches, Domain::Probability, span, scope);
        let (keys, sort) = self.alike(&keys?)?;
        let chances = chances?;
        for (key, branch) in keys.iter().zip(branches) {
            self.require(key, Domain::Whole, branch.key.span, "an outcome")?;
        }
        let extent = Extent::above(keys.iter().chain(&chances).map(|part| part.extent));
        let distribution = Distribution::Choice(
            keys.into_iter().zip(chances).map(|(key, chance)| (key.expr, chance.expr)).collect(),
        );
        let sort = if sort == Sort::Real { Sort::Int } else { sort };
        self.law_value(LawValue { distribution, sort, extent, unfit: None }, span)
    }

    /// All as symbols, or all as numbers, whichever the first is.
    fn alike(&mut self, values: &[(Value, Span)]) -> Lowered<(Vec<Scalar>, Sort)> {
        let symbols = matches!(values[0].0, Value::Scalar(Scalar { sort: Sort::Symbol, .. }));
        let scalars = all(values.iter().map(|(value, span)| {
            if symbols { self.as_symbol(value, *span) } else { self.as_number(value, *span) }
        }))?;
        let sort = scalars.iter().map(|scalar| scalar.sort).fold(Sort::Bool, Sort::max);
        Ok((scalars, sort))
    }

    pub fn mixture(&mut self, branches: &'a [Branch], span: Span, scope: ScopeId) -> Lowered<Value> {
        let parts = all(branches.iter().map(|branch| Ok((self.law(&branch.key, scope)?, branch.key.span))));
        let weights = self.chances(branches, Domain::NonNegative, span, scope)?;
        self.compound(&parts?, &weights, span, |parts| {
            Distribution::Mixture(
                parts.zip(&weights).map(|(part, weight)| (part, weight.expr.clone())).collect(),
            )
        })
    }

    /// A distribution that is built from others, each with a weight or a condition.
    fn compound(
        &mut self,
        parts: &[(Rc<LawValue>, Span)],
        selectors: &[Scalar],
        span: Span,
        build: impl FnOnce(&mut dyn Iterator<Item = Distribution>) -> Distribution,
    ) -> Lowered<Value> {
        let gives_symbols = |law: &LawValue| law.sort == Sort::Symbol;
        if let Some((_, odd)) =
            parts.iter().find(|(part, _)| gives_symbols(part) != gives_symbols(&parts[0].0))
        {
            let mistake =
                Diagnostic::new(Code::Type, *odd, "one distribution cannot give both symbols and numbers");
            return self
                .fail(mistake.related(parts[0].1, "this gives the other kind").help("keep to one kind"));
        }
        let mut extent = Extent::above(
            parts.iter().map(|(part, _)| part.extent).chain(selectors.iter().map(|one| one.extent)),
        );
        // The arms of a `case` may end up nested in one another.
        extent.height += if selectors[0].sort == Sort::Bool { parts.len() } else { 0 };
        let law = LawValue {
            distribution: build(&mut parts.iter().map(|(part, _)| part.distribution.clone())),
            sort: parts.iter().map(|(part, _)| part.sort).fold(Sort::Bool, Sort::max),
            extent,
            unfit: parts.iter().find_map(|(part, _)| part.unfit.clone()),
        };
        self.law_value(law, span)
    }

    pub fn case(
        &mut self,
        arms: &'a [(Option<Expression>, Expression)],
        span: Span,
        scope: ScopeId,
    ) -> Lowered<Value> {
        let mut arms = self.open_arms(arms, span, scope)?;
        if arms.len() == 1 {
            return Ok(arms.remove(0).value);
        }
        let conditions: Vec<Scalar> = arms.iter().map(|arm| arm.condition.clone()).collect();
        if arms.iter().any(|arm| matches!(arm.value, Value::Law(_))) {
            let parts =
                all(arms.iter().map(|arm| Ok((self.law_or_symbol(&arm.value, arm.span)?, arm.span))))?;
            return self.compound(&parts, &conditions, span, |parts| {
                Distribution::case(conditions.iter().map(|condition| condition.expr.clone()).zip(parts))
            });
        }
        let values: Vec<(Value, Span)> = arms.into_iter().map(|arm| (arm.value, arm.span)).collect();
        let (scalars, sort) = self.alike(&values)?;
        let dimension = self.common_dimension(scalars.iter().zip(values.iter().map(|(_, span)| *span)))?;
        let mut result = scalars[scalars.len() - 1].clone();
        for (condition, then) in conditions.iter().zip(&scalars).rev().skip(1) {
            let expr = Expr::choose(condition.expr.clone(), then.expr.clone(), result.expr.clone());
            result = Scalar::derived(expr, sort, dimension, [condition, then, &result]);
            self.bounded(result.extent)?;
        }
        Ok(Value::Scalar(result))
    }

    /// An arm that the consts rule out is not evaluated, so it may name what does not exist in this pass of a loop.
    fn open_arms(
        &mut self,
        arms: &'a [(Option<Expression>, Expression)],
        span: Span,
        scope: ScopeId,
    ) -> Lowered<Vec<Arm>> {
        let mut open = Vec::new();
        for (condition, value) in arms {
            let condition = condition
                .as_ref()
                .map_or(Ok(Scalar::constant(1.0, Sort::Bool)), |condition| self.condition(condition, scope));
            let known = condition.as_ref().ok().and_then(|condition| condition.expr.as_number());
            if known != Some(0.0) {
                let span = value.span;
                open.push(
                    condition.and_then(|condition| {
                        Ok(Arm { condition, value: self.evaluate(value, scope)?, span })
                    }),
                );
            }
            if known == Some(1.0) {
                return all(open);
            }
        }
        let mistake =
            Diagnostic::new(Code::Type, span, "this `case` does not say what holds if no condition does");
        self.fail(mistake.help("end it with `else => ...`"))
    }

    /// A symbol counts as the distribution that always gives it.
    pub fn law_or_symbol(&mut self, value: &Value, span: Span) -> Lowered<Rc<LawValue>> {
        match value {
            Value::Scalar(Scalar { expr, sort: Sort::Symbol, extent, .. }) => {
                let distribution = Distribution::Family(Family::Fixed, vec![expr.clone()]);
                Ok(Rc::new(LawValue { distribution, sort: Sort::Symbol, extent: *extent, unfit: None }))
            }
            _ => self.as_law(value, span),
        }
    }
}

/// Fills in the branch that takes the rest. Without one, scales them all, so that the sum stays 1 while
/// params and the marking change.
fn completed(mut given: Vec<Scalar>, total: &Scalar, rest: Option<usize>) -> Vec<Scalar> {
    let derived = |expr, from: &Scalar| Scalar::derived(expr, Sort::Real, Dimension::Bare, [from, total]);
    let is_one = total.expr.as_number().is_some_and(|sum| (sum - 1.0).abs() <= TOLERANCE);
    match rest {
        Some(at) if is_one => given.insert(at, Scalar::constant(0.0, Sort::Real)),
        Some(at) => {
            given.insert(at, derived(Expr::binary(Binary::Sub, Expr::Number(1.0), total.expr.clone()), total))
        }
        None if is_one => {}
        None => given.iter_mut().for_each(|one| {
            *one = derived(Expr::binary(Binary::Div, one.expr.clone(), total.expr.clone()), one)
        }),
    }
    given
}
