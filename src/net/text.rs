//! Expressions and distributions as the language writes them.

use super::{Distribution, Family, Net};
use crate::expr::{Binary, Expr, Leaf, Unary};

const DIGITS: usize = 6;

impl Net {
    pub fn expr_text(&self, expr: &Expr) -> String {
        self.operand_text(expr, 0)
    }

    pub fn law_text(&self, law: &Distribution) -> String {
        match law {
            Distribution::Family(family, arguments) => {
                let (name, labels) = signature(*family);
                let arguments =
                    arguments.iter().zip(labels).map(|(x, label)| format!("{label}{}", self.expr_text(x)));
                match (family, law.exprs()[0].as_number()) {
                    (Family::Exponential, Some(rate)) if rate > 0.0 && rate < 1.0 => {
                        format!("{name}(mean: {})", number_text(1.0 / rate, DIGITS))
                    }
                    _ => format!("{name}({})", arguments.collect::<Vec<_>>().join(", ")),
                }
            }
            Distribution::Histogram { .. } => "histogram(...)".to_owned(),
            Distribution::Mixture(_) => "mixture { ... }".to_owned(),
            Distribution::Choice(_) => "{ ... }".to_owned(),
            Distribution::Case(_) => "case { ... }".to_owned(),
        }
    }

    /// In brackets if it binds less tightly than `context`.
    fn operand_text(&self, expr: &Expr, context: u8) -> String {
        let parts = expr.children();
        let call = |name: &str| {
            format!(
                "{name}({})",
                parts.iter().map(|part| self.expr_text(part)).collect::<Vec<_>>().join(", ")
            )
        };
        let (text, level) = match expr {
            Expr::Number(x) => (number_text(*x, DIGITS), if *x < 0.0 { 7 } else { 9 }),
            Expr::Leaf(leaf) => return self.leaf_text(*leaf),
            Expr::Lookup(table, _) => return call(&table.name),
            Expr::If(_) => {
                let [condition, then, otherwise] = [0, 1, 2].map(|at| self.expr_text(&parts[at]));
                return format!("case {{ {condition} => {then}, else => {otherwise} }}");
            }
            Expr::Unary(Unary::Neg, x) => (format!("-{}", self.operand_text(x, 8)), 7),
            Expr::Unary(Unary::Not, x) => (format!("not {}", self.operand_text(x, 5)), 3),
            Expr::Unary(function, _) => return call(&format!("{function:?}").to_lowercase()),
            Expr::Binary(operator, _) => {
                let Some((sign, level)) = infix(*operator) else {
                    return call(&format!("{operator:?}").to_lowercase());
                };
                let left = self.operand_text(&parts[0], level + u8::from(matches!(level, 4 | 8)));
                let regroups = matches!(operator, Binary::Add | Binary::And | Binary::Or);
                (
                    format!("{left} {sign} {}", self.operand_text(&parts[1], level + u8::from(!regroups))),
                    level,
                )
            }
        };
        if level < context { format!("({text})") } else { text }
    }

    fn leaf_text(&self, leaf: Leaf) -> String {
        match leaf {
            Leaf::Param(id) => self.params[id].name.to_string(),
            Leaf::Place(id) => self.places[id].name.to_string(),
            Leaf::Previous(id) => format!("previous({})", self.places[id].name),
            Leaf::Var(id) => self.vars[id].name.to_string(),
            Leaf::Input(id) => self.inputs[id].name.to_string(),
            Leaf::Now => "now".to_owned(),
            Leaf::Measure(id) => format!("measure[{id}]"),
        }
    }
}

/// To so many significant digits at most.
pub fn number_text(x: f64, digits: usize) -> String {
    let rounded = significant(x, digits);
    if rounded == 0.0 || (1e-5..1e12).contains(&rounded.abs()) {
        rounded.to_string()
    } else {
        format!("{rounded:e}")
    }
}

/// Rounded to so many significant digits.
pub fn significant(x: f64, digits: usize) -> f64 {
    format!("{x:.*e}", digits - 1).parse().unwrap_or(x)
}

/// The sign, and how tightly it binds.
fn infix(operator: Binary) -> Option<(&'static str, u8)> {
    Some(match operator {
        Binary::Or => ("or", 1),
        Binary::And => ("and", 2),
        Binary::Eq => ("==", 4),
        Binary::Ne => ("!=", 4),
        Binary::Lt => ("<", 4),
        Binary::Le => ("<=", 4),
        Binary::Gt => (">", 4),
        Binary::Ge => (">=", 4),
        Binary::Add => ("+", 5),
        Binary::Sub => ("-", 5),
        Binary::Mul => ("*", 6),
        Binary::Div => ("/", 6),
        Binary::Rem => ("%", 6),
        Binary::Pow => ("^", 8),
        Binary::Min | Binary::Max => return None,
    })
}

fn signature(family: Family) -> (&'static str, &'static [&'static str]) {
    match family {
        Family::Exponential => ("exponential", &["rate: "]),
        Family::Normal => ("normal", &["", ""]),
        Family::Uniform => ("uniform", &["", ""]),
        Family::Weibull => ("weibull", &["scale: ", "shape: "]),
        Family::LogNormal => ("lognormal", &["mu: ", "sigma: "]),
        Family::Gamma => ("gamma", &["shape: ", "rate: "]),
        Family::Triangular => ("triangular", &["min: ", "mode: ", "max: "]),
        Family::Fixed => ("fixed", &[""]),
        Family::Bernoulli => ("bernoulli", &[""]),
        Family::Poisson => ("poisson", &[""]),
        Family::StudentT => ("student_t", &["df: ", "location: ", "scale: "]),
    }
}
