//! Writing stages down as a lattice. Only here do joint markings and moves get numbers.

use super::chain::Chain;
use super::history::{Arrival, Stage};
use crate::engine::{Label, Lattice, Link, Node};
use crate::ir::{Catalog, Move, StateId};

pub struct Namer<'a> {
    pub chains: &'a [Chain<'a>],
    pub catalog: &'a mut Catalog,
}

impl Namer<'_> {
    /// The first stage gives the entries.
    pub fn write(&mut self, stages: &[Stage], lattice: &mut Lattice) {
        lattice.open(self.states(&stages[0]).into_iter().map(|state| Node {
            state,
            time: stages[0].time,
            ..Node::default()
        }));
        for pair in stages.windows(2) {
            self.add(&pair[0], &pair[1], lattice);
        }
        let weights = &stages[stages.len() - 1].weights;
        let total: f64 = weights.iter().sum();
        lattice.belief.extend(weights.iter().map(|weight| weight / total));
    }

    /// A path on which something fires passes a node in the middle of the cell.
    fn add(&mut self, before: &Stage, stage: &Stage, lattice: &mut Lattice) {
        let (entries, width) =
            ((lattice.nodes().len() - before.weights.len()) as u32, stage.time - before.time);
        let (states, mut links) = (self.states(stage), Vec::new());
        for arrival in &stage.arrivals {
            let stay =
                Link { from: entries + arrival.from, label: Label::WAIT, share: arrival.share, dwell: width };
            if arrival.deeds.is_empty() {
                links.push(stay);
                continue;
            }
            let (from, to) = (lattice.nodes()[stay.from as usize].state, states[arrival.to as usize]);
            let label = Label::of(self.catalog.record(self.joint_move(arrival, from, to)));
            links.push(Link { from: lattice.nodes().len() as u32, dwell: width / 2.0, ..stay });
            let middle = Node { state: to, time: stage.time - width / 2.0, spread: width, ticks: 0 };
            lattice.gains.push(1.0);
            lattice.push(middle, [Link { label, share: 1.0, dwell: width / 2.0, ..stay }]);
        }
        lattice.gains.extend(stage.arrivals.iter().map(|arrival| arrival.gain));
        let mut links = stage.arrivals.iter().zip(links).peekable();
        for (proxel, state) in states.into_iter().enumerate() {
            let own = std::iter::from_fn(|| links.next_if(|(arrival, _)| arrival.to as usize == proxel));
            lattice.push(Node { state, time: stage.time, ..Node::default() }, own.map(|(_, link)| link));
        }
    }

    fn states(&mut self, stage: &Stage) -> Vec<StateId> {
        let (parts, mut marking) = (self.chains.len(), vec![0; self.catalog.places()]);
        let state = |proxel: usize| {
            let standings = &stage.standings[proxel * parts..][..parts];
            self.chains
                .iter()
                .zip(standings)
                .for_each(|(chain, &standing)| chain.mark(standing, &mut marking));
            self.catalog.state(&marking)
        };
        (0..stage.weights.len()).map(state).collect()
    }

    fn joint_move(&self, arrival: &Arrival, from: StateId, to: StateId) -> Move {
        let moves =
            || arrival.deeds.iter().flat_map(|&(part, deeds)| self.chains[part as usize].moves(deeds));
        let firings = moves().flat_map(|moved| moved.firings.iter().copied()).collect();
        Move { from, to, firings, likeliest_share: moves().map(|moved| moved.likeliest_share).product() }
    }
}
