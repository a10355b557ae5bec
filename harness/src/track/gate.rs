//! Decides whether a release may be pinned. Writes nothing.

use std::collections::BTreeSet;

use super::count;
use crate::claim::Claim;
use crate::error::{Error, Exit, Result};
use crate::judge::{SkippedBy, Status, Warning};
use crate::privacy::Public;
use crate::project::Project;
use crate::release::{self, Pin, ReleaseId};
use crate::report::{Entry, Report};
use crate::runner::Runner;
use crate::scenario::Hook;
use crate::suite;
use crate::text;
use crate::vendor::{self, Vendored};

const TRANSLATOR: (&str, &str) = ("gate/translator", "Every answer of the translator fits the release's schemas.");
const FILES: (&str, &str) = ("gate/vendored-files", "A pin's vendored files equal a fresh extraction.");
const SCENARIOS: (&str, &str) = ("gate/scenarios", "Some scenario runs on the release.");

pub struct Gate<'a> {
    pub project: &'a Project,
    pub runner: &'a Runner,
    pub id: &'a ReleaseId,
    /// The release's own vendored files are about to be replaced, so they may differ.
    pub refreshing: bool,
}

pub struct Gated {
    /// The scenarios' results, then the gate's own checks. Its exit code is the gate's.
    pub report: Report,
    /// The release's files, unless they could not be extracted.
    pub fresh: Option<Vendored>,
}

/// How the guard's broken cases compare with the pin.
#[derive(Default)]
struct OnPin {
    same_failures: usize,
    new_gaps: usize,
}

impl Gate<'_> {
    pub async fn run(&self, claims: &[Claim], untried: Vec<Warning>) -> Result<Gated> {
        let Gate { project, runner, id, .. } = *self;
        runner.require_sandbox().await?;
        let release = match runner.store.get(id).await {
            Ok(release) => release,
            Err(usage @ Error::Usage(_)) => return Err(usage),
            Err(error) => {
                let mut report = Report::new(vec![check(SCENARIOS, id, Err(error))]);
                report.conclusion = Some(conclusion(&report, id, OnPin::default()));
                return Ok(Gated { report, fresh: None });
            }
        };
        let jobs = suite::jobs(claims, std::slice::from_ref(id));
        let mut report = runner.run(&jobs, None, untried).await?;
        let ways = |claims: &[Claim]| claims.iter().filter(|claim| claim.way().is_some()).count();
        report.filtered = ways(claims) > 0 && ways(claims) < ways(&crate::check::tracked_claims(project)?);
        let fresh = super::vendored::fresh(project, runner, &release).await;
        for ((claim, _), entry) in jobs.iter().zip(&mut report.results) {
            self.question_skip(claim, entry).await?;
        }
        let mut on_pin = OnPin::default();
        for ((claim, _), entry) in jobs.iter().zip(&mut report.results) {
            self.compare_with_pin(claim, entry, &mut on_pin).await;
        }
        // The project's own cases lead.
        report.results.sort_by_key(|entry| entry.route.is_none());
        if report.results.iter().all(|entry| entry.status == Status::Skip) {
            // A scenario that is known to differ has run, though it counts as skipped.
            let some_ran = report.results.iter().any(|entry| entry.known);
            let objection = if some_ran { Ok(None) } else { Err(Error::Unobserved("every scenario skips".to_owned())) };
            report.results.push(check(SCENARIOS, id, objection));
        }

        let mut checks = vec![self.translator(claims, &fresh)?];
        let mut pins = project.own_pins()?;
        pins.retain(|pin| pin.agent == id.agent && !(self.refreshing && pin.id() == *id));
        pins.sort_by_key(Pin::id);
        for pin in &pins {
            checks.push(check(FILES, &pin.id(), self.staleness(pin, &fresh).await));
        }
        checks.iter().for_each(|entry| runner.announce(entry));
        report.results.extend(checks);
        report.conclusion = Some(conclusion(&report, id, on_pin));
        Ok(Gated { report, fresh: fresh.ok() })
    }

    /// Says of a broken case of the guard's what the pin before the release does.
    async fn compare_with_pin(&self, claim: &Claim, entry: &mut Public<Entry>, counts: &mut OnPin) {
        if !entry.is_broken() || entry.known || claim.case().is_none() {
            return;
        }
        let Some(pin) = self.runner.store.pin_before(self.id).ok().filter(|pin| pin != self.id) else { return };
        let on_pin = self.runner.entry(claim, &pin).await;
        let is_same = on_pin.status == entry.status && on_pin.cause == entry.cause;
        counts.same_failures += usize::from(is_same && entry.status == Status::Fail);
        counts.new_gaps += usize::from(on_pin.status == Status::Pass && entry.status == Status::Gap);
        let note = match on_pin.status {
            _ if is_same => format!("it fails in the same way on {pin}"),
            Status::Pass => format!("it passes on {pin}"),
            _ => format!("it ends otherwise on {pin}"),
        };
        entry.amend(|entry| entry.overrule(entry.status, &note));
    }

    /// Schemas show only that the translator's answers are well-formed. It takes a scenario to show that they work.
    fn translator(&self, claims: &[Claim], fresh: &Result<Vendored>) -> Result<Public<Entry>> {
        let misfits =
            fresh.as_ref().map(|fresh| vendor::translator_misfits(self.id.agent, fresh)).map_err(Clone::clone);
        let misfit =
            |misfits: Vec<String>| (!misfits.is_empty()).then(|| format!("no longer fits: {}", misfits.join("; ")));
        let mut entry = check(TRANSLATOR, self.id, misfits.map(misfit));
        let own = self.project.scenarios()?;
        let agent = self.id.agent;
        let own = own.iter().filter(|scenario| scenario.applies_to(agent.name())).map(|scenario| &scenario.setup);
        let chosen = claims.iter().filter(|claim| claim.applies_to(agent)).map(Claim::base);
        let mut hooks = own.chain(chosen).flat_map(|setup| &setup.hooks);
        if entry.status == Status::Pass && !hooks.any(Hook::runs_translator) {
            entry.amend(|entry| entry.overrule(Status::Skip, "no scenario of this project runs the translator"));
        }
        Ok(entry)
    }

    /// A skip must not hide what the pin before the release still shows.
    async fn question_skip(&self, claim: &Claim, entry: &mut Public<Entry>) -> Result<()> {
        let pin = self.runner.store.pin_before(self.id)?;
        // The scenario foresees that the release lacks an event or a tool, and the release's own list has confirmed it.
        let is_foreseen =
            claim.scenario().expect(self.id.agent, &self.id.version).is_some_and(|expect| expect.lacks.is_some());
        let runs_on_pin = match entry.skipped_by {
            _ if pin == *self.id || is_foreseen => false,
            Some(SkippedBy::Session) => self.runner.entry(claim, &pin).await.status != Status::Skip,
            Some(SkippedBy::Claim) => claim.scenario().runs_on(pin.agent, &pin.version),
            Some(SkippedBy::DirectRoute) | None => false,
        };
        if runs_on_pin {
            entry.amend(|entry| entry.overrule(Status::Error, &format!("it runs on {pin} and skips here")));
        }
        Ok(())
    }

    /// How a pin's folder differs from what `bump` would write today.
    async fn staleness(&self, pin: &Pin, gated: &Result<Vendored>) -> Result<Option<String>> {
        let Gate { project, runner, .. } = *self;
        let id = pin.id();
        let stale = |paths: &[&str]| {
            let paths = text::line(&paths.join(", "), 300);
            Some(format!(
                "differs from a fresh extraction in {paths}; `hookproof bump {id} --refresh` rewrites the files"
            ))
        };
        let release = runner.store.get(&id).await;
        // The install has checked this machine's digest. A registry may lack other platforms' packages.
        if release.is_err() || pin.digests.keys().any(|platform| *platform != release::platform(id.agent)) {
            let listed = runner.store.make_pin(&id).await?.digests;
            let changed: BTreeSet<&str> = (pin.digests.iter())
                .filter(|(platform, digest)| listed.get(*platform).is_some_and(|listed| listed != *digest))
                .map(|(platform, _)| platform.as_str())
                .collect();
            if !changed.is_empty() {
                let platforms = Vec::from_iter(changed).join(", ");
                return Ok(Some(format!(
                    "{} holds another digest than the registry for {platforms}",
                    release::PIN_FILE
                )));
            }
        }
        let fresh =
            if id == *self.id { gated.clone()? } else { super::vendored::fresh(project, runner, &release?).await? };
        let mut kept = Vendored::of(project, &id)?.unwrap_or_default();
        if !project.config.runtime_schemas {
            kept = kept.without_runtime();
        }
        let fresh = if kept.lists_deferred() { fresh } else { fresh.without_deferred() };
        let differing = kept.differing(&fresh);
        Ok(if differing.is_empty() { None } else { stale(&differing) })
    }
}

