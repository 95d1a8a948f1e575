//! One circuit: its levels, and the switches between them.

use super::levels::{Course, Visit};
use super::memory::{Kind, patience, split_by_origin};
use super::readings::Readings;
use super::stays::Stay;
use crate::learn::statistics::{mean, mean_with, quantile};

/// A switch that was seen, or that leads to a neighbouring level or the lowest, counts this much more often.
const EXTRA_SWITCHES: f64 = 1.5;
/// Changes from row to row have heavy tails, so they are averaged at this power.
const JITTER_POWER: f64 = 0.6;
/// A step that was never seen is as unsure as its two levels, and by this share of itself.
pub const UNSEEN_STEP_ERROR: f64 = 0.03;

pub struct Circuit {
    /// Lowest first, and then those with an origin.
    pub levels: Vec<Level>,
    /// For each switch: its step, and how much of it showed in its first row.
    pub onsets: Vec<(f64, f64)>,
}

pub struct Level {
    pub kind: Kind,
    pub power: f64,
    pub sd: f64,
    /// The usual change from one row to the next.
    pub jitter: f64,
    /// The share of the time.
    pub share: f64,
    /// `None` if it is the only level.
    pub stay: Option<Stay>,
    /// The time from which a stay counts as long, if that changes where it ends.
    pub patience: Option<f64>,
    pub exits: Vec<Exit>,
}

pub struct Exit {
    pub to: usize,
    /// After a short stay, and after a long one.
    pub chances: [f64; 2],
    /// The usual step and its spread, if it was seen more than once. A motor that is still speeding up, for
    /// one, makes a smaller step than the levels differ by.
    pub step: Option<(f64, f64)>,
}

impl Circuit {
    pub fn learn(values: &[f64], readings: &Readings) -> Circuit {
        let mut course = Course::find(values, readings);
        let kinds = split_by_origin(&mut course);
        let mut levels: Vec<Level> = kinds
            .iter()
            .enumerate()
            .map(|(level, &kind)| Level::learn(level, kind, values, &course, readings))
            .collect();
        for from in 0..levels.len() {
            levels[from].exits = exits(from, &levels, values, &course, readings);
        }
        let onset = |(_, next): (&Visit, &Visit)| {
            (step(values, next), values[next.rows.start] - values[next.rows.start - 1])
        };
        Circuit {
            levels,
            onsets: course.switches().filter(|pair| pair.1.rows.len() > 1).map(onset).collect(),
        }
    }

    /// The mean distance of its power from its commonest level.
    pub fn variation(&self) -> f64 {
        let usual =
            self.levels.iter().max_by(|a, b| a.share.total_cmp(&b.share)).map_or(0.0, |level| level.power);
        self.levels.iter().map(|level| level.share * (level.power - usual).abs()).sum()
    }
}

impl Level {
    fn learn(level: usize, kind: Kind, values: &[f64], course: &Course, readings: &Readings) -> Level {
        let visits =
            || course.visits.iter().filter(|visit| visit.level == level).map(|visit| visit.rows.clone());
        let steady = || visits().flatten().filter(|&row| !course.in_transit[row]).map(|row| values[row]);
        let power = mean(steady());
        let sd = mean(steady().map(|value| (value - power).powi(2))).sqrt();
        let changes = visits().flat_map(|rows| rows.skip(2)).map(|row| (values[row] - values[row - 1]).abs());
        Level {
            kind,
            patience: patience(level, course, readings),
            power,
            sd,
            jitter: mean_with(changes.map(|change| change.powf(JITTER_POWER)), (sd.powf(JITTER_POWER), 1.0))
                .powf(1.0 / JITTER_POWER),
            share: visits().map(|rows| rows.len()).sum::<usize>() as f64 / values.len() as f64,
            stay: (course.levels > 1).then(|| Stay::learn(level, course, readings)),
            exits: Vec::new(),
        }
    }
}

fn exits(from: usize, levels: &[Level], values: &[f64], course: &Course, readings: &Readings) -> Vec<Exit> {
    let (own, kinds): (_, Vec<Kind>) = (&levels[from], levels.iter().map(|level| level.kind).collect());
    let exit = |target: usize| {
        let to = Kind::position(&kinds, target, own.kind.level);
        let seen = || course.switches().filter(|pair| pair.0.level == from && pair.1.level == to);
        let steps: Vec<f64> = seen().map(|pair| step(values, pair.1)).collect();
        let long = seen()
            .filter(|pair| {
                own.patience.is_some_and(|time| readings.length(&pair.0.rows) > time + readings.gap / 2.0)
            })
            .count();
        let is_open = !steps.is_empty() || target == 0 || target.abs_diff(own.kind.level) == 1;
        let step = (steps.len() > 1).then(|| usual_step(&steps, own, &levels[to]));
        let extra = EXTRA_SWITCHES / if own.patience.is_some() { 2.0 } else { 1.0 };
        is_open.then_some(Exit {
            to,
            chances: [steps.len() - long, long].map(|count| count as f64 + extra),
            step,
        })
    };
    let targets = kinds.iter().filter(|kind| kind.origin.is_none() && kind.level != own.kind.level);
    let mut exits: Vec<Exit> = targets.filter_map(|kind| exit(kind.level)).collect();
    for phase in 0..2 {
        let total: f64 = exits.iter().map(|exit| exit.chances[phase]).sum();
        exits.iter_mut().for_each(|exit| exit.chances[phase] /= total);
    }
    exits
}

/// From the row before a visit to its second, since the first may show only a part.
fn step(values: &[f64], visit: &Visit) -> f64 {
    values[(visit.rows.start + 1).min(visit.rows.end - 1)] - values[visit.rows.start - 1]
}

/// The median step and the mean distance from it, each drawn towards what the levels alone suggest.
fn usual_step(steps: &[f64], from: &Level, to: &Level) -> (f64, f64) {
    let (difference, count) =
        (to.power - from.power, steps.iter().filter(|step| !step.is_nan()).count() as f64);
    let usual = (count * quantile(steps, 0.5) + difference) / (count + 1.0);
    let unseen = from.sd.hypot(to.sd).hypot(UNSEEN_STEP_ERROR * difference);
    (usual, mean_with(steps.iter().map(|step| (step - usual).abs()), (unseen, 2.0)))
}
