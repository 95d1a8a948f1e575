//! Cutting time into cells, and cells into ticks.

use crate::diagnostic::Code;
use crate::engine::{Launch, Settings, delays};
use crate::ir::{Fault, Model};
use crate::law::Delay;

const MOST_CELLS: u64 = 1_000_000;
/// On the coarsest grid.
const MOST_CELLS_PER_GAP: f64 = 128.0;

/// Rows' times are rounded to two ticks, so that ages recur though the stamps jitter.
#[derive(Clone, Copy)]
pub struct Pace {
    pub tick: f64,
    pub ticks_per_cell: u32,
}

impl Pace {
    pub fn new(model: &Model, settings: &Settings, launch: &Launch) -> Pace {
        let ticks_per_cell = 4 * launch.grid.fineness.pow(2);
        let cell = settings.step.unwrap_or_else(|| cell(model, launch));
        Pace { tick: cell / f64::from(ticks_per_cell), ticks_per_cell }
    }

    pub fn cell(self) -> f64 {
        self.tick * f64::from(self.ticks_per_cell)
    }

    /// The width in ticks of each cell between two times. There is at least one, which may be empty.
    pub fn cells(self, from: f64, to: f64) -> Result<impl Iterator<Item = u32>, Fault> {
        let pairs = (to / self.tick / 2.0).round() - (from / self.tick / 2.0).round();
        let cells = (2.0 * pairs / f64::from(self.ticks_per_cell)).round().max(1.0) as u64;
        if cells > MOST_CELLS {
            let message =
                format!("the time before this row takes more than {MOST_CELLS} steps of {}", self.cell());
            return Err(
                Fault::new(Code::Limit, message).help("check that the log's times are in the model's unit")
            );
        }
        let pairs = pairs as u64;
        Ok((0..cells).map(move |cell| 2 * (pairs * (cell + 1) / cells - pairs * cell / cells) as u32))
    }
}

/// A whole fraction of the usual gap that is fine enough for the narrowest law. Where the joint markings are
/// vast, sampling them is the larger error: there the typical law decides, and a gap may stay one cell.
fn cell(model: &Model, launch: &Launch) -> f64 {
    let (is_vast, fineness) = (model.is_vast(), f64::from(launch.grid.fineness));
    let scale = |delay: Delay| match is_vast {
        true => delay.sd().max(delay.mean() / 4.0),
        false => delay.width().min(delay.mean()).max(delay.mean() / 16.0),
    };
    let mut scales: Vec<f64> = delays(model, &launch.inputs).map(|timed| scale(timed.1)).collect();
    scales.retain(|scale| scale.is_normal());
    scales.sort_by(f64::total_cmp);
    match (launch.preview.usual_gap, scales.get(if is_vast { scales.len() / 2 } else { 0 })) {
        (Some(gap), Some(scale)) if is_vast => {
            gap / (fineness * (gap / scale).min(MOST_CELLS_PER_GAP)).ceil()
        }
        (Some(gap), Some(scale)) => gap / fineness / (gap / scale).min(MOST_CELLS_PER_GAP).ceil(),
        (Some(gap), None) => gap,
        (None, scale) => scale.map_or(1.0, |scale| scale / fineness / 8.0),
    }
}
