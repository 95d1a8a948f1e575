//! `vss completions`

use crate::cli::Cli;
use crate::cli::error::Result;
use crate::cli::output::Output;
use clap::CommandFactory;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  vss completions bash > ~/.local/share/bash-completion/completions/vss")]
pub struct Args {
    shell: clap_complete::Shell,
}

impl Args {
    pub fn run(self) -> Result {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "vss", &mut script);
        Output::open(None)?.put(script)
    }
}
