//! Survival and hazard as piecewise polynomials, which make every law as fast as the simplest.
//!
//! A piece is fitted when it is first needed and checked against the law. Where it is not right to about
//! eleven digits (at a kink, or far out in a tail), callers use the law itself.

use crate::engine::proxels::{ClockLaw, Mark};
use crate::net::TransitionId;
use std::f64::consts::PI;

const TERMS: usize = 10;
const PIECES_PER_WIDTH: f64 = 8.0;
const MOST_PIECES: usize = 4096;

/// Curves pay only once many ages have been looked up.
pub const ROWS_WITHOUT_CURVES: u64 = 256;

/// A curve for each transition.
#[derive(Default)]
pub struct Curves(Vec<Option<Curve>>);

/// A fitted piece, and a position in it.
pub type Spot = (u16, f64);

/// For a clock that started at a stamp.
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
        if !matches!(self.0.get(transition), Some(Some(_))) {
            self.make(transition, law);
        }
        self.0[transition].as_mut().expect("it has just been made")
    }

    /// Of a transition that has been asked for before.
    #[inline]
    pub fn known(&self, transition: TransitionId) -> &Curve {
        self.0[transition].as_ref().expect("it was made when the spot was located")
    }

    #[cold]
    fn make(&mut self, transition: TransitionId, law: &ClockLaw) {
        self.0.resize_with(self.0.len().max(transition + 1), || None);
        self.0[transition] = Some(Curve::new(law));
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

    /// The survival at the start of a wait. `known` is an age and its survival from an earlier read.
    #[inline(always)]
    pub fn so_far(&mut self, age: f64, known: (f64, f64), law: &ClockLaw) -> Option<f64> {
        match known {
            _ if age == 0.0 => Some(1.0),
            (known, survival) if known == age => Some(survival),
            _ => self.survival(age, law),
        }
    }

    #[cold]
    fn survival(&mut self, age: f64, law: &ClockLaw) -> Option<f64> {
        self.locate(age, law).map(|spot| self.read(spot)[0])
    }

    /// Where to [read](Curve::read) an age. Doing all of one before any of the other lets the reads overlap.
    #[inline(always)]
    pub fn locate(&mut self, age: f64, law: &ClockLaw) -> Option<Spot> {
        let position = age * self.pieces_per_time;
        let index = position as i32;
        let number = match *self.pieces.get(index as usize)? {
            Piece::Fitted(number) => number,
            Piece::Untried => self.fit(index as usize, law)?,
            Piece::Unfit => return None,
        };
        Some((number, 2.0 * (position - f64::from(index)) - 1.0))
    }

    /// The survival and the hazard.
    #[inline(always)]
    pub fn read(&self, (number, x): Spot) -> [f64; 2] {
        evaluate(&self.polynomials[usize::from(number)], x)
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
                && (0..2).all(|k| (got[k] / wanted[k] - 1.0).abs() < 4e-12)
        });
        let number = is_right.then_some(self.polynomials.len() as u16);
        self.polynomials.extend(number.map(|_| polynomial));
        self.pieces[index] = number.map_or(Piece::Unfit, Piece::Fitted);
        number
    }
}

/// Estrin's scheme, whose chain of dependent operations is half as long as Horner's.
#[inline(always)]
fn evaluate(c: &[[f64; 2]; TERMS], x: f64) -> [f64; 2] {
    let (square, fourth) = (x * x, (x * x) * (x * x));
    let step =
        |low: [f64; 2], power: f64, high: [f64; 2]| [low[0] + power * high[0], low[1] + power * high[1]];
    let low = step(step(c[0], x, c[1]), square, step(c[2], x, c[3]));
    let high = step(step(c[4], x, c[5]), square, step(c[6], x, c[7]));
    step(low, fourth, step(high, fourth, step(c[8], x, c[9])))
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
