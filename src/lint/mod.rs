//! The warnings that need to know what a net can reach.

mod dead;
mod growth;

use crate::diagnostic::{Code, Diagnostic};
use crate::expr::Scope;
use crate::ir::{Census, Model};
use crate::net::{Distribution, Family, Net, Race, Timing, Transition, TransitionId, number_text};
use foldhash::HashMap;

/// The share of a duration's law that may be cut off at zero without a word.
const TOLERATED_CUT: f64 = 0.01;

/// The warnings about the main file, in the order of its text. Each is certain, even if the census is
/// incomplete; there are then just fewer.
pub fn warnings(model: &Model, census: &Census) -> Vec<Diagnostic> {
    let net = model.net();
    let mut warnings = dead::warnings(net, census);
    let scope = Scope { params: &net.param_values(), ..Scope::default() };
    warnings.extend(net.transitions.iter().filter_map(|transition| cut_off(transition, &scope)));
    let mut takers = vec![0; net.places.len()];
    net.transitions.iter().flat_map(Transition::inputs).for_each(|place| takers[place] += 1);
    warnings.extend(
        in_every_copy(net, |id| is_age_needless(net, census, &takers, id))
            .into_iter()
            .map(|id| needless_age(net, id)),
    );
    if census.states.is_none() {
        warnings.extend(growth::warnings(net, model.counters()));
    }
    warnings.retain(|warning| warning.span.file == 0);
    warnings.sort_by_key(|warning| (warning.span, warning.code));
    warnings.dedup_by_key(|warning| (warning.span, warning.code));
    warnings
}

/// The transitions of which something holds in every instance and every pass of a loop.
fn in_every_copy(net: &Net, holds: impl Fn(TransitionId) -> bool) -> Vec<TransitionId> {
    let mut always = HashMap::default();
    for (id, transition) in net.transitions.iter().enumerate() {
        let so_far = always.entry(transition.name.span).or_insert(true);
        *so_far = *so_far && holds(id);
    }
    (0..net.transitions.len()).filter(|&id| always[&net.transitions[id].name.span]).collect()
}

fn cut_off(transition: &Transition, scope: &Scope) -> Option<Diagnostic> {
    let delay = transition.delay()?;
    if is_exponential(delay) || !delay.is_fixed() {
        return None;
    }
    let law = delay.law(scope).ok()?;
    let below = Some(law.cdf(-f64::MIN_POSITIVE)).filter(|&below| below > TOLERATED_CUT)?;
    let digits = |x| number_text(x, 4);
    let message = format!(
        "{:.1}% of the delay of `{}` lies below zero and is cut off, which raises its mean from {} to {}",
        100.0 * below,
        transition.name,
        digits(law.mean()),
        digits(delay.delay(scope).ok()?.mean()),
    );
    let help = match law.mean() > 0.0 {
        true => format!(
            "`lognormal(mean: {}, sd: {})` has the same mean and spread above zero",
            digits(law.mean()),
            digits(law.sd())
        ),
        false => "use a distribution that lies above zero, such as `lognormal` or `gamma`".to_owned(),
    };
    Some(Diagnostic::new(Code::NegativeMass, transition.name.span, message).help(help))
}

fn is_exponential(delay: &Distribution) -> bool {
    matches!(delay, Distribution::Family(Family::Exponential, _))
}

/// `takers` counts, for each place, the transitions that take from it.
fn is_age_needless(net: &Net, census: &Census, takers: &[usize], id: TransitionId) -> bool {
    let transition = &net.transitions[id];
    let Timing::Timed { delay, race: Race::Age } = &transition.timing else { return false };
    // The census follows only the clocks whose age matters.
    if census.states.is_some() && !is_exponential(delay) {
        return census.fired[id] && !census.disabled[id];
    }
    transition.guard.as_number().is_some() && transition.inputs().all(|place| takers[place] == 1)
}

fn needless_age(net: &Net, id: TransitionId) -> Diagnostic {
    let name = &net.transitions[id].name;
    Diagnostic::new(
        Code::NeedlessAge,
        name.span,
        format!("`race age` has no effect, because nothing interrupts `{name}`"),
    )
    .help("remove `race age`, or add the `when` or the competing transition that should pause it")
}
