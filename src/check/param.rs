//! Params: their types, their bounds and their values.

use super::annotation::{Numeric, TYPES, unknown_type};
use super::checker::{Checker, Lowered, all};
use super::scope::{ScopeId, indexed_name};
use super::setting::Target;
use super::value::{Domain, Scalar, Sort, Value, shown};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::expr::{Expr, Leaf};
use crate::net::{Name, Param};
use crate::syntax::{Expression, Form, TypeName};

impl<'a> Checker<'a> {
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

    pub fn param_value(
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
}
