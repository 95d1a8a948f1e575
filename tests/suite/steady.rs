//! Logs that start in mid-operation.

use crate::engines::{analyst, assert_close, assert_honest, log, model, simulate};
use vss::analysis::{Analyst, Settings};
use vss::net::Start;
use vss::simulate::Plan;
use vss::trace::{Opening, Row, Trace};

#[test]
fn independent_renewal_processes_start_with_their_residual_lives() {
    let model = model(
        "symbol A, B  initial steady
        transition a after uniform(2, 4) emit A
        transition b after erlang(k: 2, rate: 1) emit B",
    );
    // The residual life has the density survival / mean.
    let a = (0.75_f64 / 3.0).ln();
    let b = (2.0 * (-1.0_f64).exp() / 2.0).ln() + (2.5 * (-1.5_f64).exp()).ln();
    assert_honest(analyst(&model).evaluate(&log(&model, "time,symbol\n1,B\n2.5,A\n")).unwrap(), a + b, 2e-4);
}

#[test]
fn clockwork_is_averaged_over_its_cycle() {
    let model = model(
        "place day = 1, night  initial steady
        transition dusk: day -> night after fixed(7)
        transition dawn: night -> day after fixed(17)",
    );
    let timeline = analyst(&model).predict(&Trace::default(), 10.0, Some(5.0)).unwrap().timeline;
    (0..3).for_each(|line| assert_close(timeline.places(line)[0], 7.0 / 24.0, 1e-3));
}

#[test]
fn delays_with_a_common_divisor_do_not_blur() {
    let model = model(
        "place day = 1, night  initial steady
        transition dusk: day -> night after fixed(6)
        transition dawn: night -> day after fixed(18)
        sensor days = count(dawn)",
    );
    let days = analyst(&model).predict(&Trace::default(), 240.0, None).unwrap().readings.remove(0);
    assert_close(days.mean, 10.0, 1e-6);
    assert_close(days.sd, 0.0, 1e-3);
}

#[test]
fn a_queue_without_bound_has_its_geometric_length() {
    let model = model(
        "place queue  initial steady
        transition come: none -> queue after exponential(rate: 0.8)
        transition go: queue -> none after exponential(rate: 1)",
    );
    assert_close(
        analyst(&model).predict(&Trace::default(), 0.0, None).unwrap().timeline.places(0)[0],
        4.0,
        1e-5,
    );
}

#[test]
fn a_net_without_a_long_run_starts_fresh_or_says_why_not() {
    let dying = "symbol A  place alive = 1  transition die: alive -> none after normal(5, 1) emit A";
    let growing = "symbol A  place queue
        transition come: none -> queue after exponential(rate: 2) emit A
        transition go: queue -> none after exponential(rate: 1)";
    for (text, reason) in [(dying, "dies out"), (growing, "grows without limit")] {
        let (unspecified, steady) = (model(text), model(&format!("{text}  initial steady")));
        let trace = Trace { opening: Opening::AtFirstRow, ..log(&steady, "time,symbol\n0,A\n") };
        assert_eq!(analyst(&unspecified).evaluate(&trace).unwrap().start, Start::Fresh);
        assert!(analyst(&steady).evaluate(&trace).unwrap_err().to_string().contains(reason));
    }
}

#[test]
fn simulated_clockwork_parts_are_out_of_step_and_count_from_zero() {
    const RUNS: u64 = 200;
    let model = model(
        "place a = 1, b, c = 1, d, cycles  var cost = 3  initial steady
        transition ab: a -> b after fixed(5)  transition ba: b -> a + cycles after fixed(5) do cost += 1
        transition cd: c -> d after fixed(5)  transition dc: d -> c after fixed(5)",
    );
    let plan = Plan { until: Some(10.0), ..Plan::default() };
    let ends: Vec<_> = (0..RUNS).map(|seed| simulate(&model, plan, seed).1.states.remove(0)).collect();
    let both = ends.iter().filter(|(marking, _)| marking[0] == 1 && marking[2] == 1).count();
    assert_close(both as f64 / RUNS as f64, 0.25, 0.09);
    assert!(ends.iter().all(|(marking, vars)| marking[4] == 1 && vars[0] == 4.0));
}

#[test]
fn windows_of_a_long_log_are_calibrated_from_their_first_row() {
    assert_calibrated_windows(
        "symbol Item  place fast = 1, slow
        transition tire: fast -> slow after weibull(scale: 12, shape: 3)
        transition rest: slow -> fast after uniform(4, 8)
        transition make after exponential(rate: 0.3 + fast) emit Item",
    );
    assert_calibrated_windows(
        "symbol Item  place fast = 1, slow
        transition hurry: fast -> { slow: 0.3, fast: else } after normal(4, 1) emit Item
        transition dawdle: slow -> { fast: 0.2, slow: else } after normal(6, 1.5) emit Item
        transition other after gamma(shape: 6, scale: 1.5) emit Item",
    );
}

/// At each of a window's first rows, the first place holds its token as often as `smooth` says, both where
/// it says that this is likely and where it does not.
fn assert_calibrated_windows(text: &str) {
    const WINDOWS: usize = 300;
    let model = model(text);
    let (long, sample) = simulate(&model, Plan { events: Some(WINDOWS * 40), ..Plan::default() }, 1);
    let mut analyst = Analyst::new(&model, &Settings { tolerance: Some(1e-2), ..Settings::default() });
    let mut outcomes = [(); 3].map(|()| Vec::new());
    for first in (20..WINDOWS * 40).step_by(40) {
        let mut window = Trace { opening: Opening::AtFirstRow, rows: long.rows.empty(), ..Trace::default() };
        let rows = (first..first + 5).map(|index| long.rows.get(index));
        rows.for_each(|row| window.rows.push(Row { time: row.time - long.rows.times()[first], ..row }));
        let timeline = analyst.smooth(&window, None).unwrap();
        assert_eq!(timeline.evaluation.start, Start::Steady);
        for (row, outcomes) in outcomes.iter_mut().enumerate() {
            outcomes.push((timeline.places(row)[0], f64::from(sample.states[first + row].0[0])));
        }
    }
    for outcomes in &mut outcomes {
        outcomes.sort_by(|a, b| a.0.total_cmp(&b.0));
        for half in outcomes.chunks(WINDOWS / 2) {
            let variance: f64 = half.iter().map(|(chance, _)| chance * (1.0 - chance)).sum();
            assert_close(half.iter().map(|(chance, truth)| truth - chance).sum(), 0.0, 3.0 * variance.sqrt());
        }
    }
}
