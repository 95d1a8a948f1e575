//! Expressions to values.

use super::checker::{Checker, Lowered, all};
use super::scope::{Binding, FamilyId, ScopeId, indexed_name};
use super::unit::Dimension;
use super::value::{Domain, SILENT, Scalar, Sort, Value};
use crate::diagnostic::{Code, Diagnostic, Span, quoted_list};
use crate::expr::{Expr, Leaf, Unary};
use crate::net::{Input, InputSource, Name, TimeUnit};
use crate::syntax::{Binder, Expression, Form, MAX_NESTING, Word, too_deep};

/// The elements of an array or a range.
const MAX_ELEMENTS: i64 = 1_000_000;

impl<'a> Checker<'a> {
    pub fn evaluate(&mut self, expression: &'a Expression, scope: ScopeId) -> Lowered<Value> {
        let value = self.nested(|this| this.evaluate_form(expression, scope))?;
        match &value {
            Value::Scalar(scalar) => self.bounded(scalar.extent)?,
            Value::Law(law) => self.bounded(law.extent)?,
            _ => {}
        }
        Ok(value)
    }

    pub fn number(&mut self, expression: &'a Expression, scope: ScopeId) -> Lowered<Scalar> {
        let value = self.evaluate(expression, scope)?;
        self.as_number(&value, expression.span)
    }

    pub fn condition(&mut self, expression: &'a Expression, scope: ScopeId) -> Lowered<Scalar> {
        let value = self.evaluate(expression, scope)?;
        self.as_condition(&value, expression.span)
    }

    /// `what` names the role of the number.
    pub fn integer(&mut self, expression: &'a Expression, scope: ScopeId, what: &str) -> Lowered<i64> {
        let value = self.evaluate(expression, scope)?;
        self.as_integer(&value, expression.span, what)
    }

    /// A constant with time to this power as its dimension.
    pub fn constant(
        &mut self,
        expression: &'a Expression,
        scope: ScopeId,
        domain: Domain,
        power: i32,
        what: &str,
    ) -> Lowered<f64> {
        let scalar = self.number(expression, scope)?;
        self.require_dimension(&scalar, power, expression.span, what)?;
        self.as_constant(&scalar, domain, expression.span, what)
    }

    fn evaluate_form(&mut self, expression: &'a Expression, scope: ScopeId) -> Lowered<Value> {
        if let Some(quantity) = self.quantity(expression) {
            return quantity;
        }
        let (span, scalar) = (expression.span, |scalar| Ok(Value::Scalar(scalar)));
        match &expression.form {
            Form::Number { value, unit } => self.literal(*value, unit.as_ref(), span).map(Value::Scalar),
            Form::Bool(truth) => scalar(Scalar::constant(f64::from(*truth), Sort::Bool)),
            Form::Now => scalar(Scalar::new(Expr::Leaf(Leaf::Now), Sort::Real, Dimension::Unknown)),
            Form::Silent => scalar(Scalar::constant(SILENT, Sort::Symbol)),
            Form::None => Ok(Value::Nothing),
            Form::Name(name) => self.look_up(name, span, scope),
            Form::Negate(operand) => self.prefix(Unary::Neg, operand, scope),
            Form::Not(operand) => self.prefix(Unary::Not, operand, scope),
            Form::Chain(first, rest) => self.chain(first, rest, scope),
            Form::Call(callee, arguments) => self.call(callee, arguments, span, scope),
            Form::Index(base, index) => self.index(base, index, span, scope),
            Form::Member(base, name) => self.member(base, name, scope),
            Form::Array(elements) => {
                let elements = all(elements.iter().map(|element| self.evaluate(element, scope)))?;
                self.array(elements)
            }
            Form::Each(element, binders) => {
                let mut elements = Vec::new();
                self.each(element, binders, scope, &mut elements)?;
                self.array(elements)
            }
            Form::Choice(branches) => self.choice(branches, span, scope),
            Form::Mixture(branches) => self.mixture(branches, span, scope),
            Form::Case(arms) => self.case(arms, span, scope),
            Form::Unread => self.fail(too_deep(span)),
        }
    }

