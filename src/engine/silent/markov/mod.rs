//! Waiting exactly when all clocks are exponential.
//!
//! The general way is by [`ticks`]. Where silent firings lead to few states, those make a [`chain`], and a [`leap`]
//! crosses the whole wait with one matrix. That pays if rates are stiff or if gaps recur. An analysis then
//! learns of the firings from a [`summary`] of all paths, or from a sample of them ([`bridge`]).

mod bridge;
mod chain;
mod leap;
mod matrix;
mod summary;
mod table;
mod ticks;

pub use bridge::PATHS as SAMPLED_FIRING_PATHS;
pub use chain::{Chain, Jump, MOST_STATES as MOST_LEAPING_STATES};
pub use leap::{Leaps, Stride};
pub use matrix::Matrix;
pub use summary::{Leap, Summaries, Summary, Totals};
