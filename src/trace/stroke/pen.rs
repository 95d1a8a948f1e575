//! The way back from rows to coordinates, for simulated strokes.

use crate::net::{AXES, Feature, Net};
use crate::trace::Row;

/// Follows a model's steps from the origin or, on an axis where it has none, its positions.
pub struct Pen {
    /// For each axis, the columns of its step and its position.
    columns: [(Option<usize>, Option<usize>); AXES.len()],
    /// NaN where it is unknown.
    pub at: [f64; AXES.len()],
}

impl Pen {
    /// At the start of a stroke.
    pub fn new(net: &Net) -> Pen {
        let column = |feature: Feature| net.columns.iter().position(|it| it.name.text == feature.name());
        let columns =
            std::array::from_fn(|axis| (column(Feature::Step(axis)), column(Feature::Position(axis))));
        Pen { columns, at: columns.map(|(step, _)| if step.is_some() { 0.0 } else { f64::NAN }) }
    }

    pub fn follow(&mut self, row: Row) {
        for (at, columns) in self.at.iter_mut().zip(self.columns) {
            match columns {
                (Some(step), _) => *at += row.measurements[step],
                (None, Some(position)) => *at = row.measurements[position],
                (None, None) => {}
            }
        }
    }
}
