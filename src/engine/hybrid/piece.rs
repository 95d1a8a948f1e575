//! A share of the probability: one discrete situation, and a blob of times and vars.

use super::blob::{Blob, Linear};
use super::comb::Tooth;
use super::plant::{NOW, Plant, Site};
use super::timer::Phase;
use crate::ir::{Firing, StateId};
use smallvec::SmallVec;
use std::sync::Arc;

/// Boxed, because pieces are handed from one operation to the next far more often than they are made.
pub type Piece = Box<Parcel>;

/// The weight leaves out the chance that the clocks which hold an age have lasted so long. That chance
/// is a known function of the ages, so it is put in only when a clock ends or a true weight is needed,
/// and no error from it builds up on the way.
#[derive(Clone, Debug)]
pub struct Parcel {
    pub site: Arc<Site>,
    /// For each timer.
    pub phases: SmallVec<[Phase; 8]>,
    /// The system's values after the vars.
    pub switches: SmallVec<[f64; 4]>,
    /// For each condition that a meter counts, whether it held at the last tangible marking.
    pub conditions: SmallVec<[bool; 8]>,
    pub blob: Blob,
    pub ln_weight: f64,
    /// How many times likelier the next row is [expected](super::scout) to make it.
    pub favour: f64,
    /// The node that it came from, and what has fired since.
    pub parent: usize,
    pub firings: SmallVec<[Firing; 2]>,
}

/// Only pieces of one kind can be merged: their marking, their phases and the switches that they watch.
pub type Kind = (StateId, SmallVec<[Phase; 8]>, SmallVec<[u64; 4]>);

pub type Pieces = SmallVec<[Piece; 2]>;

impl Parcel {
    pub fn now(&self) -> f64 {
        self.blob.mean()[NOW]
    }

    pub fn kind(&self, plant: &Plant) -> Kind {
        let value = |(index, _): &(usize, _)| self.switches[index - plant.net.vars.len()].to_bits();
        (self.site.state, self.phases.clone(), self.site.field.switches().iter().map(value).collect())
    }

    /// A copy with another blob.
    pub fn with_blob(&self, blob: Blob) -> Piece {
        let (site, phases, switches) = (self.site.clone(), self.phases.clone(), self.switches.clone());
        Box::new(Parcel {
            site,
            phases,
            switches,
            conditions: SmallVec::from_slice(&self.conditions),
            blob,
            firings: SmallVec::from_slice(&self.firings),
            ..*self
        })
    }

    /// A copy whose blob is [tracked](Blob::tracked).
    pub fn tracked(&self) -> Piece {
        self.with_blob(self.blob.tracked())
    }

    pub fn has_emitted(&self) -> bool {
        self.firings.iter().any(|firing| firing.symbol.is_some())
    }

    pub fn weighed(mut self: Piece, ln_factor: f64) -> Piece {
        self.ln_weight += ln_factor;
        self
    }

    /// The part of it that a tooth along one column stands for.
    pub fn narrowed(mut self: Piece, column: usize, tooth: Tooth) -> Piece {
        self.blob.narrow(column, tooth.mean, tooth.sd);
        self.weighed(tooth.ln_mass)
    }

    /// Multiplies it by a gentle function of one quantity, given as its logarithm.
    pub fn tilted(mut self: Piece, quantity: &Linear, ln_factor: impl Fn(f64) -> f64) -> Piece {
        let sd = self.blob.align(&quantity.slopes, 0);
        if sd == 0.0 {
            return self.weighed(ln_factor(quantity.mean));
        }
        match Tooth::tilted(|t| ln_factor(quantity.mean + sd * t)) {
            Some(tooth) => self.narrowed(0, tooth),
            None => self.weighed(f64::NEG_INFINITY),
        }
    }

    /// Puts in the chance that one timer has lasted to its age.
    pub fn survived(self: Piece, plant: &Plant, timer: usize) -> Piece {
        let (phase, timer) = (self.phases[timer], &plant.timers[timer]);
        let Some(hazard) = timer.hazard(phase) else { return self };
        let age = timer.age(phase, &self.blob);
        self.tilted(&age, |age| hazard.delay.ln_survival(age))
    }

    /// With its true weight and shape.
    pub fn settled(self: Piece, plant: &Plant) -> Piece {
        (0..plant.timers.len()).fold(self, |piece, timer| piece.survived(plant, timer))
    }

    /// The logarithm of its true weight, as if its clocks' ages were independent, times its favour.
    pub fn ln_importance(&self, plant: &Plant) -> f64 {
        let survivals = plant.timers.iter().zip(&self.phases).filter_map(|(timer, &phase)| {
            Some(timer.hazard(phase)?.ln_mean_survival(&timer.age(phase, &self.blob)))
        });
        self.ln_weight + self.favour.ln() + survivals.sum::<f64>()
    }

    /// The mean and variance of all that can affect the likelihood. A running clock's start may be vague
    /// while its age is sharp, or the other way round, so both are there.
    pub fn shape(&self, plant: &Plant) -> impl Iterator<Item = [f64; 2]> {
        let rows = plant.steering.iter().map(|&row| [self.blob.mean()[row], self.blob.variance(row)]);
        rows.chain((plant.vars().end..plant.rows).map(|row| {
            let variance = self.blob.columns().map(|column| (column[NOW] - column[row]).powi(2)).sum();
            [self.now() - self.blob.mean()[row], variance]
        }))
    }
}
