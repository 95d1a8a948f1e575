//! From a net to PNML, with the timing as pm4py reads it.

use super::{Omissions, Translation, one_line};
use crate::expr::{Expr, Scope};
use crate::net::{Distribution, Family, GuardArcs, Net, Outcome, Race, Timing, Transition};
use maud::{Markup, html};

const NAMESPACE: &str = "http://www.pnml.org/version-2009/grammar";

/// Params take their present values.
pub fn export(net: &Net, title: &str) -> Translation {
    let mut exporter =
        Exporter { net, params: net.param_values(), omissions: Omissions::default(), elements: Vec::new() };
    for (id, place) in net.places.iter().enumerate() {
        exporter.place(&format!("p{id}"), &place.name.text, place.tokens);
    }
    for (id, transition) in net.transitions.iter().enumerate() {
        exporter.transition(&format!("t{id}"), transition);
    }
    for (id, choice) in net.initial.choices.iter().enumerate() {
        exporter.choice(&format!("initial{id}"), "initial", choice, 1);
    }
    net.vars.iter().for_each(|var| exporter.omissions.add("vars are left out", &var.name));
    net.columns.iter().for_each(|column| exporter.omissions.add("measurements are left out", &column.name));
    let elements: String = exporter.elements.iter().map(|element| format!("      {}\n", element.0)).collect();
    let text = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<pnml xmlns=\"{NAMESPACE}/pnml\">\n  <net id=\"net\" type=\"{NAMESPACE}/ptnet\">\n    {}\n    <page id=\"page\">\n{elements}    </page>\n  </net>\n</pnml>\n",
        html! { name { text { (one_line(title)) } } }.0,
    );
    Translation { text, omissions: exporter.omissions.sentences() }
}

struct Exporter<'n> {
    net: &'n Net,
    params: Vec<f64>,
    omissions: Omissions,
    elements: Vec<Markup>,
}

/// pm4py's description of a transition's timing.
struct Stochastic {
    kind: &'static str,
    parameters: Vec<f64>,
    weight: f64,
    priority: i32,
}

