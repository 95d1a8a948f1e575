//! The examples answer the questions that they were written for.

use crate::command::Folder;
use serde_json::Value;
use vss::law::Random;
use vss::simulate::{Plan, Simulator};

const WORKFLOWS: &str = "job_shop/EC1E.vss job_shop/EC1BE.vss job_shop/EA23BE.vss job_shop/EA2B3E.vss job_shop/EA12BE.vss \
                         job_shop/EA1B2E.vss";

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn the_published_item_followed_the_workflow_e_a_2_3_b_e() {
    let (folder, log) = (Folder::new(), "job_shop/item.csv --start first");
    assert_eq!(folder.json(&format!("compare {WORKFLOWS} --trace {log}"))["best"], "EA23BE");
    assert_eq!(
        folder.json(&format!("decode job_shop/all.vss {log}"))["paths"][0]["firings"][0]["transition"],
        "EA23BE.begin"
    );
}

#[test]
fn one_model_of_the_shop_agrees_with_six() {
    let folder = Folder::new();
    for log in ["items.csv", "items_without_reader.csv --set reader_at_1=false"] {
        let one = folder.json(&format!("run job_shop/all.vss job_shop/{log} --by item"));
        let six = folder.json(&format!("compare {WORKFLOWS} --trace job_shop/{log} --by item"));
        for (one, six) in one["traces"].as_array().unwrap().iter().zip(six["traces"].as_array().unwrap()) {
            for (name, candidate) in six["candidates"].as_object().unwrap() {
                let chance = number(&one["sensors"]["workflow"]["distribution"][format!("{name}.begin")]);
                assert!(
                    (chance - number(&candidate["probability"])).abs() < 2e-3,
                    "{log}: {name} for {}",
                    one["id"]
                );
            }
        }
    }
}

#[test]
fn every_item_and_every_patient_is_told_apart() {
    let folder = Folder::new();
    let (items, verdicts) = (
        folder.read("job_shop/items.csv"),
        folder.json(&format!("compare {WORKFLOWS} --trace job_shop/items.csv --by item")),
    );
    for row in items.lines().skip(1).map(|line| line.split(',').collect::<Vec<_>>()) {
        assert_eq!(verdicts["traces"][row[0].parse::<usize>().unwrap() - 1]["best"], row[3]);
    }
    for verdict in
        folder.json("compare illness.vss --trace illness.csv --by patient")["traces"].as_array().unwrap()
    {
        assert!(verdict["id"].as_str().unwrap().starts_with(verdict["best"].as_str().unwrap()));
    }
}

#[test]
fn the_pumps_availability_is_near_the_simulated_truth() {
    let (folder, length) = (Folder::new(), 150.0);
    let net = vss::check::from_text(&folder.read("pumps.vss")).unwrap();
    let plan = Plan { until: Some(length), ..Plan::default() };
    let truth = Simulator::new(&net).sample(&plan, Random::new(2, 0)).unwrap().sensors[0];
    folder.output(&format!("simulate pumps.vss --until {length} --seed 2 -o log.csv"));
    let availability = &folder.json("run pumps.vss log.csv")["sensors"]["availability"];
    assert!((number(&availability["mean"]) - truth).abs() < 3.0 * number(&availability["sd"]));
}
