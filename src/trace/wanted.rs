//! The columns that a model reads from a log.

use super::Options;
use super::error::{Fault, list, quote};
use crate::net::{InputSource, Net, SymbolSource, Transition};

/// A column that the model needs.
#[derive(Clone, Debug)]
pub struct Wanted {
    pub role: Role,
    /// Its name in the model.
    pub name: String,
    pub header: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    By,
    Label,
    Time,
    Symbol,
    /// The index among a row's measurements and inputs.
    Cell(usize),
    /// The index among the `where` lines.
    Condition(usize),
}

/// The columns to look for.
pub fn wanted(net: &Net, options: &Options) -> Result<Vec<Wanted>, Fault> {
    let mut wanted = columns(net, options.by.as_deref().or(net.layout.by.as_deref()), &options.headers);
    let label = |header: &String| Wanted { role: Role::Label, name: String::new(), header: header.clone() };
    let after_by = usize::from(wanted[0].role == Role::By);
    wanted.splice(after_by..after_by, options.labels.iter().map(label));
    let names = || wanted.iter().map(|column| &column.name).filter(|name| !name.is_empty());
    match options.headers.iter().find(|(renamed, _)| names().all(|name| name != renamed)) {
        Some((name, _)) => {
            Err(Fault::new(format!("`--column` names {}, which the model does not read", quote(name)))
                .help(format!("it reads {}", list(names().map(quote)))))
        }
        None => Ok(wanted),
    }
}

/// The columns of the model's logs, in the order of a table without a header.
pub fn columns(net: &Net, by: Option<&str>, renamed: &[(String, String)]) -> Vec<Wanted> {
    let (layout, mut columns) = (&net.layout, Vec::new());
    let mut add = |role, name: &str, default: Option<&str>| {
        let renamed = renamed.iter().chain(&layout.headers).find(|(renamed, _)| renamed == name);
        let header = renamed.map(|(_, header)| header.as_str()).or(default).unwrap_or(name).to_string();
        columns.push(Wanted { role, name: name.to_string(), header });
    };
    if by.is_some() {
        add(Role::By, "", by);
    }
    add(Role::Time, "time", layout.time.as_deref());
    match &layout.symbol {
        Some(SymbolSource::Header(header)) => add(Role::Symbol, "symbol", Some(header)),
        None if net.has_events() => add(Role::Symbol, "symbol", None),
        _ => {}
    }
    for (index, column) in net.columns.iter().enumerate() {
        add(Role::Cell(index), &column.name.text, None);
    }
    for (index, input) in net.inputs.iter().enumerate() {
        if let InputSource::Column(_) = input.source {
            add(Role::Cell(net.columns.len() + index), &input.name.text, None);
        }
    }
    for (index, condition) in layout.conditions.iter().enumerate() {
        add(Role::Condition(index), "", Some(&condition.header));
    }
    columns
}

/// Whether each symbol carries the column; `None` if it is observed on any row.
pub fn carriers(net: &Net, column: usize) -> Option<Vec<bool>> {
    let mut carriers = vec![false; net.symbols.len()];
    let measuring =
        net.transitions.iter().filter(|it| it.measurements.iter().any(|with| with.column == column));
    measuring.clone().next()?;
    measuring.flat_map(Transition::symbols).for_each(|symbol| carriers[symbol] = true);
    Some(carriers)
}
