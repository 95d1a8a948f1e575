//! Ways through the tree.

use super::tree::*;
use crate::diagnostic::Span;

/// A piece of a declaration that can hold names, by what it stands for.
pub enum Part<'a> {
    Value(&'a Expression),
    Type(&'a TypeName),
    /// One side of an arrow.
    Tokens(&'a Expression),
    Symbol(&'a Expression),
    /// What a setting sets.
    Target(&'a Expression),
    Column(&'a Expression),
    Expectation(&'a Expression),
}

impl Declaration {
    pub fn span(&self) -> Span {
        match self {
            Declaration::Definition(definition) => definition.keyword.span.to(definition.span),
            Declaration::For(.., span) | Declaration::Statement(_, span) => *span,
        }
    }

    /// The definition, if in a loop it would belong to one pass only.
    pub fn as_local(&self) -> Option<&Definition> {
        let Declaration::Definition(definition) = self else { return None };
        let is_value =
            matches!(definition.body, Body::Const(..) | Body::Let(..) | Body::Function(..) | Body::Table(_));
        (is_value && definition.head.indices.is_empty()).then_some(definition)
    }

    /// The definitions whose names it adds to its file or component.
    pub fn shared_definitions(&self) -> Vec<&Definition> {
        match self {
            Declaration::Definition(definition) => vec![definition],
            Declaration::For(_, body, _) => body
                .iter()
                .filter(|inner| inner.as_local().is_none())
                .flat_map(Declaration::shared_definitions)
                .collect(),
            Declaration::Statement(..) => Vec::new(),
        }
    }
}

impl Body {
    /// Without a component's declarations, and without parameters.
    pub fn parts(&self) -> Vec<Part<'_>> {
        match self {
            Body::Const(annotation, value) | Body::Let(annotation, value) => {
                annotation.iter().map(Part::Type).chain([Part::Value(value)]).collect()
            }
            Body::Param { annotation, value, bounds } => {
                annotation.iter().map(Part::Type).chain(values([value].into_iter().chain(bounds))).collect()
            }
            Body::Input(annotation) => vec![Part::Type(annotation)],
            Body::Function(_, value) | Body::Sensor(value) | Body::Instance(value) => {
                vec![Part::Value(value)]
            }
            Body::Table(points) => {
                values(points.iter().flat_map(|point| [&point.key].into_iter().chain(&point.value)))
            }
            Body::Place(tokens) => values(tokens),
            Body::Var { start, rate, .. } => values([start].into_iter().chain(rate)),
            Body::Transition(Transition { arcs, clauses }) => {
                let arcs =
                    arcs.iter().flat_map(|(inputs, outputs)| [Part::Tokens(inputs), Part::Tokens(outputs)]);
                arcs.chain(clauses.iter().flat_map(|(_, clause)| clause.parts())).collect()
            }
            Body::Symbol(_) | Body::Component(..) => Vec::new(),
        }
    }
}

impl Clause {
    fn parts(&self) -> Vec<Part<'_>> {
        match self {
            Clause::After(value) | Clause::Weight(value) | Clause::Priority(value) | Clause::When(value) => {
                vec![Part::Value(value)]
            }
            Clause::On(symbol) | Clause::Emit(symbol) => vec![Part::Symbol(symbol)],
            Clause::With(measurements) => measurements.iter().flat_map(Measurement::parts).collect(),
            Clause::Do(actions) => values(actions.iter().flat_map(|action| match action {
                Action::Assign { target, value, .. } => vec![target, value],
                Action::Reset(target) => vec![target],
            })),
            Clause::Immediate | Clause::Race { .. } => Vec::new(),
        }
    }
}

impl Measurement {
    fn parts(&self) -> Vec<Part<'_>> {
        values(self.column.indices.iter().chain([&self.law]))
    }
}

impl Statement {
    pub fn parts(&self) -> Vec<Part<'_>> {
        match self {
            Statement::Resolution(value) => vec![Part::Value(value)],
            Statement::InitialTokens(tokens) => vec![Part::Tokens(tokens)],
            Statement::InitialAges(ages) => values(ages.iter().flat_map(|age| [&age.target, &age.value])),
            Statement::Observe { measurement, drift, .. } => {
                let drift = drift.iter().flat_map(|drift| [&drift.step].into_iter().chain(&drift.keep));
                measurement.parts().into_iter().chain(drift.map(Part::Value)).collect()
            }
            Statement::Scenario { prior, settings, .. } => {
                prior.iter().map(Part::Value).chain(setting_parts(settings)).collect()
            }
            Statement::Log(lines) => lines.iter().flat_map(|(line, _)| line.parts()).collect(),
            Statement::Test(_, lines) => lines.iter().flat_map(|(line, _)| line.parts()).collect(),
            Statement::Time(_)
            | Statement::UseFile(_)
            | Statement::UseLibrary(..)
            | Statement::InitialStart { .. } => Vec::new(),
        }
    }
}

impl LogLine {
    fn parts(&self) -> Vec<Part<'_>> {
        match self {
            LogLine::EveryRow(symbol) => vec![Part::Symbol(symbol)],
            LogLine::Header(column, _) => vec![Part::Column(column)],
            LogLine::Stroke(StrokeLine::Resample { pieces, timing }) => {
                values([pieces].into_iter().chain(timing))
            }
            LogLine::Stroke(StrokeLine::Pauses(longest)) => values([longest]),
            LogLine::Stroke(StrokeLine::Typical { log_likelihood, spread }) => {
                values([log_likelihood, spread])
            }
            _ => Vec::new(),
        }
    }
}

impl TestLine {
    fn parts(&self) -> Vec<Part<'_>> {
        match self {
            TestLine::With(settings) => setting_parts(settings).collect(),
            TestLine::Simulate(options) | TestLine::Snapshot(_, options) => {
                values(options.iter().map(|(_, value)| value))
            }
            TestLine::Expect(value, range) => {
                [value].into_iter().chain(range).map(Part::Expectation).collect()
            }
            TestLine::Scenario(_) | TestLine::Trace(_) => Vec::new(),
        }
    }
}

fn values<'a>(expressions: impl IntoIterator<Item = &'a Expression>) -> Vec<Part<'a>> {
    expressions.into_iter().map(Part::Value).collect()
}

fn setting_parts(settings: &[Setting]) -> impl Iterator<Item = Part<'_>> {
    settings.iter().flat_map(|setting| [Part::Target(&setting.target), Part::Value(&setting.value)])
}
