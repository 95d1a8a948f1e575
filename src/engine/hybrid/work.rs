//! What the operations on pieces share while they work on one row.

use super::blob::Linear;
use super::comb::Comb;
use super::grain::Grain;
use super::piece::{Piece, Pieces};
use super::plant::{Plant, Site};
use super::row::Stage;
use super::scout::Scout;
use super::trail::Recorder;
use crate::diagnostic::{Code, Span};
use crate::flow::{Point, Solver, situation};
use crate::ir::{Catalog, Fault};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub type Outcome<T = Pieces> = Result<T, Box<Fault>>;

pub struct Work<'a> {
    pub plant: &'a Plant<'a>,
    pub sites: SharedSites<'a>,
    pub grain: Grain,
    pub solver: Solver,
    pub inputs: Vec<f64>,
    /// Whether firings may emit between rows.
    pub blind: bool,
    /// The time from the stamp of the last event to that of the row.
    pub gap: f64,
    /// Whether the time is within the span of the meters.
    pub is_metered: bool,
    /// Whether immediates may be left for the next round.
    pub may_defer: bool,
    /// The sigma points that were last spread.
    pub points: Vec<Point>,
    /// The logarithm of the weight that pieces are shares of.
    pub ln_whole: f64,
    /// The share of the weight that was dropped for a fault or for want of room.
    pub lost: f64,
    /// The first fault that was passed over.
    pub passed: Option<Box<Fault>>,
    /// Whether anything was dropped that had some weight.
    pub pruned: bool,
    /// How many pieces were pooled.
    pub effort: u64,
    pub recorder: Option<Recorder<'a>>,
    /// Present if this is the work of a scout.
    pub scout: Option<Scout>,
    /// The last stage of the row that some piece came to, and the heaviest piece there.
    pub furthest: Option<(Stage, Piece)>,
}

/// The markings met so far.
#[derive(Debug)]
pub struct Sites {
    pub catalog: Catalog,
    known: Vec<Arc<Site>>,
}

#[derive(Clone)]
pub struct SharedSites<'a>(Arc<Mutex<&'a mut Sites>>);

/// A blob's tails reach values that the model never takes, so a fault counts only from this share on.
const TOLERATED: f64 = 0.03;

/// At a kink in a rate, the solver sees only about this share of its error.
const KINK_CAUTION: f64 = 0.1;

/// The solver's steps in one wait.
const MOST_STEPS: usize = 300_000;

impl Sites {
    pub fn new(places: usize) -> Sites {
        Sites { catalog: Catalog::new(places), known: Vec::new() }
    }

    pub fn shared(&mut self) -> SharedSites<'_> {
        SharedSites(Arc::new(Mutex::new(self)))
    }

    pub fn get(&mut self, plant: &Plant, marking: &[u32]) -> Arc<Site> {
        let state = self.catalog.state(marking);
        if state as usize == self.known.len() {
            self.known.push(Arc::new(plant.site(state, marking)));
        }
        self.known[state as usize].clone()
    }
}

impl<'a> SharedSites<'a> {
    pub fn lock(&self) -> MutexGuard<'_, &'a mut Sites> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<'a> Work<'a> {
    pub fn new(plant: &'a Plant, sites: SharedSites<'a>, grain: Grain, inputs: Vec<f64>) -> Work<'a> {
        Work {
            plant,
            sites,
            grain,
            solver: Solver::new(
                grain.tolerance() * if plant.system.has_kinks() { KINK_CAUTION } else { 1.0 },
                MOST_STEPS,
            ),
            inputs,
            blind: false,
            gap: 0.0,
            is_metered: false,
            may_defer: false,
            points: Vec::new(),
            ln_whole: 0.0,
            lost: 0.0,
            passed: None,
            pruned: false,
            effort: 0,
            recorder: None,
            scout: None,
            furthest: None,
        }
    }

    /// For a part of the row's work, which records nothing.
    pub fn fork(&self, grain: Grain) -> Work<'a> {
        Work {
            blind: self.blind,
            gap: self.gap,
            ..Work::new(self.plant, self.sites.clone(), grain, self.inputs.clone())
        }
    }

    /// Takes on what a fork has dropped.
    pub fn join(&mut self, fork: Work) -> Outcome<()> {
        self.pruned |= fork.pruned;
        fork.passed.map_or(Ok(()), |fault| self.tolerate(fault, fork.lost))
    }

    pub fn is_heavy(&self, ln_weight: f64) -> bool {
        ln_weight > self.ln_whole + self.grain.ln_heavy
    }

    /// Whether something of this weight is worth following.
    pub fn keeps(&mut self, ln_weight: f64) -> bool {
        let keeps = ln_weight > self.ln_whole + self.grain.ln_negligible;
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
                Err(fault) => self.tolerate(fault, ln_weight.exp())?,
            }
        }
        Ok(results)
    }

    fn tolerate(&mut self, fault: Box<Fault>, weight: f64) -> Outcome<()> {
        self.lost += weight;
        if self.lost * self.grain.fineness > TOLERATED {
            return Err(fault);
        }
        self.passed.get_or_insert(fault);
        Ok(())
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
            Grain::density(self.grain.fineness).max(0.85),
        );
        teeth
            .map(|tooth| piece.clone().narrowed(column, tooth))
            .filter(|part| self.keeps(part.ln_weight))
            .collect()
    }

    /// The part of a piece in which a quantity lies between two bounds.
    pub fn cut(&self, piece: Piece, quantity: &Linear, bounds: [f64; 2]) -> Pieces {
        self.cut_finely(piece, quantity, bounds, 1.0)
    }

    /// The same, with this many times the usual teeth.
    pub fn cut_finely(&self, mut piece: Piece, quantity: &Linear, bounds: [f64; 2], zoom: f64) -> Pieces {
        let sd = piece.blob.align(&quantity.slopes, 0);
        let [low, high] = bounds.map(|bound| (bound - quantity.mean) / sd);
        if bounds[0] == bounds[1] {
            return Pieces::new();
        }
        if sd == 0.0 || low < -self.grain.reach && high > self.grain.reach {
            return (bounds[0]..=bounds[1]).contains(&quantity.mean).then_some(piece).into_iter().collect();
        }
        // What is left may be far from normal, but that matters only if both it and what is cut off weigh.
        let ln_mass = crate::law::ln_normal_mass(low, high);
        let ln_misshapen = ln_mass.min((-ln_mass.exp_m1()).ln() - 1.0);
        let fineness = zoom * self.grain.fineness_for(piece.ln_weight + ln_misshapen - self.ln_whole);
        let density = Grain::density(fineness);
        let teeth = Comb::of_normal([low, high], self.grain.reach, density);
        teeth.map(|tooth| piece.clone().narrowed(0, tooth)).collect()
    }

    /// A fault whose message ends with the piece's time and marking.
    pub fn fault(&self, piece: &Piece, code: Code, span: Span, what: String) -> Box<Fault> {
        let message = format!("{what} {}", situation(&self.plant.net, &piece.site.marking, piece.now()));
        Box::new(Fault::new(code, message).at(span))
    }
}
