//! `vss simulate`

use crate::cli::error::{Error, Result};
use crate::cli::input::Input;
use crate::cli::logs::{self, LogOptions};
use crate::cli::model::{Loaded, ModelOptions};
use crate::cli::output::{Output, OutputOptions};
use crate::cli::progress::Progress;
use crate::cli::times::{self, Length};
use crate::expr::Scope;
use crate::law::Random;
use crate::net::Net;
use crate::report::json::Json;
use crate::report::simulation::{Truth, row_json};
use crate::report::{Format, Message};
use crate::simulate::{Firing, Plan, Simulator, Witness};
use crate::trace::{Row, Rows, Trace, Writer};
use std::io;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  vss simulate rental.vss --until 8h --seed 3 -o day.csv --truth path.csv")]
pub struct Args {
    /// A .vss file
    model: PathBuf,
    #[command(flatten)]
    course: Course,
    /// Make N traces, told apart by a column `id`
    #[arg(long, value_name = "N")]
    traces: Option<std::num::NonZeroUsize>,
    /// Write the hidden path to FILE, as CSV
    #[arg(long, value_name = "FILE")]
    truth: Option<PathBuf>,
    #[command(flatten)]
    options: ModelOptions,
    #[command(flatten)]
    output: OutputOptions,
}

/// How long a simulation runs, and under which inputs.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("length").required(true).multiple(true))]
pub struct Course {
    /// Stop at this time
    #[arg(long, value_name = "TIME", group = "length")]
    until: Option<Length>,
    /// Stop after N rows
    #[arg(long, value_name = "N", group = "length")]
    events: Option<usize>,
    /// Take the inputs, the interventions, the sampling times and the length from this log
    #[arg(long, value_name = "LOG", group = "length", conflicts_with = "input")]
    like: Option<PathBuf>,
    /// Sample the `observe` columns at each multiple of this time
    #[arg(long, value_name = "DT")]
    every: Option<Length>,
    /// Hold an input at this value
    #[arg(long, value_name = "NAME=VALUE", value_parser = logs::pair)]
    input: Vec<(String, String)>,
    /// The same seed gives the same log
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub seed: u64,
}

/// Takes a row, and the number of its trace if there are several.
type Log<'a> = &'a mut dyn FnMut(Option<usize>, Row) -> io::Result<()>;

impl Args {
    pub fn run(self) -> Result {
        let loaded = self.options.load(&self.model)?;
        let net = loaded.net();
        let (until, script) = self.course.script(net)?;
        let plan = self.course.plan(net, until, &script.rows)?;
        let mut output = self.output.open()?;
        let mut truth_file = self.truth.as_deref().map(|path| Output::open(Some(path))).transpose()?;
        let truth = truth_file.as_mut().map(|file| Truth::new(file, net, self.traces.is_some()));
        if self.output.format() == Format::Json {
            let mut outcome = Ok(());
            Json::document(&mut output, |json| {
                json.array("rows", |json| {
                    outcome = self.simulate(
                        &loaded,
                        &plan,
                        &mut |trace, row| row_json(json, net, trace, row),
                        truth,
                    );
                    Ok(())
                })
            })?;
            outcome?;
        } else {
            let mut writer =
                Writer::new(net, self.traces.map(|_| "id"), &mut output)?.dated_by(&script.clock);
            self.simulate(&loaded, &plan, &mut |trace, row| writer.write(trace.unwrap_or(1), row), truth)?;
            writer.finish()?;
        }
        truth_file.map_or(Ok(()), Output::commit)?;
        output.commit()
    }

    fn simulate(&self, loaded: &Loaded, plan: &Plan, log: Log, truth: Option<Truth>) -> Result {
        let (mut simulator, rows) = (Simulator::new(loaded.net()), AtomicU64::new(0));
        let mut recorder = Recorder { log, truth, rows: &rows, trace: None, written: Ok(()) };
        let one = |index: usize| -> Result {
            recorder.trace = self.traces.map(|_| index + 1);
            let run = simulator.run(plan, Random::new(self.course.seed, index as u64), &mut recorder);
            run.map_err(|fault| loaded.diagnosis(*fault))?;
            Ok(std::mem::replace(&mut recorder.written, Ok(()))?)
        };
        let progress = Progress { done: &rows, total: None, unit: "rows" };
        progress.show_while_writing(self.output.is_file(), || {
            (0..self.traces.map_or(1, usize::from)).try_for_each(one)
        })?;
        Ok(recorder.truth.map_or(Ok(()), Truth::finish)?)
    }
}

impl Course {
    /// When to stop, and the trace that brings the inputs.
    pub fn script(&self, net: &Net) -> Result<(Option<f64>, Trace)> {
        let mut until = times::optional(self.until, net)?;
        let mut trace = match &self.like {
            Some(path) => LogOptions::default().read(net, &[Input::new(path)?])?.swap_remove(0),
            None => logs::blank_trace(net, &self.input)?,
        };
        let end = trace.rows.times().last().copied();
        until = until.or(end.filter(|_| self.like.is_some()));
        let reads_calendar = net.reads_calendar();
        match until {
            Some(until) if reads_calendar && Some(until) > end => {
                trace.rows.append(&trace.continuation(net, until)?)
            }
            None if reads_calendar => {
                return Err(Error::usage(Message::error(
                    "a model that reads `hour` or `weekday` needs `--until`",
                )));
            }
            _ => {}
        }
        Ok((until, trace))
    }

    pub fn plan<'s>(&self, net: &Net, until: Option<f64>, script: &'s Rows) -> Result<Plan<'s>> {
        if self.every.is_none() && self.like.is_none() && !net.has_events() && !net.observations.is_empty() {
            let error = Message::error("the model emits nothing, so its log would be empty");
            return Err(Error::usage(error.help("say how often to sample it, with `--every DT`")));
        }
        Ok(Plan {
            until,
            events: self.events,
            every: times::optional(self.every, net)?,
            script: Some(script),
        })
    }
}

struct Recorder<'a, 'b, 'c> {
    rows: &'c AtomicU64,
    log: Log<'a>,
    truth: Option<Truth<'b>>,
    trace: Option<usize>,
    written: io::Result<()>,
}

impl Witness for Recorder<'_, '_, '_> {
    fn row(&mut self, row: Row, _: &Scope) -> ControlFlow<()> {
        self.rows.fetch_add(1, Ordering::Relaxed);
        if self.written.is_ok() {
            self.written = (self.log)(self.trace, row);
        }
        if self.written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }

    fn firing(&mut self, firing: Firing, state: &Scope) {
        if let (Some(truth), Ok(())) = (&mut self.truth, &self.written) {
            self.written = truth.write(self.trace, firing, state);
        }
    }
}
