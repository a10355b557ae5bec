//! `hookproof report`

use crate::error::{Exit, Result, usage};

#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_args: Args) -> Result<Exit> {
    Err(usage!("`report` is not built yet"))
}
