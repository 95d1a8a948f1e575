//! Expressions compiled to straight-line code that runs on several points at once.

use super::{Binary, Bound, Expr, Leaf, Table, Unary};
use foldhash::HashMap;
use smallvec::SmallVec;
use std::sync::Arc;

/// Computes a list of expressions, each shared part once.
#[derive(Clone, Debug, Default)]
pub struct Program {
    /// The registers hold these leaves, then the constants, then the result of each step.
    leaves: Vec<Leaf>,
    constants: Vec<f64>,
    steps: Vec<Step>,
    tables: Vec<Arc<Table>>,
    results: Vec<usize>,
}

/// The working memory of a [`Program`]: each register has one lane for each point.
#[derive(Clone, Debug, Default)]
pub struct Registers {
    cells: Vec<f64>,
    lanes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Step {
    Unary(Unary, usize),
    Binary(Binary, usize, usize),
    If(usize, usize, usize),
    Lookup { table: usize, argument: usize },
}

impl Program {
    /// The `varying` leaves get new values at each run; the others keep those they were loaded with.
    pub fn new(exprs: &[Expr], varying: &[Leaf]) -> Program {
        let mut program = Program { leaves: varying.to_vec(), ..Program::default() };
        exprs.iter().for_each(|expr| program.reserve(expr));
        let mut known = HashMap::default();
        program.results = exprs.iter().map(|expr| program.compile(expr, &mut known)).collect();
        program
    }

    /// Prepares the registers with the value of each leaf in each lane.
    #[inline]
    pub fn load(&self, registers: &mut Registers, lanes: usize, value: impl Fn(Leaf, usize) -> f64) {
        registers.lanes = lanes;
        registers.cells.resize((self.first_step() + self.steps.len()) * lanes, 0.0);
        let mut rows = registers.cells.chunks_exact_mut(lanes);
        for (&leaf, row) in self.leaves.iter().zip(&mut rows) {
            row.iter_mut().enumerate().for_each(|(lane, cell)| *cell = value(leaf, lane));
        }
        self.constants.iter().zip(rows).for_each(|(&constant, row)| row.fill(constant));
    }

    /// Runs on new values of the varying leaves, given leaf by leaf with the lanes of each together.
    #[inline]
    pub fn run(&self, registers: &mut Registers, varying: &[f64]) {
        let lanes = registers.lanes;
        registers.cells[..varying.len()].copy_from_slice(varying);
        for (index, step) in self.steps.iter().enumerate() {
            let (earlier, rest) = registers.cells.split_at_mut((self.first_step() + index) * lanes);
            let (out, row) = (&mut rest[..lanes], |register: usize| &earlier[register * lanes..][..lanes]);
            match *step {
                // Naming the common operators takes the choice out of the loop over lanes.
                Step::Binary(Binary::Add, a, b) => zip(out, row(a), row(b), |x, y| x + y),
                Step::Binary(Binary::Sub, a, b) => zip(out, row(a), row(b), |x, y| x - y),
                Step::Binary(Binary::Mul, a, b) => zip(out, row(a), row(b), |x, y| x * y),
                Step::Binary(Binary::Div, a, b) => zip(out, row(a), row(b), |x, y| x / y),
                Step::Binary(op, a, b) => zip(out, row(a), row(b), |x, y| op.apply(x, y)),
                Step::Unary(op, a) => zip(out, row(a), row(a), |x, _| op.apply(x)),
                Step::Lookup { table, argument: a } => {
                    zip(out, row(a), row(a), |x, _| self.tables[table].at(x))
                }
                Step::If(condition, then, otherwise) => {
                    for (lane, cell) in out.iter_mut().enumerate() {
                        *cell = row(if row(condition)[lane] != 0.0 { then } else { otherwise })[lane];
                    }
                }
            }
        }
    }

    /// The lanes of one expression after a run.
    #[inline]
    pub fn result<'a>(&self, registers: &'a Registers, expr: usize) -> &'a [f64] {
        registers.row(self.results[expr])
    }

    /// Bounds each register along a stretch of a path. `samples` come from a run whose lanes are evenly spaced
    /// along that stretch, and make the bounds tighter.
    #[inline]
    pub fn bound(&self, bounds: &mut Vec<Bound>, samples: Option<&Registers>, leaf: impl Fn(Leaf) -> Bound) {
        bounds.clear();
        bounds.extend(self.leaves.iter().map(|&own| leaf(own)));
        bounds.extend(self.constants.iter().map(|&constant| Bound::at(constant)));
        for step in &self.steps {
            let bound = match *step {
                Step::Unary(op, a) => bounds[a].unary(op),
                Step::Binary(op, a, b) => bounds[a].binary(op, bounds[b], || {
                    let lead = bounds[a].minus(bounds[b]);
                    samples.map_or(lead, |samples| {
                        let leads = samples.row(a).iter().zip(samples.row(b)).map(|(x, y)| x - y);
                        lead.narrowed(&leads.collect::<SmallVec<[f64; 8]>>())
                    })
                }),
                Step::If(condition, then, otherwise) => {
                    bounds[condition].choose(bounds[then], bounds[otherwise])
                }
                Step::Lookup { table, argument } => bounds[argument].looked_up(&self.tables[table]),
            };
            bounds.push(samples.map_or(bound, |samples| bound.narrowed(samples.row(bounds.len()))));
        }
    }

    /// That of one expression among those which [`bound`](Program::bound) gave.
    #[inline]
    pub fn result_bound(&self, bounds: &[Bound], expr: usize) -> Bound {
        bounds[self.results[expr]]
    }

    fn first_step(&self) -> usize {
        self.leaves.len() + self.constants.len()
    }

    fn reserve(&mut self, expr: &Expr) {
        match expr {
            Expr::Leaf(leaf) if !self.leaves.contains(leaf) => self.leaves.push(*leaf),
            Expr::Number(x) if self.constant(*x).is_none() => self.constants.push(*x),
            Expr::Lookup(table, _) if !self.tables.contains(table) => self.tables.push(table.clone()),
            _ => {}
        }
        expr.children().iter().for_each(|child| self.reserve(child));
    }

    fn constant(&self, x: f64) -> Option<usize> {
        self.constants.iter().position(|constant| constant.to_bits() == x.to_bits())
    }

    fn compile(&mut self, expr: &Expr, known: &mut HashMap<Step, usize>) -> usize {
        const RESERVED: &str = "leaves, constants and tables are reserved first";
        let operands: Vec<usize> = expr.children().iter().map(|child| self.compile(child, known)).collect();
        let step = match expr {
            Expr::Leaf(leaf) => return self.leaves.iter().position(|own| own == leaf).expect(RESERVED),
            Expr::Number(x) => return self.leaves.len() + self.constant(*x).expect(RESERVED),
            Expr::Unary(op, _) => Step::Unary(*op, operands[0]),
            Expr::Binary(op, _) => Step::Binary(*op, operands[0], operands[1]),
            Expr::If(_) => Step::If(operands[0], operands[1], operands[2]),
            Expr::Lookup(table, _) => {
                let table = self.tables.iter().position(|own| own == table).expect(RESERVED);
                Step::Lookup { table, argument: operands[0] }
            }
        };
        *known.entry(step).or_insert_with(|| {
            self.steps.push(step);
            self.first_step() + self.steps.len() - 1
        })
    }
}

