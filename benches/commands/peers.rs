//! Other tools on their own jobs. Times are shown only if the answers agree.
//!
//! `vss` is timed as a whole process, and a peer without the start of its interpreter and its imports.

use crate::stopwatch::{Run, Stopwatch, numbers};
use crate::{Options, file};

const SAMPLES: usize = 1_000_000;
const TANDEM_UNTIL: f64 = 20.0;

/// The two runs, and how far their answers are apart as a multiple of what is allowed.
type Race = Result<(Run, Run, f64), String>;

/// Whether all answers agreed.
pub fn race_all(options: &Options, stopwatch: &Stopwatch) -> bool {
    let python = options.python.as_str();
    let has_module = |module| stopwatch.run(python, &["-c", &format!("import {module}")], "").is_ok();
    let mut all_agree = true;
    let mut race = |label: &str, is_installed: &dyn Fn() -> bool, race: &dyn Fn() -> Race| {
        let label = format!("peers {label:<28}");
        if options.wants(&label) {
            let outcome = if is_installed() { race() } else { Err("not installed".into()) };
            all_agree &= !matches!(outcome, Ok((_, _, distance)) if !agrees(distance));
            println!("{label}{}", verdict(outcome));
        }
    };
    for (model, rows) in [("interrupted", 1000), ("scales", 100)] {
        race(&format!("plain {model}"), &|| true, &|| plain(stopwatch, model, rows));
    }
    race("msm clinic", &|| stopwatch.run("Rscript", &[], "-e library(msm)").is_ok(), &|| msm(stopwatch));
    for states in [4, 16, 64] {
        let has_hmmlearn = || has_module("hmmlearn");
        race(&format!("hmmlearn likelihood {states}"), &has_hmmlearn, &|| {
            likelihood(stopwatch, python, states)
        });
        race(&format!("hmmlearn viterbi {states}"), &has_hmmlearn, &|| viterbi(stopwatch, python, states));
    }
    race("storm tandem", &|| has_module("stormpy"), &|| storm(stopwatch, python));
    all_agree
}

fn agrees(distance: f64) -> bool {
    distance <= 1.0
}

fn verdict(race: Race) -> String {
    match race {
        Ok((own, peer, distance)) if agrees(distance) => format!(
            "vss {:7.3} s {:5.0} MB   peer {:7.3} s {:5.0} MB   {:.2} times as fast",
            own.seconds,
            own.megabytes,
            peer.seconds,
            peer.megabytes,
            peer.seconds / own.seconds
        ),
        Ok((_, _, distance)) => format!("THE ANSWERS DIFFER by {distance:.1} times what is allowed"),
        Err(why) => why,
    }
}

/// The proxel algorithm without pruning, as the tests have it.
fn plain(stopwatch: &Stopwatch, model: &str, rows: usize) -> Race {
    stopwatch.prepare(&format!("models/{model}.vss"), &format!("--events {rows}"))?;
    let own = stopwatch.vss("eval model.vss log.csv --format json");
    compare(own, "/log_likelihood", stopwatch.call("plain"), 1e-6)
}

fn msm(stopwatch: &Stopwatch) -> Race {
    stopwatch.prepare("models/clinic.vss", "--every 1 --until 8 --traces 5000")?;
    let own = stopwatch.vss("fit model.vss log.csv --format json");
    compare(own, "/log_likelihood", script(stopwatch, "Rscript", "msm.R", "log.csv"), 1e-2)
}

fn likelihood(stopwatch: &Stopwatch, python: &str, states: usize) -> Race {
    let setting = prepare_chain(stopwatch, states)?;
    let own = stopwatch.vss(&format!("eval model.vss log.csv {setting} --format json"));
    let peer = script(stopwatch, python, "hmm.py", &format!("likelihood {states} log.csv"));
    compare(own, "/log_likelihood", peer, 1e-9 * SAMPLES as f64)
}

/// `vss` finds the likeliest firings and hmmlearn the likeliest states at the rows, so a few rows may differ.
fn viterbi(stopwatch: &Stopwatch, python: &str, states: usize) -> Race {
    let setting = prepare_chain(stopwatch, states)?;
    let own = stopwatch.vss(&format!("decode model.vss log.csv {setting} --show state --format csv"));
    let peer = script(stopwatch, python, "hmm.py", &format!("viterbi {states} log.csv"));
    let (own, peer) = both(own, peer)?;
    let path = own.output.lines().skip(1).map(|line| line.rsplit(',').next().and_then(|it| it.parse().ok()));
    let alike = path.zip(numbers(&peer.output)).filter(|&(own, peer)| own == Some(peer)).count();
    Ok((own, peer, (1.0 - alike as f64 / SAMPLES as f64) / 0.01))
}

fn storm(stopwatch: &Stopwatch, python: &str) -> Race {
    stopwatch.fetch("peers/tandem.vss", "model.vss");
    stopwatch.fetch("peers/tandem.prism", "model.prism");
    let own = stopwatch
        .vss(&format!("predict model.vss --until {TANDEM_UNTIL} --every {TANDEM_UNTIL} --format json"));
    compare(
        own,
        "/rows/1/places/second",
        script(stopwatch, python, "storm.py", &format!("model.prism {TANDEM_UNTIL}")),
        1e-4,
    )
}

/// Gives the option that sets the number of states.
fn prepare_chain(stopwatch: &Stopwatch, states: usize) -> Result<String, String> {
    let setting = format!("--set states={states}");
    stopwatch.prepare("peers/chain.vss", &format!("{setting} --every 1 --until {SAMPLES}")).map(|_| setting)
}

fn script(stopwatch: &Stopwatch, interpreter: &str, name: &str, words: &str) -> Result<Run, String> {
    stopwatch.run(interpreter, &[&file(&format!("peers/{name}"))], words).map(Run::self_timed)
}

/// For answers that are one number. `field` is where `vss` puts it.
fn compare(own: Result<Run, String>, field: &str, peer: Result<Run, String>, allowed: f64) -> Race {
    let (own, peer) = both(own, peer)?;
    let distance = (own.json(field) - numbers(&peer.output)[0]).abs() / allowed;
    Ok((own, peer, distance))
}

fn both(own: Result<Run, String>, peer: Result<Run, String>) -> Result<(Run, Run), String> {
    let peer = peer.map_err(|why| format!("peer {why}"))?;
    Ok((own.map_err(|why| format!("vss {why}, peer {:.3} s", peer.seconds))?, peer))
}
