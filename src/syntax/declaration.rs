//! Pairs to declarations.

use super::grammar::{Builder, Pair, Parts, Rule};
use super::tree::*;
use std::sync::Arc;

impl Builder<'_> {
    /// The declarations of a file, a component or a loop.
    pub(super) fn block(&mut self, block: Pair) -> Vec<Declaration> {
        let start = self.span(&block);
        let mut declarations = Vec::new();
        let mut previous = None;
        for pair in block.into_inner() {
            let span = self.span(&pair);
            match pair.as_rule() {
                Rule::open_brace | Rule::close_brace | Rule::EOI => {}
                Rule::broken => self.report_broken(previous.take(), span),
                Rule::stray_brace => self.report_stray_brace(span),
                Rule::unclosed => self.report_unclosed(start),
                rule => {
                    let may_go_on = !self.text[..span.end].ends_with('}') || rule == Rule::transition;
                    previous = may_go_on.then_some(span);
                    self.declaration(pair, &mut declarations);
                }
            }
        }
        declarations
    }

    fn declaration(&mut self, pair: Pair, declarations: &mut Vec<Declaration>) {
        let (rule, span) = (pair.as_rule(), self.span(&pair));
        let doc = self.doc(span);
        let mut parts = Parts::of(pair);
        if let Some(binder) = parts.maybe(Rule::binder) {
            return declarations.push(Declaration::For(self.binder(binder), self.block(parts.one()), span));
        }
        let keyword = self.word(parts.one());
        if let Some(head) = parts.maybe(Rule::head) {
            let (head, body) = (self.head(head), self.body(rule, parts));
            return declarations.push(Declaration::Definition(Box::new(Definition {
                keyword,
                head,
                doc,
                body,
                span,
            })));
        }
        let item = match rule {
            Rule::places => Rule::place,
            Rule::symbols => Rule::symbol,
            _ => return declarations.push(Declaration::Statement(self.statement(rule, parts, doc), span)),
        };
        for pair in parts.all(item) {
            let span = self.span(&pair);
            let doc = Some(self.doc(span)).filter(|own| !own.is_empty()).unwrap_or_else(|| doc.clone());
            let mut parts = Parts::of(pair);
            let (head, body) = (self.head(parts.one()), self.body(item, parts));
            declarations.push(Declaration::Definition(Box::new(Definition {
                keyword: keyword.clone(),
                head,
                doc,
                body,
                span,
            })));
        }
    }

    fn head(&mut self, pair: Pair) -> Head {
        let mut parts = Parts::of(pair);
        let name = self.word(parts.one());
        Head { name, indices: parts.all(Rule::expression).map(|pair| self.expression(pair)).collect() }
    }

    fn body(&mut self, rule: Rule, mut parts: Parts) -> Body {
        let annotation = parts.maybe(Rule::colon).map(|_| self.type_name(parts.one()));
        match rule {
            Rule::constant => Body::Const(annotation, self.value(&mut parts)),
            Rule::alias => Body::Let(annotation, self.value(&mut parts)),
            Rule::param => Body::Param {
                annotation,
                value: self.value(&mut parts),
                bounds: self.next_expression(&mut parts),
            },
            Rule::input => Body::Input(annotation.expect("the grammar requires an input's type")),
            Rule::function => Body::Function(self.parameters(&mut parts), self.value(&mut parts)),
            Rule::table => Body::Table(self.branches(Parts::of(parts.get(Rule::choice)))),
            Rule::sensor => Body::Sensor(self.value(&mut parts)),
            Rule::instance => Body::Instance(self.value(&mut parts)),
            Rule::component => Body::Component(self.parameters(&mut parts), self.block(parts.one())),
            Rule::place => Body::Place(self.next_expression(&mut parts)),
            Rule::symbol => Body::Symbol(match parts.maybe(Rule::equals).map(|_| parts.one()) {
                None => Spelling::ItsName,
                Some(pair) if pair.as_rule() == Rule::k_else => Spelling::Else,
                Some(pair) => Spelling::Text(self.word(pair)),
            }),
            Rule::var => Body::Var {
                uncertain: parts.maybe(Rule::tilde).is_some(),
                start: self.value(&mut parts),
                rate: self.next_expression(&mut parts),
            },
            _ => Body::Transition(self.transition(parts)),
        }
    }

    /// The next expression, which the grammar promises.
    fn value(&mut self, parts: &mut Parts) -> Expression {
        self.expression(parts.get(Rule::expression))
    }

    fn type_name(&mut self, pair: Pair) -> TypeName {
        let span = self.span(&pair);
        let mut parts = Parts::of(pair);
        let name = self.word(parts.one());
        let lengths =
            parts.all(Rule::array_mark).map(|mark| self.next_expression(&mut Parts::of(mark))).collect();
        TypeName { name, lengths, span }
    }

    fn parameters(&mut self, parts: &mut Parts) -> Vec<Parameter> {
        let parameter = |pair: Pair| {
            let mut parts = Parts::of(pair);
            let name = self.word(parts.one());
            let annotation = self.type_name(parts.get(Rule::type_name));
            Parameter {
                doc: self.doc(name.span),
                name,
                annotation,
                default: self.next_expression(&mut parts),
            }
        };
        let list = parts.maybe(Rule::parameters);
        list.into_iter().flat_map(|list| Parts::of(list).all(Rule::parameter)).map(parameter).collect()
    }

    fn transition(&mut self, mut parts: Parts) -> Transition {
        let arcs = parts
            .maybe(Rule::arcs)
            .map(Parts::of)
            .map(|mut arcs| (self.value(&mut arcs), self.value(&mut arcs)));
        Transition { arcs, clauses: parts.all(Rule::clause).map(|pair| self.clause(pair)).collect() }
    }

    fn clause(&mut self, pair: Pair) -> (Word, Clause) {
        let mut parts = Parts::of(pair);
        let keyword = parts.one();
        let clause = match keyword.as_rule() {
            Rule::k_after => Clause::After(self.value(&mut parts)),
            Rule::k_on => Clause::On(self.value(&mut parts)),
            Rule::k_weight => Clause::Weight(self.value(&mut parts)),
            Rule::k_priority => Clause::Priority(self.value(&mut parts)),
            Rule::k_when => Clause::When(self.value(&mut parts)),
            Rule::k_emit => Clause::Emit(self.value(&mut parts)),
            Rule::k_race => Clause::Race { age: parts.maybe(Rule::k_age).is_some() },
            Rule::k_with => {
                Clause::With(parts.all(Rule::measurement).map(|pair| self.measurement(pair)).collect())
            }
            Rule::k_do => Clause::Do(parts.all(Rule::action).map(|pair| self.action(pair)).collect()),
            _ => Clause::Immediate,
        };
        (self.word(keyword), clause)
    }

    fn measurement(&mut self, pair: Pair) -> Measurement {
        let mut parts = Parts::of(pair);
        Measurement { column: self.head(parts.one()), law: self.value(&mut parts) }
    }

    fn drift(&mut self, pair: Pair) -> Drift {
        let mut parts = Parts::of(pair);
        let step = self.value(&mut parts);
        Drift { step, keep: parts.seek(Rule::expression).map(|pair| self.expression(pair)) }
    }

    fn action(&mut self, pair: Pair) -> Action {
        let mut parts = Parts::of(pair);
        let target = self.path(parts.get(Rule::path));
        let Some(assign) = parts.maybe(Rule::assign) else { return Action::Reset(target) };
        let operator = Operator::from_text(assign.as_str().trim_end_matches('='));
        Action::Assign { target, operator, value: self.value(&mut parts) }
    }

    fn statement(&mut self, rule: Rule, mut parts: Parts, doc: Arc<str>) -> Statement {
        match rule {
            Rule::time => Statement::Time(self.word(parts.get(Rule::name))),
            Rule::resolution => Statement::Resolution(self.value(&mut parts)),
            Rule::import => match parts.maybe(Rule::string) {
                Some(path) => Statement::UseFile(self.word(path)),
                None => Statement::UseLibrary(self.word(parts.one()), self.word(parts.one())),
            },
            Rule::observe => Statement::Observe {
                doc,
                measurement: self.measurement(parts.one()),
                drift: parts.maybe(Rule::drift).map(|pair| self.drift(pair)),
            },
            Rule::initial => match parts.one() {
                pair if pair.as_rule() == Rule::expression => Statement::InitialTokens(self.expression(pair)),
                pair if pair.as_rule() == Rule::k_age => Statement::InitialAges(self.settings(parts)),
                pair => Statement::InitialStart { steady: pair.as_rule() == Rule::k_steady },
            },
            Rule::scenario => Statement::Scenario {
                name: self.word(parts.one()),
                doc,
                prior: parts.maybe(Rule::k_prior).map(|_| self.value(&mut parts)),
                settings: self.settings(Parts::of(parts.one())),
            },
            Rule::log => {
                let lines = Parts::of(parts.one()).all(Rule::log_line);
                Statement::Log(lines.map(|line| (self.log_line(line.clone()), self.span(&line))).collect())
            }
            _ => {
                let name = self.word(parts.one());
                let lines = Parts::of(parts.one()).all(Rule::test_line);
                Statement::Test(
                    name,
                    lines.map(|line| (self.test_line(line.clone()), self.span(&line))).collect(),
                )
            }
        }
    }

    fn settings(&mut self, parts: Parts) -> Vec<Setting> {
        parts.all(Rule::setting).map(|pair| self.setting(pair)).collect()
    }

    pub(super) fn setting(&mut self, pair: Pair) -> Setting {
        let mut parts = Parts::of(pair);
        Setting { target: self.path(parts.one()), value: self.value(&mut parts) }
    }

    fn strings(&self, parts: Parts) -> Vec<Word> {
        parts.all(Rule::string).map(|pair| self.word(pair)).collect()
    }

    fn log_line(&mut self, pair: Pair) -> LogLine {
        let mut parts = Parts::of(pair);
        let first = parts.one();
        match first.as_rule() {
            Rule::k_time => LogLine::Time {
                header: parts.maybe(Rule::string).map(|pair| self.word(pair)),
                gaps: parts.maybe(Rule::k_gaps).is_some(),
                epoch: parts.seek(Rule::name).map(|pair| self.word(pair)),
            },
            Rule::k_symbol => LogLine::Symbol(self.word(parts.one())),
            Rule::k_by => LogLine::By(self.word(parts.one())),
            Rule::k_every => LogLine::EveryRow(self.path(parts.get(Rule::path))),
            Rule::k_where => LogLine::Where {
                header: self.word(parts.one()),
                equal: parts.one().as_str() == "==",
                text: self.word(parts.one()),
            },
            Rule::k_ignore => LogLine::Ignore(self.strings(parts)),
            Rule::path => LogLine::Header(self.path(first), self.word(parts.get(Rule::string))),
            first => LogLine::Stroke(self.stroke_line(first, parts)),
        }
    }

    fn stroke_line(&mut self, first: Rule, mut parts: Parts) -> StrokeLine {
        match first {
            Rule::k_stroke => StrokeLine::Coordinates(self.strings(parts)),
            Rule::k_resample => StrokeLine::Resample {
                pieces: self.value(&mut parts),
                timing: self.next_expression(&mut parts),
            },
            Rule::k_pauses => StrokeLine::Pauses(self.value(&mut parts)),
            Rule::k_normalise => {
                StrokeLine::Normalise(parts.all(Rule::name).map(|pair| self.word(pair)).collect())
            }
            _ => {
                StrokeLine::Typical { log_likelihood: self.value(&mut parts), spread: self.value(&mut parts) }
            }
        }
    }

    fn test_line(&mut self, pair: Pair) -> TestLine {
        let mut parts = Parts::of(pair);
        match parts.one().as_rule() {
            Rule::k_with => TestLine::With(self.settings(parts)),
            Rule::k_scenario => TestLine::Scenario(self.word(parts.one())),
            Rule::k_trace => TestLine::Trace(self.strings(parts)),
            Rule::k_simulate => TestLine::Simulate(self.test_options(parts)),
            Rule::k_expect => TestLine::Expect(self.value(&mut parts), self.next_expression(&mut parts)),
            _ => TestLine::Snapshot(self.word(parts.one()), self.test_options(parts)),
        }
    }

    fn test_options(&mut self, parts: Parts) -> Vec<(Word, Expression)> {
        let options = parts.all(Rule::test_option).map(Parts::of);
        options.map(|mut option| (self.word(option.one()), self.value(&mut option))).collect()
    }
}
