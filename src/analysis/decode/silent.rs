//! Decoding where the times of silent firings have to be summed out.

use super::timing::Timing;
use super::{RESERVE, Sequence, search};
use crate::analysis::analyst::{Job, mean_gap};
use crate::analysis::refine::Estimate;
use crate::analysis::{Analyst, Evaluation, Failure, Settings};
use crate::diagnostic::Code;
use crate::engine::{Engine, Forward, MOST_LEAPING_STATES, Method, base_step, shortest_delay};
use crate::ir::Fault;
use crate::trace::Trace;

impl Analyst<'_> {
    pub(super) fn decode_silent(
        &mut self,
        trace: &Trace,
        job: Job,
        top: usize,
    ) -> Result<(Evaluation, Vec<Sequence>, bool), Failure> {
        if job.method == Method::Markov {
            if let Some((evaluation, sequences)) = self.decode_chain(&job, top)? {
                let proven = is_proven(&sequences);
                return Ok((evaluation, sequences, proven));
            }
            self.refuse_fast_cycles(trace, &job)?;
        }
        let estimate = self.estimate(trace, false)?;
        let mut sequences = self.search_and_weigh(&job, &estimate, top + RESERVE)?;
        sequences.sort_by(|a, b| b.ln_probability.total_cmp(&a.ln_probability));
        let proven = is_proven(&sequences);
        sequences.truncate(top);
        if job.method == Method::Markov {
            self.time_on_a_grid(trace, &job, &mut sequences)?;
        }
        Ok((estimate.evaluation, sequences, proven))
    }

    /// The search follows a few endings in each state, which cannot stand for the many counts of a cycle that
    /// is gone round over and over.
    fn refuse_fast_cycles(&mut self, trace: &Trace, job: &Job) -> Result<(), Failure> {
        const MOST_BETWEEN_ROWS: f64 = 100.0;
        let may_be_fast = mean_gap(&trace.rows) > 10.0 * shortest_delay(self.model, &job.launch.inputs);
        let states =
            self.model.surveyed_states().filter(|&states| may_be_fast && states <= MOST_LEAPING_STATES);
        let Some(states) = states else { return Ok(()) };
        let timeline = self.smooth(trace, None)?;
        let mean = |id: usize| {
            (0..trace.rows.len()).map(|line| timeline.fired(line)[id]).sum::<f64>() / trace.rows.len() as f64
        };
        let counts = self.model.net().transitions.iter().enumerate().map(|(id, it)| (mean(id), &it.name));
        match counts.max_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((count, name)) if count > MOST_BETWEEN_ROWS + states as f64 => {
                let message = format!(
                    "`{name}` fires unseen about {count:.0} times between two rows, so no one path stands out"
                );
                let help =
                    "use `vss smooth` for the states and the expected firings, or `vss run` for sensors";
                Err(Fault::new(Code::Limit, message).at(name.span).help(help).into())
            }
            _ => Ok(()),
        }
    }

    /// A coarse grid is enough to find the sequences. The finest weighs them, and the coarse one does so too if
    /// that allows an extrapolation.
    fn search_and_weigh(
        &mut self,
        job: &Job,
        estimate: &Estimate<()>,
        count: usize,
    ) -> Result<Vec<Sequence>, Failure> {
        let (finest, others) = (estimate.finest(), &estimate.drafts[..estimate.drafts.len() - 1]);
        let coarse = others.iter().rev().take(if job.method.has_grid() { 2 } else { 1 }).next_back();
        let remainder = coarse.map_or(0.0, |coarse| finest.remainder(coarse));
        let (mut rough, mut fine) = (self.borrow_engine(false)?, self.borrow_engine(false)?);
        let mut propose = || {
            let forward = job.replayable(&mut *rough, coarse.unwrap_or(finest).fineness)?;
            search(job, &mut *rough, &forward, count).map(|sequences| (forward, sequences))
        };
        let (proposed, forward) = rayon::join(&mut propose, || job.replayable(&mut *fine, finest.fineness));
        let ((rough_forward, mut sequences), forward) = (proposed?, forward?);
        let mut copies = if remainder > 0.0 { sequences.clone() } else { Vec::new() };
        let (weighed, roughly) = rayon::join(
            || weigh(job, &mut *fine, &forward, &mut sequences),
            || (remainder > 0.0).then(|| weigh(job, &mut *rough, &rough_forward, &mut copies)),
        );
        weighed.and(roughly.transpose())?;
        self.return_engine(rough, false);
        self.return_engine(fine, false);
        for (sequence, copy) in sequences.iter_mut().zip(copies) {
            let change = remainder * (sequence.ln_probability - copy.ln_probability);
            sequence.ln_probability += if change.is_finite() { change } else { 0.0 };
        }
        sequences.iter_mut().for_each(|sequence| sequence.ln_probability = sequence.ln_probability.min(0.0));
        Ok(sequences)
    }

    /// Uniformisation knows the order of firings, but not their times.
    fn time_on_a_grid(&self, trace: &Trace, exact: &Job, sequences: &mut [Sequence]) -> Result<(), Failure> {
        let gap = mean_gap(&trace.rows);
        let step =
            base_step(self.model, &exact.launch.inputs, gap, false).min(gap.max(f64::MIN_POSITIVE)) / 32.0;
        let mut gridded = Analyst::new(self.model, &Settings { step: Some(step), ..self.settings.clone() });
        let (job, mut engine) =
            (gridded.job(&trace.rows, trace.opening, usize::MAX), gridded.borrow_engine(false)?);
        let exact: Vec<f64> = sequences.iter().map(|sequence| sequence.ln_probability).collect();
        let forward = job.replayable(&mut *engine, 1)?;
        weigh(&job, &mut *engine, &forward, sequences)?;
        sequences.iter_mut().zip(exact).for_each(|(sequence, exact)| sequence.ln_probability = exact);
        Ok(())
    }
}

/// Whether the first outweighs all that are not listed.
fn is_proven(sequences: &[Sequence]) -> bool {
    let chances = sequences.iter().map(|sequence| sequence.ln_probability.exp());
    chances.clone().next().is_some_and(|best| best > 1.0 - chances.sum::<f64>())
}

fn weigh(
    job: &Job,
    engine: &mut dyn Engine,
    forward: &Forward,
    sequences: &mut [Sequence],
) -> Result<(), Failure> {
    let mut timings: Vec<Timing> = sequences.iter_mut().map(Timing::new).collect();
    job.walk_back(engine, forward, 0, |view| {
        timings.iter_mut().for_each(|timing| timing.visit(view));
        Ok(())
    })
}
