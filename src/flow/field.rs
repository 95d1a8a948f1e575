//! A system compiled for one marking.

use super::{Switch, System};
use crate::expr::{Expr, Leaf, Program};

#[derive(Clone, Debug)]
pub struct Field {
    /// What changes with time: `now`, then the vars whose rate is not zero in this marking.
    pub(super) moving: Vec<Leaf>,
    /// The rate of each that moves, then the curved levels. Those are integrated for nothing but to
    /// keep the steps short enough to see their crossings.
    pub(super) rates: Program,
    pub(super) width: usize,
    /// The level of each switch, then the gauges.
    pub(super) levels: Program,
    pub(super) switches: Vec<(usize, Switch)>,
    pub(super) gauges: usize,
    /// Whether a level reads a switch.
    pub(super) nested: bool,
    /// Whether all rates are constant and all levels straight.
    pub(super) straight: bool,
    /// The expressions that could do something between the samples of a step, and their program.
    pub(super) suspects: Vec<Suspect>,
    pub(super) suspected: Program,
}

/// With its position among what moves, the switches or the gauges.
#[derive(Clone, Copy, Debug)]
pub(super) enum Suspect {
    Rate(usize),
    Level(usize),
    Gauge(usize),
}

impl Field {
    /// The solver stops where a switch of the rates or of `watched` changes, and keeps the peak of each
    /// gauge. All these are expressions that `system` has smoothed.
    pub fn new(system: &System, marking: &[u32], watched: &[Expr], gauges: &[Expr]) -> Field {
        let fold = |expr: &Expr| {
            expr.substitute(&|leaf| match leaf {
                Leaf::Place(place) => Some(Expr::Number(f64::from(marking[place]))),
                _ => None,
            })
        };
        let vars = system.rates().map(|(index, rate)| (Leaf::Var(index), fold(rate)));
        let (moving, mut rates): (Vec<Leaf>, Vec<Expr>) = [(Leaf::Now, Expr::TRUE)]
            .into_iter()
            .chain(vars.filter(|var| var.1.as_number() != Some(0.0)))
            .unzip();
        let watched: Vec<Expr> = watched.iter().chain(gauges).map(fold).chain(system.corners()).collect();
        let indices = system.switches_of(watched.iter().chain(&rates));
        let switches: Vec<_> = indices.iter().map(|&index| (index, system.switch(index).clone())).collect();
        let levels: Vec<Expr> =
            switches.iter().map(|switch| &switch.1.level).chain(gauges).map(fold).collect();
        let moves = |expr: &Expr| expr.reads(&|leaf| moving.contains(&leaf));
        let (suspects, suspected): (_, Vec<Expr>) =
            suspects(&moving, &rates, &levels, switches.len()).into_iter().unzip();
        rates.extend(levels.iter().filter(|level| !level.is_affine(&moves)).cloned());
        Field {
            straight: !rates.iter().any(moves),
            nested: !system.switches_of(&levels).is_empty(),
            width: rates.len(),
            rates: Program::new(&rates, &moving),
            levels: Program::new(&levels, &moving),
            gauges: gauges.len(),
            suspected: Program::new(&suspected, &[]),
            suspects,
            moving,
            switches,
        }
    }

    /// The watched switches, with their indices among the system's values.
    pub fn switches(&self) -> &[(usize, Switch)] {
        &self.switches
    }

    /// Whether everything moves in straight lines.
    pub fn is_straight(&self) -> bool {
        self.straight
    }

    pub fn watches(&self, switch: usize) -> bool {
        self.switches.iter().any(|watched| watched.0 == switch)
    }

    /// The vars whose rate is not zero.
    pub fn moving_vars(&self) -> impl Iterator<Item = usize> {
        self.moving.iter().filter_map(|leaf| if let Leaf::Var(var) = leaf { Some(*var) } else { None })
    }
}

/// The error of a step shows all that a polynomial rate does. A level that is a straight line in the vars is as
/// well resolved as they are, unless one merely sums up others: it may be a polynomial, for which any step will do.
fn suspects(moving: &[Leaf], rates: &[Expr], levels: &[Expr], switches: usize) -> Vec<(Suspect, Expr)> {
    let moves = |expr: &Expr| expr.reads(&|leaf| moving.contains(&leaf));
    let is_sum = |leaf: Leaf| {
        let own_rate = moving.iter().position(|&other| other == leaf).map(|row| &rates[row]);
        own_rate.is_some_and(|rate| moves(rate) && !rate.reads(&|other| other == leaf))
    };
    let rates = rates.iter().enumerate().filter(|(_, rate)| !rate.is_polynomial(&moves));
    let levels =
        levels.iter().enumerate().filter(|(_, level)| !level.is_affine(&moves) || level.reads(&is_sum));
    let role =
        |position: usize| position.checked_sub(switches).map_or(Suspect::Level(position), Suspect::Gauge);
    let rates = rates.map(|(row, rate)| (Suspect::Rate(row), rate.clone()));
    rates.chain(levels.map(|(position, level)| (role(position), level.clone()))).collect()
}
