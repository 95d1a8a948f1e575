//! Finer and finer grids, until extrapolations from them agree.

use super::analyst::{Analyst, Attempt, Job};
use super::convergence::{LEAST_ORDER, Limit, Rung};
use super::{Evaluation, Failure};
use crate::engine::{Convergence, Engine, Forward, SAMPLED_FIRING_PATHS, Score};
use crate::net::Start;
use smallvec::SmallVec;

/// Cells per base cell.
pub const FINENESSES: [u32; 14] = [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128];

/// The result of an analysis on one grid.
pub struct Draft<T> {
    pub fineness: u32,
    score: Score,
    start: Start,
    convergence: Convergence,
    most_work: f64,
    /// The log-likelihood is compared in parts, so that errors of opposite sign cannot hide.
    parts: Vec<f64>,
    /// Whatever is to be extrapolated.
    pub numbers: Vec<f64>,
    pub rest: T,
}

/// The drafts of an analysis, finest last, and what they say together.
pub struct Estimate<T> {
    pub drafts: Vec<Draft<T>>,
    pub evaluation: Evaluation,
    pub numbers: Vec<f64>,
    /// Those from the grid.
    pub errors: Vec<f64>,
    /// The part of the evaluation's error that a finer grid would reduce.
    grid_error: f64,
    has_outlier: bool,
}

impl<T> Draft<T> {
    pub fn new(forward: &Forward, numbers: Vec<f64>, rest: T) -> Draft<T> {
        let shares = forward.shares.as_deref().unwrap_or_default();
        let convergence = forward.launch().convergence;
        let (most_parts, fewest_rows) = match convergence {
            Convergence::Square | Convergence::Slow => (16, 4),
            Convergence::Erratic => (8, 1),
            Convergence::Noisy => (8, 8),
        };
        let parts = shares
            .chunks(shares.len().div_ceil(most_parts).max(fewest_rows))
            .map(|part| part.iter().sum())
            .collect();
        Draft {
            fineness: forward.launch().grid.fineness,
            score: forward.score(),
            start: forward.start,
            convergence,
            most_work: forward.launch().most_work,
            parts,
            numbers,
            rest,
        }
    }

    pub fn log_likelihood(&self) -> f64 {
        self.score.log_likelihood
    }

    /// The error of its log-likelihood that is not the grid's.
    pub fn own_error(&self) -> f64 {
        self.score.error
    }

    /// The error of a mean over paths, in units of its spread, that comes from sampled firings.
    pub fn sampling_error(&self) -> f64 {
        f64::from(self.score.has_sampled_firings) / (SAMPLED_FIRING_PATHS as f64).sqrt()
    }

    pub fn is_thinned(&self) -> bool {
        self.score.thinned
    }

    /// How many times the difference to a coarser draft extrapolation adds.
    pub fn remainder(&self, coarser: &Draft<T>) -> f64 {
        self.convergence.remainder(f64::from(coarser.fineness), f64::from(self.fineness))
    }

    /// Refining then stops early, if even the most work cannot meet the tolerance.
    fn may_not_converge(&self) -> bool {
        self.convergence == Convergence::Erratic
    }

    fn is_erratic(&self) -> bool {
        matches!(self.convergence, Convergence::Erratic | Convergence::Noisy)
    }
}

