//! The silent engine: crossing the time between two rows when transitions fire unseen.
//!
//! Exponential clocks need no grid ([`markov`], [`stiff`]). Any other clock needs cells ([`cell`]), which
//! end at the rows and wherever something is due at a known instant ([`grid`]).

mod cell;
mod grid;
mod ladder;
mod markov;
mod park;
mod punctual;
mod step;
mod stiff;
mod twins;

pub use cell::Odds;
pub use ladder::Ladders;
pub use step::{base_step, delays, telling_lags};
