//! Finding the sums over parts in an expression, so that a change in one part costs one subtraction.

use crate::expr::{Binary, Expr, Leaf};
use crate::ir::{Part, summands};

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
            _ if summands(expr).is_some() => {
                let rests =
                    summands(expr).into_iter().flatten().map(|it| self.separate(it.1, factor * it.0, own));
                rests.fold(Expr::Number(0.0), |sum, rest| Expr::binary(Binary::Add, sum, rest))
            }
            (Expr::Binary(operator, operands), _) => {
                scaled(Expr::binary(*operator, self.rewrite(&operands[0]), self.rewrite(&operands[1])))
            }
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
