//! Calls of the named distributions, and what a distribution must be to serve as a delay.

use super::arguments::Call;
use super::checker::{Checker, Lowered, all};
use super::scope::ScopeId;
use super::signature::{SIGNATURES, Signature};
use super::value::{Extent, Scalar, Sort, Value};
use crate::diagnostic::{Code, Diagnostic, Span, quoted_list};
use crate::expr::{Expr, Leaf, Scope};
use crate::law::LawError;
use crate::net::{Distribution, Family, InputSource};
use crate::syntax::{Argument, Expression};
use std::rc::Rc;

/// A distribution, before it is known whether it describes a duration or a measurement.
pub struct LawValue {
    pub distribution: Distribution,
    /// Of the values that it gives.
    pub sort: Sort,
    pub extent: Extent,
    /// What is wrong with its units if it is used as a duration.
    pub unfit: Option<Diagnostic>,
}

impl<'a> Checker<'a> {
    pub fn distribution(&mut self, call: Call<'a>, scope: ScopeId) -> Lowered<Value> {
        let signature = self.signature_for(call)?;
        let arguments = self.match_all(call, &signature.parameter_names())?;
        let mut unfit = None;
        let values =
            all(arguments.iter().zip(signature.parameters).map(|(argument, &(name, domain, power))| {
                let (span, what) = (argument.value.span, format!("`{name}` of `{}`", call.name));
                let values = self.argument_values(signature, &argument.value, scope)?;
                for value in &values {
                    let mistake = self.dimension_mistake(value, power, span, &what);
                    unfit = unfit
                        .take()
                        .or(mistake.map(|mistake| self.offer_other_name(mistake, signature, argument)));
                    self.require(value, domain, span, &what)?;
                }
                Ok(values)
            }))?;
        if let [edges, weights] = &values[..]
            && signature.name == "histogram"
            && edges.len() != weights.len() + 1
        {
            return self
                .fail(illegal(&LawError::Bins { edges: edges.len(), weights: weights.len() }, call.span));
        }
        let values: Vec<Scalar> = values.into_iter().flatten().collect();
        let sort = match signature.name {
            "fixed" => values[0].sort,
            "bernoulli" => Sort::Bool,
            "poisson" => Sort::Int,
            _ => Sort::Real,
        };
        let extent = Extent::above(values.iter().map(|value| value.extent));
        let distribution = (signature.build)(values.into_iter().map(|value| value.expr).collect());
        self.law_value(LawValue { distribution, sort, extent, unfit }, call.span)
    }

    fn argument_values(
        &mut self,
        signature: &Signature,
        argument: &'a Expression,
        scope: ScopeId,
    ) -> Lowered<Vec<Scalar>> {
        match (signature.name, self.evaluate(argument, scope)?) {
            ("histogram", array) => self
                .elements(&array, argument.span)?
                .iter()
                .map(|value| self.as_number(value, argument.span))
                .collect(),
            ("fixed", Value::Scalar(any)) => Ok(vec![any]),
            (_, value) => Ok(vec![self.as_number(&value, argument.span)?]),
        }
    }

