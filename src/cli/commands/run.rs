//! `vss run`

use crate::cli::error::Result;
use crate::cli::job::{SharedOptions, Subject};
use crate::cli::page::{PageOption, about_run};
use crate::report::{Format, html};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  vss run tester.vss tester.csv --report tester.html")]
pub struct Args {
    #[command(flatten)]
    subject: Subject,
    #[command(flatten)]
    page: PageOption,
    #[command(flatten)]
    options: SharedOptions,
}

impl Args {
    pub fn run(self) -> Result {
        let job = self.options.begin(&self.subject.model, &[])?;
        let page = self.page.open()?;
        let traces = self.options.read(&job, &self.subject.logs)?;
        let (engine, loaded) = (&self.options.engine, &job.loaded);
        // CSV has a line for each trace, and no place for a judgement of them all.
        let is_judged = job.format != Format::Csv || page.is_some();
        let (answers, adequacy) = rayon::join(
            || engine.analyse(loaded, &traces, |analyst, trace| analyst.sense(trace)),
            || engine.judge(loaded, traces.iter().filter(|_| is_judged)),
        );
        let answers = answers?;
        if let Some(page) = page {
            page.put(about_run(&self.options.engine, &job.loaded, &answers, &adequacy, html::run)?)?;
        }
        job.deliver(&answers, |report, _| report.sensings(&answers, &adequacy))
    }
}
