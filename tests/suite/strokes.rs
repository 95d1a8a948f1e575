//! Strokes: their resampling, the models that are learned from them, and the pass that scores those.

use crate::command::Folder;
use crate::engines::{analyst, assert_close, events, log, model, simulate};
use rand::RngExt;
use std::f64::consts::TAU;
use std::fmt::Write;
use vss::law::Random;
use vss::net::Feature;
use vss::trace::Row;

/// For each piece, the time at which it ends and its own features.
fn pieces(lines: &str, table: &str) -> Vec<Vec<f64>> {
    let columns: String =
        Feature::all(2).map(|it| format!("observe {} ~ normal(0, 1)\n", it.name())).collect();
    let trace = log(
        &model(&format!("{columns} log {{ stroke \"x\", \"y\" {lines} }}")),
        &format!("time,x,y\n{table}"),
    );
    trace.rows.iter().skip(1).map(|row| [&[row.time], &row.measurements[..7]].concat()).collect()
}

#[track_caller]
fn assert_all_close(got: &[f64], wanted: &[f64], within: f64) {
    assert_eq!(got.len(), wanted.len());
    got.iter().zip(wanted).for_each(|(got, wanted)| assert_close(*got, *wanted, within));
}

fn column(pieces: &[Vec<f64>], index: usize) -> Vec<f64> {
    pieces.iter().map(|piece| piece[index]).collect()
}

#[test]
fn pieces_have_equal_lengths_or_equal_shares_of_length_and_time() {
    let corner = "100,0,0\n102,4,0\n110,4,4\n";
    let (quick, slow, ln_2) = (0.5_f64.ln(), 2.0_f64.ln(), 2.0_f64.ln());
    let wanted = [
        [1.0, 2.0, 0.0, 2.0, 0.0, quick, quick, -ln_2],
        [2.0, 4.0, 0.0, 2.0, 0.0, quick, quick, -ln_2],
        [6.0, 4.0, 2.0, 0.0, 2.0, slow, slow, ln_2],
        [10.0, 4.0, 4.0, 0.0, 2.0, slow, slow, ln_2],
    ];
    assert_all_close(&pieces("resample 4", corner).concat(), &wanted.concat(), 0.002);
    assert_all_close(&column(&pieces("resample 4 timing 1", corner), 0), &[2.5, 5.0, 7.5, 10.0], 1e-12);
    // The corner lies at (0.5 + 0.2) / 2 of the way.
    assert_close(pieces("resample 2 timing 0.5", corner)[0][0], 2.0 + 8.0 * 0.15 / 0.65, 1e-12);
}

#[test]
fn the_overall_pace_is_measured_once() {
    let model = model("observe overall_pace ~ normal(0, 1) log { stroke \"x\", \"y\" resample 4 }");
    let rows = log(&model, "time,x,y\n100,0,0\n102,4,0\n110,4,4\n").rows;
    assert_eq!(rows.iter().position(|row| !row.measurements[0].is_nan()), Some(4));
    assert_close(rows.get(4).measurements[0], 1.25_f64.ln(), 1e-12);
}

#[test]
fn pauses_are_shortened_and_tied_stamps_spread() {
    let paused = "0,0,0\n1,1,0\n2,2,0\n50,3,0\n";
    assert_all_close(&column(&pieces("resample 3 pauses 3", paused), 0), &[1.0, 2.0, 5.0], 1e-9);
    let tied = "0,0,0\n0,1,0\n2,2,0\n2,3,0\n";
    assert_all_close(&column(&pieces("resample 3", tied), 0), &[1.0, 2.0, 3.0], 1e-9);
}

#[test]
fn place_size_and_sampling_rate_do_not_matter() {
    for seed in 0..50 {
        let mut random = Random::new(seed, 0);
        let mut draw =
            |time: usize| [time as f64 + random.random_range(0.0..0.9), random.random(), random.random()];
        let coarse: Vec<[f64; 3]> = (0..8).map(&mut draw).collect();
        let halves =
            coarse.windows(2).flat_map(|it| [std::array::from_fn(|i| (it[0][i] + it[1][i]) / 2.0), it[1]]);
        let moved =
            [coarse[0]].into_iter().chain(halves).map(|[t, x, y]| [t + 1e3, 7.0 * x - 40.0, 7.0 * y + 3.0]);
        let [one, other] = [coarse.clone(), moved.collect()].map(|samples| {
            let table: String = samples.iter().map(|[t, x, y]| format!("{t},{x},{y}\n")).collect();
            pieces("resample 12 timing 0.3 normalise position, size", &table)
        });
        for (one, mut other) in one.into_iter().zip(other) {
            other[6] += 7.0_f64.ln();
            assert_all_close(&one, &other, 1e-8);
        }
    }
}

