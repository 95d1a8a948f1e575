//! The log-likelihood of all traces, as a function of a point.
//!
//! Grids are chosen once and then held, so that nearby points differ by their params alone.

use super::Setback;
use super::coordinates::Coordinates;
use super::matrix::{Matrix, along};
use super::origins::Origins;
use super::plan::{Pass, Plan};
use super::roles::Role;
use super::score::Scorer;
use super::skeleton::skeleton;
use super::terms::Nudges;
use crate::analysis::analyst::Job;
use crate::analysis::{Analyst, Failure, Settings};
use crate::diagnostic::Code;
use crate::engine::{Engine, Firings, Method};
use crate::ir::{Class, Fault, Model};
use crate::trace::Trace;
use rayon::prelude::*;

/// The rows are cut into about this many parts, whose slopes scatter as much as the surface is curved.
const PARTS: usize = 256;
/// The passes are shared out in this many batches, whatever the number of threads.
const BATCHES: usize = 16;
/// The lattices of a pass that takes less work than this are kept rather than made again.
const LITTLE_WORK: u64 = 20_000;
/// Leaving out links with less mass than this changes a slope by far less than a climb can tell.
const LEAST_FLOW: f64 = 1e-8;

#[derive(Clone)]
pub struct Surface<'a> {
    model: &'a Model,
    roles: &'a [Role],
    traces: &'a [Trace],
    settings: Settings,
    pub coordinates: Coordinates,
    passes: Vec<Pass>,
    part_rows: usize,
    parts: usize,
    /// For each axis, whether its slope comes from differences rather than from the posterior.
    pub is_rough: Vec<bool>,
    /// What differences have shown the posterior's slopes to lack.
    pub correction: Vec<f64>,
    /// Whether the slopes take in how a steady start changes, which is slow to find if clocks age.
    weighs_origins: bool,
    /// Whether its values are free of the errors of a grid.
    pub is_exact: bool,
    /// Whether the posterior's slopes are those of the values, to within rounding.
    pub is_consistent: bool,
}

/// The surface near a point. Axes that were not asked for have no slope.
#[derive(Clone, Debug)]
pub struct Slope {
    pub value: f64,
    pub gradient: Vec<f64>,
    /// A guess at the curvature that costs nothing.
    pub information: Matrix,
}

/// For each part of the rows, the log-likelihood and then its slope along each axis.
struct Table {
    width: usize,
    cells: Vec<f64>,
}

