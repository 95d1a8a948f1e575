//! Which clocks' lives a move ends, and how.

use crate::expr::Scope;
use crate::ir::{Firing, Model};
use crate::net::{Net, Race, Timing, TransitionId};

#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Fires,
    /// Its life ends while it runs, or while it is paused.
    Ends,
    EndsPaused,
}

/// A marking under some inputs, and what happens to it at one instant.
pub struct Turn<'a> {
    pub net: &'a Net,
    pub before: Scope<'a>,
    /// `None` for the end of the trace, which ends all lives.
    pub firings: Option<&'a [Firing]>,
    /// Those of the firings.
    pub inputs: &'a [f64],
}

impl Fate {
    pub const ALL: [Fate; 3] = [Fate::Fires, Fate::Ends, Fate::EndsPaused];
}

impl Turn<'_> {
    pub fn fate(&self, clock: TransitionId, model: &Model) -> Option<Fate> {
        let transition = &self.net.transitions[clock];
        let pauses = matches!(transition.timing, Timing::Timed { race: Race::Age, .. });
        let resets = |firing: &Firing| self.net.transitions[firing.transition].resets.contains(&clock);
        let is_reset = self.firings.is_none_or(|firings| firings.iter().any(resets));
        if self.firings.and_then(<[_]>::first).is_some_and(|first| first.transition == clock) {
            Some(Fate::Fires)
        } else if transition.is_enabled(&self.before) {
            (is_reset || (!pauses && self.disables(clock))).then_some(Fate::Ends)
        } else {
            let owns_lane = model.lanes().iter().filter(|&&lane| lane == model.lanes()[clock]).count() == 1;
            (is_reset && pauses && owns_lane).then_some(Fate::EndsPaused)
        }
    }

    fn disables(&self, clock: TransitionId) -> bool {
        let is_disabled = |marking: &[u32]| {
            !self.net.transitions[clock].is_enabled(&Scope { marking, inputs: self.inputs, ..self.before })
        };
        let mut marking = self.before.marking.to_vec();
        is_disabled(&marking)
            || self.firings.into_iter().flatten().any(|firing| {
                firing.apply(self.net, &mut marking);
                is_disabled(&marking)
            })
    }
}

/// Whether these are the immediates that the start or new inputs bring about.
pub fn settles(net: &Net, firings: &[Firing]) -> bool {
    firings
        .first()
        .is_none_or(|first| matches!(net.transitions[first.transition].timing, Timing::Immediate { .. }))
}
