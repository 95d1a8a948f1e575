//! Finding the hill to climb.
//!
//! Quick, rough climbs on a few rows start from the model's own values and from others around them. The tops
//! that they reach then compete on ever more rows, until one is clearly the highest.

use super::ascent::Climber;
use super::delays::Delays;
use super::matrix::{along, dot};
use super::surface::Surface;
use super::{Problem, Setback};
use crate::analysis::Settings;
use crate::engine::Method;
use crate::ir::Class;
use crate::law::Random;
use crate::trace::Trace;
use rayon::prelude::*;
use std::borrow::Cow;

/// The first climbs see about this many rows for each axis, within these bounds.
const ROWS_PER_AXIS: usize = 60;
const SAMPLE_ROWS: (usize, usize) = (400, 2000);
/// How many points are tried for one at which every trace is possible.
const MOST_TRIES: u64 = 64;
/// What a rough climb may leave to be gained.
const AIM: f64 = 0.2;
/// Under values that are far off every row is a surprise, to which a checked beam opens wide. So the first
/// climbs take the first of these fixed beams, and the later ones the second.
const BEAMS: [f64; 2] = [1e-4, 1e-6];
/// A top that is this much lower than another is no rival to it.
const FAR_LOWER: f64 = 10.0;
/// Heights that differ by less than this count as equal.
const AS_HIGH: f64 = 1.0;
const MOST_RIVALS: usize = 4;

/// Climbs on one sample of the traces.
struct Round<'a> {
    problem: &'a Problem<'a>,
    traces: Cow<'a, [Trace]>,
    /// Where each stands among all traces.
    positions: Vec<usize>,
    settings: Settings,
    is_whole: bool,
    seed: u64,
    /// Highest first.
    tops: Vec<Climber>,
    steps: usize,
}

impl Problem<'_> {
    /// The best point that rough climbs reach, and their steps. By default there are restarts if several
    /// clocks age, as these can take turns at explaining a log in many ways, each of which is a hill.
    pub(super) fn explore(&self, restarts: Option<usize>, seed: u64) -> Result<(Vec<f64>, usize), Setback> {
        let rows = self.traces.iter().flat_map(|trace| trace.rows.iter());
        let inputs = rows.map(|row| row.inputs.to_vec()).next();
        let inputs = inputs.unwrap_or_else(|| vec![0.0; self.model.net().inputs.len()]);
        let delays = Delays::new(self.model, &self.coordinates, inputs);
        let usual = if self.model.lane_count() > 1 { (4 * delays.count()).clamp(1, 12) - 1 } else { 0 };
        let race = |beams| self.race(&delays, restarts.unwrap_or(usual), beams, seed);
        if self.model.lane_count() == 0 || self.model.class() == Class::Hybrid || self.settings.exact {
            return race([None; 2]);
        }
        race(BEAMS.map(Some)).or_else(|_| race([None; 2]))
    }

    /// Of hills that are about as high, the nearest to the model's own values wins, so that parts which could
    /// swap their names keep them.
    fn race(
        &self,
        delays: &Delays,
        restarts: usize,
        beams: [Option<f64>; 2],
        seed: u64,
    ) -> Result<(Vec<f64>, usize), Setback> {
        const GROWTH: usize = 4;
        let mut rows = (ROWS_PER_AXIS * self.coordinates.axes.len()).clamp(SAMPLE_ROWS.0, SAMPLE_ROWS.1);
        let mut round = Round::new(self, rows, beams[0], seed);
        round.search(delays, restarts)?;
        // A tight beam favours some hills, so rivals get a round under the wider one even if the rows stay.
        let mut is_final = round.is_whole && beams[0].is_none();
        while round.tops.len() > 1 && !is_final {
            rows *= GROWTH;
            let starts = round.tops.into_iter().map(|top| top.point).collect();
            round = Round { steps: round.steps, ..Round::new(self, rows, beams[1], seed) };
            round.climb_all(starts)?;
            is_final = round.is_whole;
        }
        let distance = |top: &Climber| {
            let offset = along(&top.point, -1.0, &self.coordinates.origin());
            dot(&offset, &offset)
        };
        let equals = round.tops.iter().filter(|top| top.slope.value >= round.tops[0].slope.value - AS_HIGH);
        let nearest = equals.min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or(&round.tops[0]);
        Ok((nearest.point.clone(), round.steps))
    }

    /// The surface at a point near `from` where every trace is possible. The error is that at `from`.
    pub(super) fn foothold<'t>(
        &'t self,
        traces: &'t [Trace],
        settings: &Settings,
        from: Vec<f64>,
        random: &mut Random,
    ) -> Result<(Surface<'t>, Vec<f64>), Setback> {
        let at = |point: Vec<f64>| Ok((self.surface(traces, settings, &point)?, point));
        at(from.clone()).or_else(|setback: Setback| {
            let tries = if self.may_avoid(&setback) { MOST_TRIES } else { 0 };
            let reach = |tried: u64| 3.0 * (0.02_f64).powf(1.0 - (tried as f64 / 24.0).min(1.0));
            (0..tries).find_map(|tried| at(self.scatter(&from, reach(tried), random)).ok()).ok_or(setback)
        })
    }

    /// A point up to `reach` strides away along each axis.
    fn scatter(&self, point: &[f64], reach: f64, random: &mut Random) -> Vec<f64> {
        let axes = self.coordinates.axes.iter().zip(point);
        let steps: Vec<f64> =
            axes.map(|(axis, &at)| axis.scale.stride(at) * (2.0 * random.uniform() - 1.0)).collect();
        along(point, reach, &steps)
    }
}

