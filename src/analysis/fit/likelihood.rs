//! The log-likelihood and its gradient as a fit sees them, so that they can be checked and timed.

use super::bounds::narrowed;
use super::coordinates::Coordinates;
use super::plan::Plan;
use super::roles::Role;
use super::surface::Surface;
use super::{Setback, prepare};
use crate::analysis::Settings;
use crate::ir::Model;
use crate::net::{Net, ParamId};
use crate::trace::Trace;

/// A function of a *point*: the free params, on a scale without constraints. It holds the grids that the
/// traces need under the net's own values, so nearby points differ by their params alone.
pub struct Likelihood<'t> {
    model: Model,
    roles: Vec<Role>,
    coordinates: Coordinates,
    traces: &'t [Trace],
    settings: Settings,
    plan: Plan,
}

impl<'t> Likelihood<'t> {
    pub fn new(net: &Net, traces: &'t [Trace], settings: &Settings) -> Result<Likelihood<'t>, Setback> {
        let net = &narrowed(net);
        let (model, roles, free) = prepare(net, &[])?;
        let (coordinates, plan) =
            (Coordinates::new(net, &net.param_values(), &free), Plan::new(&model, traces, settings)?);
        Ok(Likelihood { model, roles, coordinates, traces, settings: settings.clone(), plan })
    }

    /// The point of the net's own values.
    pub fn origin(&self) -> Vec<f64> {
        self.coordinates.origin()
    }

    /// The value of every param at a point.
    pub fn params(&self, point: &[f64]) -> Vec<f64> {
        self.coordinates.values(point)
    }

    /// The params whose slopes take two evaluations each. All others come from one backward pass.
    pub fn differenced(&self) -> Vec<ParamId> {
        let axes = self.coordinates.axes.iter().zip(self.surface().is_rough);
        axes.filter(|axis| axis.1).map(|axis| axis.0.param).collect()
    }

    /// Minus infinity where the model is not valid or a trace is impossible.
    pub fn value(&self, point: &[f64]) -> f64 {
        self.surface().value(point)
    }

    /// The value, and the slope along each axis.
    pub fn gradient(&self, point: &[f64]) -> Result<(f64, Vec<f64>), Setback> {
        let slope = self.surface().first_slope(point)?;
        Ok((slope.value, slope.gradient))
    }

    fn surface(&self) -> Surface<'_> {
        let model = (&self.model, &self.roles[..]);
        Surface::planned(model, self.traces, &self.settings, &self.coordinates, self.plan.clone())
    }
}
