//! The commands, as a user runs them.

use crate::command::{Folder, Outcome};
use insta::assert_snapshot;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

/// With one clock that always runs, a trace's log-likelihood is `n ln(rate) - rate * length`.
const POISSON: &str = "time in minutes
symbol Tick
param rate: rate = 2
transition tick after exponential(rate: rate) emit Tick
scenario slow { rate = 0.5 }
scenario fast prior 0.75 { rate = 2 }";

/// Each state shows, so every figure is a round one.
const LAMP: &str = "time in minutes
symbol On, Off
place dark = 1, lit
/// For `--show`.
let watts = 40 * lit
transition light: dark -> lit after uniform(0, 2) emit On
transition dim: lit -> dark after uniform(0, 2) emit Off
sensor uses = count(light)
sensor first_move = which(light, dim)";

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("poisson.vss", POISSON).write("ticks.csv", "time,symbol\n1,Tick\n2.5,Tick\n4,Tick\n");
    folder.write("lamp.vss", LAMP).write("lamp.csv", "time,symbol\n1,On\n2.5,Off\n");
    folder.write("rooms.csv", "room,time,symbol\nhall,1,On\nattic,1,Off\nshed,0.5,On\nhall,2,Off\n");
    folder
}

fn assert_close(value: &serde_json::Value, expected: f64) {
    assert!((value.as_f64().unwrap() - expected).abs() < 1e-9, "{value} is not {expected}");
}

#[test]
fn text_for_one_trace_and_for_several() {
    assert_snapshot!(folder().transcript(&[
        "check lamp.vss poisson.vss",
        "run lamp.vss lamp.csv",
        "eval lamp.vss lamp.csv --rows",
        "decode lamp.vss lamp.csv",
        "decode lamp.vss lamp.csv --show lit,w*",
        "smooth lamp.vss lamp.csv",
        "filter lamp.vss lamp.csv --show watts",
        "compare poisson.vss --trace ticks.csv",
        "run lamp.vss rooms.csv --by room",
        "eval lamp.vss rooms.csv --by room",
        "compare poisson.vss --trace ticks.csv ticks.csv",
    ]));
}

#[test]
fn csv_and_json_keep_their_shape() {
    let commands = [
        "check lamp.vss",
        "compile lamp.vss",
        "run lamp.vss lamp.csv",
        "decode lamp.vss lamp.csv",
        "smooth lamp.vss lamp.csv",
        "filter lamp.vss lamp.csv",
        "eval lamp.vss rooms.csv --by room",
        "compare poisson.vss --trace ticks.csv",
    ];
    let lines: Vec<String> = commands
        .iter()
        .flat_map(|line| ["csv", "json"].map(|format| format!("{line} --format {format}")))
        .collect();
    let transcript = folder().transcript(&lines.iter().map(String::as_str).collect::<Vec<_>>());
    let transcript: String =
        transcript.split_inclusive('\n').filter(|line| !line.contains("\"work\"")).collect();
    // The last digits may differ between machines.
    let round = |word: &str| {
        let number = word.trim_end_matches([',', ' ', '\n', ':', '[', ']', '}']);
        number.parse::<f64>().map_or(word.to_string(), |value| {
            format!("{}{}", (value * 1e6).round() / 1e6 + 0.0, &word[number.len()..])
        })
    };
    assert_snapshot!(transcript.split_inclusive([',', ' ', '\n', ':', '[']).map(round).collect::<String>());
}

#[test]
fn mistakes_have_a_message_and_a_status() {
    let folder = folder();
    folder
        .write("bad.vss", "transition t: queue -> none after fixed(1)")
        .write("late.csv", "time,symbol\n900,On\n901,Off\n");
    folder.write("stuck.csv", "time,symbol\n1,On\n2,On\n").write("level.vss", "observe level ~ normal(0, 1)");
    assert_snapshot!(folder.transcript(&[
        "check bad.vss lamp.vss --message-format short",
        "run missing.vss lamp.csv",
        "run lamp.vss missing.csv",
        "run lamp.vss ticks.csv",
        "run lamp.vss stuck.csv",
        "eval lamp.vss late.csv",
        "eval poisson.vss ticks.csv --set rat=1",
        "eval poisson.vss ticks.csv --scenario medium",
        "eval poisson.vss ticks.csv --end noon",
        "eval poisson.vss ticks.csv -o nowhere/out.json",
        "smooth lamp.vss lamp.csv --show wats",
        "predict lamp.vss lamp.csv --until 2",
        "compare lamp.vss --trace lamp.csv",
        "compare lamp.vss level.vss --trace lamp.csv",
        "simulate level.vss --until 5",
    ]));
}

