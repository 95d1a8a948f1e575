//! Whether a trace starts fresh or in mid-operation.

use super::analyst::Job;
use super::{Analyst, Failure};
use crate::engine::{Launch, LongRun, Method, driving_leaves};
use crate::expr::Leaf;
use crate::ir::Fault;
use crate::net::{InputSource, Start};
use crate::trace::{Opening, Rows, Trace};
use std::sync::Arc;

/// A steady start has ages on a grid. For a conversive log that is longer than this, the grid is chosen on
/// the first rows alone, which are all that it affects.
pub const LONGEST_REFINED_START: usize = 2000;

/// The values of the inputs that the long run depends on, and what was found under them.
pub type KnownLongRun = (Vec<f64>, Result<Arc<LongRun>, Fault>);

pub struct Pilot {
    pub fineness: u32,
    /// What that grid adds to the error of the log-likelihood.
    pub error: f64,
}

impl Analyst<'_> {
    /// A trace starts steady if the model says so, or if it opens at its first row, the model says nothing
    /// of its start, and there is a long run.
    pub(super) fn steady_start(&self, rows: &Rows, launch: &Launch) -> Option<Result<Arc<LongRun>, Fault>> {
        match self.model.net().initial.start {
            Some((Start::Steady, _)) => Some(self.long_run(&launch.inputs)),
            _ if self.is_excerpt(launch)
                && self.model.dynamic_inputs().all(|it| self.is_constant(it, rows)) =>
            {
                Some(self.long_run(&launch.inputs)).filter(Result::is_ok)
            }
            _ => None,
        }
    }

    /// The same for the hybrid engine, which finds out for itself whether there is a long run.
    pub(super) fn prefers_steady(&self, rows: &Rows, launch: &Launch) -> bool {
        let net = self.model.net();
        let is_steady = |leaf| !matches!(leaf, Leaf::Input(input) if !self.is_constant(input, rows));
        (matches!(net.initial.start, Some((Start::Steady, _))) || self.is_excerpt(launch))
            && driving_leaves(net).into_iter().all(is_steady)
    }

    fn is_excerpt(&self, launch: &Launch) -> bool {
        let initial = &self.model.net().initial;
        let is_unspecified = initial.start.is_none() && initial.choices.is_empty() && initial.ages.is_empty();
        is_unspecified && launch.opening == Opening::AtFirstRow
    }

    fn is_constant(&self, input: usize, rows: &Rows) -> bool {
        matches!(self.model.net().inputs[input].source, InputSource::Column(_))
            && rows.iter().all(|row| row.inputs[input] == rows.get(0).inputs[input])
    }

    /// The grid for a steady start, if the job does not refine one itself.
    pub(super) fn pilot(&mut self, job: &Job) -> Result<Option<Pilot>, Failure> {
        const ROWS: usize = 200;
        if job.launch.steady.is_none()
            || self.model.lane_count() == 0
            || matches!(job.method, Method::Grid | Method::Factorial)
        {
            return Ok(None);
        }
        let mut rows = job.rows.empty();
        job.rows.iter().take(ROWS).for_each(|row| rows.push(row));
        let estimate =
            self.estimate(&Trace { opening: job.launch.opening, rows, ..Trace::default() }, false)?;
        let (finest, best) = (estimate.finest(), estimate.evaluation);
        Ok(Some(Pilot {
            fineness: finest.fineness,
            error: best.error + (best.log_likelihood - finest.log_likelihood()).abs(),
        }))
    }

    fn long_run(&self, inputs: &[f64]) -> Result<Arc<LongRun>, Fault> {
        let dynamic: Vec<f64> = self.model.dynamic_inputs().map(|input| inputs[input]).collect();
        let mut known = self.long_run.borrow_mut();
        known.take_if(|known| known.0 != dynamic);
        known
            .get_or_insert_with(|| (dynamic, LongRun::find(self.model, &self.settings, inputs).map(Arc::new)))
            .1
            .clone()
    }
}
