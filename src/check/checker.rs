//! The state of one check: what is built so far, what went wrong, and how much work is left.

use super::index::Summary;
use super::scope::{ScopeId, Scopes};
use super::setting::Settings;
use super::sources::Sources;
use super::{Quantity, Test};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::net::{ColumnId, Event, Measure, Net};
use foldhash::{HashMap, HashSet};

/// Steps of evaluation and nodes of expressions, over the whole model.
const MAX_WORK: usize = 20_000_000;
/// Expressions and definitions that wait for each other's value.
const MAX_DEPTH: usize = 300;

/// Proof that an error was reported, so that whatever depends on it can fail in silence.
#[derive(Clone, Copy, Debug)]
pub struct Reported(());

pub type Lowered<T> = Result<T, Reported>;

pub struct Checker<'a> {
    pub sources: &'a Sources,
    pub net: Net,
    pub tests: Vec<Test>,
    pub diagnostics: Vec<Diagnostic>,
    /// What is known of a definition's value, by the span of its name.
    pub summaries: HashMap<Span, Summary>,
    pub scopes: Scopes<'a>,
    pub settings: Settings<'a>,
    pub param_values: Vec<f64>,
    /// For each var, whether it has a `rate`.
    pub flowing: Vec<bool>,
    /// Whether each column is read by `observe`, and not by `with`.
    pub columns: HashMap<String, (ColumnId, bool)>,
    /// What [`Leaf::Measure`](crate::expr::Leaf::Measure) stands for, until a sensor takes its own.
    pub measures: Vec<Measure>,
    /// Each `t emits S`, to be checked once all transitions are known.
    pub events: Vec<(Event, Span)>,
    /// The results that a test reads; set only within `expect`.
    pub quantities: Option<Vec<(Quantity, String)>>,
    site: Site,
    reported: HashSet<(Code, Span)>,
    work: usize,
    depth: usize,
    /// Set once a limit is passed, after which nothing more is done or said.
    stopped: Option<Reported>,
}

/// Where the checker is.
#[derive(Clone, Copy, Default)]
struct Site {
    declaration: Span,
    /// The user's instance that the declaration belongs to.
    instance: Option<Span>,
}

impl<'a> Checker<'a> {
    pub fn new(sources: &'a Sources) -> Checker<'a> {
        Checker {
            sources,
            net: Net::default(),
            tests: Vec::new(),
            diagnostics: Vec::new(),
            summaries: HashMap::default(),
            scopes: Scopes::new(),
            settings: Settings::default(),
            param_values: Vec::new(),
            flowing: Vec::new(),
            columns: HashMap::default(),
            measures: Vec::new(),
            events: Vec::new(),
            quantities: None,
            site: Site::default(),
            reported: HashSet::default(),
            work: 0,
            depth: 0,
            stopped: None,
        }
    }

    pub fn report(&mut self, mut diagnostic: Diagnostic) -> Reported {
        if let Some(instance) = self.site.instance.filter(|_| self.sources.is_built_in(diagnostic.span.file))
        {
            let inside = std::mem::replace(&mut diagnostic.span, instance);
            diagnostic = Diagnostic { edit: None, ..diagnostic }.related(inside, "in the library");
        }
        if self.stopped.is_none() && self.reported.insert((diagnostic.code, diagnostic.span)) {
            self.diagnostics.push(diagnostic);
        }
        Reported(())
    }

    pub fn fail<T>(&mut self, diagnostic: Diagnostic) -> Lowered<T> {
        Err(self.report(diagnostic))
    }

    /// The user's own words at a span, shortened to fit a message.
    pub fn quote(&self, span: Span) -> String {
        const LONGEST: usize = 60;
        let text = self.text(span);
        let start = text.char_indices().nth(LONGEST).map_or(text, |(at, _)| &text[..at]);
        let words: Vec<&str> = start.split_whitespace().chain((start != text).then_some("...")).collect();
        words.join(" ")
    }

    pub fn text(&self, span: Span) -> &'a str {
        self.sources.files.snippet(span)
    }

    /// Does work on behalf of a declaration, which is named if the work passes a limit.
    pub fn within<T>(&mut self, declaration: Span, scope: ScopeId, work: impl FnOnce(&mut Self) -> T) -> T {
        let site = Site { declaration, instance: self.scopes[scope].instance };
        let outer = std::mem::replace(&mut self.site, site);
        let result = work(self);
        self.site = outer;
        result
    }

    pub fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> Lowered<T>) -> Lowered<T> {
        self.spend(1)?;
        if self.depth >= MAX_DEPTH {
            let cause = format!("needs more than {MAX_DEPTH} nested steps to evaluate");
            return self
                .stop(&cause, "put long chains of definitions in order, each after those that it reads");
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        result
    }

    pub fn spend(&mut self, work: usize) -> Lowered<()> {
        self.work = self.work.saturating_add(work);
        match self.stopped {
            Some(reported) => Err(reported),
            None if self.work <= MAX_WORK => Ok(()),
            None => {
                let cause =
                    format!("takes the expansion of the model past {} million steps", MAX_WORK / 1_000_000);
                self.stop(&cause, "use shorter loops and arrays, or fewer instances")
            }
        }
    }

    /// Ends the check at a limit.
    pub fn stop<T>(&mut self, cause: &str, help: &str) -> Lowered<T> {
        let span = self.site.declaration;
        let reported = self
            .report(Diagnostic::new(Code::Limit, span, format!("`{}` {cause}", self.quote(span))).help(help));
        self.stopped = Some(reported);
        Err(reported)
    }
}

/// Like `collect`, but goes on after an error so that the later ones are reported too.
pub fn all<T>(results: impl IntoIterator<Item = Lowered<T>>) -> Lowered<Vec<T>> {
    results.into_iter().collect::<Vec<_>>().into_iter().collect()
}
