//! The analyses behind the timeline of one trace.

use crate::analysis::{Analyst, Failure, Path, Settings, Timeline};
use crate::ir::{Class, Model};
use crate::trace::Trace;

/// A log with fewer rows is smoothed on a grid of this many steps, to show what happens between them.
const GRID_STEPS: usize = 600;

/// On that grid no eye sees more than this, per row, and more would take long.
const GRID_TOLERANCE: f64 = 5e-3;

/// All that a timeline is drawn from.
pub struct Story {
    /// Each row's share of the log-likelihood.
    pub(super) shares: Vec<f64>,
    pub(super) smoothed: Timeline,
    /// Between the points of `smoothed`, unless they are the rows.
    pub(super) step: Option<f64>,
    /// Whether the state stays as it is from one point of `smoothed` to the next.
    pub(super) holds: bool,
    pub(super) path: Option<Path>,
}

impl Story {
    pub fn new(analyst: &mut Analyst, model: &Model, trace: &Trace) -> Result<Story, Failure> {
        let holds = model.class() == Class::Conversive && model.net().vars.is_empty();
        let length = trace.end();
        let every =
            (!holds && trace.rows.len() < GRID_STEPS && length > 0.0).then_some(length / GRID_STEPS as f64);
        let smoothed = match every {
            None => analyst.smooth(&trace.with_row_at_zero(), None)?,
            step => {
                let tolerance = analyst.settings().tolerance.or(Some(GRID_TOLERANCE));
                let rough = Settings { tolerance, ..analyst.settings().clone() };
                Analyst::new(model, &rough).smooth(&trace.with_row_at_zero(), step)?
            }
        };
        Ok(Story {
            shares: analyst.evaluate_rows(trace)?.1,
            smoothed,
            step: every,
            holds,
            path: analyst.decode(trace, 1)?.paths.into_iter().next(),
        })
    }
}
