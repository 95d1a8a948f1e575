//! The coarsest step worth trying.

use crate::ir::Model;
use crate::law::Delay;
use crate::net::{Timing, TransitionId};

/// Fine enough to show the shape of each law that matters, for rows that are about `gap` apart.
///
/// A law that is much narrower than its mean, or much faster than both the rows and the slowest law, need
/// not be resolved: cells are averaged over, and cut where it changes. `blind` is for the future, where
/// every firing is silent.
pub fn base_step(model: &Model, inputs: &[f64], gap: f64, blind: bool) -> f64 {
    const MOST_CELLS_PER_GAP: f64 = 128.0;
    let (mut needs, mut fixed) = (Vec::new(), Vec::new());
    for (id, delay) in delays(model, inputs) {
        let width =
            if delay.atoms().is_empty() { delay.width() } else { delay.width().min(delay.mean() / 4.0) };
        let is_silent =
            blind || model.net().transitions[id].emissions.iter().any(|emission| emission.symbol.is_none());
        needs.push(
            width.max(delay.mean() / if is_silent { 8.0 } else { 16.0 }) * if is_silent { 3.0 } else { 4.0 },
        );
        fixed.extend(delay.atoms().iter().map(|atom| atom.0));
    }
    needs.retain(|need| need.is_normal());
    let slowest = needs.iter().copied().reduce(f64::max).unwrap_or(gap);
    // Two `fixed` delays that start together must end in different cells.
    fixed.sort_by(f64::total_cmp);
    let apart = fixed
        .windows(2)
        .filter(|pair| pair[1] > pair[0])
        .map(|pair| (2.0 * (pair[1] - pair[0])).max(pair[1] / 16.0));
    let finest = needs.into_iter().chain(apart).fold(slowest, f64::min);
    let step = finest.max((gap / MOST_CELLS_PER_GAP).min(slowest));
    if step.is_normal() { dividing(step, &fixed) } else { 1.0 }
}

/// A step of about this size that divides all the `fixed` delays, if there is one. They then carry each cell
/// onto another, and a chain of them does not blur.
fn dividing(step: f64, fixed: &[f64]) -> f64 {
    let Some(&shortest) = fixed.iter().find(|&&delay| delay >= step / 2.0) else { return step };
    let fewest = (shortest / step).ceil();
    let mut candidates = (0..16)
        .map(|more| shortest / (fewest + f64::from(more)))
        .take_while(|&candidate| candidate > step / 4.0);
    let divides = |candidate: &f64| {
        fixed.iter().all(|delay| (delay / candidate - (delay / candidate).round()).abs() < 1e-9)
    };
    candidates.find(divides).unwrap_or(step)
}

/// The ages around which an emitting delay changes much faster than the grid. Its event pins the time at
/// which its clock started, so a wide cell there would have an error that extrapolation cannot remove.
pub fn telling_lags(model: &Model, inputs: &[f64], base: f64) -> Vec<f64> {
    /// A histogram's many edges are left to the averaging.
    const MOST_JUMPS: usize = 6;
    let least = model.net().resolution.unwrap_or(0.0).max(base / 1000.0);
    let mut lags = Vec::new();
    for (_, delay) in
        delays(model, inputs).filter(|timed| model.net().transitions[timed.0].symbols().next().is_some())
    {
        // Lopsided, so that no cell ends at the very start of a `fixed` delay.
        lags.extend(delay.atoms().iter().flat_map(|atom| [atom.0 - least, atom.0 + 1.137 * least]));
        lags.extend(Some(delay.jumps()).filter(|jumps| jumps.len() <= MOST_JUMPS).into_iter().flatten());
        if 16.0 * delay.width() < base {
            lags.extend([1e-6, 0.1, 0.9, 1.0 - 1e-6].map(|level| delay.quantile(level)));
        }
    }
    lags
}

/// The least of the typical delays' means.
pub fn shortest_delay(model: &Model, inputs: &[f64]) -> f64 {
    delays(model, inputs).map(|(_, delay)| delay.mean()).fold(f64::INFINITY, f64::min)
}

/// Each timed transition with a typical law of its clock.
pub fn delays<'m>(model: &'m Model, inputs: &[f64]) -> impl Iterator<Item = (TransitionId, Delay)> + use<'m> {
    let (net, mut space) = (model.net(), model.space());
    space.set_inputs(inputs);
    let timed =
        net.transitions.iter().enumerate().filter(|entry| matches!(entry.1.timing, Timing::Timed { .. }));
    timed.filter_map(move |(id, transition)| {
        let mut marking: Vec<u32> = net.places.iter().map(|place| place.tokens).collect();
        transition.takes.iter().for_each(|&(place, count)| marking[place] = marking[place].max(count));
        // A rate may be valid only in the markings that can be reached.
        Some((id, space.delay(id, &marking).ok()?))
    })
}
