//! A model drafted from a log reads that log.

use vss::analysis::{Analyst, Settings};
use vss::draft::{Draft, draft};
use vss::trace::{self, Options, Source, Start};

const LOGS: [&str; 9] = [
    "stroke,time,x\n1,0,58\n1,55,60\n2,0,71\n2,40,66\n",
    "time,symbol\n1.5,Ok\n2,Defect\n4,ok\n",
    "7210.5\tOk\n7262\tOk\n7335.2\tDefect\n",
    "no,year\n1,1903.4\n2,1911.2\n3,1912.9\n",
    "waiting;length\n41;2,5\n67,5;4,1\n39;2,2\n",
    "ts,mains (W)\n1717459140,310\n1717459200,290\n1717459260,\n",
    "Case ID,Activity,Start,Complete\n7,\"Say \"\"hi\"\" \\\",2024/03/04 08:00,2024/03/04 09:00\n\
     8,and,2024/03/04 08:00,2024/03/04 09:30\n7,10 €,2024/03/04 10:00,2024/03/04 11:00\n",
    "Probe export\nIndex\tTimestamp\tEvent Type\tValue\n1\t\tSerial\t20417\n2\t2024-06-01T08:00:00\tReading\t4.1\n\
     3\t2024-06-01T08:05:00\tReading\t9.2\n",
    "Date,Time,Door\n31.01.2024,23:50,in\n01.02.2024,00:10,out\n01.02.2024,00:15,in\n",
];

#[test]
fn every_draft_explains_its_log() {
    let drafts = LOGS.map(|log| {
        let source = || Source::new("log.csv", log.as_bytes());
        let Draft { text, begins_late } = draft(source(), &Options::default()).unwrap();
        let net = vss::check::from_text(&text).unwrap_or_else(|errors| panic!("{text}{errors}"));
        let options = Options { start: begins_late.then_some(Start::FirstRow), ..Options::default() };
        let traces = trace::read(&net, &options, vec![source()])
            .unwrap_or_else(|error| panic!("{text}{error}"))
            .traces;
        let model = vss::ir::Model::new(net).unwrap();
        for trace in &traces {
            assert!(
                Analyst::new(&model, &Settings::default())
                    .evaluate(trace)
                    .unwrap()
                    .log_likelihood
                    .is_finite()
            );
        }
        text
    });
    insta::assert_snapshot!(drafts.join("\n----\n"));
}
