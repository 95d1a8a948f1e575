//! A small Markov chain that is sampled at even gaps, as one matrix product a row.
//!
//! It prunes nothing and writes no lattice, so it serves only passes that are never replayed.

use super::matrix::Matrix;
use super::stiff::transitions;
use crate::engine::Step;
use crate::engine::proxels::{Key, Mass, Pass, Proxel};
use crate::ir::{Fault, StateId};
use crate::law::Law;
use crate::trace::Row;

const MOST_STATES: usize = 256;
/// A table is made once the gap has been the same for this many rows, and one more for each state.
const PATIENCE: usize = 16;
/// A row with less weight than this may favour states whose weight has underflowed.
const LEAST_WEIGHT: f64 = 1e-100;

#[derive(Default)]
pub struct Tabulator {
    gap: f64,
    /// How many rows in a row have had that gap.
    streak: usize,
    table: Option<Table>,
}

struct Table {
    gap: f64,
    states: Vec<StateId>,
    /// For each state of the space, its position among those, counted from 1.
    positions: Vec<usize>,
    /// The chances of getting from state to state unseen, and the log of a factor that was taken out of them.
    matrix: Matrix<f64>,
    ln_scale: f64,
    /// Each `observe` column, with its law in each state.
    laws: Vec<(usize, Vec<Law>)>,
    weights: Vec<f64>,
    ln_densities: Vec<f64>,
}

impl Tabulator {
    /// Takes a row that has only readings, or leaves it to the general step. The model must have no inputs,
    /// and `states` markings that can all reach each other.
    pub fn step<const N: usize>(
        &mut self,
        pass: &mut Pass<N, f64>,
        row: Row,
        states: usize,
    ) -> Result<Option<Step>, Fault> {
        let gap = row.time - pass.present.now;
        let is_near = |other: f64| gap > 0.0 && (gap - other).abs() <= 4.0 * f64::EPSILON * row.time;
        (self.gap, self.streak) = if is_near(self.gap) { (self.gap, self.streak + 1) } else { (gap, 0) };
        if self.streak == PATIENCE + states && !self.table.as_ref().is_some_and(|table| is_near(table.gap)) {
            self.table = Table::new(pass, gap)?;
        }
        let Some(table) = self.table.as_mut().filter(|table| is_near(table.gap)) else { return Ok(None) };
        let Some(ln_weight) = table.advance(&mut pass.buffers.front.proxels, row) else { return Ok(None) };
        (pass.present.now, pass.ledger.ln_weight) = (row.time, ln_weight);
        pass.ledger.work = table.states.len() as u64;
        Ok(Some(Step { keeps_every_state: true, ..pass.close() }))
    }
}

impl Table {
    /// `None` if the states are too many, or if a law is not valid in one of them.
    fn new<const N: usize>(pass: &mut Pass<N, f64>, gap: f64) -> Result<Option<Table>, Fault> {
        let Some(states) = pass.closure(MOST_STATES)? else { return Ok(None) };
        let (rates, jumps) = pass.generator(&states);
        let (matrix, ln_scale) = transitions(&rates, &jumps, gap);
        let (space, observations) = (&pass.setting.space, &pass.setting.model.net().observations);
        let laws = observations.iter().map(|observed| {
            let laws = states.iter().map(|&state| observed.law.law(&space.scope(state)).ok());
            Some((observed.column, laws.collect::<Option<_>>()?))
        });
        let mut positions = vec![0; space.catalog().states()];
        states.iter().enumerate().for_each(|(position, &state)| positions[state as usize] = position + 1);
        let [weights, ln_densities] = [0, 1].map(|_| vec![0.0; states.len()]);
        let laws = laws.collect::<Option<_>>();
        Ok(laws.map(|laws| Table { gap, states, positions, matrix, ln_scale, laws, weights, ln_densities }))
    }

    /// Returns the log of the row's weight, unless it leaves the proxels as they were.
    #[inline]
    fn advance<const N: usize>(&mut self, proxels: &mut Vec<Proxel<N, f64>>, row: Row) -> Option<f64> {
        /// The exponential of less than this is too small to hold.
        const UNDERFLOW: f64 = -690.0;
        self.weights.fill(0.0);
        for proxel in proxels.iter() {
            let from = self.positions.get(proxel.key.state() as usize)?.checked_sub(1)?;
            let chances = self.weights.iter_mut().zip(self.matrix.row(from));
            chances.for_each(|(weight, chance)| *weight += proxel.mass.full * chance);
        }
        self.ln_densities.fill(0.0);
        for (column, laws) in self.laws.iter().filter(|laws| !row.measurements[laws.0].is_nan()) {
            let sums = self.ln_densities.iter_mut().zip(laws);
            sums.for_each(|(sum, law)| *sum += law.ln_density(row.measurements[*column]));
        }
        let largest = self.ln_densities.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let mut total = 0.0;
        for (weight, ln_density) in self.weights.iter_mut().zip(&self.ln_densities) {
            *weight *= if ln_density - largest < UNDERFLOW { 0.0 } else { (ln_density - largest).exp() };
            total += *weight;
        }
        let scale = Some(total).filter(|&total| total > LEAST_WEIGHT)?.recip();
        let weighed = self.states.iter().zip(&self.weights).map(|(&state, weight)| (state, weight * scale));
        proxels.clear();
        // Lighter ones would only make products too small to hold, which are slow.
        proxels.extend(weighed.filter(|own| own.1 > 1e-250).map(|(state, weight)| Proxel {
            key: Key::new(state),
            mass: Mass { full: weight, core: weight },
        }));
        Some(self.ln_scale + largest + total.ln())
    }
}
