//! Three figures that the table of commands does not show: the second core, simulation, and live filtering.

use crate::Options;
use crate::stopwatch::{Stopwatch, VSS};
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::time::Instant;

type Figure = Result<String, String>;

pub fn measure_all(options: &Options, stopwatch: &Stopwatch) {
    let show = |label: &str, measure: &dyn Fn() -> Figure| {
        let label = format!("{label:<34}");
        if options.wants(&label) {
            println!("{label}{}", measure().unwrap_or_else(|why| why));
        }
    };
    let many = [
        ("../examples/tester.vss", "eval", "--events 10000 --traces 400"),
        ("../examples/rental.vss", "run", "--events 1000 --traces 100"),
        ("../examples/maintenance.vss", "eval", "--events 100 --traces 50"),
        ("models/clinic.vss", "fit", "--every 1 --until 8 --traces 20000"),
        ("models/freezer.vss", "eval", "--every 2 --until 60 --traces 20"),
    ];
    for (model, command, simulation) in many {
        let name = model.trim_end_matches(".vss").rsplit('/').next().unwrap_or(model);
        show(&format!("cores {name} {command}"), &|| cores(stopwatch, model, command, simulation));
    }
    show("firings rental simulate", &|| firings(stopwatch));
    show("latency tester filter", &|| latency(stopwatch));
}

fn cores(stopwatch: &Stopwatch, model: &str, command: &str, simulation: &str) -> Figure {
    stopwatch.prepare(model, simulation)?;
    let by = if model.contains("clinic") { "patient" } else { "id" };
    let seconds = |jobs| {
        Ok::<_, String>(
            stopwatch.vss(&format!("{command} model.vss log.csv --by {by} --jobs {jobs}"))?.seconds,
        )
    };
    let (one, two) = (seconds(1)?, seconds(2)?);
    Ok(format!("one core {one:.2} s, two {two:.2} s: {:.2} times as fast", one / two))
}

/// The same seed gives the same path, so a second run can count its firings.
fn firings(stopwatch: &Stopwatch) -> Figure {
    stopwatch.fetch("../examples/rental.vss", "model.vss");
    let simulation = "simulate model.vss --events 2000000";
    let seconds = stopwatch.vss(simulation)?.seconds;
    stopwatch.vss(&format!("{simulation} --truth truth.csv"))?;
    let count = stopwatch.read("truth.csv").lines().count() - 1;
    Ok(format!("{:.1} million a second, with the log written", count as f64 / seconds / 1e6))
}

/// From writing a row into a pipe until its line has come back.
fn latency(stopwatch: &Stopwatch) -> Figure {
    stopwatch.prepare("../examples/tester.vss", "--events 20000")?;
    let mut command = Command::new(VSS);
    command.args(["filter", &crate::file("../examples/tester.vss"), "-", "--format", "json"]);
    let mut filter = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("vss was built");
    let (mut rows, answers) = (filter.stdin.take().expect("a pipe"), filter.stdout.take().expect("a pipe"));
    let (log, mut answers, mut waits) =
        (stopwatch.read("log.csv"), BufReader::new(answers).lines(), Vec::new());
    for (index, line) in log.split_inclusive('\n').enumerate() {
        let start = Instant::now();
        rows.write_all(line.as_bytes()).expect("vss takes a row");
        if index > 0 {
            answers.next().and_then(Result::ok).expect("vss answers each row");
            waits.push(start.elapsed().as_secs_f64() * 1e6);
        }
    }
    drop(rows);
    filter.wait().expect("vss has run");
    waits.sort_by(f64::total_cmp);
    Ok(format!("median {:.0} µs, 99% within {:.0} µs", waits[waits.len() / 2], waits[waits.len() * 99 / 100]))
}
