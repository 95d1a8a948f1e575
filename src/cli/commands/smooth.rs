//! `vss smooth`

use crate::cli::error::Result;
use crate::cli::job::{SharedOptions, Show, Subject};
use crate::cli::times::{self, Length};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  vss smooth rental.vss rental.csv --every 1h --show '*_queue'")]
pub struct Args {
    #[command(flatten)]
    subject: Subject,
    /// Print a line at each multiple of this time, not at each row
    #[arg(long, value_name = "DT")]
    every: Option<Length>,
    #[command(flatten)]
    show: Show,
    #[command(flatten)]
    options: SharedOptions,
}

impl Args {
    pub fn run(self) -> Result {
        let job = self.options.begin(&self.subject.model, &self.show.patterns)?;
        let every = times::optional(self.every, job.loaded.net())?;
        let traces = self.options.read(&job, &self.subject.logs)?;
        let answers = self
            .options
            .engine
            .analyse(&job.loaded, &traces, |analyst, trace| analyst.smooth(trace, every))?;
        job.deliver(&answers, |report, selection| report.timelines(&answers, selection, every.is_none()))
    }
}
