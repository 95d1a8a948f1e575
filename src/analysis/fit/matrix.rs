//! The little linear algebra that fitting needs: small symmetric matrices.

use std::ops::{Index, IndexMut};

#[derive(Clone, Debug)]
pub struct Matrix {
    size: usize,
    entries: Vec<f64>,
}

/// An eigenvalue and its vector, for a matrix that was scaled to a unit diagonal.
#[derive(Clone, Debug)]
pub struct Mode {
    pub value: f64,
    /// In the matrix's own units.
    pub direction: Vec<f64>,
}

impl Matrix {
    pub fn from_fn(size: usize, entry: impl Fn(usize, usize) -> f64) -> Matrix {
        Matrix { size, entries: (0..size * size).map(|at| entry(at / size, at % size)).collect() }
    }

    pub fn times(&self, vector: &[f64]) -> Vec<f64> {
        self.entries.chunks(self.size.max(1)).map(|row| dot(row, vector)).collect()
    }

    /// Adds a multiple of a vector's product with itself.
    pub fn add_outer(&mut self, factor: f64, vector: &[f64]) {
        for (row, left) in self.entries.chunks_mut(self.size.max(1)).zip(vector) {
            row.iter_mut().zip(vector).for_each(|(entry, right)| *entry += factor * left * right);
        }
    }

    /// By Jacobi's rotations. The scaling makes the eigenvalues independent of the axes' units.
    pub fn modes(&self) -> Vec<Mode> {
        const MOST_SWEEPS: usize = 30;
        let units: Vec<f64> = (0..self.size).map(|i| self[(i, i)].abs().max(1e-100).sqrt().recip()).collect();
        let mut scaled = Matrix::from_fn(self.size, |i, j| self[(i, j)] * units[i] * units[j]);
        let mut vectors = Matrix::from_fn(self.size, |i, j| f64::from(i == j));
        for _ in 0..MOST_SWEEPS {
            let pairs = (0..self.size).flat_map(|i| (0..i).map(move |j| (i, j)));
            if pairs.filter(|&pair| scaled.annul(pair, &mut vectors)).count() == 0 {
                break;
            }
        }
        let direction = |k: usize| (0..self.size).map(|i| vectors[(i, k)] * units[i]).collect();
        let mode = |k: usize| Mode { value: scaled[(k, k)], direction: direction(k) };
        (0..self.size).map(mode).collect()
    }

    /// Solves for `right`, with each eigenvalue made positive and no less than `least`.
    pub fn solve(&self, right: &[f64], least: f64) -> Vec<f64> {
        self.modes().iter().fold(vec![0.0; self.size], |sum, mode| {
            along(&sum, dot(&mode.direction, right) / mode.value.abs().max(least), &mode.direction)
        })
    }

    /// Rotates an entry to zero, unless it is as good as zero.
    fn annul(&mut self, (p, q): (usize, usize), vectors: &mut Matrix) -> bool {
        let is_needed = self[(p, q)].abs() > 1e-14;
        if is_needed {
            let (sin, cos) = ((2.0 * self[(p, q)] / (self[(q, q)] - self[(p, p)])).atan() / 2.0).sin_cos();
            let rotate = |matrix: &mut Matrix, a: (usize, usize), b: (usize, usize)| {
                (matrix[a], matrix[b]) =
                    (cos * matrix[a] - sin * matrix[b], sin * matrix[a] + cos * matrix[b]);
            };
            (0..self.size).for_each(|k| rotate(self, (k, p), (k, q)));
            (0..self.size).for_each(|k| rotate(self, (p, k), (q, k)));
            (0..self.size).for_each(|k| rotate(vectors, (k, p), (k, q)));
        }
        is_needed
    }
}

impl Index<(usize, usize)> for Matrix {
    type Output = f64;

    fn index(&self, (row, column): (usize, usize)) -> &f64 {
        &self.entries[row * self.size + column]
    }
}

impl IndexMut<(usize, usize)> for Matrix {
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut f64 {
        &mut self.entries[row * self.size + column]
    }
}

pub fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

/// `start + length * direction`
pub fn along(start: &[f64], length: f64, direction: &[f64]) -> Vec<f64> {
    start.iter().zip(direction).map(|(start, direction)| start + length * direction).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn solving_undoes_multiplying(rows in prop::collection::vec(prop::collection::vec(-3.0..3.0, 5), 1..8)) {
            let mut matrix = Matrix::from_fn(5, |i, j| f64::from(i == j) * 10_f64.powi(i as i32 - 2));
            rows.iter().for_each(|row| matrix.add_outer(1.0, row));
            let solution = matrix.solve(&matrix.times(&rows[0]), 0.0);
            prop_assert!(solution.iter().zip(&rows[0]).all(|(got, wanted)| (got - wanted).abs() < 1e-8));
        }
    }
}
