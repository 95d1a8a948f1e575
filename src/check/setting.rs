//! Params, and the settings and scenarios that replace the value of a param or a const.

use super::annotation::{Numeric, TYPES, unknown_type};
use super::checker::{Checker, Lowered, all};
use super::scope::{Binding, MODEL, ScopeId, duplicate, indexed_name};
use super::unit::Dimension;
use super::value::{Domain, Scalar, Sort, Value, shown};
use crate::diagnostic::{Code, Diagnostic, Span, quoted_list};
use crate::expr::{Expr, Leaf};
use crate::net::{Name, Param, Scenario};
use crate::syntax::{Expression, Form, Operator, Setting, Statement, TypeName, Word, tokens};
use foldhash::HashMap;

#[derive(Default)]
pub struct Settings<'a> {
    /// The values that replace the written ones, by full name.
    chosen: HashMap<String, &'a Setting>,
    /// Every const and param, by full name.
    targets: HashMap<String, Target>,
}

#[derive(Clone)]
struct Target {
    default: Value,
    numeric: Option<Numeric>,
    /// Only a param has bounds.
    bounds: Option<(f64, f64)>,
}

impl<'a> Checker<'a> {
    /// Takes in the chosen scenario and `--set`, before anything is evaluated.
    pub fn choose_settings(&mut self) {
        let mut scenarios = self.sources.statements().filter_map(|(statement, _)| match statement {
            Statement::Scenario { name, settings, .. } => Some((name, settings)),
            _ => None,
        });
        let chosen = self
            .sources
            .scenario
            .as_ref()
            .and_then(|chosen| scenarios.find(|(name, _)| name.text == chosen.text));
        for setting in chosen.into_iter().flat_map(|(_, settings)| settings).chain(&self.sources.settings) {
            self.settings.chosen.insert(self.full_name(&setting.target), setting);
        }
    }

    /// A path as the flat net spells it.
    pub fn full_name(&self, path: &Expression) -> String {
        tokens(self.text(path.span)).map(|token| token.text).collect()
    }

    pub fn settle_const(&mut self, name: &str, default: Value, numeric: Option<Numeric>) -> Lowered<Value> {
        match self.settle(name, Target { default, numeric, bounds: None })? {
            Value::Array(elements, _) => {
                self.spend(elements.len() * (20 + name.len() / 4))?;
                let elements = elements
                    .iter()
                    .zip(0..)
                    .map(|(one, at)| self.settle_const(&indexed_name(name, &[at]), one.clone(), numeric));
                let elements = elements.collect::<Lowered<_>>()?;
                self.array(elements)
            }
            value => Ok(value),
        }
    }

    fn settle(&mut self, name: &str, target: Target) -> Lowered<Value> {
        let value = match self.settings.chosen.get(name) {
            Some(setting) => self.new_value(setting, &target),
            None => Ok(target.default.clone()),
        };
        self.settings.targets.insert(name.to_owned(), target);
        value
    }

    /// In the new value, the name itself stands for the written one: `p = 2 * p`.
    fn new_value(&mut self, setting: &'a Setting, target: &Target) -> Lowered<Value> {
        let (scope, span) = (self.scopes.child(MODEL), setting.value.span);
        if let Form::Name(name) = &setting.target.form {
            self.scopes[scope].names.insert(name, Binding::Value(target.default.clone()));
        }
        let (value, what) =
            (self.evaluate(&setting.value, scope)?, format!("`{}`", self.full_name(&setting.target)));
        if value.describe() != target.default.describe() {
            return self.fail(self.mismatch(&value, span, target.default.describe()));
        }
        if let (Value::Scalar(new), Value::Scalar(Scalar { dimension: Dimension::Time(power), .. })) =
            (&value, &target.default)
        {
            self.require_dimension(new, *power, span, &what)?;
        }
        match (target.numeric, target.bounds, &value) {
            (Some(numeric), Some(bounds), _) => {
                self.param_value(&value, numeric, bounds, span, &what).map(Value::Scalar)
            }
            (numeric, _, _) => {
                self.require_fixed(&value, span, "a const can only be set to numbers and other consts")?;
                match numeric.filter(|_| value.as_scalar().is_some()) {
                    Some(numeric) => self.conform_number(&value, numeric, span, &what).map(Value::Scalar),
                    None => Ok(value),
                }
            }
        }
    }

