//! The pass from the first row to the last, which checks its own pruning.
//!
//! Pruning is safe while the log behaves as the model expects. When the engine's error estimate runs past
//! the tolerance, or a row is a surprise or has no weight at all, the pass goes back to a checkpoint and
//! comes again with more care.

use super::caution::{Caution, Remedy};
use super::failure::tie;
use super::{Beliefs, Care, Checkpoint, Engine, Failure, Lattice, Launch, Mode, Settings, Step};
use crate::net::Start;
use crate::trace::{Row, Rows};
use std::sync::Arc;
use std::sync::atomic::Ordering;

/// Checkpoints are this many rows apart, or fewer if they take more work than `BLOCK_WORK`.
const BLOCK_ROWS: usize = 64;
const BLOCK_WORK: u64 = 1_500_000;
/// The furthest that the pass goes back.
const WINDOW_ROWS: usize = 1 << 16;

pub struct Forward {
    launch: Launch,
    settings: Settings,
    pub start: Start,
    /// The rows since the oldest recent checkpoint, the first of which has the index `window_start`.
    window: Rows,
    window_start: usize,
    progress: Progress,
    /// Ever further apart towards the past.
    recent: Vec<Arc<Waypoint>>,
    /// Evenly spaced over the whole trace, for [`replay_backwards`](super::replay_backwards).
    pub(super) kept: Option<Kept>,
    /// The rows at which the care changed.
    pub(super) cares: Vec<(usize, Care)>,
    /// Each row's share of the log-likelihood, if it was asked for.
    pub shares: Option<Vec<f64>>,
    /// At the start and after each row, if they are [kept](Forward::keep_beliefs).
    pub beliefs: Option<Beliefs>,
    /// If there is one for each row, the pass fills them, and a short trace need not be replayed.
    pub lattices: Vec<Lattice>,
    caution: Caution,
}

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

pub(super) struct Waypoint {
    pub checkpoint: Checkpoint,
    pub progress: Progress,
}

pub(super) struct Kept {
    pub waypoints: Vec<Arc<Waypoint>>,
    /// Every block whose number is a multiple of this is kept.
    stride: u64,
    bytes: usize,
}

/// All that is taken back with a checkpoint.
#[derive(Clone, Copy, Default)]
pub(super) struct Progress {
    pub row: usize,
    pub work: u64,
    block: u64,
    ln_weight: f64,
    /// What rounding has taken from `ln_weight`.
    compensation: f64,
    error: f64,
    /// How many rows' worth of tolerance is used up beyond what the rows have earned.
    debt: f64,
    lossy: bool,
    has_sampled_firings: bool,
    thinned_at: Option<usize>,
    drift: f64,
    /// The drift at the start of the block, and the squares of what earlier blocks added.
    block_drift: f64,
    variance: f64,
    /// A running mean of the rows' log weights, and by how much recent rows fall short of it.
    usual: Option<f64>,
    surprise: f64,
}

impl Forward {
    /// `empty` shows how wide the rows are.
    pub fn new(
        engine: &mut dyn Engine,
        launch: Launch,
        settings: &Settings,
        empty: Rows,
        lattice: Option<&mut Lattice>,
    ) -> Result<Forward, Failure> {
        let start = engine.start(&launch, lattice)?;
        let care = if settings.exact { Care::UTMOST } else { launch.care };
        Ok(Forward {
            launch,
            settings: settings.clone(),
            start,
            window: empty,
            window_start: 0,
            progress: Progress::default(),
            recent: vec![Arc::new(Waypoint { checkpoint: engine.save(), progress: Progress::default() })],
            kept: None,
            cares: vec![(0, care)],
            shares: None,
            beliefs: None,
            lattices: Vec::new(),
            caution: Caution::new(care),
        })
    }

    /// Keeps what is needed to replay the whole trace. To be called before the first row.
    pub fn keep_checkpoints(&mut self, engine: &mut dyn Engine) {
        engine.keep_history();
        self.kept = Some(Kept { waypoints: self.recent.clone(), stride: 1, bytes: 0 });
    }

