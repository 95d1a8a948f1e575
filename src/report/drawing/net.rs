//! A net as a drawing.

use super::{Drawing, Edge, MOST_NODES, Node, Shape, Tip, few, shortened};
use crate::net::{GuardArcs, Name, Net, Race, Timing, Transition};

impl Drawing {
    /// `None` if the net is too large.
    pub fn of_net(net: &Net) -> Option<Drawing> {
        let arcs = net.transitions.iter().map(|one| {
            one.takes.len() + one.outcomes.iter().map(|outcome| outcome.gives.len()).sum::<usize>()
        });
        if net.places.len() + net.transitions.len() > MOST_NODES || arcs.sum::<usize>() > 5 * MOST_NODES {
            return None;
        }
        let mut drawing = Drawing::default();
        for place in &net.places {
            let inside = match place.tokens {
                0..=2 => "●".repeat(place.tokens as usize),
                many => many.to_string(),
            };
            drawing.add_named(&place.name, Node { shape: Shape::Place, inside, ..Node::default() });
        }
        net.transitions.iter().for_each(|transition| drawing.add_transition(net, transition));
        drawing.nodes.iter_mut().zip(columns(net)).for_each(|(node, column)| node.column = column);
        Some(drawing)
    }

    /// An instance's parts go into its box.
    fn add_named(&mut self, name: &Name, mut node: Node) {
        let (instance, own) = name
            .text
            .split_once('.')
            .map_or((None, name.text.as_str()), |(instance, own)| (Some(instance), own));
        node.group = instance.map(|instance| {
            self.groups.iter().position(|group| group == instance).unwrap_or_else(|| {
                self.groups.push(instance.to_owned());
                self.groups.len() - 1
            })
        });
        node.caption.insert(0, shortened(own.to_owned()));
        self.nodes.push(node);
    }

    fn add_transition(&mut self, net: &Net, transition: &Transition) {
        let (id, guard) = (self.nodes.len(), GuardArcs::of(&transition.guard));
        let count = |count: u32| if count == 1 { String::new() } else { count.to_string() };
        for (arcs, tip) in
            [(&transition.takes, Tip::Arrow), (&guard.tests, Tip::Plain), (&guard.inhibitors, Tip::Circle)]
        {
            self.edges.extend(arcs.iter().map(|&(from, tokens)| Edge {
                from,
                to: id,
                tip,
                label: count(tokens),
            }));
        }
        for outcome in &transition.outcomes {
            let chance =
                (transition.outcomes.len() > 1).then(|| format!("({})", net.expr_text(&outcome.probability)));
            let label = |tokens| {
                shortened(
                    format!("{} {}", count(tokens), chance.as_deref().unwrap_or_default()).trim().to_owned(),
                )
            };
            self.edges.extend(outcome.gives.iter().map(|&(to, tokens)| Edge {
                from: id,
                to,
                tip: Tip::Arrow,
                label: label(tokens),
            }));
        }
        let conditions = guard.rest.iter().map(|condition| format!("when {}", net.expr_text(condition)));
        let changes = transition
            .assignments
            .iter()
            .map(|(var, value)| format!("do {} = {}", net.vars[*var].name, net.expr_text(value)));
        let resets =
            transition.resets.iter().map(|&other| format!("do reset {}", net.transitions[other].name));
        let caption =
            few(timing(net, &transition.timing).into_iter().chain(conditions).chain(changes).chain(resets));
        let shape =
            if let Timing::Timed { .. } = transition.timing { Shape::Timed } else { Shape::Immediate };
        self.add_named(
            &transition.name,
            Node { shape, caption, emits: few(emissions(net, transition)), ..Node::default() },
        );
    }
}

fn timing(net: &Net, timing: &Timing) -> Vec<String> {
    let lines = match timing {
        Timing::Timed { delay, race } => {
            [Some(net.law_text(delay)), (*race == Race::Age).then(|| "race age".to_owned())]
        }
        Timing::Immediate { weight, priority } => [
            (weight.as_number() != Some(1.0)).then(|| format!("weight {}", net.expr_text(weight))),
            (*priority != 0).then(|| format!("priority {priority}")),
        ],
        Timing::On(symbol) => [Some(format!("on {}", net.symbols[*symbol].name)), None],
    };
    lines.into_iter().flatten().collect()
}

fn emissions(net: &Net, transition: &Transition) -> impl Iterator<Item = String> {
    transition.emissions.iter().filter_map(|emission| {
        let name = &net.symbols[emission.symbol?].name;
        Some(if transition.emissions.len() > 1 {
            format!("{name}: {}", net.expr_text(&emission.probability))
        } else {
            name.to_string()
        })
    })
}

/// For places and then transitions, the order in which tokens could first reach them. Places get odd columns.
fn columns(net: &Net) -> Vec<usize> {
    let mut places: Vec<Option<usize>> = vec![None; net.places.len()];
    let mut transitions: Vec<Option<usize>> = vec![None; net.transitions.len()];
    net.initially_marked().for_each(|place| places[place] = Some(1));
    loop {
        let after_inputs = |one: &Transition| {
            one.inputs().try_fold(0, |column: usize, place| Some(column.max(places[place]? + 1)))
        };
        let waiting = net.transitions.iter().enumerate().filter(|(id, _)| transitions[*id].is_none());
        match waiting.filter_map(|(id, one)| Some((after_inputs(one)?, id))).min() {
            Some((column, id)) => {
                transitions[id] = Some(column);
                net.transitions[id].outputs().for_each(|place| _ = places[place].get_or_insert(column + 1));
            }
            None => match places.iter_mut().find(|column| column.is_none()) {
                Some(unreached) => *unreached = Some(1),
                None => break,
            },
        }
    }
    // A resource that is there from the start stands just before its first user.
    for place in net.initially_marked() {
        let users =
            net.transitions.iter().zip(&transitions).filter(|(one, _)| one.inputs().any(|it| it == place));
        places[place] = users.filter_map(|(_, column)| column.map(|column| column - 1)).min().or(Some(1));
    }
    places.into_iter().chain(transitions).flatten().collect()
}
