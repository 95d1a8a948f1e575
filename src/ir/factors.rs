//! Whether a net is followed part by part, without its joint markings.

use super::rules::is_memoryless;
use super::{Census, Fault, Part, STATE_LIMIT, class};
use crate::diagnostic::Code;
use crate::net::Net;

/// With this many parts whose clocks age, the joint ages are beyond listing.
const MANY_AGING_PARTS: usize = 5;
/// Fewer parts than this are large rather than many.
const MANY_PARTS: usize = 4;

/// The independent parts of a net that only its `observe` columns tie together.
#[derive(Debug)]
pub struct Factors {
    pub parts: Vec<Part>,
    /// For each part.
    censuses: Vec<Census>,
    /// Whether any number of proxels would be but a thin sample of its joint markings and ages.
    pub is_vast: bool,
}

impl Factors {
    /// Present if the parts are many, or if a reading depends on the one before, which only the engine
    /// for parts can follow.
    pub fn find(net: &Net, counters: &[bool], limit: usize) -> Result<Option<Factors>, Fault> {
        let remembers = net.observations.iter().find(|observation| observation.has_memory());
        if !net.emitted().is_empty() || class::flow_readers(net).next().is_some() {
            let message = "`drift` and `previous` need a model that emits no symbols, and in which no var \
                           or `now` steers a transition or is measured";
            let fault = Fault::new(Code::Dependency, message).help("let a var stand for the offset instead");
            return remembers.map_or(Ok(None), |observation| Err(fault.at(observation.span)));
        }
        let parts = if net.observations.is_empty() { Vec::new() } else { Part::all(net, counters) };
        let moving = parts.iter().filter(|part| !part.transitions.is_empty()).count();
        if remembers.is_none() && moving < MANY_PARTS {
            return Ok(None);
        }
        let mut factors =
            Factors { censuses: Census::of_parts(net, counters, &parts, limit)?, parts, is_vast: false };
        let ages = |&id: &usize| net.transitions[id].delay().is_some_and(|delay| !is_memoryless(delay));
        let aging = factors.parts.iter().filter(|part| part.transitions.iter().any(ages)).count();
        let is_many = aging >= MANY_AGING_PARTS || factors.least_states() > STATE_LIMIT;
        factors.is_vast = is_many || factors.least_states() > limit;
        Ok((remembers.is_some() || is_many).then_some(factors))
    }

    /// A lower bound of the number of joint markings.
    pub fn least_states(&self) -> usize {
        self.censuses.iter().map(|census| census.states.unwrap_or(2)).fold(1, usize::saturating_mul)
    }

    /// What is known of the whole without exploring it.
    pub fn census(&self, net: &Net) -> Census {
        self.censuses.iter().fold(Census { dies: true, ..Census::empty(net) }, Census::beside)
    }
}
