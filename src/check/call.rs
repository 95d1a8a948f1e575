//! Calls of functions, tables and built-ins.

use super::arguments::Call;
use super::checker::{Checker, Lowered, all};
use super::evaluate::unknown_name;
use super::operator::widest;
use super::scope::{Binding, EntityId, Origin, ScopeId};
use super::signature::SIGNATURES;
use super::unit::Dimension;
use super::value::{Scalar, Sort, Value, balanced};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::expr::{Binary, Expr, Leaf, Unary};
use crate::syntax::{Argument, Body, Definition, Expression, Form};

/// The built-in functions other than distributions, each with what it gives.
pub const FUNCTIONS: [(&str, &str); 19] = [
    ("min", "The least of its arguments, or of an array."),
    ("max", "The greatest of its arguments, or of an array."),
    ("sum", "The total of its arguments, or of an array."),
    ("len", "The number of elements of an array, or of instances of a component."),
    ("abs", "The absolute value."),
    ("exp", "The exponential function."),
    ("ln", "The natural logarithm."),
    ("sqrt", "The square root."),
    ("floor", "The nearest whole number that is not larger."),
    ("sin", "The sine of an angle in radians."),
    ("cos", "The cosine of an angle in radians."),
    ("previous", "In an `observe`: the value at the reading before."),
    ("count", "Sensor: how often transitions fired, or a condition became true."),
    ("duration", "Sensor: for how long a condition held."),
    ("integral", "Sensor: the integral of a number over time."),
    ("final", "Sensor: the value at the end of the trace."),
    ("peak", "Sensor: the highest value during the trace."),
    ("first", "Sensor: when a transition first fired, or a condition first held."),
    ("which", "Sensor: the one of these transitions that fired first."),
];

pub fn built_ins<'a>() -> impl Iterator<Item = &'a str> {
    FUNCTIONS.iter().map(|function| function.0).chain(SIGNATURES.iter().map(|signature| signature.name))
}

impl<'a> Checker<'a> {
    pub fn call(
        &mut self,
        callee: &'a Expression,
        arguments: &'a [Argument],
        span: Span,
        scope: ScopeId,
    ) -> Lowered<Value> {
        let call = Call { name: self.text(callee.span), arguments, span };
        if let Form::Name(name) = &callee.form
            && !self.is_declared_callable(name, scope)
        {
            if built_ins().any(|built_in| built_in == name) {
                return self.built_in(call, scope);
            } else if self.scopes.find(name, scope).is_none() {
                return self.fail(unknown_name(name, callee.span));
            }
        }
        match self.evaluate(callee, scope)? {
            Value::Function(function) => self.apply(function, call, scope),
            Value::Table(table) => {
                let x = self.only_number(call, scope)?;
                Ok(Value::Scalar(Scalar::derived(
                    Expr::lookup(table, x.expr.clone()),
                    Sort::Real,
                    Dimension::Unknown,
                    [&x],
                )))
            }
            other @ Value::Component(_) => self.fail(self.mismatch(&other, callee.span, "a function")),
            other => self.fail(
                self.mismatch(&other, callee.span, "a function")
                    .help("index with `[...]`, or multiply with `*`"),
            ),
        }
    }

    /// A place called `count` does not hide the function.
    fn is_declared_callable(&self, name: &str, scope: ScopeId) -> bool {
        let Some(&Binding::Entity(entity)) = self.scopes.find(name, scope) else { return false };
        matches!(
            self.scopes.entities[entity].origin,
            Origin::Definition(Definition { body: Body::Function(..) | Body::Table(_), .. })
        )
    }

    fn apply(&mut self, function: EntityId, call: Call<'a>, scope: ScopeId) -> Lowered<Value> {
        let entity = &self.scopes.entities[function];
        let (home, origin) = (entity.scope, entity.origin);
        let Origin::Definition(Definition { body: Body::Function(parameters, body), .. }) = origin else {
            unreachable!("only `fn` makes a function")
        };
        let given = self.match_parameters(call, parameters)?;
        let values = all(parameters.iter().zip(given).map(|(parameter, (value, is_default))| {
            let argument = self.evaluate(value, if is_default { home } else { scope })?;
            self.conform(
                argument,
                &parameter.annotation,
                value.span,
                home,
                &format!("`{}`", parameter.name.text),
            )
        }))?;
        self.spend(10)?;
        let inner = self.scopes.child(home);
        let names = parameters.iter().map(|parameter| parameter.name.text.as_str());
        self.scopes[inner].names.extend(names.zip(values.into_iter().map(Binding::Value)));
        let result = self.guard_cycle(function, |this| this.evaluate(body, inner));
        self.scopes.release(inner);
        result
    }

