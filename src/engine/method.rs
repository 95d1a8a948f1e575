//! Choosing an engine.

use super::factorial::Factorial;
use super::hybrid::Hybrid;
use super::{Engine, discrete};
use crate::diagnostic::Code;
use crate::ir::{Class, Fault, Model};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

/// None of these needs to be set for a right answer.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The error of the log-likelihood to aim for, per row.
    pub tolerance: Option<f64>,
    /// What one engine plans to stay within, in bytes. An analysis on a grid runs two at once.
    pub max_memory: usize,
    /// The engine of a more general class than the model needs.
    pub engine: Option<Class>,
    /// A fixed grid step, with no extrapolation.
    pub step: Option<f64>,
    /// A fixed, unchecked pruning threshold.
    pub beam: Option<f64>,
    /// Neither prune nor thin.
    pub exact: bool,
    /// Counts the rows done, over all passes.
    pub progress: Option<Arc<AtomicU64>>,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            tolerance: None,
            max_memory: 2 << 30,
            engine: None,
            step: None,
            beam: None,
            exact: false,
            progress: None,
        }
    }
}

/// How the time between two rows is crossed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// In one step, as nothing fires unseen.
    Conversive,
    /// Exactly, as all clocks are exponential.
    Markov,
    /// Cell by cell.
    Grid,
    Hybrid,
    /// Cell by cell and part by part, as the joint markings are too many.
    Factorial,
}

impl Method {
    /// `blind` is for the future, where all firings are unseen.
    pub fn choose(model: &Model, settings: &Settings, blind: bool) -> Method {
        let ages = model.lanes().iter().any(Option::is_some);
        match model.class().max(settings.engine.unwrap_or(Class::Conversive)) {
            _ if model.factors().is_some() && (model.has_memory() || !settings.names_a_method()) => {
                Method::Factorial
            }
            Class::Conversive if !blind => Method::Conversive,
            Class::Conversive | Class::Silent if ages || settings.step.is_some() => Method::Grid,
            Class::Conversive | Class::Silent => Method::Markov,
            Class::Hybrid => Method::Hybrid,
        }
    }

    /// The error of the log-likelihood to aim for, per row.
    pub fn tolerance(self, settings: &Settings) -> f64 {
        settings.tolerance.unwrap_or(match self {
            Method::Conversive | Method::Markov => 1e-9,
            Method::Grid | Method::Factorial => 1e-4,
            Method::Hybrid => 2e-3,
        })
    }

    /// Whether its results depend on the grid, and converge as the square of the step.
    pub fn has_grid(self) -> bool {
        self == Method::Grid
    }
}

impl Settings {
    /// Whether it asks for something that only the engines over joint markings can do.
    fn names_a_method(&self) -> bool {
        self.engine.is_some() || self.beam.is_some() || self.exact
    }

    pub fn engine_for<'m>(&self, model: &'m Model) -> Result<Box<dyn Engine + 'm>, Fault> {
        if let Some(engine) = self.engine.filter(|&engine| engine < model.class()) {
            let message =
                format!("the {} engine cannot run this model: {}", engine.name(), model.class_reason());
            return Err(Fault::new(Code::Value, message).help("leave out `--engine`"));
        }
        if model.has_memory() && self.names_a_method() {
            let message = "a model with `drift` or `previous` has one engine, which samples";
            return Err(Fault::new(Code::Value, message).help("leave out `--engine`, `--beam` and `--exact`"));
        }
        match Method::choose(model, self, false) {
            Method::Hybrid => Ok(Box::new(Hybrid::new(model))),
            Method::Factorial => Ok(Box::new(Factorial::new(model, self))),
            _ => Ok(discrete::engine(model, self)?),
        }
    }
}