impl<T> Estimate<T> {
    /// `evaluation` has only its counts of rows.
    pub fn new(drafts: Vec<Draft<T>>, mut evaluation: Evaluation) -> Estimate<T> {
        let finest = &drafts[drafts.len() - 1];
        let whole = limit(&drafts, 4, least_order(&drafts), Draft::log_likelihood);
        // Among many numbers, some would seem to converge slowly by chance.
        let of_many = |number: &dyn Fn(&Draft<T>) -> f64| limit(&drafts, 3, 2.0, number);
        let parts = (0..finest.parts.len()).map(|part| of_many(&|draft| draft.parts[part]).error);
        let grid_error =
            (if finest.is_erratic() { 1.0 } else { 0.7 } * parts.fold(0.0, f64::hypot)).max(whole.error);
        let outlier = if finest.may_not_converge() { outlier(&drafts) } else { 0.0 };
        let grid_error = grid_error.max(outlier);
        let own_error = match &drafts[..] {
            [.., coarser, finest] if finest.score.thinned => {
                let remainder = finest.remainder(coarser);
                ((1.0 + remainder) * finest.score.error).hypot(remainder * coarser.score.error)
            }
            _ => finest.score.error,
        };
        evaluation.error = grid_error + own_error;
        (evaluation.log_likelihood, evaluation.start) = (whole.value, finest.start);
        evaluation.work = drafts.iter().map(|draft| draft.score.work).sum();
        let limits = (0..finest.numbers.len()).map(|at| of_many(&|draft| draft.numbers[at]));
        let (numbers, errors) = limits.map(|limit| (limit.value, limit.error)).unzip();
        Estimate { drafts, evaluation, numbers, errors, grid_error, has_outlier: outlier > 0.0 }
    }

    pub fn finest(&self) -> &Draft<T> {
        &self.drafts[self.drafts.len() - 1]
    }

    /// How many further grids to try at once. An error that is far too large takes more than one, and
    /// trying too many costs little while they are cheap.
    fn grids_ahead(&self, allowed_error: f64) -> usize {
        match self.finest() {
            finest if finest.is_thinned() || finest.is_erratic() || self.grid_error < 5.0 * allowed_error => {
                1
            }
            finest if finest.score.work > 250_000 => 2,
            _ => 3,
        }
    }

    /// The fineness to try next, if the estimate is not good enough and a finer grid can make it better.
    pub fn next_fineness(&self, allowed_error: f64, is_precise: bool) -> Option<u32> {
        let finest = self.finest();
        let is_accurate = self.grid_error <= (allowed_error - finest.score.error).max(allowed_error / 2.0);
        let is_noise = finest.score.thinned
            && (self.grid_error < 3.0 * finest.score.error || finest.score.work > 20_000_000);
        // The error falls about as the work grows. Only that of the log-likelihood is promised, so the other
        // numbers get a small part of the budget.
        let work = finest.score.work as f64;
        let is_hopeless = self.has_outlier
            || finest.may_not_converge() && work * self.grid_error / allowed_error > 3.0 * finest.most_work;
        let is_spent = is_hopeless || work > finest.most_work * if is_accurate { 0.05 } else { 1.0 };
        let is_over = is_accurate && is_precise || is_noise || is_spent;
        FINENESSES.into_iter().find(|&fineness| fineness > finest.fineness && !is_over)
    }
}

/// By how much the last drafts disagree on one part of the log, if that is several nats and dwarfs the rest.
/// A row there is explained only by tails that are no part of the model, and nothing converges. Otherwise zero.
fn outlier<T>(drafts: &[Draft<T>]) -> f64 {
    let Some((finest, coarser)) = drafts.split_last() else { return 0.0 };
    let spreads = finest.parts.iter().enumerate().map(|(part, share)| {
        coarser.iter().rev().take(2).map(|draft| (draft.parts[part] - share).abs()).fold(0.0, f64::max)
    });
    let (worst, all) =
        spreads.fold((0.0, 0.0), |(worst, all), spread| (spread.max(worst), spread.hypot(all)));
    if worst > 3.0 && worst > 0.9 * all { worst } else { 0.0 }
}

/// The order at which the parts of the log converge. Their sum may seem to be slower, but only since they cancel.
fn least_order<T>(drafts: &[Draft<T>]) -> f64 {
    let ([.., coarse, middle, fine], Convergence::Square) = (drafts, drafts[0].convergence) else {
        return LEAST_ORDER;
    };
    let rung = |draft: &Draft<T>, sign: f64| {
        let distance: f64 = draft.parts.iter().zip(&middle.parts).map(|(a, b)| (a - b).abs()).sum();
        (f64::from(draft.fineness), sign * distance)
    };
    Convergence::Square.order(&[rung(coarse, -1.0), rung(middle, 0.0), rung(fine, 1.0)], LEAST_ORDER)
}

