//! Where each name is declared and used. It follows the text alone, so it is whole in a file with errors
//! and in a component that has no instance.

use super::unit::{Dimension, describe_power};
use super::value::{Scalar, Sort};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::law::Law;
use foldhash::HashMap;
use std::sync::Arc;

#[derive(Debug, Default)]
pub struct Index {
    pub names: Vec<Named>,
    /// Each use of a name, with its position in `names`.
    pub uses: Vec<(Span, usize)>,
    /// What is known of a value or of a transition's delay, by the span of its name or its text.
    pub values: HashMap<Span, Summary>,
}

#[derive(Debug)]
pub struct Named {
    pub text: String,
    pub kind: Kind,
    pub doc: Arc<str>,
    /// Of the name where it is first declared.
    pub span: Span,
    /// Of its whole declaration.
    pub declaration: Span,
    /// Where it can be used without an instance before it; `None` is everywhere.
    pub visible: Option<Span>,
    /// Whether the standard library declares it.
    pub built_in: bool,
    /// The component or function that it belongs to.
    pub owner: Option<usize>,
    /// The component that it is an instance of.
    pub component: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Const,
    Param,
    Input,
    Let,
    Function,
    Table,
    Symbol,
    Place,
    Var,
    Transition,
    Sensor,
    Component,
    Instance,
    /// Of a function or a component.
    Parameter,
    /// Of a `for`.
    Counter,
}

#[derive(Debug)]
pub enum Summary {
    /// Its type in words, and its value if that is known before a run.
    Number(String, Option<f64>),
    Law(Law),
}

impl Summary {
    pub(super) fn number(scalar: &Scalar, value: Option<f64>) -> Summary {
        let words = match (scalar.sort, scalar.dimension) {
            (Sort::Bool, _) => "a condition".to_owned(),
            (_, Dimension::Time(power)) => describe_power(power),
            (Sort::Int, _) => "a whole number".to_owned(),
            _ => "a number".to_owned(),
        };
        Summary::Number(words, value)
    }
}

impl Kind {
    /// The keyword that declares it, or else what it is called.
    pub fn word(self) -> &'static str {
        match self {
            Kind::Const => "const",
            Kind::Param => "param",
            Kind::Input => "input",
            Kind::Let => "let",
            Kind::Function => "fn",
            Kind::Table => "table",
            Kind::Symbol => "symbol",
            Kind::Place => "place",
            Kind::Var => "var",
            Kind::Transition => "transition",
            Kind::Sensor => "sensor",
            Kind::Component => "component",
            Kind::Instance => "instance",
            Kind::Parameter => "parameter",
            Kind::Counter => "counter",
        }
    }
}

impl Index {
    /// Each declaration and each use of a name, with its position in `names`.
    pub fn mentions(&self) -> impl Iterator<Item = (Span, usize)> {
        self.names.iter().map(|name| name.span).zip(0..).chain(self.uses.iter().copied())
    }

    /// The warnings for what the main file declares and nothing uses.
    pub(super) fn unused(&self) -> Vec<Diagnostic> {
        let mut used = vec![false; self.names.len()];
        for &(span, name) in &self.uses {
            used[name] |= !self.names[name].declaration.contains(span);
        }
        let unused = self
            .names
            .iter()
            .zip(used)
            .filter(|(name, used)| !used && name.span.file == 0 && !name.text.starts_with('_'));
        let mut warnings: Vec<_> = unused.filter_map(|(name, _)| name.warning()).collect();
        warnings.sort_by_key(|warning| warning.span);
        warnings
    }
}

impl Named {
    pub fn is_visible_at(&self, span: Span) -> bool {
        self.visible.is_none_or(|visible| visible.contains(span))
    }

    fn warning(&self) -> Option<Diagnostic> {
        let help = match self.kind {
            Kind::Transition | Kind::Sensor | Kind::Instance | Kind::Counter => return None,
            // `--show` may be its only reader.
            Kind::Let if !self.doc.is_empty() || self.owner.is_some() => return None,
            Kind::Let => "remove it, or give it a `///` comment if it is there for `--show`",
            Kind::Symbol => "emit it; to skip its rows instead, list it under `ignore` in the `log` block",
            Kind::Place => "put it on an arc, or remove it",
            _ => "use it, or remove it",
        };
        Some(Diagnostic::new(Code::Unused, self.span, format!("`{}` is never used", self.text)).help(help))
    }
}
