//! The analyses through the library, on one thread and with no output to write.

#[path = "../../tests/suite/oracle/proxels.rs"]
#[expect(dead_code, reason = "only its log-likelihood is read")]
mod plain;

use std::time::Instant;
use vss::{Analyst, Failure, Model, Settings, Trace};

pub const CALLS: [&str; 6] = ["eval", "decode", "smooth", "filter", "run", "predict"];

/// Prints the seconds that the call takes on all traces, and their log-likelihood.
pub fn call(name: &str, model: &str, log: &str) {
    let model =
        vss::compile(&std::fs::read_to_string(model).expect("the model exists")).expect("a valid model");
    let traces = vss::read_traces(&model, log, std::fs::File::open(log).expect("the log exists"))
        .expect("a valid log");
    let (start, mut analyst) = (Instant::now(), Analyst::new(&model, &Settings::default()));
    let total: Result<f64, _> = traces.iter().map(|trace| analyse(name, &model, &mut analyst, trace)).sum();
    println!("{} {}", start.elapsed().as_secs_f64(), total.expect("the model wrote this log"));
}

fn analyse(name: &str, model: &Model, analyst: &mut Analyst, trace: &Trace) -> Result<f64, Failure> {
    let evaluation = match name {
        "eval" => analyst.evaluate(trace)?,
        "decode" => analyst.decode(trace, 1)?.evaluation,
        "smooth" => analyst.smooth(trace, None)?.evaluation,
        "run" => analyst.sense(trace)?.evaluation,
        "predict" => {
            let end = trace.rows.times()[trace.rows.len() - 1];
            analyst.predict(trace, end + crate::cases::HORIZON, None)?.timeline.evaluation
        }
        "filter" => {
            let mut filter = Analyst::new(model, &Settings::default()).filter(trace.opening);
            return trace.rows.iter().try_fold(0.0, |_, row| Ok(filter.push(row)?.evaluation.log_likelihood));
        }
        "plain" => return Ok(plain::solve(model.net(), &trace.rows).map_or(f64::NAN, |it| it.log_likelihood)),
        _ => panic!("there is no call `{name}`"),
    };
    Ok(evaluation.log_likelihood)
}
