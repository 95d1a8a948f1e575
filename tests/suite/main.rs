//! Tests through the public interfaces, built as one binary to keep linking short.
#![allow(clippy::disallowed_methods)]

mod adequacy;
mod appliances;
mod authoring;
mod calibration;
mod cli;
mod command;
mod conversive;
mod draft;
mod engines;
mod examples;
mod exchange;
mod factorial;
mod fit;
mod format;
mod gradient;
mod hybrid;
mod language;
mod library;
mod lsp;
mod manual;
mod markov;
mod mistakes;
mod models;
mod oracle;
mod resolution;
mod silent;
mod simulate;
mod steady;
mod strokes;
mod trace;
