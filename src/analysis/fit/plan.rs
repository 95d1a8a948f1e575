//! The grids that the traces need, which are chosen once and then held.

use super::{Setback, evaluate_all};
use crate::analysis::Settings;
use crate::engine::{Grid, Method};
use crate::ir::Model;
use crate::net::Start;
use crate::trace::Trace;

/// The passes that give the traces' log-likelihood.
#[derive(Clone)]
pub struct Plan {
    pub passes: Vec<Pass>,
    pub is_exact: bool,
    /// Whether any trace starts steady.
    pub is_steady: bool,
}

/// One trace on one grid.
#[derive(Clone, Copy)]
pub struct Pass {
    pub trace: usize,
    /// How many rows the traces before it have.
    pub offset: usize,
    pub grid: Grid,
    /// Two grids are weighed so that their errors cancel.
    pub weight: f64,
    /// About the work that it takes.
    pub work: u64,
}

impl Plan {
    pub fn new(model: &Model, traces: &[Trace], settings: &Settings) -> Result<Plan, Setback> {
        /// A grid's error changes little with the params, so it may be this much larger than for a likelihood.
        const LENIENCE: f64 = 10.0;
        let tolerance = LENIENCE * Method::choose(model, settings, false).tolerance(settings).max(1e-4);
        let settings = Settings { tolerance: Some(tolerance), ..settings.clone() };
        let surveys = evaluate_all(model, traces, &settings, |analyst, trace| {
            let job = analyst.job(&trace.rows, trace.opening, usize::MAX);
            Ok((job.method, job.launch.grid.base, analyst.estimate(trace, false)?))
        })?;
        let (mut plan, mut offset) = (Plan { passes: Vec::new(), is_exact: true, is_steady: false }, 0);
        for (trace, (method, base, estimate)) in surveys.into_iter().enumerate() {
            let work = estimate.evaluation.work;
            let pass = |fineness, weight| Pass { trace, offset, grid: Grid { base, fineness }, weight, work };
            match &estimate.drafts[..] {
                [.., coarse, fine] if fine.remainder(coarse) > 0.0 => {
                    let remainder = fine.remainder(coarse);
                    plan.passes
                        .extend([pass(coarse.fineness, -remainder), pass(fine.fineness, 1.0 + remainder)]);
                }
                _ => plan.passes.push(pass(estimate.finest().fineness, 1.0)),
            }
            plan.is_exact &= matches!(method, Method::Conversive | Method::Markov);
            plan.is_steady |= estimate.evaluation.start == Start::Steady;
            offset += traces[trace].rows.len();
        }
        Ok(plan)
    }
}
