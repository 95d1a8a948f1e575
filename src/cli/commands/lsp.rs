//! `vss lsp`

use crate::cli::error::Result;
use crate::report::Message;
use lsp_server::Connection;

#[derive(clap::Args)]
#[command(
    after_help = "An editor starts this and talks to it over standard input and output.\n\nExample, for Neovim:\n  vim.lsp.start({ cmd = { \"vss\", \"lsp\" } })"
)]
pub struct Args {
    /// Some editors pass this, and it is the only way anyway
    #[arg(long, hide = true)]
    stdio: bool,
}

impl Args {
    pub fn run(self) -> Result {
        let (connection, threads) = Connection::stdio();
        let served = crate::lsp::serve(&connection).and_then(|()| {
            drop(connection);
            Ok(threads.join()?)
        });
        served.map_err(|error| Message::error(format!("the language server stopped: {error}")).into())
    }
}
