//! What a log says about a model, whichever engine runs it.
//!
//! Every analysis is a forward pass and, but for the likelihood and filtering, a walk backwards over the
//! engine's lattices. Where the engine has a grid, the analysis is repeated on finer ones and extrapolated.
//!
//! ```
//! use vss::analysis::{Analyst, Settings};
//! use vss::trace::{Row, Rows, Trace};
//!
//! let net = vss::check::from_text("symbol Click  transition decay after exponential(rate: 2) emit Click")?;
//! let mut rows = Rows::new(&net);
//! rows.push(Row { time: 1.5, symbol: Some(0), ..Row::default() });
//! let model = vss::ir::Model::new(net)?;
//! let evaluation = Analyst::new(&model, &Settings::default()).evaluate(&Trace { rows, ..Trace::default() })?;
//! assert!((evaluation.log_likelihood - (2.0_f64.ln() - 3.0)).abs() < 1e-12);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod adequacy;
mod analyst;
pub mod assess;
mod comparison;
mod convergence;
mod decode;
mod evaluate;
mod filter;
pub mod fit;
mod patience;
mod posterior;
mod predict;
mod refine;
mod sensors;
mod smooth;
mod start;
mod timeline;

pub use crate::engine::{Failure, Impossible, Moments, Settings};
pub use analyst::Analyst;
pub use comparison::{
    Comparison, Entrant, Incomparable, Verdict, check_same_columns, common_unit, posterior,
};
pub use decode::{Course, Decoding, Path, PathFiring};
pub use evaluate::Evaluation;
pub use filter::Filter;
pub use patience::longest_wait;
pub use predict::Prediction;
pub use sensors::{Reading, Sensing};
pub use timeline::Timeline;
