//! The pass from the first row to the last, which checks its own pruning.
//!
//! Pruning is safe while the log behaves as the model expects. When the engine's error estimate runs past
//! the tolerance, or a row is a surprise or has no weight at all, the pass goes back to a checkpoint and
//! comes again with more care.

use super::caution::{Caution, Remedy};
use super::failure::tie;
use super::progress::{Progress, Score};
use super::{Beliefs, Care, Checkpoint, Engine, Failure, Lattice, Launch, Mode, Settings, Step};
use crate::net::Start;
use crate::trace::{Row, Rows};
use std::sync::Arc;
use std::sync::atomic::Ordering;

/// Checkpoints are this many rows apart, or fewer if they take more work than `BLOCK_WORK`.
const BLOCK_ROWS: usize = 64;
const BLOCK_WORK: u64 = 400_000;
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
        self.progress.score()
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
        self.progress.end_block();
        let waypoint = Arc::new(Waypoint { checkpoint: engine.save(), progress: self.progress });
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
