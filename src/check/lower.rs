//! The passes that fill the net.

use super::checker::{Checker, Lowered};
use super::index::Summary;
use super::scope::{Entity, EntityId, LIBRARY, MODEL, Origin, ScopeId, Step};
use super::value::{Domain, Sort, Value};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::expr::Leaf;
use crate::net::{Let, Name, Start};
use crate::syntax::{Body, Definition, Statement};

impl<'a> Checker<'a> {
    pub fn lower(&mut self) {
        self.choose_settings();
        self.lower_time_unit();
        for module in &self.sources.modules {
            self.net.doc.clone_from(&module.tree.doc);
            _ = self.declare(&module.tree.declarations, if module.built_in { LIBRARY } else { MODEL });
        }
        let steps = self.number_parts();
        for &step in &steps {
            if let Step::Entity(entity) = step {
                let Entity { origin, scope, .. } = self.scopes.entities[entity];
                _ = self.within(origin.word().span, scope, |this| this.lower_entity(entity));
            }
        }
        self.lower_scenarios();
        for &step in &steps {
            if let Step::Statement(statement, span, scope) = step {
                _ = self.within(span, scope, |this| this.lower_statement(statement, span, scope));
            }
        }
        self.check_spellings();
        // A transition that failed to lower emits nothing, which would mislead these checks.
        if self.diagnostics.is_empty() {
            self.check_emitters();
        }
        self.lower_layout();
        self.lower_tests();
    }

    /// Expands everything, and gives the parts of the net their numbers in the order of writing.
    fn number_parts(&mut self) -> Vec<Step<'a>> {
        let mut steps = Vec::new();
        self.walk(MODEL, |_| true, &mut |this, step| {
            steps.push(step);
            if let Step::Entity(entity) = step
                && let Origin::Definition(definition) = this.scopes.entities[entity].origin
                && !matches!(
                    definition.body,
                    Body::Const(..) | Body::Let(..) | Body::Sensor(_) | Body::Table(_)
                )
            {
                _ = this.force(entity);
            }
        });
        steps
    }

    fn lower_time_unit(&mut self) {
        let mut first = None;
        for (statement, _) in self.sources.statements() {
            let Statement::Time(word) = statement else { continue };
            let unit = self.time_unit(word).unwrap_or(crate::net::TimeUnit::Seconds);
            if let Some(first) = first.filter(|_| self.net.time_unit != Some(unit)) {
                let mistake = Diagnostic::new(Code::Duplicate, word.span, "a model has one unit of time");
                self.report(
                    mistake
                        .related(first, "it is already this")
                        .help("remove one, and write units on the numbers that need them"),
                );
            }
            (first, self.net.time_unit) = (Some(word.span), Some(unit));
        }
    }

    fn lower_entity(&mut self, entity: EntityId) -> Lowered<()> {
        let value = self.force(entity)?;
        self.summarize(self.scopes.entities[entity].origin.word().span, &value);
        let Entity { origin: Origin::Definition(definition), scope, ref name, .. } =
            self.scopes.entities[entity]
        else {
            return Ok(());
        };
        let name =
            Name { text: name.clone(), doc: definition.doc.to_string(), span: definition.head.name.span };
        match (&definition.body, &value) {
            (Body::Place(Some(tokens)), _) => self.lower_place(&value, tokens, scope),
            (Body::Var { start, uncertain, rate }, _) => {
                self.lower_var(&value, start, *uncertain, rate.as_ref(), scope)
            }
            (Body::Transition(transition), Value::Transition(id)) => {
                self.lower_transition(*id, transition, scope)
            }
            (Body::Sensor(formula), Value::Scalar(scalar)) => self.lower_sensor(name, scalar, formula.span),
            (Body::Let(..), _) => self.lower_let(definition, name, &value, scope),
            _ => Ok(()),
        }
    }

    /// Keeps, for an editor, the first value that the text at a span has.
    pub fn summarize(&mut self, span: Span, value: &Value) {
        if !self.summaries.contains_key(&span) {
            let summary = match value {
                Value::Law(law) => self
                    .with_defaults(&law.distribution, |law, scope| law.law(scope).ok())
                    .flatten()
                    .filter(|_| law.sort != Sort::Symbol)
                    .map(Summary::Law),
                Value::Scalar(scalar) if scalar.sort != Sort::Symbol => {
                    Some(Summary::number(scalar, self.by_default(scalar).ok().flatten()))
                }
                _ => None,
            };
            self.summaries.extend(summary.map(|summary| (span, summary)));
        }
    }

    fn lower_let(
        &mut self,
        definition: &Definition,
        name: Name,
        value: &Value,
        scope: ScopeId,
    ) -> Lowered<()> {
        let is_local =
            scope != MODEL && self.scopes[scope].component.is_none() && definition.head.indices.is_empty();
        if let Some(scalar) = value.as_scalar().filter(|scalar| !is_local && scalar.sort != Sort::Symbol) {
            self.spend(scalar.extent.size)?;
            if !scalar.expr.reads(&|leaf| matches!(leaf, Leaf::Measure(_) | Leaf::Previous(_))) {
                self.net.lets.push(Let { name, value: scalar.expr });
            }
        }
        Ok(())
    }

    fn lower_statement(&mut self, statement: &'a Statement, span: Span, scope: ScopeId) -> Lowered<()> {
        match statement {
            Statement::Observe { doc, measurement, drift } => {
                self.lower_observe(measurement, drift.as_ref(), doc, scope)?
            }
            Statement::InitialTokens(tokens) => self.lower_initial_tokens(tokens, scope)?,
            Statement::InitialAges(ages) => ages.iter().try_for_each(|age| self.lower_age(age, scope))?,
            _ if scope != MODEL => {
                let keyword = self
                    .quote(span)
                    .split(|c: char| !c.is_alphabetic())
                    .next()
                    .unwrap_or_default()
                    .to_owned();
                let mistake = Diagnostic::new(
                    Code::Misplaced,
                    span,
                    format!("this `{keyword}` is about the whole model"),
                );
                return self.fail(mistake.help("move it out of the component or loop"));
            }
            Statement::InitialStart { steady } => {
                let start = if *steady { Start::Steady } else { Start::Fresh };
                if let Some((_, first)) = self.net.initial.start.replace((start, span)) {
                    return self.fail(said_twice("how a trace starts", span, first));
                }
            }
            Statement::Resolution(value) => {
                let resolution = self.constant(value, scope, Domain::Positive, 1, "the resolution")?;
                let first =
                    self.sources.statements().find(|(other, _)| matches!(other, Statement::Resolution(_)));
                if let (Some(_), Some((_, first))) = (self.net.resolution.replace(resolution), first) {
                    return self.fail(said_twice("the resolution", span, first));
                }
            }
            _ => {}
        }
        Ok(())
    }
}

pub fn said_twice(what: &str, second: Span, first: Span) -> Diagnostic {
    Diagnostic::new(Code::Duplicate, second, format!("{what} is given twice"))
        .related(first, "first given here")
        .help("remove one of the two")
}
