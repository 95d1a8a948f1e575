//! Virtual stochastic sensors: what happened out of sight, from a stochastic Petri net and a log.
//!
//! The modules form a pipeline, and each imports only from those listed before it.

pub mod diagnostic;

pub mod law;

pub mod syntax;

pub mod expr;

pub mod net;

pub mod check;

pub mod flow;

pub mod ir;

pub mod lint;

pub mod trace;

pub mod simulate;

pub mod engine;

pub mod analysis;

pub mod draft;

pub mod pnml;

pub mod report;

pub mod testing;

pub mod lsp;

pub mod cli;
