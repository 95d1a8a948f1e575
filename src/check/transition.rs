//! Transitions: their arcs and clauses.

use super::checker::{Checker, Lowered, all};
use super::operator::binary;
use super::scope::ScopeId;
use super::value::{Domain, Scalar, Value, shown};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::expr::{Binary, Expr, Leaf};
use crate::net::{Outcome, PlaceId, Race, Timing, Tokens, TransitionId};
use crate::syntax::{Action, Clause, Expression, Form, Operator, Transition, Word};

/// In one place at the start, or on one arc.
const MAX_TOKENS: f64 = 1e9;

impl<'a> Checker<'a> {
    pub fn lower_transition(
        &mut self,
        id: TransitionId,
        transition: &'a Transition,
        scope: ScopeId,
    ) -> Lowered<()> {
        let mut arcs = Ok(());
        if let Some((inputs, outputs)) = &transition.arcs {
            let takes = self.tokens(inputs, scope).map(|takes| self.net.transitions[id].takes = takes);
            arcs = self
                .outcomes(outputs, scope)
                .map(|outcomes| self.net.transitions[id].outcomes = outcomes)
                .and(takes);
        }
        let combination = self.check_clauses(id, &transition.clauses);
        // The timing comes first, because other clauses refine it.
        let (timing, others): (Vec<_>, Vec<_>) =
            transition.clauses.iter().partition(|(_, clause)| is_timing(clause));
        all(timing.into_iter().chain(others).map(|(_, clause)| self.lower_clause(id, clause, scope)))?;
        arcs.and(combination)
    }

    fn check_clauses(&mut self, id: TransitionId, clauses: &[(Word, Clause)]) -> Lowered<()> {
        let name = self.net.transitions[id].name.clone();
        let Some((timing, _)) = clauses.iter().find(|(_, clause)| is_timing(clause)) else {
            let mistake =
                Diagnostic::new(Code::Clauses, name.span, format!("`{name}` does not say when it fires"));
            return self
                .fail(mistake.help("add a delay such as `after exponential(mean: 5)`, or `immediate`"));
        };
        let emits = clauses.iter().any(|(_, clause)| matches!(clause, Clause::Emit(_)));
        for (at, (keyword, clause)) in clauses.iter().enumerate() {
            let (word, span) = (keyword.text.as_str(), keyword.span);
            let clash = || format!("`{word}` does not go with `{}`", timing.text);
            let (message, help) = match (clause, timing.text.as_str()) {
                (Clause::When(_), _) if clauses[..at].iter().any(|(earlier, _)| earlier.text == word) => {
                    (format!("`{name}` has `when` twice"), "join the conditions with `and`")
                }
                _ if clauses[..at].iter().any(|(earlier, _)| earlier.text == word) => {
                    (format!("`{name}` has `{word}` twice"), "keep one of them")
                }
                _ if is_timing(clause) && span != timing.span => (clash(), "keep one of them"),
                (Clause::Weight(_) | Clause::Priority(_), "after" | "on") => (
                    clash(),
                    "it decides among `immediate` transitions; to split by chance, write `-> { a: 0.9, b: else }`",
                ),
                (Clause::Race { .. }, "immediate" | "on") => {
                    (clash(), "remove it; only a transition with `after` has a clock")
                }
                (Clause::Emit(_), "on") => {
                    (clash(), "remove it; the symbol after `on` is already in the log")
                }
                (Clause::With(_), _) if !emits => (
                    format!("`{name}` has `with`, but no `emit`"),
                    "add `emit` and a symbol, or use `observe` for a column that is read at any time",
                ),
                _ => continue,
            };
            return self.fail(Diagnostic::new(Code::Clauses, span, message).help(help));
        }
        Ok(())
    }

