//! What a circuit has to remember beyond its level: where it came from, and whether it has stayed long.
//!
//! An air conditioner goes back to the fan speed that it came from, and a fan that has run for hours without
//! cooling is next switched off. Each distinction is made only where it predicts the switches better.

use super::levels::{Course, Visit};
use super::readings::Readings;

/// In nats.
const COST_OF_ORIGIN: f64 = 5.0;
const COST_OF_PATIENCE: f64 = 3.0;
/// On each side of a distinction.
const FEWEST_VISITS: usize = 8;
const FEWEST_LONG_VISITS: usize = 3;

/// A level, or the visits to it that come from one other level.
#[derive(Clone, Copy, PartialEq)]
pub struct Kind {
    pub level: usize,
    pub origin: Option<usize>,
}

impl Kind {
    /// The position among `kinds` of a visit to a level from another.
    pub fn position(kinds: &[Kind], level: usize, origin: usize) -> usize {
        kinds.iter().position(|&kind| kind == Kind { level, origin: Some(origin) }).unwrap_or(level)
    }
}

/// The plain levels in their order, and then the origins that matter. The visits are numbered anew to match.
pub fn split_by_origin(course: &mut Course) -> Vec<Kind> {
    let levels = course.levels;
    let mut kinds: Vec<Kind> = (0..levels).map(|level| Kind { level, origin: None }).collect();
    let score = |passages: &[&[Visit]]| {
        let lengths = passages.iter().map(|passage| (passage[1].rows.len() as f64).ln() as usize);
        predictability(passages.iter().map(|passage| passage[2].level), levels) + predictability(lengths, 8)
    };
    for level in 0..levels {
        let is_passage =
            |visits: &&[Visit]| visits[1].level == level && visits[1].is_entered && visits[2].is_entered;
        let mut rest: Vec<&[Visit]> = course.visits.windows(3).filter(is_passage).collect();
        for origin in 0..levels {
            let (own, others): (Vec<_>, Vec<_>) = rest.iter().partition(|passage| passage[0].level == origin);
            if own.len().min(others.len()) >= FEWEST_VISITS
                && score(&own) + score(&others) - score(&rest) > COST_OF_ORIGIN
            {
                kinds.push(Kind { level, origin: Some(origin) });
                rest = others;
            }
        }
    }
    for index in (1..course.visits.len()).rev() {
        let (origin, visit) = (course.visits[index - 1].level, &mut course.visits[index]);
        if visit.is_entered {
            visit.level = Kind::position(&kinds, visit.level, origin);
        }
    }
    course.levels = kinds.len();
    kinds
}

/// The time after which a stay at this level tends to end elsewhere, if there is one.
pub fn patience(level: usize, course: &Course, readings: &Readings) -> Option<f64> {
    const MOST_TRIED: usize = 40;
    let own = course.switches().filter(|pair| pair.0.level == level);
    let mut ends: Vec<(f64, usize)> =
        own.map(|(visit, next)| (readings.length(&visit.rows), next.level)).collect();
    ends.sort_by(|a, b| a.0.total_cmp(&b.0));
    let score = |ends: &[(f64, usize)]| predictability(ends.iter().map(|end| end.1), course.levels);
    let cuts = FEWEST_LONG_VISITS..=ends.len().saturating_sub(FEWEST_LONG_VISITS);
    let cuts: Vec<usize> = cuts.filter(|&cut| ends[cut].0 > ends[cut - 1].0 + readings.gap / 2.0).collect();
    let scored = cuts
        .iter()
        .step_by(cuts.len().div_ceil(MOST_TRIED).max(1))
        .map(|&cut| (cut, score(&ends[..cut]) + score(&ends[cut..])));
    let (cut, _) =
        scored.max_by(|a, b| a.1.total_cmp(&b.1)).filter(|best| best.1 - score(&ends) > COST_OF_PATIENCE)?;
    Some(((ends[cut - 1].0 * ends[cut].0).sqrt() / readings.gap).floor() * readings.gap)
}

/// The log-probability of the outcomes when each is predicted from the counts of those before it. That pays
/// for every chance that has to be learned.
fn predictability(outcomes: impl Iterator<Item = usize>, possible: usize) -> f64 {
    let mut counts = vec![0.5; possible];
    let each = outcomes.enumerate().map(|(seen, outcome)| {
        let count = &mut counts[outcome.min(possible - 1)];
        *count += 1.0;
        ((*count - 1.0) / (seen as f64 + 0.5 * possible as f64)).ln()
    });
    each.sum()
}
