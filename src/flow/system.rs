//! Vars and switches.

use crate::expr::{Binary, Expr, Leaf, Table, Unary};
use crate::net::Net;
use std::sync::Arc;

/// The values that [`Leaf::Var`] points at: the net's vars, then switches and added vars.
#[derive(Clone, Debug)]
pub struct System {
    slots: Vec<Slot>,
    params: Vec<f64>,
    /// Switches that no expression reads, but at whose crossings the solver must stop.
    corners: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq)]
enum Slot {
    Var { rate: Expr },
    Switch(Switch),
}

/// A step function of a smooth level. The level may read earlier switches.
#[derive(Clone, Debug, PartialEq)]
pub struct Switch {
    pub level: Expr,
    steps: Steps,
}

#[derive(Clone, Debug, PartialEq)]
enum Steps {
    /// Whether the level is above zero.
    Above,
    /// Whether the level is zero or above.
    AtLeast,
    Floor,
    /// How many of the table's points lie at or below the level.
    Points(Arc<Table>),
}

impl System {
    pub fn new(net: &Net) -> System {
        let slots = vec![Slot::Var { rate: Expr::Number(0.0) }; net.vars.len()];
        let mut system = System { slots, params: net.param_values(), corners: Vec::new() };
        for (index, var) in net.vars.iter().enumerate() {
            if let Some(rate) = &var.rate {
                system.slots[index] = Slot::Var { rate: system.smooth(rate) };
            }
        }
        system
    }

    /// How many values there are.
    pub fn size(&self) -> usize {
        self.slots.len()
    }

    /// Adds a var with this rate, and returns its index.
    pub fn add_var(&mut self, rate: &Expr) -> usize {
        let rate = self.smooth(rate);
        self.slots.push(Slot::Var { rate });
        self.slots.len() - 1
    }

    /// The expression with its params filled in, and with a switch for each step in a var or in `now`.
    pub fn smooth(&mut self, expr: &Expr) -> Expr {
        match expr {
            Expr::Leaf(Leaf::Param(index)) => Expr::Number(self.params[*index]),
            Expr::Number(_) | Expr::Leaf(_) => expr.clone(),
            Expr::Unary(op, operand) => match (op, self.smooth(operand)) {
                (Unary::Floor, level) if self.is_continuous(&level) => self.switch_on(level, Steps::Floor),
                (_, operand) => Expr::unary(*op, operand),
            },
            Expr::Binary(op, operands) => {
                let (left, right) = (self.smooth(&operands[0]), self.smooth(&operands[1]));
                self.smooth_binary(*op, left, right)
            }
            Expr::If(parts) => {
                Expr::choose(self.smooth(&parts[0]), self.smooth(&parts[1]), self.smooth(&parts[2]))
            }
            Expr::Lookup(table, argument) => {
                let argument = self.smooth(argument);
                // A stop at each point keeps a long timetable from using up the steps of one call.
                if argument.reads(&|leaf| leaf == Leaf::Now) && !argument.reads(&|leaf| self.is_var(leaf)) {
                    let corner =
                        self.intern(Switch { level: argument.clone(), steps: Steps::Points(table.clone()) });
                    self.corners.push(corner);
                }
                Expr::lookup(table.clone(), argument)
            }
        }
    }

    /// Whether a smoothed expression reads a var or `now` other than through a switch.
    pub fn is_continuous(&self, expr: &Expr) -> bool {
        expr.reads(&|leaf| leaf == Leaf::Now || self.is_var(leaf))
    }

    /// Whether a rate's slope can jump between crossings.
    pub fn has_kinks(&self) -> bool {
        self.rates().any(|(_, rate)| self.is_kinked(rate))
    }

