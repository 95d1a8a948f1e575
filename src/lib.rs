//! Virtual stochastic sensors: what happened out of sight, from a stochastic Petri net and a log.
//!
//! [`compile`] a model, [`read_traces`] from a log, and ask an [`Analyst`] about each:
//!
//! ```
//! use vss::{Analyst, Settings};
//!
//! let model = vss::compile(
//!     "symbol Item
//!      transition fast after exponential(rate: 3) emit Item
//!      transition slow after exponential(rate: 1) emit Item
//!      sensor made_fast = count(fast)",
//! )?;
//! let traces = vss::read_traces(&model, "items.csv", "time,symbol\n0.2,Item\n0.5,Item\n".as_bytes())?;
//! let mut analyst = Analyst::new(&model, &Settings::default());
//!
//! let evaluation = analyst.evaluate(&traces[0])?;
//! assert!((evaluation.log_likelihood - (2.0 * 4.0_f64.ln() - 2.0)).abs() < 1e-9);
//!
//! // Readings are in the order of `model.net().sensors`.
//! let made_fast = &analyst.sense(&traces[0])?.readings[0];
//! assert!((made_fast.mean - 1.5).abs() < 1e-9);
//!
//! let path = &analyst.decode(&traces[0], 1)?.paths[0];
//! assert_eq!(model.net().transitions[path.firings[0].transition].name.text, "fast");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To find | Call | As the command |
//! |---|---|---|
//! | The log-likelihood | [`Analyst::evaluate`] | `eval` |
//! | Each sensor's distribution | [`Analyst::sense`] | `run` |
//! | The likeliest paths | [`Analyst::decode`] | `decode` |
//! | The state over time | [`Analyst::smooth`], [`Analyst::filter`] | `smooth`, `filter` |
//! | What comes after the log | [`Analyst::predict`] | `predict` |
//!
//! What this page lists is the library's interface. The hidden modules serve the `vss` command and its tests,
//! and may change in any release. They form a pipeline, and each imports only from those before it.

#[doc(hidden)]
pub mod diagnostic;

#[doc(hidden)]
pub mod law;

#[doc(hidden)]
pub mod syntax;

#[doc(hidden)]
pub mod expr;

#[doc(hidden)]
pub mod net;

#[doc(hidden)]
pub mod check;

#[doc(hidden)]
pub mod flow;

#[doc(hidden)]
pub mod ir;

#[doc(hidden)]
pub mod lint;

#[doc(hidden)]
pub mod trace;

#[doc(hidden)]
pub mod simulate;

#[doc(hidden)]
pub mod engine;

#[doc(hidden)]
pub mod analysis;

mod api;

#[doc(hidden)]
pub mod draft;

#[doc(hidden)]
pub mod learn;

#[doc(hidden)]
pub mod pnml;

#[doc(hidden)]
pub mod report;

#[doc(hidden)]
pub mod testing;

#[doc(hidden)]
pub mod lsp;

#[doc(hidden)]
pub mod cli;

#[doc(inline)]
pub use {
    analysis::{
        Analyst, Decoding, Evaluation, Failure, Filter, Impossible, Moments, Path, PathFiring, Prediction,
        Reading, Sensing, Settings, Timeline,
    },
    api::{CompileError, compile, read_traces},
    ir::{Class, Fault, Model},
    net::Net,
    trace::{Error as ReadError, Opening, Row, Rows, Trace},
};
