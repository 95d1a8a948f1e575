//! The commands for writing models: `test`, `new`, `fmt`, `explain` and `lsp`.

use crate::command::Folder;
use std::io::Write;
use std::process::Stdio;

const DECAY: &str = "symbol Click
param speed: rate = 2
place left = 3
transition decay: left -> none after exponential(rate: speed) emit Click
sensor clicks = count(decay)
sensor start = first(decay)
scenario slow { speed = 1 }
";

fn with_tests(tests: &str) -> Folder {
    let folder = Folder::new();
    std::fs::create_dir(folder.path("own")).unwrap();
    folder
        .write("own/decay.vss", &format!("{DECAY}{tests}"))
        .write("own/a.csv", "time,symbol\n0.5,Click\n1.5,Click\n");
    folder.write("own/b.csv", "time,symbol\n1,Click\n");
    folder
}

#[test]
fn every_example_is_formatted_has_tests_and_passes_them() {
    let folder = Folder::new();
    folder.output("fmt --check");
    let report = folder.output("test");
    assert!(!report.contains("stale"), "{report}");
    for (name, _) in crate::models::files_in("examples") {
        assert!(report.contains(&format!("{name}.vss: ")), "{name} has no test");
    }
}

#[test]
fn expectations_are_held_against_the_results() {
    let folder = with_tests(
        r#"test "likelihood" { trace "a.csv" expect abs(log_likelihood - (2 * ln(2) - 3)) < 1e-9 and rows == 2 }
        test "scenario" { scenario slow trace "a.csv" expect log_likelihood in -1.5001..-1.4999 }
        test "setting" { with speed = 4 trace "b.csv" expect abs(log_likelihood - ln(speed) + speed) < 1e-9 }
        test "states" { expect states == 4 }
        test "each trace" { trace "a.csv", "b.csv" expect rows == 3 expect clicks.mean in 1.5..2.5 }
        test "no such log" { trace "c.csv" snapshot eval }"#,
    );
    folder
        .write("own/part.vss", "place p = only_known_elsewhere")
        .write("own/bad.vss", "test \"x\" { expect stats == 1 }");
    insta::assert_snapshot!(folder.transcript(&["test own"]));
}

#[test]
fn a_snapshot_is_stored_compared_updated_and_found_stale() {
    let tests = r#"test "all" { trace "a.csv" snapshot ir snapshot run snapshot decode snapshot smooth
        snapshot filter snapshot predict until 2 every 0.25 snapshot simulate events 2 seed 5 }"#;
    let folder = with_tests(tests);
    assert!(folder.run("test own").stdout.contains("is not stored yet"));
    folder.output("test own --update --jobs 1");
    let stored = folder.read("own/decay.vss.snap");
    insta::assert_snapshot!("stored", stored);
    std::fs::remove_file(folder.path("own/decay.vss.snap")).unwrap();
    folder.output("test own/decay.vss --update --jobs 3");
    assert_eq!(folder.read("own/decay.vss.snap"), stored);

    // A change within the accuracy neither fails nor rewrites the file.
    folder.write("own/decay.vss", &format!("{}{tests}", DECAY.replace("= 2", "= 2.0000000001")));
    assert!(!folder.output("test own --update").contains("updated"));

    folder.write(
        "own/decay.vss",
        &format!("{DECAY}test \"all\" {{ with speed = 3 trace \"a.csv\" snapshot run snapshot ir }}"),
    );
    folder.write(
        "own/gone.vss.snap",
        &stored.replace("all:", "old:").lines().take(4).collect::<Vec<_>>().join("\n"),
    );
    insta::assert_snapshot!("changed", folder.transcript(&["test own", "test own --update", "test own"]));
}

#[test]
fn a_new_model_is_formatted_free_of_warnings_and_passes_its_test() {
    let folder = Folder::new();
    let advice = folder.run("new shop").stderr;
    for line in advice.lines().filter_map(|line| line.strip_prefix("  vss ")).chain(["fmt --check shop.vss"])
    {
        folder.output(line);
    }
    assert_eq!(folder.run("check shop.vss").stderr, "");
    assert_eq!(folder.run("new shop.vss").status, 1);
}

#[test]
fn fmt_rewrites_only_what_it_can_read() {
    let folder = with_tests("");
    folder.write("own/decay.vss", "place a=1\n").write("own/bad.vss", "place a=,\n");
    insta::assert_snapshot!(folder.transcript(&[
        "fmt --check own/decay.vss",
        "fmt own",
        "fmt --check own/decay.vss"
    ]));
    assert_eq!([folder.read("own/decay.vss"), folder.read("own/bad.vss")], ["place a = 1\n", "place a=,\n"]);
}

#[test]
fn explain_prints_a_section_of_the_manual() {
    let folder = Folder::new();
    insta::assert_snapshot!(folder.transcript(&["explain e009", "explain E999"]));
    assert_eq!(folder.output("explain").lines().count(), vss::diagnostic::Code::ALL.len());
}

#[test]
fn the_server_starts_and_stops_over_standard_streams() {
    let folder = Folder::new();
    let mut server = folder.command("lsp").stdin(Stdio::piped()).spawn().unwrap();
    let messages = [
        r#""id":1,"method":"initialize","params":{}"#,
        r#""method":"initialized","params":{}"#,
        r#""id":2,"method":"shutdown""#,
        r#""method":"exit""#,
    ];
    for message in messages.map(|fields| format!(r#"{{"jsonrpc":"2.0",{fields}}}"#)) {
        write!(server.stdin.as_mut().unwrap(), "Content-Length: {}\r\n\r\n{message}", message.len()).unwrap();
    }
    let output = server.wait_with_output().unwrap();
    assert!(output.status.success() && String::from_utf8_lossy(&output.stdout).contains("renameProvider"));
}