/// The limit of a number over the last drafts.
fn limit<T>(drafts: &[Draft<T>], count: usize, least_order: f64, number: impl Fn(&Draft<T>) -> f64) -> Limit {
    let rung = |draft: &Draft<T>| (f64::from(draft.fineness), number(draft));
    let rungs: SmallVec<[Rung; 4]> = drafts[drafts.len().saturating_sub(count)..].iter().map(rung).collect();
    drafts[0].convergence.limit(&rungs, least_order)
}

impl<'m> Analyst<'m> {
    /// `is_precise` judges the errors of the numbers; that of the log-likelihood is always judged.
    pub(super) fn refine<T: Send>(
        &mut self,
        job: &Job,
        attempt: &Attempt<T>,
        is_precise: impl Fn(&Estimate<T>) -> bool,
    ) -> Result<Estimate<T>, Failure> {
        let counts = Evaluation::counting(self.model.net(), job.launch.opening, job.rows);
        let pilot = self.pilot(job)?;
        let finenesses =
            pilot.as_ref().map_or(job.first_finenesses(), |pilot| std::slice::from_ref(&pilot.fineness));
        let mut estimate = Estimate::new(self.attempt_all(job, attempt, finenesses)?, counts);
        let allowed_error = job.tolerance() * job.rows.len().max(1) as f64;
        while job.is_refined()
            && let Some(next) = estimate.next_fineness(allowed_error, is_precise(&estimate))
        {
            let count = estimate.grids_ahead(allowed_error);
            let finenesses: Vec<u32> =
                FINENESSES.into_iter().filter(|&fineness| fineness >= next).take(count).collect();
            for draft in self.attempt_all(job, attempt, &finenesses)? {
                let (error, mut drafts) = (estimate.evaluation.error, estimate.drafts);
                drafts.push(draft);
                estimate = Estimate::new(drafts, counts);
                // Thinning can add more noise than the finer grid takes away.
                if estimate.finest().is_thinned() && estimate.evaluation.error > error {
                    estimate.drafts.pop();
                    return Ok(Estimate::new(estimate.drafts, counts));
                }
                estimate.drafts.iter_mut().rev().skip(3).for_each(|unneeded| unneeded.numbers = Vec::new());
            }
        }
        // Grids can share an error that no comparison of them shows, but only one far below the tolerance.
        let unseen = if job.is_refined() { allowed_error / 20.0 } else { 0.0 };
        estimate.evaluation.error =
            estimate.evaluation.error.max(unseen) + pilot.map_or(0.0, |pilot| pilot.error);
        Ok(estimate)
    }

    /// The finest grid takes about as long as the others together, so it runs beside them.
    fn attempt_all<T: Send>(
        &mut self,
        job: &Job,
        attempt: &Attempt<T>,
        finenesses: &[u32],
    ) -> Result<Vec<Draft<T>>, Failure> {
        let (coarse, finest) = finenesses.split_at(finenesses.len() - 1);
        let run = |engine: &mut Box<dyn Engine + 'm>, finenesses: &[u32]| -> Result<Vec<_>, _> {
            finenesses.iter().map(|&fineness| attempt(&mut **engine, fineness)).collect()
        };
        let mut engine = self.borrow_engine(job.tracks)?;
        let (finest, coarse) = if coarse.is_empty() {
            (run(&mut engine, finest), Ok(Vec::new()))
        } else {
            let mut second = self.borrow_engine(job.tracks)?;
            let both = rayon::join(|| run(&mut engine, finest), || run(&mut second, coarse));
            self.return_engine(second, job.tracks);
            both
        };
        self.return_engine(engine, job.tracks);
        Ok(coarse?.into_iter().chain(finest?).collect())
    }
}
