//! Sums along the path, such as `integral(x) + 3 * count(t)`, carried as vars that nothing reads.
//!
//! Merging keeps a var's mean and spread, and each reading corrects them. So at the end of the log they
//! are those of the sum's posterior.

use super::blob::Linear;
use super::piece::{Piece, Pieces};
use super::plant::VARS;
use super::sigma::Fit;
use super::work::{Outcome, Work};
use crate::engine::Moments;
use crate::expr::{Binary, Expr, Leaf};
use crate::flow::System;
use crate::ir::Firing;
use crate::net::{Distribution, Event, Family, Measure, Name, Net, Var};

/// Counts, integrals and final values, each with its factor.
pub type Terms = Vec<(Measure, f64)>;

/// The sums that an analysis asks for. They count from the start of the future, or else of the trace.
#[derive(Clone, Debug, Default)]
pub struct Meters {
    pub sums: Vec<Terms>,
    /// The time at which they are read.
    pub end: f64,
}

pub struct Meter {
    row: usize,
    firings: Vec<(Event, f64)>,
    /// Conditions, and what it adds each time that one becomes true.
    pub entries: Vec<(Expr, f64)>,
    /// Its var, plus the final values.
    total: Expr,
}

impl Meter {
    /// Adds its var to the net.
    pub fn new(terms: &Terms, net: &mut Net) -> Meter {
        let (var, mut rate) = (net.vars.len(), Expr::Number(0.0));
        let (firings, entries) = Default::default();
        let mut meter = Meter { row: VARS + var, firings, entries, total: Expr::Leaf(Leaf::Var(var)) };
        for (measure, factor) in terms {
            let plus = |sum: &Expr, expr: &Expr| {
                Expr::binary(
                    Binary::Add,
                    sum.clone(),
                    Expr::binary(Binary::Mul, Expr::Number(*factor), expr.clone()),
                )
            };
            match measure {
                Measure::Firings(events) => {
                    meter.firings.extend(events.iter().map(|&event| (event, *factor)))
                }
                Measure::Entries(condition) => meter.entries.push((condition.clone(), *factor)),
                Measure::Integral(expr) => rate = plus(&rate, expr),
                Measure::Final(expr) => meter.total = plus(&meter.total, expr),
                _ => unreachable!("{measure:?} is not a sum"),
            }
        }
        let (name, start) = (Name { text: "integral".into(), ..Name::default() }, vec![Expr::Number(0.0)]);
        net.vars.push(Var { name, start: Distribution::Family(Family::Fixed, start), rate: Some(rate) });
        meter
    }

    pub fn smooth(&mut self, system: &mut System) {
        self.entries.iter_mut().for_each(|entry| entry.0 = system.smooth(&entry.0));
        self.total = system.smooth(&self.total);
    }

    fn add(&self, piece: &mut Piece, amount: f64) {
        piece.blob.set_row(self.row, &piece.blob.row(self.row).scaled(1.0, amount));
    }
}

impl Work<'_> {
    pub fn count_firing(&self, piece: &mut Piece, firing: Firing) {
        for meter in &self.plant.meters {
            let counted =
                meter.firings.iter().filter(|(event, _)| event.covers(firing.transition, firing.symbol));
            counted.for_each(|&(_, amount)| meter.add(piece, amount));
        }
    }

    /// Counts the conditions that have become true since the piece was last tangible.
    pub fn count_entries(&mut self, piece: &mut Piece) {
        let plant = self.plant;
        let entries =
            plant.meters.iter().flat_map(|meter| meter.entries.iter().map(move |entry| (meter, entry)));
        for (index, (meter, (condition, amount))) in entries.enumerate() {
            self.centre(piece);
            let holds = self.eval(condition, piece, 0) != 0.0;
            if !std::mem::replace(&mut piece.conditions[index], holds) && holds {
                meter.add(piece, *amount);
            }
        }
    }

    pub fn reset_meters(&self, piece: &mut Piece) {
        self.plant.meters.iter().for_each(|meter| piece.blob.set_row(meter.row, &Linear::default()));
    }

    /// The mean and spread of each sum over these pieces, which have their true weights.
    pub fn read_meters(&mut self, pieces: &[Piece]) -> Outcome<Vec<Moments>> {
        self.plant.meters.iter().map(|meter| self.moments(&meter.total, pieces)).collect()
    }

    fn moments(&mut self, expr: &Expr, pieces: &[Piece]) -> Outcome<Moments> {
        let switches = self.plant.system.switches_of([expr]);
        let decided =
            self.each(pieces.iter().cloned(), |work, piece| work.decide_unwatched(piece, &switches))?;
        let parts: Pieces = self.each(decided, |work, piece| work.straighten(piece, &[expr], 0))?;
        let fitted = |part: &Piece| {
            let Fit { linear, bends } = self.fit(expr, part)?;
            let variance = linear.sd().powi(2) + 2.0 * bends.iter().map(|bend| bend * bend).sum::<f64>();
            Some(((part.ln_weight - self.ln_whole).exp(), linear.mean, variance))
        };
        let parts: Vec<(f64, f64, f64)> = parts.iter().filter_map(fitted).collect();
        let total: f64 = parts.iter().map(|part| part.0).sum();
        let mean = parts.iter().map(|part| part.0 * part.1).sum::<f64>() / total;
        let variance =
            parts.iter().map(|part| part.0 * (part.2 + (part.1 - mean).powi(2))).sum::<f64>() / total;
        Ok(Moments { mean, sd: variance.sqrt() })
    }
}
