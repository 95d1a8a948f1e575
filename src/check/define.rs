//! The value of each kind of definition.

use super::annotation::{Numeric, TYPES, unknown_type};
use super::checker::{Checker, Lowered, all};
use super::scope::{Entity, EntityId, Origin, Progress, ScopeId, indexed_name};
use super::unit::Dimension;
use super::value::{Domain, Scalar, Sort, Value};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::expr::{Expr, Leaf, Table};
use crate::net::{self, CellKind, Distribution, Family, Input, InputSource, Name, Place, Symbol, Var};
use crate::syntax::{Body, Branch, Definition, Expression, Spelling, TypeName};
use std::sync::Arc;

/// The sizes after a `place`, `var` or `symbol`.
const MAX_DIMENSIONS: usize = 8;

impl<'a> Checker<'a> {
    /// An entity's value, which is worked out the first time.
    pub fn force(&mut self, entity: EntityId) -> Lowered<Value> {
        let Entity { origin, scope, ref progress, .. } = self.scopes.entities[entity];
        match progress {
            Progress::Done(value) => return value.clone(),
            Progress::Running => return self.fail(self.cycle(entity)),
            Progress::Waiting => self.scopes.entities[entity].progress = Progress::Running,
        }
        self.scopes.forcing.push(entity);
        let value = self.within(origin.word().span, scope, |this| this.nested(|this| this.define(entity)));
        self.scopes.forcing.pop();
        self.scopes.entities[entity].progress = Progress::Done(value.clone());
        value
    }

    /// Evaluates the body of a function, which may not call itself.
    pub fn guard_cycle(
        &mut self,
        function: EntityId,
        work: impl FnOnce(&mut Self) -> Lowered<Value>,
    ) -> Lowered<Value> {
        let mut calls = self.scopes.forcing.iter().rev().take_while(|&&caller| self.is_function(caller));
        if calls.any(|&caller| caller == function) {
            return self.fail(self.cycle(function));
        }
        self.scopes.forcing.push(function);
        let value = work(self);
        self.scopes.forcing.pop();
        value
    }

    fn is_function(&self, entity: EntityId) -> bool {
        matches!(self.scopes.entities[entity].progress, Progress::Done(Ok(Value::Function(_))))
    }

    fn cycle(&self, entity: EntityId) -> Diagnostic {
        let Entity { origin, name, .. } = &self.scopes.entities[entity];
        let ring = self.scopes.forcing.iter().skip_while(|&&open| open != entity).chain([&entity]);
        let ring: Vec<&str> = ring.map(|&open| self.scopes.entities[open].name.as_str()).collect();
        Diagnostic::new(
            Code::Cycle,
            origin.word().span,
            format!("`{name}` is defined by itself: {}", ring.join(" -> ")),
        )
        .help("give one of these a value of its own; a quantity that changes over time is a `var`")
    }

    fn define(&mut self, entity: EntityId) -> Lowered<Value> {
        let Entity { origin, scope, ref name, .. } = self.scopes.entities[entity];
        let text = name.clone();
        match origin {
            Origin::Definition(definition) => {
                let name = Name { text, doc: definition.doc.to_string(), span: definition.head.name.span };
                self.spend(name.doc.len() / 8)?;
                self.define_body(entity, definition, name, scope)
            }
            Origin::Argument(parameter, value, written_in) => {
                let argument = self.evaluate(value, written_in)?;
                self.conform(
                    argument,
                    &parameter.annotation,
                    value.span,
                    scope,
                    &format!("`{}`", parameter.name.text),
                )
            }
        }
    }

