//! A state space as a drawing.

use super::{Drawing, Edge, Node, Shape, Tip, few};
use crate::ir::{ListedEdge, Listing};
use crate::net::number_text;

impl Drawing {
    /// The most states that are drawn.
    pub const MOST_STATES: usize = 100;

    /// `None` if the states are too many, or unknown.
    pub fn of_states(listing: &Listing) -> Option<Drawing> {
        let edges: usize = listing.markings.iter().map(|state| state.edges.len()).sum();
        listing.states.filter(|&states| states <= Drawing::MOST_STATES && edges <= super::MOST_NODES)?;
        let node =
            |marking: &str| Node { shape: Shape::State, inside: marking.to_owned(), ..Node::default() };
        let mut drawing = Drawing {
            nodes: listing.markings.iter().map(|state| node(&state.marking)).collect(),
            ..Drawing::default()
        };
        for (index, edges) in [&listing.initial]
            .into_iter()
            .chain(listing.markings.iter().map(|state| &state.edges))
            .enumerate()
        {
            // States are listed breadth first, so each has its column before its edges are added.
            let from = index.checked_sub(1);
            for ways in edges.chunk_by(|a, b| a.transitions == b.transitions && a.target == b.target) {
                let to = drawing.add_step(ways, from.map_or(0, |from| drawing.nodes[from].column + 1));
                drawing.edges.extend(from.map(|from| Edge {
                    from,
                    to,
                    tip: Tip::Plain,
                    label: String::new(),
                }));
            }
        }
        Some(drawing)
    }

    /// Adds a waypoint for edges that differ only in their symbol, with the arrow from it.
    fn add_step(&mut self, ways: &[ListedEdge], column: usize) -> usize {
        let ListedEdge { transitions, target, .. } = &ways[0];
        let name = if transitions.is_empty() { "start".to_owned() } else { transitions.join(", ") };
        let total = ways.iter().map(|way| way.probability).sum::<Option<f64>>();
        let chance =
            total.filter(|&total| total < 1.0 - 1e-9).map(|total| format!("p = {}", number_text(total, 4)));
        let emits = ways.iter().filter_map(|way| match (way.symbol.as_ref()?, way.probability.zip(total)) {
            (symbol, Some((own, total))) if ways.len() > 1 => {
                Some(format!("{symbol}: {}", number_text(own / total, 4)))
            }
            (symbol, _) => Some(symbol.clone()),
        });
        self.nodes.push(Node {
            column,
            caption: few([name].into_iter().chain(chance)),
            emits: few(emits),
            ..Node::default()
        });
        if self.nodes[*target].column == 0 {
            self.nodes[*target].column = column + 1;
        }
        self.edges.push(Edge {
            from: self.nodes.len() - 1,
            to: *target,
            tip: Tip::Arrow,
            label: String::new(),
        });
        self.nodes.len() - 1
    }
}
