//! When a row is taken to have come, if its stamp is rounded.
//!
//! That is at the stamp, or a little later if the row before has the same one. Only a row that cannot have
//! come then is tried at the other times that its stamp allows, since each of them costs a wait.

use super::plant::Plant;
use crate::engine::silent::time_after_tie;

/// A time, and the logarithm of its chance.
pub type Moment = (f64, f64);

/// How many other times there are to a resolution.
const MOMENTS: i32 = 16;

/// For a row that holds more than a time, when the one before was taken at `now`.
pub fn usual_time(plant: &Plant, now: f64, stamp: f64) -> f64 {
    match plant.net.resolution {
        Some(resolution) if stamp <= now && plant.has_silent_clocks => time_after_tie(now, stamp, resolution),
        _ => stamp.max(now),
    }
}

/// Earlier rows were taken at their stamps, so these have the triangular law of the difference of two roundings.
pub fn other_times(usual: f64, resolution: f64) -> Vec<Moment> {
    let shares = (-MOMENTS..MOMENTS).map(|index| (f64::from(index) + 0.5) / f64::from(MOMENTS));
    shares
        .map(|share| (usual + share * resolution, ((1.0 - share.abs()) / f64::from(MOMENTS)).ln()))
        .collect()
}
