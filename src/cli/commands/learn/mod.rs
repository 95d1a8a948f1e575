//! `vss learn`

mod appliances;

use crate::cli::error::Result;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  vss learn appliances may/*.csv --total mains -o house.vss")]
pub struct Args {
    #[command(subcommand)]
    subject: Subject,
}

#[derive(clap::Subcommand)]
enum Subject {
    /// Make a model of a household from logs of each circuit
    Appliances(appliances::Args),
}

impl Args {
    pub fn run(self) -> Result {
        match self.subject {
            Subject::Appliances(args) => args.run(),
        }
    }
}