#[test]
fn wrong_stroke_lines_are_named() {
    let cases = [
        ("log { resample 4 }", "which columns hold the stroke"),
        ("log { stroke \"x\", \"y\" }", "into how many pieces"),
        ("log { stroke \"x\" resample 4 }", "two or three coordinates"),
        ("log { stroke \"x\", \"y\" resample 1e9 }", "2 to 10000 pieces"),
        ("log { stroke \"x\", \"y\" resample 4 timing 2 }", "`timing`"),
        ("log { stroke \"x\", \"y\" resample 4 resample 5 }", "the log's `resample`"),
        ("log { stroke \"x\", \"y\" resample 4 normalise angle }", "`angle` cannot be normalised"),
        ("log { stroke \"x\", \"y\" resample 4 typical -3 spread 0 }", "`spread`"),
        ("observe dz ~ normal(0, 1) log { stroke \"x\", \"y\" resample 4 }", "`dz` is not one of"),
        ("symbol A transition t after fixed(1) emit A log { stroke \"x\", \"y\" resample 4 }", "which event"),
    ];
    for (text, cause) in cases {
        let errors = vss::check::from_text(text).unwrap_err();
        assert!(errors.contains(cause), "{errors}");
    }
    model(
        "observe stroke ~ normal(0, 1) observe timing ~ normal(0, 1) log { stroke = \"A\" timing = \"B\" }",
    );
}

/// `evaluate_rows` always takes the general stage.
#[test]
fn the_pass_for_one_clock_agrees_with_the_general_one() {
    let delays =
        ["lognormal(mu: 0, sigma: 0.5)", "normal(1, 0.7)", "uniform(0.5, 2)", "exponential(rate: 2)"];
    for seed in 0..60 {
        let mut random = Random::new(seed, 1);
        let mut text = String::from("symbol A, B  place at[5], gate  initial { at[0]: 0.7, gate: else }\n");
        text += "transition pass: gate -> at[2] immediate  observe w ~ normal(at[3], 1)\n";
        for state in 0..5 {
            let (next, delay) = (random.random_range(0..5), delays[random.random_range(0..delays.len())]);
            let other = if random.random() { "gate".into() } else { format!("at[{}]", (state + 1) % 5) };
            let (chance, location) = (random.random_range(0.1..0.9), random.random_range(-2.0..2.0));
            let law = format!("student_t(df: 3, location: {location} + at[1], scale: 0.5)");
            let arcs = format!("at[{state}] -> {{ at[{next}]: {chance}, {other}: else }}");
            let emission = format!("{{ A: {chance}, B: else }}");
            writeln!(text, "transition t[{state}]: {arcs} after {delay} emit {emission} with v ~ {law}")
                .unwrap();
        }
        let model = model(&text);
        let (mut trace, _) = simulate(&model, events(25), seed);
        let end = trace.rows.times()[24];
        trace.rows.push(Row { time: end, measurements: &[f64::NAN, 0.8], ..Row::default() });
        let general = analyst(&model).evaluate_rows(&trace).unwrap().0;
        let direct = analyst(&model).evaluate(&trace).unwrap();
        assert_close(direct.log_likelihood, general.log_likelihood, 1e-8);
        assert_eq!((direct.rows, direct.events, direct.start), (general.rows, general.events, general.start));
    }
}

#[test]
fn circles_weigh_a_hit_a_near_miss_and_a_miss() {
    let folder = Folder::new();
    folder.write("line.csv", "time,x,y\n0,-1,0\n10,0,0\n20,1,0\n");
    folder.output(
        "learn strokes line.csv --areas 2 --min-radius 0.2 --tolerance-factor 2 --times uniform -o m.vss",
    );
    let bent = |id: &str, y: f64| format!("{id},0,-1,0\n{id},10,0,{y}\n{id},20,1,0\n");
    let strokes = [bent("hit", 0.0), bent("near", 0.3), bent("miss", 1.0)];
    folder.write("bent.csv", &format!("id,time,x,y\n{}", strokes.concat()));
    let outcome = folder.run("eval m.vss bent.csv --by id --format json");
    let traces = &serde_json::from_str::<serde_json::Value>(&outcome.stdout).unwrap()["traces"];
    // The map rounds the one duration outwards.
    let timing = -2.0 * (10.1_f64 * 2.0 - 9.94 / 2.0).ln();
    assert_close(traces[0]["log_likelihood"].as_f64().unwrap(), timing + 0.81_f64.ln(), 1e-9);
    assert_close(traces[1]["log_likelihood"].as_f64().unwrap(), timing + 0.09_f64.ln(), 1e-9);
    assert!(traces[2]["log_likelihood"].is_null() && outcome.status == 3);
}

/// Helices that look the same from above. Their numbers start over for each label.
fn helices(labels: &[(&str, f64)], count: usize, seed: u64) -> String {
    let (mut table, mut random) = (String::from("stroke,kind,time,x,y,z\n"), Random::new(seed, 0));
    for &(label, rise) in labels {
        for stroke in 0..count {
            let (size, slowness) = (random.random_range(1.0..3.0), random.random_range(0.95..1.05));
            for step in 0..40 {
                let (share, time) = (f64::from(step) / 40.0, f64::from(step) * slowness);
                let [x, y, z] = [(TAU * share).cos(), (TAU * share).sin(), rise * share]
                    .map(|it| size * (it + random.random_range(-0.01..0.01)));
                writeln!(table, "{stroke},{label},{time},{x},{y},{z}").unwrap();
            }
        }
    }
    table
}

