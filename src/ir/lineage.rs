//! Groups of states that do not mix.
//!
//! Weight that is pruned from a state flows back in from its neighbours, unless the state cannot be
//! re-entered. So an engine prunes within each lineage, never across them.

use super::{Catalog, Census};
use crate::net::Net;
use foldhash::fast::FixedState;
use petgraph::graph::DiGraph;
use std::hash::BuildHasher;

#[derive(Clone, Debug)]
pub enum Lineages {
    /// All states that one log can lead to can reach each other.
    One,
    /// For each explored state: its strongly connected component, and its phase if the number of
    /// symbols on the way round is always a multiple of some period.
    Explored(Vec<u64>),
    /// Without the whole graph, the net's structure has to tell. For each place, up to how many
    /// tokens a change in it is for good.
    Structural(Vec<u32>),
}

impl Lineages {
    pub fn new(net: &Net, census: &Census) -> Lineages {
        if census.states.is_none() {
            return Lineages::Structural(
                (0..net.places.len()).map(|place| irreversible_tokens(net, place)).collect(),
            );
        }
        let mut graph = DiGraph::<(), bool>::new();
        (0..census.catalog.states()).for_each(|_| _ = graph.add_node(()));
        graph.extend_with_edges(&census.edges);
        let mut lineages = vec![0; graph.node_count()];
        let components = petgraph::algo::kosaraju_scc(&graph);
        for (number, component) in components.iter().enumerate() {
            component.iter().for_each(|state| lineages[state.index()] = (number as u64) << 32);
        }
        let crosses = census.edges.iter().any(|edge| lineages[edge.0 as usize] != lineages[edge.1 as usize]);
        let mut phases = vec![None; graph.node_count()];
        for component in &components {
            let period = find_phases(&graph, component[0], &lineages, &mut phases);
            for state in component.iter().map(|state| state.index()) {
                lineages[state] |= phases[state].and_then(|phase| phase.checked_rem(period)).unwrap_or(0);
            }
        }
        let first = census.initial.first().map(|&state| lineages[state as usize]);
        let starts_apart = census.initial.iter().any(|&state| Some(lineages[state as usize]) != first);
        let intervenes = net.transitions.iter().any(|t| matches!(t.timing, crate::net::Timing::On(_)));
        if crosses || starts_apart || intervenes { Lineages::Explored(lineages) } else { Lineages::One }
    }

    /// A number that is the same for markings of one lineage.
    pub fn of(&self, net: &Net, explored: &Catalog, marking: &[u32]) -> u64 {
        match self {
            Lineages::One => 0,
            Lineages::Explored(lineages) => {
                explored.find(marking).map_or(0, |state| lineages[state as usize])
            }
            Lineages::Structural(ceilings) => {
                let settled: Vec<u32> =
                    marking.iter().zip(ceilings).map(|(tokens, most)| *tokens.min(most)).collect();
                FixedState::default().hash_one((settled, markable(net, marking)))
            }
        }
    }
}

/// Counts the symbols on the way from `root` to each state of its component, and returns their period.
fn find_phases(
    graph: &DiGraph<(), bool>,
    root: petgraph::graph::NodeIndex,
    components: &[u64],
    phases: &mut [Option<u64>],
) -> u64 {
    use petgraph::visit::EdgeRef;
    let (mut period, mut open) = (0, vec![(root, 0_u64)]);
    while let Some((state, phase)) = open.pop() {
        if let Some(known) = phases[state.index()] {
            period = gcd(period, phase.abs_diff(known));
            continue;
        }
        phases[state.index()] = Some(phase);
        let inside =
            graph.edges(state).filter(|edge| components[edge.target().index()] == components[root.index()]);
        open.extend(inside.map(|edge| (edge.target(), phase + u64::from(*edge.weight()))));
    }
    period
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

fn irreversible_tokens(net: &Net, place: usize) -> u32 {
    const STAGES: u32 = 8;
    let count =
        |tokens: &[(usize, u32)]| tokens.iter().find(|entry| entry.0 == place).map_or(0, |entry| entry.1);
    let (mut gains, mut loses) = (false, false);
    for transition in &net.transitions {
        for outcome in &transition.outcomes {
            gains |= count(&outcome.gives) > count(&transition.takes);
            loses |= count(&outcome.gives) < count(&transition.takes);
        }
    }
    match (gains, loses) {
        (false, false) => u32::MAX,
        (true, true) => 0,
        _ => STAGES,
    }
}

/// The places that can ever hold a token again, if guards are ignored.
fn markable(net: &Net, marking: &[u32]) -> Vec<bool> {
    let mut markable: Vec<bool> = marking.iter().map(|&tokens| tokens > 0).collect();
    let mut waiting: Vec<_> = net.transitions.iter().collect();
    loop {
        let before = waiting.len();
        waiting.retain(|transition| {
            let fires = transition.inputs().all(|place| markable[place]);
            if fires {
                transition.outputs().for_each(|place| markable[place] = true);
            }
            !fires
        });
        if waiting.len() == before {
            return markable;
        }
    }
}
