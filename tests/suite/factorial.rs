//! The engine for many parts against the exact engines, closed forms, enumeration and simulation.

use crate::engines::{analyst, assert_close, assert_honest, log, model, simulate};
use std::f64::consts::TAU;
use vss::analysis::{Analyst, Failure, Settings};
use vss::ir::Model;
use vss::simulate::Plan;
use vss::trace::{Opening, Trace};

fn readings(count: usize, every: f64) -> Plan<'static> {
    Plan { events: Some(count), every: Some(every), ..Plan::default() }
}

/// The model twice: for the other engines, and with a drift too small to matter.
fn both_ways(text: &str) -> [Model; 2] {
    let models = [text, &format!("{text} drift normal(0, 1e-9)")].map(model);
    assert!(models[0].factors().is_none() && models[1].factors().is_some());
    models
}

fn assert_agree(text: &str, trace: impl Fn(&Model) -> Trace) {
    let [plain, factorial] = both_ways(text);
    let trace = trace(&plain);
    let [wanted, got] = [&plain, &factorial].map(|model| analyst(model).smooth(&trace, None).unwrap());
    let (likelihood, rows) = (wanted.evaluation.log_likelihood, trace.rows.len());
    assert_close(
        got.evaluation.log_likelihood,
        likelihood,
        3.0 * (got.evaluation.error + wanted.evaluation.error),
    );
    assert_close(got.evaluation.log_likelihood, likelihood, 4e-3 * rows as f64);
    for line in 0..rows {
        got.places(line)
            .iter()
            .zip(wanted.places(line))
            .for_each(|(&got, &wanted)| assert_close(got, wanted, 0.03));
    }
    let [wanted, got] = [&plain, &factorial].map(|model| analyst(model).sense(&trace).unwrap().readings);
    for (got, wanted) in got.iter().zip(&wanted) {
        assert_close(got.mean, wanted.mean, 0.1 * wanted.sd + 0.01);
        assert_close(got.sd, wanted.sd, 0.15 * wanted.sd + 0.01);
    }
}

#[test]
fn exponential_parts_give_the_exact_answer() {
    let text = "use std.energy
        instance a = Appliance(draws: 1, on_time: exponential(mean: 4), off_time: exponential(mean: 7))
        instance b = Appliance(draws: 2, on_time: exponential(mean: 9), off_time: exponential(mean: 3))
        place low, middle, high, done
        initial { low: 0.3, high: else }
        transition rise: low -> { middle: 0.6, high: else } after exponential(mean: 5)
        transition fall: high -> low + done after exponential(mean: 6)
        transition pass: middle -> high immediate
        sensor on = duration(a.on and high)
        sensor starts = count(b.switch_on, pass)
        sensor falls = final(done)
        observe meter ~ normal(a.power + b.power * (1 + high), 0.5 + 0.2 * max(a.on, b.on))";
    assert_agree(text, |model| simulate(model, readings(30, 1.0), 1).0);
}

#[test]
fn aging_parts_agree_with_the_grid() {
    let text = "place idle = 1, busy, worn, cold = 1, warm
        transition begin: idle -> busy after uniform(2, 6)
        transition end: busy -> idle after weibull(scale: 4, shape: 3)
        transition wear after normal(9, 2) race age when busy and not worn
        transition heat: cold -> warm after fixed(4)
        transition cool: warm -> cold after lognormal(mean: 3, sd: 1)
        initial age heat = 1.5
        sensor working = duration(busy)
        sensor wears = count(wear)
        observe meter ~ normal(2 * busy + warm, 0.4)";
    assert_agree(text, |model| simulate(model, readings(14, 1.0), 2).0);
}

