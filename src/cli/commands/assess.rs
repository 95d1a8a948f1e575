//! `vss assess`

use crate::analysis::Failure;
use crate::analysis::assess::assess;
use crate::cli::course::Course;
use crate::cli::engine::EngineOptions;
use crate::cli::error::Result;
use crate::cli::model::ModelOptions;
use crate::cli::output::OutputOptions;
use crate::cli::page::PageOption;
use crate::cli::progress::Progress;
use crate::report::{Message, Report, html};
use std::path::PathBuf;
use std::sync::Arc;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  vss assess rental.vss --until 8h")]
pub struct Args {
    /// A .vss file
    model: PathBuf,
    #[command(flatten)]
    course: Course,
    /// How many logs to simulate and read
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u32).range(2..=100_000))]
    runs: u32,
    #[command(flatten)]
    page: PageOption,
    #[command(flatten)]
    options: ModelOptions,
    #[command(flatten)]
    output: OutputOptions,
    #[command(flatten)]
    engine: EngineOptions,
}

impl Args {
    pub fn run(self) -> Result {
        self.engine.start_threads()?;
        let loaded = self.options.load(&self.model)?;
        self.engine.note_unused(&loaded);
        let net = loaded.net();
        if net.sensors.is_empty() {
            let error = Message::error(format!("{} has no sensors to assess", loaded.name));
            return Err(error.help("say what you want to know, as in `sensor jams = count(jam)`").into());
        }
        let (until, script) = self.course.script(net)?;
        let plan = self.course.plan(net, until, &script.rows)?;
        let (mut output, page, rows_done) = (self.output.open()?, self.page.open()?, Arc::default());
        let settings = self.engine.settings(&rows_done);
        let assessment = Progress { done: &rows_done, total: None, unit: "rows" }
            .show_during(|| assess(net, &plan, self.runs as usize, self.course.seed, &settings))
            .map_err(|failure| match failure {
                Failure::Fault(fault) => loaded.fault(&fault),
                impossible => Message::error(format!("cannot read a simulated log: {impossible}")).into(),
            })?;
        if let Some(page) = page {
            page.put(html::assessment(&loaded.name, net, &assessment))?;
        }
        Report { out: &mut output, format: self.output.format(), model: &loaded.model }
            .assessment(&assessment)?;
        output.commit()
    }
}
