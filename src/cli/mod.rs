//! The `vss` command: it reads files, calls the library, and writes what comes back.
//!
//! Each subcommand is a file in `commands/`; the modules beside that folder are what they share.
#![allow(clippy::disallowed_methods)]

mod commands;
mod course;
mod engine;
mod error;
mod input;
mod job;
mod logs;
mod memory;
mod model;
mod output;
mod page;
mod progress;
mod search;
mod times;

use clap::Parser;
use std::process::ExitCode;

/// Virtual stochastic sensors: what happened out of sight, from a stochastic Petri net and a log.
#[derive(Parser)]
#[command(name = "vss", version, max_term_width = 110, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
    /// The most memory to take, such as 500MB or 4GB
    #[arg(long, global = true, help_heading = "Effort", value_name = "SIZE", value_parser = memory::Limit::parse)]
    max_memory: Option<memory::Limit>,
}

const AFTER_HELP: &str = "\
Example:
  vss run tester.vss tester.csv

Exit status:
  0 done, 1 a bad model or log, 2 a bad command line, 3 the model cannot have produced the log";

pub fn main() -> ExitCode {
    let Cli { command, max_memory } = Cli::parse();
    memory::watch(max_memory);
    command.run().map_or_else(error::Error::report, |()| ExitCode::SUCCESS)
}
