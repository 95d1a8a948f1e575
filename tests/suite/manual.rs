//! Runs the examples of the manual.
//!
//! A code block whose first line names a file after its language (`csv day.csv`) is written to that file. In a
//! `console` block, each `$ vss ...` is run and must print the lines under it, where `...` stands for any text.

use crate::command::Folder;

fn run_examples(page: &str) {
    let (folder, mut commands) = (Folder::new(), 0);
    for block in page.split("\n```").skip(1).step_by(2) {
        let (heading, body) = block.split_once('\n').unwrap();
        match heading.split_once(' ') {
            Some((_, file)) => drop(folder.write(file, &format!("{body}\n"))),
            None if heading == "console" => {
                for example in format!("\n{body}").split("\n$ vss ").skip(1) {
                    let (line, expected) = example.split_once('\n').unwrap_or((example, ""));
                    check(&folder, line, expected);
                    commands += 1;
                }
            }
            None => {}
        }
    }
    assert!(commands > 0);
}

fn check(folder: &Folder, line: &str, expected: &str) {
    let printed = folder.run(line).to_string();
    let pattern = expected.trim_end().replace('*', "∗").replace("...", "*");
    assert!(vss::trace::matches(&pattern, &printed.trim_end().replace('*', "∗")), "$ vss {line}\n{printed}");
}

#[test]
fn tutorial() {
    run_examples(include_str!("../../docs/tutorial.md"));
}

#[test]
fn results() {
    run_examples(include_str!("../../docs/results.md"));
}

#[test]
fn commands() {
    run_examples(include_str!("../../docs/commands.md"));
}

#[test]
fn logs() {
    run_examples(include_str!("../../docs/logs.md"));
}

#[test]
fn strokes() {
    run_examples(include_str!("../../docs/strokes.md"));
}

#[test]
fn testing() {
    run_examples(include_str!("../../docs/testing.md"));
}

#[test]
fn hybrid() {
    run_examples(include_str!("../../docs/hybrid.md"));
}

#[test]
fn appliances() {
    run_examples(include_str!("../../docs/appliances.md"));
}

#[test]
fn readme() {
    let blocks: Vec<_> = include_str!("../../README.md").split("\n```").skip(1).step_by(2).collect();
    let [model, command, printed] = [0, 1, 2].map(|index| blocks[index].split_once('\n').unwrap().1);
    let line = command.strip_prefix("cargo run --release -- ").unwrap().replace("examples/", "");
    let (folder, expected) = (Folder::new(), printed.replace("examples/", ""));
    check(&folder, &line, &expected);
    check(folder.write("tester.vss", model), &line, &expected);
}

#[test]
fn fitting() {
    run_examples(include_str!("../../docs/fitting.md"));
}
