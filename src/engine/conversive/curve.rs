//! Survival and hazard as piecewise polynomials, which make every law as fast as the simplest.
//!
//! A piece is fitted when it is first needed and checked against the law. Where it is not right to about
//! twelve digits (at a kink, or far out in a tail), callers use the law itself.

use crate::engine::proxels::{ClockLaw, Mark};
use crate::net::TransitionId;
use std::f64::consts::PI;

const TERMS: usize = 8;
const PIECES_PER_WIDTH: f64 = 24.0;
const MOST_PIECES: usize = 8192;

/// A curve for each transition.
#[derive(Default)]
pub struct Curves(Vec<Option<Curve>>);

pub struct Curve {
    pieces_per_time: f64,
    pieces: Vec<Piece>,
    /// For each fitted piece, the coefficients of survival and hazard in a variable from -1 to 1.
    polynomials: Vec<[[f64; 2]; TERMS]>,
}

#[derive(Clone, Copy)]
enum Piece {
    Untried,
    Unfit,
    Fitted(u16),
}

impl Curves {
    #[inline]
    pub fn of(&mut self, transition: TransitionId, law: &ClockLaw) -> &mut Curve {
        if self.0.len() <= transition {
            self.0.resize_with(transition + 1, || None);
        }
        self.0[transition].get_or_insert_with(|| Curve::new(law))
    }
}

impl Curve {
    fn new(law: &ClockLaw) -> Curve {
        let count = if law.delay.atoms().is_empty() { MOST_PIECES } else { 0 };
        let width = law.delay.width().max(law.blur / 4.0);
        Curve {
            pieces_per_time: PIECES_PER_WIDTH / width,
            pieces: vec![Piece::Untried; count],
            polynomials: Vec::new(),
        }
    }

    /// The survival and the hazard of a clock that started at a stamp.
    #[inline]
    pub fn at(&mut self, age: f64, law: &ClockLaw) -> Option<[f64; 2]> {
        let position = age * self.pieces_per_time;
        let index = position as u32;
        let number = match *self.pieces.get(index as usize)? {
            Piece::Fitted(number) => number,
            Piece::Untried => self.fit(index as usize, law)?,
            Piece::Unfit => return None,
        };
        Some(evaluate(&self.polynomials[usize::from(number)], 2.0 * (position - f64::from(index)) - 1.0))
    }

    #[cold]
    fn fit(&mut self, index: usize, law: &ClockLaw) -> Option<u16> {
        let exact = |x: f64| {
            let age = (index as f64 + (x + 1.0) / 2.0) / self.pieces_per_time;
            let (survival, density) = law.ln_survival_and_density(Mark::new(0.0, law.blur), age);
            [survival.exp(), (density - survival).exp()]
        };
        let polynomial = interpolate(exact);
        let is_right = [-1.0, 0.0, 1.0].into_iter().all(|x| {
            let (got, wanted) = (evaluate(&polynomial, x), exact(x));
            wanted[0] > 1e-150
                && wanted[1] > 1e-150
                && (0..2).all(|k| (got[k] / wanted[k] - 1.0).abs() < 1e-12)
        });
        let number = is_right.then_some(self.polynomials.len() as u16);
        self.polynomials.extend(number.map(|_| polynomial));
        self.pieces[index] = number.map_or(Piece::Unfit, Piece::Fitted);
        number
    }
}

/// Estrin's scheme, whose chain of dependent operations is half as long as Horner's.
#[inline]
fn evaluate(c: &[[f64; 2]; TERMS], x: f64) -> [f64; 2] {
    let (square, fourth) = (x * x, (x * x) * (x * x));
    let four = |first: usize, k: usize| {
        c[first][k] + x * c[first + 1][k] + square * (c[first + 2][k] + x * c[first + 3][k])
    };
    [0, 1].map(|k| four(0, k) + fourth * four(4, k))
}

/// The polynomials through the Chebyshev points, by Newton's divided differences.
fn interpolate(function: impl Fn(f64) -> [f64; 2]) -> [[f64; 2]; TERMS] {
    let nodes: [f64; TERMS] = std::array::from_fn(|i| (PI * (i as f64 + 0.5) / TERMS as f64).cos());
    let values = nodes.map(function);
    let [survival, hazard] = [0, 1].map(|k| {
        let mut c = values.map(|value| value[k]);
        for order in 1..TERMS {
            (order..TERMS).rev().for_each(|i| c[i] = (c[i] - c[i - 1]) / (nodes[i] - nodes[i - order]));
        }
        for first in (0..TERMS - 1).rev() {
            (first..TERMS - 1).for_each(|i| c[i] -= nodes[first] * c[i + 1]);
        }
        c
    });
    std::array::from_fn(|i| [survival[i], hazard[i]])
}
