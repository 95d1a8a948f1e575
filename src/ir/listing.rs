//! The state space as people read it.

use super::census::{Queue, skeleton};
use super::count::count;
use super::{Change, Edge, Fault, Model, STATE_LIMIT, Space};
use crate::net::{Net, TransitionId};
use serde::Serialize;
use std::fmt;

/// States are numbered breadth first, with transitions in the order of writing, so a listing changes
/// only when the model does.
#[derive(Clone, Debug, Serialize)]
pub struct Listing {
    pub class: &'static str,
    /// The number of tangible markings, if they could all be explored.
    pub states: Option<usize>,
    /// The places that are left out of the markings.
    pub counters: Vec<String>,
    pub initial: Vec<ListedEdge>,
    /// Whether the markings are those of independent parts, one part after the other.
    pub by_part: bool,
    /// The first states only, if there are too many.
    pub markings: Vec<ListedState>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ListedState {
    pub marking: String,
    pub edges: Vec<ListedEdge>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ListedEdge {
    pub transitions: Vec<String>,
    pub target: usize,
    /// Given that the first transition fires. `None` if it depends on inputs or vars.
    pub probability: Option<f64>,
    pub symbol: Option<String>,
    /// What becomes of the clocks whose age matters, as in `starts serve`.
    pub clocks: Vec<String>,
}

pub fn listing(model: &Model) -> Result<Listing, Fault> {
    const SAMPLE: usize = 100;
    let net = model.net();
    let counters = net.places.iter().zip(model.counters()).filter(|entry| *entry.1);
    let (census, parts) = (model.census(STATE_LIMIT)?, model.factors_beyond(STATE_LIMIT));
    let mut listing = Listing {
        class: model.class().name(),
        states: match parts {
            Some(_) => None,
            None => census.states.or_else(|| count(net, model.counters(), &census.most_tokens)),
        },
        counters: counters.map(|entry| entry.0.name.to_string()).collect(),
        initial: Vec::new(),
        by_part: parts.is_some(),
        markings: Vec::new(),
    };
    let Some(skeleton) = skeleton(net) else { return Ok(listing) };
    let whole = Space::new(&skeleton, model.counters());
    let spaces = match parts {
        Some(parts) => parts.iter().map(|part| whole.clone().within(part)).collect(),
        None => vec![whole],
    };
    for space in spaces {
        let lister = Lister { net, space, queue: Queue::default(), first: listing.markings.len() };
        lister.list(&mut listing, census.states.unwrap_or(SAMPLE))?;
    }
    Ok(listing)
}

/// The places that hold tokens, as in `{2 * queue, desk}`.
pub fn describe_marking(net: &Net, marking: &[u32]) -> String {
    let held =
        net.places.iter().zip(marking).filter(|entry| *entry.1 > 0).map(|(place, tokens)| match tokens {
            1 => place.name.to_string(),
            _ => format!("{tokens} * {}", place.name),
        });
    format!("{{{}}}", held.collect::<Vec<_>>().join(", "))
}

struct Lister<'n> {
    net: &'n Net,
    space: Space<'n>,
    queue: Queue,
    /// The number of its first state.
    first: usize,
}

impl Lister<'_> {
    fn list(mut self, listing: &mut Listing, most: usize) -> Result<(), Fault> {
        for (state, chance) in self.space.initial()? {
            for edge in self.space.settle(state, &[])? {
                listing.initial.push(self.edge(&Edge { probability: chance * edge.probability, ..edge }));
            }
        }
        while listing.markings.len() - self.first < most.min(self.queue.states.len()) {
            listing.markings.push(self.state(listing.markings.len() - self.first)?);
        }
        Ok(())
    }

    fn state(&mut self, position: usize) -> Result<ListedState, Fault> {
        let state = self.queue.states[position];
        let mut edges: Vec<Edge> =
            self.space.expand(state)?.into_iter().flat_map(|clock| clock.edges).collect();
        for (id, _) in self.space.interventions().to_vec() {
            if self.net.transitions[id].is_enabled(&self.space.scope(state)) {
                edges.extend(self.space.intervene(state, id)?);
            }
        }
        let marking = describe_marking(self.net, self.space.catalog().marking(state));
        Ok(ListedState { marking, edges: edges.iter().map(|edge| self.edge(edge)).collect() })
    }

    fn edge(&mut self, edge: &Edge) -> ListedEdge {
        let name = |id: TransitionId| self.net.transitions[id].name.to_string();
        let fired = self.space.catalog().get(edge.label).firings.iter().map(|firing| firing.transition);
        let verb = |change| match change {
            Change::Start => "starts",
            Change::Stop => "stops",
            Change::Pause => "pauses",
            Change::Resume => "resumes",
        };
        ListedEdge {
            probability: fired.clone().all(|id| self.has_own_chances(id)).then_some(edge.probability),
            transitions: fired.map(name).collect(),
            target: self.first + self.queue.push(edge.target),
            symbol: edge.emitted.map(|emitted| self.net.symbols[emitted.symbol].name.to_string()),
            clocks: edge
                .changes
                .iter()
                .map(|&(clock, change)| format!("{} {}", verb(change), name(clock)))
                .collect(),
        }
    }

    /// Whether the skeleton kept the transition's probabilities.
    fn has_own_chances(&self, id: TransitionId) -> bool {
        let (own, kept) = (&self.net.transitions[id], &self.space.net().transitions[id]);
        own.outcomes.iter().zip(&kept.outcomes).all(|(own, kept)| own.probability == kept.probability)
            && own
                .emissions
                .iter()
                .zip(&kept.emissions)
                .all(|(own, kept)| own.probability == kept.probability)
    }
}

impl fmt::Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "class {}", self.class)?;
        match self.states {
            Some(states) if states > self.markings.len() => {
                writeln!(f, "states {states}; these are the first {}", self.markings.len())?
            }
            Some(states) => writeln!(f, "states {states}")?,
            None if self.markings.is_empty() => return writeln!(f, "states depend on inputs or vars"),
            None if self.by_part => {
                writeln!(f, "states more than {STATE_LIMIT}; these are those of each part")?
            }
            None => {
                writeln!(f, "states more than {STATE_LIMIT}; these are the first {}", self.markings.len())?
            }
        }
        if !self.counters.is_empty() {
            writeln!(f, "counters {}", self.counters.join(", "))?;
        }
        writeln!(f, "\ninitial")?;
        self.initial.iter().try_for_each(|edge| writeln!(f, "  {edge}"))?;
        for (number, state) in self.markings.iter().enumerate() {
            writeln!(f, "\ns{number} {}", state.marking)?;
            state.edges.iter().try_for_each(|edge| writeln!(f, "  {edge}"))?;
        }
        Ok(())
    }
}

impl fmt::Display for ListedEdge {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if !self.transitions.is_empty() {
            write!(f, "{} ", self.transitions.join(", "))?;
        }
        write!(f, "-> s{}", self.target)?;
        match self.probability {
            // Ten digits hide the rounding of `1 - p`.
            Some(chance) if chance < 1.0 => {
                write!(f, "  p {}", format!("{chance:.9e}").parse().unwrap_or(chance))?
            }
            Some(_) => {}
            None => write!(f, "  p varies")?,
        }
        self.symbol.iter().try_for_each(|symbol| write!(f, "  emits {symbol}"))?;
        if self.clocks.is_empty() { Ok(()) } else { write!(f, "  [{}]", self.clocks.join(", ")) }
    }
}