impl Exporter<'_> {
    fn place(&mut self, id: &str, name: &str, tokens: u32) {
        self.elements.push(html! { place id=(id) { name { text { (name) } } @if tokens > 0 { initialMarking { text { (tokens) } } } } });
    }

    fn arc(&mut self, source: &str, target: &str, weight: u32, inhibits: bool) {
        self.elements.push(html! {
            arc id={ "a" (self.elements.len()) } source=(source) target=(target) {
                @if weight > 1 { inscription { text { (weight) } } }
                @if inhibits { arctype { text { "inhibitor" } } type value="inhibitor" {} }
            }
        });
    }

    /// A transition that writes to the log is visible, and is named as the log spells it.
    fn node(&mut self, id: &str, name: &str, visible: bool, timing: Option<Stochastic>) {
        self.elements.push(html! {
            transition id=(id) {
                name { text { (one_line(name)) } }
                @if let Some(Stochastic { kind, parameters, weight, priority }) = timing {
                    toolspecific tool="StochasticPetriNet" version="0.2" {
                        property key="distributionType" { (kind) }
                        @if !parameters.is_empty() {
                            property key="distributionParameters" { (parameters.iter().map(f64::to_string).collect::<Vec<_>>().join(";")) }
                        }
                        property key="priority" { (priority) }
                        property key="invisible" { (!visible) }
                        property key="weight" { (weight) }
                    }
                }
                @if !visible { toolspecific tool="ProM" version="6.4" activity="$invisible$" {} }
            }
        });
    }

    fn transition(&mut self, id: &str, transition: &Transition) {
        let (name, timing) = (&transition.name.text, self.timing(transition));
        let spelling = match (&transition.emissions[..], &transition.timing) {
            (_, Timing::On(symbol)) => self.net.symbols[*symbol].spelling.as_ref(),
            ([only], _) => only.symbol.and_then(|symbol| self.net.symbols[symbol].spelling.as_ref()),
            _ => {
                self.omissions.add("the choice among symbols is left out of", name);
                Some(name)
            }
        };
        self.node(id, spelling.unwrap_or(name), spelling.is_some(), timing);
        let GuardArcs { tests, inhibitors, rest } = GuardArcs::of(&transition.guard);
        let mut takes = transition.takes.clone();
        // A test arc takes the tokens that are not taken anyway, and gives them back.
        let mut returns = Vec::new();
        for (place, least) in tests {
            let extra =
                least.saturating_sub(takes.iter().filter(|arc| arc.0 == place).map(|arc| arc.1).sum());
            add(&mut takes, place, extra);
            add(&mut returns, place, extra);
        }
        match &transition.outcomes[..] {
            [only] => only.gives.iter().for_each(|&(place, count)| add(&mut returns, place, count)),
            outcomes => {
                self.choice(&format!("{id}c"), name, outcomes, 0);
                self.arc(id, &format!("{id}c"), 1, false);
            }
        }
        takes.iter().for_each(|(place, count)| self.arc(&format!("p{place}"), id, *count, false));
        returns.iter().for_each(|(place, count)| self.arc(id, &format!("p{place}"), *count, false));
        inhibitors.iter().for_each(|(place, count)| self.arc(&format!("p{place}"), id, *count, true));
        let losses = [
            (!rest.is_empty(), "the conditions that no arc can state are left out of"),
            (!transition.resets.is_empty(), "`reset` is left out of"),
            (matches!(transition.timing, Timing::Timed { race: Race::Age, .. }), "`race age` is left out of"),
        ];
        losses.into_iter().filter(|(lost, _)| *lost).for_each(|(_, cause)| self.omissions.add(cause, name));
    }

    /// A place from which immediate transitions of the highest priority lead to the outcomes.
    fn choice(&mut self, id: &str, name: &str, outcomes: &[Outcome], tokens: u32) {
        self.place(id, &format!("{name} choice"), tokens);
        for (at, outcome) in outcomes.iter().enumerate() {
            let (branch, weight) = (format!("{id}{at}b"), self.weight(&outcome.probability, name));
            self.node(
                &branch,
                &format!("{name} outcome {at}"),
                false,
                Some(Stochastic { kind: "IMMEDIATE", parameters: Vec::new(), weight, priority: i32::MAX }),
            );
            self.arc(id, &branch, 1, false);
            outcome
                .gives
                .iter()
                .for_each(|(place, count)| self.arc(&branch, &format!("p{place}"), *count, false));
        }
    }

    fn timing(&mut self, transition: &Transition) -> Option<Stochastic> {
        let law = match &transition.timing {
            Timing::Immediate { weight, priority } => {
                let weight = self.weight(weight, &transition.name.text);
                return Some(Stochastic {
                    kind: "IMMEDIATE",
                    parameters: Vec::new(),
                    weight,
                    priority: *priority,
                });
            }
            Timing::Timed { delay, .. } => self.law(delay),
            Timing::On(_) => None,
        };
        if law.is_none() {
            self.omissions.add("the timing is left out of", &transition.name);
        }
        law.map(|(kind, parameters)| Stochastic { kind, parameters, weight: 1.0, priority: 0 })
    }

    fn law(&self, delay: &Distribution) -> Option<(&'static str, Vec<f64>)> {
        let Distribution::Family(family, arguments) = delay else { return None };
        let x: Vec<f64> = arguments.iter().map(|argument| self.value(argument)).collect::<Option<_>>()?;
        Some(match family {
            Family::Fixed => ("DETERMINISTIC", x),
            Family::Exponential => ("EXPONENTIAL", x),
            Family::Normal => ("NORMAL", x),
            Family::Uniform => ("UNIFORM", vec![x[0], x[1] - x[0]]),
            Family::LogNormal => ("LOGNORMAL", vec![x[1], 0.0, x[0].exp()]),
            Family::Gamma => ("GAMMA", vec![x[0], 0.0, 1.0 / x[1]]),
            _ => return None,
        })
    }

    fn weight(&mut self, weight: &Expr, name: &str) -> f64 {
        self.value(weight).unwrap_or_else(|| {
            self.omissions.add("the weights that change during a run are 1 in", name);
            1.0
        })
    }

    fn value(&self, expr: &Expr) -> Option<f64> {
        expr.is_fixed().then(|| expr.eval(&Scope { params: &self.params, ..Scope::default() }))
    }
}

/// Two nodes may have only one arc in each direction.
fn add(arcs: &mut Vec<(usize, u32)>, place: usize, count: u32) {
    match arcs.iter_mut().find(|arc| arc.0 == place) {
        Some(arc) => arc.1 = arc.1.saturating_add(count),
        None => arcs.extend((count > 0).then_some((place, count))),
    }
}
