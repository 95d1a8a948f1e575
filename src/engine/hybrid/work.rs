//! What the operations on pieces share while they work on one row.

use super::blob::Linear;
use super::comb::Comb;
use super::grain::Grain;
use super::piece::{Piece, Pieces};
use super::plant::{Plant, Site};
use super::row::Stage;
use super::trail::Recorder;
use crate::diagnostic::{Code, Span};
use crate::flow::{Point, Solver, situation};
use crate::ir::{Catalog, Fault};
use std::sync::Arc;

pub type Outcome<T = Pieces> = Result<T, Box<Fault>>;

pub struct Work<'a> {
    pub plant: &'a Plant<'a>,
    pub sites: &'a mut Sites,
    pub grain: Grain,
    pub solver: Solver,
    pub inputs: Vec<f64>,
    /// Whether firings may emit between rows.
    pub blind: bool,
    /// The sigma points that were last spread.
    pub points: Vec<Point>,
    /// The weight that pieces are compared with.
    pub ln_best: f64,
    /// The share of the weight that was dropped for a fault or for want of room.
    pub lost: f64,
    /// The first fault that was passed over.
    pub passed: Option<Box<Fault>>,
    /// Whether anything was dropped that had some weight.
    pub pruned: bool,
    /// How many pieces were pooled.
    pub effort: u64,
    pub recorder: Option<Recorder<'a>>,
    /// The last stage of the row that some piece came to, and the heaviest piece there.
    pub furthest: Option<(Stage, Piece)>,
}

/// The markings met so far.
#[derive(Debug)]
pub struct Sites {
    pub catalog: Catalog,
    known: Vec<Arc<Site>>,
}

/// A blob's tails reach values that the model never takes, so a fault counts only from this share on.
const TOLERATED: f64 = 0.03;

/// The solver's steps in one wait.
const MOST_STEPS: usize = 20_000;

impl Sites {
    pub fn new(places: usize) -> Sites {
        Sites { catalog: Catalog::new(places), known: Vec::new() }
    }

    pub fn get(&mut self, plant: &Plant, marking: &[u32]) -> Arc<Site> {
        let state = self.catalog.state(marking);
        if state as usize == self.known.len() {
            self.known.push(Arc::new(plant.site(state, marking)));
        }
        self.known[state as usize].clone()
    }
}

impl<'a> Work<'a> {
    pub fn new(
        plant: &'a Plant,
        sites: &'a mut Sites,
        grain: Grain,
        inputs: Vec<f64>,
        blind: bool,
        recorder: Option<Recorder<'a>>,
    ) -> Work<'a> {
        Work {
            plant,
            sites,
            grain,
            solver: Solver::new(grain.tolerance(), MOST_STEPS),
            inputs,
            blind,
            points: Vec::new(),
            ln_best: 0.0,
            lost: 0.0,
            passed: None,
            pruned: false,
            effort: 0,
            recorder,
            furthest: None,
        }
    }

    pub fn is_heavy(&self, ln_weight: f64) -> bool {
        ln_weight > self.ln_best + self.grain.ln_heavy
    }

    /// Whether something of this weight is worth following.
    pub fn keeps(&mut self, ln_weight: f64) -> bool {
        let keeps = ln_weight > self.ln_best + self.grain.ln_negligible;
        self.pruned |= !keeps && ln_weight > f64::NEG_INFINITY;
        keeps
    }

    /// Applies an operation to each piece. A light piece on which it fails is dropped.
    pub fn each(
        &mut self,
        pieces: impl IntoIterator<Item = Piece>,
        mut operation: impl FnMut(&mut Self, Piece) -> Outcome,
    ) -> Outcome {
        let mut results = Pieces::new();
        for piece in pieces {
            let ln_weight = piece.ln_weight;
            match operation(self, piece) {
                Ok(more) if results.is_empty() => results = more,
                Ok(more) => results.extend(more),
                Err(fault) => {
                    self.lost += ln_weight.exp();
                    if self.lost * self.grain.fineness > TOLERATED {
                        return Err(fault);
                    }
                    self.passed.get_or_insert(fault);
                }
            }
        }
        Ok(results)
    }

    /// Narrower pieces that together are this one.
    pub fn split(&mut self, mut piece: Piece, along: &[f64]) -> Pieces {
        piece.blob.align(along, 0);
        self.split_column(piece, 0)
    }

    pub fn split_column(&mut self, piece: Piece, column: usize) -> Pieces {
        let teeth = Comb::of_normal(
            [f64::NEG_INFINITY, f64::INFINITY],
            self.grain.reach,
            self.grain.density().max(0.7),
        );
        teeth
            .map(|tooth| piece.clone().narrowed(column, tooth))
            .filter(|part| self.keeps(part.ln_weight))
            .collect()
    }

    /// The part of a piece in which a quantity lies between two bounds.
    pub fn cut(&self, piece: Piece, quantity: &Linear, bounds: [f64; 2]) -> Pieces {
        self.cut_finely(piece, quantity, bounds, self.grain.density())
    }

    /// The same, with this many slabs to a standard deviation.
    pub fn cut_finely(&self, mut piece: Piece, quantity: &Linear, bounds: [f64; 2], density: f64) -> Pieces {
        let sd = piece.blob.align(&quantity.slopes, 0);
        let [low, high] = bounds.map(|bound| (bound - quantity.mean) / sd);
        if sd == 0.0 || low < -self.grain.reach && high > self.grain.reach {
            return (bounds[0]..=bounds[1]).contains(&quantity.mean).then_some(piece).into_iter().collect();
        }
        // What is left may be far from normal, but that matters only if both it and what is cut off weigh.
        // A piece that is most of the posterior has no others whose errors could cancel its own.
        let ln_mass = crate::law::ln_normal_mass(low, high);
        let ln_misshapen = ln_mass.min((-ln_mass.exp_m1()).ln() - 1.0);
        let ln_dominance = (4.0 + 2.0 * piece.ln_weight).clamp(0.0, 4.0);
        let is_heavy = self.is_heavy(piece.ln_weight + ln_misshapen + ln_dominance);
        let teeth = Comb::of_normal([low, high], self.grain.reach, if is_heavy { density } else { 0.0 });
        teeth.map(|tooth| piece.clone().narrowed(0, tooth)).collect()
    }

    /// A fault whose message ends with the piece's time and marking.
    pub fn fault(&self, piece: &Piece, code: Code, span: Span, what: String) -> Box<Fault> {
        let message = format!("{what} {}", situation(&self.plant.net, &piece.site.marking, piece.now()));
        Box::new(Fault::new(code, message).at(span))
    }
}
