//! The silent engine: crossing the time between two rows when transitions fire unseen.
//!
//! Exponential clocks need no grid ([`markov`]). Any other clock needs cells ([`cell`]), which
//! end at the rows and wherever something is due at a known instant ([`grid`]).

mod cell;
mod clockwork;
mod grid;
mod ladder;
pub mod markov;
mod park;
mod punctual;
mod regrid;
mod stamps;
mod step;

pub use cell::Odds;
pub use grid::too_many_cells;
pub use ladder::Ladders;
pub use stamps::{Stamps, is_news, time_after_tie};
pub use step::{base_step, delays, shortest_delay, telling_lags};
