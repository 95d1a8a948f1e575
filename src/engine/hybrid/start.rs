//! The pieces with which a trace begins.

use super::blob::{Blob, Linear};
use super::comb::{Bit, Comb, Tooth, legendre};
use super::piece::{Parcel, Piece, Pieces};
use super::plant::VARS;
use super::pool::Totals;
use super::timer::{Branch, Phase};
use super::warm_up::Warm;
use super::work::{Outcome, Work};
use crate::diagnostic::Code;
use crate::expr::{Leaf, Scope};
use crate::law::{Law, normal_cdf, normal_density};
use crate::net::{Distribution, Family, Start};
use smallvec::{SmallVec, smallvec};

impl Work<'_> {
    /// Pieces at time 0 in these markings, with their chances, before any immediate has fired.
    pub fn fresh(&mut self, markings: &[(Vec<u32>, f64)]) -> Outcome<Vec<Piece>> {
        let pieces =
            markings.iter().map(|(marking, chance)| self.bare(marking).weighed(chance.ln())).collect();
        self.start_vars(pieces, self.plant.vars())
    }

    /// The same pieces in the long run.
    pub fn age(&mut self, fresh: Vec<Piece>) -> Outcome<Warm> {
        let settled = self.each(fresh, |work, piece| work.react(piece, None, &|_| false))?;
        let nodes = self.merged(settled.into_vec(), &mut Totals::default());
        self.blind = true;
        self.warm_up(nodes)
    }

    /// Pieces at time 0 in mid-operation. Rewards count from there.
    pub fn steady(&mut self, warm: Warm) -> Outcome<Vec<Piece>> {
        self.blind = true;
        let nodes = self.time_average(warm)?;
        self.start_vars(nodes, self.plant.rewards.iter().copied())
    }

    /// Tangible pieces, from those of one of these starts.
    pub fn begin(&mut self, mut pieces: Vec<Piece>, start: Start) -> Outcome<Vec<Piece>> {
        if let Some(recorder) = &mut self.recorder {
            recorder.open(&mut pieces);
            pieces = pieces.iter().map(|piece| piece.tracked()).collect();
        }
        self.ln_whole = pieces.iter().map(|piece| piece.ln_weight).fold(0.0, f64::min);
        let rewards = &self.plant.rewards;
        let is_new = |leaf| matches!(leaf, Leaf::Var(var) if rewards.contains(&(VARS + var)));
        let settled = self.each(pieces, |work, mut piece| {
            let known = (start == Start::Steady).then(|| piece.site.clone());
            piece.conditions.fill(true);
            work.react(piece, known.as_deref(), &is_new)
        })?;
        Ok(self.each(settled, Self::set_ages)?.into_vec())
    }

    fn start_vars(
        &mut self,
        pieces: Vec<Piece>,
        mut rows: impl Iterator<Item = usize>,
    ) -> Outcome<Vec<Piece>> {
        rows.try_fold(pieces, |pieces, row| {
            let started = self.each(pieces, |work, piece| work.start_var(piece, row - VARS))?;
            Ok(self.merged(started.into_vec(), &mut Totals::default()))
        })
    }

    fn bare(&mut self, marking: &[u32]) -> Piece {
        let plant = self.plant;
        Box::new(Parcel {
            site: self.sites.lock().get(plant, marking),
            phases: smallvec![Phase::Off; plant.timers.len()],
            switches: smallvec![0.0; plant.system.size() - plant.net.vars.len()],
            conditions: plant.conditions().map(|_| true).collect(),
            blob: Blob::point(vec![0.0; plant.rows]),
            ln_weight: 0.0,
            favour: 1.0,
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
        let (teeth, median) = ((4.0 * reach * self.grain.fineness) as usize, law.quantile(0.5));
        let bit = |(along, weight): (f64, f64)| {
            let score = reach * (2.0 * along - 1.0);
            Bit { along, x: law.quantile(normal_cdf(score)) - median, mass: weight * normal_density(score) }
        };
        let bits: Vec<Bit> = legendre(teeth).map(bit).collect();
        Comb::teeth(&bits, teeth, median, ln_share - bits.iter().map(|bit| bit.mass).sum::<f64>().ln())
            .collect()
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
            let clock = &self.plant.net.transitions[timer.transition];
            return Err(self.fault(&piece, Code::Value, clock.name.span, clock.unreachable_age(age)));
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
