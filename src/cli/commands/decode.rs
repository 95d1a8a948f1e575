//! `vss decode`

use crate::cli::error::Result;
use crate::cli::job::{SharedOptions, Show, Subject};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  vss decode rental.vss rental.csv --top 3")]
pub struct Args {
    #[command(flatten)]
    subject: Subject,
    /// Find the K likeliest paths
    #[arg(long, value_name = "K", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=10_000))]
    top: u16,
    #[command(flatten)]
    show: Show,
    #[command(flatten)]
    options: SharedOptions,
}

impl Args {
    pub fn run(self) -> Result {
        let job = self.options.begin(&self.subject.model, &self.show.patterns)?;
        let traces = self.options.read(&job, &self.subject.logs)?;
        let top = usize::from(self.top);
        let answers =
            self.options.engine.analyse(&job.loaded, &traces, |analyst, trace| analyst.decode(trace, top))?;
        job.deliver(&answers, |report, selection| report.decodings(&answers, selection))
    }
}
