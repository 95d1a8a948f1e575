//! Small dense matrices of weights.

use crate::engine::proxels::Weight;

/// A square matrix, row by row. Nothing in it is negative, so small entries stay accurate.
pub struct Matrix<W> {
    size: usize,
    entries: Vec<W>,
}

impl<W: Weight> Matrix<W> {
    pub fn diagonal(values: impl ExactSizeIterator<Item = W>) -> Self {
        let size = values.len();
        let mut entries = vec![W::ZERO; size * size];
        entries.iter_mut().step_by(size + 1).zip(values).for_each(|(entry, value)| *entry = value);
        Matrix { size, entries }
    }

    pub fn add(&mut self, row: usize, column: usize, value: W) {
        self.entries[row * self.size + column] = self.entries[row * self.size + column] + value;
    }

    pub fn largest(&self) -> W {
        self.entries.iter().copied().fold(W::ZERO, |a, b| if b.exceeds(a) { b } else { a })
    }

    pub fn row(&self, row: usize) -> &[W] {
        &self.entries[row * self.size..][..self.size]
    }

    /// The product, times a factor.
    pub fn times(&self, other: &Self, factor: W) -> Self {
        let mut entries = vec![W::ZERO; self.entries.len()];
        for (row, sums) in entries.chunks_mut(self.size).enumerate() {
            for (middle, &left) in self.row(row).iter().enumerate().filter(|entry| entry.1.exceeds(W::ZERO)) {
                sums.iter_mut().zip(other.row(middle)).for_each(|(sum, &right)| *sum = *sum + left * right);
            }
            sums.iter_mut().for_each(|sum| *sum = (*sum * factor).tidy());
        }
        Matrix { size: self.size, entries }
    }
}
