//! The probability of one sequence of moves, and when each of them happened.
//!
//! Walking backwards gives the weight of each *vertex*: a node, and how much of the sequence lies after it.
//! The flows between vertices are kept, and a sweep forwards through them gives the times.

use super::Sequence;
use super::anchors::Anchors;
use crate::analysis::posterior::{self, View};
use crate::engine::Node;
use smallvec::SmallVec;
use std::collections::{BTreeMap, VecDeque};

/// When this many flows are kept, the later half is settled. What comes before the other half then hardly
/// matters to it.
const MOST_FLOWS: usize = 1 << 18;
const NEGLIGIBLE: f64 = 1e-10;
const TAIL: f64 = 0.025;

pub struct Timing<'s> {
    sequence: &'s mut Sequence,
    anchors: Anchors,
    /// For each node, its vertices.
    table: Vec<SmallVec<[Vertex; 1]>>,
    ln_scale: f64,
    /// Latest first.
    flows: VecDeque<Flow>,
    vertices: usize,
    /// For each vertex at a row that is not settled yet, latest first: its id, its waypoint and its vars.
    stations: VecDeque<(usize, usize, Vec<f64>)>,
    /// For the steps that are not settled yet.
    cells: BTreeMap<u32, Vec<Cell>>,
}

/// Where a firing may lie, anywhere alike.
#[derive(Clone, Copy)]
pub struct Cell {
    pub middle: f64,
    pub width: f64,
    pub chance: f64,
}

#[derive(Clone, Copy)]
struct Vertex {
    id: usize,
    steps_after: u32,
    weight: f64,
}

#[derive(Clone, Copy)]
struct Flow {
    earlier: usize,
    later: usize,
    weight: f64,
    /// How many steps come after the later vertex, and whether the flow makes the one before them.
    step: u32,
    is_move: bool,
    time: f64,
    spread: f64,
}

