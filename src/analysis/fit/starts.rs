//! Finding the hill to climb: quick, rough climbs from the model's own values and from others around them.

use super::ascent::Climber;
use super::matrix::along;
use super::surface::Surface;
use super::{Problem, Setback};
use crate::analysis::Settings;
use crate::engine::Method;
use crate::ir::Class;
use crate::law::Random;
use crate::trace::Trace;
use rayon::prelude::*;
use std::borrow::Cow;

/// Rough climbs see about this many rows of a log that is much longer.
const SAMPLE_ROWS: usize = 1000;
/// How many points are tried for one at which every trace is possible.
const MOST_TRIES: u64 = 64;
/// What a rough climb may leave to be gained.
const AIM: f64 = 0.1;
const BEAM: f64 = 1e-7;

impl Problem<'_> {
    /// The best point that rough climbs reach, and their steps. Of hills that are about as high, the one
    /// under the model's own values wins, so that parts which could swap their names keep them.
    pub(super) fn explore(&self, restarts: usize, seed: u64) -> Result<(Vec<f64>, usize), Setback> {
        let tolerance = Method::choose(self.model, self.settings, false).tolerance(self.settings);
        let careful = Settings { tolerance: Some((10.0 * tolerance).max(1e-4)), ..self.settings.clone() };
        if self.model.lane_count() == 0 || self.model.class() == Class::Hybrid || careful.exact {
            return self.race(&careful, restarts, seed);
        }
        // Under values that are far off every row is a surprise, to which a checked beam opens wide.
        let hasty = Settings { beam: careful.beam.or(Some(BEAM)), ..careful.clone() };
        self.race(&hasty, restarts, seed).or_else(|_| self.race(&careful, restarts, seed))
    }

    /// Restarts come in waves. Every other one keeps half of what the best climb so far has found.
    fn race(&self, settings: &Settings, restarts: usize, seed: u64) -> Result<(Vec<f64>, usize), Setback> {
        const CLEARLY_HIGHER: f64 = 1.0;
        const WAVE: usize = 4;
        const REACH: f64 = 1.4;
        let ((sample, origins), origin) = (sample(self.traces), self.coordinates.origin());
        let climb = |start: usize, leader: Option<&Climber>| {
            let mut random = Random::new(seed, start as u64);
            let mut from = self.scatter(&origin, if start == 0 { 0.0 } else { REACH }, &mut random);
            let kept = leader.filter(|_| start % 2 == 1).map_or(&[][..], |leader| &leader.point);
            from.iter_mut()
                .zip(kept)
                .filter(|_| random.uniform() < 0.5)
                .for_each(|(from, kept)| *from = *kept);
            let (surface, point) = self.foothold(&sample, settings, from, &mut random)?;
            let mut climber = Climber::new(&surface, point)?;
            climber.climb(&surface, AIM, None)?;
            // Each start has held grids of its own, which suit where it began.
            if restarts > 0 && !surface.is_exact {
                climber.slope.value = self.surface(&sample, settings, &climber.point)?.value(&climber.point);
            }
            Ok(climber)
        };
        let height =
            |climb: &Result<Climber, Setback>| climb.as_ref().map_or(f64::NEG_INFINITY, |it| it.slope.value);
        let (mut best, mut steps): (Option<Result<Climber, Setback>>, _) = (None, 0);
        for wave in (0..=restarts).collect::<Vec<_>>().chunks(WAVE) {
            let leader = best.as_ref().and_then(|best| best.as_ref().ok());
            for next in wave.par_iter().map(|&start| climb(start, leader)).collect::<Vec<_>>() {
                steps += next.as_ref().map_or(0, |climber| climber.steps);
                if best.as_ref().is_none_or(|best| height(&next) > height(best) + CLEARLY_HIGHER) {
                    best = Some(next);
                }
            }
        }
        match best.expect("the model's own values are always tried") {
            Ok(climber) => Ok((climber.point, steps)),
            Err(setback) => Err(Setback { trace: setback.trace.map(|trace| origins[trace]), ..setback }),
        }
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

/// Traces from all over the list, or the beginnings of a few long ones, and where each stands in the list.
fn sample(traces: &[Trace]) -> (Cow<'_, [Trace]>, Vec<usize>) {
    const LEAST_ROWS_EACH: usize = 100;
    let rows: usize = traces.iter().map(|trace| trace.rows.len()).sum();
    if rows <= 2 * SAMPLE_ROWS {
        return (traces.into(), (0..traces.len()).collect());
    }
    let each = (SAMPLE_ROWS / traces.len()).max(LEAST_ROWS_EACH);
    let kept: usize = traces.iter().map(|trace| trace.rows.len().min(each)).sum();
    let chosen: Vec<usize> = (0..traces.len()).step_by(kept.div_ceil(SAMPLE_ROWS)).collect();
    let beginning = |&index: &usize| {
        let Trace { id, opening, rows: all, clock, files } = &traces[index];
        let mut rows = all.empty();
        all.iter().take(each).for_each(|row| rows.push(row));
        Trace { id: id.clone(), opening: *opening, rows, clock: clock.clone(), files: files.clone() }
    };
    (chosen.iter().map(beginning).collect(), chosen)
}
