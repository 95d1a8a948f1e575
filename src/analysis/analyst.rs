//! The entry point of all analyses.

use super::decode::Gaps;
use super::refine::{Draft, FINENESSES};
use super::start::{KnownLongRun, LONGEST_REFINED_START};
use crate::engine::{
    Care, Convergence, Engine, Failure, Forward, Grid, Launch, Method, Preview, Renewal, Settings, Tracked,
    base_step, delays,
};
use crate::ir::{Class, Model, Reward};
use crate::trace::{Opening, Rows};
use std::cell::{OnceCell, RefCell};
use std::sync::Arc;

/// Over the tolerance, the work after which the factorial engine reports its error rather than try harder.
const FACTORIAL_EFFORT: f64 = 300.0;

/// Runs analyses of one model. It keeps the states that it has met, so it pays to use one for many traces;
/// results do not depend on that. Each thread needs its own.
pub struct Analyst<'m> {
    pub(super) model: &'m Model,
    pub(super) settings: Settings,
    /// Engines that are not in use: plain ones, and those that track counters and rewards.
    idle: [Vec<Box<dyn Engine + 'm>>; 2],
    pub(super) long_run: RefCell<Option<KnownLongRun>>,
    pub(super) renewal: OnceCell<Option<Renewal>>,
    pub(super) gaps: Gaps,
}

/// One analysis of one trace.
pub(super) struct Job<'a> {
    pub rows: &'a Rows,
    /// With the coarsest grid.
    pub launch: Launch,
    pub method: Method,
    pub settings: Settings,
    pub tracks: bool,
    /// Backward walks may leave out any link with less posterior mass, whatever the tolerance.
    pub least_flow: f64,
    /// Whether one pass samples joint markings that are beyond counting, and tells its own error.
    pub is_vast: bool,
}

impl<'m> Analyst<'m> {
    pub fn new(model: &'m Model, settings: &Settings) -> Analyst<'m> {
        Analyst {
            model,
            settings: settings.clone(),
            idle: Default::default(),
            long_run: RefCell::default(),
            renewal: OnceCell::new(),
            gaps: Gaps::default(),
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub(super) fn job<'a>(&self, rows: &'a Rows, opening: Opening, future: usize) -> Job<'a> {
        let blind = future < rows.len();
        let mut method = Method::choose(self.model, &self.settings, blind);
        let inputs = rows
            .iter()
            .next()
            .map_or_else(|| vec![0.0; self.model.net().inputs.len()], |row| row.inputs.to_vec());
        let mut launch = Launch { opening, inputs, future, ..Launch::default() };
        launch.steady = (method != Method::Hybrid).then(|| self.steady_start(rows, &launch)).flatten();
        launch.prefers_steady = method == Method::Hybrid && self.prefers_steady(rows, &launch);
        let has_aged_start =
            method != Method::Factorial && launch.steady.is_some() && self.model.lane_count() > 0;
        if has_aged_start && rows.len() <= LONGEST_REFINED_START {
            method = Method::Grid;
        }
        let tolerance = method.tolerance(&self.settings);
        if method.has_grid() || has_aged_start {
            let base = self
                .settings
                .step
                .unwrap_or_else(|| base_step(self.model, &launch.inputs, mean_gap(rows), blind));
            launch.grid = Grid { base, fineness: 1 };
            let is_unbounded =
                delays(self.model, &launch.inputs).any(|(_, delay)| delay.ln_density(0.0) == f64::INFINITY);
            launch.convergence = if is_unbounded { Convergence::Slow } else { Convergence::Square };
        } else if method == Method::Hybrid {
            let strictness = (2e-3 / tolerance).max(1.0);
            launch.most_work = 6e6 + 2e5 * rows.len() as f64 * strictness;
            (launch.grid.base, launch.convergence) = (f64::INFINITY, Convergence::Erratic);
        } else if method == Method::Factorial {
            launch.preview = Arc::new(Preview::new(self.model.net(), rows));
            launch.most_work = FACTORIAL_EFFORT / tolerance;
            (launch.grid.base, launch.convergence) = (f64::INFINITY, Convergence::Noisy);
            // It samples, so there is nothing for more care to keep.
            launch.care = Care::UTMOST;
        }
        let is_vast = method == Method::Factorial && self.model.is_vast();
        Job { rows, launch, method, settings: self.settings.clone(), tracks: false, least_flow: 0.0, is_vast }
    }

    /// Another analyst, if the vars' moments need the hybrid engine although the likelihood does not.
    pub(super) fn for_vars(&self) -> Option<Analyst<'m>> {
        let is_hybrid = Method::choose(self.model, &self.settings, false) == Method::Hybrid;
        let is_needed =
            !is_hybrid && (0..self.model.net().vars.len()).any(|var| Reward::var(self.model, var).is_none());
        is_needed.then(|| {
            Analyst::new(self.model, &Settings { engine: Some(Class::Hybrid), ..self.settings.clone() })
        })
    }

