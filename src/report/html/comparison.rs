//! The page of `compare`.

use super::{Run, facts, page, section, table};
use crate::analysis::{Comparison, Verdict};
use crate::report::figure::{counted, probability};
use crate::report::table::Cell;
use maud::{Markup, html};

/// `best` is what the likeliest candidate makes of the traces, if there is one verdict on them all.
pub fn comparison(comparison: &Comparison, best: Option<&Run>) -> String {
    let candidates = counted(comparison.candidates.len(), "candidate");
    match &comparison.verdicts[..] {
        [only] => page(
            &format!("{candidates} for {}", only.id),
            "",
            html! {
            (one_verdict(comparison, only))
            @if let Some(run) = best { (section(&format!("If it is {}", run.name), run.answer())) (run.details()) }
            },
        ),
        all => {
            page(&format!("{candidates} for {}", counted(all.len(), "trace")), "", many_verdicts(comparison))
        }
    }
}

fn one_verdict(comparison: &Comparison, verdict: &Verdict) -> Markup {
    let answer = match verdict.best() {
        Some(best) => facts(&[
            ("likeliest", comparison.candidates[best].clone()),
            ("probability", probability(verdict.probabilities[best])),
        ]),
        None if verdict.is_rejected => html! { p { "No candidate fits it well enough." } },
        None => html! { p { "No candidate can have produced it." } },
    };
    let candidates = table(&comparison.candidate_header(), comparison.candidate_rows(verdict));
    html! { (answer) (section("Posterior", candidates)) }
}

fn many_verdicts(comparison: &Comparison) -> Markup {
    let mut wins = vec![0; comparison.candidates.len()];
    comparison.verdicts.iter().filter_map(Verdict::best).for_each(|best| wins[best] += 1);
    let mut tally: Vec<_> = comparison.candidates.iter().zip(wins).collect();
    tally.sort_by_key(|(_, wins)| std::cmp::Reverse(*wins));
    let share = |wins: usize| Cell::Probability(wins as f64 / comparison.verdicts.len() as f64);
    let tally = tally.into_iter().map(|(name, wins)| vec![Cell::text(name), Cell::Count(wins), share(wins)]);
    html! {
        (section("How often each is the likeliest", table(&["candidate", "traces", "share"], tally)))
        (section("By trace", table(&comparison.trace_header(), comparison.trace_rows())))
    }
}
