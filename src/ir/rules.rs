//! The firing rules of a net, for given values of its params and inputs.

use super::{Fault, Firing, Part, describe_marking};
use crate::diagnostic::Code;
use crate::expr::{Expr, Scope};
use crate::net::{Distribution, Family, Measure, Name, Net, Race, SymbolId, Timing, TransitionId};
use smallvec::{SmallVec, smallvec};

pub type Marking = SmallVec<[u32; 8]>;
pub type Ways = SmallVec<[(Firing, f64); 2]>;

/// How far a list of probabilities may miss 1 through rounding.
const SLACK: f64 = 1e-9;

#[derive(Clone, Debug)]
pub struct Rules<'n> {
    pub net: &'n Net,
    pub counters: &'n [bool],
    pub inputs: Vec<f64>,
    pub params: Vec<f64>,
    pub timed: Vec<TransitionId>,
    /// Those of them whose clocks age.
    pub aged: Vec<TransitionId>,
    /// The `on` transitions, with their symbols.
    pub interventions: Vec<(TransitionId, SymbolId)>,
    /// The only part that has tokens and fires, if it is not the whole net.
    part: Option<&'n Part>,
    /// Highest priority first.
    immediates: Vec<(TransitionId, &'n Expr, i32)>,
    /// For each transition whose clock has an age that matters, its policy.
    pub aging: Vec<Option<Race>>,
    /// Whether a sensor or a counter can tell how often the transition fired.
    pub tallied: Vec<bool>,
    /// The lists of the `which` sensors, which can tell orders of firings apart.
    pub contests: Vec<&'n [TransitionId]>,
}