impl<'s> Timing<'s> {
    pub(super) fn new(sequence: &'s mut Sequence) -> Timing<'s> {
        sequence.waypoints.clear();
        Timing {
            anchors: Anchors::new(sequence.steps.iter().map(|step| step.row)),
            sequence,
            table: Vec::new(),
            ln_scale: 0.0,
            flows: VecDeque::new(),
            vertices: 0,
            stations: VecDeque::new(),
            cells: BTreeMap::new(),
        }
    }

    pub fn visit(&mut self, view: &View) {
        let lattice = view.lattice;
        view.carry(&mut self.table, 1);
        for node in lattice.exits().filter(|_| view.is_latest) {
            self.add(node, 0, view.mass(node));
        }
        for flow in view.flows() {
            for index in 0..self.table[flow.to].len() {
                self.pass_on(self.table[flow.to][index], &flow, view);
            }
        }
        if let Some(trail) = &lattice.trail {
            for node in lattice.exits().rev() {
                let weighty = self.table[node].iter().filter(|vertex| vertex.weight > NEGLIGIBLE);
                let waypoint = view.row.map_or(0, |row| row + 1);
                self.stations.extend(weighty.map(|vertex| (vertex.id, waypoint, trail.vars_at(node))));
            }
        }
        self.table.truncate(lattice.entries().len());
        for vertices in self.table.iter_mut().filter(|vertices| vertices.len() > 1) {
            let (twins, row) = (vertices.clone(), view.row.unwrap_or(0));
            let twin = |vertex: &Vertex| (vertex.steps_after as usize, vertex.weight);
            vertices
                .retain(|own| !twins.iter().any(|other| self.anchors.gives_way(twin(own), twin(other), row)));
        }
        if view.is_earliest {
            for (vertices, node) in self.table.iter_mut().zip(lattice.nodes()) {
                let is_initial = view.catalog.marking(node.state) == self.sequence.initial;
                vertices
                    .retain(|vertex| is_initial && vertex.steps_after as usize == self.sequence.steps.len());
            }
        }
        let total: f64 = self.table.iter().flatten().map(|vertex| vertex.weight).sum();
        self.table.iter_mut().flatten().for_each(|vertex| vertex.weight /= total);
        self.ln_scale += total.ln();
        if view.is_earliest {
            self.sequence.ln_probability = self.ln_scale;
            self.settle(self.flows.len());
        } else if self.flows.len() > MOST_FLOWS {
            self.settle(self.flows.len() / 2);
        }
    }

    fn pass_on(&mut self, vertex: Vertex, flow: &posterior::Flow, view: &View) {
        let (step, Node { time, spread, .. }) = (vertex.steps_after, view.lattice.nodes()[flow.to]);
        let moved =
            flow.label.moved().map(|id| view.catalog.get(id)).filter(|moved| !moved.firings.is_empty());
        let expected = self.sequence.steps.get(step as usize).map(|step| self.sequence.firings(step));
        if vertex.weight <= NEGLIGIBLE || moved.is_some_and(|moved| Some(&moved.firings[..]) != expected) {
            return;
        }
        let (weight, is_move) =
            (vertex.weight * flow.share * moved.map_or(1.0, |moved| moved.likeliest_share), moved.is_some());
        let earlier = self.add(flow.from, step + u32::from(is_move), weight);
        self.flows.push_back(Flow { earlier, later: vertex.id, weight, step, is_move, time, spread });
    }

    fn add(&mut self, node: usize, steps_after: u32, weight: f64) -> usize {
        if let Some(vertex) = self.table[node].iter_mut().find(|vertex| vertex.steps_after == steps_after) {
            vertex.weight += weight;
            return vertex.id;
        }
        self.table[node].push(Vertex { id: self.vertices, steps_after, weight });
        self.vertices += 1;
        self.vertices - 1
    }

    /// Sweeps forwards through all flows, and then notes and forgets the latest `count`.
    fn settle(&mut self, count: usize) {
        let Some(first) = self.flows.iter().map(|flow| flow.later.min(flow.earlier)).min() else { return };
        let (mut totals, mut chances) = (vec![0.0; self.vertices - first], vec![0.0; self.vertices - first]);
        self.flows.iter().for_each(|flow| totals[flow.earlier - first] += flow.weight);
        self.table
            .iter()
            .flatten()
            .filter(|vertex| vertex.id >= first)
            .for_each(|vertex| chances[vertex.id - first] = vertex.weight);
        for (index, flow) in self.flows.iter().enumerate().rev().filter(|flow| flow.1.weight > 0.0) {
            let chance = chances[flow.earlier - first] * flow.weight / totals[flow.earlier - first];
            chances[flow.later - first] += chance;
            if flow.is_move && index < count && chance > 0.0 {
                let cells = self.cells.entry(flow.step).or_default();
                match cells.last_mut().filter(|cell| cell.middle == flow.time) {
                    Some(cell) => cell.chance += chance,
                    None => cells.push(Cell { middle: flow.time, width: flow.spread, chance }),
                }
            }
        }
        self.flows.drain(..count);
        self.settle_waypoints(|vertex| chances.get(vertex.wrapping_sub(first)).copied().unwrap_or(0.0));
        let unsettled =
            self.cells.split_off(&self.flows.iter().map(|flow| flow.step).min().unwrap_or(u32::MAX));
        for (step, cells) in std::mem::replace(&mut self.cells, unsettled) {
            let step = &mut self.sequence.steps[step as usize];
            (step.time, step.interval) = summarise(cells);
        }
    }

    /// Averages the vars at each row that has lost some of its flows.
    fn settle_waypoints(&mut self, chance: impl Fn(usize) -> f64) {
        let open = self.flows.front().map_or(usize::MAX, |flow| flow.later);
        while let Some(&(_, waypoint, _)) = self.stations.front().filter(|station| station.0 <= open) {
            let count = self.stations.partition_point(|station| station.1 == waypoint);
            let (mut total, mut sums) = (0.0, vec![0.0; self.stations[0].2.len()]);
            for (vertex, _, vars) in self.stations.drain(..count) {
                total += chance(vertex);
                sums.iter_mut().zip(vars).for_each(|(sum, var)| *sum += chance(vertex) * var);
            }
            let waypoints = &mut self.sequence.waypoints;
            waypoints.resize(waypoints.len().max(waypoint + 1), Vec::new());
            waypoints[waypoint] = sums.into_iter().map(|sum| sum / total).collect();
        }
    }
}

/// The mean, and the central interval unless the time is certain.
pub fn summarise(mut cells: Vec<Cell>) -> (f64, Option<(f64, f64)>) {
    if cells.iter().all(|cell| (cell.middle, cell.width) == (cells[0].middle, 0.0)) {
        return (cells[0].middle, None);
    }
    cells.sort_by(|a, b| a.middle.total_cmp(&b.middle));
    let total: f64 = cells.iter().map(|cell| cell.chance).sum();
    let quantile = |level: f64| {
        let mut left = level * total;
        let found = cells.iter().find_map(|&Cell { middle, width, chance }| {
            left -= chance;
            (left <= 0.0).then_some(middle + width * (0.5 + left / chance))
        });
        found.unwrap_or(cells[cells.len() - 1].middle)
    };
    (
        cells.iter().map(|cell| cell.middle * cell.chance).sum::<f64>() / total,
        Some((quantile(TAIL), quantile(1.0 - TAIL))),
    )
}
