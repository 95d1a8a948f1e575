//! Ties every name in the text to its declaration, and reports those that have none.

mod unknown;

use super::annotation::{TYPES, unknown_type};
use super::call::built_ins;
use super::expectation::TOTALS;
use super::index::{Index, Kind, Named};
use super::sources::Sources;
use crate::diagnostic::{Diagnostic, Span};
use crate::net::TimeUnit;
use crate::syntax::{
    Binder, Body, Declaration, Definition, Expression, Form, Operator, Parameter, Part, Word,
};
use foldhash::{HashMap, HashSet};
use std::sync::Arc;

/// Each costs a search through all names.
const MAX_SUGGESTIONS: usize = 100;

/// How many names are followed to find a component. Definitions may form a ring.
const MAX_HOPS: usize = 64;

pub fn resolve(sources: &Sources) -> (Index, Vec<Diagnostic>) {
    let mut resolver = Resolver { top: sources.top(), ..Resolver::default() };
    for built_in in [true, false] {
        let modules = || sources.modules.iter().filter(|module| module.built_in == built_in);
        let declarations = || modules().flat_map(|module| &module.tree.declarations);
        resolver.frames.push(Frame::default());
        resolver.built_in = built_in;
        declarations().for_each(|declaration| resolver.declare(declaration));
        declarations().for_each(|declaration| resolver.declaration(declaration));
    }
    for setting in &sources.settings {
        resolver.part(Part::Target(&setting.target));
        resolver.part(Part::Value(&setting.value));
    }
    resolver.link_members();
    (resolver.index, resolver.mistakes)
}

#[derive(Default)]
struct Resolver<'a> {
    index: Index,
    frames: Vec<Frame<'a>>,
    /// Whether the standard library is being read.
    built_in: bool,
    /// The names within each component or function.
    members: HashMap<(usize, &'a str), usize>,
    /// The name that tells which component another one is an instance of.
    follows: HashMap<usize, Link<'a>>,
    /// Words after a dot and labels of arguments, with what stands before them.
    links: Vec<(Link<'a>, &'a Word)>,
    unknown: HashSet<&'a str>,
    /// Where a missing declaration can be put.
    top: Span,
    mistakes: Vec<Diagnostic>,
}

#[derive(Default)]
struct Frame<'a> {
    names: HashMap<&'a str, usize>,
    visible: Option<Span>,
    owner: Option<usize>,
}

/// What an expression stands for, which tells how to declare a name that is missing from it.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Value,
    Place,
    Symbol,
    Param,
    Function,
    Component,
    Expectation,
}

/// A name and the members after it. They are followed last, when all components are known.
#[derive(Clone)]
struct Link<'a>(usize, Vec<&'a str>);

impl<'a> Resolver<'a> {
    fn add(&mut self, word: &'a Word, kind: Kind, doc: &Arc<str>, declaration: Span) -> usize {
        let frame = self.frames.last_mut().expect("a frame is open");
        if let Some(&first) = frame.names.get(word.text.as_str()) {
            self.index.uses.push((word.span, first));
            return first;
        }
        let (id, text, doc) = (self.index.names.len(), word.text.clone(), doc.clone());
        frame.names.insert(&word.text, id);
        self.members.extend(frame.owner.map(|owner| ((owner, word.text.as_str()), id)));
        let (visible, owner) = (frame.visible, frame.owner);
        self.index.names.push(Named {
            text,
            kind,
            doc,
            span: word.span,
            declaration,
            visible,
            built_in: self.built_in,
            owner,
            component: None,
        });
        id
    }

    fn declare(&mut self, declaration: &'a Declaration) {
        declaration.shared_definitions().into_iter().for_each(|definition| self.define(definition));
    }

    fn define(&mut self, definition: &'a Definition) {
        self.add(&definition.head.name, kind_of(&definition.body), &definition.doc, definition.span);
    }

    fn find(&self, name: &str) -> Option<usize> {
        self.frames.iter().rev().find_map(|frame| frame.names.get(name).copied())
    }

    fn open(&mut self, visible: Span, owner: Option<usize>) {
        self.frames.push(Frame { names: HashMap::default(), visible: Some(visible), owner });
    }

    fn declaration(&mut self, declaration: &'a Declaration) {
        match declaration {
            Declaration::Statement(statement, _) => {
                statement.parts().into_iter().for_each(|part| self.part(part))
            }
            Declaration::Definition(definition) => self.definition(definition),
            Declaration::For(binder, body, span) => {
                self.bind(binder, *span);
                body.iter().filter_map(Declaration::as_local).for_each(|local| self.define(local));
                body.iter().for_each(|inner| self.declaration(inner));
                self.frames.pop();
            }
        }
    }