#[test]
fn every_command_has_an_example_in_its_help() {
    let folder = Folder::new();
    let help = folder.output("--help");
    let names =
        help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    for name in names
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|name| !["", "help"].contains(name))
    {
        assert!(folder.output(&format!("{name} --help")).contains(&format!("vss {name}")), "{name}");
        assert!(folder.output(&format!("{name} --help")).contains("Example"), "{name}");
    }
}

#[test]
fn the_examples_give_their_known_answers() {
    let folder = Folder::new();
    let tester = folder.json("run tester.vss tester.csv");
    assert!((tester["log_likelihood"].as_f64().unwrap() + 6922.529909098).abs() < 2e-6);
    assert!(
        (tester["sensors"]["defects1"]["distribution"]["47"].as_f64().unwrap() - 0.06573375).abs() < 1e-6
    );
    assert!(
        (folder.json("eval rental.vss rental.csv")["log_likelihood"].as_f64().unwrap() + 2800.912072751)
            .abs()
            < 1e-6
    );
    assert_eq!(folder.json("compile rental.vss --set capacity=30")["states"], 1923);
}

#[test]
fn options_shape_the_trace() {
    let folder = folder();
    folder.write("more.csv", "at;what\n5;Tick\n");
    let expect = |options: &str, events: f64, rate: f64, length: f64| {
        assert_close(
            &folder.json(&format!("eval poisson.vss {options}"))["log_likelihood"],
            events * rate.ln() - rate * length,
        );
    };
    expect("ticks.csv --set rate=3", 3.0, 3.0, 4.0);
    expect("ticks.csv --scenario slow --end 10", 3.0, 0.5, 10.0);
    expect("ticks.csv --start 2 --end 3", 1.0, 2.0, 1.0);
    expect("ticks.csv --start first", 2.0, 2.0, 3.0);
    expect("ticks.csv ticks.csv", 6.0, 2.0, 8.0);
    expect("ticks.csv ticks.csv --join", 6.0, 2.0, 4.0);
    expect("more.csv --column time=at --column symbol=what", 1.0, 2.0, 5.0);
}

#[test]
fn compare_weighs_priors_pools_traces_and_converts_units() {
    let folder = folder();
    let odds = |traces: f64| 3.0 * (traces * (3.0 * 4f64.ln() - 6.0)).exp();
    let one = folder.json("compare poisson.vss --trace ticks.csv");
    assert_close(&one["candidates"]["fast"]["probability"], odds(1.0) / (1.0 + odds(1.0)));
    let pooled = folder.json("compare poisson.vss --trace ticks.csv ticks.csv --pool");
    assert_close(&pooled["candidates"]["slow"]["probability"], 1.0 / (1.0 + odds(2.0)));
    folder.write(
        "hourly.vss",
        "time in hours symbol Tick transition tick after exponential(rate: 120) emit Tick",
    );
    folder.write("stamps.csv", "time,symbol\n2024-01-01 10:00,Tick\n2024-01-01 10:03,Tick\n");
    for log in ["ticks.csv", "stamps.csv"] {
        assert_close(
            &folder.json(&format!("compare poisson.vss hourly.vss --trace {log}"))["candidates"]["hourly"]["probability"],
            0.5,
        );
    }
}

#[test]
fn a_long_log_from_a_pipe_may_turn_out_unsorted() {
    let folder = folder();
    let rows: String = (2..=20_000).chain([1]).map(|minute| format!("{minute},Tick\n")).collect();
    for jobs in [1, 2] {
        let mut child = folder
            .command(&format!("eval poisson.vss - --set rate=1 -j {jobs}"))
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        child.stdin.take().unwrap().write_all(rows.as_bytes()).unwrap();
        let outcome = Outcome::from(child.wait_with_output().unwrap());
        assert!(outcome.stdout.contains("log-likelihood -20000.00"), "{outcome}");
        assert_eq!(
            outcome.stderr,
            "note: stdin:20000: this row is out of order, so the rows were sorted by time\n"
        );
    }
}