    fn literal(&mut self, value: f64, unit: Option<&Word>, span: Span) -> Lowered<Scalar> {
        match unit.and_then(|unit| TimeUnit::named(&unit.text)) {
            Some(unit) => self.duration(value, unit, span),
            None => {
                let whole = !self.text(span).contains('.') && value.fract() == 0.0;
                Ok(Scalar::constant(value, if whole { Sort::Int } else { Sort::Real }))
            }
        }
    }

    fn look_up(&mut self, name: &str, span: Span, scope: ScopeId) -> Lowered<Value> {
        match (self.scopes.find(name, scope).cloned(), name) {
            (Some(binding), _) => self.bound_value(binding),
            (None, "hour") => Ok(self.calendar_input(name, InputSource::Hour, span)),
            (None, "weekday") => Ok(self.calendar_input(name, InputSource::Weekday, span)),
            (None, _) => self.fail(unknown_name(name, span)),
        }
    }

    fn bound_value(&mut self, binding: Binding) -> Lowered<Value> {
        match binding {
            Binding::Value(value) => Ok(value),
            Binding::Entity(entity) => self.force(entity),
            Binding::Family(family) => {
                self.complete(family);
                self.family_part(family, Vec::new())
            }
        }
    }

    /// The member with these indices if there is one, and else those whose indices go on from there.
    fn family_part(&mut self, family: FamilyId, indices: Vec<i64>) -> Lowered<Value> {
        let known = &self.scopes.families[family];
        match (known.failure, known.members.get(&indices)) {
            (Some(reported), _) => Err(reported),
            (_, Some(&entity)) => self.force(entity),
            (_, None) => Ok(Value::Family(family, indices)),
        }
    }

    /// The values that the next index can take, in order.
    fn next_indices(&self, family: FamilyId, prefix: &[i64]) -> impl Iterator<Item = i64> {
        let members = self.scopes.families[family].members.range(prefix.to_vec()..);
        let mut last = None;
        members
            .take_while(move |(indices, _)| indices.starts_with(prefix))
            .filter_map(move |(indices, _)| indices.get(prefix.len()).copied())
            .filter(move |&index| last.replace(index) != Some(index))
    }

    fn calendar_input(&mut self, name: &str, source: InputSource, span: Span) -> Value {
        let input = self.net.inputs.iter().position(|input| input.source == source).unwrap_or_else(|| {
            self.net
                .inputs
                .push(Input { name: Name { text: name.to_owned(), doc: String::new(), span }, source });
            self.net.inputs.len() - 1
        });
        Value::Scalar(Scalar::new(Expr::Leaf(Leaf::Input(input)), Sort::Int, Dimension::Unknown))
    }

    fn index(
        &mut self,
        base: &'a Expression,
        index: &'a Expression,
        span: Span,
        scope: ScopeId,
    ) -> Lowered<Value> {
        let (array, at) = (self.evaluate(base, scope), self.integer(index, scope, "an index"));
        let (array, at) = (array?, at?);
        let known: Vec<i64> = match &array {
            Value::Array(elements, _) => match usize::try_from(at).ok().and_then(|at| elements.get(at)) {
                Some(element) => return Ok(element.clone()),
                None => (0..elements.len() as i64).collect(),
            },
            Value::Family(family, prefix) => {
                let indices = [prefix, &[at][..]].concat();
                let first = self.scopes.families[*family].members.range(indices.clone()..).next();
                if first.is_some_and(|(first, _)| first.starts_with(&indices)) {
                    return self.family_part(*family, indices);
                }
                self.next_indices(*family, prefix).collect()
            }
            _ => return self.fail(self.mismatch(&array, base.span, "an array").help("remove the index")),
        };
        self.spend(known.len())?;
        let help = match known[..] {
            [] => "it has no elements".to_owned(),
            [first, .., last] if last.abs_diff(first) < known.len() as u64 => {
                format!("its indices run from {first} to {last}")
            }
            _ => format!("its indices are {}", quoted_list(known, "and")),
        };
        let message = format!("there is no `{}`", indexed_name(&self.quote(base.span), &[at]));
        self.fail(Diagnostic::new(Code::Index, span, message).help(help))
    }

