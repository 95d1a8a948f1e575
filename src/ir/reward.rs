//! What firings do to counters and to vars that only sensors read.

use super::{Affine, Catalog, Class, Model, Move};
use crate::expr::{Expr, Leaf, Scope};
use crate::net::VarId;
use smallvec::SmallVec;

/// A counter, or a var whose rate reads only the marking and inputs and which firings only scale and add to.
#[derive(Clone, Debug)]
pub struct Reward {
    pub leaf: Leaf,
    pub rate: Expr,
    /// For each transition, what it multiplies a var by and what it then adds.
    assignments: Vec<Option<(f64, Expr)>>,
}

impl Reward {
    pub fn counter(place: usize) -> Reward {
        Reward { leaf: Leaf::Place(place), rate: Expr::Number(0.0), assignments: Vec::new() }
    }

    pub fn var(model: &Model, var: VarId) -> Option<Reward> {
        let (net, leaf) = (model.net(), Leaf::Var(var));
        let rate = net.vars[var].rate.as_ref().map_or(Expr::Number(0.0), |rate| model.bind(rate));
        let assignments = net.transitions.iter().map(|transition| {
            let Some((_, value)) = transition.assignments.iter().find(|set| set.0 == var) else {
                return Some(None);
            };
            let Affine { terms, rest } = Affine::of(&model.bind(value), &|read| read == leaf)?;
            (!rest.reads(&Leaf::flows)).then(|| Some((terms.iter().map(|term| term.1).sum(), rest)))
        });
        let assignments = assignments.collect::<Option<_>>()?;
        (model.class() != Class::Hybrid && !rate.reads(&Leaf::flows)).then_some(Reward {
            leaf,
            rate,
            assignments,
        })
    }

    /// Whether firings only add to it.
    pub fn is_additive(&self) -> bool {
        self.assignments.iter().flatten().all(|assignment| assignment.0 == 1.0)
    }

    /// What a move multiplies it by, and what it then adds.
    pub fn effect(&self, moved: &Move, model: &Model, catalog: &Catalog, inputs: &[f64]) -> (f64, f64) {
        let mut marking: SmallVec<[u32; 16]> = catalog.marking(moved.from).into();
        let (mut factor, mut offset) = (1.0, 0.0);
        for firing in &moved.firings {
            if let Some(Some((slope, rest))) = self.assignments.get(firing.transition) {
                let added = rest.eval(&Scope { marking: &marking, inputs, ..Scope::default() });
                (factor, offset) = (slope * factor, slope * offset + added);
            }
            firing.apply(model.net(), &mut marking);
        }
        match self.leaf {
            Leaf::Place(place) => (1.0, f64::from(marking[place] - catalog.marking(moved.from)[place])),
            _ => (factor, offset),
        }
    }
}
