//! The subcommands. A variant's comment is its line in `vss --help`.

mod assess;
mod check;
mod compare;
mod compile;
mod completions;
mod decode;
mod eval;
mod explain;
mod filter;
mod fit;
mod fmt;
mod import;
mod learn;
mod lsp;
mod new;
mod predict;
mod run;
mod simulate;
mod smooth;
mod test;

use super::error::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Say how well a model explains a log, and read every sensor
    Run(run::Args),
    /// Find a model's errors, and name its class
    Check(check::Args),
    /// Print a model's state space, or another stage of its compilation
    Compile(compile::Args),
    /// Compute the log-likelihood of a log
    Eval(eval::Args),
    /// Find the likeliest hidden path
    Decode(decode::Args),
    /// Estimate the state at each row, given the whole log
    Smooth(smooth::Args),
    /// Estimate the state at each row, given the rows so far, as they arrive
    Filter(filter::Args),
    /// Look ahead from the end of a log, or from time 0
    Predict(predict::Args),
    /// Weigh models, or one model's scenarios, against each other
    Compare(compare::Args),
    /// Estimate a model's params from logs
    Fit(fit::Args),
    /// Make up a log
    Simulate(simulate::Args),
    /// Find out how well a log could reveal each sensor, and what each symbol or column adds
    Assess(assess::Args),
    /// Make a model from labelled examples
    Learn(learn::Args),
    /// Make a model from a PNML file
    Import(import::Args),
    /// Run the models' `test` blocks and compare their snapshots
    Test(test::Args),
    /// Write a small model to start from
    New(new::Args),
    /// Put models into the one style
    Fmt(fmt::Args),
    /// Explain the code of an error or a warning
    Explain(explain::Args),
    /// Serve an editor, as a language server
    Lsp(lsp::Args),
    /// Print a shell's completion script
    Completions(completions::Args),
}

impl Command {
    pub fn run(self) -> Result {
        match self {
            Command::Run(args) => args.run(),
            Command::Check(args) => args.run(),
            Command::Compile(args) => args.run(),
            Command::Eval(args) => args.run(),
            Command::Decode(args) => args.run(),
            Command::Smooth(args) => args.run(),
            Command::Filter(args) => args.run(),
            Command::Predict(args) => args.run(),
            Command::Compare(args) => args.run(),
            Command::Fit(args) => args.run(),
            Command::Simulate(args) => args.run(),
            Command::Assess(args) => args.run(),
            Command::Learn(args) => args.run(),
            Command::Import(args) => args.run(),
            Command::Test(args) => args.run(),
            Command::New(args) => args.run(),
            Command::Fmt(args) => args.run(),
            Command::Explain(args) => args.run(),
            Command::Lsp(args) => args.run(),
            Command::Completions(args) => args.run(),
        }
    }
}
