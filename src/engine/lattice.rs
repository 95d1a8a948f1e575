//! One row's step, written down for the analyses.

use super::Mark;
use super::Trail;
use crate::ir::{MoveId, StateId};
use serde::Serialize;
use std::ops::Range;

/// A directed acyclic graph whose nodes are in topological order. It begins with the *entries*, the
/// proxels of the row before, and ends with the *exits*, those after this row. If the row changes
/// nothing, they are the same nodes.
///
/// A link's share is the probability of having come that way, given its target and the log so far. Later
/// rows cannot change it, so the posterior over paths is the Markov chain that follows links backwards.
#[derive(Clone, Debug, Default)]
pub struct Lattice {
    nodes: Vec<Node>,
    /// For each node, where its incoming links end.
    link_ends: Vec<u32>,
    links: Vec<Link>,
    entries: usize,
    /// If they were asked for, each node's clocks, lane by lane: positions in `marks`, counted from 1.
    clocks: Vec<u32>,
    marks: Vec<Mark>,
    lanes: usize,
    /// The probability of each exit, given the log so far.
    pub belief: Vec<f64>,
    /// For each exit, the moments of each var and then of each counter, if the engine follows them.
    pub moments: Vec<Moments>,
    /// The hybrid engine's nodes are not points: this tells how times and vars vary within them.
    pub trail: Option<Trail>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Node {
    pub state: StateId,
    /// If positive, the node is reached by this many steps of a Poisson process that began at `time`.
    pub ticks: u32,
    pub time: f64,
    /// The node is reached somewhere in a cell of this width around `time`.
    pub spread: f64,
}

/// A stay in the state of `from`, and then perhaps a move.
#[derive(Clone, Copy, Debug, Default)]
pub struct Link {
    pub from: u32,
    pub label: Label,
    pub share: f64,
    /// How long the stay counts.
    pub dwell: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Label(u32);

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Moments {
    pub mean: f64,
    pub sd: f64,
}

impl Label {
    /// Nothing fires.
    pub const WAIT: Label = Label(0);
    /// A step of a Poisson process at which nothing fires. Such steps sample the time spent in a state,
    /// so a sum of their dwells is right in the mean, and in the square once each one's own is left out.
    pub const TICK: Label = Label(1);

    pub fn of(moved: MoveId) -> Label {
        Label(moved + 2)
    }

    #[inline]
    pub fn moved(self) -> Option<MoveId> {
        self.0.checked_sub(2)
    }
}

impl Lattice {
    /// Starts afresh from these entries.
    pub fn open(&mut self, entries: impl Iterator<Item = Node>) {
        self.truncate(0);
        self.nodes.extend(entries);
        self.entries = self.nodes.len();
        self.link_ends.resize(self.entries, 0);
        self.marks.clear();
        self.belief.clear();
        self.moments.clear();
    }

    /// Adds a node whose links' shares sum to 1.
    pub fn push(&mut self, node: Node, links: impl IntoIterator<Item = Link>) {
        self.links.extend(links);
        self.nodes.push(node);
        self.link_ends.push(self.links.len() as u32);
    }

    /// Adds the clocks of the nodes that have none yet. `ids` count `marks` from 1, and 0 is no clock.
    pub fn push_clocks(
        &mut self,
        lanes: usize,
        ids: impl Iterator<Item = u16>,
        marks: impl Iterator<Item = Mark>,
    ) {
        let offset = self.marks.len() as u32;
        self.lanes = lanes;
        self.marks.extend(marks);
        ids.for_each(|id| self.clocks.push(u32::from(id) + if id > 0 { offset } else { 0 }));
    }

    /// When the clock in a lane started, or its age if it is paused.
    #[inline]
    pub fn clock(&self, node: usize, lane: usize) -> Option<Mark> {
        self.clocks[node * self.lanes + lane].checked_sub(1).map(|position| self.marks[position as usize])
    }

    /// Keeps only the first nodes.
    pub fn truncate(&mut self, nodes: usize) {
        self.nodes.truncate(nodes);
        self.link_ends.truncate(nodes);
        self.clocks.truncate(nodes * self.lanes);
        self.links.truncate(self.link_ends.last().map_or(0, |&end| end as usize));
    }

    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    pub fn entries(&self) -> Range<usize> {
        0..self.entries
    }

    /// All nodes but the entries.
    pub fn reached(&self) -> Range<usize> {
        self.entries..self.nodes.len()
    }

    pub fn exits(&self) -> Range<usize> {
        self.nodes.len() - self.belief.len()..self.nodes.len()
    }

    #[inline]
    pub fn links_into(&self, node: usize) -> &[Link] {
        &self.links[self.link_range(node)]
    }

    /// Where the links into a node stand among all links.
    #[inline]
    pub fn link_range(&self, node: usize) -> Range<usize> {
        node.checked_sub(1).map_or(0, |before| self.link_ends[before] as usize)..self.link_ends[node] as usize
    }

    pub(super) fn edit(&mut self, node: usize) -> (&mut Node, &mut [Link]) {
        let links = self.link_range(node);
        (&mut self.nodes[node], &mut self.links[links])
    }

    pub fn bytes(&self) -> usize {
        self.trail.as_ref().map_or(0, Trail::bytes)
            + size_of_val(&self.nodes[..])
            + size_of_val(&self.link_ends[..])
            + size_of_val(&self.links[..])
            + size_of_val(&self.clocks[..])
            + size_of_val(&self.marks[..])
    }
}
