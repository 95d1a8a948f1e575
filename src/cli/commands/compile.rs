//! `vss compile`

use crate::cli::error::{Error, Result};
use crate::cli::model::{Loaded, ModelOptions};
use crate::cli::output::OutputOptions;
use crate::report::{self, Format, Message};
use crate::{ir, syntax};
use std::io::Write;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  vss compile rental.vss --set capacity=2")]
pub struct Args {
    /// A .vss file
    model: PathBuf,
    /// What to print
    #[arg(long, value_name = "STAGE", default_value = "ir")]
    emit: Stage,
    #[command(flatten)]
    options: ModelOptions,
    #[command(flatten)]
    output: OutputOptions,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Stage {
    /// The syntax tree
    Ast,
    /// The flat net, with components, loops and units resolved
    Net,
    /// The state space
    Ir,
}

impl Args {
    pub fn run(self) -> Result {
        let loaded = self.options.load(&self.model)?;
        let mut output = self.output.open()?;
        match (self.emit, self.output.format()) {
            (Stage::Ir, format) => report::listing(&mut output, format, &listing(&loaded)?)?,
            (Stage::Ast, Format::Text) => {
                writeln!(output, "{:#?}", syntax::parse(0, loaded.files.text(0)).declarations)?
            }
            (Stage::Net, Format::Text) => writeln!(output, "{:#?}", loaded.net())?,
            _ => return Err(Error::usage(Message::error("only `--emit ir` can be written as JSON or CSV"))),
        }
        output.commit()
    }
}

fn listing(loaded: &Loaded) -> Result<ir::Listing> {
    ir::listing(&loaded.model).map_err(|fault| loaded.fault(&fault))
}
