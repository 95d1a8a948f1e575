//! Entering declarations into their scopes, and unrolling loops and indexed declarations.

use super::checker::{Checker, Lowered};
use super::scope::{
    Binding, Entity, EntityId, Expansion, ExpansionId, Family, FamilyId, Item, Origin, Progress, ScopeId,
    Step, duplicate, indexed_name,
};
use crate::diagnostic::{Code, Diagnostic};
use crate::syntax::{Body, Declaration, Definition, Expression, Word};
use std::collections::BTreeMap;

/// The places, transitions and other named things of the flat net.
const MAX_DECLARATIONS: usize = 200_000;

impl<'a> Checker<'a> {
    /// Enters the names of a file or a component, without evaluating anything.
    pub fn declare(&mut self, declarations: &'a [Declaration], scope: ScopeId) -> Lowered<()> {
        for declaration in declarations {
            match declaration {
                Declaration::Statement(statement, span) => {
                    self.scopes[scope].items.push(Item::Step(Step::Statement(statement, *span, scope)));
                }
                Declaration::Definition(definition) if definition.indices().is_empty() => {
                    self.declare_entity(Origin::Definition(definition), scope)?;
                }
                _ => self.declare_expansion(declaration, scope)?,
            }
        }
        Ok(())
    }

    pub fn declare_entity(&mut self, origin: Origin<'a>, scope: ScopeId) -> Lowered<()> {
        let entity = self.bind_entity(origin, scope)?;
        self.scopes[scope].items.extend(entity.map(|entity| Item::Step(Step::Entity(entity))));
        Ok(())
    }

    /// `None` if the name is taken.
    fn bind_entity(&mut self, origin: Origin<'a>, scope: ScopeId) -> Lowered<Option<EntityId>> {
        if self.is_taken(origin.word(), scope) {
            return Ok(None);
        }
        let entity = self.new_entity(origin, scope, &[])?;
        self.scopes[scope].names.insert(&origin.word().text, Binding::Entity(entity));
        Ok(Some(entity))
    }

    fn declare_expansion(&mut self, declaration: &'a Declaration, scope: ScopeId) -> Lowered<()> {
        let expansion = self.scopes.expansions.len();
        self.scopes.expansions.push(Expansion { declaration, scope, progress: Progress::Waiting });
        self.scopes[scope].items.push(Item::Expansion(expansion));
        for definition in declaration.shared_definitions() {
            self.spend(10)?;
            let word = &definition.head.name;
            if let Some(&Binding::Family(family)) = self.scopes[scope].names.get(word.text.as_str()) {
                self.scopes.families[family].pending.push(expansion);
            } else if !self.is_taken(word, scope) {
                let family =
                    Family { word, members: BTreeMap::new(), pending: vec![expansion], failure: None };
                self.scopes.families.push(family);
                let binding = Binding::Family(self.scopes.families.len() - 1);
                self.scopes[scope].names.insert(&word.text, binding);
            }
        }
        Ok(())
    }

    fn is_taken(&mut self, word: &Word, scope: ScopeId) -> bool {
        let first = match self.scopes[scope].names.get(word.text.as_str()) {
            Some(Binding::Entity(entity)) => self.scopes.entities[*entity].origin.word().span,
            Some(Binding::Family(family)) => self.scopes.families[*family].word.span,
            _ => return false,
        };
        let reported = self.report(duplicate(&word.text, word.span, first));
        // Its uses may mean either of the two, so nothing can be said about them.
        if let Some(&Binding::Entity(entity)) = self.scopes[scope].names.get(word.text.as_str()) {
            self.scopes.entities[entity].progress = Progress::Done(Err(reported));
        }
        true
    }

    fn new_entity(&mut self, origin: Origin<'a>, scope: ScopeId, indices: &[i64]) -> Lowered<EntityId> {
        let name = indexed_name(&format!("{}{}", self.scopes[scope].prefix, origin.word().text), indices);
        self.count_declarations(1, name.len())?;
        self.scopes.entities.push(Entity { origin, scope, name, progress: Progress::Waiting });
        Ok(self.scopes.entities.len() - 1)
    }

    /// Accounts for declarations that each hold so many bytes of text.
    pub fn count_declarations(&mut self, count: usize, bytes: usize) -> Lowered<()> {
        self.scopes.declared = self.scopes.declared.saturating_add(count);
        if self.scopes.declared > MAX_DECLARATIONS {
            let cause = format!("takes the model past {MAX_DECLARATIONS} declarations");
            return self
                .stop(&cause, "use shorter loops and arrays, or count alike things as tokens in one place");
        }
        self.spend(count.saturating_mul(1 + bytes / 8))
    }

    /// Makes a family's members known, as far as that does not wait for the caller.
    pub fn complete(&mut self, family: FamilyId) {
        for expansion in std::mem::take(&mut self.scopes.families[family].pending) {
            self.expand(expansion);
        }
    }

