//! Pairs to expressions, with the precedence of operators.

use super::grammar::{Builder, Pair, Parts, Rule, too_deep};
use super::{Argument, Binder, Branch, Expression, Form, MAX_NESTING, Operator};
use crate::diagnostic::Span;
use std::iter::Peekable;

/// An expression as the grammar gives it: prefixes, operands and operators in a row.
type Row = Peekable<std::vec::IntoIter<Item>>;

enum Item {
    Not(Span),
    Minus(Span),
    Operand(Expression),
    Operator(Operator),
}

const NOT_PRECEDENCE: u8 = 4;
const MINUS_PRECEDENCE: u8 = 8;

impl Operator {
    pub(super) fn from_text(text: &str) -> Option<Operator> {
        use Operator::*;
        Some(match text {
            "emits" => Emits,
            ".." => Range,
            "or" => Or,
            "and" => And,
            "==" => Eq,
            "!=" => Ne,
            "<" => Lt,
            "<=" => Le,
            ">" => Gt,
            ">=" => Ge,
            "+" => Add,
            "-" => Sub,
            "*" => Mul,
            "/" => Div,
            "%" => Rem,
            "^" => Pow,
            _ => return None,
        })
    }

    fn precedence(self) -> u8 {
        use Operator::*;
        match self {
            Emits => 0,
            Range => 1,
            Or => 2,
            And => 3,
            Eq | Ne | Lt | Le | Gt | Ge => 5,
            Add | Sub => 6,
            Mul | Div | Rem => 7,
            Pow => 9,
        }
    }
}

