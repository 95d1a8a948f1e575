//! Any bytes give an error, or traces whose times are finite and in order.
#![no_main]

use std::sync::LazyLock;
use vss::net::Net;
use vss::trace::{Options, Source, Start, read};

const MODELS: [&str; 6] = [
    "time in minutes symbol Ok, Defect transition t after fixed(1) emit { Ok: 0.5, Defect: else }",
    "time in hours input age: real input sick: bool observe meter ~ normal(age + sick, 1)",
    "time in s resolution 1 symbol Ok = \"o*\", Other = else
     transition t after fixed(1) emit Ok with grams ~ poisson(3)
     log { by \"id\" where \"kind\" != \"x\" ignore \"Start\" }",
    "time in days symbol Ok transition t after fixed(1) emit Ok log { time \"wait\" gaps every row Ok }",
    "time in days symbol Ok transition t after fixed(1) emit Ok log { time epoch seconds }",
    "time in hours symbol Ok transition t after exponential(rate: 1 + hour + weekday) emit Ok",
];

static NETS: LazyLock<[Net; 6]> = LazyLock::new(|| MODELS.map(|text| vss::check::from_text(text).unwrap()));

// The first byte picks the model and the start.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&choice, log)) = bytes.split_first() else { return };
    let options = Options { start: (choice >= 128).then_some(Start::FirstRow), ..Options::default() };
    let net = &NETS[usize::from(choice) % NETS.len()];
    for trace in read(net, &options, vec![Source::new("log.csv", log)]).iter().flat_map(|log| &log.traces) {
        let times = trace.rows.times();
        assert!(times.is_sorted() && times.iter().all(|time| time.is_finite() && *time >= 0.0));
    }
});