    fn built_in(&mut self, call: Call<'a>, scope: ScopeId) -> Lowered<Value> {
        let scalar = match call.name {
            "sum" => self.reduce(Binary::Add, call, scope),
            "min" => self.reduce(Binary::Min, call, scope),
            "max" => self.reduce(Binary::Max, call, scope),
            "len" => self.length(call, scope),
            "abs" => self.function(Unary::Abs, call, scope),
            "exp" => self.function(Unary::Exp, call, scope),
            "ln" => self.function(Unary::Ln, call, scope),
            "sqrt" => self.function(Unary::Sqrt, call, scope),
            "floor" => self.function(Unary::Floor, call, scope),
            "sin" => self.function(Unary::Sin, call, scope),
            "cos" => self.function(Unary::Cos, call, scope),
            "previous" => self.previous(call, scope),
            "count" | "duration" | "integral" | "final" | "peak" | "first" | "which" => {
                self.measure(call, scope)
            }
            _ => return self.distribution(call, scope),
        };
        scalar.map(Value::Scalar)
    }

    pub fn only_argument(&mut self, call: Call<'a>) -> Lowered<&'a Expression> {
        Ok(&self.match_all(call, &["x"])?[0].value)
    }

    fn only_number(&mut self, call: Call<'a>, scope: ScopeId) -> Lowered<Scalar> {
        let argument = self.only_argument(call)?;
        self.number(argument, scope)
    }

    fn function(&mut self, function: Unary, call: Call<'a>, scope: ScopeId) -> Lowered<Scalar> {
        let x = self.only_number(call, scope)?;
        let (sort, dimension) = match function {
            Unary::Abs => (widest([&x]), x.dimension),
            Unary::Floor => (Sort::Int, x.dimension),
            Unary::Sqrt => (Sort::Real, x.dimension.power(0.5)),
            _ => (Sort::Real, Dimension::Bare),
        };
        Ok(Scalar::derived(Expr::unary(function, x.expr.clone()), sort, dimension, [&x]))
    }

    fn previous(&mut self, call: Call<'a>, scope: ScopeId) -> Lowered<Scalar> {
        let argument = self.only_argument(call)?;
        let value = self.evaluate(argument, scope)?;
        let x = value.as_scalar().map_or_else(|| self.as_number(&value, argument.span), Ok)?;
        let rule = "`previous` can look back at places, and at what is computed from them";
        self.restrict(&x.expr, |leaf| matches!(leaf, Leaf::Param(_) | Leaf::Place(_)), argument.span, rule)?;
        self.spend(x.extent.size)?;
        let expr = x.expr.substitute(&|leaf| leaf.place().map(|place| Expr::Leaf(Leaf::Previous(place))));
        Ok(Scalar { expr, ..x })
    }

    fn length(&mut self, call: Call<'a>, scope: ScopeId) -> Lowered<Scalar> {
        let argument = self.only_argument(call)?;
        let length = match self.evaluate(argument, scope)? {
            Value::Array(elements, _) => elements.len(),
            other => self.elements(&other, argument.span)?.len(),
        };
        Ok(Scalar::constant(length as f64, Sort::Int))
    }

    fn reduce(&mut self, operator: Binary, call: Call<'a>, scope: ScopeId) -> Lowered<Scalar> {
        let values = self.flat_arguments(call, scope)?;
        if values.is_empty() && operator != Binary::Add {
            let mistake = Diagnostic::new(
                Code::Arguments,
                call.span,
                format!("`{}` has nothing to choose from", call.name),
            );
            return self.fail(mistake.help("give it at least one number"));
        }
        let terms: Vec<Scalar> =
            values.iter().map(|(value, span)| self.as_number(value, *span)).collect::<Lowered<_>>()?;
        let dimension = self.common_dimension(terms.iter().zip(values.iter().map(|(_, span)| *span)))?;
        let exprs: Vec<Expr> = terms.iter().map(|term| term.expr.clone()).collect();
        Ok(Scalar::derived(balanced(operator, &exprs, 0.0), widest(&terms), dimension, &terms))
    }

    /// The arguments, with every array replaced by its elements.
    pub fn flat_arguments(&mut self, call: Call<'a>, scope: ScopeId) -> Lowered<Vec<(Value, Span)>> {
        let mut flat = Vec::new();
        all(call.arguments.iter().map(|argument| {
            if let Some(label) = &argument.label {
                let mistake = Diagnostic::new(
                    Code::Arguments,
                    label.span,
                    format!("`{}` takes no named arguments", call.name),
                );
                return self.fail(mistake.help(format!("remove `{}:`", label.text)));
            }
            let value = self.evaluate(&argument.value, scope)?;
            self.flatten(value, argument.value.span, &mut flat)
        }))?;
        Ok(flat)
    }

    pub fn flatten(&mut self, value: Value, span: Span, flat: &mut Vec<(Value, Span)>) -> Lowered<()> {
        if !matches!(value, Value::Array(..) | Value::Family(..) | Value::Range(..)) {
            flat.push((value, span));
            return self.spend(4);
        }
        let elements = self.elements(&value, span)?;
        self.nested(|this| elements.into_iter().try_for_each(|element| this.flatten(element, span, flat)))
    }
}
