//! `vss decode`

use crate::cli::error::{Error, Result};
use crate::cli::job::{SharedOptions, Show, Subject};
use crate::report::Message;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  vss decode rental.vss rental.csv --top 3")]
pub struct Args {
    #[command(flatten)]
    subject: Subject,
    /// Find the K best paths
    #[arg(long, value_name = "K", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=10_000))]
    top: u16,
    /// What makes a path the best
    #[arg(long, value_name = "MEASURE", default_value = "probability")]
    rank: Rank,
    #[command(flatten)]
    show: Show,
    #[command(flatten)]
    options: SharedOptions,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Rank {
    /// The likeliest first
    Probability,
    /// Of the likeliest, the one closest to the samples first
    Deviation,
}

impl Args {
    pub fn run(self) -> Result {
        let job = self.options.begin(&self.subject.model, &self.show.patterns)?;
        if self.rank == Rank::Deviation && job.loaded.net().observations.is_empty() {
            return Err(Error::usage(Message::error(
                "`--rank deviation` needs samples, but the model has no `observe`",
            )));
        }
        let traces = self.options.read(&job, &self.subject.logs)?;
        let top = usize::from(self.top);
        let answers =
            self.options.engine.analyse(&job.loaded, &traces, |analyst, trace| match self.rank {
                Rank::Probability => analyst.decode(trace, top),
                Rank::Deviation => analyst.decode_closest(trace, top),
            })?;
        job.deliver(&answers, |report, selection| report.decodings(&answers, selection))
    }
}
