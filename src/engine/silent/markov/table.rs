//! A leap and the readings after it, as products of plain arrays.

use super::bridge::Bridge;
use super::{Chain, Leap, Matrix};
use crate::engine::proxels::{Mass, Proxel, Weight};
use std::sync::Arc;

/// Lighter weights would make products too small for a float to hold, which are slow.
const LEAST_WEIGHT: f64 = 1e-250;
/// A row with less weight than this may favour states whose weight has underflowed.
const LEAST_TOTAL: f64 = 1e-100;

pub struct Table<W> {
    pub leap: Arc<Leap>,
    /// The chances of getting from state to state unseen, and the log of a factor that was taken out of them.
    pub chances: Matrix<W>,
    pub ln_scale: f64,
    pub bridge: Option<Bridge<W>>,
    /// A state with less of the weight adds nothing to any other in the next leap, to within rounding.
    floor: W,
    /// Nor does one whose readings are this many nats less likely than in the best.
    reach: f64,
    /// For each state: the weight that arrives there, that of the core if it differs, and the density of the
    /// readings, less a common factor.
    pub arrivals: Vec<W>,
    cores: Vec<W>,
    densities: Vec<W>,
    ln_densities: Vec<f64>,
}

impl<W: Weight> Table<W> {
    pub fn new(chain: Arc<Chain>, span: f64) -> Table<W> {
        let ((chances, ln_scale), size) = (chain.chances::<W>(span), chain.states.len());
        let least = (chances.smallest() * chances.largest().recip()).to_f64();
        let floor = (1e-18 * least).max(LEAST_WEIGHT);
        let (floor, reach) = if W::UNDERFLOWS {
            (W::new(floor), -(floor * least).max(1e-300).ln())
        } else {
            (W::ZERO, f64::INFINITY)
        };
        Table {
            leap: Arc::new(Leap::new(chain, span)),
            chances,
            ln_scale,
            bridge: None,
            floor,
            reach,
            arrivals: vec![W::ZERO; size],
            cores: Vec::new(),
            densities: vec![W::ONE; size],
            ln_densities: vec![0.0; size],
        }
    }

    /// Carries the proxels across. Returns whether the core has all of their weight.
    #[inline]
    pub fn cross<const N: usize>(&mut self, proxels: &[Proxel<N, W>]) -> bool {
        let carry = |weight: fn(&Mass<W>) -> W, sums: &mut [W]| {
            sums.fill(W::ZERO);
            for proxel in proxels {
                let (weight, chances) =
                    (weight(&proxel.mass), self.chances.row(position(&self.leap, proxel)));
                sums.iter_mut().zip(chances).for_each(|(sum, &chance)| *sum = *sum + weight * chance);
            }
        };
        carry(|mass| mass.full, &mut self.arrivals);
        let is_whole = proxels.iter().all(|proxel| !proxel.mass.full.exceeds(proxel.mass.core));
        self.cores.clear();
        if !is_whole {
            self.cores.resize(self.arrivals.len(), W::ZERO);
            carry(|mass| mass.core, &mut self.cores);
        }
        is_whole
    }

    /// Weighs what has arrived by a row's readings. Returns the total, and the log of a factor that was taken
    /// out of it, unless they need more care.
    #[inline]
    pub fn read(&mut self, cells: &[f64]) -> Option<(Mass<W>, f64)> {
        self.ln_densities.fill(0.0);
        for (column, laws) in self.leap.chain.laws.as_ref()?.iter().filter(|laws| !cells[laws.0].is_nan()) {
            laws.add_ln_densities(cells[*column], &mut self.ln_densities);
        }
        let largest = self.ln_densities.iter().fold(f64::NEG_INFINITY, |a, &b| if b > a { b } else { a });
        for (density, ln_density) in self.densities.iter_mut().zip(&self.ln_densities) {
            let shortfall = largest - ln_density;
            *density = if shortfall < self.reach { W::from_ln(-shortfall) } else { W::ZERO };
        }
        let total = self.total().filter(|total| !W::UNDERFLOWS || total.full.exceeds(W::new(LEAST_TOTAL)));
        total.map(|total| (total, largest))
    }

    /// The total of what has arrived, if there is any.
    pub fn skip_readings(&mut self) -> Option<Mass<W>> {
        self.densities.fill(W::ONE);
        self.total()
    }

    /// The states that keep any weight, with their shares of the total. If the row has more to tell, any may matter.
    #[inline]
    pub fn survivors(&self, total: Mass<W>, is_last: bool) -> impl Iterator<Item = (usize, Mass<W>)> {
        let floor = if is_last || !W::UNDERFLOWS { self.floor } else { W::new(LEAST_WEIGHT) };
        let (scale, has_core) = (total.full.tidy().recip(), !self.cores.is_empty() && total.core.is_usable());
        let weights = self.arrivals.iter().zip(&self.densities).map(move |(&a, &b)| (a * b * scale).tidy());
        weights.enumerate().filter(move |weighed| weighed.1.exceeds(floor)).map(move |(state, full)| {
            let core = || (self.cores[state] * self.densities[state] * total.core.tidy().recip()).tidy();
            (state, Mass { full, core: if has_core { core() } else { full } })
        })
    }

    #[inline]
    fn total(&self) -> Option<Mass<W>> {
        let sum =
            |weights: &[W]| weights.iter().zip(&self.densities).fold(W::ZERO, |sum, (&a, &b)| sum + a * b);
        let full = Some(sum(&self.arrivals)).filter(|full| full.is_usable())?;
        Some(Mass { full, core: if self.cores.is_empty() { full } else { sum(&self.cores) } })
    }
}

#[inline]
pub fn position<const N: usize, W>(leap: &Leap, proxel: &Proxel<N, W>) -> usize {
    leap.chain.position(proxel.key.state()).expect("the chain covers the proxels")
}
