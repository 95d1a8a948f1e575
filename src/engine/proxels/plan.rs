//! A state's edges, as operations on keys.

use super::{EXPONENTIAL, Key, Lane};
use crate::engine::Label;
use crate::ir::{Change, Clock, Edge, Emitted, StateId};
use crate::net::TransitionId;

#[derive(Clone, Debug)]
pub struct Plan<const N: usize> {
    /// The running clocks whose age matters, in the order of writing.
    pub clocks: Vec<(TransitionId, Lane)>,
    /// The sum of the exponential clocks' rates.
    pub rate: f64,
    /// The part of that sum which leads to a symbol.
    pub emitting_rate: f64,
    /// Whether nothing can fire without a symbol.
    pub is_idle: bool,
    pub hops: Vec<Hop<N>>,
}

#[derive(Clone, Debug)]
pub struct Hop<const N: usize> {
    /// The position in the plan of the clock that fires; one past the last for an exponential clock.
    pub clock: usize,
    pub probability: f64,
    /// The probability, times the rate if the clock is exponential.
    pub factor: f64,
    pub emitted: Option<Emitted>,
    pub label: Label,
    pub keep: Key<N>,
    pub target: Key<N>,
    /// A 1 in the lane of each clock that starts.
    pub born: Key<N>,
    /// The lanes whose clocks pause (`true`) or resume.
    pub reflected: Vec<(Lane, bool)>,
}

impl<const N: usize> Plan<N> {
    pub fn new(clocks: &[Clock], lanes: &[Option<usize>]) -> Self {
        let aging =
            clocks.iter().filter_map(|clock| Some((clock.transition, Lane::new(lanes[clock.transition]?))));
        let mut plan =
            Plan { clocks: aging.collect(), rate: 0.0, emitting_rate: 0.0, is_idle: true, hops: Vec::new() };
        for clock in clocks {
            let position =
                plan.clocks.iter().position(|aging| aging.0 == clock.transition).unwrap_or(plan.clocks.len());
            plan.rate += clock.rate.unwrap_or(0.0);
            for edge in &clock.edges {
                let factor = edge.probability * clock.rate.unwrap_or(1.0);
                plan.emitting_rate +=
                    if clock.rate.is_some() && edge.emitted.is_some() { factor } else { 0.0 };
                plan.is_idle &= edge.emitted.is_some();
                plan.hops.push(Hop { clock: position, factor, ..Hop::new(edge, lanes) });
            }
        }
        plan
    }
}

impl<const N: usize> Hop<N> {
    /// A sure hop that leaves the clocks alone.
    pub fn to(target: StateId, label: Label) -> Self {
        Hop {
            clock: usize::from(EXPONENTIAL),
            probability: 1.0,
            factor: 1.0,
            emitted: None,
            label,
            keep: Key::all_lanes(),
            target: Key::new(target),
            born: Key::new(0),
            reflected: Vec::new(),
        }
    }

    pub fn new(edge: &Edge, lanes: &[Option<usize>]) -> Self {
        let Edge { probability, emitted, .. } = *edge;
        let mut hop =
            Hop { probability, factor: probability, emitted, ..Hop::to(edge.target, Label::of(edge.label)) };
        for &(clock, change) in &edge.changes {
            let lane = Lane::new(lanes[clock].expect("only aging clocks change"));
            match change {
                Change::Start => (hop.keep, hop.born) = (hop.keep.with(lane, 0), hop.born.with(lane, 1)),
                Change::Stop => hop.keep = hop.keep.with(lane, 0),
                Change::Pause | Change::Resume => hop.reflected.push((lane, change == Change::Pause)),
            }
        }
        hop
    }
}
