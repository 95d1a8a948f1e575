//! Lengths and points of time on the command line.

use super::error::{Error, Result};
use crate::net::{Net, TimeUnit};
use crate::report::Message;
use crate::trace::Trace;
use std::str::FromStr;

/// A number above zero, in the model's unit or with one of its own: `90`, `1.5h`, `"30 min"`.
#[derive(Clone, Copy, Debug)]
pub struct Length(f64, Option<TimeUnit>);

impl FromStr for Length {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Length, String> {
        let (number, word) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
        let unit = (!word.is_empty()).then(|| {
            TimeUnit::named(word).ok_or("give a number, alone or with a unit such as s, min, h or d")
        });
        let unit = unit.transpose()?;
        Ok(Length(positive(number.trim())?, unit))
    }
}

impl Length {
    fn in_model_time(self, net: &Net) -> Result<f64> {
        match (self.1, net.time_unit) {
            (None, _) => Ok(self.0),
            (Some(own), Some(unit)) => Ok(self.0 * own.seconds() / unit.seconds()),
            (Some(_), None) => Err(Error::usage(
                Message::error("a time on the command line has a unit, but the model has none")
                    .help("give a bare number, or add a line such as `time in minutes` to the model"),
            )),
        }
    }
}

/// The model time of an optional length.
pub fn optional(length: Option<Length>, net: &Net) -> Result<Option<f64>> {
    length.map(|length| length.in_model_time(net)).transpose()
}

pub fn positive(text: &str) -> std::result::Result<f64, String> {
    text.parse()
        .ok()
        .filter(|number: &f64| *number > 0.0 && number.is_finite())
        .ok_or("give a number above zero".into())
}

/// The model time of `--until`: a time in the log's own form, or `+` and a length after the trace's end.
pub fn horizon(text: &str, net: &Net, trace: &Trace) -> Result<f64> {
    let end = trace.end();
    let length = |text: &str| optional(text.parse().ok(), net);
    let time = match text.strip_prefix('+') {
        Some(ahead) => length(ahead)?.map(|ahead| end + ahead),
        None if trace.clock.is_plain() => length(text)?,
        None => trace.clock.parse(text),
    };
    time.filter(|time| *time >= end).ok_or_else(|| {
        let error = format!(
            "`--until {text}` is no time after the end of {}, at {}",
            trace.id,
            trace.clock.show(end)
        );
        Error::usage(
            Message::error(error)
                .help("give a time as the log writes them, or a length after its end, as in `+90`"),
        )
    })
}
