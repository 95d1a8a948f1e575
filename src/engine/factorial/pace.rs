//! Sharing out the work: the cells of time, the ticks in a cell, and the room for proxels.

use crate::engine::silent::too_many_cells;
use crate::engine::{Launch, Method, Settings, delays};
use crate::ir::{Fault, Model, Part};
use crate::law::Delay;
use std::ops::Range;

const MOST_CELLS: u64 = 1_000_000;
/// On the coarsest grid.
const MOST_CELLS_PER_GAP: f64 = 1024.0;
/// The room for proxels is this times the square of the fineness, unless the joint states are vast.
const ROOM: usize = 72;
/// Then there are this many islands, with this room each.
pub const ISLANDS: usize = 6;
const ISLAND_ROOM: Range<f64> = 48.0..4000.0;
/// A short log gets finer cells and more room than the least, up to this work over the tolerance.
const EFFORT: f64 = 200.0;
/// What a proxel costs besides its parts, in parts.
const OVERHEAD: usize = 20;

/// Rows' times are rounded to two ticks, so that ages recur though the stamps jitter.
#[derive(Clone, Copy)]
pub struct Pace {
    pub tick: f64,
    pub ticks_per_cell: u32,
    pub islands: usize,
    /// On each island.
    pub room: usize,
}

impl Pace {
    pub fn new(model: &Model, settings: &Settings, launch: &Launch) -> Pace {
        let (fineness, preview) = (launch.grid.fineness, &launch.preview);
        let pace = |cell: f64, fineness: u32, islands, room| {
            let ticks_per_cell = 4 * fineness.pow(2);
            Pace {
                tick: settings.step.unwrap_or(cell) / f64::from(ticks_per_cell),
                ticks_per_cell,
                islands,
                room,
            }
        };
        if !model.is_vast() {
            return pace(refined_cell(model, launch), fineness, 1, ROOM * (fineness as usize).pow(2));
        }
        let (cell, parts) = (sampled_cell(model, launch), model.factors().map_or(1, <[_]>::len));
        // A filter cannot know how long its log will be.
        let stages = if preview.rows > 1 { (preview.end / cell).max(preview.rows as f64) } else { 2000.0 };
        let room = EFFORT / Method::Factorial.tolerance(settings) / stages / (parts + OVERHEAD) as f64;
        let split = (room / ISLAND_ROOM.start).cbrt().clamp(1.0, 4.0).floor();
        let islands = if preview.consensus.is_empty() { ISLANDS } else { 1 };
        pace(
            cell / split,
            fineness * split as u32,
            islands,
            (room / split).clamp(ISLAND_ROOM.start, ISLAND_ROOM.end) as usize,
        )
    }

    pub fn cell(self) -> f64 {
        self.tick * f64::from(self.ticks_per_cell)
    }

    /// The width in ticks of each cell between two times. There is at least one, which may be empty.
    pub fn cells(self, from: f64, to: f64) -> Result<impl Iterator<Item = u32>, Fault> {
        let pairs = (to / self.tick / 2.0).round() - (from / self.tick / 2.0).round();
        let cells = (2.0 * pairs / f64::from(self.ticks_per_cell)).round().max(1.0) as u64;
        if cells > MOST_CELLS {
            return Err(too_many_cells(MOST_CELLS, self.cell()));
        }
        let pairs = pairs as u64;
        Ok((0..cells).map(move |cell| 2 * (pairs * (cell + 1) / cells - pairs * cell / cells) as u32))
    }
}

/// A whole fraction of the usual gap that is fine enough for the narrowest law.
fn refined_cell(model: &Model, launch: &Launch) -> f64 {
    let scale = |delay: Delay| delay.width().min(delay.mean()).max(delay.mean() / 16.0);
    let scales = delays(model, &launch.inputs).map(|timed| scale(timed.1)).filter(|scale| scale.is_normal());
    let narrowest = scales.reduce(f64::min).unwrap_or(f64::INFINITY);
    within_gap(launch, narrowest / 2.0) / f64::from(launch.grid.fineness)
}

/// Where sampling is the larger error, the typical law decides, and the slowest of any one part.
fn sampled_cell(model: &Model, launch: &Launch) -> f64 {
    const CELLS_PER_LAW: f64 = 8.0;
    let mut means = vec![f64::NAN; model.net().transitions.len()];
    delays(model, &launch.inputs).for_each(|(id, delay)| means[id] = delay.mean());
    let slowest = |part: &Part| part.transitions.iter().map(|&id| means[id]).fold(f64::NAN, f64::max);
    let busiest = model.factors().into_iter().flatten().map(slowest).fold(f64::INFINITY, f64::min);
    means.retain(|mean| mean.is_normal());
    means.sort_by(f64::total_cmp);
    within_gap(
        launch,
        means.get(means.len() / 2).map_or(busiest, |median| median.min(busiest)) / CELLS_PER_LAW,
    )
}

/// The longest whole fraction of the usual gap that is no longer than this.
fn within_gap(launch: &Launch, longest: f64) -> f64 {
    match launch.preview.usual_gap {
        Some(gap) => gap / (gap / longest).ceil().clamp(1.0, MOST_CELLS_PER_GAP),
        None if longest.is_normal() => longest / 2.0,
        None => 1.0,
    }
}
