//! `vss predict`

use crate::cli::error::Result;
use crate::cli::job::{SharedOptions, Show};
use crate::cli::logs;
use crate::cli::times::{self, Length};
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  vss predict rental.vss rental.csv --until +2h --every 30min\n  vss predict rental.vss --until 120"
)]
pub struct Args {
    /// A .vss file
    model: PathBuf,
    /// Logs to go on from; without one the model starts at time 0
    #[arg(value_name = "LOG")]
    logs: Vec<PathBuf>,
    /// A time as the log writes them, or + and a length after its end
    #[arg(long, value_name = "TIME")]
    until: String,
    /// Print a line at each multiple of this time on the way
    #[arg(long, value_name = "DT")]
    every: Option<Length>,
    /// The value of an input, when there is no log
    #[arg(long, value_name = "NAME=VALUE", value_parser = logs::pair, conflicts_with = "logs")]
    input: Vec<(String, String)>,
    #[command(flatten)]
    show: Show,
    #[command(flatten)]
    options: SharedOptions,
}

impl Args {
    pub fn run(self) -> Result {
        let job = self.options.begin(&self.model, &self.show.patterns)?;
        let net = job.loaded.net();
        let every = times::optional(self.every, net)?;
        let traces = match self.logs.is_empty() {
            true => vec![logs::blank_trace(net, &self.input)?],
            false => self.options.read(&job, &self.logs)?,
        };
        let horizons =
            traces.iter().map(|trace| times::horizon(&self.until, net, trace)).collect::<Result<Vec<_>>>()?;
        let answers = self.options.engine.analyse_each(&job.loaded, &traces, |analyst, index| {
            analyst.predict(&traces[index], horizons[index], every)
        })?;
        job.deliver(&answers, |report, selection| report.predictions(&answers, selection))
    }
}
