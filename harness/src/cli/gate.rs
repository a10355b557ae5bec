//! `hookproof gate`

use crate::error::{Exit, Result, usage};

#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_args: Args) -> Result<Exit> {
    Err(usage!("`gate` is not built yet"))
}
