//! Small dense matrices of weights.

use super::Summary;
use crate::engine::proxels::Weight;

/// A square matrix, row by row. Nothing in it is negative, so small entries stay accurate.
///
/// An entry is the weight of some paths, and may have a summary of them.
#[derive(Clone, Debug, Default)]
pub struct Matrix<W, S = ()> {
    size: usize,
    entries: Vec<W>,
    summaries: Vec<S>,
}

impl<W: Weight, S: Summary> Matrix<W, S> {
    pub fn zero(size: usize) -> Self {
        Matrix { size, entries: vec![W::ZERO; size * size], summaries: vec![S::default(); size * size] }
    }

    pub fn add(&mut self, row: usize, column: usize, weight: W, summary: &S) {
        let at = row * self.size + column;
        join((&mut self.entries[at], &mut self.summaries[at]), weight, [summary, &S::default()]);
    }

    pub fn largest(&self) -> W {
        self.entries.iter().copied().fold(W::ZERO, |a, b| if b.exceeds(a) { b } else { a })
    }

    pub fn smallest(&self) -> W {
        self.entries.iter().copied().fold(self.largest(), |a, b| if a.exceeds(b) { b } else { a })
    }

    #[inline]
    pub fn row(&self, row: usize) -> &[W] {
        &self.entries[row * self.size..][..self.size]
    }

    #[inline]
    pub fn summary(&self, row: usize, column: usize) -> &S {
        &self.summaries[row * self.size + column]
    }

    /// The product, times a factor.
    pub fn times(&self, other: &Self, factor: W) -> Self {
        let (size, mut product) = (self.size, Self::zero(self.size));
        let rows = product.entries.chunks_mut(size).zip(product.summaries.chunks_mut(size));
        for (row, (sums, summaries)) in rows.enumerate() {
            for (middle, &left) in self.row(row).iter().enumerate().filter(|entry| entry.1.exceeds(W::ZERO)) {
                let rights = other.row(middle).iter().zip(&other.summaries[middle * size..][..size]);
                for (entry, (&right, later)) in sums.iter_mut().zip(&mut *summaries).zip(rights) {
                    join(entry, left * right, [self.summary(row, middle), later]);
                }
            }
            sums.iter_mut().for_each(|sum| *sum = (*sum * factor).tidy());
        }
        product
    }
}

/// Adds paths that are made of two legs to an entry.
#[inline(always)]
fn join<W: Weight, S: Summary>((sum, summary): (&mut W, &mut S), weight: W, legs: [&S; 2]) {
    *sum = *sum + weight;
    if size_of::<S>() > 0 && weight.exceeds(W::ZERO) {
        summary.blend(legs, (weight * sum.recip()).to_f64());
    }
}