    /// To be called before the first row.
    pub fn keep_beliefs(&mut self, engine: &dyn Engine) {
        engine.tell_belief(self.beliefs.insert(Beliefs::default()));
    }

    /// Takes the next row. The lattice shows its step; only the exits are sure to match earlier lattices.
    pub fn push(
        &mut self,
        engine: &mut dyn Engine,
        row: Row,
        mut lattice: Option<&mut Lattice>,
    ) -> Result<(), Failure> {
        self.window.push(row);
        let end = self.window_start + self.window.len();
        while self.progress.row < end {
            let index = self.progress.row;
            let row = self.window.get(index - self.window_start);
            let lattice = lattice.as_deref_mut().filter(|_| index + 1 == end);
            let mode = self.mode(index, self.caution.care);
            match engine.step(row, mode, lattice.or(self.lattices.get_mut(index))) {
                Ok(step) => self.accept(engine, &step),
                Err(Failure::Impossible(_)) if self.go_back(engine, Care::WARY) => {}
                Err(failure) => return Err(self.locate(failure)),
            }
        }
        Ok(())
    }

    pub fn score(&self) -> Score {
        let progress = &self.progress;
        let rounding = 1e-13 * progress.row as f64 + 1e-15 * progress.ln_weight.abs();
        let variance = progress.variance + (progress.drift - progress.block_drift).powi(2);
        Score {
            log_likelihood: progress.ln_weight + progress.compensation,
            error: progress.error + rounding + progress.drift.abs() + variance.sqrt(),
            thinned: progress.thinned_at.is_some(),
            has_sampled_firings: progress.has_sampled_firings,
            work: progress.work,
        }
    }

    pub fn launch(&self) -> &Launch {
        &self.launch
    }

    pub(super) fn settings(&self) -> &Settings {
        &self.settings
    }

    pub(super) fn mode(&self, row: usize, care: Care) -> Mode {
        Mode { care, blind: row >= self.launch.future }
    }

    fn accept(&mut self, engine: &mut dyn Engine, step: &Step) {
        const MOST_DEBT: f64 = 32.0;
        self.progress.add(step);
        self.shares.iter_mut().for_each(|shares| shares.push(step.ln_weight));
        self.beliefs.iter_mut().for_each(|beliefs| engine.tell_belief(beliefs));
        let surprise = if step.keeps_every_state { 0.0 } else { self.progress.surprise };
        let needed = self.caution.care_for(surprise, step.work);
        let in_debt = self.progress.debt > MOST_DEBT.min(self.progress.row as f64)
            && self.caution.is_past_trouble(self.progress.row);
        if in_debt || needed > self.caution.care {
            if self.go_back(engine, needed) {
                return;
            }
            self.progress.debt = 0.0;
        }
        let last = &self.recent[self.recent.len() - 1].progress;
        if self.progress.row >= last.row + BLOCK_ROWS || self.progress.work >= last.work + BLOCK_WORK {
            self.report(self.progress.row - last.row);
            self.end_block(engine, needed);
        }
    }

    pub(super) fn report(&self, rows: usize) {
        self.settings
            .progress
            .iter()
            .for_each(|progress| _ = progress.fetch_add(rows as u64, Ordering::Relaxed));
    }

    fn end_block(&mut self, engine: &mut dyn Engine, needed: Care) {
        let progress = &mut self.progress;
        progress.block += 1;
        progress.variance += (progress.drift - progress.block_drift).powi(2);
        progress.block_drift = progress.drift;
        let waypoint = Arc::new(Waypoint { checkpoint: engine.save(), progress: *progress });
        self.kept.iter_mut().for_each(|kept| kept.offer(&waypoint, self.settings.max_memory / 16));
        self.recent.push(waypoint);

        let Progress { block, row, .. } = self.progress;
        self.recent.retain(|waypoint| {
            let old = &waypoint.progress;
            row - old.row <= WINDOW_ROWS
                && (old.block == 0 || block - old.block < 4 << old.block.trailing_zeros())
        });
        let unneeded = self.recent[0].progress.row - self.window_start;
        if unneeded >= WINDOW_ROWS / 2 {
            self.window.drop_front(unneeded);
            self.window_start += unneeded;
        }
        if self.caution.may_relax(row, needed.max(self.launch.care)) && !self.settings.exact {
            self.set_care(self.caution.care.less());
        }
    }

