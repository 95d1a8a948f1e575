//! `vss import`

use crate::cli::error::{Error, Result, say};
use crate::cli::input;
use crate::cli::output::Output;
use crate::report::Message;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  vss import kanban.pnml -o kanban.vss")]
pub struct Args {
    /// A PNML file; - is standard input
    file: PathBuf,
    /// Write the model to FILE
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> Result {
        let bytes = input::read_bytes(&self.file).map_err(|error| Error::file("read", &self.file, error))?;
        let refusal = |cause| Message::error(format!("cannot import {}: {cause}", input::name(&self.file)));
        let model = crate::pnml::import(&bytes).map_err(refusal)?;
        model.omissions.into_iter().map(Message::note).for_each(say);
        Output::open(self.output.as_deref())?.put(model.text)
    }
}