#[test]
fn inputs_interventions_and_uneven_rows_agree() {
    let text = "symbol Service  input load: real  place up = 1, down, dry = 1, wet
        transition fail: up -> down after exponential(rate: 0.1 * load)
        transition mend: down -> up on Service
        transition flood: dry -> wet immediate when load > 2.5
        transition drain: wet -> dry after exponential(mean: 2) when load < 2.5
        sensor lost = duration(down)
        observe lamp ~ bernoulli(0.1 + 0.7 * wet)
        observe meter ~ normal(load * up + wet, 0.6)";
    let rows = "time,symbol,load,meter,lamp\n0.7,,1,1.2,0\n1.9,,,0.1,\n3.2,,3,1.4,1\n3.2,Service,,3.9,\n4,,,,1\n\
                6.55,,2,3.1,\n7,,,2.2,0\n9.3,Service,,,\n10,,1,0.2,0\n";
    assert_agree(text, |model| log(model, rows));
}

#[test]
fn a_steady_start_agrees() {
    let text = "use std.energy  initial steady
        instance a = Appliance(draws: 1, on_time: uniform(2, 5), off_time: normal(6, 1))
        instance b = Appliance(draws: 2, on_time: exponential(mean: 9), off_time: exponential(mean: 3))
        observe meter ~ normal(a.power + b.power, 0.5)";
    assert_agree(text, |model| simulate(model, readings(12, 1.0), 3).0);
}

/// One step of a Kalman filter: the density of a reading that misses its centre by this much.
fn kalman(offset: &mut (f64, f64), miss: f64, noise: f64, step: (f64, f64), keep: f64) -> f64 {
    let (mean, variance) = (keep * offset.0 + step.0, keep * keep * offset.1 + step.1 * step.1);
    let total = variance + noise * noise;
    *offset = (mean + variance / total * (miss - mean), variance * noise * noise / total);
    (-0.5 * (miss - mean).powi(2) / total).exp() / (TAU * total).sqrt()
}

#[test]
fn a_drift_alone_is_a_kalman_filter() {
    let model = model("observe meter ~ normal(5, 0.3) drift normal(0.1, 0.5) keep 0.8");
    let (trace, mut offset) = (simulate(&model, readings(2000, 1.0), 4).0, (0.0, 0.0));
    let cells = || trace.rows.iter().map(|row| row.measurements[0] - 5.0);
    let wanted: f64 = cells().map(|miss| kalman(&mut offset, miss, 0.3, (0.1, 0.5), 0.8).ln()).sum();
    assert_close(analyst(&model).evaluate(&trace).unwrap().log_likelihood, wanted, 1e-8);

    let mean = cells().sum::<f64>() / 2000.0;
    assert_close(mean, 0.1 / 0.2, 0.2);
    assert_close(cells().map(|miss| (miss - mean).powi(2)).sum::<f64>() / 2000.0, 0.25 / 0.36 + 0.09, 0.15);
}

#[test]
fn steps_and_drift_agree_with_every_path_weighed_alone() {
    const ROWS: usize = 12;
    let model = model(
        "place off = 1, on
        transition start: off -> on after exponential(rate: 0.2)
        transition stop: on -> off after exponential(rate: 0.3)
        let step = on - previous(on)
        observe meter ~ normal(3 * on - step, 0.3 + 0.5 * abs(step))
          drift normal(0.4 * step, case { previous(off) and on => 0.6, else => 0.2 }) keep 0.9",
    );
    let trace = simulate(&model, readings(ROWS, 1.0), 5).0;
    let switches = [0.4, 0.6].map(|share| share * (1.0 - (-0.5_f64).exp()));
    let weigh = |path: usize| {
        let (mut before, mut offset, mut weight) = (0, (0.0, 0.0), 1.0);
        for (index, row) in trace.rows.iter().enumerate() {
            let on = path >> index & 1;
            let step = on as f64 - before as f64;
            let (miss, sd) =
                (row.measurements[0] - 3.0 * on as f64 + step, if step > 0.0 { 0.6 } else { 0.2 });
            weight *= if on == before { 1.0 - switches[before] } else { switches[before] };
            weight *= kalman(&mut offset, miss, 0.3 + 0.5 * step.abs(), (0.4 * step, sd), 0.9);
            before = on;
        }
        weight
    };
    let wanted = (0..1 << ROWS).map(weigh).sum::<f64>().ln();
    assert_honest(analyst(&model).evaluate(&trace).unwrap(), wanted, 2e-3 * ROWS as f64);
    // Stops between the rows must not count as readings.
    assert_honest(analyst(&model).smooth(&trace, Some(0.3)).unwrap().evaluation, wanted, 2e-3 * ROWS as f64);
}