    fn expand(&mut self, expansion: ExpansionId) {
        let Expansion { declaration, scope, progress: Progress::Waiting } = self.scopes.expansions[expansion]
        else {
            return;
        };
        self.scopes.expansions[expansion].progress = Progress::Running;
        let mut items = Vec::new();
        if let Err(reported) = self.nested(|this| this.unfold(declaration, scope, scope, &mut items)) {
            for definition in declaration.shared_definitions() {
                if let Some(&Binding::Family(family)) =
                    self.scopes[scope].names.get(definition.head.name.text.as_str())
                {
                    self.scopes.families[family].failure = Some(reported);
                }
            }
        }
        self.scopes.expansions[expansion].progress = Progress::Done(items);
    }

    /// `home` is the file or instance whose names the declaration adds to.
    fn unfold(
        &mut self,
        declaration: &'a Declaration,
        scope: ScopeId,
        home: ScopeId,
        items: &mut Vec<Item<'a>>,
    ) -> Lowered<()> {
        match declaration {
            Declaration::Statement(statement, span) => {
                self.count_declarations(1, 0)?;
                items.push(Item::Step(Step::Statement(statement, *span, scope)));
            }
            Declaration::Definition(definition) => items.extend(self.add_member(definition, scope, home)?),
            Declaration::For(binder, body, span) => {
                self.within(span.to(binder.values.span), scope, |this| {
                    for value in this.elements_of(&binder.values, scope)? {
                        this.spend(20)?;
                        let pass = this.scopes.child(scope);
                        this.scopes[pass].names.insert(&binder.name.text, Binding::Value(value));
                        this.nested(|this| this.unfold_body(body, pass, home, items))?;
                    }
                    Ok(())
                })?
            }
        }
        Ok(())
    }

    fn unfold_body(
        &mut self,
        body: &'a [Declaration],
        pass: ScopeId,
        home: ScopeId,
        items: &mut Vec<Item<'a>>,
    ) -> Lowered<()> {
        for local in body.iter().filter_map(Declaration::as_local) {
            let entity = self.bind_entity(Origin::Definition(local), pass)?;
            items.extend(entity.map(|entity| Item::Step(Step::Entity(entity))));
        }
        let mut shared = body.iter().filter(|declaration| declaration.as_local().is_none());
        shared.try_for_each(|declaration| self.unfold(declaration, pass, home, items))
    }

    fn add_member(
        &mut self,
        definition: &'a Definition,
        scope: ScopeId,
        home: ScopeId,
    ) -> Lowered<Option<Item<'a>>> {
        let word = &definition.head.name;
        let Some(&Binding::Family(family)) = self.scopes[home].names.get(word.text.as_str()) else {
            return Ok(None);
        };
        let indices = self.indices(definition.indices(), scope)?;
        if let Some(&first) = self.scopes.families[family].members.get(&indices) {
            let first = &self.scopes.entities[first];
            let mistake = match first.origin.word().span {
                span if span == word.span => repeated_by_loop(definition, &first.name),
                span => duplicate(&first.name, word.span, span),
            };
            return self.fail(mistake);
        }
        let entity = self.new_entity(Origin::Definition(definition), scope, &indices)?;
        self.scopes.families[family].members.insert(indices, entity);
        Ok(Some(Item::Step(Step::Entity(entity))))
    }

    pub fn indices(&mut self, indices: &'a [Expression], scope: ScopeId) -> Lowered<Vec<i64>> {
        indices.iter().map(|index| self.integer(index, scope, "an index")).collect()
    }

    /// Visits the flat model's declarations in the order of writing, expanding the loops that are `wanted`.
    pub fn walk(
        &mut self,
        scope: ScopeId,
        wanted: fn(&Declaration) -> bool,
        visit: &mut dyn FnMut(&mut Self, Step<'a>),
    ) {
        self.walk_items(self.scopes[scope].items.clone(), wanted, visit);
    }

    fn walk_items(
        &mut self,
        items: Vec<Item<'a>>,
        wanted: fn(&Declaration) -> bool,
        visit: &mut dyn FnMut(&mut Self, Step<'a>),
    ) {
        if self.spend(items.len()).is_err() {
            return;
        }
        for item in items {
            match item {
                Item::Step(step) => {
                    visit(self, step);
                    if let Some(instance) = self.instance_made_by(step) {
                        self.walk(instance, wanted, visit);
                    }
                }
                Item::Expansion(expansion) if wanted(self.scopes.expansions[expansion].declaration) => {
                    self.expand(expansion);
                    if let Progress::Done(items) = &self.scopes.expansions[expansion].progress {
                        self.walk_items(items.clone(), wanted, visit);
                    }
                }
                Item::Expansion(_) => {}
            }
        }
    }
}

fn repeated_by_loop(definition: &Definition, name: &str) -> Diagnostic {
    let (keyword, word) = (&definition.keyword.text, &definition.head.name);
    let help = match definition.body {
        Body::Place(_) | Body::Var { .. } | Body::Symbol(_) => {
            format!("declare them all before the loop, with their number: `{keyword} {}[3]`", word.text)
        }
        _ => format!("give each its own index, as in `{keyword} {}[i]`", word.text),
    };
    Diagnostic::new(Code::Duplicate, word.span, format!("the loop declares `{name}` more than once"))
        .help(help)
}
