//! Finding the levels of power that a circuit rests at, and its visits to them.

use super::readings::Readings;
use crate::learn::statistics::quantile;
use std::collections::BTreeMap;
use std::ops::Range;

/// Powers are compared by ratio once they exceed this share of the mean total, and by difference below it.
const KNEE: f64 = 0.085;
/// These are in units of that scale, or of its square.
const BIN: f64 = 0.02;
const LEAST_SWITCH: f64 = 0.25;
const COST_OF_LEVEL: f64 = 0.028;
const COST_OF_SWITCH: f64 = 0.12;
/// A short log is taken to be this long, so that a stray reading does not make a level.
const LEAST_ROWS: usize = 5000;

/// A run of rows at one level. A row that caught the switch half way is its first.
pub struct Visit {
    /// Counted from the lowest.
    pub level: usize,
    pub rows: Range<usize>,
    /// Whether it began with a switch, and not with a hole in the log.
    pub is_entered: bool,
}

pub struct Course {
    pub visits: Vec<Visit>,
    pub levels: usize,
    /// For each row, whether it caught a switch half way.
    pub in_transit: Vec<bool>,
}

impl Course {
    pub fn find(values: &[f64], readings: &Readings) -> Course {
        let (standby, knee) = (quantile(values, 0.05), KNEE * readings.scale);
        let height = |value: &f64| ((value - standby).abs() / knee).ln_1p().copysign(value - standby);
        let heights: Vec<f64> = values.iter().map(height).collect();
        let in_transit: Vec<bool> =
            (0..values.len()).map(|row| is_in_transit(values, &heights, &readings.follows, row)).collect();
        let steady = heights.iter().zip(&in_transit).filter(|row| !row.1 && !row.0.is_nan());
        let centres = centres(steady.map(|row| *row.0));
        let mut settled = heights;
        (0..values.len())
            .rev()
            .filter(|&row| in_transit[row])
            .for_each(|row| settled[row] = settled[row + 1]);

        let labels = label(&settled, &centres);
        let mut used = labels.clone();
        used.sort_unstable();
        used.dedup();
        let mut visits: Vec<Visit> = Vec::new();
        for (row, label) in labels.iter().enumerate() {
            let (level, is_entered) = (used.partition_point(|other| other < label), readings.follows[row]);
            match visits.last_mut() {
                Some(visit) if visit.level == level && is_entered => visit.rows.end += 1,
                _ => visits.push(Visit { level, rows: row..row + 1, is_entered }),
            }
        }
        Course { visits, levels: used.len(), in_transit }
    }

    /// Each visit with the one that it switched to.
    pub fn switches(&self) -> impl Iterator<Item = (&Visit, &Visit)> {
        self.visits.windows(2).map(|pair| (&pair[0], &pair[1])).filter(|pair| pair.1.is_entered)
    }
}

/// Whether the row lies well between its neighbours, and they are far apart.
fn is_in_transit(values: &[f64], heights: &[f64], follows: &[bool], row: usize) -> bool {
    /// Of the whole step.
    const LEAST_SHARE: f64 = 0.06;
    if !follows[row] || follows.get(row + 1) != Some(&true) {
        return false;
    }
    let share = (values[row] - values[row - 1]) / (values[row + 1] - values[row - 1]);
    (heights[row + 1] - heights[row - 1]).abs() > LEAST_SWITCH
        && (LEAST_SHARE..1.0 - LEAST_SHARE).contains(&share)
}

/// The best split of the heights into ranges, by dynamic programming. A bin counts by the root of its rows,
/// so that a rare level is not lost beside a common one.
fn centres(heights: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut bins: BTreeMap<i64, [f64; 3]> = BTreeMap::new();
    for height in heights {
        let bin = bins.entry((height / BIN).floor() as i64).or_default();
        *bin = [bin[0] + 1.0, bin[1] + height, bin[2] + height * height];
    }
    let rows = bins.values().map(|bin| bin[0]).sum::<f64>().max(LEAST_ROWS as f64);
    let bins: Vec<[f64; 3]> =
        bins.into_values().map(|bin| bin.map(|sum| sum / (bin[0] * rows).sqrt())).collect();
    // For the bins before each position: the least cost, where its last range starts, and that range's centre.
    let mut best = vec![(0.0, 0, 0.0)];
    for end in 1..=bins.len() {
        let mut sums = [0.0; 3];
        let splits = (0..end).rev().map(|start| {
            sums = std::array::from_fn(|power| sums[power] + bins[start][power]);
            (best[start].0 + sums[2] - sums[1] * sums[1] / sums[0] + COST_OF_LEVEL, start, sums[1] / sums[0])
        });
        best.extend(splits.min_by(|a, b| a.0.total_cmp(&b.0)));
    }
    let ends = std::iter::successors(Some(bins.len()), |&end| Some(best[end].1).filter(|&start| start > 0));
    let mut centres: Vec<f64> = ends.map(|end| best[end].2).collect();
    centres.reverse();
    centres
}

/// The centre of each row on the path that stays closest to the heights, with a cost for each switch.
fn label(heights: &[f64], centres: &[f64]) -> Vec<usize> {
    let cheapest =
        |costs: &[f64]| (0..costs.len()).min_by(|&a, &b| costs[a].total_cmp(&costs[b])).unwrap_or(0);
    let (mut costs, mut sources) = (vec![0.0; centres.len()], Vec::new());
    for height in heights {
        let source = cheapest(&costs);
        let switched = costs[source] + COST_OF_SWITCH;
        for (level, (cost, centre)) in costs.iter_mut().zip(centres).enumerate() {
            sources.push(if switched < *cost { source } else { level } as u16);
            *cost = cost.min(switched) + if height.is_nan() { 0.0 } else { (height - centre).powi(2) };
        }
    }
    let mut level = cheapest(&costs);
    let back = sources.chunks(centres.len()).rev().map(|sources| {
        let source = usize::from(sources[level]);
        std::mem::replace(&mut level, source)
    });
    let mut labels: Vec<usize> = back.collect();
    labels.reverse();
    labels
}
