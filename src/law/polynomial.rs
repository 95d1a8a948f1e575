//! Polynomials that stand in for slow functions.

use std::f64::consts::PI;

const TERMS: usize = 10;

/// A law's functions are smooth enough over this share of its [width](super::Delay::width).
pub const PIECES_PER_WIDTH: f64 = 8.0;

/// `K` functions of a variable from -1 to 1.
#[derive(Clone, Copy, Debug)]
pub struct Polynomial<const K: usize>([[f64; K]; TERMS]);

impl<const K: usize> Polynomial<K> {
    /// `None` unless it is right to about eleven digits, as it is not at a kink or far out in a tail.
    pub fn fit(exact: impl Fn(f64) -> [f64; K]) -> Option<Self> {
        let polynomial = Self::interpolate(&exact);
        let is_right = |x| {
            let mut pairs = polynomial.at(x).into_iter().zip(exact(x));
            pairs.all(|(got, wanted)| wanted.is_finite() && (got - wanted).abs() <= 4e-12 * wanted.abs())
        };
        [-1.0, 0.0, 1.0].into_iter().all(is_right).then_some(polynomial)
    }

    /// By Estrin's scheme, whose chain of dependent operations is half as long as Horner's.
    #[inline(always)]
    pub fn at(&self, x: f64) -> [f64; K] {
        let (c, square, fourth) = (&self.0, x * x, (x * x) * (x * x));
        let step =
            |low: [f64; K], power: f64, high: [f64; K]| std::array::from_fn(|k| low[k] + power * high[k]);
        let low = step(step(c[0], x, c[1]), square, step(c[2], x, c[3]));
        let high = step(step(c[4], x, c[5]), square, step(c[6], x, c[7]));
        step(low, fourth, step(high, fourth, step(c[8], x, c[9])))
    }

    /// Through the Chebyshev points, by Newton's divided differences.
    fn interpolate(function: impl Fn(f64) -> [f64; K]) -> Self {
        let nodes: [f64; TERMS] = std::array::from_fn(|i| (PI * (i as f64 + 0.5) / TERMS as f64).cos());
        let values = nodes.map(function);
        let columns: [_; K] = std::array::from_fn(|k| {
            let mut c = values.map(|value| value[k]);
            for order in 1..TERMS {
                (order..TERMS).rev().for_each(|i| c[i] = (c[i] - c[i - 1]) / (nodes[i] - nodes[i - order]));
            }
            for first in (0..TERMS - 1).rev() {
                (first..TERMS - 1).for_each(|i| c[i] -= nodes[first] * c[i + 1]);
            }
            c
        });
        Polynomial(std::array::from_fn(|i| columns.map(|column| column[i])))
    }
}