    pub fn define_param(
        &mut self,
        annotation: Option<&'a TypeName>,
        value: &'a Expression,
        bounds: Option<&'a Expression>,
        name: Name,
        scope: ScopeId,
    ) -> Lowered<Value> {
        let numeric = annotation.map_or(Ok(Numeric::REAL), |annotation| self.param_type(annotation));
        let found = self.evaluate(value, scope);
        let (numeric, mut found) = (numeric?, found?);
        let bounds = self.param_bounds(numeric, bounds, scope)?;
        if let Some(annotation) = annotation.filter(|annotation| !annotation.lengths.is_empty()) {
            found = self.conform(found, annotation, value.span, scope, &format!("`{name}`"))?;
        }
        self.add_params(&found, value, numeric, bounds, name)
    }

    fn param_type(&mut self, annotation: &TypeName) -> Lowered<Numeric> {
        let name = &annotation.name;
        match Numeric::named(&name.text) {
            Some(numeric) if numeric.domain != Domain::Whole => Ok(numeric),
            _ if !TYPES.contains(&name.text.as_str()) => self.fail(unknown_type(name)),
            _ => {
                let message = format!("a param varies smoothly, so it cannot be of type `{}`", name.text);
                let help = "make it a `const`, which `--set` can change too, or give it the type `real`";
                self.fail(Diagnostic::new(Code::Type, name.span, message).help(help))
            }
        }
    }