impl<'a> Round<'a> {
    fn new(problem: &'a Problem, rows: usize, beam: Option<f64>, seed: u64) -> Round<'a> {
        let (given, (traces, positions)) = (problem.settings, sample(problem.traces, rows));
        let tolerance = (10.0 * Method::choose(problem.model, given, false).tolerance(given)).max(1e-4);
        let settings = Settings { tolerance: Some(tolerance), beam: given.beam.or(beam), ..given.clone() };
        let is_whole = matches!(traces, Cow::Borrowed(_));
        Round { problem, traces, positions, settings, is_whole, seed, tops: Vec::new(), steps: 0 }
    }

    /// Restarts come in waves, with broad delays. Every other one keeps half of what the best climb so far has
    /// found. Last, that climb's delays change places, since a log may tell their lengths far better than their roles.
    fn search(&mut self, delays: &Delays, restarts: usize) -> Result<(), Setback> {
        const WAVE: usize = 4;
        const REACH: f64 = 1.4;
        let origin = self.problem.coordinates.origin();
        let mut outcome = Ok(());
        for first in (0..=restarts).step_by(WAVE) {
            let start = |number: usize| {
                let mut random = Random::new(self.seed, number as u64);
                let is_own = number == 0 || (number == 1 && delays.count() > 0);
                let mut point = self.problem.scatter(&origin, if is_own { 0.0 } else { REACH }, &mut random);
                let kept = self.tops.first().filter(|_| number % 2 == 1).map_or(&[][..], |top| &top.point);
                point
                    .iter_mut()
                    .zip(kept)
                    .filter(|_| random.uniform() < 0.5)
                    .for_each(|(at, kept)| *at = *kept);
                if number > 0 { delays.broadened(point) } else { point }
            };
            outcome = outcome.and(self.climb_all((first..=restarts).take(WAVE).map(start).collect()));
        }
        let Some(best) = self.tops.first() else { return outcome };
        self.climb_all(delays.swaps(&best.point).take(restarts).collect())
    }

    /// Fails, as the first start did, if there is no top afterwards.
    fn climb_all(&mut self, starts: Vec<Vec<f64>>) -> Result<(), Setback> {
        let climbs: Vec<_> = starts.into_par_iter().map(|start| self.climb(start)).collect();
        let setback = climbs.iter().find_map(|climb| climb.as_ref().err()).cloned();
        self.steps += climbs.iter().flatten().map(|climber| climber.steps).sum::<usize>();
        let mut tops: Vec<Climber> = self.tops.drain(..).chain(climbs.into_iter().flatten()).collect();
        tops.sort_by(|a, b| b.slope.value.total_cmp(&a.slope.value));
        for top in tops {
            let is_rival = |other: &Climber| {
                top.slope.value > other.slope.value - FAR_LOWER && self.are_apart(&top, other)
            };
            if self.tops.len() < MOST_RIVALS && self.tops.iter().all(is_rival) {
                self.tops.push(top);
            }
        }
        let Some(setback) = setback.filter(|_| self.tops.is_empty()) else { return Ok(()) };
        Err(Setback { trace: setback.trace.map(|trace| self.positions[trace]), ..setback })
    }

    fn climb(&self, start: Vec<f64>) -> Result<Climber, Setback> {
        let mut random = Random::new(self.seed, 0);
        let (surface, point) = self.problem.foothold(&self.traces, &self.settings, start, &mut random)?;
        let mut climber = Climber::new(&surface, point)?;
        climber.climb(&surface, AIM, None)?;
        // Each start has held grids of its own, which suit where it began.
        if !surface.is_exact {
            climber.slope.value = self.height(&climber.point);
        }
        Ok(climber)
    }

    /// Whether a valley lies between two tops.
    fn are_apart(&self, lower: &Climber, higher: &Climber) -> bool {
        let middle = along(&lower.point, 0.5, &along(&higher.point, -1.0, &lower.point));
        self.height(&middle) < lower.slope.value - AS_HIGH
    }

    fn height(&self, point: &[f64]) -> f64 {
        let surface = self.problem.surface(&self.traces, &self.settings, point);
        surface.map_or(f64::NEG_INFINITY, |surface| surface.value(point))
    }
}

/// Traces from all over the list, or the beginnings of a few long ones, and where each stands in the list.
fn sample(traces: &[Trace], wanted: usize) -> (Cow<'_, [Trace]>, Vec<usize>) {
    const LEAST_ROWS_EACH: usize = 100;
    let rows: usize = traces.iter().map(|trace| trace.rows.len()).sum();
    if rows <= 2 * wanted {
        return (traces.into(), (0..traces.len()).collect());
    }
    let each = (wanted / traces.len()).max(LEAST_ROWS_EACH);
    let kept: usize = traces.iter().map(|trace| trace.rows.len().min(each)).sum();
    let chosen: Vec<usize> = (0..traces.len()).step_by(kept.div_ceil(wanted)).collect();
    let beginning = |&index: &usize| {
        let Trace { id, opening, rows: all, clock, files, .. } = &traces[index];
        let mut rows = all.empty();
        all.iter().take(each).for_each(|row| rows.push(row));
        Trace {
            id: id.clone(),
            opening: *opening,
            rows,
            clock: clock.clone(),
            files: files.clone(),
            ..Trace::default()
        }
    };
    (chosen.iter().map(beginning).collect(), chosen)
}