impl<'n> Rules<'n> {
    pub fn new(net: &'n Net, counters: &'n [bool]) -> Rules<'n> {
        let mut rules = Rules {
            net,
            counters,
            inputs: vec![0.0; net.inputs.len()],
            params: net.param_values(),
            timed: Vec::new(),
            aged: Vec::new(),
            interventions: Vec::new(),
            part: None,
            immediates: Vec::new(),
            aging: vec![None; net.transitions.len()],
            tallied: Vec::new(),
            contests: Vec::new(),
        };
        for (id, transition) in net.transitions.iter().enumerate() {
            match &transition.timing {
                Timing::Immediate { weight, priority } => rules.immediates.push((id, weight, *priority)),
                Timing::Timed { delay, race } => {
                    rules.timed.push(id);
                    rules.aging[id] = (!is_memoryless(delay)).then_some(*race);
                    rules.aged.extend(rules.aging[id].map(|_| id));
                }
                Timing::On(symbol) => rules.interventions.push((id, *symbol)),
            }
            let feeds_counter = transition.outputs().any(|place| counters[place]);
            rules.tallied.push(!transition.assignments.is_empty() || feeds_counter);
        }
        rules.immediates.sort_by_key(|immediate| std::cmp::Reverse(immediate.2));
        for measure in net.sensors.iter().flat_map(|sensor| &sensor.measures) {
            match measure {
                Measure::Firings(events) => {
                    events.iter().for_each(|event| rules.tallied[event.transition] = true)
                }
                Measure::Which(transitions) => rules.contests.push(transitions),
                _ => {}
            }
        }
        rules
    }

    pub fn restrict(&mut self, part: &'n Part) {
        self.part = Some(part);
        self.timed.retain(|&id| part.has_transition(id));
        self.aged.retain(|&id| part.has_transition(id));
        self.immediates.retain(|immediate| part.has_transition(immediate.0));
        self.interventions.retain(|intervention| part.has_transition(intervention.0));
    }

    pub fn scope<'a>(&'a self, marking: &'a [u32]) -> Scope<'a> {
        Scope { params: &self.params, marking, inputs: &self.inputs, ..Scope::default() }
    }

    pub fn is_enabled(&self, transition: TransitionId, marking: &[u32]) -> bool {
        self.net.transitions[transition].is_enabled(&self.scope(marking))
    }

    /// The markings that a trace can start in, before any immediate has fired.
    pub fn initial_markings(&self) -> Result<Vec<(Marking, f64)>, Fault> {
        const MOST: usize = 1 << 20;
        let is_own = |place: usize| self.part.map_or(!self.counters[place], |part| part.has_place(place));
        let places = self.net.places.iter().enumerate();
        let own: Marking = places.map(|(id, place)| if is_own(id) { place.tokens } else { 0 }).collect();
        let mut markings = vec![(own.clone(), 1.0)];
        let choices = self.net.initial.choices.iter();
        for choice in choices.filter(|choice| self.part.is_none_or(|part| part.has_choice(choice))) {
            let name = Name { text: "initial".into(), ..Name::default() };
            let chances = self.chances(choice.iter().map(|outcome| &outcome.probability), &name, &own)?;
            if markings.len() * chances.len() > MOST {
                let message = format!("the `initial` choices combine to more than {MOST} markings");
                return Err(Fault::new(Code::Limit, message));
            }
            let combined = markings.iter().flat_map(|(marking, before)| {
                chances.iter().map(move |&(index, chance)| {
                    let mut marking = marking.clone();
                    choice[index].give(self.counters, &mut marking);
                    (marking, before * chance)
                })
            });
            markings = combined.collect();
        }
        Ok(markings)
    }

    /// The outcomes and symbols that a firing can have, with their probabilities.
    pub fn ways(&self, id: TransitionId, marking: &[u32]) -> Result<Ways, Fault> {
        let transition = &self.net.transitions[id];
        if let ([outcome], [emission]) = (&transition.outcomes[..], &transition.emissions[..])
            && [&outcome.probability, &emission.probability] == [&Expr::TRUE; 2]
        {
            return Ok(smallvec![(Firing { transition: id, outcome: 0, symbol: emission.symbol }, 1.0)]);
        }
        let outcomes = transition.outcomes.iter().map(|outcome| &outcome.probability);
        let emissions = transition.emissions.iter().map(|emission| &emission.probability);
        let emissions = self.chances(emissions, &transition.name, marking)?;
        let mut ways = Ways::new();
        for (outcome, outcome_chance) in self.chances(outcomes, &transition.name, marking)? {
            for &(emission, chance) in &emissions {
                let firing =
                    Firing { transition: id, outcome, symbol: transition.emissions[emission].symbol };
                match ways.iter_mut().find(|way| way.0 == firing) {
                    Some(way) => way.1 += outcome_chance * chance,
                    None => ways.push((firing, outcome_chance * chance)),
                }
            }
        }
        Ok(ways)
    }

    /// The immediate firings that can come next; none in a tangible marking.
    pub fn immediate_ways(&self, marking: &[u32]) -> Result<Ways, Fault> {
        let (mut ways, mut total, mut winning) = (Ways::new(), 0.0, None);
        for &(id, weight, priority) in &self.immediates {
            if winning.is_some_and(|winning| winning > priority) {
                break;
            }
            if !self.is_enabled(id, marking) {
                continue;
            }
            let weight = weight.eval(&self.scope(marking));
            if !(0.0..f64::INFINITY).contains(&weight) {
                let name = &self.net.transitions[id].name;
                return Err(self.fault(Code::Value, name, marking, &format!("has the weight {weight}")));
            }
            if weight > 0.0 {
                ways.extend(
                    self.ways(id, marking)?.into_iter().map(|(firing, chance)| (firing, chance * weight)),
                );
                (total, winning) = (total + weight, Some(priority));
            }
        }
        ways.iter_mut().for_each(|way| way.1 /= total);
        Ok(ways)
    }

    pub fn fire(&self, firing: Firing, marking: &mut [u32]) {
        self.net.transitions[firing.transition].move_tokens(firing.outcome, self.counters, marking);
    }

    /// A fault that names a declaration and the marking in which it `does` something wrong.
    pub fn fault(&self, code: Code, name: &Name, marking: &[u32], does: &str) -> Fault {
        let message = format!("`{name}` {does} in the marking {}", describe_marking(self.net, marking));
        let span = (!name.span.range().is_empty()).then_some(name.span);
        Fault { span, ..Fault::new(code, message) }
    }

    /// The positions and values of those probabilities that are not zero.
    fn chances<'e>(
        &self,
        probabilities: impl Iterator<Item = &'e Expr>,
        name: &Name,
        marking: &[u32],
    ) -> Result<SmallVec<[(usize, f64); 4]>, Fault> {
        let scope = self.scope(marking);
        let mut chances: SmallVec<[_; 4]> =
            probabilities.map(|chance| chance.eval(&scope)).enumerate().collect();
        if let Some((_, wrong)) = chances.iter().find(|chance| !(-SLACK..=1.0 + SLACK).contains(&chance.1)) {
            return Err(self.fault(
                Code::Probabilities,
                name,
                marking,
                &format!("has the probability {wrong}"),
            ));
        }
        let total: f64 = chances.iter().map(|chance| chance.1).sum();
        if (total - 1.0).abs() > 1e3 * SLACK {
            let does = format!("has probabilities that sum to {total}");
            return Err(self
                .fault(Code::Probabilities, name, marking, &does)
                .help("let the last one be `else`"));
        }
        chances.retain(|chance| chance.1 > 0.0);
        Ok(chances)
    }
}

pub fn is_memoryless(delay: &Distribution) -> bool {
    match delay {
        Distribution::Family(family, _) => *family == Family::Exponential,
        Distribution::Case(arms) => arms.iter().all(|arm| is_memoryless(&arm.1)),
        _ => false,
    }
}