    fn param_bounds(
        &mut self,
        numeric: Numeric,
        written: Option<&'a Expression>,
        scope: ScopeId,
    ) -> Lowered<(f64, f64)> {
        let Some(written) = written else {
            return Ok(match numeric.domain {
                Domain::Any => (f64::NEG_INFINITY, f64::INFINITY),
                Domain::Probability => (0.0, 1.0),
                _ => (0.0, f64::INFINITY),
            });
        };
        let domain = if numeric.domain == Domain::Positive { Domain::NonNegative } else { numeric.domain };
        let [low, high] = self.range_ends(written)?.map(|end| {
            let value = self.evaluate(end, scope)?;
            let scalar = self.conform_number(&value, Numeric { domain, ..numeric }, end.span, "a bound")?;
            self.as_constant(&scalar, domain, end.span, "a bound")
        });
        match (low?, high?) {
            (low, high) if low < high => Ok((low, high)),
            _ => {
                let mistake = Diagnostic::new(Code::Value, written.span, "these bounds leave no room");
                self.fail(mistake.help("put the lower one first; a value that never changes is a `const`"))
            }
        }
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

    /// One param for a number, and one for each element of an array.
    fn add_params(
        &mut self,
        value: &Value,
        written: &Expression,
        numeric: Numeric,
        bounds: (f64, f64),
        name: Name,
    ) -> Lowered<Value> {
        if let Value::Array(elements, _) = value {
            self.count_declarations(elements.len(), name.text.len() + name.doc.len())?;
            let params = all(elements.iter().enumerate().map(|(at, element)| {
                let written = if let Form::Array(parts) = &written.form { &parts[at] } else { written };
                let name = Name { text: indexed_name(&name.text, &[at as i64]), ..name.clone() };
                self.add_params(element, written, numeric, bounds, name)
            }))?;
            return self.array(params);
        }
        let default = self.param_value(value, numeric, bounds, written.span, &format!("`{name}`"))?;
        let dimension = default.dimension;
        let target = Target { default: Value::Scalar(default), numeric: Some(numeric), bounds: Some(bounds) };
        let settled = self.settle(&name.text, target)?.as_scalar().and_then(|scalar| scalar.expr.as_number());
        let value = settled.expect("`param_value` gives constants");
        self.param_values.push(value);
        self.net.params.push(Param { name, value, bounds, value_span: written.span });
        Ok(Value::Scalar(Scalar::new(
            Expr::Leaf(Leaf::Param(self.net.params.len() - 1)),
            Sort::Real,
            dimension,
        )))
    }

    fn param_value(
        &mut self,
        value: &Value,
        numeric: Numeric,
        (low, high): (f64, f64),
        span: Span,
        what: &str,
    ) -> Lowered<Scalar> {
        let scalar = self.conform_number(value, numeric, span, what)?;
        self.restrict(
            &scalar.expr,
            |_| false,
            span,
            "a param starts from numbers and consts; write `let` to name a formula",
        )?;
        let x = self.as_constant(&scalar, numeric.domain, span, what)?;
        if x < low || x > high {
            let message =
                format!("{what} must lie between {} and {}, but it is {}", shown(low), shown(high), shown(x));
            return self.fail(
                Diagnostic::new(Code::Value, span, message)
                    .help("change the value, or widen the bounds after `in`"),
            );
        }
        Ok(scalar)
    }

    /// Checks settings against their targets, whether or not they are in force. All targets must be known.
    pub fn check_settings(&mut self, settings: &'a [Setting]) {
        for setting in settings {
            let (name, span) = (self.full_name(&setting.target), setting.target.span);
            if let Some(target) = self.settings.targets.get(&name).cloned() {
                _ = self.new_value(setting, &target);
            } else if let Ok(value) = self.evaluate(&setting.target, MODEL) {
                let mistake = Diagnostic::new(
                    Code::Setting,
                    span,
                    format!("`{name}` is not a const or a param, so it cannot be set"),
                );
                self.report(match value {
                    Value::Array(..) | Value::Family(..) => {
                        mistake.help(format!("set one element, as in `{name}[0]`"))
                    }
                    _ => mistake.help("declare a `const` or a `param` for the value, and set that"),
                });
            }
        }
    }

    pub fn lower_scenarios(&mut self) {
        let mut priors = Vec::new();
        let mut spans: HashMap<&str, Span> = HashMap::default();
        for (statement, _) in self.sources.statements() {
            let Statement::Scenario { name, doc, prior, settings } = statement else { continue };
            if let Some(first) = spans.insert(&name.text, name.span) {
                self.report(duplicate(&name.text, name.span, first));
            }
            self.within(name.span, MODEL, |this| {
                this.check_settings(settings);
                priors.push(
                    prior.as_ref().and_then(|prior| {
                        this.constant(prior, MODEL, Domain::Probability, 0, "a prior").ok()
                    }),
                );
            });
            self.net.scenarios.push(Scenario {
                name: Name { text: name.text.clone(), doc: doc.to_string(), span: name.span },
                prior: 0.0,
            });
        }
        self.share_priors(&priors);
        self.check_settings(&self.sources.settings);
        if let Some(chosen) = &self.sources.scenario {
            self.require_scenario(chosen);
        }
    }

    /// Scenarios without a prior share what the others leave.
    fn share_priors(&mut self, priors: &[Option<f64>]) {
        let (given, open) =
            (priors.iter().flatten().sum::<f64>(), priors.iter().filter(|prior| prior.is_none()).count());
        if let Some(last) = priors
            .iter()
            .rposition(Option::is_some)
            .filter(|_| given > 1.0 + 1e-9 || given == 0.0 && open == 0)
        {
            let message = format!("the scenarios' priors sum to {}", shown(given));
            let mistake = Diagnostic::new(Code::Probabilities, self.net.scenarios[last].name.span, message);
            self.report(mistake.help("make them sum to 1, or leave one out and it takes the rest"));
        }
        for (scenario, prior) in self.net.scenarios.iter_mut().zip(priors) {
            scenario.prior = prior.map_or((1.0 - given).max(0.0) / open as f64, |prior| {
                if open == 0 { prior / given } else { prior }
            });
        }
    }

    pub fn require_scenario(&mut self, name: &Word) {
        let known: Vec<&str> =
            self.net.scenarios.iter().map(|scenario| scenario.name.text.as_str()).collect();
        if !known.contains(&name.text.as_str()) {
            let help = match known[..] {
                [] => format!("declare it, as in `scenario {} {{ p = 0.2 }}`", name.text),
                _ => format!("the model has {}", quoted_list(&known, "and")),
            };
            let mistake =
                Diagnostic::new(Code::Setting, name.span, format!("there is no scenario `{}`", name.text));
            self.report(mistake.help(help).suggest(&name.text, known));
        }
    }
}