impl<'a> Surface<'a> {
    /// Holds the grids that the traces need at `point`.
    pub fn new(
        (model, roles): (&'a Model, &'a [Role]),
        traces: &'a [Trace],
        settings: &Settings,
        coordinates: &Coordinates,
        point: &[f64],
    ) -> Result<Surface<'a>, Setback> {
        let plan = Plan::new(&model_at((model, roles), &coordinates.values(point))?, traces, settings)?;
        Ok(Surface::planned((model, roles), traces, settings, coordinates, plan))
    }

    pub fn planned(
        (model, roles): (&'a Model, &'a [Role]),
        traces: &'a [Trace],
        settings: &Settings,
        coordinates: &Coordinates,
        Plan { passes, is_exact, is_steady }: Plan,
    ) -> Surface<'a> {
        /// Above this many rows a trace, a steady start says little about the params.
        const LONG: usize = 200;
        let rows: usize = traces.iter().map(|trace| trace.rows.len()).sum();
        let part_rows = rows.div_ceil(PARTS).max(1);
        let has_aged_start = is_steady && model.lane_count() > 0;
        let surface = Surface {
            model,
            roles,
            traces,
            settings: settings.clone(),
            coordinates: coordinates.clone(),
            passes,
            part_rows,
            parts: rows.div_ceil(part_rows).max(1),
            is_rough: Vec::new(),
            correction: Vec::new(),
            weighs_origins: !has_aged_start || rows < LONG * traces.len(),
            is_exact,
            is_consistent: is_exact && !has_aged_start && model.net().resolution.is_none(),
        };
        surface.over(coordinates.clone())
    }

    /// The same surface on some of its axes.
    pub fn over(&self, coordinates: Coordinates) -> Surface<'a> {
        let known = self.coordinates.axes.iter().zip(&self.is_rough);
        let found_rough = known.filter(|known| *known.1).map(|known| known.0.param);
        let rough =
            (0..self.roles.len()).filter(|&param| self.roles[param] >= Role::Rough).chain(found_rough);
        let mut is_rough = vec![false; coordinates.axes.len()];
        rough.flat_map(|param| coordinates.movers(param)).for_each(|axis| is_rough[axis] = true);
        Surface { correction: vec![0.0; is_rough.len()], is_rough, coordinates, ..self.clone() }
    }

    /// Minus infinity where the model is not valid or a trace is impossible.
    pub fn value(&self, point: &[f64]) -> f64 {
        self.tabulate(point, None).map_or(f64::NEG_INFINITY, |table| table.column(0).sum())
    }

    /// Along all axes, with nothing known of their standard errors.
    pub fn first_slope(&self, point: &[f64]) -> Result<Slope, Setback> {
        const SPREAD: f64 = 0.05;
        self.slope(point, &Vec::from_iter(0..point.len()), &vec![SPREAD; point.len()])
    }

    /// `spreads` are the axes' rough standard errors, which size the steps of differences.
    pub fn slope(&self, point: &[f64], axes: &[usize], spreads: &[f64]) -> Result<Slope, Setback> {
        let (mut rough, smooth): (Vec<usize>, Vec<usize>) =
            axes.iter().partition(|&&axis| self.is_rough[axis]);
        let nudges = (!smooth.is_empty()).then(|| Nudges::new(&self.coordinates, point, &smooth));
        let mut table = match nudges.and_then(|nudges| self.tabulate(point, Some(&nudges)).ok()) {
            Some(table) => table,
            None => {
                rough = axes.to_vec();
                self.tabulate(point, None)?
            }
        };
        self.add_differences(&mut table, point, &rough, spreads);
        let mut slope = table.slope();
        smooth
            .iter()
            .filter(|axis| !rough.contains(axis))
            .for_each(|&axis| slope.gradient[axis] += self.correction[axis]);
        Ok(slope)
    }

    /// The gradient from differences alone.
    pub fn differences(&self, point: &[f64], axes: &[usize], spreads: &[f64]) -> Result<Vec<f64>, Setback> {
        let mut table = self.tabulate(point, None)?;
        self.add_differences(&mut table, point, axes, spreads);
        Ok(table.slope().gradient)
    }

    /// Central ones, or to one side where the other is impossible.
    fn add_differences(&self, table: &mut Table, point: &[f64], axes: &[usize], spreads: &[f64]) {
        let share = if self.is_exact { 0.05 } else { 0.2 };
        let slopes = |&axis: &usize| -> Vec<f64> {
            let side = |step: f64| match self.tabulate(&shifted(point, axis, step), None) {
                Ok(there) => (step, there.column(0).collect::<Vec<f64>>()),
                Err(_) => (0.0, table.column(0).collect()),
            };
            let step = share * spreads[axis].min(0.25);
            let (below, above) = rayon::join(|| side(-step), || side(step));
            let run = (above.0 - below.0).max(f64::MIN_POSITIVE);
            above.1.iter().zip(below.1).map(|(above, below)| (above - below) / run).collect()
        };
        let columns: Vec<Vec<f64>> = axes.par_iter().map(slopes).collect();
        for (axis, column) in axes.iter().zip(columns) {
            table.cells.chunks_mut(table.width).zip(column).for_each(|(part, slope)| part[1 + axis] = slope);
        }
    }

    fn tabulate(&self, point: &[f64], nudges: Option<&Nudges>) -> Result<Table, Setback> {
        let model = model_at((self.model, self.roles), &self.coordinates.values(point))?;
        let width = 1 + point.len();
        let blank = || Table { width, cells: vec![0.0; self.parts * width] };
        // One analyst makes all jobs, so that a long run is worked out only once.
        let analyst = Analyst::new(&model, &self.settings);
        let job = |pass: &Pass| {
            let Trace { rows, opening, .. } = &self.traces[pass.trace];
            let mut job = analyst.job(rows, *opening, usize::MAX);
            (job.launch.grid, job.least_flow) = (pass.grid, LEAST_FLOW);
            job
        };
        let mut jobs: Vec<(&Pass, Job)> = self.passes.iter().map(|pass| (pass, job(pass))).collect();
        let mut origins = Origins::default();
        if let Some(nudges) = nudges.filter(|_| self.weighs_origins) {
            let mut learn = |(_, job): &(&Pass, Job)| origins.learn(&job.launch, &model, nudges);
            jobs.iter().try_for_each(&mut learn).map_err(Setback::of_model)?;
        }
        let skeleton = (nudges.is_some() && model.class() == Class::Hybrid).then(|| skeleton(&model));
        let skeleton = skeleton.transpose().map_err(Setback::of_model)?;
        let scorer = || nudges.map(|nudges| Scorer::new(&model, skeleton.as_ref().unwrap_or(&model), nudges));
        let batch = |jobs: &mut [(&Pass, Job)]| {
            let mut engine = self.settings.engine_for(&model).map_err(Setback::of_model)?;
            let (mut scorer, mut table) = (scorer(), blank());
            for (pass, job) in jobs {
                self.run(pass, job, &mut *engine, scorer.as_mut(), &origins, &mut table)
                    .map_err(|failure| Setback { trace: Some(pass.trace), failure })?;
            }
            Ok(table)
        };
        let tables: Vec<Result<Table, Setback>> =
            jobs.par_chunks_mut(self.passes.len().div_ceil(BATCHES).max(1)).map(batch).collect();
        tables
            .into_iter()
            .try_fold(blank(), |sum, table| Ok(Table { width, cells: along(&sum.cells, 1.0, &table?.cells) }))
    }

    fn run(
        &self,
        pass: &Pass,
        job: &mut Job,
        engine: &mut dyn Engine,
        mut scorer: Option<&mut Scorer>,
        origins: &Origins,
        table: &mut Table,
    ) -> Result<(), Failure> {
        job.launch.firings =
            if scorer.is_some() { Firings::Summed { width: table.width } } else { Firings::Unneeded };
        job.launch.clocks_for =
            scorer.as_ref().filter(|scorer| scorer.needs_clocks()).map(|_| job.rows.len());
        let mut forward = job.begin(engine, job.launch.grid.fineness)?;
        forward.shares = Some(Vec::with_capacity(job.rows.len()));
        if let Some(scorer) = &mut scorer {
            forward.keep_checkpoints(engine);
            // The hybrid engine's lattices are rewritten on the way back.
            if pass.work < LITTLE_WORK && job.method != Method::Hybrid {
                forward.lattices = std::mem::take(&mut scorer.spare_lattices);
                forward.lattices.resize_with(forward.lattices.len().max(job.rows.len()), Default::default);
            }
        }
        job.finish(engine, &mut forward)?;
        let start_of = |row: usize| (pass.offset + row) / self.part_rows % self.parts * table.width;
        for (row, share) in forward.shares.iter().flatten().enumerate() {
            table.cells[start_of(row)] += pass.weight * share;
        }
        let Some(scorer) = scorer else { return Ok(()) };
        scorer.score(job, engine, &forward, origins.of(&job.launch), &mut |row, factor, slopes| {
            let cells = &mut table.cells[start_of(row) + 1..];
            cells.iter_mut().zip(slopes).for_each(|(cell, slope)| *cell += pass.weight * factor * slope);
        })?;
        scorer.spare_lattices = forward.lattices;
        Ok(())
    }
}

