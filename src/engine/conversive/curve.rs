//! Survival and hazard as piecewise polynomials, which make every law as fast as the simplest.
//!
//! A piece is fitted when it is first needed. Where it does not fit, callers use the law itself.

use crate::engine::proxels::{ClockLaw, Mark};
use crate::law::{PIECES_PER_WIDTH, Polynomial};
use crate::net::TransitionId;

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
    /// For each fitted piece, the survival and the hazard.
    polynomials: Vec<Polynomial<2>>,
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
        self.polynomials[usize::from(number)].at(x)
    }

    #[cold]
    fn fit(&mut self, index: usize, law: &ClockLaw) -> Option<u16> {
        let exact = |x: f64| {
            let age = (index as f64 + (x + 1.0) / 2.0) / self.pieces_per_time;
            let (survival, density) = law.ln_survival_and_density(Mark::new(0.0, law.blur), age);
            [survival.exp(), (density - survival).exp()].map(|it| if it > 1e-150 { it } else { f64::NAN })
        };
        let polynomial = Polynomial::fit(exact);
        let number = polynomial.map(|_| self.polynomials.len() as u16);
        self.polynomials.extend(polynomial);
        self.pieces[index] = number.map_or(Piece::Unfit, Piece::Fitted);
        number
    }
}
