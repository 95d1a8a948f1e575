//! Each command on some examples and on models that no engine was tuned on, with a small log and one that is ten times as large.

use crate::stopwatch::{Run, Stopwatch};
use crate::{Options, library};
use std::collections::HashMap;

/// How far `predict` looks, in the model's unit.
pub const HORIZON: f64 = 10.0;

/// A model, its class, and the options of `simulate` that end in the size of the small log.
const CASES: [(&str, &str, &str, usize); 15] = [
    ("../examples/tester", "conversive", "--events", 100_000),
    ("../examples/rental", "conversive", "--events", 10_000),
    ("models/warehouse", "conversive", "--events", 200),
    ("models/eight_presses", "conversive", "--events", 2000),
    ("models/checkout", "conversive", "--events", 2000),
    ("models/interrupted", "conversive", "--events", 2000),
    ("models/scales", "conversive", "--events", 2000),
    ("../examples/maintenance", "silent", "--events", 200),
    ("models/channel", "silent", "--every 1 --until", 200),
    ("models/clinic", "silent", "--every 1 --until 8 --traces", 500),
    ("models/drill", "silent", "--events", 100),
    ("models/ferry", "silent", "--events", 100),
    ("../examples/solar", "hybrid", "--every 5 --until", 300),
    ("models/three_tanks", "hybrid", "--every 2 --until", 60),
    ("models/freezer", "hybrid", "--every 2 --until", 60),
];

/// A figure's size, way and command.
type Key = (&'static str, &'static str, &'static str);

pub fn measure_all(options: &Options, stopwatch: &Stopwatch) {
    let mut has_header = false;
    for (path, class, simulation, small) in CASES {
        let model = path.rsplit('/').next().unwrap_or(path);
        stopwatch.fetch(&format!("{path}.vss"), "model.vss");
        stopwatch.fetch(&format!("{path}.vss"), "twin.vss");
        let has_params = stopwatch.read("model.vss").contains("\nparam ");
        let mut seconds: HashMap<Key, Option<f64>> = HashMap::new();
        for (size, amount) in [("small", small), ("large", 10 * small)] {
            let simulation = format!("{simulation} {amount}");
            let binary = commands(&simulation).map(|(name, words)| ("binary", name, Some(words)));
            for (way, name, words) in
                binary.into_iter().chain(library::CALLS.map(|name| ("library", name, None)))
            {
                let label = format!("{model:<14}{class:<11}{size:<6}{way:<8}{name:<9}");
                if !options.wants(&label)
                    || (name == "fit" && !has_params)
                    || seconds.get(&("small", way, name)) == Some(&None)
                {
                    continue;
                }
                if !std::mem::replace(&mut has_header, true) {
                    println!("{:48}  seconds     CPU      MB  x eval x small", "");
                }
                stopwatch.vss(&format!("simulate model.vss {simulation} -o log.csv")).expect("a log");
                let run = words.map_or_else(|| stopwatch.call(name), |words| stopwatch.vss(&words));
                seconds.insert((size, way, name), run.as_ref().ok().map(|run| run.seconds));
                println!(
                    "{label}{}",
                    run.map_or_else(|why| why, |run| figures(&run, (size, way, name), &seconds))
                );
            }
        }
    }
}

fn commands(simulation: &str) -> [(&'static str, String); 11] {
    let one_trace = simulation.split(" --traces").next().unwrap_or_default();
    let line = |name, rest: &str| (name, format!("{name} model.vss {rest}"));
    [
        line("eval", "log.csv --format json"),
        line("decode", "log.csv --format csv"),
        line("smooth", "log.csv --format csv"),
        line("filter", "log.csv --format csv"),
        line("run", "log.csv"),
        line("predict", &format!("log.csv --until +{HORIZON}")),
        line("compare", "twin.vss --trace log.csv"),
        line("fit", "log.csv"),
        line("assess", &format!("{one_trace} --runs 4")),
        line("simulate", simulation),
        line("check", ""),
    ]
}

/// With the ratios to `eval` and to the small log, and for `eval` the cost of a link between two proxels.
fn figures(run: &Run, (size, way, name): Key, seconds: &HashMap<Key, Option<f64>>) -> String {
    let ratio = |other: Key| match seconds.get(&other) {
        Some(Some(base)) if other != (size, way, name) => format!("{:.1}", run.seconds / base),
        _ => String::new(),
    };
    let (to_eval, to_small) = (ratio((size, way, "eval")), ratio(("small", way, name)));
    let link = match (size, way, name) {
        ("large", "binary", "eval") => {
            format!("  {:.0} ns a link", 1e9 * run.cpu_seconds.max(run.seconds) / run.json("/work"))
        }
        _ => String::new(),
    };
    format!("{:9.3}{:8.2}{:8.0}{to_eval:>8}{to_small:>8}{link}", run.seconds, run.cpu_seconds, run.megabytes)
}
