//! Scenarios and their priors.

use super::checker::Checker;
use super::scope::{MODEL, duplicate};
use super::value::{Domain, shown};
use crate::diagnostic::{Code, Diagnostic, Span, quoted_list};
use crate::net::{Name, Scenario};
use crate::syntax::{Statement, Word};
use foldhash::HashMap;

impl Checker<'_> {
    pub fn lower_scenarios(&mut self) {
        let mut priors = Vec::new();
        let mut spans: HashMap<&str, Span> = HashMap::default();
        for (statement, _) in self.sources.statements() {
            let Statement::Scenario { name, doc, prior, settings } = statement else { continue };
            if let Some(first) = spans.insert(&name.text, name.span) {
                self.report(duplicate(&name.text, name.span, first));
            }
            self.within(name.span, MODEL, |this| {
                this.check_settings(settings);
                priors.push(
                    prior.as_ref().and_then(|prior| {
                        this.constant(prior, MODEL, Domain::Probability, 0, "a prior").ok()
                    }),
                );
            });
            self.net.scenarios.push(Scenario {
                name: Name { text: name.text.clone(), doc: doc.to_string(), span: name.span },
                prior: 0.0,
            });
        }
        self.share_priors(&priors);
        self.check_settings(&self.sources.settings);
        if let Some(chosen) = &self.sources.scenario {
            self.require_scenario(chosen);
        }
    }

    /// Scenarios without a prior share what the others leave.
    fn share_priors(&mut self, priors: &[Option<f64>]) {
        let (given, open) =
            (priors.iter().flatten().sum::<f64>(), priors.iter().filter(|prior| prior.is_none()).count());
        if let Some(last) = priors
            .iter()
            .rposition(Option::is_some)
            .filter(|_| given > 1.0 + 1e-9 || given == 0.0 && open == 0)
        {
            let message = format!("the scenarios' priors sum to {}", shown(given));
            let mistake = Diagnostic::new(Code::Probabilities, self.net.scenarios[last].name.span, message);
            self.report(mistake.help("make them sum to 1, or leave one out and it takes the rest"));
        }
        for (scenario, prior) in self.net.scenarios.iter_mut().zip(priors) {
            scenario.prior = prior.map_or((1.0 - given).max(0.0) / open as f64, |prior| {
                if open == 0 { prior / given } else { prior }
            });
        }
    }

    pub fn require_scenario(&mut self, name: &Word) {
        let known: Vec<&str> =
            self.net.scenarios.iter().map(|scenario| scenario.name.text.as_str()).collect();
        if !known.contains(&name.text.as_str()) {
            let help = match known[..] {
                [] => format!("declare it, as in `scenario {} {{ p = 0.2 }}`", name.text),
                _ => format!("the model has {}", quoted_list(&known, "and")),
            };
            let mistake =
                Diagnostic::new(Code::Setting, name.span, format!("there is no scenario `{}`", name.text));
            self.report(mistake.help(help).suggest(&name.text, known));
        }
    }
}
