//! Saying why no proxel gets past a row.

use super::{Pass, Plan, Proxel, Weight};
use crate::diagnostic::{Code, quoted_list};
use crate::engine::failure::{RESOLUTION_HELP, tie};
use crate::engine::{Failure, Impossible};
use crate::ir::{Fault, StateId};
use crate::net::{CellKind, Measurement, Net, SymbolId, TransitionId};
use crate::trace::Row;

/// The stage in which the last weight vanished.
#[derive(Clone, Copy, PartialEq)]
pub enum Obstacle {
    Silence,
    Event,
    Measurement,
}

impl<const N: usize, W: Weight> Pass<'_, '_, N, W> {
    /// The front must be the one that entered that stage.
    #[cold]
    pub fn explain(&mut self, obstacle: Obstacle, row: Row) -> Failure {
        const SHOWN: usize = 3;
        let states = self.likeliest_states();
        if let Err(fault) = states.iter().try_for_each(|&(state, _)| self.setting.expand(state)) {
            return fault.into();
        }
        let diagnosis = match (obstacle, row.symbol) {
            (Obstacle::Measurement, _) => Ok(self.unmeasurable(&self.setting.model.net().observations, row)),
            (Obstacle::Event, Some(symbol)) => self.unemittable(&states, symbol, row),
            _ => Ok(overdue()),
        };
        let could =
            states.iter().take(SHOWN).map(|&(state, chance)| self.describe_options(state, chance, row.time));
        match diagnosis {
            Ok((cause, help)) => {
                let proven = !(W::UNDERFLOWS || self.ledger.lossy);
                let mut hops = states.iter().flat_map(|&(state, _)| &self.setting.plan(state).hops);
                let may_lack_time = self.setting.resolution == 0.0 && hops.any(|hop| hop.emitted.is_none());
                Impossible {
                    cause,
                    help,
                    could: could.collect(),
                    proven,
                    may_lack_time,
                    ..Impossible::default()
                }
                .into()
            }
            Err(fault) => fault.into(),
        }
    }

    /// For an event that has a probability, or an infinite density, where a density is needed.
    pub fn needs_resolution(net: &Net, transition: TransitionId) -> Fault {
        let name = &net.transitions[transition].name;
        let message = format!("`{name}` has no finite density for firing at exactly this time");
        Fault::new(Code::Value, message).at(name.span).help(RESOLUTION_HELP)
    }

    fn likeliest_states(&self) -> Vec<(StateId, f64)> {
        let mut positions = foldhash::HashMap::default();
        let mut states: Vec<(StateId, f64)> = Vec::new();
        let proxels = &self.buffers.front.proxels;
        let scale = proxels.iter().fold(W::ZERO, |total, proxel| total + proxel.mass.full).recip();
        for Proxel { key, mass } in proxels {
            let position = *positions.entry(key.state()).or_insert_with(|| {
                states.push((key.state(), 0.0));
                states.len() - 1
            });
            states[position].1 += (mass.full * scale).to_f64();
        }
        states.sort_by(|a, b| b.1.total_cmp(&a.1));
        states
    }

    fn unemittable(
        &self,
        states: &[(StateId, f64)],
        symbol: SymbolId,
        row: Row,
    ) -> Result<(String, String), Fault> {
        let net = self.setting.model.net();
        let name = &net.symbols[symbol].name;
        let hops = states
            .iter()
            .map(|&(state, _)| self.setting.plan(state))
            .flat_map(|plan| plan.hops.iter().map(move |hop| (plan, hop)));
        let emitters: Vec<_> = hops
            .filter_map(|(plan, hop)| {
                Some((plan.clocks.get(hop.clock), hop.emitted.filter(|emitted| emitted.symbol == symbol)?))
            })
            .collect();
        let Some(&(_, first)) = emitters.first() else {
            let help = format!(
                "give `{name}` a probability above zero in a transition that is enabled here, or check the rows before"
            );
            return Ok((format!("nothing that is enabled can emit `{name}`"), help));
        };
        if emitters.iter().all(|&(_, emitted)| self.setting.ln_with(emitted, row) == Ok(f64::NEG_INFINITY)) {
            return Ok(self.unmeasurable(&net.transitions[first.transition].measurements, row));
        }
        let mut clocks = emitters.iter().filter_map(|(clock, _)| Some(clock.as_ref()?.0));
        if net.resolution.is_none() {
            let is_tie = self.present.rows > 0 && row.time == self.present.last_event;
            if let Some(clock) =
                clocks.find(|&clock| is_tie || !self.setting.law(clock).delay.atoms().is_empty())
            {
                return Err(if is_tie { tie() } else { Self::needs_resolution(net, clock) });
            }
        }
        let cause = format!("`{name}` comes too early or too late for the clocks that are running");
        Ok((cause, "use delays with a wider range, or declare the `resolution` of the stamps".into()))
    }

    fn unmeasurable(&self, measurements: &[Measurement], row: Row) -> (String, String) {
        let net = self.setting.model.net();
        let filled = measurements
            .iter()
            .map(|measured| measured.column)
            .filter(|&column| !row.measurements[column].is_nan());
        let cells = filled.map(|column| match (&net.columns[column], row.measurements[column]) {
            (column, value) if column.kind == CellKind::Symbol => {
                format!("{} = {}", column.name, net.symbols[value as usize].name)
            }
            (column, value) => format!("{} = {value}", column.name),
        });
        let cause = format!("no marking that the model can be in allows {}", quoted_list(cells, "with"));
        (cause, "give the measurement a law that allows for errors, or check the rows before".into())
    }

    fn describe_options(&self, state: StateId, chance: f64, time: f64) -> String {
        let (net, plan): (_, &Plan<N>) = (self.setting.model.net(), self.setting.plan(state));
        let heaviest = self.buffers.front.proxels.iter().filter(|proxel| proxel.key.state() == state);
        let heaviest =
            heaviest.reduce(|best, other| if other.mass.full.exceeds(best.mass.full) { other } else { best });
        let first_fired = |hop: &super::Hop<N>| {
            Some(self.setting.space.catalog().get(hop.label.moved()?).firings[0].transition)
        };
        let options = plan.hops.chunk_by(|a, b| first_fired(a) == first_fired(b)).filter_map(|hops| {
            let mut option = format!("`{}`", net.transitions[first_fired(&hops[0])?].name);
            if let Some(&(_, lane)) = plan.clocks.get(hops[0].clock) {
                let age = time - self.present.marks.get(heaviest?.key.get(lane)).at;
                option += &format!(" (running for {})", format!("{age:.3e}").parse().unwrap_or(age));
            }
            let symbols: std::collections::BTreeSet<_> =
                hops.iter().filter_map(|hop| Some(hop.emitted?.symbol)).collect();
            let names = quoted_list(symbols.iter().map(|&symbol| &net.symbols[symbol].name), "or");
            Some(if symbols.is_empty() {
                option + " could fire silently"
            } else {
                format!("{option} could emit {names}")
            })
        });
        let options = Some(options.collect::<Vec<_>>().join("; ")).filter(|text| !text.is_empty());
        let marking = self.setting.space.describe(state);
        format!(
            "in {marking} ({:.0}%): {}",
            100.0 * chance,
            options.as_deref().unwrap_or("nothing could fire")
        )
    }
}

fn overdue() -> (String, String) {
    let cause = "the model would have had to emit something before this row";
    (cause.into(), "use delays with a longer tail, or let some firings be `silent`".into())
}
