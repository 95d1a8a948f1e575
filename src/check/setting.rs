//! Settings, from `--set`, a scenario or a test, which replace the value of a param or a const.

use super::annotation::Numeric;
use super::checker::{Checker, Lowered};
use super::scope::{Binding, MODEL, indexed_name};
use super::unit::Dimension;
use super::value::{Scalar, Value};
use crate::diagnostic::{Code, Diagnostic};
use crate::syntax::{Expression, Form, Setting, Statement, tokens};
use foldhash::HashMap;

#[derive(Default)]
pub struct Settings<'a> {
    /// The values that replace the written ones, by full name.
    chosen: HashMap<String, &'a Setting>,
    /// Every const and param, by full name.
    targets: HashMap<String, Target>,
}

/// A const or a param as it is written.
#[derive(Clone)]
pub struct Target {
    pub default: Value,
    pub numeric: Option<Numeric>,
    /// Only a param has bounds.
    pub bounds: Option<(f64, f64)>,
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

    /// The value that a setting gives it, or else its own.
    pub fn settle(&mut self, name: &str, target: Target) -> Lowered<Value> {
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
}
