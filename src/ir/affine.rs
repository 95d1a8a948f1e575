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
            Expr::Unary(Unary::Neg, operand) => self.add(operand, -factor, chosen)?,
            Expr::Binary(op, operands) => match (op, &**operands) {
                (Binary::Add | Binary::Sub, [left, right]) => {
                    self.add(left, factor, chosen)?;
                    self.add(right, if *op == Binary::Add { factor } else { -factor }, chosen)?;
                }
                (Binary::Mul, [Expr::Number(x), other] | [other, Expr::Number(x)]) => {
                    self.add(other, factor * x, chosen)?;
                }
                (Binary::Div, [other, Expr::Number(x)]) => self.add(other, factor / x, chosen)?,
                _ => return None,
            },
            _ => return None,
        }
        Some(())
    }
}
