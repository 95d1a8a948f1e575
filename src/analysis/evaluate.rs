//! The log-likelihood.

use super::refine::{Draft, Estimate};
use super::start::LONGEST_REFINED_START;
use super::{Analyst, Failure};
use crate::engine::{Renewal, Score};
use crate::net::{Net, Start, Timing};
use crate::trace::{Opening, Rows, Trace};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Evaluation {
    /// The rows that stand in the log.
    pub rows: usize,
    /// How many event times were scored: the power of the time unit in the likelihood.
    pub events: usize,
    pub log_likelihood: f64,
    /// An estimate of the log-likelihood's numerical error.
    pub error: f64,
    pub start: Start,
    /// How many links the forward passes followed: a measure of cost that needs no clock.
    pub work: u64,
}

impl Evaluation {
    /// Only the counts.
    pub(super) fn counting(net: &Net, opening: Opening, rows: &Rows) -> Evaluation {
        let mut is_scored = vec![true; net.symbols.len()];
        for transition in &net.transitions {
            if let Timing::On(symbol) = transition.timing {
                is_scored[symbol] = false;
            }
        }
        let scored = rows.iter().skip(usize::from(opening == Opening::AtFirstRow));
        Evaluation {
            rows: rows.iter().filter(|row| row.line > 0).count(),
            events: scored.filter(|row| row.symbol.is_some_and(|symbol| is_scored[symbol])).count(),
            log_likelihood: 0.0,
            error: 0.0,
            start: Start::Fresh,
            work: 0,
        }
    }

    /// Adds the counts of later rows.
    pub(super) fn count(&mut self, net: &Net, rows: &Rows) {
        let more = Evaluation::counting(net, Opening::AtZero, rows);
        (self.rows, self.events) = (self.rows + more.rows, self.events + more.events);
    }
}

impl Analyst<'_> {
    pub fn evaluate(&mut self, trace: &Trace) -> Result<Evaluation, Failure> {
        let renewal = self.renewal.get_or_init(|| Renewal::new(self.model, &self.settings)).as_ref();
        match renewal.filter(|_| trace.opening == Opening::AtZero).and_then(|it| it.score(&trace.rows)) {
            Some(Score { log_likelihood, error, work, .. }) => {
                let counts = Evaluation::counting(self.model.net(), trace.opening, &trace.rows);
                Ok(Evaluation { log_likelihood, error, work, ..counts })
            }
            None => Ok(self.estimate(trace, false)?.evaluation),
        }
    }

    /// Also gives each row's share of the log-likelihood.
    pub fn evaluate_rows(&mut self, trace: &Trace) -> Result<(Evaluation, Vec<f64>), Failure> {
        self.estimate(trace, true).map(|estimate| (estimate.evaluation, estimate.numbers))
    }

    /// Takes constant memory, unless a grid has to be refined: that needs the rows more than once.
    pub fn evaluate_stream(
        &mut self,
        opening: Opening,
        chunks: impl Iterator<Item = Rows>,
    ) -> Result<Evaluation, Failure> {
        let net = self.model.net();
        let (mut first, mut chunks) = (Rows::new(net), chunks.fuse());
        while first.len() <= LONGEST_REFINED_START
            && let Some(chunk) = chunks.next()
        {
            first.append(&chunk);
        }
        let job = self.job(&first, opening, usize::MAX);
        if job.is_refined() || job.is_vast {
            chunks.for_each(|chunk| first.append(&chunk));
            return self.evaluate(&Trace { opening, rows: first, ..Trace::default() });
        }
        let (pilot, mut engine) = (self.pilot(&job)?, self.borrow_engine(false)?);
        let mut forward = job.begin(&mut *engine, pilot.as_ref().map_or(1, |pilot| pilot.fineness))?;
        let mut counts = Evaluation::counting(net, opening, &first);
        job.finish(&mut *engine, &mut forward)?;
        for chunk in chunks {
            counts.count(net, &chunk);
            chunk.iter().try_for_each(|row| forward.push(&mut *engine, row, None))?;
        }
        self.return_engine(engine, false);
        let evaluation = Estimate::new(vec![Draft::new(&forward, Vec::new(), ())], counts).evaluation;
        Ok(Evaluation { error: evaluation.error + pilot.map_or(0.0, |pilot| pilot.error), ..evaluation })
    }

    pub(super) fn estimate(&mut self, trace: &Trace, with_shares: bool) -> Result<Estimate<()>, Failure> {
        let job = self.job(&trace.rows, trace.opening, usize::MAX);
        let attempt = |engine: &mut dyn crate::engine::Engine, fineness| {
            let mut forward = job.begin(engine, fineness)?;
            forward.shares = (with_shares || job.is_refined()).then(Vec::new);
            job.finish(engine, &mut forward)?;
            let shares = forward.shares.as_ref().filter(|_| with_shares).cloned();
            Ok(Draft::new(&forward, shares.unwrap_or_default(), ()))
        };
        self.refine(&job, &attempt, |_| true)
    }
}
