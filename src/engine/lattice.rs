//! One row's step, written down for the analyses.

use super::{Leap, Mark, Trail};
use crate::ir::{MoveId, StateId};
use serde::Serialize;
use std::ops::Range;
use std::sync::Arc;

/// A directed acyclic graph whose nodes are in topological order. It begins with the *entries*, the
/// proxels of the row before, and ends with the *exits*, those after this row. If the row changes
/// nothing, they are the same nodes.
///
/// A link's share is the probability of having come that way, given its target and the log so far. Later
/// rows cannot change it, so the posterior over paths is the Markov chain that follows links backwards.
#[derive(Clone, Debug, Default)]
pub struct Lattice {
    nodes: Vec<Node>,
    /// All links into a node come before any that leaves it.
    links: Vec<Link>,
    /// For each link, the node that it leads to.
    targets: Vec<u32>,
    entries: usize,
    /// If they were asked for, each node's clocks, lane by lane: positions in `marks`, counted from 1.
    clocks: Vec<u32>,
    marks: Vec<Mark>,
    lanes: usize,
    /// For each link, by how much sampling has raised the paths through it. Empty if the engine does not say.
    pub gains: Vec<f32>,
    /// The probability of each exit, given the log so far.
    pub belief: Vec<f64>,
    /// For each exit, the moments of each var and then of each counter, if the engine follows them.
    pub moments: Vec<Moments>,
    /// The hybrid engine's nodes are not points: this tells how times and vars vary within them.
    pub trail: Option<Trail>,
    /// What its [`LEAP`](Label::LEAP) links cross.
    pub leap: Option<Arc<Leap>>,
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

impl Moments {
    /// Values and weights that give the mean of any polynomial up to the fifth degree, if the law is normal.
    pub fn points(self) -> [(f64, f64); 3] {
        let reach = 3_f64.sqrt() * self.sd;
        [(self.mean - reach, 1.0 / 6.0), (self.mean, 2.0 / 3.0), (self.mean + reach, 1.0 / 6.0)]
    }
}

impl Label {
    /// Nothing fires.
    pub const WAIT: Label = Label(0);
    /// A step of a Poisson process at which nothing fires. Such steps sample the time spent in a state,
    /// so a sum of their dwells is right in the mean, and in the square once each one's own is left out.
    pub const TICK: Label = Label(1);
    /// Any number of silent firings. Its dwell is zero: only a [`Summary`](super::Summary) tells what happened.
    pub const LEAP: Label = Label(2);

    pub fn of(moved: MoveId) -> Label {
        Label(moved + 3)
    }

    #[inline]
    pub fn moved(self) -> Option<MoveId> {
        self.0.checked_sub(3)
    }
}

impl Lattice {
    /// Starts afresh from these entries.
    pub fn open(&mut self, entries: impl Iterator<Item = Node>) {
        self.nodes.clear();
        self.nodes.extend(entries);
        self.entries = self.nodes.len();
        self.links.clear();
        self.targets.clear();
        self.clocks.clear();
        self.marks.clear();
        self.gains.clear();
        self.belief.clear();
        self.moments.clear();
        self.leap = None;
    }

    /// Adds a node whose links' shares sum to 1.
    pub fn push(&mut self, node: Node, links: impl IntoIterator<Item = Link>) {
        self.links.extend(links);
        self.targets.resize(self.links.len(), self.nodes.len() as u32);
        self.nodes.push(node);
    }

    /// Adds nodes, and the links into them in any order. A link whose target is 0, which is always an entry,
    /// leads to a proxel that was pruned and is left out.
    #[inline]
    pub fn extend(
        &mut self,
        nodes: impl Iterator<Item = Node>,
        links: impl ExactSizeIterator<Item = (Link, u32)>,
    ) {
        self.nodes.extend(nodes);
        let mut count = self.links.len();
        self.links.resize(count + links.len(), Link::default());
        self.targets.resize(self.links.len(), 0);
        let (kept, targets) = (&mut self.links[..], &mut self.targets[..]);
        for (link, target) in links {
            (kept[count], targets[count]) = (link, target);
            count += usize::from(target > 0);
        }
        self.links.truncate(count);
        self.targets.truncate(count);
    }

    /// Gives the nodes that have no clocks yet theirs. `id` tells what a node's key has in a lane: a
    /// position among `marks`, counted from 1, or 0 for no clock.
    #[inline]
    pub fn push_clocks<K>(
        &mut self,
        lanes: usize,
        keys: impl Iterator<Item = K> + Clone,
        id: impl Fn(&K, usize) -> u16,
        marks: impl Iterator<Item = Mark>,
    ) {
        let (offset, known) = (self.marks.len() as u32, self.clocks.len());
        self.lanes = lanes;
        self.marks.extend(marks);
        self.clocks.resize(self.nodes.len() * lanes, 0);
        for lane in 0..lanes {
            for (clocks, key) in self.clocks[known..].chunks_exact_mut(lanes).zip(keys.clone()) {
                let id = u32::from(id(&key, lane));
                clocks[lane] = id + offset * u32::from(id > 0);
            }
        }
    }

    /// The position among the [marks](Lattice::marks) of the clock in a lane.
    #[inline]
    pub fn clock(&self, node: usize, lane: usize) -> Option<usize> {
        self.clocks[node * self.lanes + lane].checked_sub(1).map(|position| position as usize)
    }

    /// When clocks started, or their ages if they are paused.
    pub fn marks(&self) -> &[Mark] {
        &self.marks
    }

    /// Goes back to when it had this many nodes.
    pub fn truncate(&mut self, nodes: usize) {
        self.nodes.truncate(nodes);
        self.clocks.truncate(nodes * self.lanes);
        self.targets.truncate(self.targets.partition_point(|&target| (target as usize) < nodes));
        self.links.truncate(self.targets.len());
    }

    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The leap that a link with this label crosses.
    #[inline]
    pub fn leap_of(&self, label: Label) -> Option<&Arc<Leap>> {
        self.leap.as_ref().filter(|_| label == Label::LEAP)
    }

    pub fn entries(&self) -> Range<usize> {
        0..self.entries
    }

    pub fn exits(&self) -> Range<usize> {
        self.nodes.len() - self.belief.len()..self.nodes.len()
    }

    /// Those into a node come before any that leaves it.
    pub fn links(&self) -> &[Link] {
        &self.links
    }

    /// For each link, the node that it leads to.
    pub fn targets(&self) -> &[u32] {
        &self.targets
    }

    pub(super) fn links_into(&self, node: usize) -> &[Link] {
        &self.links[self.link_range(node)]
    }

    /// Where the links into a node stand, in a lattice whose nodes were [pushed](Lattice::push) one by one.
    pub(super) fn link_range(&self, node: usize) -> Range<usize> {
        let start = |node: usize| self.targets.partition_point(|&target| (target as usize) < node);
        start(node)..start(node + 1)
    }

    pub(super) fn edit(&mut self, node: usize) -> (&mut Node, &mut [Link]) {
        let links = self.link_range(node);
        (&mut self.nodes[node], &mut self.links[links])
    }

    pub fn bytes(&self) -> usize {
        self.trail.as_ref().map_or(0, Trail::bytes)
            + size_of_val(&self.nodes[..])
            + size_of_val(&self.targets[..])
            + size_of_val(&self.links[..])
            + size_of_val(&self.clocks[..])
            + size_of_val(&self.marks[..])
    }
}
