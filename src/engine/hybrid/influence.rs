//! What a net's behaviour depends on, directly or through its vars.

use crate::expr::{Expr, Leaf};
use crate::ir::{dynamics, steering};
use crate::net::{Net, VarId};

/// All that the likelihood, or one of the `others`, depends on.
pub fn steering_leaves<'a>(net: &'a Net, others: impl IntoIterator<Item = &'a Expr>) -> Vec<Leaf> {
    reached(net, steering(net).map(|(_, expr)| expr).chain(others).collect())
}

/// All that moves the marking, and the vars that the likelihood depends on.
pub fn driving_leaves(net: &Net) -> Vec<Leaf> {
    let heeded = steering_leaves(net, []);
    let vars = (0..net.vars.len()).filter(|&var| heeded.contains(&Leaf::Var(var)));
    reached(
        net,
        vars.flat_map(|var| changes(net, var)).chain(net.transitions.iter().flat_map(dynamics)).collect(),
    )
}

/// A var's rate, and the values that firings give it.
pub fn changes(net: &Net, var: VarId) -> impl Iterator<Item = &Expr> {
    let assignments = net.transitions.iter().flat_map(|transition| &transition.assignments);
    assignments.filter(move |set| set.0 == var).map(|set| &set.1).chain(&net.vars[var].rate)
}

fn reached<'a>(net: &'a Net, mut open: Vec<&'a Expr>) -> Vec<Leaf> {
    let mut found = Vec::new();
    while let Some(expr) = open.pop() {
        expr.for_each_leaf(&mut |leaf| match leaf {
            Leaf::Place(_) | Leaf::Param(_) => {}
            _ if found.contains(&leaf) => {}
            Leaf::Var(var) => {
                found.push(leaf);
                open.extend(changes(net, var));
            }
            _ => found.push(leaf),
        });
    }
    found
}
