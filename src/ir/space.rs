//! The state space, built as it is reached.

use super::chain::{Chain, Situation};
use super::rules::{Marking, Rules};
use super::{Catalog, Fault, Firing, Move, MoveId, Part, StateId, describe_marking};
use crate::diagnostic::{Code, quoted_list};
use crate::expr::Scope;
use crate::law::Delay;
use crate::net::{Net, Race, SymbolId, Timing, TransitionId};
use smallvec::SmallVec;

/// Tangible markings and their edges under the current inputs. Counters hold no tokens here.
#[derive(Clone, Debug)]
pub struct Space<'n> {
    rules: Rules<'n>,
    catalog: Catalog,
}

/// A running clock, and where its firing leads.
#[derive(Clone, Debug)]
pub struct Clock {
    pub transition: TransitionId,
    /// The rate of an exponential clock, whose age does not matter.
    pub rate: Option<f64>,
    pub edges: SmallVec<[Edge; 1]>,
}

#[derive(Clone, Debug)]
pub struct Edge {
    pub target: StateId,
    pub probability: f64,
    pub emitted: Option<Emitted>,
    /// What becomes of aging clocks; all others go on as they were.
    pub changes: SmallVec<[(TransitionId, Change); 2]>,
    pub label: MoveId,
}

#[derive(Clone, Copy, Debug)]
pub struct Emitted {
    pub symbol: SymbolId,
    pub transition: TransitionId,
    /// The marking before that transition fired, which its `with` columns read.
    pub before: StateId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// It runs from age zero.
    Start,
    /// It does not run, and has no age.
    Stop,
    Pause,
    Resume,
}

