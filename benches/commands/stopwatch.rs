//! Runs a program in a scratch folder, under GNU `time` and `timeout`.

use std::fs::{self, File};
use std::process::Command;
use std::time::Instant;
use tempfile::TempDir;

pub const VSS: &str = env!("CARGO_BIN_EXE_vss");
/// The exit status of `timeout`.
const TIMED_OUT: i32 = 124;

pub struct Stopwatch {
    folder: TempDir,
    limit: u32,
}

pub struct Run {
    pub seconds: f64,
    pub cpu_seconds: f64,
    pub megabytes: f64,
    pub output: String,
}

impl Stopwatch {
    pub fn new(limit: u32) -> Stopwatch {
        Stopwatch { folder: tempfile::tempdir().expect("a scratch folder"), limit }
    }

    /// `words` are split at spaces, and follow the `paths`. The error says in one line why there is no figure.
    pub fn run(&self, program: &str, paths: &[&str], words: &str) -> Result<Run, String> {
        let mut command = Command::new("time");
        command.args(["--format=%U %S %M", "--output=usage", "timeout", &self.limit.to_string(), program]);
        command.args(paths).args(words.split_whitespace()).current_dir(&self.folder);
        command.stdout(File::create(self.folder.path().join("output")).expect("a scratch file"));
        let start = Instant::now();
        let outcome = command.output().expect("GNU time is installed");
        let seconds = start.elapsed().as_secs_f64();
        match outcome.status.code() {
            Some(0) => {}
            Some(TIMED_OUT) => return Err(format!("over {} s", self.limit)),
            _ => {
                let errors = String::from_utf8_lossy(&outcome.stderr);
                return Err(format!("failed: {}", errors.lines().next().unwrap_or_default()));
            }
        }
        let [user, system, kilobytes] = numbers(&self.read("usage"))[..] else {
            panic!("`time` is not GNU's")
        };
        Ok(Run {
            seconds,
            cpu_seconds: user + system,
            megabytes: kilobytes / 1024.0,
            output: self.read("output"),
        })
    }

    pub fn vss(&self, words: &str) -> Result<Run, String> {
        self.run(VSS, &[], words)
    }

    /// Puts a file of `benches` into the scratch folder.
    pub fn fetch(&self, name: &str, copy: &str) {
        fs::copy(crate::file(name), self.folder.path().join(copy)).expect("the file exists");
    }

    /// Makes a file of `benches` the scratch folder's model, and simulates its log.
    pub fn prepare(&self, model: &str, simulation: &str) -> Result<Run, String> {
        self.fetch(model, "model.vss");
        self.vss(&format!("simulate model.vss {simulation} -o log.csv"))
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.folder.path().join(name)).expect("the file was written")
    }

    /// Measures one call of the library in a process of its own. The seconds are those of the call alone, and the
    /// output is the log-likelihood.
    pub fn call(&self, name: &str) -> Result<Run, String> {
        let own = std::env::current_exe().expect("the benchmark has a path").display().to_string();
        self.run(&own, &[], &format!("--call {name} model.vss log.csv")).map(Run::self_timed)
    }
}

impl Run {
    /// For a program whose last line holds its own seconds and then its answer.
    pub fn self_timed(self) -> Run {
        let (seconds, answer) =
            self.output.lines().last().and_then(|line| line.split_once(' ')).expect("seconds and an answer");
        Run { seconds: seconds.parse().expect("seconds"), output: answer.into(), ..self }
    }

    /// A number in the output of `--format json`.
    pub fn json(&self, pointer: &str) -> f64 {
        let document: serde_json::Value = serde_json::from_str(&self.output).expect("JSON");
        document.pointer(pointer).and_then(serde_json::Value::as_f64).unwrap_or(f64::NAN)
    }
}

pub fn numbers(text: &str) -> Vec<f64> {
    text.split_whitespace().map(|word| word.parse().expect("a number")).collect()
}
