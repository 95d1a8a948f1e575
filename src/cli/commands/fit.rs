//! `vss fit`

use crate::analysis::Failure;
use crate::analysis::fit::{Fit, Request, Setback, fit};
use crate::check::{self, Overrides};
use crate::cli::engine::stop;
use crate::cli::error::{Error, Result, say};
use crate::cli::input;
use crate::cli::job::{SharedOptions, Subject};
use crate::cli::model::Loaded;
use crate::cli::output::Output;
use crate::cli::page::{PageOption, about_run};
use crate::cli::progress::Progress;
use crate::ir::Model;
use crate::net::{Net, ParamId};
use crate::report::{Message, Report, alternatives, amend, figure, fits, html};
use crate::trace::Trace;
use std::sync::Arc;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  vss fit tester.vss tester.csv --profile p1")]
pub struct Args {
    #[command(flatten)]
    subject: Subject,
    /// Keep these params at their values; * stands for any text
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    fix: Vec<String>,
    /// Also give the likelihood curve of this param
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// Put the estimates into the model's file
    #[arg(long)]
    write: bool,
    /// How many other starting points to try [default: a few, where the likelihood may have several peaks]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(..=10_000))]
    restarts: Option<u16>,
    /// The same seed gives the same starting points
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    #[command(flatten)]
    page: PageOption,
    #[command(flatten)]
    options: SharedOptions,
}

impl Args {
    pub fn run(self) -> Result {
        let mut job = self.options.begin(&self.subject.model, &[])?;
        let request = self.request(job.loaded.net())?;
        if self.write {
            self.preamble(&job.loaded)?;
        }
        let page = self.page.open()?;
        let traces = self.options.read(&job, &self.subject.logs)?;
        let rows_done = Arc::default();
        let settings = self.options.engine.settings(&rows_done);
        let total = traces.iter().map(|trace| trace.rows.len() as u64).sum();
        let fit = Progress { done: &rows_done, total: Some(total), unit: "rows" }
            .show_during(|| fit(job.loaded.net(), &traces, &request, &settings))
            .map_err(|setback| complaint(&job.loaded, &traces, setback))?;
        Report { out: &mut job.output, format: job.format, model: &job.loaded.model }.fit(&traces, &fit)?;
        job.output.commit()?;
        if let Some(page) = page {
            page.put(self.page_text(&job.loaded, &traces, &fit)?)?;
        }
        match (fit.converged, self.write) {
            (true, true) => self.write_back(&job.loaded, &fit),
            (true, false) => Ok(()),
            (false, _) => {
                let kept = if self.write { ", and the model's file is left as it was" } else { "" };
                let error = Message::error(format!("the fit stopped short of a maximum{kept}"));
                Err(error.help("try `--restarts 20`, other starting values with `--set`, or fewer params with `--fix`").into())
            }
        }
    }

    fn page_text(&self, loaded: &Loaded, traces: &[Trace], fit: &Fit) -> Result<String> {
        let (mut net, engine) = (loaded.net().clone(), &self.options.engine);
        net.params.iter_mut().zip(&fit.estimates).for_each(|(param, estimate)| param.value = estimate.value);
        let model = Model::new(net).map_err(|fault| loaded.fault(&fault))?;
        let fitted = Loaded { name: loaded.name.clone(), model, files: loaded.files.clone() };
        let answers = engine.analyse(&fitted, traces, |analyst, trace| analyst.sense(trace))?;
        about_run(engine, &fitted, &answers, &engine.judge(&fitted, traces.iter()), |run| html::fit(fit, run))
    }

    fn request(&self, net: &Net) -> Result<Request> {
        if net.params.is_empty() {
            let error = Message::error(format!("{} has no params to fit", input::name(&self.subject.model)));
            return Err(error
                .help("declare each unknown number with a first guess, as in `param p: probability = 0.1`")
                .into());
        }
        let fixed =
            self.fix.iter().map(|pattern| named(net, "--fix", pattern)).collect::<Result<Vec<_>>>()?.concat();
        let profile =
            match self.profile.as_ref().map(|name| named(net, "--profile", name)).transpose()?.as_deref() {
                None => None,
                Some(&[param]) if !fixed.contains(&param) => Some(param),
                Some(_) => {
                    return Err(Error::usage(Message::error(
                        "`--profile` takes one param, which is not fixed",
                    )));
                }
            };
        Ok(Request { fixed, restarts: self.restarts.map(usize::from), seed: self.seed, profile })
    }

    /// The bytes that stand before the model's text in its file, such as a byte order mark.
    fn preamble(&self, loaded: &Loaded) -> Result<Vec<u8>> {
        let path = &self.subject.model;
        if input::is_pipe(path) {
            return Err(Error::usage(Message::error("`--write` needs a model that is a file")));
        }
        let bytes = std::fs::read(path).map_err(|error| Error::file("read", path, error))?;
        let preamble = bytes.strip_suffix(loaded.files.text(0).as_bytes()).map(<[u8]>::to_vec);
        preamble.ok_or_else(|| {
            Message::error(format!("cannot write to {}: it has changed, or is not UTF-8", loaded.name)).into()
        })
    }

    fn write_back(&self, loaded: &Loaded, fit: &Fit) -> Result {
        // Rounded values can fall out of their bounds, or fail to sum to 1.
        let is_valid = |text: &str| {
            check::check(&loaded.name, text, &input::read_text, &Overrides::default()).net.is_some()
        };
        let amendments =
            [5, 17].map(|digits| amend(loaded.files.text(0), loaded.net(), &fit.estimates, digits));
        let Some(amendment) = amendments.into_iter().find(|amendment| is_valid(&amendment.text)) else {
            return Err(Message::error(format!(
                "{} is left as it was: it would not be valid with these values",
                loaded.name
            ))
            .into());
        };
        let bytes = [self.preamble(loaded)?, amendment.text.into_bytes()].concat();
        Output::open(Some(&self.subject.model))?.put(bytes)?;
        for (param, value) in amendment.left_out {
            let note = Message::note(format!(
                "`{}` has no value of its own in {} to replace",
                param.name, loaded.name
            ));
            say(note.help(format!("use `--set '{}={}'`, or a scenario", param.name, figure::exact(value))));
        }
        Ok(())
    }
}

/// The params that an option's pattern names: at least one.
fn named(net: &Net, option: &str, pattern: &str) -> Result<Vec<ParamId>> {
    let names = || net.params.iter().map(|param| param.name.text.as_str());
    let params: Vec<ParamId> =
        names().enumerate().filter(|name| fits(pattern, name.1)).map(|name| name.0).collect();
    if !params.is_empty() {
        return Ok(params);
    }
    let help = alternatives(pattern, names());
    Err(Error::usage(Message::error(format!("`{option} {pattern}` matches no param")).help(help)))
}

fn complaint(loaded: &Loaded, traces: &[Trace], setback: Setback) -> Error {
    match (setback.trace, setback.failure) {
        (None, Failure::Fault(fault)) => loaded.fault(&fault),
        (trace, failure) => stop(loaded, &traces[trace.unwrap_or(0)], failure),
    }
}