#[test]
fn twenty_alike_parts_agree_with_their_count() {
    let apart = model(
        "place off[20] = 1, on[20]
        for i in 0..20 {
          transition start[i]: off[i] -> on[i] after exponential(rate: 0.02)
          transition stop[i]: on[i] -> off[i] after exponential(rate: 0.04)
        }
        observe meter ~ student_t(df: 5, location: sum(on), scale: 0.4)",
    );
    let counted = model(
        "place off = 20, on
        transition start: off -> on after exponential(rate: 0.02 * off)
        transition stop: on -> off after exponential(rate: 0.04 * on)
        observe meter ~ student_t(df: 5, location: on, scale: 0.4)",
    );
    assert!(apart.factors().is_some());
    let trace = simulate(&counted, readings(150, 1.0), 6).0;
    let wanted = analyst(&counted).evaluate(&trace).unwrap().log_likelihood;
    assert_honest(analyst(&apart).evaluate(&trace).unwrap(), wanted, 1.5);
}

fn many_appliances(count: usize) -> Model {
    model(&format!(
        "place off[{count}], on[{count}]
        for i in 0..{count} {{
          initial {{ on[i]: 0.2, off[i]: else }}
          transition start[i]: off[i] -> on[i] after gamma(shape: 3, scale: 30 + i)
          transition stop[i]: on[i] -> off[i] after gamma(shape: 6, scale: 4)
        }}
        observe meter ~ normal(sum(50 * 1.16 ^ i * on[i] for i in 0..{count}), 1)
          drift mixture {{ normal(0, 1): 0.999, normal(0, 100): 0.001 }} keep 0.95"
    ))
}

#[test]
fn twenty_five_appliances_are_told_apart_from_an_unknown_start() {
    let model = many_appliances(25);
    let (trace, truth) = simulate(&model, readings(500, 1.0), 7);
    let decoding = analyst(&model).decode(&trace, 1).unwrap();
    let is_found = |true_one: &&vss::simulate::Firing| {
        let mut firings = decoding.paths[0].firings.iter();
        firings
            .any(|found| found.transition == true_one.transition && (found.time - true_one.time).abs() <= 0.5)
    };
    let found = truth.firings.iter().filter(is_found).count();
    assert!(found as f64 > 0.9 * truth.firings.len() as f64, "{found} of {}", truth.firings.len());
    assert!(decoding.paths[0].log_density < decoding.evaluation.log_likelihood && !decoding.proven);
}

#[test]
fn filtering_ends_where_smoothing_does_and_analysts_forget() {
    let model = many_appliances(6);
    let (trace, other) = (simulate(&model, readings(40, 1.0), 8).0, simulate(&model, readings(9, 2.5), 9).0);
    let (smoothed, mut filter) =
        (analyst(&model).smooth(&trace, None).unwrap(), analyst(&model).filter(Opening::AtZero));
    let filtered = trace.rows.iter().map(|row| filter.push(row).unwrap()).collect::<Vec<_>>();
    filtered[39].places(0).iter().zip(smoothed.places(39)).for_each(|(&a, &b)| assert_close(a, b, 0.05));

    let mut used = analyst(&model);
    used.decode(&other, 2).unwrap();
    assert_eq!(used.evaluate(&trace).unwrap(), analyst(&model).evaluate(&trace).unwrap());
}

