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
        let answers =
            self.options.engine.analyse(&job.loaded, &traces, |analyst, trace| analyst.sense(trace))?;
        // CSV has a line for each trace, and no place for a judgement of them all.
        let is_judged = job.format != Format::Csv || page.is_some();
        let adequacy = self.options.engine.judge(&job.loaded, if is_judged { &answers } else { &[] });
        if let Some(page) = page {
            page.put(about_run(&self.options.engine, &job.loaded, &answers, &adequacy, html::run)?)?;
        }
        job.deliver(&answers, |report, _| report.sensings(&answers, &adequacy))
    }
}