    /// The switches that these expressions depend on, each after those that it reads.
    pub fn switches_of<'a>(&self, exprs: impl IntoIterator<Item = &'a Expr>) -> Vec<usize> {
        let mut read = vec![false; self.slots.len()];
        let mark = |expr: &Expr, read: &mut [bool]| {
            expr.for_each_leaf(&mut |leaf| {
                if let Leaf::Var(index) = leaf {
                    read[index] = true;
                }
            });
        };
        exprs.into_iter().for_each(|expr| mark(expr, &mut read));
        for (index, slot) in self.slots.iter().enumerate().rev() {
            match slot {
                Slot::Switch(switch) if read[index] => mark(&switch.level, &mut read),
                _ => read[index] = false,
            }
        }
        (0..read.len()).filter(|&index| read[index] && !self.is_var(Leaf::Var(index))).collect()
    }

    /// The switch at an index that [`switches_of`](System::switches_of) gave.
    pub fn switch(&self, index: usize) -> &Switch {
        match &self.slots[index] {
            Slot::Switch(switch) => switch,
            Slot::Var { .. } => unreachable!("value {index} is a var"),
        }
    }

    /// Each var's index and rate.
    pub fn rates(&self) -> impl Iterator<Item = (usize, &Expr)> {
        self.slots.iter().enumerate().filter_map(|(index, slot)| match slot {
            Slot::Var { rate } => Some((index, rate)),
            Slot::Switch(_) => None,
        })
    }

    pub(super) fn corners(&self) -> impl Iterator<Item = Expr> {
        self.corners.iter().map(|&index| Expr::Leaf(Leaf::Var(index)))
    }

    fn is_kinked(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Lookup(..) | Expr::Unary(Unary::Abs, _) | Expr::Binary(Binary::Min | Binary::Max, _) => {
                self.is_continuous(expr)
            }
            _ => expr.children().iter().any(|child| self.is_kinked(child)),
        }
    }

    fn is_var(&self, leaf: Leaf) -> bool {
        matches!(leaf, Leaf::Var(index) if matches!(self.slots[index], Slot::Var { .. }))
    }

    fn smooth_binary(&mut self, op: Binary, left: Expr, right: Expr) -> Expr {
        if !self.is_continuous(&left) && !self.is_continuous(&right) {
            return Expr::binary(op, left, right);
        }
        let not = |expr| Expr::unary(Unary::Not, expr);
        let excess = Expr::binary(Binary::Sub, left.clone(), right.clone());
        match op {
            Binary::Gt => self.switch_on(excess, Steps::Above),
            Binary::Ge => self.switch_on(excess, Steps::AtLeast),
            Binary::Le => not(self.switch_on(excess, Steps::Above)),
            Binary::Lt => not(self.switch_on(excess, Steps::AtLeast)),
            Binary::Rem => {
                let period = Expr::unary(Unary::Abs, right);
                let laps =
                    self.switch_on(Expr::binary(Binary::Div, left.clone(), period.clone()), Steps::Floor);
                Expr::binary(Binary::Sub, left, Expr::binary(Binary::Mul, period, laps))
            }
            _ => Expr::binary(op, left, right),
        }
    }

    fn switch_on(&mut self, level: Expr, steps: Steps) -> Expr {
        Expr::Leaf(Leaf::Var(self.intern(Switch { level, steps })))
    }

    fn intern(&mut self, switch: Switch) -> usize {
        let slot = Slot::Switch(switch);
        self.slots.iter().position(|known| *known == slot).unwrap_or_else(|| {
            self.slots.push(slot);
            self.slots.len() - 1
        })
    }
}

impl Switch {
    /// The values that its level reads.
    pub fn vars(&self) -> Vec<usize> {
        let mut vars = Vec::new();
        self.level.for_each_leaf(&mut |leaf| match leaf {
            Leaf::Var(index) if !vars.contains(&index) => vars.push(index),
            _ => {}
        });
        vars
    }

    #[inline]
    pub fn value_at(&self, level: f64) -> f64 {
        match &self.steps {
            Steps::Above => f64::from(level > 0.0),
            Steps::AtLeast => f64::from(level >= 0.0),
            Steps::Floor => level.floor(),
            Steps::Points(table) => table.points.partition_point(|point| point.0 <= level) as f64,
        }
    }

    /// The levels between which the switch has this value.
    #[inline]
    pub fn range(&self, value: f64) -> [f64; 2] {
        match &self.steps {
            Steps::Above | Steps::AtLeast if value == 0.0 => [f64::NEG_INFINITY, 0.0],
            Steps::Above | Steps::AtLeast => [0.0, f64::INFINITY],
            Steps::Floor => [value, value + 1.0],
            Steps::Points(table) => {
                let (below, above) = table.points.split_at(value as usize);
                [
                    below.last().map_or(f64::NEG_INFINITY, |p| p.0),
                    above.first().map_or(f64::INFINITY, |p| p.0),
                ]
            }
        }
    }
}
