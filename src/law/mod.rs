//! Probability laws with numbers for parameters: densities, tails and samples.
//!
//! Tails are worked in logarithms, so a clock that is a hundred standard deviations overdue still
//! has a finite, accurate weight.

mod delay;
mod error;
mod list;
mod measurement;
mod polyline;
mod polynomial;
mod random;
mod shape;
mod special;
mod survival;
#[cfg(test)]
mod tests;

pub use delay::Delay;
pub use error::LawError;
pub use list::Laws;
pub use measurement::Law;
pub use polynomial::{PIECES_PER_WIDTH, Polynomial};
pub use random::Random;
pub use special::{ln_add, ln_normal_mass, ln_sum, normal_cdf, normal_density, normal_quantile};
pub use survival::SurvivalTable;
