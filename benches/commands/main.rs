//! Times each command on each class of model, and other tools on their own jobs: `cargo bench --bench commands`.
#![allow(clippy::disallowed_methods)]

mod cases;
mod library;
mod peers;
mod stopwatch;
mod targets;

use clap::Parser;
use std::process::ExitCode;
use stopwatch::Stopwatch;

#[derive(Parser)]
struct Options {
    /// Run only the lines whose label has all these words, such as `ferry eval`, `hybrid small` or `hmmlearn`
    words: Vec<String>,
    /// Give up on a run after this many seconds
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    limit: u32,
    /// The interpreter that has hmmlearn and stormpy
    #[arg(long, value_name = "PATH", default_value = "python3")]
    python: String,
    /// Be the process that one call of the library is measured in
    #[arg(long, hide = true, num_args = 3, value_names = ["CALL", "MODEL", "LOG"])]
    call: Vec<String>,
    /// Cargo passes it
    #[arg(long, hide = true)]
    bench: bool,
}

impl Options {
    fn wants(&self, label: &str) -> bool {
        self.words.iter().all(|word| label.split_whitespace().any(|own| own == word))
    }
}

fn main() -> ExitCode {
    let options = Options::parse();
    if let [call, model, log] = &options.call[..] {
        library::call(call, model, log);
        return ExitCode::SUCCESS;
    }
    let stopwatch = Stopwatch::new(options.limit);
    cases::measure_all(&options, &stopwatch);
    targets::measure_all(&options, &stopwatch);
    if peers::race_all(&options, &stopwatch) { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// The path of a file in `benches`.
fn file(name: &str) -> String {
    format!("{}/benches/{name}", env!("CARGO_MANIFEST_DIR"))
}
