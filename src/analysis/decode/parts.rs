//! Decoding a model that is followed part by part.
//!
//! The order in which independent parts fire means nothing, so each firing is left in its cell.

use super::Sequence;
use crate::analysis::analyst::Job;
use crate::analysis::refine::Draft;
use crate::analysis::{Analyst, Evaluation, Failure};
use crate::engine::Engine;
use std::sync::Arc;

impl Analyst<'_> {
    /// Among vast numbers of markings, the paths that one pass keeps are no more than typical. A second pass
    /// that stays close to the marginals of the first finds likelier ones.
    pub(super) fn decode_by_parts(
        &mut self,
        mut job: Job,
        top: usize,
    ) -> Result<(Evaluation, Vec<Sequence>, bool), Failure> {
        let mut whole = None;
        if job.is_vast {
            let places = self.model.net().places.len();
            let mut estimate =
                self.refine(&job, &|engine, fineness| marginals(&job, places, engine, fineness), |_| true)?;
            Arc::make_mut(&mut job.launch.preview).consensus = estimate.drafts.swap_remove(0).rest;
            whole = Some(estimate.evaluation);
        }
        let mut estimate =
            self.refine(&job, &|engine, fineness| super::draft(&job, engine, fineness, top), |_| true)?;
        let evaluation = whole.unwrap_or(estimate.evaluation);
        let shift = estimate.finest().log_likelihood() - evaluation.log_likelihood;
        let mut sequences = estimate.drafts.pop().map(|finest| finest.rest).unwrap_or_default();
        sequences.iter_mut().for_each(|found| found.ln_probability = (found.ln_probability + shift).min(0.0));
        Ok((evaluation, sequences, false))
    }
}

/// The mean of each place after each row.
fn marginals(
    job: &Job,
    places: usize,
    engine: &mut dyn Engine,
    fineness: u32,
) -> Result<Draft<Vec<f32>>, Failure> {
    let (forward, mut means) = (job.replayable(engine, fineness)?, vec![0.0; job.rows.len() * places]);
    job.walk_back(engine, &forward, 0, |view| {
        let Some(row) = view.row else { return Ok(()) };
        for node in view.lattice.exits().filter(|&node| view.mass(node) > 0.0) {
            let marking = view.catalog.marking(view.state(node));
            let means = means[row * places..].iter_mut().zip(marking);
            means.for_each(|(mean, &tokens)| *mean += view.mass(node) as f32 * tokens as f32);
        }
        Ok(())
    })?;
    Ok(Draft::new(&forward, Vec::new(), means))
}
