//! The passes that fill the net.

use super::checker::{Checker, Lowered};
use super::index::Summary;
use super::scope::{Entity, EntityId, LIBRARY, MODEL, Origin, ScopeId, Step};
use super::value::{Domain, Scalar, Sort, Value};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::expr::{Expr, Leaf};
use crate::net::{Distribution, Family, Let, Name, Start, Timing};
use crate::syntax::{Body, Definition, Expression, Setting, Statement};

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
            (Body::Place(Some(tokens)), _) => self.for_each_element(&value, tokens, scope, Self::set_tokens),
            (Body::Var { start, uncertain, rate }, _) => {
                let set_start = if *uncertain { Self::set_uncertain_start } else { Self::set_start };
                let start = self.for_each_element(&value, start, scope, set_start);
                rate.as_ref()
                    .map_or(Ok(()), |rate| self.for_each_element(&value, rate, scope, Self::set_rate))
                    .and(start)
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

    /// Gives every element of an array of places or vars one value, or each its own from an array.
    fn for_each_element(
        &mut self,
        targets: &Value,
        value: &'a Expression,
        scope: ScopeId,
        set: Setter<'a>,
    ) -> Lowered<()> {
        let found = self.evaluate(value, scope)?;
        self.distribute(targets, &found, value.span, set)
    }

    fn distribute(&mut self, targets: &Value, value: &Value, span: Span, set: Setter<'a>) -> Lowered<()> {
        match (targets, value) {
            (Value::Array(targets, _), Value::Array(..) | Value::Family(..)) => {
                let values = self.elements(value, span)?;
                self.require_length(values.len(), targets.len() as i64, span)?;
                targets
                    .iter()
                    .zip(values)
                    .try_for_each(|(target, value)| self.distribute(target, &value, span, set))
            }
            (Value::Array(targets, _), _) => {
                targets.iter().try_for_each(|target| self.distribute(target, value, span, set))
            }
            (Value::Place(id), _) | (Value::Scalar(Scalar { expr: Expr::Leaf(Leaf::Var(id)), .. }), _) => {
                set(self, *id, value, span)
            }
            _ => Ok(()),
        }
    }

    fn set_tokens(&mut self, place: usize, value: &Value, span: Span) -> Lowered<()> {
        let count = self.as_integer(value, span, "a number of tokens")?;
        self.net.places[place].tokens = self.token_count(count as f64, span)?;
        Ok(())
    }

    fn set_start(&mut self, var: usize, value: &Value, span: Span) -> Lowered<()> {
        if let Value::Law(_) = value {
            let help = format!(
                "an uncertain start is written with `~`: `var {} ~ {}`",
                self.net.vars[var].name,
                self.quote(span)
            );
            return self.fail(self.mismatch(value, span, "a number").help(help));
        }
        let start = self.as_number(value, span)?;
        self.require(&start, Domain::Any, span, "a var's start")?;
        self.start_var(var, Distribution::Family(Family::Fixed, vec![start.expr]), span)
    }

    fn set_uncertain_start(&mut self, var: usize, value: &Value, span: Span) -> Lowered<()> {
        let law = self.as_law(value, span)?;
        if law.sort == Sort::Symbol {
            return self.fail(
                Diagnostic::new(Code::Type, span, "a var holds a number, but this gives symbols")
                    .help("use a place for each case"),
            );
        }
        self.start_var(var, law.distribution.clone(), span)
    }

    fn start_var(&mut self, var: usize, start: Distribution, span: Span) -> Lowered<()> {
        start.exprs().into_iter().try_for_each(|expr| self.require_known_at_start(expr, span))?;
        self.net.vars[var].start = start;
        Ok(())
    }

    fn require_known_at_start(&mut self, expr: &Expr, span: Span) -> Lowered<()> {
        self.restrict(
            expr,
            |leaf| matches!(leaf, Leaf::Param(_) | Leaf::Input(_)),
            span,
            "the start of a run can read consts, params and inputs",
        )
    }

    fn set_rate(&mut self, var: usize, value: &Value, span: Span) -> Lowered<()> {
        let rate = self.as_number(value, span)?;
        self.require(&rate, Domain::Any, span, "a var's rate")?;
        self.net.vars[var].rate = Some(self.of_state(rate, span)?);
        Ok(())
    }

    fn lower_statement(&mut self, statement: &'a Statement, span: Span, scope: ScopeId) -> Lowered<()> {
        match statement {
            Statement::Observe { doc, measurement, drift } => {
                self.lower_observe(measurement, drift.as_ref(), doc, scope)?
            }
            Statement::InitialTokens(tokens) => {
                let outcomes = self.outcomes(tokens, scope)?;
                outcomes
                    .iter()
                    .try_for_each(|outcome| self.require_known_at_start(&outcome.probability, tokens.span))?;
                self.net.initial.choices.push(outcomes);
            }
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

    fn lower_age(&mut self, Setting { target, value }: &'a Setting, scope: ScopeId) -> Lowered<()> {
        let (transition, age) = (self.transition(target, scope), self.number(value, scope));
        let (transition, age) = (transition?, age?);
        self.require_dimension(&age, 1, value.span, "an age")?;
        self.require(&age, Domain::NonNegative, value.span, "an age")?;
        self.require_known_at_start(&age.expr, value.span)?;
        if self.diagnostics.is_empty()
            && !matches!(self.net.transitions[transition].timing, Timing::Timed { .. })
        {
            return self.fail(self.no_clock(target.span));
        }
        self.spend(self.net.initial.ages.len() / 16)?;
        if self.net.initial.ages.iter().any(|(other, _)| *other == transition) {
            let message = format!("the age of `{}` is given twice", self.net.transitions[transition].name);
            return self
                .fail(Diagnostic::new(Code::Duplicate, target.span, message).help("remove one of the two"));
        }
        self.net.initial.ages.push((transition, age.expr));
        Ok(())
    }
}

/// Gives the place or var with this number a value.
type Setter<'a> = fn(&mut Checker<'a>, usize, &Value, Span) -> Lowered<()>;

pub fn said_twice(what: &str, second: Span, first: Span) -> Diagnostic {
    Diagnostic::new(Code::Duplicate, second, format!("{what} is given twice"))
        .related(first, "first given here")
        .help("remove one of the two")
}