#[test]
fn a_tight_memory_limit_trims_the_history_further() {
    let model = many_appliances(8);
    let (trace, settings) = (
        simulate(&model, readings(600, 1.0), 10).0,
        Settings { max_memory: 16 << 20, ..Settings::default() },
    );
    let paths = [Analyst::new(&model, &settings), analyst(&model)]
        .map(|mut it| it.decode(&trace, 1).unwrap().paths.remove(0));
    assert_close(paths[0].firings.len() as f64, paths[1].firings.len() as f64, 4.0);
}

#[test]
fn a_reading_that_nothing_explains_is_impossible() {
    let model = model(
        "place off = 1, on  transition start: off -> on after exponential(rate: 1)
        observe meter ~ uniform(previous(on), on + 1)",
    );
    let failure = analyst(&model).evaluate(&log(&model, "time,meter\n1,1.5\n2,0.5\n")).unwrap_err();
    assert!(matches!(failure, Failure::Impossible(impossible) if impossible.row == 1));
}

#[test]
fn drift_and_previous_say_where_they_cannot_stand() {
    let net = "place a = 1  symbol S  transition t: a -> none after exponential(rate: 1)";
    for (rest, says) in [
        ("when previous(a) > 0", "as only an `observe` can"),
        ("observe y ~ normal(previous(now), 1)", "`previous` can look back at places"),
        ("observe y ~ poisson(a + 1) drift normal(0, 1)", "must be `normal`"),
        ("observe y ~ normal(a, 1) drift uniform(0, 1)", "a drift's step must be"),
        ("observe y ~ normal(a, 1) drift normal(0, 1) keep 2", "the share that a drift keeps"),
        ("observe y ~ normal(a, 1) drift normal(0, 1) keep a", "`keep` can read consts and params"),
        ("emit S  observe y ~ normal(a, 1) drift normal(0, 1)", "emits no symbols"),
    ] {
        let outcome =
            crate::command::Folder::new().write("m.vss", &format!("{net} {rest}")).run("check m.vss");
        assert!(outcome.status == 1 && outcome.to_string().contains(says), "{rest}\n{outcome}");
    }
}

#[test]
fn a_drift_is_fitted() {
    let text = "param kept: probability = 0.8  param step: positive = 0.5
        observe meter ~ normal(5, 0.3) drift normal(0, step) keep kept";
    let folder = crate::command::Folder::new();
    folder.write("m.vss", text).output("simulate m.vss --events 400 --every 1 -o log.csv");
    let params = &folder.json("fit m.vss log.csv --set kept=0.4 --set step=1.5 --restarts 0")["params"];
    for (name, truth) in [("kept", 0.8), ("step", 0.5)] {
        let [value, error] = ["value", "se"].map(|field| params[name][field].as_f64().unwrap());
        assert!((value - truth).abs() < 3.0 * error && error < 0.06, "{params}");
    }
}

#[test]
fn busy_parts_and_their_future_agree_with_their_exponential_twins() {
    let [aging, exact] = ["gamma(shape: 1.0000001, rate: 0.5)", "exponential(rate: 0.5)"].map(|wait| {
        model(&format!(
            "place off[5] = 1, on[5]
            for i in 0..5 {{
              transition start[i]: off[i] -> on[i] after {wait}
              transition stop[i]: on[i] -> off[i] after exponential(rate: 1)
            }}
            observe meter ~ normal(sum(on), 0.3)
            sensor starts = count(start[0])
            sensor running = duration(on[0])"
        ))
    });
    assert!(aging.is_vast() && exact.factors().is_none());
    let trace = simulate(&exact, readings(6, 1.0), 11).0;
    let [got, wanted] = [&aging, &exact].map(|model| analyst(model).sense(&trace).unwrap());
    assert_honest(got.evaluation, wanted.evaluation.log_likelihood, 0.1);
    let future = [&aging, &exact].map(|model| analyst(model).predict(&trace, 12.0, None).unwrap().readings);
    for (got, wanted) in got.readings.iter().zip(&wanted.readings).chain(future[0].iter().zip(&future[1])) {
        assert_close(got.mean, wanted.mean, 0.1 * wanted.sd);
    }
}