    fn lower_clause(&mut self, id: TransitionId, clause: &'a Clause, scope: ScopeId) -> Lowered<()> {
        match clause {
            Clause::Immediate => {}
            Clause::After(delay) => {
                let law = self.law(delay, scope)?;
                self.summarize(self.net.transitions[id].name.span, &Value::Law(law.clone()));
                self.net.transitions[id].timing =
                    Timing::Timed { delay: self.as_delay(&law, delay.span)?, race: Race::Enable };
            }
            Clause::On(symbol) => self.net.transitions[id].timing = Timing::On(self.symbol(symbol, scope)?),
            Clause::Race { age } => {
                if let Timing::Timed { race, .. } = &mut self.net.transitions[id].timing {
                    *race = if *age { Race::Age } else { Race::Enable };
                }
            }
            Clause::Weight(value) => {
                let scalar = self.number(value, scope)?;
                self.require(&scalar, Domain::NonNegative, value.span, "a weight")?;
                let expr = self.of_state(scalar, value.span)?;
                if let Timing::Immediate { weight, .. } = &mut self.net.transitions[id].timing {
                    *weight = expr;
                }
            }
            Clause::Priority(value) => {
                let level = self.integer(value, scope, "a priority")?.clamp(i32::MIN.into(), i32::MAX.into());
                if let Timing::Immediate { priority, .. } = &mut self.net.transitions[id].timing {
                    *priority = level as i32;
                }
            }
            Clause::When(guard) => {
                let condition = self.condition(guard, scope)?;
                self.net.transitions[id].guard = self.of_state(condition, guard.span)?;
            }
            Clause::Emit(symbols) => self.net.transitions[id].emissions = self.emissions(symbols, scope)?,
            Clause::With(columns) => self.lower_with(id, columns, scope)?,
            Clause::Do(actions) => {
                _ = all(actions.iter().map(|action| self.lower_action(id, action, scope)))?
            }
        }
        Ok(())
    }

    fn lower_action(&mut self, id: TransitionId, action: &'a Action, scope: ScopeId) -> Lowered<()> {
        match action {
            Action::Assign { target, operator, value } => {
                self.lower_assignment(id, target, *operator, value, scope)
            }
            Action::Reset(target) => {
                let (value, mut targets) = (self.evaluate(target, scope)?, Vec::new());
                self.flatten(value, target.span, &mut targets)?;
                let others = all(targets.iter().map(|(value, span)| self.as_transition(value, *span)))?;
                let resets = &mut self.net.transitions[id].resets;
                resets.extend(others.into_iter().filter(|&other| other != id));
                resets.sort_unstable();
                resets.dedup();
                Ok(())
            }
        }
    }

    fn lower_assignment(
        &mut self,
        id: TransitionId,
        target: &'a Expression,
        operator: Option<Operator>,
        value: &'a Expression,
        scope: ScopeId,
    ) -> Lowered<()> {
        let (found, new) = (self.evaluate(target, scope), self.number(value, scope));
        let (found, new, text) = (found?, new?, self.quote(target.span));
        let Value::Scalar(Scalar { expr: Expr::Leaf(Leaf::Var(var)), .. }) = found else {
            let help = match found {
                Value::Place(_) => format!("tokens move along arcs: put `{text}` before or after the `->`"),
                _ => format!("declare it as `var {text} = 0`"),
            };
            return self.fail(
                Diagnostic::new(
                    Code::Type,
                    target.span,
                    format!("`do` changes vars, and `{text}` is not one"),
                )
                .help(help),
            );
        };
        self.spend(self.net.transitions[id].assignments.len() / 16)?;
        if self.net.transitions[id].assignments.iter().any(|(other, _)| *other == var) {
            let mistake = Diagnostic::new(
                Code::Duplicate,
                target.span,
                format!("`{text}` is changed twice in one firing"),
            );
            return self.fail(mistake.help("join the two; all changes read the state before the firing"));
        }
        self.require(&new, Domain::Any, value.span, "a var's new value")?;
        let new = self.of_state(new, value.span)?;
        let new = operator
            .map_or(new.clone(), |operator| Expr::binary(binary(operator), Expr::Leaf(Leaf::Var(var)), new));
        self.net.transitions[id].assignments.push((var, new));
        Ok(())
    }

    pub fn transition(&mut self, expression: &'a Expression, scope: ScopeId) -> Lowered<TransitionId> {
        let value = self.evaluate(expression, scope)?;
        self.as_transition(&value, expression.span)
    }

    pub fn as_transition(&mut self, value: &Value, span: Span) -> Lowered<TransitionId> {
        match value {
            Value::Transition(id) => Ok(*id),
            _ => self.fail(self.mismatch(value, span, "a transition")),
        }
    }

