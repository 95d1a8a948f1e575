//! Writing a step down as a lattice, with the continuous side that a lattice lacks.

use super::blob::Blob;
use super::piece::Piece;
use super::plant::{NOW, Plant, VARS};
use crate::engine::{Label, Lattice, Link, Moments, Node};
use crate::ir::{Catalog, Move};
use std::ops::Range;

/// Where in a node a path lies is told by the `t` of that node's columns: its *place*.
#[derive(Clone, Debug, Default)]
pub struct Trail {
    /// For each node, its time and vars as a function of its place.
    pub(super) frames: Vec<Blob>,
    /// For each link, the joint law of the places in its target and in its source.
    pub(super) joints: Vec<Blob>,
    /// For each node, the law of its place given the later rows. Until [`Hindsight`](super::Hindsight)
    /// has seen the trail, only the exits have one, which knows of no later row.
    pub(super) places: Vec<Blob>,
    /// The rows of a frame that hold vars. The meters follow them, and then the clocks.
    pub(super) vars: Range<usize>,
    pub(super) first_clock: usize,
    /// The moments of each [sum](super::Meters), if the row is at their end.
    pub meters: Vec<Moments>,
}

pub struct Recorder<'a> {
    lattice: &'a mut Lattice,
    trail: Trail,
}

/// A link with less than this share of its node is not written down.
const LEAST_SHARE: f64 = 1e-7;

impl Trail {
    /// The mean of each var at a node, given the whole log. The node must have some mass.
    pub fn vars_at(&self, node: usize) -> Vec<f64> {
        self.vars.clone().map(|row| self.frames[node].at(row, self.places[node].mean())).collect()
    }

    pub fn bytes(&self) -> usize {
        self.frames.iter().chain(&self.joints).map(Blob::bytes).sum()
    }
}

impl<'a> Recorder<'a> {
    pub fn new(lattice: &'a mut Lattice) -> Recorder<'a> {
        Recorder { lattice, trail: Trail::default() }
    }

    /// Makes these the entries, and each its own parent.
    pub fn open(&mut self, entries: &mut [Piece]) {
        self.lattice.open(entries.iter().map(node));
        self.trail.frames = entries.iter().map(|entry| entry.blob.clone()).collect();
        entries.iter_mut().enumerate().for_each(|(index, entry)| entry.parent = index);
    }

    /// Adds a node with the [tracked](super::piece::Parcel::tracked) pieces that make it up, and returns its index.
    pub fn add<'p>(
        &mut self,
        merged: &Piece,
        members: impl Iterator<Item = (&'p Piece, f64)> + Clone,
        catalog: &mut Catalog,
    ) -> usize {
        let members = members.filter(|member| member.1 >= LEAST_SHARE);
        let (total, frame) = (members.clone().map(|member| member.1).sum::<f64>(), &merged.blob);
        let mut links = Vec::new();
        for (piece, share) in members {
            let (from, share) = (self.lattice.nodes()[piece.parent], share / total);
            let (firings, to) = (piece.firings.clone(), merged.site.state);
            let label = match firings.is_empty() {
                true => Label::WAIT,
                false => {
                    Label::of(catalog.record(Move { from: from.state, to, firings, likeliest_share: 1.0 }))
                }
            };
            links.push(Link { from: piece.parent as u32, label, share, dwell: piece.now() - from.time });
            let rows = frame.rank() + piece.blob.rows() - frame.rows();
            let joint = piece.blob.mapped(rows, |cells, is_mean, out| {
                out.extend(
                    frame.solve(|row| if is_mean { cells[row] - frame.mean()[row] } else { cells[row] }),
                );
                out.extend_from_slice(&cells[frame.rows()..]);
            });
            self.trail.joints.push(joint);
        }
        self.lattice.push(node(merged), links);
        self.trail.frames.push(frame.clone());
        self.trail.frames.len() - 1
    }

    /// Takes the last nodes, tracked and then settled.
    pub fn close(&mut self, plant: &Plant, exits: &[Piece], ln_total: f64, meters: Vec<Moments>) {
        let (mut trail, first_exit) =
            (std::mem::take(&mut self.trail), self.lattice.nodes().len() - exits.len());
        (trail.vars, trail.meters) = (VARS..VARS + plant.model.net().vars.len(), meters);
        trail.first_clock = plant.vars().end;
        trail.places.resize(first_exit, Blob::default());
        for (blob, ln_weight) in exits.iter().map(|exit| (&exit.blob, exit.ln_weight)) {
            self.lattice.belief.push((ln_weight - ln_total).exp());
            let moments = trail
                .vars
                .clone()
                .map(|row| Moments { mean: blob.mean()[row], sd: blob.variance(row).sqrt() });
            self.lattice.moments.extend(moments);
            trail.places.push(blob.part(plant.rows..blob.rows()).triangular());
        }
        self.lattice.trail = Some(trail);
    }
}

fn node(piece: &Piece) -> Node {
    Node {
        state: piece.site.state,
        ticks: 0,
        time: piece.now(),
        spread: spread(piece.blob.variance(NOW).sqrt()),
    }
}

/// The width of the even law with this standard deviation.
pub fn spread(sd: f64) -> f64 {
    sd * 12f64.sqrt()
}
