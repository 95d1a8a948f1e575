//! The syntax tree.

use crate::diagnostic::{Diagnostic, Span};
use std::sync::Arc;

/// All that was read from one file.
#[derive(Debug, Default)]
pub struct Tree {
    /// The `//!` comments.
    pub doc: String,
    pub declarations: Vec<Declaration>,
    pub comments: Vec<Span>,
    pub mistakes: Vec<Diagnostic>,
    /// The text around the mistakes. Nothing more should be said about it, or about the names in it.
    pub damaged: Vec<Span>,
}

/// A name, a keyword or the content of a string.
#[derive(Clone, Debug, Default)]
pub struct Word {
    pub text: String,
    pub span: Span,
}

#[derive(Debug)]
pub enum Declaration {
    Definition(Box<Definition>),
    For(Binder, Vec<Declaration>, Span),
    Statement(Statement, Span),
}

/// A declaration that gives something a name. `place a, b` makes two.
#[derive(Debug)]
pub struct Definition {
    pub keyword: Word,
    pub head: Head,
    /// The `///` comments, which the names of one `place` share.
    pub doc: Arc<str>,
    pub body: Body,
    pub span: Span,
}

/// A name with its sizes or indices.
#[derive(Debug)]
pub struct Head {
    pub name: Word,
    pub indices: Vec<Expression>,
}

#[derive(Debug)]
pub enum Body {
    Const(Option<TypeName>, Expression),
    Let(Option<TypeName>, Expression),
    Param { annotation: Option<TypeName>, value: Expression, bounds: Option<Expression> },
    Input(TypeName),
    Function(Vec<Parameter>, Expression),
    Table(Vec<Branch>),
    Symbol(Spelling),
    Place(Option<Expression>),
    Var { start: Expression, uncertain: bool, rate: Option<Expression> },
    Transition(Transition),
    Sensor(Expression),
    Component(Vec<Parameter>, Vec<Declaration>),
    Instance(Expression),
}

impl Definition {
    /// The brackets that say which member of a family this is.
    pub fn indices(&self) -> &[Expression] {
        match self.body {
            Body::Place(_) | Body::Var { .. } | Body::Symbol(_) => &[],
            _ => &self.head.indices,
        }
    }
}

#[derive(Debug)]
pub enum Spelling {
    ItsName,
    Text(Word),
    Else,
}

#[derive(Debug)]
pub struct TypeName {
    pub name: Word,
    /// One for each level of array, with its length if that is given.
    pub lengths: Vec<Option<Expression>>,
    pub span: Span,
}

#[derive(Debug)]
pub struct Parameter {
    pub name: Word,
    pub doc: Arc<str>,
    pub annotation: TypeName,
    pub default: Option<Expression>,
}

/// `for name in values`
#[derive(Debug)]
pub struct Binder {
    pub name: Word,
    pub values: Expression,
}

#[derive(Debug)]
pub struct Transition {
    pub arcs: Option<(Expression, Expression)>,
    /// Each with its keyword.
    pub clauses: Vec<(Word, Clause)>,
}

#[derive(Debug)]
pub enum Clause {
    After(Expression),
    Immediate,
    On(Expression),
    Weight(Expression),
    Priority(Expression),
    Race { age: bool },
    When(Expression),
    Emit(Expression),
    With(Vec<Measurement>),
    Do(Vec<Action>),
}

#[derive(Debug)]
pub struct Measurement {
    pub column: Head,
    pub law: Expression,
}

#[derive(Debug)]
pub struct Drift {
    pub step: Expression,
    pub keep: Option<Expression>,
}

#[derive(Debug)]
pub enum Action {
    /// `target = value`, or with an operator `target += value`.
    Assign {
        target: Expression,
        operator: Option<Operator>,
        value: Expression,
    },
    Reset(Expression),
}

/// A declaration that names nothing that an expression could read.
#[derive(Debug)]
pub enum Statement {
    Time(Word),
    Resolution(Expression),
    UseFile(Word),
    UseLibrary(Word, Word),
    InitialTokens(Expression),
    InitialStart { steady: bool },
    InitialAges(Vec<Setting>),
    Observe { doc: Arc<str>, measurement: Measurement, drift: Option<Drift> },
    Scenario { name: Word, doc: Arc<str>, prior: Option<Expression>, settings: Vec<Setting> },
    Log(Vec<(LogLine, Span)>),
    Test(Word, Vec<(TestLine, Span)>),
}

#[derive(Debug)]
pub struct Setting {
    pub target: Expression,
    pub value: Expression,
}

#[derive(Debug)]
pub enum LogLine {
    Time { header: Option<Word>, epoch: Option<Word>, gaps: bool },
    Symbol(Word),
    EveryRow(Expression),
    By(Word),
    Header(Expression, Word),
    Where { header: Word, equal: bool, text: Word },
    Ignore(Vec<Word>),
    Stroke(StrokeLine),
}

#[derive(Debug)]
pub enum StrokeLine {
    Coordinates(Vec<Word>),
    Resample { pieces: Expression, timing: Option<Expression> },
    Pauses(Expression),
    Normalise(Vec<Word>),
    Typical { log_likelihood: Expression, spread: Expression },
}

#[derive(Debug)]
pub enum TestLine {
    With(Vec<Setting>),
    Scenario(Word),
    Trace(Vec<Word>),
    Simulate(Vec<(Word, Expression)>),
    Expect(Expression, Option<Expression>),
    Snapshot(Word, Vec<(Word, Expression)>),
}

#[derive(Debug)]
pub struct Expression {
    pub form: Form,
    pub span: Span,
}

#[derive(Debug)]
pub enum Form {
    Number {
        value: f64,
        unit: Option<Word>,
    },
    Bool(bool),
    Now,
    None,
    Silent,
    Name(String),
    Negate(Box<Expression>),
    Not(Box<Expression>),
    /// Operators of one precedence in a row. A long sum is thus wide, and not deep.
    Chain(Box<Expression>, Vec<(Operator, Expression)>),
    Call(Box<Expression>, Vec<Argument>),
    Index(Box<Expression>, Box<Expression>),
    Member(Box<Expression>, Word),
    Array(Vec<Expression>),
    /// `value for i in a for j in b`
    Each(Box<Expression>, Vec<Binder>),
    Choice(Vec<Branch>),
    Mixture(Vec<Branch>),
    /// Conditions and values; no condition is `else`.
    Case(Vec<(Option<Expression>, Expression)>),
    /// What was nested too deeply to be read.
    Unread,
}

#[derive(Debug)]
pub struct Argument {
    pub label: Option<Word>,
    pub value: Expression,
}

/// `key: value`; no value is `else`.
#[derive(Debug)]
pub struct Branch {
    pub key: Expression,
    pub value: Option<Expression>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Emits,
    Range,
    Or,
    And,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Pow,
}
