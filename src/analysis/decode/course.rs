//! The vars along a decoded path, and how close they come to the samples.

use super::{Decoding, Path, PathFiring};
use crate::analysis::{Analyst, Failure};
use crate::expr::Scope;
use crate::ir::Fault;
use crate::net::{CellKind, Net};
use crate::simulate::{Firing, Walk};
use crate::trace::{Row, Trace};

/// The closest path is sought among this many of the likeliest.
const CANDIDATES: usize = 50;

/// What follows from a path if each firing comes at its mean time.
#[derive(Clone, Debug, Default)]
pub struct Course {
    vars: usize,
    after_firings: Vec<f64>,
    at_rows: Vec<f64>,
    /// The root mean square of the samples' distances from the means of their laws, in standard deviations.
    pub deviation: Option<f64>,
}

impl Course {
    pub fn vars_after(&self, firing: usize) -> &[f64] {
        &self.after_firings[firing * self.vars..][..self.vars]
    }

    pub fn vars_at(&self, row: usize) -> &[f64] {
        &self.at_rows[row * self.vars..][..self.vars]
    }

    fn follow(net: &Net, trace: &Trace, path: &Path, start: &[f64]) -> Result<Course, Fault> {
        let (mut course, mut walk) = (Course { vars: net.vars.len(), ..Course::default() }, Walk::new(net));
        let (mut firings, mut squares) = (path.firings.iter().peekable(), Vec::new());
        walk.begin(0.0, &path.initial, start, trace.rows.iter().next().map_or(&[], |row| row.inputs));
        // Mean times alone would let the vars drift from what the log says.
        let correct = |walk: &mut Walk, at| {
            path.waypoints.get(at).into_iter().for_each(|vars: &Vec<f64>| walk.set_vars(vars))
        };
        for (index, row) in trace.rows.iter().enumerate() {
            while let Some(&PathFiring { time, transition, outcome, symbol, .. }) =
                firings.next_if(|it| it.row <= index)
            {
                walk.wait_until(time)?;
                // New inputs come after the firings of their instant, but for the immediates that they enable.
                if time >= row.time && !walk.is_enabled(transition) {
                    walk.set_inputs(row.inputs);
                }
                walk.fire(Firing { time, transition, outcome, symbol })?;
                if index == 0 && time == 0.0 && symbol.is_none() {
                    correct(&mut walk, 0);
                }
                course.after_firings.extend(walk.state().vars);
            }
            walk.wait_until(row.time)?;
            walk.set_inputs(row.inputs);
            correct(&mut walk, index + 1);
            course.at_rows.extend(walk.state().vars);
            squares.extend(distances(net, row, &walk.state()).map(|distance| distance * distance));
        }
        course.deviation =
            (!squares.is_empty()).then(|| (squares.iter().sum::<f64>() / squares.len() as f64).sqrt());
        Ok(course)
    }
}

fn distances(net: &Net, row: Row, state: &Scope) -> impl Iterator<Item = f64> {
    let numeric = net.observations.iter().filter(|it| net.columns[it.column].kind != CellKind::Symbol);
    numeric.filter_map(move |observation| {
        let law = observation.law.law(state).ok()?;
        // A law with heavy tails may have no mean or sd, but it has quantiles.
        let (centre, spread) = match law.sd().is_finite() {
            true => (law.mean(), law.sd()),
            false => (law.quantile(0.5), (law.quantile(0.84) - law.quantile(0.16)) / 2.0),
        };
        Some((row.measurements[observation.column] - centre) / spread).filter(|distance| distance.is_finite())
    })
}

impl Analyst<'_> {
    /// Of the likeliest paths, the `top` that come closest to the samples, the closest first.
    pub fn decode_closest(&mut self, trace: &Trace, top: usize) -> Result<Decoding, Failure> {
        let mut decoding = self.decode(trace, top.max(CANDIDATES))?;
        if self.model.net().vars.is_empty() {
            self.add_courses(trace, &mut decoding.paths)?;
        }
        let deviation = |path: &Path| path.course.deviation.unwrap_or(f64::INFINITY);
        decoding.paths.sort_by(|a, b| deviation(a).total_cmp(&deviation(b)));
        decoding.paths.truncate(top);
        Ok(Decoding { proven: false, ..decoding })
    }

    pub(super) fn add_courses(&self, trace: &Trace, paths: &mut [Path]) -> Result<(), Failure> {
        let net = self.model.net();
        let (params, inputs) =
            (net.param_values(), trace.rows.iter().next().map_or(&[][..], |row| row.inputs));
        for path in paths {
            // A start may depend on the path's first marking.
            let mut vars = vec![0.0; net.vars.len()];
            for (index, var) in net.vars.iter().enumerate() {
                let scope = Scope {
                    params: &params,
                    marking: &path.initial,
                    vars: &vars,
                    inputs,
                    ..Scope::default()
                };
                vars[index] = var.start.law(&scope).map_or(f64::NAN, |law| law.mean());
            }
            path.course = Course::follow(net, trace, path, path.waypoints.first().unwrap_or(&vars))?;
        }
        Ok(())
    }
}