#[test]
fn output_does_not_depend_on_the_threads() {
    let folder = Folder::new();
    folder.output("simulate rental.vss --events 40 --traces 12 -o days.csv");
    for command in ["run", "decode", "smooth"] {
        let output = |jobs: u8| {
            folder.output(&format!("{command} rental.vss days.csv --by id --format json --jobs {jobs}"))
        };
        assert_eq!(output(1), output(3), "{command}");
    }
}

#[test]
fn filter_answers_each_line_before_the_next_arrives() {
    let folder = folder();
    let mut child = folder
        .command("filter lamp.vss - --by room --show lit --format csv")
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut input, mut output) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    input.write_all(b"room,time,symbol\r\nhall,1,On\r\n").unwrap();
    assert_eq!(output.by_ref().take(2).map(Result::unwrap).collect::<Vec<_>>(), ["id,time,lit", "hall,1,1"]);
    for (row, answer) in [("shed,1.5,On\n", "shed,1.5,1"), ("hall,2,Off\n", "hall,2,0")] {
        input.write_all(row.as_bytes()).unwrap();
        assert_eq!(output.next().unwrap().unwrap(), answer);
    }
    drop(input);
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let folder = Folder::new();
    let mut child = folder.command("simulate tester.vss --until 1e15").spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    assert_eq!(Outcome::from(child.wait_with_output().unwrap()).to_string(), "");
}

#[test]
fn a_file_is_replaced_only_by_a_complete_one() {
    let folder = folder();
    folder.write("out.csv", "old").write("stuck.csv", "time,symbol\n1,On\n2,On\n");
    let files = || std::fs::read_dir(folder.path("")).unwrap().count();
    let before = files();
    assert_eq!(folder.run("filter lamp.vss stuck.csv -o out.csv").status, 3);
    assert_eq!((folder.read("out.csv").as_str(), files()), ("old", before));
    folder.output("eval lamp.vss lamp.csv -o out.csv");
    assert!(folder.read("out.csv").starts_with("id,rows,log_likelihood"));
}

#[test]
fn a_simulated_log_comes_with_the_path_behind_it() {
    let folder = folder();
    let log = folder.output("simulate lamp.vss --events 6 --seed 7 --truth path.csv");
    assert_eq!(log, folder.output("simulate lamp.vss --events 6 --seed 7"));
    assert_ne!(log, folder.output("simulate lamp.vss --events 6 --seed 8"));
    assert_eq!(
        folder.write("log.csv", &log).output("decode lamp.vss log.csv --format csv"),
        folder.read("path.csv")
    );
    assert_eq!(folder.json("simulate lamp.vss --events 6 --traces 2")["rows"][11]["id"], "2");
}

#[test]
fn predict_goes_on_from_a_calendar_log() {
    let folder = folder();
    folder.write("counted.vss", &format!("{POISSON} sensor ticks = count(tick)"));
    folder.write("stamps.csv", "time,symbol\n31.01.2024 23:58,Tick\n31.01.2024 23:59,Tick\n");
    for until in ["+180s", "2024-02-01T00:02"] {
        let prediction = folder.json(&format!("predict counted.vss stamps.csv --until {until}"));
        assert_eq!(prediction["rows"].as_array().unwrap().last().unwrap()["time"], "01.02.2024 00:02");
        assert!((prediction["sensors"]["ticks"]["mean"].as_f64().unwrap() - 6.0).abs() < 1e-3);
    }
}

#[test]
fn decode_gives_the_vars_along_the_path() {
    let folder = folder();
    folder.write("metered.vss", &format!("{LAMP} var used = 5 rate watts let cost = used / 10"));
    assert_eq!(
        folder.output("decode metered.vss lamp.csv --show used,cost --format csv"),
        "time,used,cost\n1,5,0.5\n2.5,65,6.5\n"
    );
    assert_close(&folder.json("decode metered.vss lamp.csv")["paths"][0]["firings"][1]["vars"]["used"], 65.0);
}

