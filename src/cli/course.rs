//! The options that `simulate` and `assess` share.

use super::error::{Error, Result};
use super::input::Input;
use super::logs::{self, LogOptions};
use super::times::{self, Length};
use crate::net::Net;
use crate::report::Message;
use crate::simulate::Plan;
use crate::trace::{Rows, Trace};
use std::path::PathBuf;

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