    fn define_body(
        &mut self,
        entity: EntityId,
        definition: &'a Definition,
        name: Name,
        scope: ScopeId,
    ) -> Lowered<Value> {
        match &definition.body {
            Body::Const(annotation, value) => {
                self.define_const(definition, annotation.as_ref(), value, &name, scope)
            }
            Body::Let(annotation, value) => self.annotated(annotation.as_ref(), value, &name, scope),
            Body::Param { annotation, value, bounds } => {
                self.define_param(annotation.as_ref(), value, bounds.as_ref(), name, scope)
            }
            Body::Input(annotation) => self.define_input(annotation, name),
            Body::Function(..) => Ok(Value::Function(entity)),
            Body::Component(..) => Ok(Value::Component(entity)),
            Body::Table(points) => self.define_table(points, name, scope),
            Body::Sensor(value) => self.number(value, scope).map(Value::Scalar),
            Body::Instance(call) => self.define_instance(call, &name, scope),
            Body::Transition(_) => {
                self.net.transitions.push(net::Transition::idle(name));
                Ok(Value::Transition(self.net.transitions.len() - 1))
            }
            Body::Symbol(_) | Body::Place(_) | Body::Var { .. } => {
                if definition.head.indices.len() > MAX_DIMENSIONS {
                    return self.stop(
                        &format!("has more than {MAX_DIMENSIONS} sizes"),
                        "use fewer, and longer ones",
                    );
                }
                let sizes = all(definition.head.indices.iter().map(|size| self.size(size, scope)))?;
                if !sizes.is_empty() {
                    let count = sizes.iter().fold(1, |count: usize, &size| count.saturating_mul(size.max(1)));
                    self.count_declarations(count, name.text.len() + name.doc.len())?;
                }
                self.define_sized(&definition.body, &sizes, name)
            }
        }
    }

    fn annotated(
        &mut self,
        annotation: Option<&'a TypeName>,
        value: &'a Expression,
        name: &Name,
        scope: ScopeId,
    ) -> Lowered<Value> {
        let found = self.evaluate(value, scope)?;
        match annotation {
            Some(annotation) => self.conform(found, annotation, value.span, scope, &format!("`{name}`")),
            None => Ok(found),
        }
    }

    fn define_const(
        &mut self,
        definition: &Definition,
        annotation: Option<&'a TypeName>,
        value: &'a Expression,
        name: &Name,
        scope: ScopeId,
    ) -> Lowered<Value> {
        let found = self.annotated(annotation, value, name, scope)?;
        let rule = format!(
            "a const is fixed when the model is read; write `let {}` to name this",
            definition.head.name.text
        );
        self.require_fixed(&found, value.span, &rule)?;
        let numeric = annotation.and_then(|annotation| Numeric::named(&annotation.name.text));
        self.settle_const(&name.text, found, numeric)
    }

    /// Refuses a number or a condition that is only known during a run.
    pub fn require_fixed(&mut self, value: &Value, span: Span, rule: &str) -> Lowered<()> {
        let mut flat = Vec::new();
        self.flatten(
            if let Value::Range(..) = value { Value::Nothing } else { value.clone() },
            span,
            &mut flat,
        )?;
        flat.iter().try_for_each(|(element, _)| match element {
            Value::Scalar(scalar) => {
                self.restrict(&scalar.expr, |_| false, span, rule)?;
                self.require(scalar, Domain::Any, span, "a const")
            }
            _ => Ok(()),
        })
    }

    fn size(&mut self, size: &'a Expression, scope: ScopeId) -> Lowered<usize> {
        let count = self.integer(size, scope, "a size")?;
        self.require(&Scalar::constant(count as f64, Sort::Int), Domain::NonNegative, size.span, "a size")?;
        Ok(count as usize)
    }

    fn define_sized(&mut self, body: &Body, sizes: &[usize], name: Name) -> Lowered<Value> {
        let Some((&size, inner)) = sizes.split_first() else { return Ok(self.define_element(body, name)) };
        let element_name = |index| Name { text: indexed_name(&name.text, &[index as i64]), ..name.clone() };
        let elements = (0..size)
            .map(|index| self.define_sized(body, inner, element_name(index)))
            .collect::<Lowered<_>>()?;
        self.array(elements)
    }