    pub fn no_clock(&self, span: Span) -> Diagnostic {
        Diagnostic::new(Code::Type, span, format!("`{}` has no clock", self.quote(span)))
            .help("name a transition that has `after`")
    }

    /// Places, or a choice among them.
    pub fn outcomes(&mut self, expression: &'a Expression, scope: ScopeId) -> Lowered<Vec<Outcome>> {
        let Form::Choice(branches) = &expression.form else {
            return Ok(vec![Outcome { gives: self.tokens(expression, scope)?, probability: Expr::TRUE }]);
        };
        let gifts = all(branches.iter().map(|branch| self.tokens(&branch.key, scope)));
        let chances = self.chances(branches, Domain::Probability, expression.span, scope)?;
        let possible =
            gifts?.into_iter().zip(chances).filter(|(_, chance)| chance.expr.as_number() != Some(0.0));
        possible
            .map(|(gives, chance)| {
                Ok(Outcome { gives, probability: self.of_state(chance, expression.span)? })
            })
            .collect()
    }

    /// An arc is a sum of places with whole factors, however it is computed.
    fn tokens(&mut self, expression: &'a Expression, scope: ScopeId) -> Lowered<Tokens> {
        let (value, span) = (self.evaluate(expression, scope)?, expression.span);
        let Some(sum) = value.as_scalar().filter(|_| value.describe() != "a symbol") else {
            return self.fail(self.misplaced_on_arc(&value, span));
        };
        self.spend(sum.extent.size)?;
        let mut terms = Vec::new();
        if !collect_terms(&sum.expr, 1.0, &mut terms) {
            let mistake =
                Diagnostic::new(Code::Arc, span, format!("`{}` is not a sum of places", self.quote(span)));
            return self.fail(
                mistake.help("an arc is `none`, or places with constant whole factors, as in `a + 2 * b`"),
            );
        }
        let mut totals: Vec<(PlaceId, f64)> = Vec::new();
        for (place, count) in terms {
            self.spend(totals.len() / 16)?;
            match totals.iter_mut().find(|(other, _)| *other == place) {
                Some((_, total)) => *total += count,
                None => totals.push((place, count)),
            }
        }
        totals.into_iter().map(|(place, count)| Ok((place, self.token_count(count, span)?))).collect()
    }

    fn misplaced_on_arc(&self, value: &Value, span: Span) -> Diagnostic {
        let (mistake, text) = (self.mismatch(value, span, "a place"), self.quote(span));
        match value {
            Value::Scalar(_) => mistake.help(format!(
                "a symbol is written to the log with `emit {text}`; `none` stands for no place"
            )),
            Value::Transition(_) => mistake.help("arcs join places; put one between the two transitions"),
            _ => mistake,
        }
    }

    pub fn token_count(&mut self, count: f64, span: Span) -> Lowered<u32> {
        if (0.0..=MAX_TOKENS).contains(&count) && count.fract() == 0.0 {
            return Ok(count as u32);
        }
        let mistake = Diagnostic::new(Code::Value, span, format!("there cannot be {} tokens", shown(count)));
        self.fail(mistake.help(format!(
            "use a whole number from 0 to {MAX_TOKENS}; a quantity that is not counted is a `var`"
        )))
    }
}

fn is_timing(clause: &Clause) -> bool {
    matches!(clause, Clause::After(_) | Clause::Immediate | Clause::On(_))
}

/// Whether the expression is a sum of multiples of places.
fn collect_terms(expr: &Expr, factor: f64, terms: &mut Vec<(PlaceId, f64)>) -> bool {
    match (expr, expr.children()) {
        (Expr::Number(0.0), _) => true,
        (Expr::Leaf(Leaf::Place(place)), _) => {
            terms.push((*place, factor));
            true
        }
        (Expr::Binary(Binary::Add, _), parts) => parts.iter().all(|part| collect_terms(part, factor, terms)),
        (Expr::Binary(Binary::Mul, _), [Expr::Number(by), part] | [part, Expr::Number(by)]) => {
            collect_terms(part, factor * by, terms)
        }
        _ => false,
    }
}
