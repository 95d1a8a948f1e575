//! The likeliest sequences of firings.
//!
//! The times of silent firings are summed out, because the likeliest single grid path would depend on the
//! step and the time unit. A [`search`] proposes sequences. If they have silent firings, a second walk
//! ([`timing`]) weighs each exactly and finds when its firings happened.

mod anchors;
mod chain;
mod course;
mod parts;
mod search;
mod silent;
mod timing;
mod trie;
mod viterbi;

use super::analyst::Job;
use super::refine::Draft;
use super::{Analyst, Evaluation, Failure};
use crate::engine::{Care, Engine, Firings, Forward, Method};
use crate::ir::Firing;
use crate::net::{Net, SymbolId, TransitionId};
use crate::trace::Trace;
pub use chain::Gaps;
pub use course::Course;
use search::Search;
use smallvec::SmallVec;
use viterbi::Viterbi;

/// A search that sums is approximate, so it proposes a few more sequences than are wanted.
const RESERVE: usize = 2;

#[derive(Clone, Debug)]
pub struct Decoding {
    pub evaluation: Evaluation,
    /// Likeliest first.
    pub paths: Vec<Path>,
    /// Whether no other sequence can be likelier than the first.
    pub proven: bool,
}

#[derive(Clone, Debug)]
pub struct Path {
    /// Of the path and the log together.
    pub log_density: f64,
    /// Its share of the likelihood.
    pub probability: f64,
    /// The marking before any firing.
    pub initial: Vec<u32>,
    pub firings: Vec<PathFiring>,
    /// Empty unless the net has vars, or the paths are ranked by deviation.
    pub course: Course,
    /// The mean of each var given the log and this path: at the start, and then after each row.
    /// Empty unless the vars steer the net or are measured.
    pub waypoints: Vec<Vec<f64>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PathFiring {
    /// For a silent firing, the mean given the log and the sequence.
    pub time: f64,
    /// The central 95%, if the time is uncertain.
    pub interval: Option<(f64, f64)>,
    pub transition: TransitionId,
    pub outcome: usize,
    pub symbol: Option<SymbolId>,
    /// The first row at or after it.
    pub row: usize,
}

/// What a search finds.
#[derive(Clone)]
struct Sequence {
    ln_probability: f64,
    initial: Vec<u32>,
    /// The firings of each move that it makes.
    moves: Vec<SmallVec<[Firing; 2]>>,
    /// Last first.
    steps: Vec<Step>,
    /// See [`Path::waypoints`].
    waypoints: Vec<Vec<f64>>,
}

/// One of a sequence's moves, with its time.
#[derive(Clone)]
struct Step {
    moved: u32,
    row: u32,
    time: f64,
    interval: Option<(f64, f64)>,
}

impl Sequence {
    fn firings(&self, step: &Step) -> &[Firing] {
        &self.moves[step.moved as usize]
    }
}

impl PathFiring {
    /// Moves the tokens.
    pub fn apply(&self, net: &Net, marking: &mut [u32]) {
        Firing { transition: self.transition, outcome: self.outcome, symbol: self.symbol }
            .apply(net, marking);
    }
}

impl Path {
    /// The marking after each firing.
    pub fn markings(&self, net: &Net) -> impl Iterator<Item = Vec<u32>> {
        self.firings.iter().scan(self.initial.clone(), |marking, fired| {
            fired.apply(net, marking);
            Some(marking.clone())
        })
    }
}

impl Analyst<'_> {
    /// The `top` likeliest paths, or as many as there are.
    pub fn decode(&mut self, trace: &Trace, top: usize) -> Result<Decoding, Failure> {
        let mut job = self.job(&trace.rows, trace.opening, usize::MAX);
        job.launch.firings = Firings::Sampled;
        let (evaluation, mut sequences, proven) = match job.method {
            Method::Conversive if job.launch.steady.is_none() || self.model.lane_count() == 0 => {
                self.decode_exactly(job, top)?
            }
            Method::Factorial => self.decode_by_parts(job, top)?,
            _ => self.decode_silent(trace, job, top)?,
        };
        sequences.truncate(top);
        let paths =
            sequences.into_iter().map(|sequence| self.path(sequence, evaluation.log_likelihood, trace));
        let mut paths: Vec<Path> = paths.collect();
        if !self.model.net().vars.is_empty() {
            self.add_courses(trace, &mut paths)?;
        }
        Ok(Decoding { evaluation, paths, proven })
    }

