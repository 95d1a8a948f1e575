//! Finer and finer grids, until extrapolations from them agree.

use super::analyst::{Analyst, Attempt, Job};
use super::{Evaluation, Failure};
use crate::engine::{Forward, Score};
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
            parts,
            numbers,
            rest,
        }
    }

    /// The error of its log-likelihood that is not the grid's.
    pub fn own_error(&self) -> f64 {
        self.score.error
    }

    pub fn is_thinned(&self) -> bool {
        self.score.thinned
    }

    /// How many times the difference to a coarser draft is still to come, if errors fall as the step squared.
    pub fn remainder(&self, coarser: &Draft<T>) -> f64 {
        1.0 / ((f64::from(self.fineness) / f64::from(coarser.fineness)).powi(2) - 1.0)
    }
}

impl<T> Estimate<T> {
    /// `evaluation` has only its counts of rows.
    pub fn new(drafts: Vec<Draft<T>>, mut evaluation: Evaluation) -> Estimate<T> {
        let finest = &drafts[drafts.len() - 1];
        let (log_likelihood, whole_error) = extrapolate(&drafts, |draft| draft.score.log_likelihood);
        let part_errors =
            (0..finest.parts.len()).map(|part| extrapolate(&drafts, |draft| draft.parts[part]).1);
        let grid_error = part_errors.fold(0.0, f64::hypot).max(whole_error);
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

    /// The fineness to try next, if the estimate is not good enough and a finer grid can make it better.
    pub fn next_fineness(&self, allowed_error: f64, is_precise: bool) -> Option<u32> {
        let finest = self.finest();
        let is_enough =
            is_precise && self.grid_error <= (allowed_error - finest.score.error).max(allowed_error / 2.0);
        let is_noise = finest.score.thinned
            && (self.grid_error < 3.0 * finest.score.error || finest.score.work > 200_000_000);
        FINENESSES.into_iter().find(|&fineness| fineness > finest.fineness && !is_enough && !is_noise)
    }
}

/// The limit of a number, and that limit's error.
fn extrapolate<T>(drafts: &[Draft<T>], number: impl Fn(&Draft<T>) -> f64) -> (f64, f64) {
    /// Two extrapolations can agree by chance, so this much of the correction always counts as error.
    const MISTRUST: f64 = 0.03;
    let limit = |coarse: &Draft<T>, fine: &Draft<T>| {
        number(fine) + fine.remainder(coarse) * (number(fine) - number(coarse))
    };
    match drafts {
        [.., coarse, middle, fine] => {
            let (earlier, latest) = (limit(coarse, middle), limit(middle, fine));
            (latest, (latest - earlier).abs().max(MISTRUST * (latest - number(fine)).abs()))
        }
        _ => (drafts.last().map_or(f64::NAN, number), 0.0),
    }
}

impl Analyst<'_> {
    /// `is_precise` judges the errors of the numbers; that of the log-likelihood is always judged.
    pub(super) fn refine<T: Send>(
        &mut self,
        job: &Job,
        attempt: &Attempt<T>,
        is_precise: impl Fn(&Estimate<T>) -> bool,
    ) -> Result<Estimate<T>, Failure> {
        let counts = Evaluation::counting(self.model.net(), job.launch.opening, job.rows);
        let mut engine = self.borrow_engine(job.tracks)?;
        let estimate = (|| {
            if !job.is_refined() {
                return Ok(Estimate::new(vec![attempt(&mut *engine, 1)?], counts));
            }
            let first = job.first_finenesses();
            let mut second = self.borrow_engine(job.tracks)?;
            let coarse =
                || Ok::<_, Failure>(vec![attempt(&mut *second, first[0])?, attempt(&mut *second, first[1])?]);
            let (finer, drafts) = rayon::join(|| attempt(&mut *engine, first[2]), coarse);
            self.return_engine(second, job.tracks);
            let mut estimate = Estimate::new(drafts?.into_iter().chain([finer?]).collect(), counts);
            let allowed_error = job.tolerance() * job.rows.len().max(1) as f64;
            while let Some(fineness) = estimate.next_fineness(allowed_error, is_precise(&estimate)) {
                let mut drafts = estimate.drafts;
                let coarsest = drafts.remove(0);
                drafts.push(attempt(&mut *engine, fineness)?);
                drafts[0].score.work += coarsest.score.work;
                estimate = Estimate::new(drafts, counts);
            }
            Ok(estimate)
        })();
        self.return_engine(engine, job.tracks);
        estimate
    }
}
