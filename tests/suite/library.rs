//! The standard library against closed forms, on long simulated runs.

use crate::models::{code_blocks, diagnose};
use vss::analysis::{Analyst, Settings};
use vss::check::{LIBRARY, from_text};
use vss::diagnostic::Style;
use vss::ir::Model;
use vss::law::Random;
use vss::simulate::{Plan, Simulator};
use vss::trace::{self, Options, Source};

const PAGE: &str = include_str!("../../docs/library.md");
const RUNS: u32 = 80;

/// Each of the model's sensors, divided by the time, has the expected mean within four standard errors.
fn assert_averages(text: &str, expected: &[f64]) {
    const LENGTH: f64 = 24_000.0;
    let imports = LIBRARY.map(|(module, _)| format!("use std.{module} ")).concat();
    let net =
        from_text(&format!("time in hours {imports} {text}")).unwrap_or_else(|errors| panic!("{errors}"));
    let plan = Plan { until: Some(LENGTH), ..Plan::default() };
    let run = |run: u32| {
        Simulator::new(&net).run(&plan, Random::new(1, run.into()), &mut trace::Rows::new(&net)).unwrap()
    };
    let runs: Vec<Vec<f64>> = (0..RUNS).map(run).collect();
    assert_eq!(net.sensors.len(), expected.len());
    for (at, (sensor, expected)) in net.sensors.iter().zip(expected).enumerate() {
        let mean = runs.iter().map(|run| run[at] / LENGTH).sum::<f64>() / f64::from(RUNS);
        let variance =
            runs.iter().map(|run| (run[at] / LENGTH - mean).powi(2)).sum::<f64>() / f64::from(RUNS - 1);
        // The start weighs in with a few hours.
        let allowed = 4.0 * (variance / f64::from(RUNS)).sqrt() + 5.0 / LENGTH * expected;
        assert!(
            (mean - expected).abs() <= allowed && allowed < 0.05 * expected,
            "{}: {mean} ± {allowed}, not {expected}",
            sensor.name
        );
    }
}

/// The long-run distribution of a birth and death process, from the ratios of its rates.
fn birth_and_death(ratios: &[f64]) -> Vec<f64> {
    let weights: Vec<f64> = (0..=ratios.len()).map(|state| ratios[..state].iter().product()).collect();
    weights.iter().map(|weight| weight / weights.iter().sum::<f64>()).collect()
}

#[test]
fn two_servers_and_a_short_line_are_an_m_m_2_queue() {
    let p = birth_and_death(&[1.5, 0.75, 0.75, 0.75, 0.75]);
    assert_averages(
        "place line
         instance source = Source(line, exponential(rate: 0.6), capacity: 3)
         instance desks = Servers(line, exponential(rate: 0.4), number: 2)
         sensor waiting = integral(line)  sensor idle = duration(desks.busy == 0)",
        &[p[3] + 2.0 * p[4] + 3.0 * p[5], p[0]],
    );
}

#[test]
fn priority_and_order_of_arrival_give_the_known_waits() {
    let sources = "place line[2]
        instance first = Source(line[0], exponential(rate: 0.2))
        instance second = Source(line[1], exponential(rate: 0.1))";
    // The mean residual work, and the loads of the first class and of both.
    let (residual, first, both) = ((0.2 * 1.0 + 0.1 * 9.0) / 2.0, 0.2, 0.5);
    assert_averages(
        &format!(
            "{sources} instance s = PriorityServer(line, [fixed(1), fixed(3)]) sensor a = integral(line[0]) sensor b = integral(line[1])"
        ),
        &[0.2 * residual / (1.0 - first), 0.1 * residual / (1.0 - first) / (1.0 - both)],
    );
    assert_averages(
        &format!(
            "{sources} instance s = FifoServer(line, [fixed(1), fixed(3)], capacity: 8)
             for k in 0..2 {{ sensor waiting[k] = integral(line[k] + sum(s.line[i][k] for i in 1..8)) }}"
        ),
        &[0.2 * residual / (1.0 - both), 0.1 * residual / (1.0 - both)],
    );
}

