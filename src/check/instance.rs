//! Instances of components.

use super::arguments::Call;
use super::checker::{Checker, Lowered};
use super::scope::{Entity, EntityId, MODEL, Origin, ScopeId, Step};
use super::value::Value;
use crate::net::Name;
use crate::syntax::{Body, Declaration, Definition, Expression, Form};

/// Instances within instances.
const MAX_INSTANCE_DEPTH: usize = 32;

impl<'a> Checker<'a> {
    pub fn define_instance(&mut self, value: &'a Expression, name: &Name, scope: ScopeId) -> Lowered<Value> {
        let (callee, arguments) = match &value.form {
            Form::Call(callee, arguments) => (&**callee, &arguments[..]),
            _ => (value, &[][..]),
        };
        let found = self.evaluate(callee, scope)?;
        let Value::Component(component) = found else {
            return self.fail(self.mismatch(&found, callee.span, "a component"));
        };
        let Entity {
            origin: Origin::Definition(Definition { body: Body::Component(parameters, body), .. }),
            scope: home,
            ..
        } = self.scopes.entities[component]
        else {
            unreachable!("only `component` makes a component")
        };
        let given = self.match_parameters(
            Call { name: self.text(callee.span), arguments, span: value.span },
            parameters,
        )?;
        let inner = self.instance_scope(component, home, name, scope)?;
        for (parameter, (value, is_default)) in parameters.iter().zip(given) {
            self.declare_entity(
                Origin::Argument(parameter, value, if is_default { inner } else { scope }),
                inner,
            )?;
        }
        self.declare(body, inner)?;
        Ok(Value::Instance(inner))
    }

    /// It sees the names around its component, which is declared in `home`.
    fn instance_scope(
        &mut self,
        component: EntityId,
        home: ScopeId,
        name: &Name,
        outer: ScopeId,
    ) -> Lowered<ScopeId> {
        let level = self.scopes[outer].level + 1;
        if level > MAX_INSTANCE_DEPTH {
            let cause = format!("lies within more than {MAX_INSTANCE_DEPTH} instances");
            return self.stop(&cause, "a component cannot hold an instance of itself without end");
        }
        self.spend(20)?;
        let instance = if self.sources.is_built_in(name.span.file) {
            self.scopes[outer].instance
        } else {
            Some(name.span)
        };
        let inner = self.scopes.child(home);
        let scope = &mut self.scopes[inner];
        (scope.prefix, scope.instance, scope.component, scope.level) =
            (format!("{name}.").into(), instance, Some(component), level);
        Ok(inner)
    }

    pub fn instances_of(&mut self, component: EntityId) -> Vec<Value> {
        let makes_instances = |declaration: &Declaration| {
            declaration
                .shared_definitions()
                .iter()
                .any(|definition| matches!(definition.body, Body::Instance(_)))
        };
        let mut instances = Vec::new();
        self.walk(MODEL, makes_instances, &mut |this, step| {
            let instance =
                this.instance_made_by(step).filter(|&scope| this.scopes[scope].component == Some(component));
            instances.extend(instance.map(Value::Instance));
        });
        instances
    }

    pub fn instance_made_by(&mut self, step: Step) -> Option<ScopeId> {
        let Step::Entity(entity) = step else { return None };
        let Origin::Definition(Definition { body: Body::Instance(_), .. }) =
            self.scopes.entities[entity].origin
        else {
            return None;
        };
        match self.force(entity) {
            Ok(Value::Instance(scope)) => Some(scope),
            _ => None,
        }
    }
}
