//! Rows read in a second, from memory and on one thread: `cargo bench --bench reading`.

use std::fmt::Write;
use std::time::{Duration, Instant};
use vss::trace::{self, Options, Source, Stream};

const ROWS: usize = 1_000_000;
const MODEL: &str = "time in seconds symbol Ok, Defect
    transition test after exponential(rate: 1) emit { Ok: 0.9, Defect: else }";

fn main() {
    let (net, options) = (vss::check::from_text(MODEL).unwrap(), Options::default());
    let stamp = |seconds: f64| {
        jiff::Timestamp::from_millisecond((1.7e12 + seconds * 1e3) as i64).unwrap().to_string()
    };
    for (name, text) in [("numbers", log(|seconds| format!("{seconds:.6}"))), ("stamps", log(stamp))] {
        let source = || vec![Source::new(name, text.as_bytes())];
        let whole = speed(|| trace::read(&net, &options, source()).unwrap().traces[0].rows.len());
        let stream = speed(|| {
            Stream::new(&net, &options, source()).unwrap().map(|chunk| chunk.unwrap().rows.len()).sum()
        });
        println!("{name}: {whole:.1} million rows a second whole, {stream:.1} as a stream");
    }
}

fn log(time: impl Fn(f64) -> String) -> String {
    let (mut text, mut seconds, mut random) = ("time,symbol\n".to_string(), 0.0, vss::law::Random::new(1, 0));
    for _ in 0..ROWS {
        seconds += 130.0 * random.uniform();
        writeln!(text, "{},{}", time(seconds), if random.uniform() < 0.1 { "Defect" } else { "Ok" }).unwrap();
    }
    text
}

/// The best of five runs.
fn speed(read: impl Fn() -> usize) -> f64 {
    let run = |_| {
        let start = Instant::now();
        assert_eq!(read(), ROWS);
        start.elapsed()
    };
    ROWS as f64 / 1e6 / (0..5).map(run).min().unwrap_or(Duration::MAX).as_secs_f64()
}
