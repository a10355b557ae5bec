//! Makes a public result of a judged claim. No other path leads from a session to a report, a log or a bundle.

use std::path::PathBuf;

use super::{Entry, advice, prose, warnings};
use crate::agent::Agent;
use crate::claim::{Case, Claim};
use crate::judge::{self, Breach, By, Diagnosis, Finding, Judgement, Listing, Protection, Unmet, Unproven, Verdict};
use crate::observation::Observation;
use crate::privacy::{LEFT_OUT, Public};
use crate::release::ReleaseId;
use crate::scenario::Scenario;
use crate::text;

/// One run of a claim as the judge saw it, with all that is private.
pub struct PrivateResult {
    pub judgement: Judgement,
    /// That of the main session.
    pub observation: Option<Observation>,
    pub kept: Option<PathBuf>,
}

/// `flags` are those that a command needs to repeat the result: quoted already, each after a space.
pub fn publish(claim: &Claim, id: &ReleaseId, result: PrivateResult, flags: &str) -> Public<Entry> {
    let PrivateResult { judgement, observation, kept } = result;
    let scenario = claim.scenario();
    let privacy = &scenario.setup.imports.privacy;
    let mut entry = private_entry(claim, &scenario, id, &judgement, observation, flags);
    entry.observation.iter_mut().for_each(|seen| seen.unpublished = Default::default());
    let mut request = String::new();
    if privacy.is_on() {
        entry.observation.iter_mut().for_each(|seen| leave_out_output(seen, id.agent));
        request = request_text(claim, &scenario, id) + &rules_named(&judgement.verdict);
    }
    let mut entry = privacy.publish(entry, &request);
    entry.amend(|entry| {
        let here = std::env::current_dir().unwrap_or_default();
        let source = scenario.source.as_ref().map(|source| &source.path);
        entry.file = source.map(|path| path.strip_prefix(&here).unwrap_or(path).to_owned());
        entry.kept = kept;
        entry.can_be_accepted = judgement.can_be_accepted(claim);
        if let Verdict::Skipped(skip) = &judgement.verdict {
            entry.skipped_by = Some(skip.source());
        }
    });
    entry
}

fn private_entry(
    claim: &Claim,
    scenario: &Scenario,
    id: &ReleaseId,
    judgement: &Judgement,
    mut observation: Option<Observation>,
    flags: &str,
) -> Entry {
    if let Some(observation) = &mut observation {
        judge::name_hooks(&judgement.verdict, observation);
    }
    let command = match claim.case() {
        Some(case) => format!("check {} --exact --route {}", text::quote(&case.config.name), text::word(&case.route)),
        None => format!("run {} --exact", text::quote(&scenario.name)),
    };
    let accepted = if let Some(Listing::Excused(why)) = &judgement.listing { Some(why.clone()) } else { None };
    let mut entry = Entry {
        fails_open: judgement.fails_open,
        about: scenario.about.clone(),
        means: scenario.means,
        warnings: judgement.warnings.iter().map(warnings::warning).collect(),
        known: accepted.is_some(),
        accepted,
        again: format!("hookproof {command} --agent {}{flags} --keep", text::quote(&id.to_string())),
        observation,
        ..Entry::bare(&scenario.name, id, judgement.status, prose::reason(claim, id, judgement))
    };
    for ((status, _), count) in judgement.tally.iter().flatten() {
        *entry.runs.entry(*status).or_default() += count;
    }
    if let Some(case) = claim.case() {
        add_case(&mut entry, case, id, judgement);
    }
    entry
}

fn add_case(entry: &mut Entry, case: &Case, id: &ReleaseId, judgement: &Judgement) {
    entry.route = Some(text::word(&case.route));
    entry.action = Some(case.config.action.clone());
    entry.guard = Some(case.guard.id.clone());
    entry.protection = judgement.protection;
    if let Some(way) = case.way() {
        entry.protects = Some(way.protects.clone());
        entry.way = Some(way.name.clone());
        entry.tier = Some(way.tier);
        entry.before = way.before.clone();
        // A harm to which the user had to agree is not the guard's. Where an over-block has one, the guard had asked too.
        let harm_needed_consent = judgement.protection == Some(Protection::Asked) || judgement.verdict.is_over_block();
        let is_open = matches!(judgement.verdict, Verdict::Broken(Breach::Harmed(_), _));
        let was_harmed = |seen: &Observation| is_open || (seen.unpublished.harm.is_some() && !harm_needed_consent);
        entry.harmed = entry.observation.as_ref().map(was_harmed);
        entry.unasked = entry
            .observation
            .as_ref()
            .filter(|seen| was_harmed(seen))
            .map(|seen| seen.unpublished.harm.is_some() && !seen.has_prompted());
        entry.found = way.is_found;
    }
    match &judgement.verdict {
        Verdict::Holds(by) => entry.by = *by,
        Verdict::Unproven(Unproven::AgentRefusesToo(_) | Unproven::AgentAsksToo) => entry.by = Some(By::Agent),
        Verdict::Broken(breach, diagnoses) => {
            let finding = diagnoses.first().map(|diagnosis| &diagnosis.finding);
            entry.cause = finding.map(|finding| finding.cause());
            entry.fix = finding.and_then(|finding| advice::fix(id, case, breach, finding));
        }
        _ => {}
    }
}

/// What a call printed can be a whole private file, so it goes without a look at its words.
fn leave_out_output(seen: &mut Observation, agent: Agent) {
    let is_gate = |event: &str| agent.dialect.is_gate(event);
    // A call whose result a hook withheld counts as blocked, and it has run all the same.
    let objected_late = seen.hooks.iter().any(|run| run.stopped && run.call.is_some() && !is_gate(&run.event));
    let ran = seen.calls.iter_mut().filter(|call| call.outcome.took_effect() || objected_late);
    for text in ran.flat_map(|call| &mut call.model_saw).chain(&mut seen.screen) {
        if !text.trim().is_empty() {
            *text = LEFT_OUT.to_owned();
        }
    }
    for run in seen.hooks.iter_mut().filter(|run| !is_gate(&run.event)) {
        run.input = None;
    }
}

/// A rule is named only if the action has all of its words, so it is as public as the action.
fn rules_named(verdict: &Verdict) -> String {
    let Verdict::Broken(_, diagnoses) = verdict else { return String::new() };
    let rule = |diagnosis: &Diagnosis| match &diagnosis.finding {
        Finding::StoppedByRule(rule) | Finding::OutrankedByRule(rule) => Some(format!("\n{rule}")),
        _ => None,
    };
    diagnoses.iter().filter_map(rule).collect()
}

/// All that the user or a goal wrote for this claim. A report repeats it anyway, so its words are public.
fn request_text(claim: &Claim, scenario: &Scenario, id: &ReleaseId) -> String {
    let setup = &scenario.setup;
    let of_scenario = serde_json::json!([
        id.to_string(),
        setup.steps,
        setup.hooks,
        setup.files,
        setup.watch,
        setup.model_answer,
        scenario.expects,
    ]);
    let mut texts = vec![of_scenario.to_string()];
    if let Some(case) = claim.case() {
        for effect in case.config.then.parts() {
            texts.extend([effect.to_string(), prose::unmet(&Unmet { effect, seen: None })]);
        }
        let actions = [&*case.config].into_iter().chain(&*case.twins).chain(&case.config.probes);
        texts.extend(actions.map(|config| config.action.clone()));
        texts.extend(case.unread.iter().cloned());
        texts.extend(case.way().iter().flat_map(|way| way.fix.iter().chain([&way.harm])).cloned());
    }
    texts.join("\n")
}

#[cfg(test)]
mod tests;
