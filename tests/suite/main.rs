//! Tests through the public interfaces, built as one binary to keep linking short.
mod trace;
