//! Where the nodes of a drawing go.
//!
//! Columns are given. A long edge gets a bend in each column that it crosses. Each group is laid out by itself and
//! then moves as one block among the other nodes, so boxes never overlap.

use super::{Drawing, Node, Shape};
use std::ops::RangeInclusive;

pub const LINE_HEIGHT: f64 = 14.0;
pub const EMISSION_LENGTH: f64 = 22.0;
const CHARACTER_WIDTH: f64 = 6.4;
const COLUMN_GAP: f64 = 40.0;
const ROW_GAP: f64 = 14.0;
const PADDING: f64 = 10.0;
const ROUNDS: usize = 60;
/// Past this many bends, the remaining long edges are drawn straight.
const MOST_BENDS: usize = 20_000;

pub type Point = (f64, f64);

pub struct Layout {
    /// The nodes' centres, and after them the bends.
    pub points: Vec<Point>,
    /// For each edge, its points from end to end.
    pub routes: Vec<Vec<usize>>,
    /// For each group, two opposite corners.
    pub boxes: Vec<(Point, Point)>,
    pub size: Point,
}

/// Points that move up and down together.
#[derive(Clone)]
struct Block {
    points: Vec<usize>,
    columns: RangeInclusive<usize>,
    top: f64,
    bottom: f64,
    group: Option<usize>,
}

struct Board {
    /// For each point.
    heights: Vec<f64>,
    neighbours: Vec<Vec<usize>>,
}

impl Layout {
    pub fn of(drawing: &Drawing) -> Layout {
        let (singles, routes) = blocks_and_routes(drawing);
        let columns: Vec<usize> = singles.iter().map(|block| *block.columns.start()).collect();
        let mut board =
            Board { heights: vec![0.0; singles.len()], neighbours: vec![Vec::new(); singles.len()] };
        for pair in routes.iter().flat_map(|route| route.windows(2)) {
            board.neighbours[pair[0]].push(pair[1]);
            board.neighbours[pair[1]].push(pair[0]);
        }
        let members =
            |group| singles.iter().filter(|block| block.group == group).cloned().collect::<Vec<_>>();
        let mut blocks: Vec<Block> = (0..drawing.groups.len())
            .map(|group| board.boxed(members(Some(group))))
            .chain(members(None))
            .collect();
        board.arrange(&mut blocks);
        let top = blocks.iter().map(|block| block.top).fold(f64::INFINITY, f64::min) - PADDING;
        let height = blocks.iter().map(|block| block.bottom - top).fold(0.0, f64::max) + PADDING;
        let edges = column_edges(drawing);
        let corners = |block: &Block| {
            (
                (edges[*block.columns.start()].0 - PADDING, block.top - top),
                (edges[*block.columns.end()].1 + PADDING, block.bottom - top),
            )
        };
        Layout {
            points: columns
                .iter()
                .zip(&board.heights)
                .map(|(&column, y)| ((edges[column].0 + edges[column].1) / 2.0, y - top))
                .collect(),
            routes,
            boxes: blocks[..drawing.groups.len()].iter().map(corners).collect(),
            size: (edges.last().map_or(0.0, |last| last.1) + 2.0 * PADDING, height),
        }
    }
}

impl Node {
    /// Half the width and half the height of its shape.
    pub(super) fn radii(&self) -> Point {
        match self.shape {
            Shape::Place => ((text_width(&self.inside) / 2.0 + 4.0).max(16.0), 16.0),
            Shape::Timed => (7.0, 18.0),
            Shape::Immediate => (2.0, 18.0),
            Shape::State => (0.55 * text_width(&self.inside) + 12.0, 17.0),
            Shape::Waypoint => (0.0, 0.0),
        }
    }
}

fn text_width(text: &str) -> f64 {
    CHARACTER_WIDTH * text.chars().count() as f64
}

/// A block for each node and each bend.
fn blocks_and_routes(drawing: &Drawing) -> (Vec<Block>, Vec<Vec<usize>>) {
    let block = |(point, node): (usize, &Node)| {
        let above = node.radii().1 + 4.0 + LINE_HEIGHT * node.caption.len() as f64;
        let below = node.radii().1
            + if node.emits.is_empty() {
                0.0
            } else {
                EMISSION_LENGTH + LINE_HEIGHT * node.emits.len() as f64
            };
        Block {
            points: vec![point],
            columns: node.column..=node.column,
            top: -above,
            bottom: below,
            group: node.group,
        }
    };
    let mut blocks: Vec<Block> = drawing.nodes.iter().enumerate().map(block).collect();
    let mut spans = vec![(usize::MAX, 0); drawing.groups.len()];
    for (group, column) in drawing.nodes.iter().filter_map(|node| Some((node.group?, node.column))) {
        spans[group] = (spans[group].0.min(column), spans[group].1.max(column));
    }
    let mut routes = Vec::new();
    for edge in &drawing.edges {
        let (from, to) = (&drawing.nodes[edge.from], &drawing.nodes[edge.to]);
        let steps = if blocks.len() < MOST_BENDS { from.column.abs_diff(to.column) } else { 1 };
        let mut route = vec![edge.from];
        for column in (1..steps)
            .map(|step| if from.column < to.column { from.column + step } else { from.column - step })
        {
            let group = [from.group, to.group]
                .into_iter()
                .flatten()
                .find(|&group| (spans[group].0..=spans[group].1).contains(&column));
            route.push(blocks.len());
            blocks.push(Block {
                points: vec![blocks.len()],
                columns: column..=column,
                top: 0.0,
                bottom: 0.0,
                group,
            });
        }
        route.push(edge.to);
        routes.push(route);
    }
    (blocks, routes)
}

