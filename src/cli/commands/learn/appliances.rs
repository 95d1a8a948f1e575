//! `vss learn appliances`

use crate::cli::engine::start_threads;
use crate::cli::error::{Error, Result, say};
use crate::cli::logs::{self, LogOptions};
use crate::cli::output::Output;
use crate::learn::appliances::{Sheet, Unlearnable, learn};
use crate::report::{Message, figure};
use crate::trace::Survey;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  vss learn appliances may/*.csv --total mains -o house.vss")]
pub struct Args {
    /// Logs with a time, a total and a column for each circuit; - is standard input
    #[arg(value_name = "LOG", required = true)]
    logs: Vec<PathBuf>,
    /// The column of the meter that sees all circuits
    #[arg(long, value_name = "COLUMN")]
    total: String,
    /// The model's file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    log: LogOptions,
}

impl Args {
    pub fn run(self) -> Result {
        start_threads(None)?;
        // A file for each day is still one run, and a stay may last past midnight.
        let (log, inputs) = (LogOptions { join: true, ..self.log }, logs::open_all(&self.logs)?);
        let options = log.reading();
        let sheet = Sheet::new(&Survey::of(inputs[0].source())?, &options, &self.total)?;
        let (traces, notes) = log.read_with(&sheet.reader(), &options, &inputs)?;
        notes.iter().for_each(say);
        let household = learn(&sheet, &traces)?;
        Output::open(self.output.as_deref())?.put(&household.text)?;
        let faults = match household.faulty_rows {
            0 => String::new(),
            rows => format!(", passing over faults of the meters in {rows}"),
        };
        say(format!(
            "Learned {} with {} from {}{faults}.\n",
            figure::counted(household.circuits, "circuit"),
            figure::counted(household.levels, "level"),
            figure::counted(household.rows, "row"),
        ));
        Ok(())
    }
}

impl From<Unlearnable> for Error {
    fn from(why: Unlearnable) -> Error {
        Message::error(why.to_string()).into()
    }
}