#[test]
fn the_closest_path_need_not_be_the_likeliest() {
    let folder = folder();
    folder.write(
        "two.vss",
        "place low, high initial { low: 0.99, high: else } observe level ~ normal(3 * high, 2)",
    );
    folder.write("level.csv", "time,level\n1,2\n");
    assert_eq!(folder.json("decode two.vss level.csv")["paths"][0]["initial"]["low"], 1);
    let closest = &folder.json("decode two.vss level.csv --rank deviation")["paths"][0];
    assert_eq!(closest["initial"]["high"], 1);
    assert_close(&closest["deviation"], 0.5);
}

#[test]
fn a_page_stands_alone_and_keeps_a_logs_text_as_text() {
    let folder = folder();
    folder.write("odd.csv", "room,time,symbol\n<img src=x>,1,On\nattic,1,Off\n");
    assert_eq!(folder.run("run lamp.vss odd.csv --by room --report page.html").status, 3);
    let page = folder.read("page.html");
    assert!(
        page.contains("Timeline of &lt;img src=x&gt;") && page.contains("cannot have produced trace `attic`")
    );
    assert!(!page.contains("<img") && !page.contains("<link") && !page.contains("<script src"));
}

#[test]
fn pages_show_estimates_accuracies_and_a_model_that_does_not_fit() {
    let folder = folder();
    let page = |line: &str| {
        folder.output(&format!("{line} --report page.html"));
        folder.read("page.html")
    };
    let fitted = page("fit tester.vss tester.csv --set p1=0.3 --profile p2");
    assert!(["0.060 to 0.107", "Profile likelihood", "The log agrees"].iter().all(|it| fitted.contains(it)));
    assert!(page("run tester.vss tester.csv --set p1=0.3").contains("<code>Defect</code> came in"));
    assert!(page("assess tester.vss --events 30 --runs 3").contains("without Defect"));
    assert!(page("compare tester.vss --trace tester.csv").contains("If it is bad_material"));
}

#[test]
fn an_unknown_name_to_set_is_a_bad_command_line() {
    assert_eq!(folder().run("eval tester.vss tester.csv --set p3=0.1").status, 2);
}

#[test]
fn the_limit_on_memory_holds_for_the_whole_process() {
    let folder = folder();
    let rows: String = (1..1_500_000).map(|row| format!("{row},On\n")).collect();
    folder.write("long.csv", &format!("time,symbol\n{rows}")).write("out.csv", "old");
    let refusal = folder.run("smooth lamp.vss long.csv --max-memory 40MB -o out.csv");
    assert!(refusal.stderr.contains("reading the logs takes more than the 40 MB"), "{refusal}");
    assert_eq!((refusal.status, folder.read("out.csv").as_str()), (1, "old"));

    folder.write("cases.csv", "id,time,symbol\n1,3,Out\n2,4,Out\n3,5,Out\n").write(
        "queues.vss",
        "symbol Out  place queue[12]
        for i in 0..12 {
          transition come[i]: none -> queue[i] after exponential(rate: 1)
          transition go[i]: queue[i] -> none after exponential(rate: 0.1) emit Out
        }",
    );
    let refusal = folder.run("eval queues.vss cases.csv --by id --max-memory 150MB");
    assert!(refusal.status == 1 && refusal.stderr.contains("places behind them are `queue["), "{refusal}");
}

#[cfg(target_os = "linux")]
#[test]
fn an_interrupted_command_leaves_no_file() {
    let folder = folder();
    let files = || std::fs::read_dir(folder.path("")).unwrap().count();
    let before = files();
    let mut command = folder.command("simulate tester.vss --events 1000000000 --truth truth.csv");
    let mut child = command.spawn().unwrap();
    std::io::copy(&mut std::io::Read::take(child.stdout.as_mut().unwrap(), 1 << 20), &mut std::io::sink())
        .unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(files(), before);
}

#[test]
fn a_log_simulated_like_a_calendar_log_keeps_its_dates() {
    let folder = folder();
    folder.write("day.csv", "time,level\n2025-03-04 15:00,1\n2025-03-04 17:30,1\n");
    folder.write("day.vss", "time in hours  observe level ~ fixed(hour)");
    let simulated = folder.output("simulate day.vss --like day.csv");
    assert!(simulated.starts_with("time,level\n2025-03-04 15:00,15\n"), "{simulated}");
    folder.write("again.csv", &simulated).output("eval day.vss again.csv");
}
