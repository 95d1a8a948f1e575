//! The pieces with which a trace begins.

use super::blob::{Blob, Linear};
use super::comb::{Comb, LEGENDRE, Tooth};
use super::piece::{Parcel, Piece, Pieces};
use super::plant::{NOW, VARS};
use super::pool::Leaders;
use super::timer::{Branch, Phase};
use super::work::{Outcome, Work};
use crate::diagnostic::Code;
use crate::expr::Scope;
use crate::law::{Law, normal_cdf, normal_density};
use crate::net::{Distribution, Family, Start, Timing};
use crate::trace::Row;
use smallvec::{SmallVec, smallvec};

/// A warm-up lasts at least this many of the slowest delays, or of time units if there is no delay.
const WARM_UP: f64 = 12.0;

impl Work<'_> {
    /// Tangible pieces at time 0, from these markings and their chances.
    pub fn begin(&mut self, markings: &[(Vec<u32>, f64)], start: Start) -> Outcome<Vec<Piece>> {
        let recorder = self.recorder.take();
        let bare = markings.iter().map(|(marking, chance)| self.bare(marking).weighed(chance.ln()));
        let mut pieces: Vec<Piece> = bare.collect();
        self.ln_best = pieces.iter().map(|piece| piece.ln_weight).fold(0.0, f64::min);
        for var in 0..self.plant.net.vars.len() {
            let started = self.each(pieces, |work, piece| work.start_var(piece, var))?;
            pieces = self.merged(started.into_vec(), &mut Leaders::default());
        }
        if start == Start::Steady {
            pieces = self.warm_up(pieces)?;
        }
        self.recorder = recorder;
        if let Some(recorder) = &mut self.recorder {
            recorder.open(&mut pieces);
            pieces = pieces.iter().map(|piece| piece.tracked()).collect();
        }
        let known = |piece: &Piece| (start == Start::Steady).then(|| piece.site.clone());
        let settled =
            self.each(pieces, |work, piece| work.react(piece.clone(), known(&piece).as_deref(), &|_| false))?;
        Ok(self.each(settled, Self::set_ages)?.into_vec())
    }

    fn warm_up(&mut self, pieces: Vec<Piece>) -> Outcome<Vec<Piece>> {
        let early: Vec<Piece> = pieces.into_iter().flat_map(|piece| self.long_ago(piece)).collect();
        let settled = self.each(early, |work, piece| work.react(piece, None, &|_| false))?;
        let nodes = self.merged(settled.into_vec(), &mut Leaders::default());
        self.blind = true;
        let arrivals = self.wait_for(nodes, Row::default())?.arrivals;
        self.blind = false;
        Ok(self.merged(arrivals, &mut Leaders::default()))
    }

    fn bare(&mut self, marking: &[u32]) -> Piece {
        let plant = self.plant;
        Box::new(Parcel {
            site: self.sites.get(plant, marking),
            phases: smallvec![Phase::Off; plant.timers.len()],
            switches: smallvec![0.0; plant.system.size() - plant.net.vars.len()],
            blob: Blob::point(vec![0.0; plant.rows]),
            ln_weight: 0.0,
            parent: 0,
            firings: SmallVec::new(),
        })
    }

    fn start_var(&mut self, piece: Piece, index: usize) -> Outcome {
        let (var, params) = (&self.plant.net.vars[index], self.plant.net.param_values());
        self.centre(&piece);
        let scope = Scope { params: &params, ..self.points[0].scope(&piece.site.marking, &self.inputs) };
        let fault =
            |error| self.fault(&piece, Code::Value, var.name.span, format!("in `{}`, {error}", var.name));
        let law = var.start.law(&scope).map_err(fault)?;
        let teeth = match var.start.arm(&scope) {
            Distribution::Family(Family::Normal, _) => {
                vec![Tooth { ln_mass: 0.0, mean: law.mean(), sd: law.sd() }]
            }
            _ => law.components().flat_map(|(part, share)| self.teeth(&part, share.ln())).collect(),
        };
        Ok(teeth.into_iter().map(|tooth| with_row(piece.clone(), VARS + index, tooth)).collect())
    }

    /// A comb that is even in the law's normal score, and so is fine near a sharp edge.
    fn teeth(&self, law: &Law, ln_share: f64) -> Vec<Tooth> {
        if let [(value, _)] = law.atoms() {
            return vec![Tooth { ln_mass: ln_share, mean: *value, sd: 0.0 }];
        }
        let reach = self.grain.reach.min(7.0);
        let slabs = (8.0 * reach * self.grain.density()) as usize;
        let mut comb = Comb::new(slabs, law.quantile(0.5));
        for slab in 0..slabs {
            for (place, weight) in LEGENDRE {
                let share = (slab as f64 + place) / slabs as f64;
                let score = reach * (2.0 * share - 1.0);
                comb.add(share, law.quantile(normal_cdf(score)), weight * normal_density(score));
            }
        }
        let ln_scale = ln_share - comb.mass().ln();
        comb.teeth(ln_scale).collect()
    }

    /// A start that is spread evenly over a long stretch of the past averages the state at time 0 over time.
    fn long_ago(&self, piece: Piece) -> Pieces {
        let scope = Scope { marking: &piece.site.marking, inputs: &self.inputs, ..Scope::default() };
        let means = self.plant.net.transitions.iter().filter_map(|transition| match &transition.timing {
            Timing::Timed { delay, .. } => {
                Some(delay.delay(&scope).ok()?.mean()).filter(|mean| mean.is_normal())
            }
            _ => None,
        });
        let length = WARM_UP * self.grain.fineness * means.reduce(f64::max).unwrap_or(10.0);
        let teeth = Comb::of_normal([-4.0, 4.0], 4.0, 4.0 * self.grain.fineness);
        let scaled = |tooth: Tooth| Tooth {
            mean: length * (tooth.mean / 8.0 - 1.5),
            sd: length * tooth.sd / 8.0,
            ..tooth
        };
        teeth.map(|tooth| with_row(piece.clone(), NOW, scaled(tooth))).collect()
    }

    fn set_ages(&mut self, piece: Piece) -> Outcome {
        let (plant, params) = (self.plant, self.plant.net.param_values());
        let mut pieces: Pieces = smallvec![piece];
        for (transition, age) in &plant.net.initial.ages {
            let Some(index) = plant.timers.iter().position(|timer| timer.transition == *transition) else {
                continue;
            };
            let age = age.eval(&Scope { params: &params, inputs: &self.inputs, ..Scope::default() });
            pieces = self.each(pieces, |work, piece| work.set_age(piece, index, age))?;
        }
        Ok(pieces)
    }

    /// Draws the clock's branch anew, given that it has lasted to this age.
    fn set_age(&mut self, piece: Piece, index: usize, age: f64) -> Outcome {
        let timer = &self.plant.timers[index];
        let is_running = matches!(piece.phases[index], Phase::Running(_));
        if !is_running && timer.race == crate::net::Race::Enable {
            return Ok(smallvec![piece]);
        }
        let ln_lasted = timer.delay.ln_survival(age);
        if !(age >= 0.0 && ln_lasted.is_finite()) {
            let name = &self.plant.net.transitions[timer.transition].name;
            return Err(self.fault(
                &piece,
                Code::Value,
                name.span,
                format!("`{name}` cannot have the age {age}"),
            ));
        }
        let piece = piece.survived(self.plant, index);
        let open = timer
            .branches
            .iter()
            .enumerate()
            .filter(|(_, branch)| !matches!(branch.0, Branch::Fixed(end) if end <= age));
        let aged = open.map(|(branch, (_, ln_chance))| {
            let mut piece = piece.clone().weighed(ln_chance - ln_lasted);
            piece.phases[index] =
                if is_running { Phase::Running(branch as u16) } else { Phase::Paused(branch as u16) };
            piece.blob.set_row(timer.row, &Linear::certain(if is_running { -age } else { age }));
            piece
        });
        Ok(aged.collect())
    }
}

/// Gives a row an independent law.
fn with_row(mut piece: Piece, row: usize, tooth: Tooth) -> Piece {
    piece.blob.set_row(row, &Linear::certain(tooth.mean));
    if tooth.sd > 0.0 {
        piece.blob.add_column()[row] = tooth.sd;
    }
    piece.weighed(tooth.ln_mass)
}
