//! `test` blocks.

use super::Overrides;
use super::checker::{Checker, Lowered, all};
use super::expectation::{Expectation, Quantity};
use super::lower::said_twice;
use super::scope::{MODEL, duplicate};
use super::value::Domain;
use crate::diagnostic::{Code, Diagnostic, Span, quoted_list};
use crate::syntax::{Expression, Statement, TestLine, Word};
use foldhash::HashMap;

/// What `snapshot` can keep.
const SNAPSHOTS: [(&str, Subject); 8] = [
    ("ir", Subject::StateSpace),
    ("run", Subject::OfTrace(Analysis::Run)),
    ("eval", Subject::OfTrace(Analysis::Eval)),
    ("decode", Subject::OfTrace(Analysis::Decode)),
    ("smooth", Subject::OfTrace(Analysis::Smooth)),
    ("filter", Subject::OfTrace(Analysis::Filter)),
    ("predict", Subject::OfTrace(Analysis::Predict)),
    ("simulate", Subject::Simulation),
];

#[derive(Clone, Debug, Default)]
pub struct Test {
    pub name: String,
    pub span: Span,
    pub overrides: Overrides,
    pub trace: Option<TestTrace>,
    /// What [`Leaf::Measure`](crate::expr::Leaf::Measure) stands for in the expectations, each with the words for it.
    pub quantities: Vec<(Quantity, String)>,
    pub expectations: Vec<Expectation>,
    pub snapshots: Vec<Snapshot>,
}

#[derive(Clone, Debug)]
pub enum TestTrace {
    /// Paths from the model's folder.
    Files(Vec<String>),
    Simulated(Run),
}

/// The options after `simulate` or `snapshot`.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub until: Option<f64>,
    pub every: Option<f64>,
    pub events: Option<u64>,
    pub seed: u64,
}

#[derive(Clone, Debug)]
pub struct Snapshot {
    pub subject: Subject,
    /// The subject with its options, as they are written.
    pub words: String,
    pub run: Run,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Subject {
    StateSpace,
    Simulation,
    OfTrace(Analysis),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Analysis {
    Run,
    Eval,
    Decode,
    Smooth,
    Filter,
    Predict,
}

impl Subject {
    /// A prediction can start from time 0.
    fn needs_trace(self) -> bool {
        matches!(self, Subject::OfTrace(analysis) if analysis != Analysis::Predict)
    }
}

impl<'a> Checker<'a> {
    pub fn lower_tests(&mut self) {
        let mut names: HashMap<&str, Span> = HashMap::default();
        for (statement, _) in self.sources.statements().filter(|(_, span)| span.file == 0) {
            let Statement::Test(name, lines) = statement else { continue };
            if let Some(first) = names.insert(&name.text, name.span) {
                self.report(duplicate(&name.text, name.span, first));
            }
            let mut test = Test { name: name.text.clone(), span: name.span, ..Test::default() };
            let lowered = all(lines.iter().map(|(line, span)| {
                self.within(*span, MODEL, |this| this.lower_test_line(&mut test, line, *span))
            }));
            if lowered.is_ok() {
                self.check_test(&test, lines);
            }
            self.tests.push(test);
        }
    }

    fn check_test(&mut self, test: &Test, lines: &[(TestLine, Span)]) {
        let mut traces =
            lines.iter().filter(|(line, _)| matches!(line, TestLine::Trace(_) | TestLine::Simulate(_)));
        let needs_trace = test.quantities.iter().any(|(quantity, _)| *quantity != Quantity::States)
            || test.snapshots.iter().any(|snapshot| snapshot.subject.needs_trace());
        let incomplete =
            |cause, help| Diagnostic::new(Code::Clauses, test.span, format!("this test {cause}")).help(help);
        self.report(match (traces.next(), traces.next()) {
            (Some((_, first)), Some((_, second))) => said_twice("the test's trace", *second, *first),
            (None, _) if needs_trace => {
                incomplete("has no trace", "add `trace \"log.csv\"` or `simulate until 1000`")
            }
            _ if test.expectations.is_empty() && test.snapshots.is_empty() => {
                incomplete("checks nothing", "add an `expect` or a `snapshot`")
            }
            _ => return,
        });
    }

    fn lower_test_line(&mut self, test: &mut Test, line: &'a TestLine, span: Span) -> Lowered<()> {
        match line {
            TestLine::With(settings) => {
                self.check_settings(settings);
                let texts = settings
                    .iter()
                    .map(|setting| self.text(setting.target.span.to(setting.value.span)).to_owned());
                test.overrides.settings.extend(texts);
            }
            TestLine::Scenario(name) => {
                self.require_scenario(name);
                test.overrides.scenario = Some(name.text.clone());
            }
            TestLine::Trace(paths) => {
                test.trace = Some(TestTrace::Files(paths.iter().map(|path| path.text.clone()).collect()))
            }
            TestLine::Simulate(options) => {
                test.trace = Some(TestTrace::Simulated(self.run_options("simulate", options, span)?))
            }
            TestLine::Snapshot(word, options) => {
                let snapshot = self.snapshot(word, options, span)?;
                test.snapshots.retain(|other| other.words != snapshot.words);
                test.snapshots.push(snapshot);
            }
            TestLine::Expect(value, range) => {
                self.quantities = Some(std::mem::take(&mut test.quantities));
                let condition = self.expectation(value, range.as_ref());
                test.quantities = self.quantities.take().unwrap_or_default();
                test.expectations.push(Expectation { condition: condition?, span });
            }
        }
        Ok(())
    }

    fn snapshot(&mut self, word: &Word, options: &'a [(Word, Expression)], span: Span) -> Lowered<Snapshot> {
        let Some((name, subject)) = SNAPSHOTS.into_iter().find(|(name, _)| *name == word.text) else {
            let (names, message) =
                (SNAPSHOTS.map(|(name, _)| name), format!("there is no snapshot of `{}`", word.text));
            let mistake = Diagnostic::new(Code::UnknownName, word.span, message);
            return self
                .fail(mistake.help(format!("use {}", quoted_list(names, "or"))).suggest(&word.text, names));
        };
        let words = self.text(word.span.to(span)).split_whitespace().collect::<Vec<_>>().join(" ");
        Ok(Snapshot { subject, words, run: self.run_options(name, options, span)? })
    }

    fn run_options(&mut self, analysis: &str, options: &'a [(Word, Expression)], span: Span) -> Lowered<Run> {
        let mut run = Run { until: None, every: None, events: None, seed: 1 };
        for (option, value) in options {
            let what = format!("`{}`", option.text);
            match option.text.as_str() {
                "until" => run.until = Some(self.constant(value, MODEL, Domain::Positive, 1, &what)?),
                "every" => run.every = Some(self.constant(value, MODEL, Domain::Positive, 1, &what)?),
                "events" => {
                    run.events = Some(self.constant(value, MODEL, Domain::Counting, 0, &what)? as u64)
                }
                _ => run.seed = self.integer(value, MODEL, &what)? as u64,
            }
        }
        if run.until.is_none() && (analysis == "predict" || analysis == "simulate" && run.events.is_none()) {
            return self.fail(
                Diagnostic::new(Code::Clauses, span, format!("`{analysis}` has no end"))
                    .help("add `until` and a time"),
            );
        }
        Ok(run)
    }
}
