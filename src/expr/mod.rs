//! Checked expressions. Types and units are gone by now: every value is an `f64`, a truth is 1 or 0,
//! and a symbol is its index.

mod bound;
mod operator;
mod program;
mod table;

pub use bound::{Bound, is_monotone};
pub use operator::{Binary, Unary};
pub use program::{Program, Registers};
use std::sync::Arc;
pub use table::Table;

/// An expression with `const`s, `let`s and functions expanded. The constructors fold constants.
#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    Number(f64),
    Leaf(Leaf),
    Unary(Unary, Arc<Expr>),
    Binary(Binary, Arc<[Expr; 2]>),
    /// Condition, value if true, value if false.
    If(Arc<[Expr; 3]>),
    Lookup(Arc<Table>, Arc<Expr>),
}

/// A value that an expression reads. Indices point into the net's lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Leaf {
    Param(usize),
    Place(usize),
    /// A place as it was at the reading before; only in an `observe`.
    Previous(usize),
    Var(usize),
    Input(usize),
    Now,
    /// One of a sensor's measures; only in that sensor's formula.
    Measure(usize),
}

/// The values of the leaves. Whatever an expression does not read may be left empty.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scope<'a> {
    pub params: &'a [f64],
    pub marking: &'a [u32],
    /// The marking at the reading before. If it is empty, nothing has changed since.
    pub previous: &'a [u32],
    pub vars: &'a [f64],
    pub inputs: &'a [f64],
    pub now: f64,
    pub measures: &'a [f64],
}

impl Leaf {
    /// Whether it can change between firings and rows.
    pub fn flows(self) -> bool {
        matches!(self, Leaf::Var(_) | Leaf::Now)
    }

    /// The place that it reads, as it is or as it was.
    pub fn place(self) -> Option<usize> {
        match self {
            Leaf::Place(place) | Leaf::Previous(place) => Some(place),
            _ => None,
        }
    }
}

impl Scope<'_> {
    #[inline]
    pub fn get(&self, leaf: Leaf) -> f64 {
        match leaf {
            Leaf::Param(index) => self.params[index],
            Leaf::Place(index) => f64::from(self.marking[index]),
            Leaf::Previous(index) => f64::from(*self.previous.get(index).unwrap_or(&self.marking[index])),
            Leaf::Var(index) => self.vars[index],
            Leaf::Input(index) => self.inputs[index],
            Leaf::Now => self.now,
            Leaf::Measure(index) => self.measures[index],
        }
    }
}

impl Expr {
    pub const TRUE: Expr = Expr::Number(1.0);

    pub fn unary(op: Unary, operand: Expr) -> Expr {
        match operand {
            Expr::Number(x) => Expr::Number(op.apply(x)),
            _ => Expr::Unary(op, Arc::new(operand)),
        }
    }

    pub fn binary(op: Binary, left: Expr, right: Expr) -> Expr {
        use Binary::{Add, And, Div, Mul, Or, Sub};
        match (op, left.as_number(), right.as_number()) {
            (_, Some(x), Some(y)) => Expr::Number(op.apply(x, y)),
            (And | Mul, Some(0.0), _) | (And | Mul, _, Some(0.0)) => Expr::Number(0.0),
            (Or, Some(x), _) | (Or, _, Some(x)) if x != 0.0 => Expr::TRUE,
            (Add, Some(0.0), _) | (Mul, Some(1.0), _) => right,
            (Add | Sub, _, Some(0.0)) | (Mul | Div, _, Some(1.0)) => left,
            _ => Expr::Binary(op, Arc::new([left, right])),
        }
    }

    pub fn choose(condition: Expr, then: Expr, otherwise: Expr) -> Expr {
        match condition.as_number() {
            Some(0.0) => otherwise,
            Some(_) => then,
            None => Expr::If(Arc::new([condition, then, otherwise])),
        }
    }

    pub fn lookup(table: Arc<Table>, argument: Expr) -> Expr {
        match argument {
            Expr::Number(x) => Expr::Number(table.at(x)),
            _ => Expr::Lookup(table, Arc::new(argument)),
        }
    }

    pub fn as_number(&self) -> Option<f64> {
        match self {
            Expr::Number(x) => Some(*x),
            _ => None,
        }
    }

    /// Most guards, weights and operands are a number or a place, which take no call.
    #[inline(always)]
    pub fn eval(&self, scope: &Scope) -> f64 {
        match self {
            Expr::Number(x) => *x,
            Expr::Leaf(Leaf::Place(place)) => scope.get(Leaf::Place(*place)),
            _ => self.eval_any(scope),
        }
    }