    fn definition(&mut self, definition: &'a Definition) {
        let id = self.find(&definition.head.name.text);
        definition.head.indices.iter().for_each(|index| _ = self.expression(index, Role::Value));
        self.open(definition.span, id);
        match &definition.body {
            Body::Function(parameters, _) => self.parameters(parameters),
            Body::Component(parameters, body) => {
                self.parameters(parameters);
                body.iter().for_each(|inner| self.declare(inner));
                body.iter().for_each(|inner| self.declaration(inner));
            }
            _ => {}
        }
        match &definition.body {
            Body::Instance(value) | Body::Let(None, value) | Body::Const(None, value) => {
                let link = self.expression(
                    value,
                    if let Body::Instance(_) = definition.body { Role::Component } else { Role::Value },
                );
                self.follows.extend(id.zip(link));
            }
            body => body.parts().into_iter().for_each(|part| self.part(part)),
        }
        self.frames.pop();
    }

    fn parameters(&mut self, parameters: &'a [Parameter]) {
        let types: Vec<_> =
            parameters.iter().map(|parameter| self.type_named(&parameter.annotation.name)).collect();
        for (parameter, component) in parameters.iter().zip(types) {
            let end = parameter.default.as_ref().map_or(parameter.annotation.span, |default| default.span);
            let id = self.add(&parameter.name, Kind::Parameter, &parameter.doc, parameter.name.span.to(end));
            self.follows.extend(component.map(|component| (id, Link(component, Vec::new()))));
        }
        for parameter in parameters {
            let values = parameter.annotation.lengths.iter().flatten().chain(&parameter.default);
            values.for_each(|value| _ = self.expression(value, Role::Value));
        }
    }

    /// The component, if the type is one.
    fn type_named(&mut self, name: &Word) -> Option<usize> {
        if TYPES.contains(&name.text.as_str()) {
            return None;
        }
        let component = self.find(&name.text).filter(|&id| self.index.names[id].kind == Kind::Component);
        match component {
            Some(component) => self.index.uses.push((name.span, component)),
            None => self.mistakes.push(unknown_type(name)),
        }
        component
    }

    /// Opens a frame that holds the loop's counter.
    fn bind(&mut self, binder: &'a Binder, visible: Span) {
        let link = self.expression(&binder.values, Role::Value);
        self.open(visible, None);
        let id =
            self.add(&binder.name, Kind::Counter, &Arc::default(), binder.name.span.to(binder.values.span));
        self.follows.extend(link.map(|link| (id, link)));
    }

    fn part(&mut self, part: Part<'a>) {
        match part {
            Part::Type(annotation) => {
                self.type_named(&annotation.name);
                annotation
                    .lengths
                    .iter()
                    .flatten()
                    .for_each(|length| _ = self.expression(length, Role::Value));
            }
            Part::Value(value) => _ = self.expression(value, Role::Value),
            Part::Tokens(value) => _ = self.expression(value, Role::Place),
            Part::Symbol(value) => _ = self.expression(value, Role::Symbol),
            Part::Target(value) => _ = self.expression(value, Role::Param),
            Part::Expectation(value) => _ = self.expression(value, Role::Expectation),
            Part::Column(column) => {
                let input = if let Form::Name(name) = &column.form { self.find(name) } else { None };
                self.index.uses.extend(
                    input.filter(|&id| self.index.names[id].kind == Kind::Input).map(|id| (column.span, id)),
                );
            }
        }
    }