    fn decode_exactly(
        &mut self,
        mut job: Job,
        top: usize,
    ) -> Result<(Evaluation, Vec<Sequence>, bool), Failure> {
        /// Runners-up that are this much less likely than the best may have been pruned.
        const SAFE_NATS: f64 = 18.0;
        loop {
            let attempt = |engine: &mut dyn Engine, fineness| draft(&job, engine, fineness, top);
            let mut estimate = self.refine(&job, &attempt, |_| true)?;
            let (is_thinned, sequences) =
                (estimate.finest().is_thinned(), estimate.drafts.swap_remove(0).rest);
            let reach = SAFE_NATS + job.launch.care.extra_depth();
            let has_enough = sequences
                .get(top.saturating_sub(1))
                .is_some_and(|last| last.ln_probability > sequences[0].ln_probability - reach);
            if has_enough
                || is_thinned
                || job.launch.care == Care::UTMOST
                || estimate.evaluation.work > 10_000_000
            {
                return Ok((estimate.evaluation, sequences, !is_thinned));
            }
            job.launch.care = job.launch.care.more();
        }
    }

    fn path(&self, sequence: Sequence, log_likelihood: f64, trace: &Trace) -> Path {
        let (times, mut first) = (trace.rows.times(), 0);
        let mut firings =
            Vec::with_capacity(sequence.steps.iter().map(|it| sequence.firings(it).len()).sum());
        for step in sequence.steps.iter().rev() {
            let Step { time, interval, row, .. } = *step;
            first += times[first..].iter().take_while(|&&other| other < time).count();
            let row = if interval.is_some() { first } else { first.max(row as usize) };
            let timed = |&Firing { transition, outcome, symbol }| PathFiring {
                time,
                interval,
                transition,
                outcome,
                symbol,
                row,
            };
            firings.extend(sequence.firings(step).iter().map(timed));
            // An event may be placed after its rounded stamp, but it and all before it belong to its row.
            if sequence.firings(step).iter().any(|firing| firing.symbol.is_some()) {
                let own = step.row as usize;
                firings.iter_mut().rev().take_while(|it| it.row > own).for_each(|it| it.row = own);
            }
        }
        Path {
            course: Course::default(),
            log_density: log_likelihood + sequence.ln_probability,
            probability: sequence.ln_probability.exp(),
            initial: self.model.with_counters(&sequence.initial),
            firings,
            waypoints: sequence.waypoints,
        }
    }
}

/// A forward pass and a search on one grid.
fn draft(
    job: &Job,
    engine: &mut dyn Engine,
    fineness: u32,
    top: usize,
) -> Result<Draft<Vec<Sequence>>, Failure> {
    let forward = job.replayable(engine, fineness)?;
    Ok(Draft::new(&forward, Vec::new(), search(job, engine, &forward, top)?))
}

fn search(
    job: &Job,
    engine: &mut dyn Engine,
    forward: &Forward,
    top: usize,
) -> Result<Vec<Sequence>, Failure> {
    let sums = match job.method {
        Method::Conversive => job.launch.steady.is_some(),
        method => method != Method::Factorial,
    };
    Ok(if top <= 1 && !sums {
        let mut viterbi = Viterbi::default();
        job.walk_back(engine, forward, 0, |view| {
            viterbi.visit(view);
            Ok(())
        })?;
        viterbi.found.into_iter().collect()
    } else {
        let mut search = Search::new(top, sums);
        job.walk_back(engine, forward, 0, |view| {
            search.visit(view);
            Ok(())
        })?;
        search.found
    })
}