#[test]
fn availability_follows_from_the_means() {
    let up: f64 = 8.0 / 10.0;
    assert_averages(
        "instance one = Repairable(uniform(4, 12), fixed(2))
         instance system = KOfN(k: 2, n: 3, life: uniform(4, 12), mending: exponential(mean: 2))
         sensor single = duration(one.up)  sensor voted = duration(system.up)",
        &[up, up.powi(3) + 3.0 * up.powi(2) * (1.0 - up)],
    );
}

#[test]
fn a_shared_crew_is_the_machine_repair_problem() {
    let p = birth_and_death(&[0.75, 0.5, 0.25]);
    assert_averages(
        "place crew = 1
         for i in 0..3 { instance unit[i] = CrewRepaired(crew, exponential(mean: 8), exponential(mean: 2)) }
         sensor working = integral(sum(u.up for u in unit))",
        &[3.0 * p[0] + 2.0 * p[1] + p[2]],
    );
}

#[test]
fn an_inspected_unit_is_down_until_its_failure_is_found() {
    // A cycle is the intervals up to the failure, and those in which it is missed.
    let cycle = 2.0 * (1.0 / (1.0 - (-2.0_f64 / 10.0).exp()) + 0.25 / 0.75);
    assert_averages(
        "instance valve = Inspected(exponential(mean: 10), fixed(2), detection: 0.75)  sensor up = duration(valve.up)",
        &[10.0 / cycle],
    );
}

#[test]
fn a_line_of_two_machines_has_the_known_throughput() {
    // The state is the number of items after the first machine: one in work, and two in the buffer.
    let rate = 0.5 * (1.0 - birth_and_death(&[0.8; 3])[0]);
    assert_averages(
        "symbol Ok, Defect, Seen  place made, good
         instance buffer = Buffer(2)
         instance cutter = Machine(exponential(rate: 0.4), into: buffer.items, stopped: buffer.full)
         instance packer = Machine(exponential(rate: 0.5), from: buffer.items, into: made)
         instance tester = Tester(made, defects: 0.2, logs_good: silent, logs_defect: Defect, into: good)
         instance reader = Reader(good, misses: 0.1, logs: Seen)
         sensor defects = count(tester.reject)  sensor seen = count(reader.read)",
        &[0.2 * rate, 0.8 * 0.9 * rate],
    );
}

#[test]
fn loads_follow_their_duty_cycles() {
    assert_averages(
        "instance fridge = Appliance(draws: 100, on_time: uniform(1, 3), off_time: exponential(mean: 6))
         instance sun = DayAndNight(daylight: 9 h)
         instance control = Thermostat(room, low: 19, high: 22)
         var room = 20 rate 4 * control.heating - 1
         sensor energy = integral(fridge.power)  sensor light = duration(sun.day)
         sensor heating = duration(control.heating)  sensor cycles = count(control.switch_on)",
        &[25.0, 9.0 / 24.0, 0.25, 0.25],
    );
}

#[test]
fn the_page_names_every_component_and_its_examples_check() {
    for (_, text) in LIBRARY {
        for name in text.split("\ncomponent ").skip(1).filter_map(|rest| rest.split('(').next()) {
            assert!(PAGE.contains(&format!("`{name}(")), "{name}");
        }
    }
    for example in code_blocks(PAGE) {
        let checked = diagnose(&example);
        assert_eq!(checked.files.render(&checked.diagnostics, Style::Plain), "");
    }
}

#[test]
fn the_car_rental_agency_from_the_library_has_the_same_likelihood() {
    let likelihood = |text: &str| {
        let model = Model::new(from_text(text).unwrap()).unwrap();
        let log = Source::new("rental.csv", &include_bytes!("../../examples/rental.csv")[..]);
        let trace = trace::read(model.net(), &Options::default(), vec![log]).unwrap().traces.remove(0);
        Analyst::new(&model, &Settings::default()).evaluate(&trace).unwrap().log_likelihood
    };
    assert!(
        (likelihood(&code_blocks(PAGE)[0]) - likelihood(include_str!("../../examples/rental.vss"))).abs()
            < 1e-6
    );
}
