//! What a gradient costs beside an evaluation, on one thread: `cargo bench --bench gradient`.

use std::time::Instant;
use vss::analysis::Settings;
use vss::analysis::fit::Likelihood;
use vss::law::Random;
use vss::simulate::{Plan, Simulator};
use vss::trace::Trace;

const TESTER: &str = "symbol Ok, Defect
    param a: positive = 150  param s: positive = 25  param p: probability = 0.05
    param b: positive = 120  param t: positive = 20  param q: probability = 0.05
    transition one after normal(a, s) emit { Defect: p, Ok: else }
    transition two after normal(b, t) emit { Defect: q, Ok: else }";

const ILLNESS: &str = "param onset: rate = 0.2  param worse: rate = 0.3  param cure: rate = 0.4
    param slip: probability = 0.1  param miss: probability = 0.2
    place well = 1, ill, grave
    transition fall: well -> ill after exponential(rate: onset)
    transition sink: ill -> grave after exponential(rate: worse)
    transition heal: grave -> well after exponential(rate: cure)
    observe grade ~ case { well => { 2: slip, 1: else }, ill => { 1: miss, 2: else }, else => { 2: slip, 3: else } }";

const JAMS: &str = "symbol Item
    param work: positive = 4  param sd: positive = 1.5  param life: positive = 15  param shape: positive = 2
    param fix: rate = 0.2  param seen: probability = 0.8
    place up = 1, down
    transition make: up -> up after lognormal(mean: work, sd: sd) emit { Item: seen, silent: else }
    transition jam: up -> down after weibull(scale: life, shape: shape)
    transition clear: down -> up after exponential(rate: fix)";

fn main() {
    rayon::ThreadPoolBuilder::new().num_threads(1).build_global().unwrap();
    let steady = |text| format!("{text} initial steady");
    measure("rental", include_str!("models/rental_params.vss"), 1, 150_000.0, None);
    measure("tester", TESTER, 1, 1e7, None);
    measure("tester, steady", &steady(TESTER), 200, 1500.0, None);
    measure("illness", ILLNESS, 2000, 6.0, Some(1.0));
    measure("illness, steady", &steady(ILLNESS), 2000, 6.0, Some(1.0));
    measure("jams, on a grid", JAMS, 1, 2000.0, None);
    measure("tank, hybrid", include_str!("models/tank_params.vss"), 1, 200.0, Some(2.0));
}

fn measure(name: &str, text: &str, traces: u64, until: f64, every: Option<f64>) {
    let net = vss::check::from_text(text).unwrap();
    let (mut simulator, plan) = (Simulator::new(&net), Plan { until: Some(until), every, ..Plan::default() });
    let trace =
        |run| Trace { rows: simulator.sample(&plan, Random::new(1, run)).unwrap().rows, ..Trace::default() };
    let traces: Vec<Trace> = (0..traces).map(trace).collect();
    let likelihood = Likelihood::new(&net, &traces, &Settings::default()).unwrap();
    let point = likelihood.origin();
    let value = seconds(|| assert!(likelihood.value(&point).is_finite()));
    let gradient = seconds(|| assert!(likelihood.gradient(&point).is_ok()));
    let rows: usize = traces.iter().map(|trace| trace.rows.len()).sum();
    println!(
        "{name}: {} params, {} traces, {rows} rows; an evaluation takes {value:.3} s, and a gradient {:.1} times that",
        point.len(),
        traces.len(),
        gradient / value
    );
}

/// The best of three.
fn seconds(job: impl Fn()) -> f64 {
    let once = |_| {
        let start = Instant::now();
        job();
        start.elapsed().as_secs_f64()
    };
    (0..3).map(once).fold(f64::INFINITY, f64::min)
}
