//! Finding the sums over parts in an expression, so that a change in one part costs one subtraction.

use crate::expr::{Binary, Expr, Leaf, Unary};
use crate::ir::Part;

/// Sums with one term for each part.
pub struct Totals {
    /// For each place, its part.
    owners: Vec<usize>,
    parts: usize,
    /// For each total, each part's term.
    pub terms: Vec<Vec<Expr>>,
}

impl Totals {
    pub fn new(places: usize, parts: &[Part]) -> Totals {
        let mut owners = vec![0; places];
        for (index, part) in parts.iter().enumerate() {
            part.places.iter().for_each(|&place| owners[place] = index);
        }
        Totals { owners, parts: parts.len(), terms: Vec::new() }
    }

    /// The same expression with no places in it. It reads each total as the var of that number.
    pub fn rewrite(&mut self, expr: &Expr) -> Expr {
        let mut own = vec![Expr::Number(0.0); self.parts];
        let rest = self.separate(expr, 1.0, &mut own);
        if own.iter().all(|term| term.as_number().is_some()) {
            return rest;
        }
        let total = self.terms.iter().position(|known| *known == own).unwrap_or_else(|| {
            self.terms.push(own);
            self.terms.len() - 1
        });
        Expr::binary(Binary::Add, Expr::Leaf(Leaf::Var(total)), rest)
    }

    /// Adds the terms that read one part to that part's `own`, and returns the sum of the others.
    fn separate(&mut self, expr: &Expr, factor: f64, own: &mut [Expr]) -> Expr {
        let scaled = |term: Expr| Expr::binary(Binary::Mul, Expr::Number(factor), term);
        let mut read = Vec::new();
        expr.for_each_leaf(&mut |leaf| read.extend(leaf.place().map(|place| self.owners[place])));
        read.dedup();
        match (expr, &read[..]) {
            (_, []) => scaled(expr.clone()),
            (_, &[part]) => {
                own[part] = Expr::binary(Binary::Add, own[part].clone(), scaled(expr.clone()));
                Expr::Number(0.0)
            }
            (Expr::Unary(Unary::Neg, operand), _) => self.separate(operand, -factor, own),
            (Expr::Binary(operator, operands), _) => match (operator, &**operands) {
                (Binary::Add | Binary::Sub, [left, right]) => {
                    let sign = if *operator == Binary::Add { 1.0 } else { -1.0 };
                    let left = self.separate(left, factor, own);
                    Expr::binary(Binary::Add, left, self.separate(right, sign * factor, own))
                }
                (Binary::Mul, [Expr::Number(x), other] | [other, Expr::Number(x)]) => {
                    self.separate(other, factor * x, own)
                }
                (Binary::Div, [other, Expr::Number(x)]) => self.separate(other, factor / x, own),
                (_, [left, right]) => {
                    scaled(Expr::binary(*operator, self.rewrite(left), self.rewrite(right)))
                }
            },
            (Expr::Unary(operator, operand), _) => scaled(Expr::unary(*operator, self.rewrite(operand))),
            (Expr::Lookup(table, argument), _) => scaled(Expr::lookup(table.clone(), self.rewrite(argument))),
            (Expr::If(arms), _) => {
                let [condition, then, otherwise] = arms.each_ref().map(|arm| self.rewrite(arm));
                scaled(Expr::choose(condition, then, otherwise))
            }
            (Expr::Number(_) | Expr::Leaf(_), _) => unreachable!("a leaf reads one part at most"),
        }
    }
}
