//! The reader: one meaning from many spellings of a log, and a true line in every complaint.

use proptest::prelude::*;
use std::io::Write;
use vss::net::Net;
use vss::trace::{self, DateOrder, Error, Log, Opening, Options, Source, Start, Stream, Trace, Writer};

const EVENTS: &str = "time in minutes symbol Ok, Defect
    transition test after exponential(rate: 1) emit { Ok: 0.5, Defect: else }";

fn net(text: &str) -> Net {
    vss::check::from_text(text).unwrap()
}

fn read(net: &Net, options: &Options, bytes: &[u8]) -> Result<Log, Error> {
    trace::read(net, options, vec![Source::new("log.csv", bytes)])
}

fn trace_with(model: &str, options: &Options, text: &str) -> Trace {
    read(&net(model), options, text.as_bytes())
        .unwrap_or_else(|error| panic!("{text}: {error}"))
        .traces
        .remove(0)
}

fn trace(model: &str, text: &str) -> Trace {
    trace_with(model, &Options::default(), text)
}

fn events(trace: &Trace) -> Vec<(f64, Option<usize>)> {
    trace.rows.iter().map(|row| (row.time, row.symbol)).collect()
}

fn complaint(model: &str, text: &str) -> String {
    let error = read(&net(model), &Options::default(), text.as_bytes()).unwrap_err();
    format!("{error}\n  {}", error.help.as_deref().unwrap_or_default())
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_spreadsheets_day_numbers_get_a_note() {
    let net = net("time in minutes  observe level ~ normal(0, 1)");
    let notes = |text: &str| read(&net, &Options::default(), text.as_bytes()).unwrap().notes;
    assert!(notes("time,level\n45444.33,1\n")[0].message.contains("spreadsheet"));
    assert!(notes("time,level\n5,1\n45444.33,1\n").is_empty());
}

#[test]
fn dashes_are_no_reading_and_other_text_is_refused_with_a_way_out() {
    let model = "observe level ~ normal(0, 1)";
    let levels = trace(model, "time,level\n1,---\n2,-\n3,-1\n");
    assert_eq!(
        levels.rows.iter().map(|row| row.measurements[0].is_nan()).collect::<Vec<_>>(),
        [true, true, false]
    );
    assert!(complaint(model, "time,level\n1,ERR\n").contains("where"));
}

#[test]
fn every_dialect_gives_the_same_rows() {
    let plain = "time,symbol\n1.5,Ok\n20.25,Defect\n";
    let mut files: Vec<Vec<u8>> = [
        plain,
        "time;symbol\r\n1,5;Ok\r\n20,25;Defect",
        "time\tsymbol\r1.5\tOk\r20.25\tDefect\r",
        "  time   symbol\n  1.5    Ok\n 20.25   Defect \n",
        "...\t\n1.5\tOk\n20.25\tDefect\n...\t\n",
        "1.5 Ok\n20.25 Defect\n",
        "Shift report\n1,5;Ok\n20,25;Defect\n",
        "\u{feff}\"Symbol\", \"TIME\", note\n\" ok\", \"1,5\", \"a, \"\"b\"\"\nc\"\nDEFECT, \"20,25\",\n",
        "Test time report\n\nsep=,\ntime,symbol,\n\n1.5,Ok,\n,,\n# break\nsymbol,time\nDefect,2.025e1\n",
        "time,symbol\n20.25,Defect\n1.5,Ok\n",
        "| time | symbol |\n|---|---|\n| 1.5 | Ok |\n| 20.25 | Defect |\n",
    ]
    .map(|text| text.as_bytes().to_vec())
    .into();
    files.push(format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect());
    files.push([gzip(&plain[..19]), gzip(&plain[19..])].concat());
    for file in files {
        let log = read(&net(EVENTS), &Options::default(), &file);
        let log = log.unwrap_or_else(|error| panic!("{}: {error}", String::from_utf8_lossy(&file)));
        assert_eq!(events(&log.traces[0]), [(1.5, Some(0)), (20.25, Some(1))]);
    }
}

#[test]
fn every_kind_of_stamp_gives_the_same_times_and_is_shown_as_written() {
    for (first, second) in [
        ("2024-03-02T23:30:00", "2024-03-13T01:00:30.5"),
        ("2024/03/02 23:30:00", "2024/03/13 01:00:30.5"),
        ("02.03.2024 23:30:00", "13.03.2024 01:00:30.5"),
        ("02/03/2024 23:30:00", "13/03/2024 01:00:30.5"),
        ("03/02/24 11:30:00 PM", "03/13/24 01:00:30.5 AM"),
        ("02 Mar 2024 23:30:00", "13 Mar 2024 01:00:30.5"),
        ("2024-03-02T23:30:00Z", "2024-03-13T01:00:30.5Z"),
        ("2024-03-02T23:30:00-05:00", "2024-03-13T02:00:30.5-04:00"),
    ] {
        let trace = trace(EVENTS, &format!("time,symbol\n{first},Ok\n{second},Ok\n"));
        assert_eq!(trace.opening, Opening::AtFirstRow);
        assert_eq!(trace.rows.times(), [0.0, (10.0 * 86_400.0 + 5430.5) / 60.0], "{first}");
        assert_eq!(
            trace.rows.times().iter().map(|&time| trace.clock.show(time)).collect::<Vec<_>>(),
            [first, second]
        );
    }
}

#[test]
fn a_date_column_goes_with_a_time_of_day() {
    let trace = trace(EVENTS, "Date,Time,Symbol\n2024-01-31,23:59,Ok\n2024-02-01,0:04,Ok\n");
    assert_eq!(trace.rows.times(), [0.0, 5.0]);
}

#[test]
fn an_option_settles_day_and_month() {
    let text = "time,symbol\n01/02/2024,Ok\n02/02/2024,Ok\n";
    for (order, days) in [(DateOrder::DayFirst, 1.0), (DateOrder::MonthFirst, 31.0)] {
        let options = Options { dates: Some(order), ..Options::default() };
        assert_eq!(trace_with(EVENTS, &options, text).rows.times(), [0.0, days * 1440.0]);
    }
}

#[test]
fn a_zone_carries_local_stamps_through_the_repeated_hour() {
    let zone = jiff::tz::TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").ok();
    let options = Options { zone, ..Options::default() };
    let mut rows =
        ["01:20", "01:50", "02:40", "02:10", "03:10", "03:20"].map(|time| format!("2024-10-27 {time},Ok\n"));
    for _ in ["oldest first", "newest first"] {
        let trace = trace_with(EVENTS, &options, &rows.concat());
        assert_eq!(trace.rows.times(), [0.0, 30.0, 80.0, 110.0, 170.0, 180.0]);
        rows.reverse();
    }
}

#[test]
fn the_log_block_picks_rows_columns_and_traces() {
    let model = r#"time in minutes
        symbol Release = "Release *", Other = else
        transition release after exponential(rate: 1) emit Release with dose ~ normal(1, 1)
        transition other after exponential(rate: 1) emit Other
        log { time "At" epoch seconds symbol "What" by "Case" dose = "Dose (mg)" where "Kind" != "test" ignore "Start" }"#;
    let text = "Case,At,What,Dose (mg),Kind\nNA,,Start,,\nNA,60,Triage,junk,\nB,90,release A,2.5,\nNA,70,X,,Test\nNA,180,Release B,NA,\n";
    let log = read(&net(model), &Options::default(), text.as_bytes()).unwrap();
    assert_eq!(log.traces.iter().map(|trace| &trace.id).collect::<Vec<_>>(), ["NA", "B"]);
    assert_eq!(events(&log.traces[0]), [(0.0, Some(1)), (2.0, Some(0))]);
    assert_eq!(log.traces[1].rows.get(0).measurements, [2.5]);
    assert_eq!(log.traces[0].clock.show(2.0), "180");
}

#[test]
fn gaps_add_up_over_skipped_rows() {
    let model = format!(r#"{EVENTS} log {{ time "wait" gaps ignore "Pause" }}"#);
    assert_eq!(trace(&model, "wait,symbol\n2,Ok\n3,Pause\n4,Ok\n").rows.times(), [2.0, 9.0]);
}

#[test]
fn inputs_are_filled_both_ways_and_survive_the_window() {
    let model = "input load: real symbol A transition t after exponential(rate: load) emit A";
    let text = "time,symbol,load\n1,A,\n2,,5\n3,A,\n4,,7\n9,A,8\n";
    let inputs =
        |trace: Trace| trace.rows.iter().map(|row| (row.time, row.inputs[0], row.line)).collect::<Vec<_>>();
    assert_eq!(inputs(trace(model, text))[..4], [(1.0, 5.0, 2), (2.0, 5.0, 3), (3.0, 5.0, 4), (4.0, 7.0, 5)]);
    let window =
        Options { start: Some(Start::At("2.5".into())), end: Some("6".into()), ..Options::default() };
    assert_eq!(
        inputs(trace_with(model, &window, text)),
        [(0.0, 5.0, 0), (0.5, 5.0, 4), (1.5, 7.0, 5), (3.5, 7.0, 0)]
    );
}

#[test]
fn hour_and_weekday_get_a_row_where_they_change() {
    let model = "time in minutes symbol A transition t after exponential(rate: 1 + hour + weekday) emit A";
    let trace = trace(model, "time,symbol\n2024-01-07T22:30+01:00,A\n2024-01-08T01:00+01:00,A\n");
    let rows: Vec<_> =
        trace.rows.iter().map(|row| (row.time, row.inputs.iter().sum::<f64>(), row.line)).collect();
    assert_eq!(rows, [(0.0, 22.0 + 7.0, 2), (30.0, 23.0 + 7.0, 0), (90.0, 1.0, 0), (150.0, 1.0 + 1.0, 3)]);
    assert_eq!(trace.continuation(&net(model), 220.0).unwrap().times(), [210.0, 220.0]);
}

#[test]
fn joined_files_keep_their_own_lines() {
    let (net, options) = (net(EVENTS), Options::default());
    let sources =
        vec![Source::new("a", &b"time,symbol\n3,Ok\n"[..]), Source::new("b", &b"\nsymbol;time\nOk;1\n"[..])];
    let log = trace::read(&net, &options, sources).unwrap();
    let places = log.traces[0].rows.iter().map(|row| log.traces[0].files.locate(row.line).to_string());
    assert_eq!(places.collect::<Vec<_>>(), ["b:3", "a:2"]);
    assert_eq!(log.notes[0].location.to_string(), "b:3");
}

#[test]
fn complaints_name_the_line_and_the_cause() {
    let sampled = "var x = 0 observe level ~ normal(x, 1)";
    let cases = [
        (EVENTS, ""),
        (EVENTS, "time,symbol\n"),
        (EVENTS, "Report\nwhen,what\n1,Ok\n"),
        (EVENTS, "time,event\n1,Ok\n"),
        (EVENTS, "time,symbol,time\n1,Ok,2\n"),
        (EVENTS, "time,symbol\r\n\r\n1,Ok\r\n2,Fine\r\n3,Bad\r\n"),
        (EVENTS, "time,symbol\n1,Ok\nTotal,1\n"),
        (EVENTS, "time,symbol\n1,Ok\n,Ok\n"),
        (EVENTS, "time,symbol\n1,5,Ok\n"),
        (EVENTS, "time,symbol\n1,\"Ok\n2,Ok\n"),
        (EVENTS, "time,symbol\n-1,Ok\n"),
        (EVENTS, "time,symbol\n1700000000,Ok\n"),
        (EVENTS, "time,symbol\n01/02/2024,Ok\n02/02/2024,Ok\n"),
        (EVENTS, "time,symbol\n13/02/2024,Ok\n02/14/2024,Ok\n"),
        (EVENTS, "time,symbol\n2024-01-01 10:00Z,Ok\n2024-01-01 11:00,Ok\n"),
        (EVENTS, "time,symbol\n23:50,Ok\n00:10,Ok\n"),
        (EVENTS, "PK\u{3}\u{4}\0\0"),
        (sampled, "time,level\n2024-01-01,3\n"),
        (sampled, "time,level\n1,High\n"),
        (sampled, "time\tlevel\n1\t1,234\n"),
        (sampled, "time;level\n1;999,5\n2;1.234\n"),
    ];
    let all = cases.map(|(model, text)| format!("{text:?}\n{}\n", complaint(model, text).trim_end()));
    insta::assert_snapshot!(all.join("\n"));
}

#[test]
fn a_stream_hands_on_the_rows_above_an_error() {
    let (net, options) = (net(EVENTS), Options::default());
    for text in ["1,Ok\n2,Ok\n1.5,Ok\n3,Ok\n", "1,Ok\n2,Ok\n3,What\n4,Ok\n"] {
        let mut stream = Stream::new(&net, &options, vec![Source::new("-", text.as_bytes())]).unwrap();
        assert_eq!(stream.next().unwrap().unwrap().rows.times(), [1.0, 2.0]);
        assert_eq!(stream.next().unwrap().unwrap_err().location.line, Some(3));
        assert!(stream.next().is_none());
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn what_is_written_is_read_back_whole_and_as_a_stream(
        rows in prop::collection::vec((0.0..9.0, prop::option::of(0..2usize), prop::option::of(-1e9..1e9)), 1..30),
    ) {
        let net = net(&format!("{EVENTS} var x = 0 observe level ~ normal(x, 1)"));
        let (mut text, mut time, mut written) = (Vec::new(), 0.0, Vec::new());
        let mut writer = Writer::new(&net, None, &mut text).unwrap();
        for (gap, symbol, level) in rows {
            time += gap;
            let measurements = &[level.unwrap_or(f64::NAN)];
            writer.write(1, trace::Row { time, symbol, measurements, ..Default::default() }).unwrap();
            written.push((time, symbol, level));
        }
        writer.finish().unwrap();
        let options = Options::default();
        let plain = |rows: &trace::Rows| -> Vec<_> {
            rows.iter().map(|row| (row.time, row.symbol, Some(row.measurements[0]).filter(|x| !x.is_nan()))).collect()
        };
        prop_assert_eq!(&plain(&read(&net, &options, &text).unwrap().traces[0].rows), &written);
        let stream = Stream::new(&net, &options, vec![Source::new("-", &text[..])]).unwrap();
        prop_assert_eq!(stream.flat_map(|chunk| plain(&chunk.unwrap().rows)).collect::<Vec<_>>(), written);
    }

    #[test]
    fn any_text_gives_ordered_rows_or_a_complaint(
        text in "(time,symbol\n)?(Ok|[0-9]{1,4}|1e308|2024-01-0[1-9]|1/2/24|[0-9]:30|[-,;.\" \t\r\nTZé#]){0,40}",
    ) {
        match read(&net(EVENTS), &Options::default(), text.as_bytes()) {
            Ok(log) => prop_assert!(log.traces[0].rows.times().is_sorted() && log.traces[0].rows.times()[0] >= 0.0),
            Err(error) => prop_assert!(error.location.line.unwrap_or(0) as usize <= text.len() + 1),
        }
    }
}