    fn member(&mut self, base: &'a Expression, name: &Word, scope: ScopeId) -> Lowered<Value> {
        let value = self.evaluate(base, scope)?;
        let Value::Instance(instance) = value else {
            return self.fail(self.mismatch(&value, base.span, "an instance"));
        };
        let names = &self.scopes[instance].names;
        if let Some(binding) = names.get(name.text.as_str()) {
            return self.bound_value(binding.clone());
        }
        let mut parts: Vec<&str> = names.keys().copied().collect();
        self.spend(10 * parts.len())?;
        parts.sort_unstable();
        let message = format!("`{}` has no part called `{}`", self.quote(base.span), name.text);
        let help = format!("it has {}", quoted_list(&parts, "and"));
        self.fail(
            Diagnostic::new(Code::UnknownName, name.span, message).help(help).suggest(&name.text, parts),
        )
    }

    pub fn array(&mut self, elements: Vec<Value>) -> Lowered<Value> {
        self.spend(4 * elements.len())?;
        let levels =
            elements.iter().map(|element| if let Value::Array(_, levels) = element { *levels } else { 0 });
        match 1 + levels.max().unwrap_or(0) {
            levels if levels <= MAX_NESTING => Ok(Value::Array(elements.into(), levels)),
            _ => self.stop(&format!("nests arrays more than {MAX_NESTING} levels deep"), "use a flat array"),
        }
    }

    fn each(
        &mut self,
        element: &'a Expression,
        binders: &'a [Binder],
        scope: ScopeId,
        elements: &mut Vec<Value>,
    ) -> Lowered<()> {
        let Some((binder, inner)) = binders.split_first() else {
            elements.push(self.evaluate(element, scope)?);
            return self.require_few(elements.len() as i64);
        };
        let values = self.elements_of(&binder.values, scope)?;
        let pass = self.scopes.child(scope);
        for value in values {
            self.scopes[pass].names.insert(&binder.name.text, Binding::Value(value));
            self.nested(|this| this.each(element, inner, pass, elements))?;
        }
        self.scopes.release(pass);
        Ok(())
    }

    pub fn elements_of(&mut self, expression: &'a Expression, scope: ScopeId) -> Lowered<Vec<Value>> {
        let value = self.evaluate(expression, scope)?;
        self.elements(&value, expression.span)
    }

    /// What a loop over the value visits.
    pub fn elements(&mut self, value: &Value, span: Span) -> Lowered<Vec<Value>> {
        let elements = match value {
            Value::Array(elements, _) => elements.to_vec(),
            Value::Range(start, end) => {
                self.require_few(end.saturating_sub(*start))?;
                (*start..*end).map(|index| Value::Scalar(Scalar::constant(index as f64, Sort::Int))).collect()
            }
            Value::Family(family, prefix) => {
                let indices: Vec<i64> = self.next_indices(*family, prefix).collect();
                self.spend(4 * indices.len())?;
                all(indices
                    .into_iter()
                    .map(|index| self.family_part(*family, [prefix, &[index][..]].concat())))?
            }
            Value::Component(component) => self.instances_of(*component),
            _ => {
                let mistake = self.mismatch(value, span, "a range or an array");
                let range = format!("0..{}", self.text(span));
                return self.fail(if value.describe() == "a number" {
                    mistake.replace_with(range)
                } else {
                    mistake
                });
            }
        };
        self.spend(elements.len())?;
        Ok(elements)
    }

    fn require_few(&mut self, elements: i64) -> Lowered<()> {
        match elements {
            ..=MAX_ELEMENTS => Ok(()),
            _ => self.stop(&format!("runs over more than {MAX_ELEMENTS} elements"), "use a shorter range"),
        }
    }
}

pub fn unknown_name(name: &str, span: Span) -> Diagnostic {
    Diagnostic::new(Code::UnknownName, span, format!("`{name}` is not declared"))
        .help(format!("declare it, as in `place {name}` or `const {name} = 1`"))
}