impl<'n> Space<'n> {
    pub(super) fn new(net: &'n Net, counters: &'n [bool]) -> Space<'n> {
        Space { rules: Rules::new(net, counters), catalog: Catalog::new(net.places.len()) }
    }

    /// The space of one part alone. The places of the others stay empty.
    pub fn within(mut self, part: &'n Part) -> Space<'n> {
        self.rules.restrict(part);
        self
    }

    pub fn net(&self) -> &'n Net {
        self.rules.net
    }

    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    pub(super) fn into_catalog(self) -> Catalog {
        self.catalog
    }

    pub fn inputs(&self) -> &[f64] {
        &self.rules.inputs
    }

    pub fn set_inputs(&mut self, inputs: &[f64]) {
        self.rules.inputs.copy_from_slice(inputs);
    }

    pub fn set_params(&mut self, params: &[f64]) {
        self.rules.params.copy_from_slice(params);
    }

    /// The probability of the moves that have just these firings, in any order and number, and end where
    /// they do. A timed or `on` firing that comes first is taken as due.
    pub fn chance_of(&self, from: &[u32], firings: &[Firing]) -> Result<f64, Fault> {
        let is_due =
            |&id: &TransitionId| !matches!(self.net().transitions[id].timing, Timing::Immediate { .. });
        let first = firings.first().map(|first| first.transition).filter(is_due);
        let mut end = Marking::from_slice(from);
        firings.iter().for_each(|&firing| self.rules.fire(firing, &mut end));
        let covers = |all: &[Firing], some: &[Firing]| some.iter().all(|firing| all.contains(firing));
        let is_alike = |chain: &&Chain| {
            chain.situation.marking == end
                && covers(&chain.firings, firings)
                && covers(firings, &chain.firings)
        };
        Ok(self.chains(from, first, &[])?.iter().filter(is_alike).map(|chain| chain.probability).sum())
    }

    pub fn scope(&self, state: StateId) -> Scope<'_> {
        self.rules.scope(self.catalog.marking(state))
    }

    pub fn state(&mut self, marking: &[u32]) -> StateId {
        self.catalog.state(marking)
    }

    pub fn describe(&self, state: StateId) -> String {
        describe_marking(self.net(), self.catalog.marking(state))
    }

    /// For when there are more states than fit in memory. It names the places that vary the most.
    pub fn explosion(&self) -> Fault {
        let states = self.catalog.states() as StateId;
        let values = |place: usize| {
            let tokens: foldhash::HashSet<u32> =
                (0..states).map(|state| self.catalog.marking(state)[place]).collect();
            tokens.len()
        };
        let mut places: Vec<_> =
            self.net().places.iter().enumerate().map(|(id, place)| (values(id), &place.name)).collect();
        places.retain(|place| place.0 > 1);
        places.sort_by_key(|place| std::cmp::Reverse(place.0));
        let names = quoted_list(places.iter().map(|place| place.1), "and");
        let message = format!("{states} markings do not fit in memory; the places behind them are {names}");
        let help =
            "bound these places with `when`, split the model into independent parts, or raise `--max-memory`";
        Fault {
            span: places.first().map(|place| place.1.span),
            ..Fault::new(Code::Limit, message).help(help)
        }
    }

    /// The policy of a clock whose age matters.
    pub fn aging(&self, transition: TransitionId) -> Option<Race> {
        self.rules.aging[transition]
    }

    /// The markings that a trace can start in. They need to be [settled](Space::settle).
    pub fn initial(&mut self) -> Result<Vec<(StateId, f64)>, Fault> {
        let markings = self.rules.initial_markings()?;
        Ok(markings.into_iter().map(|(marking, chance)| (self.catalog.state(&marking), chance)).collect())
    }

    /// The aging clocks that run in a state.
    pub fn running(&self, state: StateId) -> SmallVec<[TransitionId; 8]> {
        self.running_in(self.catalog.marking(state))
    }

    /// All that can happen next in a state.
    pub fn expand(&mut self, state: StateId) -> Result<Vec<Clock>, Fault> {
        let running = self.running(state);
        let mut clocks = Vec::with_capacity(running.len());
        for index in 0..self.rules.timed.len() {
            let transition = self.rules.timed[index];
            if !self.rules.is_enabled(transition, self.catalog.marking(state)) {
                continue;
            }
            let rate = match self.aging(transition) {
                Some(_) => None,
                None => self.delay(transition, self.catalog.marking(state))?.rate(),
            };
            if rate != Some(0.0) {
                clocks.push(Clock {
                    transition,
                    rate,
                    edges: self.follow(state, Some(transition), &running)?,
                });
            }
        }
        Ok(clocks)
    }

    /// Where a state goes at once when the inputs have changed, or at the start. `running` are the
    /// aging clocks that ran until then.
    pub fn settle(&mut self, state: StateId, running: &[TransitionId]) -> Result<Vec<Edge>, Fault> {
        let edges = self.follow(state, None, running)?;
        self.without_emission(edges)
    }

    /// Whether it is a timed transition of this space.
    pub fn has_clock(&self, transition: TransitionId) -> bool {
        self.rules.timed.contains(&transition)
    }

    /// The `on` transitions, with their symbols.
    pub fn interventions(&self) -> &[(TransitionId, SymbolId)] {
        &self.rules.interventions
    }

    /// Where an `on` transition leads; nowhere new if it is not enabled.
    pub fn intervene(&mut self, state: StateId, transition: TransitionId) -> Result<Vec<Edge>, Fault> {
        let enabled = self.rules.is_enabled(transition, self.catalog.marking(state));
        let edges = self.follow(state, enabled.then_some(transition), &self.running(state))?;
        self.without_emission(edges)
    }

    /// The law of a timed transition's clock.
    pub fn delay(&self, transition: TransitionId, marking: &[u32]) -> Result<Delay, Fault> {
        let transition = &self.net().transitions[transition];
        let delay = transition.delay().expect("only timed transitions have clocks");
        delay.delay(&self.rules.scope(marking)).map_err(|error| {
            let fault = self.rules.fault(Code::Value, &transition.name, marking, "has no valid delay");
            Fault { message: format!("{}: {error}", fault.message), ..fault }
        })
    }

    fn running_in(&self, marking: &[u32]) -> SmallVec<[TransitionId; 8]> {
        let aging = self.rules.aged.iter().copied();
        aging.filter(|&transition| self.rules.is_enabled(transition, marking)).collect()
    }

    fn follow(
        &mut self,
        state: StateId,
        first: Option<TransitionId>,
        running: &[TransitionId],
    ) -> Result<SmallVec<[Edge; 1]>, Fault> {
        let chains = self.chains(self.catalog.marking(state), first, running)?;
        Ok(chains.into_iter().map(|chain| self.edge(state, chain, running)).collect())
    }

    fn chains(
        &self,
        marking: &[u32],
        first: Option<TransitionId>,
        running: &[TransitionId],
    ) -> Result<SmallVec<[Chain; 1]>, Fault> {
        let rules = &self.rules;
        let mut chains = SmallVec::<[Chain; 1]>::new();
        match first {
            None => {
                let mut chain = Chain::empty(marking, running);
                chain.situation.drop_disabled(rules);
                chain.finish(rules, |chain| chains.push(chain))?;
            }
            Some(transition) => {
                for (firing, chance) in rules.ways(transition, marking)? {
                    let mut chain = Chain::empty(marking, running);
                    chain.extend(rules, firing, chance)?;
                    chain.finish(rules, |chain| chains.push(chain))?;
                }
            }
        }
        Ok(chains)
    }

    fn edge(&mut self, from: StateId, chain: Chain, running: &[TransitionId]) -> Edge {
        let Chain { situation, firings, probability, likeliest } = chain;
        let to = self.catalog.state(&situation.marking);
        let emitted = situation.emitted.as_ref().and_then(|(Firing { transition, symbol, .. }, before)| {
            Some(Emitted { symbol: (*symbol)?, transition: *transition, before: self.catalog.state(before) })
        });
        let label = self.catalog.record(Move { from, to, firings, likeliest_share: likeliest / probability });
        Edge { target: to, probability, emitted, changes: self.changes(running, &situation), label }
    }

    fn changes(&self, before: &[TransitionId], end: &Situation) -> SmallVec<[(TransitionId, Change); 2]> {
        let after = self.running_in(&end.marking);
        let started = after.iter().filter(|clock| !end.kept.contains(clock)).map(|&clock| {
            let resumes = self.aging(clock) == Some(Race::Age) && !end.cleared.contains(&clock);
            (clock, if resumes { Change::Resume } else { Change::Start })
        });
        let idle = before.iter().chain(end.cleared.iter().filter(|clock| !before.contains(clock)));
        let stopped = idle.filter(|clock| !after.contains(clock));
        let stopped = stopped
            .map(|&clock| (clock, if end.kept.contains(&clock) { Change::Pause } else { Change::Stop }));
        // Stops come first, because a clock that starts may take over a stopped one's storage.
        stopped.chain(started).collect()
    }

    fn without_emission(&self, edges: SmallVec<[Edge; 1]>) -> Result<Vec<Edge>, Fault> {
        let Some(emitted) = edges.iter().find_map(|edge| edge.emitted) else { return Ok(edges.into_vec()) };
        let (name, marking) =
            (&self.net().transitions[emitted.transition].name, self.catalog.marking(emitted.before));
        let fault =
            self.rules.fault(Code::UntimedEmission, name, marking, "emits with no timed firing before it");
        Err(fault.help("only a delay can give the row its time: use `after`, or drop the `emit`"))
    }
}