    /// The way of writing it that fits the call's labels best.
    fn signature_for(&mut self, call: Call) -> Lowered<&'static Signature> {
        let candidates: Vec<&Signature> =
            SIGNATURES.iter().filter(|signature| signature.name == call.name).collect();
        let labels = || call.arguments.iter().filter_map(|argument| argument.label.as_ref());
        let fit = |signature: &Signature| {
            labels().filter(|label| signature.parameter_names().contains(&&*label.text)).count()
        };
        let best = candidates
            .iter()
            .copied()
            .fold(candidates[0], |best, next| if fit(next) > fit(best) { next } else { best });
        let unnamed = best.named && labels().count() < call.arguments.len();
        if !unnamed && (candidates.len() == 1 || fit(best) == call.arguments.len() && fit(best) > 0) {
            return Ok(best);
        }
        let values = call.arguments.iter().map(|argument| self.quote(argument.value.span));
        let values = values.chain(std::iter::repeat("...".to_owned()));
        let ways: Vec<String> =
            candidates.iter().map(|signature| signature.written_with(values.clone())).collect();
        let message = match unnamed {
            true => format!(
                "the arguments of `{}` must be named, because tools disagree on what they mean",
                call.name
            ),
            false => format!("`{}` does not take these arguments", call.name),
        };
        let mistake = Diagnostic::new(Code::Arguments, call.span, message)
            .help(format!("write {}", quoted_list(&ways, "or")));
        self.fail(mistake)
    }

    /// A duration given as `rate:` was meant as `mean:` or `scale:`, and the other way round.
    fn offer_other_name(
        &self,
        mistake: Diagnostic,
        signature: &Signature,
        argument: &Argument,
    ) -> Diagnostic {
        let (Some(label), true) = (&argument.label, mistake.edit.is_some()) else { return mistake };
        let other = match (signature.name, label.text.as_str()) {
            ("exponential", "rate") => "mean",
            ("gamma", "rate") => "scale",
            ("exponential" | "gamma", _) => "rate",
            _ => return mistake,
        };
        mistake.help(format!("write `{other}: {}`", self.quote(argument.value.span))).edit(label.span, other)
    }

    /// Checks the arguments against each other, if they are known before a run.
    pub fn law_value(&mut self, law: LawValue, span: Span) -> Lowered<Value> {
        self.bounded(law.extent)?;
        self.spend(4 * law.extent.size)?;
        if let Some(Err(error)) = self.with_defaults(&law.distribution, Distribution::law) {
            return self.fail(illegal(&error, span));
        }
        let value = Value::Law(Rc::new(law));
        self.summarize(span, &value);
        Ok(value)
    }

    /// Uses a distribution with the params as they are written, unless it changes during a run.
    pub fn with_defaults<T>(
        &self,
        distribution: &Distribution,
        work: impl FnOnce(&Distribution, &Scope) -> T,
    ) -> Option<T> {
        distribution
            .is_fixed()
            .then(|| work(distribution, &Scope { params: &self.param_values, ..Scope::default() }))
    }

    pub fn as_law(&mut self, value: &Value, span: Span) -> Lowered<Rc<LawValue>> {
        match value {
            Value::Law(law) => self.spend(4 * law.extent.size).map(|()| law.clone()),
            Value::Scalar(_) | Value::Place(_) => {
                let (text, exact) = (self.quote(span), format!("fixed({})", self.text(span)));
                let help =
                    format!("write `fixed({text})` for exactly that, or `normal({text}, sd)` for about that");
                self.fail(self.mismatch(value, span, "a distribution").help(help).edit(span, exact))
            }
            _ => self.fail(self.mismatch(value, span, "a distribution")),
        }
    }

    pub fn law(&mut self, expression: &'a Expression, scope: ScopeId) -> Lowered<Rc<LawValue>> {
        let value = self.evaluate(expression, scope)?;
        self.as_law(&value, expression.span)
    }

    /// The distribution after `after`.
    pub fn as_delay(&mut self, law: &LawValue, span: Span) -> Lowered<Distribution> {
        if let Some(mistake) = &law.unfit {
            return self.fail(mistake.clone());
        }
        if law.sort == Sort::Symbol || is_for_measurements(&law.distribution) {
            let message = format!("`{}` can describe a measurement, but not a duration", self.quote(span));
            let help = "use `exponential`, `normal`, `uniform`, `weibull`, `fixed` or a `mixture` of such";
            return self.fail(Diagnostic::new(Code::Type, span, message).help(help));
        }
        if let Some(Err(error)) = self.with_defaults(&law.distribution, Distribution::delay) {
            return self.fail(illegal(&error, span));
        }
        if let Some(rate) = exponential_rate(&law.distribution) {
            let allowed = |leaf| matches!(leaf, Leaf::Param(_) | Leaf::Input(_) | Leaf::Place(_));
            let rule = "a rate may read consts, params, inputs and places; let a guard move a token, and read that place";
            self.restrict(&rate, allowed, span, rule)?;
            return Ok(Distribution::Family(Family::Exponential, vec![rate]));
        }
        let rule = "only an exponential's rate may change during a run; write one transition for each case, with `when`";
        let calendar = |leaf| matches!(leaf, Leaf::Input(input) if !matches!(self.net.inputs[input].source, InputSource::Column(_)));
        let allowed: fn(Leaf) -> bool = match law.distribution.reads(&calendar) {
            true => |leaf| matches!(leaf, Leaf::Param(_)),
            false => |leaf| matches!(leaf, Leaf::Param(_) | Leaf::Input(_)),
        };
        law.distribution.exprs().into_iter().try_for_each(|expr| self.restrict(expr, allowed, span, rule))?;
        Ok(law.distribution.clone())
    }
}

/// A `case` among exponentials is an exponential too.
fn exponential_rate(distribution: &Distribution) -> Option<Expr> {
    match distribution {
        Distribution::Family(Family::Exponential, rate) => rate.first().cloned(),
        Distribution::Case(arms) => {
            arms.iter().rev().try_fold(Expr::Number(0.0), |otherwise, (condition, arm)| {
                Some(Expr::choose(condition.clone(), exponential_rate(arm)?, otherwise))
            })
        }
        _ => None,
    }
}

/// Whether any part of it is one that only measurements take.
fn is_for_measurements(distribution: &Distribution) -> bool {
    match distribution {
        Distribution::Family(family, _) => {
            matches!(family, Family::Bernoulli | Family::Poisson | Family::StudentT)
        }
        Distribution::Histogram { .. } => false,
        Distribution::Choice(_) => true,
        Distribution::Mixture(parts) => parts.iter().any(|(part, _)| is_for_measurements(part)),
        Distribution::Case(arms) => arms.iter().any(|(_, arm)| is_for_measurements(arm)),
    }
}

fn illegal(error: &LawError, span: Span) -> Diagnostic {
    Diagnostic::new(Code::Value, span, error.to_string()).help(match error {
        LawError::Bins { .. } => {
            "list both ends of every bin, as in `histogram(edges: [0, 5, 20], weights: [3, 1])`"
        }
        LawError::NoWeight { .. } => "make at least one weight positive",
        LawError::Negative => "move it above zero",
        _ => "check the values of the arguments, and their order",
    })
}