    /// What a place or a var starts with is filled in later, because it may read names that need this one.
    fn define_element(&mut self, body: &Body, name: Name) -> Value {
        match body {
            Body::Symbol(spelling) => {
                let spelling = match spelling {
                    Spelling::ItsName => Some(name.text.clone()),
                    Spelling::Text(text) => Some(text.text.clone()),
                    Spelling::Else => None,
                };
                self.net.symbols.push(Symbol { name, spelling });
                Value::Scalar(Scalar::constant((self.net.symbols.len() - 1) as f64, Sort::Symbol))
            }
            Body::Var { rate, .. } => {
                self.flowing.push(rate.is_some());
                self.net.vars.push(Var {
                    name,
                    start: Distribution::Family(Family::Fixed, vec![Expr::Number(0.0)]),
                    rate: None,
                });
                Value::Scalar(Scalar::new(
                    Expr::Leaf(Leaf::Var(self.net.vars.len() - 1)),
                    Sort::Real,
                    Dimension::Unknown,
                ))
            }
            _ => {
                self.net.places.push(Place { name, tokens: 0 });
                Value::Place(self.net.places.len() - 1)
            }
        }
    }

    fn define_input(&mut self, annotation: &TypeName, name: Name) -> Lowered<Value> {
        let numeric = Numeric::named(&annotation.name.text);
        let sort = match annotation.name.text.as_str() {
            text if !TYPES.contains(&text) => return self.fail(unknown_type(&annotation.name)),
            _ if !annotation.lengths.is_empty() => None,
            "bool" => Some(Sort::Bool),
            "int" => Some(Sort::Int),
            "symbol" => Some(Sort::Symbol),
            _ => numeric.map(|_| Sort::Real),
        };
        let Some(sort) = sort else {
            let message = format!("a cell of the log cannot hold a `{}`", self.quote(annotation.span));
            return self.fail(
                Diagnostic::new(Code::Type, annotation.span, message)
                    .help("use `real`, `int`, `bool` or `symbol`"),
            );
        };
        let dimension = numeric.map_or(Dimension::Bare, |numeric| numeric.dimension(Dimension::Bare));
        self.net.inputs.push(Input { name, source: InputSource::Column(sort.into()) });
        Ok(Value::Scalar(Scalar::new(Expr::Leaf(Leaf::Input(self.net.inputs.len() - 1)), sort, dimension)))
    }

    fn define_table(&mut self, branches: &'a [Branch], name: Name, scope: ScopeId) -> Lowered<Value> {
        let points = all(branches.iter().map(|branch| {
            let Some(value) = &branch.value else {
                let mistake = Diagnostic::new(Code::Type, branch.span, "a table has no `else`");
                return self.fail(
                    mistake.help("give a number; beyond its last point a table keeps that point's value"),
                );
            };
            let [x, y] = [&branch.key, value].map(|part| {
                let scalar = self.number(part, scope)?;
                self.as_constant(&scalar, Domain::Any, part.span, "a table's point")
            });
            Ok((x?, y?))
        }))?;
        if let Some(at) = points.windows(2).position(|pair| pair[0].0 >= pair[1].0) {
            let (earlier, later) = (branches[at].key.span, branches[at + 1].key.span);
            let message = format!(
                "`{}` does not lie above `{}`, the point before it",
                self.quote(later),
                self.quote(earlier)
            );
            return self.fail(
                Diagnostic::new(Code::Value, later, message)
                    .help("list the points in increasing order, each once"),
            );
        }
        Ok(Value::Table(Arc::new(Table { name: name.text, points })))
    }
}

impl From<Sort> for CellKind {
    fn from(sort: Sort) -> CellKind {
        match sort {
            Sort::Bool => CellKind::Bool,
            Sort::Int => CellKind::Int,
            Sort::Real => CellKind::Real,
            Sort::Symbol => CellKind::Symbol,
        }
    }
}
