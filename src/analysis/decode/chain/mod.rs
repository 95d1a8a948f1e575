//! Decoding a small Markov chain that is only sampled, without lattices.
//!
//! A sequence of its jumps fixes the states between them, so the belief at each row and the chance of a short
//! *route* across one [`gap`] are all there is to know. The general decoder must agree with the result.

mod gap;
mod routes;
mod search;
mod timing;

use super::{Sequence, Step};
use crate::analysis::analyst::Job;
use crate::analysis::refine::{Draft, Estimate};
use crate::analysis::{Analyst, Evaluation, Failure};
use crate::engine::{Beliefs, Chain, Engine, Firings, Forward, Label, Lattice, Launch, Link};
use crate::ir::Catalog;
use crate::trace::Row;
use foldhash::HashMap;
pub use gap::Gaps;
use search::Found;
use std::sync::Arc;
use timing::Weighing;

/// What the forward pass leaves to go on.
struct Trellis<'a> {
    chain: Arc<Chain>,
    times: &'a [f64],
    /// At the start, and then after each row.
    beliefs: Beliefs,
}

/// A sequence of jumps, and one way to its first state.
struct Candidate<'a> {
    weighing: &'a Weighing,
    ln_probability: f64,
    /// Among the nodes and the links of the start's lattice.
    entry: usize,
    link: Option<usize>,
}

impl Analyst<'_> {
    /// The likeliest sequences, and perhaps a few more. `None` if the model or the log is of another kind.
    pub(super) fn decode_chain(
        &mut self,
        job: &Job,
        top: usize,
    ) -> Result<Option<(Evaluation, Vec<Sequence>)>, Failure> {
        let has_only_readings = |row: Row| row.symbol.is_none() && row.inputs.iter().eq(&job.launch.inputs);
        // Silent firings may lie between two rows with one rounded stamp.
        let is_tied = |row| gap::span(job.rows.times(), row) == 0.0;
        let has_ties = self.model.net().resolution.is_some() && (0..job.rows.len()).any(is_tied);
        if has_ties || !job.rows.iter().all(has_only_readings) {
            return Ok(None);
        }
        let (mut engine, mut start) = (self.borrow_engine(false)?, Lattice::default());
        let launch = Launch { firings: Firings::Unneeded, ..job.launch.clone() };
        let mut forward =
            Forward::new(&mut *engine, launch, &job.settings, job.rows.empty(), Some(&mut start))?;
        let sequences = Trellis::new(job, &mut *engine, &mut forward)?
            .and_then(|trellis| trellis.decode(&mut self.gaps, top, &start, engine.catalog()));
        self.return_engine(engine, false);
        let counts = Evaluation::counting(self.model.net(), job.launch.opening, job.rows);
        let evaluation = Estimate::new(vec![Draft::new(&forward, Vec::new(), ())], counts).evaluation;
        Ok(sequences.map(|sequences| (evaluation, sequences)))
    }
}

impl<'a> Trellis<'a> {
    fn new(
        job: &Job<'a>,
        engine: &mut dyn Engine,
        forward: &mut Forward,
    ) -> Result<Option<Trellis<'a>>, Failure> {
        let times = job.rows.times();
        let longest = (0..times.len()).map(|row| gap::span(times, row)).fold(0.0, f64::max);
        let Some(chain) = engine.chain().filter(|chain| chain.ticks(longest) <= gap::MOST_TICKS) else {
            return Ok(None);
        };
        forward.keep_beliefs(engine);
        for row in job.rows.iter() {
            forward.push(engine, row, None)?;
            if forward.beliefs.as_ref().is_some_and(|beliefs| beliefs.bytes() > job.settings.max_memory / 2) {
                return Ok(None);
            }
        }
        Ok(forward.beliefs.take().map(|beliefs| Trellis { chain, times, beliefs }))
    }

    /// The states that have weight before a row, by their positions in the chain.
    #[inline]
    fn before(&self, row: usize) -> impl Iterator<Item = (usize, f64)> + Clone {
        self.beliefs.get(row).filter_map(|(state, weight)| Some((self.chain.position(state)?, weight)))
    }

    fn decode(
        &self,
        gaps: &mut Gaps,
        top: usize,
        start: &Lattice,
        catalog: &Catalog,
    ) -> Option<Vec<Sequence>> {
        let shares: Vec<f64> =
            self.chain.jumps.iter().map(|jump| likeliest_share(jump.label, catalog)).collect();
        let found = self.search(gaps, top, &shares)?;
        let weigh = |found: Found| self.weigh(gaps, found, &shares);
        let weighings: Vec<Weighing> = found.into_iter().map(weigh).collect::<Option<_>>()?;
        let mut candidates: Vec<Candidate> =
            weighings.iter().flat_map(|weighing| self.candidates(weighing, start, catalog)).collect();
        candidates.sort_by(|a, b| b.ln_probability.total_cmp(&a.ln_probability));
        let sequence = |(rank, candidate): (usize, &Candidate)| {
            // The others serve only to prove the first.
            let steps = if rank < top { self.time(gaps, candidate.weighing) } else { Vec::new() };
            self.sequence(candidate, steps, start, catalog)
        };
        Some(candidates.iter().enumerate().map(sequence).collect())
    }

    /// The start's lattice has at most one link on each path.
    fn candidates<'w>(
        &self,
        weighing: &'w Weighing,
        start: &Lattice,
        catalog: &Catalog,
    ) -> Vec<Candidate<'w>> {
        let first = self.chain.states[weighing.found.first];
        let Some(exit) = start.exits().find(|&exit| start.nodes()[exit].state == first) else {
            return Vec::new();
        };
        let ln_probability = weighing.ln_probability;
        if start.entries().contains(&exit) {
            return vec![Candidate { weighing, ln_probability, entry: exit, link: None }];
        }
        let links = start.links().iter().enumerate().filter(|link| start.targets()[link.0] as usize == exit);
        let candidate = |(position, link): (usize, &Link)| Candidate {
            weighing,
            ln_probability: ln_probability + (link.share * likeliest_share(link.label, catalog)).ln(),
            entry: link.from as usize,
            link: Some(position),
        };
        links.map(candidate).collect()
    }

    /// The steps come first first, and name their jumps.
    fn sequence(
        &self,
        candidate: &Candidate,
        mut steps: Vec<Step>,
        start: &Lattice,
        catalog: &Catalog,
    ) -> Sequence {
        let (mut moves, mut positions) = (Vec::new(), HashMap::default());
        let mut position = |moved| {
            *positions.entry(moved).or_insert_with(|| {
                moves.push(catalog.get(moved).firings.clone());
                moves.len() as u32 - 1
            })
        };
        steps.reverse();
        for step in &mut steps {
            step.moved =
                position(self.chain.jumps[step.moved as usize].label.moved().expect("a jump is a move"));
        }
        let opening = candidate.link.and_then(|link| start.links()[link].label.moved());
        steps.extend(opening.map(|moved| Step { moved: position(moved), row: 0, time: 0.0, interval: None }));
        Sequence {
            ln_probability: candidate.ln_probability.min(0.0),
            initial: catalog.marking(start.nodes()[candidate.entry].state).to_vec(),
            moves,
            steps,
            waypoints: Vec::new(),
        }
    }
}

fn likeliest_share(label: Label, catalog: &Catalog) -> f64 {
    label.moved().map_or(1.0, |moved| catalog.get(moved).likeliest_share)
}