fn conclusion(report: &Report, id: &ReleaseId, OnPin { same_failures, new_gaps }: OnPin) -> String {
    let failed = |is_own: bool| {
        report.entries().filter(|entry| entry.status == Status::Fail && entry.route.is_some() == is_own).count()
    };
    let has_run = report.entries().any(|entry| entry.route.is_some() && entry.status == Status::Pass);
    let mut of_guard = match (failed(true) - same_failures, same_failures) {
        (0, 0) if has_run => "no case of your guard fails".to_owned(),
        (0, 0) => "no case of a guard was proved".to_owned(),
        (new, 0) => format!("your guard newly fails {}", count(new, "case")),
        (0, same) => format!("your guard fails {}, as it does on the pin", count(same, "case")),
        (new, same) => format!("your guard newly fails {}, beside {same} as on the pin", count(new, "case")),
    };
    if new_gaps > 0 {
        of_guard += &format!(", but it has {} that the pin has not", count(new_gaps, "gap"));
    }
    match report.exit() {
        Exit::AsExpected => format!("{id} may be pinned: {of_guard}, and all else is as expected."),
        Exit::Differs => {
            format!("{id} may not be pinned: {of_guard}, and {} failed.", count(failed(false), "other check"))
        }
        _ => format!("{id} may not be pinned, since not all could be observed."),
    }
}

/// One of the gate's own checks, from its objection if it has one.
fn check((name, about): (&str, &str), id: &ReleaseId, objection: Result<Option<String>>) -> Public<Entry> {
    let (status, reason) = match objection {
        Ok(None) => (Status::Pass, None),
        Ok(reason) => (Status::Fail, reason),
        Err(error) => (Status::Error, Some(error.to_string())),
    };
    let again = format!("hookproof gate {}", text::quote(&id.to_string()));
    let mut entry = Entry::without_session(name, id, status, reason);
    entry.amend(|entry| (entry.about, entry.again) = (about.to_owned(), again));
    entry
}
