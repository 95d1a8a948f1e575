//! Learning a household from its circuits, and decoding its main meter.

use crate::command::Folder;

const LEARN: &str = "learn appliances household/circuits.csv --total mains -o learned.vss";

fn table(text: &str) -> Vec<Vec<String>> {
    text.lines().map(|line| line.split(',').map(String::from).collect()).collect()
}

fn text(table: &[Vec<String>]) -> String {
    table.iter().map(|row| row.join(",") + "\n").collect()
}

/// The number before `* on1` in each component's `power`.
fn on_levels(model: &str) -> Vec<f64> {
    let powers = model.lines().filter(|line| line.contains("let power"));
    powers
        .map(|line| line.strip_suffix(" * on1").unwrap().rsplit(' ').next().unwrap().parse().unwrap())
        .collect()
}

fn assert_true_levels(model: &str, scale: f64) {
    let levels = on_levels(model);
    assert_eq!(levels.len(), 6);
    for (learned, truth) in levels.iter().zip([110.0, 75.0, 900.0, 420.0, 1900.0, 190.0]) {
        assert!((learned / scale / truth - 1.0).abs() < 0.02, "{levels:?}");
    }
}

#[test]
fn the_learned_model_tells_the_circuits_apart_on_another_day() {
    let folder = Folder::new();
    folder.output(LEARN);
    assert_true_levels(&folder.read("learned.vss"), 1.0);
    assert_eq!(folder.run("check learned.vss").stderr, "");
    folder.output("fmt --check learned.vss");

    let truth = table(
        &folder.output("simulate household/household.vss --until 1d --every 2min --seed 9 --format csv"),
    );
    let mut mains: Vec<_> = truth.iter().map(|row| row[..2].to_vec()).collect();
    mains[1..]
        .iter_mut()
        .for_each(|row| row[0] = (1_772_582_400 + 60 * row[0].parse::<u64>().unwrap()).to_string());
    let guess = table(
        &folder
            .write("mains.csv", &text(&mains))
            .output("decode learned.vss mains.csv --show *.power --format csv"),
    );
    assert_eq!(guess[0][1..], truth[0][2..].iter().map(|name| format!("{name}.power")).collect::<Vec<_>>());
    let cells =
        guess[1..].iter().zip(&truth[1..]).flat_map(|(guess, truth)| guess[1..].iter().zip(&truth[2..]));
    let wrong =
        cells.filter(|(a, b)| (a.parse::<f64>().unwrap() - b.parse::<f64>().unwrap()).abs() > 30.0).count();
    assert!(wrong < 6 * truth.len() / 100, "{wrong} cells are wrong");
}

#[test]
fn faults_of_the_meters_are_passed_over() {
    let folder = Folder::new();
    let mut rows = table(&folder.read("household/circuits.csv"));
    rows[100..130].iter_mut().for_each(|row| row[1..].fill("0".into()));
    rows[300..310].iter_mut().for_each(|row| row[3..6].fill(String::new()));
    rows[500][2] = "6553500".into();
    rows.drain(700..800);
    let outcome = folder.write("household/circuits.csv", &text(&rows)).run(LEARN);
    assert!(outcome.stderr.contains("faults of the meters in 31"), "{outcome}");
    assert_true_levels(&folder.read("learned.vss"), 1.0);
}

#[test]
fn kilowatts_stamps_and_any_headers_will_do() {
    let folder = Folder::new();
    let mut rows = table(&folder.read("household/circuits.csv"));
    rows[0] = ["When", "total", "\"a \"\"b\"\" }\"", "hour", "sum", "2 Küche", "noise", "circuit"]
        .map(String::from)
        .into();
    for (index, row) in rows[1..].iter_mut().enumerate() {
        row[1..].iter_mut().for_each(|cell| *cell = (cell.parse::<f64>().unwrap() / 1000.0).to_string());
        row[0] = format!("2026-03-{:02} {:02}:{:02}", 1 + index / 720, index / 30 % 24, index % 30 * 2);
    }
    folder.write("odd.csv", &text(&rows)).output("learn appliances odd.csv --total Total -o learned.vss");
    assert_true_levels(&folder.read("learned.vss"), 1e-3);
    let sensors =
        folder.json("run learned.vss odd.csv --end '2026-03-01 03:00' --tolerance 1")["sensors"].to_string();
    assert!(
        ["a_b.energy", "hour_2.energy", "sum.energy", "column2_Küche.energy"]
            .iter()
            .all(|name| sensors.contains(name))
    );
}

#[test]
fn a_load_without_a_column_gets_a_component() {
    let folder = Folder::new();
    let mut rows = table(&folder.read("household/circuits.csv"));
    rows.iter_mut().for_each(|row| drop(row.remove(4)));
    folder.write("household/circuits.csv", &text(&rows)).output(LEARN);
    let model = folder.read("learned.vss");
    let unmetered = model.split("component unmeteredCircuit").nth(1).unwrap();
    let terms = unmetered.lines().find(|line| line.contains("let power")).unwrap().split(' ');
    let levels: Vec<f64> = terms.filter_map(|word| word.parse().ok()).collect();
    assert!((levels[0] - 60.0).abs() < 20.0 && (levels[levels.len() - 1] - 960.0).abs() < 15.0, "{levels:?}");
}

#[test]
fn what_cannot_be_learned_is_named() {
    let folder = Folder::new();
    for (log, total, says) in [
        ("time,mains,a\n1,2,3\n", "grid", "no column of numbers is headed `grid`; there are `mains` and `a`"),
        ("time,mains\n1,2\n2,3\n", "mains", "no column of numbers beside `mains`"),
        ("time,mains,a\n1,2,3\n2,2,3\n", "mains", "`mains` has fewer than 30 usable readings"),
    ] {
        let outcome = folder.write("log.csv", log).run(&format!("learn appliances log.csv --total {total}"));
        assert!(outcome.status == 1 && outcome.stderr.contains(says), "{outcome}");
    }
}

#[test]
fn an_energy_is_as_unsure_as_the_times_of_its_switches() {
    let folder = Folder::new();
    folder.output(LEARN);
    let sd =
        folder.json("run learned.vss household/mains.csv --tolerance 1")["sensors"]["Heater.energy"]["sd"]
            .as_f64();
    // The heater switches about 22 times a day, each time anywhere in two minutes that are worth 30 Wh.
    assert!((sd.unwrap() / (30.0 * (22.0_f64 / 12.0).sqrt()) - 1.0).abs() < 0.25, "{sd:?}");
}