    /// Returns to a checkpoint with more care, unless that cannot help.
    fn go_back(&mut self, engine: &mut dyn Engine, needed: Care) -> bool {
        let row = self.progress.row;
        let Some(Remedy { care, distance }) = self.caution.remedy(row, needed) else { return false };
        let target =
            self.recent.iter().rposition(|waypoint| waypoint.progress.row + distance <= row).unwrap_or(0);
        let from = self.recent[target].progress.row;
        let since = self.cares.iter().rposition(|change| change.0 <= from).unwrap_or(0);
        let tried = self.cares[since..].iter().all(|change| change.1 >= care);
        let crowded = needed <= self.caution.care
            && self.progress.thinned_at.is_some_and(|thinned| thinned + BLOCK_ROWS >= row);
        // Unpruned, the proxels of a long stretch are beyond counting.
        let too_long = care == Care::UTMOST && row - from > 4096;
        if self.settings.beam.is_some() || self.settings.exact || crowded || too_long {
            return false;
        }
        self.caution.count_attempt();
        if tried {
            return self.go_back(engine, needed);
        }
        self.caution.hold_past(row);
        self.recent.truncate(target + 1);
        engine.restore(&self.recent[target].checkpoint);
        self.progress = self.recent[target].progress;
        self.progress.debt = self.progress.debt.min(0.0);
        self.kept.iter_mut().for_each(|kept| kept.forget_after(from));
        self.shares.iter_mut().for_each(|shares| shares.truncate(from));
        self.beliefs.iter_mut().for_each(|beliefs| beliefs.truncate(from + 1));
        self.set_care(care);
        true
    }

    fn set_care(&mut self, care: Care) {
        let (row, oldest) = (self.progress.row, self.window_start);
        self.cares.truncate(self.cares.partition_point(|change| change.0 < row));
        self.cares.push((row, care));
        self.caution.care = care;
        if self.kept.is_none() {
            self.cares.drain(..self.cares.partition_point(|change| change.0 <= oldest).saturating_sub(1));
        }
    }

    fn locate(&self, mut failure: Failure) -> Failure {
        let index = self.progress.row - self.window_start;
        let row = self.window.get(index);
        let is_tie = self.window.times()[..index].last() == Some(&row.time);
        match &mut failure {
            Failure::Impossible(why) if why.may_lack_time && is_tie => return self.locate(tie().into()),
            Failure::Impossible(impossible) => {
                (impossible.row, impossible.line, impossible.time) = (self.progress.row, row.line, row.time);
                impossible.proven &= !self.progress.lossy;
            }
            Failure::Fault(fault) => fault.line = (row.line > 0).then_some(row.line),
        }
        failure
    }
}

impl Progress {
    fn add(&mut self, step: &Step) {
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

impl Kept {
    fn offer(&mut self, waypoint: &Arc<Waypoint>, budget: usize) {
        if waypoint.progress.block.is_multiple_of(self.stride) {
            self.waypoints.push(waypoint.clone());
            self.bytes += waypoint.bytes();
        }
        if self.bytes > budget && self.waypoints.len() > 2 {
            self.stride *= 2;
            self.waypoints.retain(|kept| kept.progress.block.is_multiple_of(self.stride));
            self.bytes = self.waypoints.iter().map(|kept| kept.bytes()).sum();
        }
    }

    fn forget_after(&mut self, row: usize) {
        while let Some(forgotten) = self.waypoints.pop_if(|waypoint| waypoint.progress.row > row) {
            self.bytes -= forgotten.bytes();
        }
    }
}

impl Waypoint {
    fn bytes(&self) -> usize {
        size_of::<Waypoint>() + self.checkpoint.bytes
    }
}
