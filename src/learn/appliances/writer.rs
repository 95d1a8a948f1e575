//! The text of a household's model.

use super::circuit::{Circuit, Exit, Level, UNSEEN_STEP_ERROR};
use super::meter::Meter;
use super::readings::Readings;
use super::sheet::Sheet;
use super::stays::Stay;
use crate::draft::{Names, comment, formatted, number, string};

pub fn write(sheet: &Sheet, readings: &Readings, circuits: &[Circuit], meter: &Meter) -> String {
    let mut names = Names::for_log();
    let total = names.like(&sheet.total);
    let headers = sheet.circuits.iter().map(String::as_str).chain(["unmetered"]);
    let instances: Vec<String> = headers.take(circuits.len()).map(|header| names.like(header)).collect();
    let mut parts = vec![
        heading(sheet, readings),
        sheet.time.unit_line(),
        sheet.log_block([format!("{total} = {}", string(&sheet.total))]),
        reading(&total, &instances, meter, readings.scale, &mut names),
    ];
    for (index, (circuit, instance)) in circuits.iter().zip(&instances).enumerate() {
        let about = match sheet.circuits.get(index) {
            Some(header) => format!("The column {}.", comment(&string(header))),
            None => "What the total has and no column does.".into(),
        };
        let (name, body) = (
            names.like(&format!("{instance}Circuit")),
            body(circuit, readings.scale, sheet.time.unit.is_some()),
        );
        parts.push(format!("/// {about}\ncomponent {name}() {{\n{body}\n}}\ninstance {instance} = {name}()"));
    }
    formatted(parts.join("\n\n") + "\n")
}

fn heading(sheet: &Sheet, readings: &Readings) -> String {
    let advice = if sheet.time.begins_late {
        "\n//! Its logs do not begin near time 0, so read them with `--start first`."
    } else {
        ""
    };
    format!(
        "//! A household, learned from {} rows.
//!
//! Each circuit hops between levels. It has a `power`, from which its true power strays by a `spread`, and by a
//! `jitter` from row to row. If it has switched since the row before, it has made a `step`, give or take `step_sd`.{advice}",
        readings.rows
    )
}

/// The `observe` line, and all that it reads.
fn reading(column: &str, instances: &[String], meter: &Meter, scale: f64, names: &mut Names) -> String {
    let [noise, lag, lag_sd, circuits, total, step, blur, surplus, doubt, jitter, c] = [
        "noise", "lag", "lag_sd", "circuits", "total", "steps", "blur", "surplus", "doubt", "unrest",
        "circuit",
    ]
    .map(|name| names.like(name));
    let over = |term: String| format!("sum({term} for {c} in {circuits})");
    format!(
        "const {noise} = {}
/// The share of a step that its first row does not show yet, as the meter averages over the time between rows.
const {lag} = {}
const {lag_sd} = {}

let {circuits} = [\n{}\n]
let {total} = {} + {}
let {step} = {}
let {blur} = sqrt({noise} ^ 2 + {lag_sd} ^ 2 * {})
/// By how much the steps exceed the change of the levels.
let {surplus} = {step} - ({total} - previous({total}))
/// These two are variances.
let {doubt} = {}
let {jitter} = {noise} ^ 2 + {}

/// What the levels leave unexplained carries over from row to row, so a step says more than a level.
/// The wider laws are for busy rows, for loads that were never seen, and for faults of the meter.
observe {column} ~ normal({total} - {lag} * {step}, {blur})
  drift mixture {{
    normal({surplus}, sqrt({doubt} + {jitter})): 0.85,
    normal({surplus}, sqrt({doubt} + 10 * {jitter})): 0.148,
    normal({surplus}, sqrt({doubt} + 300 * {jitter})): 0.002,
    normal({surplus}, {}): 0.00001,
  }} keep 0.92",
        number(meter.noise),
        number(meter.lag),
        number(meter.lag_sd),
        instances.join(", "),
        over(format!("{c}.power")),
        amount(meter.offset, scale),
        over(format!("{c}.step")),
        over(format!("{c}.step ^ 2")),
        over(format!("1.6 * {c}.step_sd ^ 2 + 0.02 * {c}.spread ^ 2")),
        over(format!("{c}.jitter ^ 2")),
        number(scale),
    )
    .replace("+ -", "- ")
}

