//! What names stand for.

use super::checker::{Lowered, Reported};
use super::value::Value;
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::syntax::{Declaration, Definition, Expression, Parameter, Statement, Word};
use foldhash::HashMap;
use std::collections::BTreeMap;
use std::rc::Rc;

pub type ScopeId = usize;
pub type EntityId = usize;
pub type FamilyId = usize;
pub type ExpansionId = usize;

/// Holds the imported parts of the standard library, whose names a model may take for its own.
pub const LIBRARY: ScopeId = 0;
pub const MODEL: ScopeId = 1;

pub struct Scopes<'a> {
    scopes: Vec<Scope<'a>>,
    pub entities: Vec<Entity<'a>>,
    pub families: Vec<Family<'a>>,
    pub expansions: Vec<Expansion<'a>>,
    /// The entities whose value is being worked out, innermost last.
    pub forcing: Vec<EntityId>,
    /// The declarations of the flat net so far, counting each element of an array.
    pub declared: usize,
}

#[derive(Default)]
pub struct Scope<'a> {
    parent: Option<ScopeId>,
    pub names: HashMap<&'a str, Binding>,
    /// What stands before the names declared here, as in `desk[1].`
    pub prefix: Rc<str>,
    /// The innermost instance written by the user that this scope is part of.
    pub instance: Option<Span>,
    /// For an instance's own scope, what it is an instance of.
    pub component: Option<EntityId>,
    /// How many instances enclose it.
    pub level: usize,
    pub items: Vec<Item<'a>>,
}

#[derive(Clone)]
pub enum Binding {
    Entity(EntityId),
    Family(FamilyId),
    Value(Value),
}

/// One named thing of the flat model.
pub struct Entity<'a> {
    pub origin: Origin<'a>,
    pub scope: ScopeId,
    /// In full, as in `desk[1].busy`.
    pub name: String,
    pub progress: Progress<Lowered<Value>>,
}

#[derive(Clone, Copy)]
pub enum Origin<'a> {
    Definition(&'a Definition),
    /// An instance's parameter, with its value and the scope that the value is written in.
    Argument(&'a Parameter, &'a Expression, ScopeId),
}

impl<'a> Origin<'a> {
    pub fn word(self) -> &'a Word {
        match self {
            Origin::Definition(definition) => &definition.head.name,
            Origin::Argument(parameter, ..) => &parameter.name,
        }
    }
}

#[derive(Clone)]
pub enum Progress<T> {
    Waiting,
    Running,
    Done(T),
}

/// The declarations that share a name and differ by index. Those made in a loop are members too,
/// if need be with no index.
pub struct Family<'a> {
    pub word: &'a Word,
    pub members: BTreeMap<Vec<i64>, EntityId>,
    /// What has to be expanded before the members are known.
    pub pending: Vec<ExpansionId>,
    /// Set if an expansion failed, so that missing members are no news.
    pub failure: Option<Reported>,
}

/// A loop or an indexed definition, whose indices may read names that are declared later.
pub struct Expansion<'a> {
    pub declaration: &'a Declaration,
    pub scope: ScopeId,
    pub progress: Progress<Vec<Item<'a>>>,
}

#[derive(Clone, Copy)]
pub enum Item<'a> {
    Step(Step<'a>),
    Expansion(ExpansionId),
}

/// A declaration of the flat model.
#[derive(Clone, Copy)]
pub enum Step<'a> {
    Entity(EntityId),
    Statement(&'a Statement, Span, ScopeId),
}

impl<'a> Scopes<'a> {
    pub fn new() -> Scopes<'a> {
        let scopes = vec![Scope::default(), Scope { parent: Some(LIBRARY), ..Scope::default() }];
        Scopes {
            scopes,
            entities: Vec::new(),
            families: Vec::new(),
            expansions: Vec::new(),
            forcing: Vec::new(),
            declared: 0,
        }
    }

    pub fn child(&mut self, parent: ScopeId) -> ScopeId {
        let Scope { prefix, instance, level, .. } = &self.scopes[parent];
        let (prefix, instance, level) = (prefix.clone(), *instance, *level);
        self.scopes.push(Scope { parent: Some(parent), prefix, instance, level, ..Scope::default() });
        self.scopes.len() - 1
    }

    /// Gives back a scope that only an expression used, unless something made later is in the way.
    pub fn release(&mut self, scope: ScopeId) {
        if scope + 1 == self.scopes.len() {
            self.scopes.pop();
        }
    }

    pub fn find(&self, name: &str, scope: ScopeId) -> Option<&Binding> {
        let mut outward =
            std::iter::successors(Some(&self[scope]), |scope| scope.parent.map(|parent| &self[parent]));
        outward.find_map(|scope| scope.names.get(name))
    }
}

impl<'a> std::ops::Index<ScopeId> for Scopes<'a> {
    type Output = Scope<'a>;

    fn index(&self, scope: ScopeId) -> &Scope<'a> {
        &self.scopes[scope]
    }
}

impl std::ops::IndexMut<ScopeId> for Scopes<'_> {
    fn index_mut(&mut self, scope: ScopeId) -> &mut Self::Output {
        &mut self.scopes[scope]
    }
}

pub fn indexed_name(name: &str, indices: &[i64]) -> String {
    indices.iter().fold(name.to_owned(), |name, index| format!("{name}[{index}]"))
}

pub fn duplicate(name: &str, second: Span, first: Span) -> Diagnostic {
    Diagnostic::new(Code::Duplicate, second, format!("`{name}` is declared twice"))
        .related(first, "first declared here")
        .help("rename or remove one of the two")
}
