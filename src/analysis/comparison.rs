//! Candidates weighed against each other on the same traces.

use super::Evaluation;
use crate::diagnostic::quoted_list;
use crate::net::{Net, TimeUnit};
use std::collections::BTreeSet;
use std::ops::Range;

/// A model or a scenario, and what it made of each trace.
pub struct Entrant<'a> {
    pub name: &'a str,
    pub prior: f64,
    pub net: &'a Net,
    pub ids: Vec<String>,
    /// `None` for an impossible trace.
    pub evaluations: Vec<Option<Evaluation>>,
}

pub struct Comparison {
    pub candidates: Vec<String>,
    /// One for each trace, or one for all of them together.
    pub verdicts: Vec<Verdict>,
    pub has_scores: bool,
}

/// The lists are in the order of the candidates.
pub struct Verdict {
    pub id: String,
    /// In the [common unit](common_unit) of time; `None` where the candidate cannot have produced the trace.
    pub log_likelihoods: Vec<Option<f64>>,
    pub errors: Vec<f64>,
    pub probabilities: Vec<f64>,
    /// Of the candidates that say what is [typical](crate::net::Typical); for pooled traces, their mean.
    pub scores: Vec<Option<f64>>,
    /// Whether even the likeliest candidate has too low a score.
    pub is_rejected: bool,
}

/// Why likelihoods are not of the same data, and so say nothing about each other.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Incomparable(String);

impl Comparison {
    /// There must be at least one entrant. With `pool`, one of them is taken to have produced all traces.
    pub fn new(entrants: &[Entrant], pool: bool) -> Result<Comparison, Incomparable> {
        check_same_events(entrants)?;
        let ids = &entrants[0].ids;
        let verdicts = match pool {
            true => vec![Verdict::new(entrants, "all", 0..ids.len())],
            false => ids
                .iter()
                .enumerate()
                .map(|(index, id)| Verdict::new(entrants, id, index..index + 1))
                .collect(),
        };
        Ok(Comparison {
            candidates: entrants.iter().map(|entrant| entrant.name.to_string()).collect(),
            verdicts,
            has_scores: entrants.iter().any(|entrant| entrant.net.typical.is_some()),
        })
    }

    pub fn reject_below(&mut self, least: f64) {
        for verdict in &mut self.verdicts {
            verdict.is_rejected = verdict.score().is_some_and(|score| score < least);
        }
    }
}

impl Verdict {
    fn new(entrants: &[Entrant], id: &str, traces: Range<usize>) -> Verdict {
        let unit = common_unit(entrants.iter().map(|entrant| entrant.net));
        let total = |entrant: &Entrant| {
            let per_event = unit
                .zip(entrant.net.time_unit)
                .map_or(0.0, |(unit, own)| (unit.seconds() / own.seconds()).ln());
            entrant.evaluations[traces.clone()].iter().try_fold((0.0, 0.0), |(sum, error), evaluation| {
                evaluation
                    .map(|it| (sum + it.log_likelihood + per_event * it.events as f64, error + it.error))
            })
        };
        let (log_likelihoods, errors): (Vec<_>, Vec<_>) = entrants
            .iter()
            .map(total)
            .map(|total| total.map_or((None, 0.0), |(sum, error)| (Some(sum), error)))
            .unzip();
        let weighed: Vec<_> =
            log_likelihoods.iter().zip(entrants).map(|(sum, entrant)| (*sum, entrant.prior)).collect();
        let score = |entrant: &Entrant| {
            let sum: Option<f64> =
                entrant.evaluations[traces.clone()].iter().map(|it| Some(it.as_ref()?.log_likelihood)).sum();
            Some(entrant.net.typical?.score(sum? / traces.len() as f64))
        };
        let (probabilities, scores) = (posterior(&weighed), entrants.iter().map(score).collect());
        Verdict { id: id.to_string(), log_likelihoods, errors, probabilities, scores, is_rejected: false }
    }