impl Registers {
    #[inline]
    fn row(&self, register: usize) -> &[f64] {
        &self.cells[register * self.lanes..][..self.lanes]
    }
}

#[inline]
fn zip(out: &mut [f64], left: &[f64], right: &[f64], op: impl Fn(f64, f64) -> f64) {
    out.iter_mut().zip(left).zip(right).for_each(|((cell, &x), &y)| *cell = op(x, y));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::expr::Scope;
    use proptest::prelude::*;

    fn exprs() -> impl Strategy<Value = Expr> {
        use Binary::{Add, Div, Lt, Max, Min, Mul, Pow, Rem, Sub};
        use Unary::{Abs, Cos, Exp, Floor, Ln, Not, Sin, Sqrt};
        let table = Arc::new(Table { name: "t".into(), points: vec![(-1.0, 2.0), (0.5, 0.0), (2.0, 1.0)] });
        let leaves = prop_oneof![
            (-3.0..3.0).prop_map(Expr::Number),
            (0..3usize).prop_map(|index| Expr::Leaf(Leaf::Var(index)))
        ];
        leaves.prop_recursive(5, 40, 3, move |inner| {
            let (table, ops) =
                (table.clone(), prop::sample::select(vec![Add, Sub, Mul, Div, Rem, Max, Min, Lt]));
            let functions = prop::sample::select(vec![Abs, Cos, Exp, Floor, Ln, Not, Sin, Sqrt]);
            prop_oneof![
                (ops, inner.clone(), inner.clone()).prop_map(|(op, a, b)| Expr::binary(op, a, b)),
                (functions, inner.clone()).prop_map(|(op, a)| Expr::unary(op, a)),
                (inner.clone(), -4..12).prop_map(|(a, p)| Expr::binary(
                    Pow,
                    a,
                    Expr::Number(f64::from(p) / 2.0)
                )),
                inner.clone().prop_map(move |a| Expr::lookup(table.clone(), a)),
                (inner.clone(), inner.clone(), inner).prop_map(|(a, b, c)| Expr::choose(a, b, c)),
            ]
        })
    }

    fn is_finite_throughout(tree: &Expr, scope: &Scope) -> bool {
        tree.eval(scope).is_finite() && tree.children().iter().all(|child| is_finite_throughout(child, scope))
    }

    proptest! {
        #[test]
        fn a_bound_holds_every_value(tree in exprs(), start in -3.0..3.0_f64, width in 0.0..3.0_f64) {
            let (program, mut bounds) = (Program::new(std::slice::from_ref(&tree), &[]), Vec::new());
            program.bound(&mut bounds, None, |_| Bound::between(start, start + width));
            let Bound { low, high, .. } = program.result_bound(&bounds, 0);
            for step in 0..=20 {
                let vars = [step, 20 - step, step * 8 % 21].map(|step| start + width * (f64::from(step) / 20.0));
                let scope = Scope { vars: &vars, ..Scope::default() };
                let (value, slack) = (tree.eval(&scope), 1e-6 * (1.0 + tree.eval(&scope).abs()));
                let is_inside = low - slack <= value && value <= high + slack;
                prop_assert!(is_inside || !is_finite_throughout(&tree, &scope), "{value} in {low}..{high}");
            }
        }

        #[test]
        fn a_program_computes_what_its_trees_do(trees in prop::collection::vec(exprs(), 1..4)) {
            let points = [[0.0, 1.5, -2.0], [0.7, -0.2, 3.0]];
            let (program, mut registers) = (Program::new(&trees, &[Leaf::Var(1)]), Registers::default());
            let scope = |lane: usize| Scope { vars: &points[lane], ..Scope::default() };
            program.load(&mut registers, 2, |leaf, lane| scope(lane).get(leaf));
            program.run(&mut registers, &[points[0][1], points[1][1]]);
            for (index, tree) in trees.iter().enumerate() {
                for (lane, &value) in program.result(&registers, index).iter().enumerate() {
                    let expected = tree.eval(&scope(lane));
                    prop_assert!(value == expected || value.is_nan() && expected.is_nan());
                }
            }
        }
    }
}
