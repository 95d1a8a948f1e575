//! Counting the markings of a classical net that is too large for a census.
//!
//! A marking is one integer, with a field for each place and a spare bit above each field. After a
//! subtraction or an addition those bits tell, for all places at once, whether one ran short or over.

use crate::expr::Scope;
use crate::net::{GuardArcs, Net, Outcome, PlaceId, Transition};
use foldhash::HashSet;

/// How many markings are counted.
const COUNT_LIMIT: usize = 5_000_000;

/// `None` unless all transitions are timed, arcs alone decide what is enabled, and the markings fit into
/// fields that are about as wide as `most_tokens` needs.
pub fn count(net: &Net, counters: &[bool], most_tokens: &[u32]) -> Option<usize> {
    let fields = Fields::new(counters, most_tokens).filter(|_| net.initial.choices.is_empty())?;
    let params = net.param_values();
    let rules = net.transitions.iter().map(|transition| Rule::new(transition, &fields, &params));
    let rules: Vec<Rule> = rules.collect::<Option<_>>()?;
    let start = fields.pack(net.places.iter().map(|place| place.tokens).enumerate())?;
    let (mut seen, mut open, mut next) = (HashSet::from_iter([start]), vec![start], Vec::new());
    while let Some(marking) = open.pop() {
        for rule in rules.iter().filter(|rule| rule.is_enabled(marking, fields.spare)) {
            next.extend(rule.gifts.iter().map(|gift| marking - rule.takes + gift));
        }
        if seen.len() > COUNT_LIMIT || next.iter().any(|marking| marking & fields.spare != 0) {
            return None;
        }
        open.extend(next.drain(..).filter(|&marking| seen.insert(marking)));
    }
    Some(seen.len())
}

struct Fields {
    /// The lowest bit and the width of each place's field. A counter has none.
    places: Vec<Option<(u32, u32)>>,
    spare: u128,
}

impl Fields {
    fn new(counters: &[bool], most_tokens: &[u32]) -> Option<Fields> {
        let needed = |place: usize| most_tokens[place].max(1).ilog2() + 1;
        let kept = || (0..counters.len()).filter(|&place| !counters[place]);
        let room = u128::BITS.checked_sub(kept().map(|place| needed(place) + 1).sum())?;
        // The census has not seen every marking.
        let margin = (room / kept().count().max(1) as u32).min(2);
        let (mut fields, mut bit) = (Fields { places: vec![None; counters.len()], spare: 0 }, 0);
        for place in kept() {
            let width = needed(place) + margin;
            fields.places[place] = Some((bit, width));
            fields.spare |= 1 << (bit + width);
            bit += width + 1;
        }
        Some(fields)
    }

    /// Each place may come once.
    fn pack(&self, tokens: impl IntoIterator<Item = (PlaceId, u32)>) -> Option<u128> {
        let field = |(place, count): (PlaceId, u32)| match self.places[place] {
            Some((bit, width)) => (u128::from(count) >> width == 0).then(|| u128::from(count) << bit),
            None => Some(0),
        };
        tokens.into_iter().map(field).sum()
    }
}

struct Rule {
    takes: u128,
    /// One for each outcome.
    gifts: Vec<u128>,
    /// Markings that must be covered, and markings that must not be.
    needs: Vec<u128>,
    inhibitors: Vec<u128>,
}

impl Rule {
    fn new(transition: &Transition, fields: &Fields, params: &[f64]) -> Option<Rule> {
        let delay = transition.delay()?;
        let (guard, scope) = (GuardArcs::of(&transition.guard), Scope { params, ..Scope::default() });
        let can_happen =
            |outcome: &Outcome| outcome.probability.is_fixed() && outcome.probability.holds(&scope);
        let is_classical =
            guard.rest.is_empty() && delay.is_fixed() && transition.outcomes.iter().all(can_happen);
        if !is_classical || delay.delay(&scope).ok()?.rate() == Some(0.0) {
            return None;
        }
        let each =
            |arcs: &[(PlaceId, u32)]| arcs.iter().map(|&arc| fields.pack([arc])).collect::<Option<Vec<_>>>();
        let takes = fields.pack(transition.takes.iter().copied())?;
        Some(Rule {
            takes,
            gifts: transition
                .outcomes
                .iter()
                .map(|outcome| fields.pack(outcome.gives.iter().copied()))
                .collect::<Option<_>>()?,
            needs: [vec![takes], each(&guard.tests)?].concat(),
            inhibitors: each(&guard.inhibitors)?,
        })
    }

    #[inline]
    fn is_enabled(&self, marking: u128, spare: u128) -> bool {
        let covers = |tokens: &u128| ((marking | spare) - tokens) & spare == spare;
        self.needs.iter().all(covers) && !self.inhibitors.iter().any(covers)
    }
}