    fn expression(&mut self, expression: &'a Expression, role: Role) -> Option<Link<'a>> {
        let inner = if role == Role::Expectation { role } else { Role::Value };
        match &expression.form {
            Form::Name(name) => return self.name(name, expression.span, role),
            Form::Member(base, word) => {
                let mut link = self.expression(base, inner)?;
                self.links.push((link.clone(), word));
                link.1.push(&word.text);
                return Some(link);
            }
            Form::Index(base, index) => {
                self.expression(index, Role::Value);
                return self.expression(base, role);
            }
            Form::Call(callee, arguments) => {
                arguments.iter().for_each(|argument| _ = self.expression(&argument.value, inner));
                let link = self.callee(callee, role)?;
                self.links.extend(
                    arguments.iter().filter_map(|argument| Some((link.clone(), argument.label.as_ref()?))),
                );
                return Some(link);
            }
            Form::Each(element, binders) => {
                let depth = self.frames.len();
                binders.iter().for_each(|binder| self.bind(binder, expression.span));
                let link = self.expression(element, role);
                self.frames.truncate(depth);
                return link;
            }
            Form::Array(elements) => {
                return elements.iter().map(|element| self.expression(element, role)).last().flatten();
            }
            Form::Negate(operand) | Form::Not(operand) => _ = self.expression(operand, inner),
            Form::Chain(first, rest) => self.chain(first, rest, role),
            Form::Choice(branches) | Form::Mixture(branches) => {
                for branch in branches {
                    self.expression(&branch.key, if role == Role::Place { role } else { Role::Symbol });
                    branch.value.iter().for_each(|value| _ = self.expression(value, Role::Param));
                }
            }
            Form::Case(arms) => {
                for (condition, value) in arms {
                    condition.iter().for_each(|condition| _ = self.expression(condition, inner));
                    self.expression(value, role);
                }
            }
            Form::Number { .. } | Form::Bool(_) | Form::Now | Form::None | Form::Silent | Form::Unread => {}
        }
        None
    }

    fn chain(&mut self, first: &'a Expression, rest: &'a [(Operator, Expression)], role: Role) {
        self.expression(first, role);
        for (operator, operand) in rest {
            match (operator, &operand.form) {
                (Operator::Div, Form::Name(name))
                    if TimeUnit::named(name).is_some() && self.find(name).is_none() => {}
                (Operator::Emits, _) => _ = self.expression(operand, Role::Symbol),
                _ => _ = self.expression(operand, role),
            }
        }
    }

    fn callee(&mut self, callee: &'a Expression, role: Role) -> Option<Link<'a>> {
        let Form::Name(name) = &callee.form else { return self.expression(callee, Role::Value) };
        let callable =
            |id: usize| matches!(self.index.names[id].kind, Kind::Function | Kind::Table | Kind::Component);
        if !self.find(name).is_some_and(callable) && built_ins().any(|built_in| built_in == name) {
            return None;
        }
        self.name(name, callee.span, if role == Role::Component { role } else { Role::Function })
    }

    fn name(&mut self, name: &'a str, span: Span, role: Role) -> Option<Link<'a>> {
        if let Some(id) = self.find(name) {
            self.index.uses.push((span, id));
            return Some(Link(id, Vec::new()));
        }
        let is_total = role == Role::Expectation && TOTALS.iter().any(|(total, _)| *total == name);
        if !is_total
            && !["hour", "weekday"].contains(&name)
            && self.unknown.len() < MAX_SUGGESTIONS
            && self.unknown.insert(name)
        {
            self.mistakes.push(self.unknown_name(name, span, role));
        }
        None
    }

    fn link_members(&mut self) {
        for id in 0..self.index.names.len() {
            self.index.names[id].component =
                self.holder(id, &mut { MAX_HOPS }).filter(|&holder| holder != id);
        }
        for (link, word) in std::mem::take(&mut self.links) {
            let holder = self.follow(&link, &mut { MAX_HOPS });
            let member = holder.and_then(|holder| self.members.get(&(holder, word.text.as_str())));
            self.index.uses.extend(member.map(|&member| (word.span, member)));
        }
    }

    /// The component or function whose names can follow this one.
    fn holder(&self, id: usize, hops: &mut usize) -> Option<usize> {
        *hops = hops.checked_sub(1)?;
        match self.index.names[id].kind {
            Kind::Component | Kind::Function => Some(id),
            _ => self.follow(self.follows.get(&id)?, hops),
        }
    }

    fn follow(&self, Link(first, members): &Link, hops: &mut usize) -> Option<usize> {
        members.iter().try_fold(self.holder(*first, hops)?, |holder, name| {
            self.holder(*self.members.get(&(holder, *name))?, hops)
        })
    }
}

fn kind_of(body: &Body) -> Kind {
    match body {
        Body::Const(..) => Kind::Const,
        Body::Let(..) => Kind::Let,
        Body::Param { .. } => Kind::Param,
        Body::Input(_) => Kind::Input,
        Body::Function(..) => Kind::Function,
        Body::Table(_) => Kind::Table,
        Body::Symbol(_) => Kind::Symbol,
        Body::Place(_) => Kind::Place,
        Body::Var { .. } => Kind::Var,
        Body::Transition(_) => Kind::Transition,
        Body::Sensor(_) => Kind::Sensor,
        Body::Component(..) => Kind::Component,
        Body::Instance(_) => Kind::Instance,
    }
}
