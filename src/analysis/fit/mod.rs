//! Maximum-likelihood estimates of a model's params.
//!
//! Params become [`coordinates`] without constraints, over which the log-likelihood is a [`surface`].
//! Rough climbs from several [`starts`] pick a hill, a full [`ascent`] reaches its [`summit`], and the
//! curvature there gives each param's [`estimate`].
//!
//! ```
//! use vss::analysis::{Settings, fit};
//! use vss::trace::{Row, Rows, Trace};
//!
//! let text = "symbol Click  param decay: rate = 9  transition t after exponential(rate: decay) emit Click";
//! let net = vss::check::from_text(text)?;
//! let mut rows = Rows::new(&net);
//! [0.5, 0.7, 1.9, 2.0].into_iter().for_each(|time| rows.push(Row { time, symbol: Some(0), ..Row::default() }));
//! let traces = [Trace { rows, ..Trace::default() }];
//! let fit = fit::fit(&net, &traces, &fit::Request::default(), &Settings::default()).unwrap();
//! assert!(fit.converged && (fit.estimates[0].value - 2.0).abs() < 1e-2);
//! # Ok::<(), String>(())
//! ```

mod ascent;
mod bounds;
mod coordinates;
mod delays;
mod estimate;
mod fates;
mod lifetimes;
mod likelihood;
mod matrix;
mod origins;
mod plan;
mod profile;
mod roles;
mod score;
mod skeleton;
mod starts;
mod summit;
mod surface;
mod tally;
mod terms;

use super::{Analyst, Evaluation, Failure, Settings};
use crate::diagnostic::Code;
use crate::ir::Model;
use crate::law::Random;
use crate::net::{Net, ParamId};
use crate::trace::Trace;
use ascent::Climber;
use coordinates::Coordinates;
pub use estimate::{Estimate, Standing};
pub use likelihood::Likelihood;
use profile::Peak;
pub use profile::Profile;
use rayon::prelude::*;
use roles::Role;
use summit::Summit;
use surface::Surface;

#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The params that keep their values.
    pub fixed: Vec<ParamId>,
    /// How many other starting points to try. By default a few, if the likelihood may have several hills.
    pub restarts: Option<usize>,
    pub seed: u64,
    pub profile: Option<ParamId>,
}

#[derive(Clone, Debug)]
pub struct Fit {
    /// One for each of the net's params.
    pub estimates: Vec<Estimate>,
    /// One for each trace, at the estimates.
    pub evaluations: Vec<Evaluation>,
    /// Whether the estimates were checked to be a maximum.
    pub converged: bool,
    /// How many numbers were free to be fitted.
    pub freedom: usize,
    pub steps: usize,
    pub profile: Option<Profile>,
}

/// Why no values of the params gave a likelihood.
#[derive(Clone, Debug)]
pub struct Setback {
    /// The position of the trace that brought it about.
    pub trace: Option<usize>,
    pub failure: Failure,
}

/// What is to be fitted.
struct Problem<'a> {
    model: &'a Model,
    roles: &'a [Role],
    coordinates: Coordinates,
    traces: &'a [Trace],
    settings: &'a Settings,
}

pub fn fit(net: &Net, traces: &[Trace], request: &Request, settings: &Settings) -> Result<Fit, Setback> {
    let net = &bounds::narrowed(net);
    let (model, roles, free) = prepare(net, &request.fixed)?;
    let coordinates = Coordinates::new(net, &net.param_values(), &free);
    let problem = Problem { model: &model, roles: &roles, coordinates, traces, settings };
    let (start, rough_steps) = problem.explore(request.restarts, request.seed)?;
    let (mut surface, start) =
        problem.foothold(traces, settings, start, &mut Random::new(request.seed, 0))?;
    let climber = Climber::new(&surface, start)?;
    let summit = Summit::reach(&mut surface, climber)?;

    let mut estimates = estimate::estimates(net, &problem.coordinates, &summit);
    request.fixed.iter().for_each(|&param| estimates[param].standing = Standing::Fixed);
    let fitted = surface::model_at((&model, &roles), &problem.coordinates.values(&summit.climber.point))?;
    let peak = Peak {
        net,
        surface: &surface,
        free: &free,
        estimates: &estimates,
        value: summit.climber.slope.value,
    };
    Ok(Fit {
        profile: request.profile.map(|param| peak.profile(param)),
        evaluations: evaluate_all(&fitted, traces, settings, |analyst, trace| analyst.evaluate(trace))?,
        estimates,
        converged: summit.is_top,
        freedom: problem.coordinates.axes.len(),
        steps: rough_steps + summit.climber.steps,
    })
}

impl Fit {
    pub fn log_likelihood(&self) -> f64 {
        self.evaluations.iter().map(|evaluation| evaluation.log_likelihood).sum()
    }

    pub fn aic(&self) -> f64 {
        2.0 * self.freedom as f64 - 2.0 * self.log_likelihood()
    }

    /// With the rows as the size of the sample.
    pub fn bic(&self) -> f64 {
        let rows: usize = self.evaluations.iter().map(|evaluation| evaluation.rows).sum();
        (rows.max(1) as f64).ln() * self.freedom as f64 - 2.0 * self.log_likelihood()
    }
}

impl Setback {
    fn of_model(failure: impl Into<Failure>) -> Setback {
        Setback { trace: None, failure: failure.into() }
    }
}

/// The model to fit, its params' roles, and the params that move. The model has no sensors, and its free
/// params lie off their bounds, so that it has every edge that they can give it.
fn prepare(net: &Net, fixed: &[ParamId]) -> Result<(Model, Vec<Role>, Vec<ParamId>), Setback> {
    let mut free: Vec<ParamId> = (0..net.params.len()).filter(|param| !fixed.contains(param)).collect();
    let coordinates = Coordinates::new(net, &net.param_values(), &free);
    let mut net = Net { sensors: Vec::new(), lets: Vec::new(), ..net.clone() };
    net.params
        .iter_mut()
        .zip(coordinates.values(&coordinates.origin()))
        .for_each(|(param, value)| param.value = value);
    let model = Model::new(net).map_err(Setback::of_model)?;
    let roles = roles::roles(&model);
    free.retain(|&param| roles[param] != Role::Idle);
    Ok((model, roles, free))
}

impl Problem<'_> {
    fn surface<'t>(
        &'t self,
        traces: &'t [Trace],
        settings: &Settings,
        point: &[f64],
    ) -> Result<Surface<'t>, Setback> {
        Surface::new((self.model, self.roles), traces, settings, &self.coordinates, point)
    }

    /// Whether other values of the params could help. Smooth ones never make a trace possible.
    fn may_avoid(&self, setback: &Setback) -> bool {
        match &setback.failure {
            Failure::Impossible(impossible) => {
                !impossible.proven
                    || self.coordinates.axes.iter().any(|axis| self.roles[axis.param] >= Role::Rough)
            }
            Failure::Fault(fault) => matches!(fault.code, Code::Value | Code::Probabilities),
        }
    }
}

/// Runs an analysis on every trace. The error is that of the first trace that has one.
fn evaluate_all<T: Send>(
    model: &Model,
    traces: &[Trace],
    settings: &Settings,
    analysis: impl Fn(&mut Analyst, &Trace) -> Result<T, Failure> + Sync,
) -> Result<Vec<T>, Setback> {
    let one = |analyst: &mut Analyst, (index, trace)| {
        analysis(analyst, trace).map_err(|failure| Setback { trace: Some(index), failure })
    };
    let results: Vec<_> =
        traces.par_iter().enumerate().map_init(|| Analyst::new(model, settings), one).collect();
    results.into_iter().collect()
}
