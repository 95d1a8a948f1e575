//! What to say about a name that has no declaration.

use super::{Resolver, Role};
use crate::check::call::built_ins;
use crate::check::evaluate::unknown_name;
use crate::check::expectation::TOTALS;
use crate::check::index::Kind;
use crate::check::sources::LIBRARY;
use crate::diagnostic::{Code, Diagnostic, Span};

impl Resolver<'_> {
    pub(super) fn unknown_name(&self, name: &str, span: Span, role: Role) -> Diagnostic {
        let mistake = unknown_name(name, span);
        let declare = |line: String| {
            unknown_name(name, span).help(format!("add `{line}`")).edit(self.top, format!("{line}\n\n"))
        };
        let declared = self.frames.iter().flat_map(|frame| frame.names.keys().copied());
        let owner = self.index.names.iter().find(|named| named.text == name).and_then(|named| named.owner);
        let module = LIBRARY.iter().find(|(_, text)| text.contains(&format!("\ncomponent {name}(")));
        match (role, owner.map(|owner| &self.index.names[owner]), module) {
            (_, _, Some((module, _))) => declare(format!("use std.{module}")),
            (_, Some(owner), _) if owner.kind == Kind::Component => mistake.help(format!(
                "it is a part of `{}`; put an instance before it, as in `instance.{name}`",
                owner.text
            )),
            (Role::Function, ..) => match other_name(name) {
                Some(ours) => mistake.replace_with(ours),
                None => mistake
                    .help(format!("declare it with `fn {name}(x: real) = ...`"))
                    .suggest(name, declared.chain(built_ins())),
            },
            _ if built_ins().any(|built_in| built_in == name) => {
                Diagnostic::new(Code::UnknownName, span, format!("`{name}` lacks its arguments"))
                    .help(format!("call it, as in `{name}(...)`"))
            }
            (Role::Place, ..) => declare(format!("place {name}")).suggest(name, declared.chain(["none"])),
            (Role::Symbol, ..) => declare(format!("symbol {name}")).suggest(name, declared.chain(["silent"])),
            (Role::Param, ..) => {
                mistake.help(format!("declare it, as in `param {name}: real = 0.5`")).suggest(name, declared)
            }
            (Role::Expectation, ..) => mistake
                .help("name a sensor, `log_likelihood`, `rows` or `states`")
                .suggest(name, declared.chain(TOTALS.map(|(total, _)| total))),
            (Role::Component, ..) => mistake
                .help(format!("declare it with `component {name}() {{ ... }}`"))
                .suggest(name, declared),
            _ => mistake.suggest(name, declared.chain(["true", "false", "now", "none", "silent"])),
        }
    }
}

/// What this language calls a function that others know by this name.
fn other_name(name: &str) -> Option<&'static str> {
    Some(match name.to_lowercase().as_str() {
        "gaussian" | "gauss" | "norm" | "n" => "normal",
        "expon" | "expo" => "exponential",
        "deterministic" | "det" | "constant" | "dirac" => "fixed",
        "unif" | "u" => "uniform",
        "weib" => "weibull",
        "log" => "ln",
        _ => return None,
    })
}