    fn eval_any(&self, scope: &Scope) -> f64 {
        match self {
            Expr::Number(x) => *x,
            Expr::Leaf(leaf) => scope.get(*leaf),
            Expr::Unary(op, operand) => op.apply(operand.eval(scope)),
            Expr::Binary(op, operands) => op.apply(operands[0].eval(scope), operands[1].eval(scope)),
            Expr::If(parts) => parts[if parts[0].holds(scope) { 1 } else { 2 }].eval(scope),
            Expr::Lookup(table, argument) => table.at(argument.eval(scope)),
        }
    }

    /// Evaluates a condition.
    #[inline]
    pub fn holds(&self, scope: &Scope) -> bool {
        self.eval(scope) != 0.0
    }

    /// Replaces the leaves for which `replacement` has an answer, and folds the result.
    pub fn substitute(&self, replacement: &impl Fn(Leaf) -> Option<Expr>) -> Expr {
        let inner = |expr: &Expr| expr.substitute(replacement);
        match self {
            Expr::Number(_) => self.clone(),
            Expr::Leaf(leaf) => replacement(*leaf).unwrap_or_else(|| self.clone()),
            Expr::Unary(op, operand) => Expr::unary(*op, inner(operand)),
            Expr::Binary(op, operands) => Expr::binary(*op, inner(&operands[0]), inner(&operands[1])),
            Expr::If(parts) => Expr::choose(inner(&parts[0]), inner(&parts[1]), inner(&parts[2])),
            Expr::Lookup(table, argument) => Expr::lookup(table.clone(), inner(argument)),
        }
    }

    pub fn children(&self) -> &[Expr] {
        match self {
            Expr::Number(_) | Expr::Leaf(_) => &[],
            Expr::Unary(_, operand) | Expr::Lookup(_, operand) => std::slice::from_ref(operand),
            Expr::Binary(_, operands) => &operands[..],
            Expr::If(parts) => &parts[..],
        }
    }

    pub fn for_each_leaf(&self, visit: &mut impl FnMut(Leaf)) {
        match self {
            Expr::Leaf(leaf) => visit(*leaf),
            _ => self.children().iter().for_each(|child| child.for_each_leaf(visit)),
        }
    }

    /// Whether it is a straight line in whatever `varies` finds in an expression.
    pub fn is_affine(&self, varies: &impl Fn(&Expr) -> bool) -> bool {
        let affine = |part: &Expr| part.is_affine(varies);
        match (self, self.children()) {
            (Expr::Leaf(_), _) => true,
            (Expr::Unary(Unary::Neg, _) | Expr::Binary(Binary::Add | Binary::Sub, _), parts) => {
                parts.iter().all(affine)
            }
            (Expr::Binary(Binary::Mul, _), [factor, other]) if !varies(factor) => affine(other),
            (Expr::Binary(Binary::Mul | Binary::Div, _), [other, factor]) if !varies(factor) => affine(other),
            (Expr::If(_), [condition, arms @ ..]) if !varies(condition) => arms.iter().all(affine),
            _ => !varies(self),
        }
    }

    /// Whether it only adds and multiplies whatever `varies` finds in an expression.
    pub fn is_polynomial(&self, varies: &impl Fn(&Expr) -> bool) -> bool {
        let polynomial = |part: &Expr| part.is_polynomial(varies);
        match (self, self.children()) {
            (Expr::Leaf(_), _) => true,
            (
                Expr::Unary(Unary::Neg, _) | Expr::Binary(Binary::Add | Binary::Sub | Binary::Mul, _),
                parts,
            ) => parts.iter().all(polynomial),
            (Expr::Binary(Binary::Div, _), [other, divisor]) if !varies(divisor) => polynomial(other),
            (Expr::Binary(Binary::Pow, _), [base, Expr::Number(2.0 | 3.0)]) => polynomial(base),
            (Expr::If(_), [condition, arms @ ..]) if !varies(condition) => arms.iter().all(polynomial),
            _ => !varies(self),
        }
    }

    /// Whether it reads nothing but params, and so keeps its value throughout a run.
    pub fn is_fixed(&self) -> bool {
        !self.reads(&|leaf| !matches!(leaf, Leaf::Param(_)))
    }

    /// Whether any leaf is `wanted`.
    pub fn reads(&self, wanted: &impl Fn(Leaf) -> bool) -> bool {
        match self {
            Expr::Leaf(leaf) => wanted(*leaf),
            _ => self.children().iter().any(|child| child.reads(wanted)),
        }
    }
}
