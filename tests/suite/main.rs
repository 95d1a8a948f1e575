//! Tests through the public interfaces, built as one binary to keep linking short.
mod format;
mod language;
mod lsp;
mod mistakes;
mod models;
mod simulate;
mod trace;
