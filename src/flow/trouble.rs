//! The ways in which a flow fails, and what to tell the user.

use crate::diagnostic::{Code, Diagnostic, quoted_list};
use crate::expr::Leaf;
use crate::net::Net;

/// The solver could not go on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Trouble {
    pub(super) cause: Cause,
    /// The var at fault; `None` for the level of a guard.
    pub(super) culprit: Option<Leaf>,
    pub(super) time: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Cause {
    NotANumber,
    BlowUp,
    TooManySteps,
}

impl Trouble {
    pub fn is_exhaustion(&self) -> bool {
        self.cause == Cause::TooManySteps
    }

    pub fn explain(&self, net: &Net, marking: &[u32]) -> Box<Diagnostic> {
        let var = match self.culprit {
            Some(Leaf::Var(index)) => net.vars.get(index).map(|var| &var.name),
            _ => None,
        };
        let subject = var.map_or("an expression over the vars".into(), |name| format!("`{name}`"));
        let (code, what, help) = match self.cause {
            Cause::NotANumber => (
                Code::Value,
                format!("the rate of {subject} is not a number"),
                "look for a division by zero, or for `sqrt`, `ln` or `^` of a negative value; `max(x, 0)` guards those",
            ),
            Cause::BlowUp => (
                Code::Value,
                format!("{subject} or its rate grows without bound"),
                "check the signs in its `rate`, or add a transition that stops the growth",
            ),
            Cause::TooManySteps => (
                Code::Limit,
                format!("{subject} swings too fast to follow"),
                "if only its mean effect matters, replace it by a `let` for that mean",
            ),
        };
        let message = format!("{what} {}", situation(net, marking, self.time));
        Box::new(Diagnostic::new(code, var.map(|name| name.span).unwrap_or_default(), message).help(help))
    }
}

/// "at time 3.5, with tokens in `a` and `b`"
pub fn situation(net: &Net, marking: &[u32], time: f64) -> String {
    let places = net.places.iter().zip(marking).filter(|(_, tokens)| **tokens > 0);
    let places: Vec<String> = places
        .map(
            |(place, &tokens)| {
                if tokens == 1 { place.name.to_string() } else { format!("{tokens} * {}", place.name) }
            },
        )
        .collect();
    // The solver knows the time of a blow-up to four digits or so.
    let time = if time.abs() < 1e3 { (time * 1e3).round() / 1e3 } else { (time * 10.0).round() / 10.0 };
    if places.is_empty() {
        format!("at time {time}, with no tokens")
    } else {
        format!("at time {time}, with the marking {}", quoted_list(places, "and"))
    }
}

/// Notices when events keep coming while time all but stands still.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pace {
    since: f64,
    events: u32,
}

impl Pace {
    /// Counts an event. True if it is one of more than `limit` in a row that took next to no time.
    #[inline]
    pub fn is_stuck(&mut self, now: f64, limit: u32) -> bool {
        self.events += 1;
        if now - self.since > 1e-8 * now.abs().max(1.0) {
            *self = Pace { since: now, events: 0 };
        }
        self.events > limit
    }

    /// The message for a stuck run in which these vars keep crossing thresholds.
    pub fn explain(net: &Net, marking: &[u32], time: f64, vars: &[usize]) -> Box<Diagnostic> {
        let names: Vec<_> = vars.iter().filter_map(|&var| net.vars.get(var)).map(|var| &var.name).collect();
        let (cause, help) = if names.is_empty() {
            (
                "transitions fire endlessly in no time".into(),
                "give a transition of the loop a delay above zero",
            )
        } else {
            (
                format!("the conditions on {} switch endlessly", quoted_list(&names, "and")),
                "leave a gap between the thresholds that switch on and off, or put a delay between them",
            )
        };
        let span = names.first().map(|name| name.span).unwrap_or_default();
        let message = format!("{cause} {}", situation(net, marking, time));
        Box::new(Diagnostic::new(Code::Limit, span, message).help(help))
    }
}
