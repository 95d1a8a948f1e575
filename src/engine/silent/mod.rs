//! The silent engine: crossing the time between two rows when transitions fire unseen.
//!
//! Exponential clocks need no grid ([`markov`], [`stiff`], [`table`]). Any other clock needs cells ([`cell`]), which
//! end at the rows and wherever something is due at a known instant ([`grid`]).

mod bridge;
mod cell;
mod clockwork;
mod grid;
mod ladder;
mod markov;
mod matrix;
mod park;
mod punctual;
mod regrid;
mod stamps;
mod step;
mod stiff;
mod table;

pub use bridge::PATHS as SAMPLED_FIRING_PATHS;
pub use cell::Odds;
pub use grid::too_many_cells;
pub use ladder::Ladders;
pub use stamps::{Stamps, is_news, time_after_tie};
pub use step::{base_step, delays, telling_lags};
pub use stiff::MOST_STATES as MOST_LEAPING_STATES;
pub use table::Tabulator;
