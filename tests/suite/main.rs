//! Tests through the public interfaces, built as one binary to keep linking short.
#![allow(clippy::disallowed_methods)]

mod authoring;
mod cli;
mod command;
mod draft;
mod examples;
mod format;
mod language;
mod library;
mod lsp;
mod manual;
mod mistakes;
mod models;
mod simulate;
mod trace;
