//! Several policies, one verdict.

use std::{ffi::OsString, io, sync::Arc};

use super::args::{OnError, Options};
use super::on_error;
use super::policy::{Failure, Running};
use crate::{Context, Decision, Verdict};

pub(super) fn decide(commands: &[OsString], event: &[u8], options: &Options) -> Verdict {
    let event = Arc::from(event);
    let policies = commands.iter().map(|command| Running::start(command, Arc::clone(&event), options.timeout));
    // The modes differ only in when a policy starts, so they cannot differ in the result.
    if options.parallel {
        combine(policies.collect::<Vec<_>>(), options.on_error)
    } else {
        combine(policies, options.on_error)
    }
}

/// The first deny or abort; otherwise the first ask or an allow, with every policy's context.
fn combine(policies: impl IntoIterator<Item = io::Result<Running>>, mode: OnError) -> Verdict {
    let mut combined = Verdict::new(Decision::Allow);
    let mut contexts = Vec::new();
    for (number, policy) in (1..).zip(policies) {
        let verdict = policy
            .map_err(Failure::from)
            .and_then(Running::finish)
            .unwrap_or_else(|failure| on_error(mode, &format!("policy {number} {failure}")));
        contexts.extend(verdict.context_text());
        match verdict.decision {
            Decision::Deny | Decision::Abort => return verdict,
            Decision::Ask if combined.decision != Decision::Ask => combined = verdict,
            _ => {}
        }
    }
    combined.with_context(Context::new("", contexts.join("\n\n")))
}
