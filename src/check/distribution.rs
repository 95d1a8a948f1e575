//! The named distributions and their arguments.

use super::arguments::Call;
use super::checker::{Checker, Lowered, all};
use super::scope::ScopeId;
use super::value::{Domain, Extent, Scalar, Sort, Value};
use crate::diagnostic::{Code, Diagnostic, Span, quoted_list};
use crate::expr::{Binary, Expr, Leaf, Scope, Unary};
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

/// One way to write a distribution.
pub struct Signature {
    pub name: &'static str,
    /// Whether the arguments must be named, because tools disagree on their order.
    named: bool,
    /// Each with what it must be and, in a duration, its power of time.
    parameters: &'static [(&'static str, Domain, i32)],
    build: fn(Vec<Expr>) -> Distribution,
}

use Domain::{Any, Counting, NonNegative, Positive, Probability};

const fn signature(
    name: &'static str,
    named: bool,
    parameters: &'static [(&'static str, Domain, i32)],
    build: fn(Vec<Expr>) -> Distribution,
) -> Signature {
    Signature { name, named, parameters, build }
}

#[rustfmt::skip]
pub const SIGNATURES: [Signature; 16] = {
    use Distribution::Family as Of;
    [
        signature("exponential", true, &[("rate", NonNegative, -1)], |x| Of(Family::Exponential, x)),
        signature("exponential", true, &[("mean", Positive, 1)], |x| Of(Family::Exponential, inverting_last(x))),
        signature("normal", false, &[("mean", Any, 1), ("sd", Positive, 1)], |x| Of(Family::Normal, x)),
        signature("uniform", false, &[("min", Any, 1), ("max", Any, 1)], |x| Of(Family::Uniform, x)),
        signature("weibull", true, &[("scale", Positive, 1), ("shape", Positive, 0)], |x| Of(Family::Weibull, x)),
        signature("lognormal", true, &[("mu", Any, 0), ("sigma", Positive, 0)], |x| Of(Family::LogNormal, x)),
        signature("lognormal", true, &[("mean", Positive, 1), ("sd", Positive, 1)], lognormal_by_moments),
        signature("gamma", true, &[("shape", Positive, 0), ("rate", Positive, -1)], |x| Of(Family::Gamma, x)),
        signature("gamma", true, &[("shape", Positive, 0), ("scale", Positive, 1)], |x| Of(Family::Gamma, inverting_last(x))),
        signature("erlang", true, &[("k", Counting, 0), ("rate", Positive, -1)], |x| Of(Family::Gamma, x)),
        signature("triangular", true, &[("min", Any, 1), ("mode", Any, 1), ("max", Any, 1)], |x| Of(Family::Triangular, x)),
        signature("fixed", false, &[("x", Any, 1)], |x| Of(Family::Fixed, x)),
        signature("histogram", true, &[("edges", Any, 1), ("weights", NonNegative, 0)], histogram),
        signature("bernoulli", false, &[("p", Probability, 0)], |x| Of(Family::Bernoulli, x)),
        signature("poisson", false, &[("mean", NonNegative, 0)], |x| Of(Family::Poisson, x)),
        signature("student_t", true, &[("df", Positive, 0), ("location", Any, 1), ("scale", Positive, 1)], |x| Of(Family::StudentT, x)),
    ]
};

fn inverting_last(mut arguments: Vec<Expr>) -> Vec<Expr> {
    let inverse = arguments.pop().map(|last| Expr::binary(Binary::Div, Expr::Number(1.0), last));
    arguments.extend(inverse);
    arguments
}

fn lognormal_by_moments(x: Vec<Expr>) -> Distribution {
    let with = |operator, x: Expr, y: f64| Expr::binary(operator, x, Expr::Number(y));
    let variation = with(Binary::Pow, Expr::binary(Binary::Div, x[1].clone(), x[0].clone()), 2.0);
    let variance = Expr::unary(Unary::Ln, with(Binary::Add, variation, 1.0));
    let mu = Expr::binary(
        Binary::Sub,
        Expr::unary(Unary::Ln, x[0].clone()),
        with(Binary::Div, variance.clone(), 2.0),
    );
    Distribution::Family(Family::LogNormal, vec![mu, Expr::unary(Unary::Sqrt, variance)])
}

/// The edges are one more than the weights.
fn histogram(mut edges: Vec<Expr>) -> Distribution {
    let weights = edges.split_off(edges.len().div_ceil(2));
    Distribution::Histogram { edges, weights }
}

impl std::fmt::Display for Signature {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (colon, names) = (if self.named { ":" } else { "" }, self.parameter_names());
        write!(f, "{}({}{colon})", self.name, names.join(&format!("{colon}, ")))
    }
}

impl Signature {
    pub fn parameter_names(&self) -> Vec<&'static str> {
        self.parameters.iter().map(|parameter| parameter.0).collect()
    }

    /// The call with these values, named as this signature names them.
    fn written_with(&self, values: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
        let arguments =
            self.parameters.iter().zip(values).map(|((name, ..), value)| format!("{name}: {value}"));
        format!("{}({})", self.name, arguments.collect::<Vec<_>>().join(", "))
    }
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
