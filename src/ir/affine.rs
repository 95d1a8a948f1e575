//! Splitting an expression into a linear part and the rest.

use crate::expr::{Binary, Expr, Leaf, Unary};

/// `rest + Σ coefficient · leaf`, where `rest` reads none of the chosen leaves.
#[derive(Clone, Debug, PartialEq)]
pub struct Affine {
    pub terms: Vec<(Leaf, f64)>,
    pub rest: Expr,
}

impl Affine {
    /// `None` unless the `chosen` leaves occur only in sums, with numbers for coefficients.
    pub fn of(expr: &Expr, chosen: &impl Fn(Leaf) -> bool) -> Option<Affine> {
        let mut affine = Affine { terms: Vec::new(), rest: Expr::Number(0.0) };
        affine.add(expr, 1.0, chosen).map(|()| affine)
    }

    fn add(&mut self, expr: &Expr, factor: f64, chosen: &impl Fn(Leaf) -> bool) -> Option<()> {
        match expr {
            _ if !expr.reads(chosen) => {
                let scaled = Expr::binary(Binary::Mul, Expr::Number(factor), expr.clone());
                self.rest = Expr::binary(Binary::Add, self.rest.clone(), scaled);
            }
            Expr::Leaf(leaf) => self.terms.push((*leaf, factor)),
            _ => summands(expr)?
                .into_iter()
                .try_for_each(|(own, term)| self.add(term, factor * own, chosen))?,
        }
        Some(())
    }
}

/// The operands with their factors, if the outermost operation is linear in them.
pub fn summands(expr: &Expr) -> Option<Vec<(f64, &Expr)>> {
    match expr {
        Expr::Unary(Unary::Neg, operand) => Some(vec![(-1.0, operand)]),
        Expr::Binary(op, operands) => match (op, &**operands) {
            (Binary::Add, [left, right]) => Some(vec![(1.0, left), (1.0, right)]),
            (Binary::Sub, [left, right]) => Some(vec![(1.0, left), (-1.0, right)]),
            (Binary::Mul, [Expr::Number(x), other] | [other, Expr::Number(x)]) => Some(vec![(*x, other)]),
            (Binary::Div, [other, Expr::Number(x)]) => Some(vec![(x.recip(), other)]),
            _ => None,
        },
        _ => None,
    }
}
