//! `vss learn`

mod appliances;
mod strokes;

use crate::cli::error::Result;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  vss learn appliances may/*.csv --total mains -o house.vss\n  \
                        vss learn strokes drawn.csv --by stroke --label shape -o shapes")]
pub struct Args {
    #[command(subcommand)]
    subject: Subject,
}

#[derive(clap::Subcommand)]
enum Subject {
    /// Make a model of a household from logs of each circuit
    Appliances(appliances::Args),
    /// Make models of gestures or of a signature from a few examples
    Strokes(strokes::Args),
}

impl Args {
    pub fn run(self) -> Result {
        match self.subject {
            Subject::Appliances(args) => args.run(),
            Subject::Strokes(args) => args.run(),
        }
    }
}