impl Slope {
    /// For each axis, about its standard error if the others were known.
    pub fn spreads(&self) -> Vec<f64> {
        (0..self.gradient.len()).map(|axis| self.information[(axis, axis)].sqrt().recip()).collect()
    }
}

impl Table {
    fn column(&self, column: usize) -> impl Iterator<Item = f64> {
        self.cells.iter().skip(column).step_by(self.width).copied()
    }

    /// The information is the scatter of the parts' slopes. With few parts, its correlations are not trusted.
    fn slope(&self) -> Slope {
        let (axes, parts) = (self.width - 1, (self.cells.len() / self.width) as f64);
        let gradient: Vec<f64> = (1..=axes).map(|column| self.column(column).sum()).collect();
        let mut information = Matrix::from_fn(axes, |_, _| 0.0);
        self.cells.chunks(self.width).for_each(|part| information.add_outer(1.0, &part[1..]));
        information.add_outer(-1.0 / (parts + 1.0), &gradient);
        (0..axes).for_each(|axis| information[(axis, axis)] *= 1.0 + (axes as f64 / parts).powi(2).min(1.0));
        Slope { value: self.column(0).sum(), gradient, information }
    }
}

pub fn shifted(point: &[f64], axis: usize, step: f64) -> Vec<f64> {
    let mut point = point.to_vec();
    point[axis] += step;
    point
}

/// The model with other values for its params.
pub fn model_at((model, roles): (&Model, &[Role]), values: &[f64]) -> Result<Model, Setback> {
    let params = || model.net().params.iter().zip(values);
    if let Some((param, _)) =
        params().find(|(param, value)| !(param.bounds.0..=param.bounds.1).contains(value))
    {
        let fault = Fault::new(
            Code::Value,
            format!("the other probabilities push `{}` out of its bounds", param.name),
        );
        return Err(Setback::of_model(fault.at(param.name.span)));
    }
    let changed = model.with_params(values);
    let reshapes =
        params().zip(roles).any(|((param, &value), &role)| role == Role::Structural && param.value != value);
    if reshapes { Model::new(changed.net().clone()).map_err(Setback::of_model) } else { Ok(changed) }
}
