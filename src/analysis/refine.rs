//! Finer and finer grids, until extrapolations from them agree.

use super::analyst::{Analyst, Attempt, Job};
use super::{Evaluation, Failure};
use crate::engine::{Engine, Forward, SAMPLED_FIRING_PATHS, Score};
use crate::net::Start;

/// Cells per base cell.
pub const FINENESSES: [u32; 14] = [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128];
/// The log-likelihood is compared in this many parts, so that errors of opposite sign cannot hide.
const PARTS: usize = 8;

/// The result of an analysis on one grid.
pub struct Draft<T> {
    pub fineness: u32,
    score: Score,
    start: Start,
    /// Whether its errors fall evenly enough to extrapolate. Those of the hybrid engine do not.
    is_regular: bool,
    has_unbounded_density: bool,
    rows: usize,
    most_work: f64,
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
}

impl<T> Draft<T> {
    pub fn new(forward: &Forward, numbers: Vec<f64>, rest: T) -> Draft<T> {
        let shares = forward.shares.as_deref().unwrap_or_default();
        let parts =
            shares.chunks(shares.len().div_ceil(PARTS).max(8)).map(|part| part.iter().sum()).collect();
        Draft {
            fineness: forward.launch().grid.fineness,
            score: forward.score(),
            start: forward.start,
            is_regular: forward.launch().grid.base.is_finite(),
            has_unbounded_density: forward.launch().has_unbounded_density,
            rows: shares.len(),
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

    /// How many times the difference to a coarser draft is still to come, if errors fall as the step squared.
    pub fn remainder(&self, coarser: &Draft<T>) -> f64 {
        f64::from(self.is_regular) / ((f64::from(self.fineness) / f64::from(coarser.fineness)).powi(2) - 1.0)
    }
}

impl<T> Estimate<T> {
    /// `evaluation` has only its counts of rows.
    pub fn new(drafts: Vec<Draft<T>>, mut evaluation: Evaluation) -> Estimate<T> {
        let finest = &drafts[drafts.len() - 1];
        let (log_likelihood, whole_error) = extrapolate(&drafts, |draft| draft.score.log_likelihood);
        let part_errors =
            (0..finest.parts.len()).map(|part| extrapolate(&drafts, |draft| draft.parts[part]).1);
        let whole_error = (whole_error * slowness(&drafts)).max(least_error(&drafts));
        let grid_error = (0.6 * part_errors.fold(0.0, f64::hypot)).max(whole_error);
        let own_error = match &drafts[..] {
            [.., coarser, finest] if finest.score.thinned => {
                let remainder = finest.remainder(coarser);
                ((1.0 + remainder) * finest.score.error).hypot(remainder * coarser.score.error)
            }
            _ => finest.score.error,
        };
        evaluation.error = grid_error + own_error;
        (evaluation.log_likelihood, evaluation.start) = (log_likelihood, finest.start);
        evaluation.work = drafts.iter().map(|draft| draft.score.work).sum();
        let (numbers, errors) =
            (0..finest.numbers.len()).map(|at| extrapolate(&drafts, |draft| draft.numbers[at])).unzip();
        Estimate { drafts, evaluation, numbers, errors, grid_error }
    }

    pub fn finest(&self) -> &Draft<T> {
        &self.drafts[self.drafts.len() - 1]
    }

    /// How many further grids to try at once. An error that is far too large takes more than one, and
    /// trying too many costs little while they are cheap.
    fn grids_ahead(&self, allowed_error: f64) -> usize {
        match self.finest() {
            finest
                if finest.is_thinned()
                    || finest.most_work.is_finite()
                    || self.grid_error < 5.0 * allowed_error =>
            {
                1
            }
            finest if finest.score.work > 250_000 => 2,
            _ => 3,
        }
    }

    /// The fineness to try next, if the estimate is not good enough and a finer grid can make it better.
    pub fn next_fineness(&self, allowed_error: f64, is_precise: bool) -> Option<u32> {
        let finest = self.finest();
        let is_enough =
            is_precise && self.grid_error <= (allowed_error - finest.score.error).max(allowed_error / 2.0);
        let is_noise = finest.score.thinned
            && (self.grid_error < 3.0 * finest.score.error || finest.score.work > 20_000_000);
        // The hybrid engine's work grows with a high power of the fineness, and it never thins.
        let budget = 2e6 + 4e4 * finest.rows as f64 * (2e-3 * finest.rows as f64 / allowed_error).max(1.0);
        let is_spent = !finest.is_regular && finest.score.work as f64 > budget.min(finest.most_work);
        FINENESSES
            .into_iter()
            .find(|&fineness| fineness > finest.fineness && !is_enough && !is_noise && !is_spent)
    }
}

/// Errors of opposite sign can cancel on the last three grids. But no error falls faster than the fourth power of
/// the step, and that from a density without bound falls so slowly that nothing cancels for long.
fn least_error<T>(drafts: &[Draft<T>]) -> f64 {
    match drafts {
        [.., coarse, middle, fine] if fine.has_unbounded_density => {
            2.0 * [coarse, middle]
                .map(|draft| (fine.log_likelihood() - draft.log_likelihood()).abs())
                .iter()
                .sum::<f64>()
        }
        [earlier @ .., fine] if fine.is_regular => extrapolate(earlier, Draft::log_likelihood).1 / 6.0,
        _ => 0.0,
    }
}

/// How many times more error is to come than usual, if the log-likelihood creeps in one direction more slowly
/// than the step shrinks. A density without bound does that, and so does a row next to a jump in one.
fn slowness<T>(drafts: &[Draft<T>]) -> f64 {
    let [.., coarse, middle, fine] = drafts else { return 1.0 };
    let change = |a: &Draft<T>, b: &Draft<T>| {
        (b.log_likelihood() - a.log_likelihood())
            / (1.0 / f64::from(a.fineness) - 1.0 / f64::from(b.fineness))
    };
    // 1 for an error of first order, and about 0.7 for one of second.
    let growth = change(middle, fine) / change(coarse, middle);
    if fine.is_regular && growth > 0.9 { (1.0 + 8.0 * (growth - 0.9)).powi(2).min(50.0) } else { 1.0 }
}

/// The limit of a number, and that limit's error.
fn extrapolate<T>(drafts: &[Draft<T>], number: impl Fn(&Draft<T>) -> f64) -> (f64, f64) {
    /// Two extrapolations can agree by chance, so this much of the correction always counts as error.
    const MISTRUST: f64 = 0.03;
    let limit = |coarse: &Draft<T>, fine: &Draft<T>| {
        number(fine) + fine.remainder(coarse) * (number(fine) - number(coarse))
    };
    match drafts {
        [.., coarse, middle, fine] if !fine.is_regular => {
            let gain = (f64::from(fine.fineness) / f64::from(coarse.fineness)).powf(1.5);
            let [far, near] = [coarse, middle].map(|draft| (number(fine) - number(draft)).abs());
            (number(fine), near.max(far / (gain - 1.0)))
        }
        [coarse, fine] => (number(fine), (number(fine) - number(coarse)).abs()),
        [.., coarse, middle, fine] => {
            let (earlier, latest) = (limit(coarse, middle), limit(middle, fine));
            let (change, correction) = ((latest - earlier).abs(), (latest - number(fine)).abs());
            // What is left after the square of the step is of third order or higher, unless it rivals that square.
            let share_to_come = if change < 0.45 * correction { 0.6 } else { 1.2 };
            (latest, (share_to_come * change).max(MISTRUST * correction))
        }
        _ => (drafts.last().map_or(f64::NAN, number), 0.0),
    }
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