/// The left and right edge of each column.
fn column_edges(drawing: &Drawing) -> Vec<(f64, f64)> {
    let mut widths = vec![0.0_f64; drawing.nodes.iter().map(|node| node.column + 1).max().unwrap_or(0)];
    for node in &drawing.nodes {
        let lines =
            node.caption.iter().chain(&node.emits).chain(node.group.map(|group| &drawing.groups[group]));
        widths[node.column] =
            lines.map(|line| text_width(line)).fold(widths[node.column].max(2.0 * node.radii().0), f64::max);
    }
    let edges = widths.into_iter().scan(2.0 * PADDING, |next, width| {
        let left = std::mem::replace(next, *next + width + if width > 0.0 { COLUMN_GAP } else { 0.0 });
        Some((left, left + width))
    });
    edges.collect()
}

impl Board {
    /// Lays out a group, and makes one block of it with room for its title.
    fn boxed(&mut self, mut members: Vec<Block>) -> Block {
        self.arrange(&mut members);
        let joined = members.into_iter().reduce(|mut all, one| {
            all.points.extend(one.points);
            all.columns =
                *all.columns.start().min(one.columns.start())..=*all.columns.end().max(one.columns.end());
            Block { top: all.top.min(one.top), bottom: all.bottom.max(one.bottom), ..all }
        });
        let joined = joined.expect("a group has the node that named it");
        Block { top: joined.top - LINE_HEIGHT - PADDING, bottom: joined.bottom + PADDING, ..joined }
    }

    /// In turn, the odd and the even columns move to the mean height of their neighbours.
    fn arrange(&mut self, blocks: &mut [Block]) {
        let mut owners = vec![None; self.heights.len()];
        blocks
            .iter()
            .enumerate()
            .for_each(|(id, block)| block.points.iter().for_each(|&point| owners[point] = Some(id)));
        // They start out stacked in the order of writing.
        let stacked = (0..blocks.len()).map(|id| id as f64 - self.level(&blocks[id])).collect();
        self.shift(blocks, stacked);
        for round in 0..ROUNDS {
            let wish = |(id, block): (usize, &Block)| match block.points.len() {
                1 if block.columns.start() % 2 == round % 2 => 0.0,
                1 => self.pull(block, |other| owners[other].is_some()),
                _ => self.pull(block, |other| owners[other].is_some_and(|owner| owner != id)) / 2.0,
            };
            let wishes = blocks.iter().enumerate().map(wish).collect();
            self.shift(blocks, wishes);
        }
    }

    fn level(&self, block: &Block) -> f64 {
        if let [only] = block.points[..] { self.heights[only] } else { (block.top + block.bottom) / 2.0 }
    }

    /// How far, on average, the neighbours that `count` lie below a block's points.
    fn pull(&self, block: &Block, count: impl Fn(usize) -> bool) -> f64 {
        let pairs = block
            .points
            .iter()
            .flat_map(|&point| self.neighbours[point].iter().map(move |&other| (point, other)));
        let gaps: Vec<f64> = pairs
            .filter(|&(_, other)| count(other))
            .map(|(point, other)| self.heights[other] - self.heights[point])
            .collect();
        gaps.iter().sum::<f64>() / gaps.len().max(1) as f64
    }

    /// Moves the blocks as near to their wishes as they can come without touching. Pushing all down leaves
    /// room between them, so does pushing all up, and so does the mean of the two.
    fn shift(&mut self, blocks: &mut [Block], wishes: Vec<f64>) {
        // Blocks with the same wish keep their order.
        let level = |id: usize| self.level(&blocks[id]) + 0.999 * wishes[id];
        let mut order: Vec<usize> = (0..blocks.len()).collect();
        order.sort_by(|&a, &b| level(a).total_cmp(&level(b)));
        let down = push(blocks, order.iter().copied(), &wishes, 1.0);
        let up = push(blocks, order.iter().rev().copied(), &wishes, -1.0);
        for (id, block) in blocks.iter_mut().enumerate() {
            let step = (down[id] + up[id]) / 2.0;
            (block.top, block.bottom) = (block.top + step, block.bottom + step);
            block.points.iter().for_each(|&point| self.heights[point] += step);
        }
    }
}

/// Each block's step if it gives way to those before it, downwards for a `sign` of 1 and upwards for -1.
fn push(blocks: &[Block], order: impl Iterator<Item = usize>, wishes: &[f64], sign: f64) -> Vec<f64> {
    let mut reached =
        vec![f64::NEG_INFINITY; blocks.iter().map(|block| block.columns.end() + 1).max().unwrap_or(0)];
    let mut steps = vec![0.0; blocks.len()];
    for id in order {
        let Block { top, bottom, ref columns, .. } = blocks[id];
        let (near, far) = if sign > 0.0 { (top, bottom) } else { (-bottom, -top) };
        let step = reached[columns.clone()]
            .iter()
            .map(|edge| edge + ROW_GAP - near)
            .fold(sign * wishes[id], f64::max);
        reached[columns.clone()].fill(far + step);
        steps[id] = sign * step;
    }
    steps
}