impl Builder<'_> {
    pub(super) fn expression(&mut self, pair: Pair) -> Expression {
        let mut items = Vec::new();
        for part in pair.into_inner() {
            match part.as_rule() {
                Rule::operator => items.extend(Operator::from_text(part.as_str()).map(Item::Operator)),
                _ => self.operand(part, &mut items),
            }
        }
        self.climb(&mut items.into_iter().peekable(), 0)
    }

    /// Reads on while the operators bind at least this tightly.
    fn climb(&mut self, row: &mut Row, loosest: u8) -> Expression {
        let mut left = self.prefixed(row);
        while let Some(level) = next_precedence(row).filter(|&level| level >= loosest) {
            let mut rest = Vec::new();
            while next_precedence(row) == Some(level) {
                if let Some(Item::Operator(operator)) = row.next() {
                    // `^` groups to the right.
                    let right = match operator {
                        Operator::Pow => self.nested(left.span, row, level),
                        _ => self.climb(row, level + 1),
                    };
                    rest.push((operator, right));
                }
            }
            let span = rest.last().map_or(left.span, |(_, last)| left.span.to(last.span));
            left = Expression { form: Form::Chain(Box::new(left), rest), span };
        }
        left
    }

    fn prefixed(&mut self, row: &mut Row) -> Expression {
        let (span, level, form): (_, _, fn(_) -> Form) = match row.next() {
            Some(Item::Operand(operand)) => return operand,
            Some(Item::Not(span)) => (span, NOT_PRECEDENCE, Form::Not),
            Some(Item::Minus(span)) => (span, MINUS_PRECEDENCE, Form::Negate),
            _ => unreachable!("the grammar puts an operand after every operator"),
        };
        let operand = self.nested(span, row, level);
        Expression { span: span.to(operand.span), form: form(Box::new(operand)) }
    }

    /// Nesting without brackets, which was not measured before parsing.
    fn nested(&mut self, span: Span, row: &mut Row, loosest: u8) -> Expression {
        if self.depth >= MAX_NESTING {
            row.for_each(drop);
            return self.unread(span);
        }
        self.depth += 1;
        let expression = self.climb(row, loosest);
        self.depth -= 1;
        expression
    }

    fn unread(&mut self, span: Span) -> Expression {
        self.tree.mistakes.push(too_deep(span));
        Expression { form: Form::Unread, span }
    }

    fn operand(&mut self, pair: Pair, items: &mut Vec<Item>) {
        let mut parts = pair.into_inner().peekable();
        while let Some(prefix) = parts.next_if(|part| part.as_rule() == Rule::prefix) {
            let span = self.span(&prefix);
            items.push(if prefix.as_str() == "-" { Item::Minus(span) } else { Item::Not(span) });
        }
        // The prefixes before an operand will stand above it in the tree.
        let above =
            items.iter().rev().take_while(|item| matches!(item, Item::Not(_) | Item::Minus(_))).count();
        let above = above.min(MAX_NESTING);
        self.depth += above;
        items.push(Item::Operand(self.suffixed(parts.collect())));
        self.depth -= above;
    }

    pub(super) fn path(&mut self, pair: Pair) -> Expression {
        self.suffixed(pair.into_inner().collect())
    }

    /// A primary expression with its calls, indices and members.
    fn suffixed(&mut self, parts: Vec<Pair>) -> Expression {
        let (levels, first) = (parts.len(), self.span(&parts[0]));
        if self.depth + levels > 2 * MAX_NESTING {
            return self.unread(first);
        }
        self.depth += levels;
        let mut parts = parts.into_iter();
        let primary = parts.next().map_or(Form::Unread, |primary| self.primary(primary));
        let expression = parts.fold(Expression { form: primary, span: first }, |base, suffix| Expression {
            span: first.to(self.span(&suffix)),
            form: self.suffix(Box::new(base), suffix),
        });
        self.depth -= levels;
        expression
    }

    fn suffix(&mut self, base: Box<Expression>, pair: Pair) -> Form {
        let rule = pair.as_rule();
        let mut parts = Parts::of(pair);
        match rule {
            Rule::index => Form::Index(base, Box::new(self.expression(parts.one()))),
            Rule::member => Form::Member(base, self.word(parts.one())),
            _ => Form::Call(base, parts.all(Rule::argument).map(|pair| self.argument(pair)).collect()),
        }
    }

    fn primary(&mut self, pair: Pair) -> Form {
        let (rule, text) = (pair.as_rule(), pair.as_str());
        let mut parts = Parts::of(pair);
        match rule {
            Rule::name => Form::Name(text.to_owned()),
            Rule::number => Form::Number {
                value: parts.one().as_str().replace('_', "").parse().expect("numerals are valid floats"),
                unit: parts.seek(Rule::unit).map(|unit| self.word(unit)),
            },
            // A chain of one keeps `x / (d)` apart from the unit in `x / d`.
            Rule::group => Form::Chain(Box::new(self.expression(parts.one())), Vec::new()),
            Rule::array => self.array(parts),
            Rule::choice => Form::Choice(self.branches(parts)),
            Rule::mixture => Form::Mixture(self.branches(Parts::of(parts.get(Rule::choice)))),
            Rule::case => {
                Form::Case(Parts::of(parts.get(Rule::arms)).all(Rule::arm).map(|arm| self.arm(arm)).collect())
            }
            _ => match text {
                "now" => Form::Now,
                "none" => Form::None,
                "silent" => Form::Silent,
                _ => Form::Bool(text == "true"),
            },
        }
    }

    fn array(&mut self, parts: Parts) -> Form {
        let mut elements: Vec<_> =
            parts.all(Rule::element).map(|pair| self.element(Parts::of(pair))).collect();
        match elements.as_slice() {
            [Expression { form: Form::Each(..), .. }] => elements.remove(0).form,
            _ => Form::Array(elements),
        }
    }

    fn argument(&mut self, pair: Pair) -> Argument {
        let mut parts = Parts::of(pair);
        let label = parts.maybe(Rule::label).map(|label| self.word(Parts::of(label).one()));
        Argument { label, value: self.element(parts) }
    }

    fn element(&mut self, mut parts: Parts) -> Expression {
        let value = self.expression(parts.one());
        let binders: Vec<_> = parts.all(Rule::binder).map(|pair| self.binder(pair)).collect();
        match binders.last() {
            None => value,
            Some(last) => Expression {
                span: value.span.to(last.values.span),
                form: Form::Each(Box::new(value), binders),
            },
        }
    }

    pub(super) fn binder(&mut self, pair: Pair) -> Binder {
        let mut parts = Parts::of(pair);
        Binder {
            name: self.word(parts.get(Rule::name)),
            values: self.expression(parts.get(Rule::expression)),
        }
    }

    pub(super) fn branches(&mut self, choice: Parts) -> Vec<Branch> {
        let branch = |pair: Pair| {
            let span = self.span(&pair);
            let mut parts = Parts::of(pair);
            Branch { key: self.expression(parts.one()), value: self.next_expression(&mut parts), span }
        };
        choice.all(Rule::branch).map(branch).collect()
    }

    fn arm(&mut self, pair: Pair) -> (Option<Expression>, Expression) {
        let mut parts = Parts::of(pair);
        let condition = parts.maybe(Rule::expression).map(|pair| self.expression(pair));
        (condition, self.expression(parts.get(Rule::expression)))
    }

    pub(super) fn next_expression(&mut self, parts: &mut Parts) -> Option<Expression> {
        parts.seek(Rule::expression).map(|pair| self.expression(pair))
    }
}

fn next_precedence(row: &mut Row) -> Option<u8> {
    match row.peek()? {
        Item::Operator(operator) => Some(operator.precedence()),
        _ => None,
    }
}
