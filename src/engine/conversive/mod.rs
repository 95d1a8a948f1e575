//! The conversive engine: when every firing is logged, one stage leads from row to row, and it is exact.
//!
//! The silent engine ends its rows with the same stage, with no time left to wait.

mod clocks;
mod curve;
mod event;
mod express;
mod renewal;
mod stations;

pub use clocks::MOST_TRANSITIONS;
pub use curve::{Curves, ROWS_WITHOUT_CURVES};
pub use event::{Hazard, rounded_exponential};
pub use express::{Express, Riders};
pub use renewal::Renewal;
