//! What the steps of a forward pass add up to.

use super::Step;

/// The log-likelihood so far.
#[derive(Clone, Copy, Debug, Default)]
pub struct Score {
    pub log_likelihood: f64,
    /// From pruning, thinning and rounding.
    pub error: f64,
    pub thinned: bool,
    pub has_sampled_firings: bool,
    pub work: u64,
}

/// All that is taken back with a checkpoint.
#[derive(Clone, Copy, Default)]
pub struct Progress {
    pub row: usize,
    pub work: u64,
    pub block: u64,
    ln_weight: f64,
    /// What rounding has taken from `ln_weight`.
    compensation: f64,
    error: f64,
    /// How many rows' worth of tolerance is used up beyond what the rows have earned.
    pub debt: f64,
    pub lossy: bool,
    has_sampled_firings: bool,
    pub thinned_at: Option<usize>,
    drift: f64,
    /// The drift at the start of the block, and the squares of what earlier blocks added.
    block_drift: f64,
    variance: f64,
    /// A running mean of the rows' log weights, and by how much recent rows fall short of it.
    usual: Option<f64>,
    pub surprise: f64,
}

impl Progress {
    pub fn score(&self) -> Score {
        let rounding = 1e-13 * self.row as f64 + 1e-15 * self.ln_weight.abs();
        let variance = self.variance + (self.drift - self.block_drift).powi(2);
        Score {
            log_likelihood: self.ln_weight + self.compensation,
            error: self.error + rounding + self.drift.abs() + variance.sqrt(),
            thinned: self.thinned_at.is_some(),
            has_sampled_firings: self.has_sampled_firings,
            work: self.work,
        }
    }

    pub fn end_block(&mut self) {
        self.block += 1;
        self.variance += (self.drift - self.block_drift).powi(2);
        self.block_drift = self.drift;
    }

    #[inline]
    pub fn add(&mut self, step: &Step) {
        const MOST_SAVED: f64 = 16384.0;
        /// By how many nats a row may fall short of the usual weight before that counts.
        const SLACK: f64 = 3.0;
        let sum = self.ln_weight + step.ln_weight;
        self.compensation += (self.ln_weight - sum) + step.ln_weight;
        self.ln_weight = sum;
        self.error += step.error;
        self.debt = (self.debt + step.error / step.tolerance - 1.0).max(-MOST_SAVED);
        self.lossy |= !step.lossless;
        self.has_sampled_firings |= step.has_sampled_firings;
        if let Some(thinning) = step.thinning {
            self.thinned_at = Some(self.row);
            self.drift += thinning.drift;
            self.variance += thinning.variance;
        }
        let usual = self.usual.unwrap_or(step.ln_weight.max(-10.0));
        let shortfall = usual - step.ln_weight;
        self.surprise = (self.surprise.min(100.0) + shortfall - SLACK).max(0.0);
        self.usual = Some(usual - shortfall.clamp(-10.0, 10.0) / (self.row + 2).min(32) as f64);
        self.row += 1;
        self.work += step.work;
    }
}
