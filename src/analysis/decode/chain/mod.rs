//! Decoding a small Markov chain that is only sampled, without lattices.
//!
//! A sequence of its jumps fixes the states between them, so the belief at each row and the chance of a short
//! *route* across one [`gap`] are all there is to know. The general decoder must agree with the result.

mod gap;
mod pins;
mod routes;
mod search;
mod timing;

use super::anchors::MOST_UNANCHORED;
use super::{RESERVE, Sequence, Step};
use crate::analysis::analyst::Job;
use crate::analysis::refine::{Draft, Estimate};
use crate::analysis::{Analyst, Evaluation, Failure};
use crate::engine::{Beliefs, Chain, Engine, Firings, Forward, Label, Lattice, Launch, Link};
use crate::ir::Catalog;
use crate::trace::Row;
use foldhash::HashMap;
pub use gap::Gaps;
use rayon::prelude::*;
use smallvec::{SmallVec, smallvec};
use std::f64::consts::LN_2;
use std::ops::Range;
use std::sync::Arc;

/// A shorter log is decoded whole.
const LONG_LOG: usize = 1000;

/// What the forward pass leaves to go on.
struct Trellis<'a> {
    chain: Arc<Chain>,
    times: &'a [f64],
    /// At the start, and then after each row.
    beliefs: Beliefs,
    /// For each of the chain's jumps, that of the likeliest order of its firings.
    shares: Vec<f64>,
}

/// Some consecutive rows.
#[derive(Clone, Copy)]
struct Piece<'a> {
    trellis: &'a Trellis<'a>,
    start: usize,
    end: usize,
    /// The states before and after them, where those are [pinned](pins).
    first: Option<usize>,
    last: Option<usize>,
    /// See [`Gaps::before`].
    usual: f64,
}

/// A sequence of jumps through a piece.
struct Passage {
    first: usize,
    ln_probability: f64,
    /// They come first first, and name their jumps.
    steps: Vec<Step>,
}

/// One way to the first state of a sequence of jumps.
struct Candidate {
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
        let shares = chain.jumps.iter().map(|jump| likeliest_share(jump.label, engine.catalog())).collect();
        Ok(forward.beliefs.take().map(|beliefs| Trellis { chain, times, beliefs, shares }))
    }

    fn whole(&self) -> Piece<'_> {
        Piece { trellis: self, start: 0, end: self.times.len(), first: None, last: None, usual: 0.0 }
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
        if top == 1
            && let Some(passage) = self.decode_in_pieces(gaps)
        {
            let ways = self.candidates(passage.first, passage.ln_probability, start, catalog).into_iter();
            let best =
                ways.reduce(|best, it| if it.ln_probability > best.ln_probability { it } else { best })?;
            return Some(vec![self.sequence(&best, passage.steps, start, catalog)]);
        }
        let whole = self.whole();
        let found = whole.search(gaps, top, RESERVE)?;
        let weighings: Vec<_> = found.into_iter().map(|it| whole.weigh(gaps, it)).collect::<Option<_>>()?;
        let mut candidates = Vec::new();
        for weighing in &weighings {
            let ways = self.candidates(weighing.found.first, weighing.ln_probability, start, catalog);
            candidates.extend(ways.into_iter().map(|candidate| (candidate, weighing)));
        }
        candidates.sort_by(|a, b| b.0.ln_probability.total_cmp(&a.0.ln_probability));
        let sequence = |(rank, (candidate, weighing))| {
            // The others serve only to prove the first.
            let steps = if rank < top { whole.time(gaps, weighing) } else { Vec::new() };
            self.sequence(&candidate, steps, start, catalog)
        };
        Some(candidates.into_iter().enumerate().map(sequence).collect())
    }

    /// The likeliest sequence, if the log is long. `None` also if that is so short that all its alignments count.
    fn decode_in_pieces(&self, gaps: &mut Gaps) -> Option<Passage> {
        let cut = (self.times.len() >= LONG_LOG).then(|| self.cut(gaps))??;
        // Each batch has to find its routes anew, so there are no more than cores.
        let batches = cut.pieces.par_chunks(cut.pieces.len().div_ceil(rayon::current_num_threads()));
        let decode_all = |batch: &[Piece]| {
            let mut gaps = Gaps::default();
            batch.iter().map(|piece| piece.decode(&mut gaps)).collect::<Option<Vec<_>>>()
        };
        let batches: Vec<_> = batches.map(decode_all).collect::<Option<_>>()?;
        let passages = || batches.iter().flatten().rev();
        Some(Passage {
            first: passages().next()?.first,
            ln_probability: cut.ln_probability + passages().map(|it| it.ln_probability).sum::<f64>(),
            steps: passages().flat_map(|passage| &passage.steps).cloned().collect(),
        })
        .filter(|passage| passage.steps.len() > MOST_UNANCHORED)
    }

    /// The start's lattice has at most one link on each path.
    fn candidates(
        &self,
        first: usize,
        ln_probability: f64,
        start: &Lattice,
        catalog: &Catalog,
    ) -> Vec<Candidate> {
        let first = self.chain.states[first];
        let Some(exit) = start.exits().find(|&exit| start.nodes()[exit].state == first) else {
            return Vec::new();
        };
        if start.entries().contains(&exit) {
            return vec![Candidate { ln_probability, entry: exit, link: None }];
        }
        let links = start.links().iter().enumerate().filter(|link| start.targets()[link.0] as usize == exit);
        let candidate = |(position, link): (usize, &Link)| Candidate {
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

impl Piece<'_> {
    fn rows(&self) -> Range<usize> {
        self.start..self.end
    }

    /// With their probabilities.
    fn last_states(&self) -> SmallVec<[(usize, f64); 8]> {
        let believed = || {
            let total: f64 = self.trellis.before(self.end).map(|it| it.1).sum();
            self.trellis.before(self.end).map(|(state, weight)| (state, weight / total)).collect()
        };
        self.last.map_or_else(believed, |pinned| smallvec![(pinned, 1.0)])
    }

    /// A guess that is likelier than not needs no search.
    fn decode(&self, gaps: &mut Gaps) -> Option<Passage> {
        let guessed = self.guess().and_then(|found| self.weigh(gaps, found));
        let weighing = match guessed.filter(|weighing| weighing.ln_probability > -LN_2) {
            Some(weighing) => weighing,
            None => self.search(gaps, 1, 0)?.pop().and_then(|found| self.weigh(gaps, found))?,
        };
        let steps = self.time(gaps, &weighing);
        Some(Passage { first: weighing.found.first, ln_probability: weighing.ln_probability, steps })
    }
}

fn likeliest_share(label: Label, catalog: &Catalog) -> f64 {
    label.moved().map_or(1.0, |moved| catalog.get(moved).likeliest_share)
}