#[test]
fn each_form_tells_strokes_apart_by_their_third_dimension() {
    let folder = Folder::new();
    folder.write("train.csv", &helices(&[("up", 4.0), ("down", -4.0)], 3, 1));
    for form in ["gesture", "signature --areas 12", "circles"] {
        folder.output(&format!("learn strokes train.csv --by stroke --label kind -o m --form {form}"));
        assert!(folder.run("check m/up.vss").stderr.is_empty());
        folder.output("fmt --check m");
        for (label, rise) in [("up", 4.0), ("down", -4.0)] {
            folder.write("test.csv", &helices(&[(label, rise)], 4, 2));
            let verdicts = folder.json("compare m/up.vss m/down.vss --trace test.csv --by stroke");
            assert!(
                verdicts["traces"].as_array().unwrap().iter().all(|it| it["best"] == label),
                "{verdicts}"
            );
        }
    }
}

#[test]
fn labels_and_headers_stay_text() {
    let folder = Folder::new();
    let labels = [("../up", 1.0), ("\"a\nplace b }\"", 2.0), ("-rf", 3.0), ("日本", 4.0)];
    folder.write("train.csv", &helices(&labels, 1, 1).replacen("time,x", "t\\,\"x\"\" }\"", 1));
    folder
        .output("learn strokes train.csv --by stroke --label kind --column 'x=x\" }' --column time=t\\ -o m");
    let mut names = Vec::from_iter(folder.path("m").read_dir().unwrap().map(|it| it.unwrap().file_name()));
    names.sort();
    assert_eq!(names, ["%2Drf.vss", "%2E.%2Fup.vss", "a%0Aplace b }.vss", "日本.vss"]);
    folder.output("eval 'm/a%0Aplace b }.vss' train.csv --by kind");

    folder.write("twins.csv", "a,b,time,x,y\np_q,r,0,0,0\np_q,r,1,1,1\np,q_r,0,0,0\np,q_r,1,1,1\n");
    assert!(
        folder.run("learn strokes twins.csv --label a,b -o twins").stderr.contains("would share the file")
    );
}

#[test]
fn strokes_without_extent_are_left_out_and_calendar_times_are_read() {
    let folder = Folder::new();
    let stamps = "id,time,x,y\ndot,2024-01-01 10:00:00,1,1\nline,2024-01-01 10:00:00.25,0,0\nline,2024-01-01 10:00:01,3,4\n";
    let outcome = folder.write("s.csv", stamps).run("learn strokes s.csv --by id --form gesture -o m.vss");
    assert!(outcome.stderr.contains("`dot` has no length") && outcome.status == 0, "{outcome}");
    folder.write("n.csv", "time,x,y\n5,3,4\n5.75,6,8\n");
    assert_close(folder.json("run m.vss n.csv")["traces"][0]["score"].as_f64().unwrap(), 0.0, 1e-3);
    assert_eq!(folder.write("dot.csv", "time,x,y\n0,1,1\n1,1,1\n").run("eval m.vss dot.csv").status, 1);
    assert!(folder.run("filter m.vss n.csv").stderr.contains("as a whole"));
}

#[test]
fn simulated_strokes_are_recognised_and_other_resamplings_refused() {
    let folder = Folder::new();
    folder.output("learn strokes strokes/drawn.csv --by stroke --label shape -o m");
    folder.output("simulate m/zigzag.vss --traces 5 --events 16 -o drawn.csv");
    let verdicts = folder.json("compare m/circle.vss m/tick.vss m/zigzag.vss --trace drawn.csv --by id");
    assert!(verdicts["traces"].as_array().unwrap().iter().all(|it| it["best"] == "zigzag"), "{verdicts}");
    folder.write("other.vss", &folder.read("m/tick.vss").replace("position, size", "position"));
    assert!(
        folder
            .run("compare m/tick.vss other.vss --trace drawn.csv --by id")
            .stderr
            .contains("different ways")
    );
}

#[test]
fn candidates_share_a_reading_only_if_it_is_the_same() {
    let folder = Folder::new();
    let net = "transition t after exponential(rate: 1) emit { A: 0.8, B: else }";
    folder.write("ab.vss", &format!("symbol A, B {net}")).write("ba.vss", &format!("symbol B, A {net}"));
    let verdict = folder.write("a.csv", "time,symbol\n1,A\n").json("compare ab.vss ba.vss --trace a.csv");
    assert_close(verdict["candidates"]["ba"]["log_likelihood"].as_f64().unwrap(), 0.8_f64.ln() - 1.0, 1e-12);
}