    pub(super) fn borrow_engine(&mut self, tracks: bool) -> Result<Box<dyn Engine + 'm>, Failure> {
        if let Some(engine) = self.idle[usize::from(tracks)].pop() {
            return Ok(engine);
        }
        let engine = self.settings.engine_for(self.model)?;
        Ok(if tracks { Tracked::around(engine, self.model) } else { engine })
    }

    pub(super) fn return_engine(&mut self, engine: Box<dyn Engine + 'm>, tracks: bool) {
        self.idle[usize::from(tracks)].push(engine);
    }
}

impl<'a> Job<'a> {
    pub fn with_launch(&self, launch: Launch) -> Job<'a> {
        Job { launch, settings: self.settings.clone(), ..*self }
    }

    /// A forward pass that has not seen a row yet.
    pub fn begin(&self, engine: &mut dyn Engine, fineness: u32) -> Result<Forward, Failure> {
        let launch = Launch { grid: Grid { fineness, ..self.launch.grid }, ..self.launch.clone() };
        let mut forward = Forward::new(engine, launch, &self.settings, self.rows.empty(), None)?;
        forward.shares = self.is_refined().then(Vec::new);
        Ok(forward)
    }

    pub fn finish(&self, engine: &mut dyn Engine, forward: &mut Forward) -> Result<(), Failure> {
        self.rows.iter().try_for_each(|row| forward.push(engine, row, None))
    }

    /// A whole forward pass, ready to be replayed.
    pub fn replayable(&self, engine: &mut dyn Engine, fineness: u32) -> Result<Forward, Failure> {
        let mut forward = self.begin(engine, fineness)?;
        forward.keep_checkpoints(engine);
        self.finish(engine, &mut forward).map(|()| forward)
    }

    /// The grids to begin with. Rows that are closer than the base step make even the coarsest fine.
    pub fn first_finenesses(&self) -> &'static [u32] {
        let is_dense = 2.0 * mean_gap(self.rows) < self.launch.grid.base;
        match self.method {
            _ if self.is_vast => &FINENESSES[1..2],
            Method::Factorial => &FINENESSES[..2],
            _ if self.is_refined() => &FINENESSES[usize::from(!is_dense)..][..3],
            _ => &[1],
        }
    }

    pub fn is_refined(&self) -> bool {
        self.method.has_grid() && self.settings.step.is_none()
            || matches!(self.method, Method::Hybrid | Method::Factorial) && !self.is_vast
    }

    pub fn tolerance(&self) -> f64 {
        self.method.tolerance(&self.settings)
    }
}

pub(super) fn mean_gap(rows: &Rows) -> f64 {
    rows.times().last().map_or(0.0, |end| end / rows.len() as f64)
}

/// An analysis on one grid.
pub(super) type Attempt<'a, T> = dyn Fn(&mut dyn Engine, u32) -> Result<Draft<T>, Failure> + Sync + 'a;