fn body(circuit: &Circuit, scale: f64, has_unit: bool) -> String {
    let levels = &circuit.levels;
    let by_level = |name: &str, value: fn(&Level) -> f64| match &levels[..] {
        [only] => format!("let {name} = {}", amount(value(only), scale)),
        _ => {
            let terms =
                levels.iter().map(|level| format!("{} * {}", amount(value(level), scale), place(level)));
            format!("let {name} = {}", terms.collect::<Vec<_>>().join(" + ").replace("+ -", "- "))
        }
    };
    let energy = match has_unit {
        true => "/// In Wh, if the power is in W.\nsensor energy = integral(power) / 1 h",
        false => "sensor energy = integral(power)",
    };
    let lets = [
        by_level("power", |level| level.power),
        by_level("spread", |level| level.sd),
        by_level("jitter", |level| level.jitter),
    ];
    if levels.len() == 1 {
        return format!("{}\nlet step = 0\nlet step_sd = 0\n{energy}", lets.join("\n"));
    }
    let places: Vec<String> = levels.iter().map(place).collect();
    let start = choice(levels.iter().map(|level| (level.share, place(level), number(level.share))));
    let transitions: Vec<String> =
        levels.iter().map(|level| transition(level, levels) + &patience(level)).collect();
    format!(
        "place {}\ninitial {start}\n{}\n{energy}\n\n{}\n\n{}",
        places.join(", "),
        lets.join("\n"),
        transitions.join("\n"),
        steps(levels)
    )
}

/// A place that is marked once a stay is long.
fn patience(level: &Level) -> String {
    let (own, Some(time)) = (place(level), level.patience) else { return String::new() };
    format!(
        "
place long_{own}
transition linger_{own}: none -> long_{own} after fixed({}) when {own} and not long_{own}
transition forget_{own}: long_{own} -> none immediate when not {own}",
        number(time)
    )
}

fn transition(level: &Level, levels: &[Level]) -> String {
    let from = place(level);
    let target = |exit: &Exit| {
        let [short, long] = exit.chances.map(chance);
        let text = if level.patience.is_some() {
            format!("case {{ long_{from} => {long}, else => {short} }}")
        } else {
            short
        };
        (exit.chances[0], place(&levels[exit.to]), text)
    };
    let targets = choice(level.exits.iter().map(target));
    let head = format!("transition leave_{from}: {from} -> {targets}\n  after");
    match &level.stay {
        Some(Stay::Lognormals(parts)) => {
            let part = |part: &super::stays::Lognormal| {
                format!(
                    "lognormal(mean: {}, sd: {}): {},\n",
                    number(part.mean()),
                    number(part.sd()),
                    number(part.weight)
                )
            };
            format!("{head} mixture {{\n{}}}", parts.iter().map(part).collect::<String>())
        }
        Some(Stay::ByHour(means)) => {
            let points: Vec<String> =
                means.iter().enumerate().map(|(hour, &mean)| format!("{hour}: {}", number(mean))).collect();
            format!(
                "{head} exponential(mean: {from}_lasts(hour))\ntable {from}_lasts = {{\n{}\n}}",
                points.join(", ")
            )
        }
        None => String::new(),
    }
}

fn steps(levels: &[Level]) -> String {
    let arms = |value: fn((f64, f64)) -> f64| -> String {
        let exits = levels.iter().flat_map(|from| from.exits.iter().map(move |exit| (from, exit)));
        let arm = |(from, exit): (&Level, &Exit)| {
            Some(format!(
                "previous({}) and {} => {},\n",
                place(from),
                place(&levels[exit.to]),
                number(value(exit.step?))
            ))
        };
        exits.filter_map(arm).collect()
    };
    format!(
        "let step = case {{\n{}else => power - previous(power),\n}}
let step_sd = case {{\n{}power == previous(power) => 0,
else => sqrt(spread ^ 2 + previous(spread) ^ 2 + ({UNSEEN_STEP_ERROR} * step) ^ 2),\n}}",
        arms(|step| step.0),
        arms(|step| step.1),
    )
}

/// Takes a weight, a place and its chance for each. The heaviest gets `else`, and so what rounding leaves over.
fn choice(options: impl Iterator<Item = (f64, String, String)>) -> String {
    let mut options: Vec<_> = options.collect();
    options.sort_by(|a, b| b.0.total_cmp(&a.0));
    let Some(((_, heaviest, _), others)) = options.split_first() else { return "none".into() };
    let others: String = others.iter().map(|(_, place, chance)| format!("{place}: {chance}, ")).collect();
    if others.is_empty() { heaviest.clone() } else { format!("{{ {others}{heaviest}: else }}") }
}

/// A little less than the value, so that rounding cannot take a sum of chances past 1.
fn chance(value: f64) -> String {
    number(value * 0.994)
}

/// A power, without the digits that are lost beside the mean total.
fn amount(power: f64, scale: f64) -> String {
    let finest = 10_f64.powf((scale / 2000.0).log10().floor());
    number((power / finest).round() * finest + 0.0)
}

fn place(level: &Level) -> String {
    let plain = |level: usize| if level == 0 { "standby".into() } else { format!("on{level}") };
    let origin = level.kind.origin.map(|origin| format!("_from_{}", plain(origin)));
    plain(level.kind.level) + &origin.unwrap_or_default()
}
