//! Functions of a blob, from their values at its mean and at two points along each column.

use super::blob::{Blob, Linear, Slopes};
use super::piece::Piece;
use super::plant::{NOW, UNTIL, VARS};
use super::work::{Outcome, Work};
use crate::expr::Expr;
use crate::flow::Point;
use smallvec::{SmallVec, smallvec};

/// Where the sigma points lie: the mean, then a pair for each of these columns.
#[derive(Clone, Debug)]
pub struct Stencil {
    columns: SmallVec<[usize; 8]>,
    rank: usize,
    step: f64,
}

/// A function as `mean + Σ slopeᵢ · tᵢ + Σ bendᵢ · (tᵢ² - 1)`.
#[derive(Clone, Debug)]
pub struct Fit {
    pub linear: Linear,
    pub bends: Slopes,
}

/// The first step matches a normal law's fourth moment. The others serve where it leaves a function's domain.
pub const STEPS: [f64; 3] = [1.732_050_807_568_877_2, 0.1, 1e-3];

/// How many times a piece is split, one after the other, for one purpose.
pub const DEEPEST_SPLIT: u32 = 3;

impl Stencil {
    /// A coordinate at each sigma point.
    pub fn values<'a>(&'a self, blob: &'a Blob, row: usize) -> impl Iterator<Item = f64> + 'a {
        let mean = blob.mean()[row];
        let offsets = self.columns.iter().map(move |&column| self.step * blob.column(column)[row]);
        [mean].into_iter().chain(offsets.flat_map(move |offset| [mean + offset, mean - offset]))
    }

    pub fn size(&self) -> usize {
        1 + 2 * self.columns.len()
    }

    /// `None` if a value is not finite.
    #[inline]
    pub fn fit(&self, value: impl Fn(usize) -> f64) -> Option<Fit> {
        let centre = value(0);
        let mut fit = Fit {
            linear: Linear { mean: centre, slopes: smallvec![0.0; self.rank] },
            bends: smallvec![0.0; self.rank],
        };
        for (pair, &column) in self.columns.iter().enumerate() {
            let (ahead, behind) = (value(2 * pair + 1) - centre, value(2 * pair + 2) - centre);
            if !(ahead + behind).is_finite() {
                return None;
            }
            fit.linear.slopes[column] = (ahead - behind) / (2.0 * self.step);
            if self.step == STEPS[0] && (ahead + behind).abs() > 1e-13 * centre.abs() + 1e-9 * ahead.abs() {
                fit.bends[column] = (ahead + behind) / (2.0 * self.step * self.step);
                fit.linear.mean += fit.bends[column];
            }
        }
        centre.is_finite().then_some(fit)
    }
}

impl Fit {
    /// The column along which it bends most, and by how much.
    pub fn worst_bend(&self) -> (usize, f64) {
        let bends = self.bends.iter().map(|bend| bend.abs()).enumerate();
        bends.fold((0, 0.0), |worst, bend| if bend.1 > worst.1 { bend } else { worst })
    }
}

/// Writes functions of a blob into its rows. What their bends add to the variance gets columns of its own.
pub fn write_fits(blob: &mut Blob, fits: &[(usize, Fit)]) {
    let rank = blob.rank();
    fits.iter().for_each(|(row, fit)| blob.set_row(*row, &fit.linear));
    for column in 0..rank {
        if fits.iter().any(|(_, fit)| fit.bends[column].abs() > 0.01 * fit.linear.sd()) {
            let extra = blob.add_column();
            fits.iter().for_each(|(row, fit)| extra[*row] = std::f64::consts::SQRT_2 * fit.bends[column]);
        }
    }
}

impl Work<'_> {
    /// Makes the first point the piece's mean.
    pub fn centre(&mut self, piece: &Piece) {
        self.place(0, piece, |row| piece.blob.mean()[row]);
    }

    /// Lays out the sigma points, for the columns that move a time or a var.
    pub fn spread(&mut self, piece: &Piece, step: f64) -> Stencil {
        let (blob, mut columns) = (&piece.blob, SmallVec::new());
        self.centre(piece);
        for (index, column) in blob.columns().enumerate() {
            if column[UNTIL..self.plant.vars().end].iter().any(|&cell| cell != 0.0) {
                columns.push(index);
                self.place(2 * columns.len() - 1, piece, |row| blob.mean()[row] + step * column[row]);
                self.place(2 * columns.len(), piece, |row| blob.mean()[row] - step * column[row]);
            }
        }
        Stencil { columns, rank: blob.rank(), step }
    }

    /// An expression at one of the points.
    #[inline]
    pub fn eval(&self, expr: &Expr, piece: &Piece, point: usize) -> f64 {
        expr.eval(&self.points[point].scope(&piece.site.marking, &self.inputs))
    }

    /// `None` if the expression is not finite at the piece's mean.
    pub fn fit(&mut self, expr: &Expr, piece: &Piece) -> Option<Fit> {
        STEPS.into_iter().find_map(|step| self.spread(piece, step).fit(|point| self.eval(expr, piece, point)))
    }

    /// Splits a piece until these expressions are nearly linear over each part.
    pub fn straighten(&mut self, piece: Piece, exprs: &[&Expr], depth: u32) -> Outcome {
        if depth == DEEPEST_SPLIT || !self.is_heavy(piece.ln_weight) {
            return Ok(smallvec![piece]);
        }
        let curved =
            exprs.iter().filter(|expr| !expr.is_affine(&|part| self.plant.system.is_continuous(part)));
        for expr in curved.collect::<SmallVec<[_; 2]>>() {
            let Some(fit) = self.fit(expr, &piece) else { continue };
            let (column, bend) = fit.worst_bend();
            if self.grain.is_bent(bend, fit.linear.sd(), piece.ln_weight - self.ln_whole) {
                let parts = self.split_column(piece, column);
                return self.each(parts, |work, part| work.straighten(part, exprs, depth + 1));
            }
        }
        Ok(smallvec![piece])
    }

    /// Sets one of the points from a blob's coordinates.
    #[inline]
    pub fn place(&mut self, index: usize, piece: &Piece, coordinate: impl Fn(usize) -> f64) {
        if index == self.points.len() {
            self.points.push(Point { now: 0.0, values: vec![0.0; self.plant.system.size()] });
        }
        let point = &mut self.points[index];
        point.now = coordinate(NOW);
        let (vars, switches) = point.values.split_at_mut(self.plant.net.vars.len());
        vars.iter_mut().enumerate().for_each(|(var, value)| *value = coordinate(VARS + var));
        switches.iter_mut().zip(&piece.switches).for_each(|(value, switch)| *value = *switch);
    }
}
