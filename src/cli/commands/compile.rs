//! `vss compile`

use crate::cli::error::{Error, Result, say};
use crate::cli::model::{Loaded, ModelOptions};
use crate::cli::output::OutputOptions;
use crate::report::drawing::{Drawing, MOST_NODES};
use crate::report::{self, Format, Message};
use crate::{ir, pnml, syntax};
use std::io::Write;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  vss compile rental.vss --set capacity=2\n  vss compile rental.vss --emit svg -o rental.svg"
)]
pub struct Args {
    /// A .vss file
    model: PathBuf,
    /// What to print
    #[arg(long, value_name = "STAGE", default_value = "ir")]
    emit: Stage,
    /// With svg or dot, draw the reachable states rather than the net
    #[arg(long)]
    states: bool,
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
    /// A picture of the net
    Svg,
    /// The same for Graphviz
    Dot,
    /// The net for other Petri net tools
    Pnml,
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
            (Stage::Svg, Format::Text) => writeln!(output, "{}", self.drawing(&loaded)?.svg().0)?,
            (Stage::Dot, Format::Text) => write!(output, "{}", self.drawing(&loaded)?.dot())?,
            (Stage::Pnml, Format::Text) => {
                let exported =
                    pnml::export(loaded.net(), &self.model.file_stem().unwrap_or_default().to_string_lossy());
                exported.omissions.into_iter().map(Message::note).for_each(say);
                write!(output, "{}", exported.text)?;
            }
            _ => return Err(Error::usage(Message::error("only `--emit ir` can be written as JSON or CSV"))),
        }
        output.commit()
    }

    fn drawing(&self, loaded: &Loaded) -> Result<Drawing> {
        let (drawing, limit) = match self.states {
            true => (
                Drawing::of_states(&listing(loaded)?),
                format!("{} states, which no input or var decides", Drawing::MOST_STATES),
            ),
            false => (
                Drawing::of_net(loaded.net()),
                format!("{MOST_NODES} places and transitions, with five times as many arcs"),
            ),
        };
        let error =
            Message::error(format!("{} cannot be drawn: a picture holds at most {limit}", loaded.name));
        drawing.ok_or_else(|| error.help("make it smaller with `--set`").into())
    }
}

fn listing(loaded: &Loaded) -> Result<ir::Listing> {
    ir::listing(&loaded.model).map_err(|fault| loaded.fault(&fault))
}