    /// The likeliest candidate, unless it was rejected.
    pub fn best(&self) -> Option<usize> {
        self.ranking().first().copied().filter(|_| !self.is_rejected)
    }

    /// That of the likeliest candidate.
    pub fn score(&self) -> Option<f64> {
        self.scores[*self.ranking().first()?]
    }

    /// The possible candidates, the likeliest first.
    pub fn ranking(&self) -> Vec<usize> {
        let mut possible: Vec<_> =
            self.log_likelihoods.iter().enumerate().filter_map(|(index, it)| Some((index, (*it)?))).collect();
        possible.sort_by(|a, b| {
            self.probabilities[b.0].total_cmp(&self.probabilities[a.0]).then(b.1.total_cmp(&a.1))
        });
        possible.into_iter().map(|(index, _)| index).collect()
    }
}

/// The unit of the first net that has one.
pub fn common_unit<'a>(nets: impl IntoIterator<Item = &'a Net>) -> Option<TimeUnit> {
    nets.into_iter().find_map(|net| net.time_unit)
}

/// Fails unless all of these named nets score the same columns.
pub fn check_same_columns<'a>(
    nets: impl IntoIterator<Item = (&'a str, &'a Net)>,
) -> Result<(), Incomparable> {
    let scored = |net: &'a Net| -> BTreeSet<&str> {
        net.columns
            .iter()
            .map(|column| column.name.text.as_str())
            .chain(net.has_events().then_some("symbol"))
            .collect()
    };
    let says = |(name, columns): (&str, BTreeSet<&str>)| match columns.is_empty() {
        true => format!("{name} scores no column"),
        false => format!("{name} scores {}", quoted_list(columns, "and")),
    };
    let pair = first_disagreement(nets.into_iter().map(|(name, net)| (name, scored(net))));
    pair.map_or(Ok(()), |[first, other]| Err(Incomparable(format!("{}, but {}", says(first), says(other)))))
}

fn check_same_events(entrants: &[Entrant]) -> Result<(), Incomparable> {
    let resamplings =
        entrants.iter().map(|it| (it.name, it.net.layout.stroke.as_ref().map(|it| it.resampling)));
    if let Some([(first, _), (other, _)]) = first_disagreement(resamplings) {
        return Err(Incomparable(format!(
            "{first} and {other} resample or normalise strokes in different ways"
        )));
    }
    if let Some([(first, _), (other, _)]) = first_disagreement(entrants.iter().map(|it| (it.name, &it.ids))) {
        return Err(Incomparable(format!("{first} and {other} find different traces in the log")));
    }
    for (trace, id) in entrants[0].ids.iter().enumerate() {
        let events = entrants.iter().filter_map(|it| Some((it.name, it.evaluations[trace]?.events)));
        if let Some([(first, count), (other, other_count)]) = first_disagreement(events) {
            return Err(Incomparable(format!(
                "{first} scores {count} events of {id}, but {other} scores {other_count}"
            )));
        }
    }
    Ok(())
}

/// The first item, and the first whose value differs from its own.
fn first_disagreement<'a, T: PartialEq>(
    mut items: impl Iterator<Item = (&'a str, T)>,
) -> Option<[(&'a str, T); 2]> {
    let first = items.next()?;
    let other = items.find(|item| item.1 != first.1)?;
    Some([first, other])
}

/// The probability of each candidate from its log-likelihood (`None` if the log is impossible) and its
/// prior. All are zero if no candidate is possible.
pub fn posterior(candidates: &[(Option<f64>, f64)]) -> Vec<f64> {
    let ln_weights = candidates.iter().map(|(ln, prior)| ln.map_or(f64::NEG_INFINITY, |ln| ln + prior.ln()));
    let largest = ln_weights.clone().fold(f64::MIN, f64::max);
    let weights = ln_weights.map(|ln| (ln - largest).exp());
    let total = weights.clone().sum::<f64>().max(1.0);
    weights.map(|weight| weight / total).collect()
}
