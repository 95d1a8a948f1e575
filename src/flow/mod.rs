//! How vars move between firings.
//!
//! A [`System`] takes every discontinuity out of the net's expressions and makes it a switch, which
//! holds its value between crossings. What is left is smooth. A [`Field`] is the system compiled for
//! one marking, and a [`Solver`] follows a field to the next crossing, in steps too short to hide one.

mod dormand_prince;
mod field;
mod rosenbrock;
mod solver;
mod system;
#[cfg(test)]
mod tests;
mod trouble;

pub use field::Field;
pub use solver::{Point, Solver};
pub use system::{Switch, System};
pub use trouble::{Pace, Trouble, situation};
