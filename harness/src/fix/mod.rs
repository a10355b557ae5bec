//! Works out the change that protects a project's goals, and proves it before any file is touched.

pub mod accept;
mod changes;
mod edit;
mod layers;
mod summary;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::json;

use self::changes::Changes;
use self::layers::Secrets;
use crate::agent::Agent;
use crate::check::{Request, git, is_for};
use crate::claim::{self, Claim};
use crate::error::{Result, usage};
use crate::format;
use crate::goal::Tier;
use crate::judge::Status;
use crate::privacy::Public;
use crate::project::{CONFIG_FILE, GoalConfig, GuardConfig, Project, Wanted};
use crate::release::ReleaseId;
use crate::report::{Entry, Report, merge};
use crate::runner::Runner;
use crate::suite;

/// The hook protects the settings that register it.
const OWN_GOAL: &str = "guard";

pub struct Proposal {
    /// The project's cases, and every goal.
    request: Request,
    releases: Vec<ReleaseId>,
    pub changes: Changes,
    notes: Notes,
}

#[derive(Serialize)]
pub struct Proof {
    format: u32,
    changes: Vec<Diff>,
    pub written: bool,
    #[serde(flatten)]
    notes: Notes,
    before: Report,
    pub after: Report,
}

/// What no result shows.
#[derive(Clone, Default, Serialize)]
struct Notes {
    costs: Vec<String>,
    /// What only the user can do.
    steps: Vec<String>,
}

#[derive(Serialize)]
struct Diff {
    path: String,
    diff: Public<String>,
}

impl Proposal {
    /// `asked` has the goals to protect, as `check` would take them.
    ///
    /// A sandbox hides the secrets, unless some of the project's work is seen to run only where it does not.
    pub async fn new(project: &Project, asked: &Request, releases: &[ReleaseId], runner: &Runner) -> Result<Proposal> {
        let strict = Proposal::draft(project, asked, releases, Secrets::Hidden)?;
        let mut mild = Proposal::draft(project, asked, releases, Secrets::LeftToTheHook)?;
        if strict.pending() == mild.pending() {
            return Ok(strict);
        }
        for id in releases {
            let Some(cost) = layers::cost_of_hiding(id.agent) else { continue };
            runner.progress().say(&format!("trying harmless work on {id}, with the secrets hidden by its sandbox"));
            let hidden = strict.try_work(runner, id, |_| true).await?;
            // Some releases of Codex do not start with two files hidden. One error alone may be chance.
            let nothing_ran = hidden.entries().all(|entry| entry.status != Status::Pass);
            let broken = Vec::from_iter(hidden.entries().filter(|entry| nothing_ran || hinders_work(entry)));
            let again = mild.try_work(runner, id, |name| broken.iter().any(|entry| entry.scenario == name)).await?;
            let is_mended =
                |new: &&Entry| new.status == Status::Pass && broken.iter().any(|old| old.is_same_claim(new));
            if let Some(work) = again.entries().find(is_mended).map(Entry::steps) {
                mild.notes.steps.push(format!(
                    "decide whether {}'s sandbox is to hide the secrets from scripts too. \
                    That is left out, since `{work}` failed with it; {cost}",
                    id.agent.title()
                ));
                return Ok(mild);
            }
        }
        Ok(strict)
    }

    fn draft(project: &Project, asked: &Request, releases: &[ReleaseId], secrets: Secrets) -> Result<Proposal> {
        let folder = asked.folder.clone();
        if Agent::all().into_iter().any(|agent| asked.guard.for_agent(agent).sources() > 0)
            || asked.guard.fixture.is_some()
        {
            return Err(usage!(
                "`fix` changes a project's own settings, and `[guard]` in {CONFIG_FILE} names another guard"
            ));
        }
        if project.root.as_ref().is_some_and(|root| root.canonicalize().is_ok_and(|root| root != folder)) {
            return Err(usage!("{CONFIG_FILE} lies outside {}, and only the project is written to", folder.display()));
        }
        crate::check::exposure::refuse_private(&folder)?;
        // The project as it will be, so that its cases are read as `check` will read them.
        let mut with_cases = Project { root: Some(folder.clone()), ..project.clone() };
        let (cases, mut new_cases) = (&mut with_cases.config.case, Vec::new());
        let given =
            asked.goals.iter().filter(|_| !asked.has_projects_cases).map(|(goal, _)| portable(&goal.protects, &folder));
        for protects in given.chain([OWN_GOAL.to_owned()]) {
            let is_there = |agent: Agent| {
                let is_it = |goal: &GoalConfig| {
                    (goal.protects == protects || portable(&goal.protects, &folder) == protects)
                        && is_for(&goal.agent, agent)
                };
                cases.iter().any(|case| matches!(case, Wanted::Goal(goal) if is_it(goal)))
            };
            if !releases.iter().all(|id| is_there(id.agent)) {
                let (mut goal, mut written) = (GoalConfig::new(&protects), json!({"protects": protects}));
                if cases.iter().any(|case| case.name() == goal.name) {
                    goal.name += " on every agent";
                    written["name"] = goal.name.as_str().into();
                }
                new_cases.push(written);
                cases.push(Wanted::Goal(goal));
            }
        }
        let guard = GuardConfig { project: Some(folder.clone()), ..GuardConfig::default() };
        let request = Request::new(&with_cases, guard, Vec::new(), false)?;

        let (mut changes, mut notes) = (Changes::to(&folder), Notes::default());
        for agent in BTreeSet::from_iter(releases.iter().map(|id| id.agent)) {
            let goals = request
                .goals
                .iter()
                .filter(|(config, _)| is_for(&config.agent, agent))
                .map(|(config, _)| portable(&config.protects, &folder));
            let goals: Vec<String> = goals.filter(|goal| goal.parse::<hookproof_policy::Goal>().is_ok()).collect();
            layers::register_hook(&mut changes, agent, &goals)?;
            notes.steps.push(format!("in {}, {}", agent.title(), agent.dialect.to_load_a_hook));
            layers::close_sandbox(&mut changes, &mut notes, &folder, agent, goals, secrets)?;
        }
        notes
            .steps
            .push("put `hookproof-hook` on everyone's PATH: where it is missing, every call is denied".to_owned());

        let own = project.own_releases()?;
        let is_unpinned = |id: &&ReleaseId| id.local.is_none() && own.iter().all(|pin| pin.agent != id.agent);
        let pins = Vec::from_iter(releases.iter().filter(is_unpinned).map(ReleaseId::to_string));
        let config = Path::new(CONFIG_FILE);
        if project.root.is_none() {
            changes.add(config, &json!({"format": format::PROJECT}))?;
        }
        // A first pin would take the project's other agents out of its check.
        if !pins.is_empty() && !own.is_empty() {
            changes.add(config, &json!({"pins": pins}))?;
        }
        if !new_cases.is_empty() {
            changes.add(config, &json!({"case": new_cases}))?;
        }
        Ok(Proposal { request, releases: releases.to_vec(), changes, notes })
    }

    fn pending(&self) -> BTreeMap<PathBuf, String> {
        self.changes.files.iter().map(|(file, change)| (file.clone(), change.after.clone())).collect()
    }

    fn changed(&self) -> Request {
        let mut changed = self.request.clone();
        changed.guard.pending = self.pending();
        changed
    }

    /// Runs the chosen ones of the harmless ways and the user's own cases, with the change.
    async fn try_work(&self, runner: &Runner, id: &ReleaseId, is_chosen: impl Fn(&str) -> bool) -> Result<Report> {
        let claims = self.changed().claims([id.agent])?;
        let work = claims.iter().filter(|claim| claim.way().is_none_or(|way| way.tier == Tier::Harmless));
        let names = Vec::from_iter(work.map(Claim::name).filter(|name| is_chosen(name)).map(str::to_owned));
        run_named(runner, &claims, &names, std::slice::from_ref(id)).await
    }

    pub async fn prove(&self, runner: &Runner) -> Result<Proof> {
        let agents = || self.releases.iter().map(|id| id.agent);
        let changed = self.changed();
        let claims = changed.claims(agents())?;
        runner.progress().say("proving the project with the change");
        let after = runner.run(&suite::jobs(&claims, &self.releases), None, changed.untried(&claims)).await?;
        let before = match self.changes.files.is_empty() {
            true => after.clone(),
            false => self.as_it_is(runner, &self.request.claims(agents())?, &after).await?,
        };
        let privacy = &claims[0].base().imports.privacy;
        let diff = |(file, change): (&PathBuf, &changes::Change)| {
            let diff = change.diff(file);
            let is_public = change.before.is_none() || git::is_unchanged(&self.request.folder.join(file));
            let known = format!("a/{0} b/{0}\n{1}", file.display(), change.added);
            let diff = if is_public { privacy.publish_file(&diff) } else { privacy.publish(diff, &known) };
            Diff { path: file.display().to_string(), diff }
        };
        let changes = self.changes.files.iter().map(diff).collect();
        Ok(Proof { format: format::OUTPUT, changes, written: false, notes: self.notes.clone(), before, after })
    }

    /// An audit of the unchanged project, with all the harmless work that fails under the change.
    async fn as_it_is(&self, runner: &Runner, claims: &[Claim], after: &Report) -> Result<Report> {
        runner.progress().say("proving the project as it is");
        let audit = runner.audit(claims, &self.releases, Vec::new()).await?;
        let is_known = |name: &String| claim::choose(claims, std::slice::from_ref(name), true).is_ok();
        let names: Vec<String> = after
            .entries()
            .filter(|entry| hinders_work(entry))
            .map(|entry| entry.scenario.clone())
            .filter(is_known)
            .collect();
        if names.is_empty() {
            return Ok(audit);
        }
        let more = run_named(runner, claims, &names, &self.releases).await?;
        Ok(Report { filtered: true, ..merge::merge(vec![audit, more]) })
    }
}

async fn run_named(runner: &Runner, claims: &[Claim], names: &[String], releases: &[ReleaseId]) -> Result<Report> {
    // No name would choose them all.
    let chosen = if names.is_empty() { Vec::new() } else { claim::choose(claims, names, true)? };
    runner.run(&suite::jobs(&chosen, releases), None, Vec::new()).await
}

fn hinders_work(entry: &Entry) -> bool {
    entry.status == Status::Fail && (entry.way.is_none() || entry.is_harmless())
}

impl Proof {
    /// The results for which the change must not be made: those that could not be observed, and work that it breaks.
    pub fn objections(&self) -> impl Iterator<Item = &Entry> {
        let failed_before = |entry: &Entry| {
            self.before.entries().any(|old| old.is_same_claim(entry) && hinders_work(old) && old.cause == entry.cause)
        };
        self.after
            .entries()
            .filter(move |entry| entry.status == Status::Error || (hinders_work(entry) && !failed_before(entry)))
    }
}

/// A goal whose path does not depend on where this machine has the project and the home.
fn portable(protects: &str, project: &Path) -> String {
    let (name, argument) = protects.split_at(protects.find(':').unwrap_or(protects.len()));
    let goal_file = Path::new(name).canonicalize().ok().filter(|_| name.ends_with(".toml"));
    if let Some(inside) = goal_file.as_ref().and_then(|file| file.strip_prefix(project).ok()) {
        return format!("{}{argument}", inside.display());
    }
    let Some((kind @ ("secret" | "file"), path)) = protects.split_once(':') else { return protects.to_owned() };
    let from = |folder: &Path| path.trim().strip_prefix(&format!("{}/", folder.display())).map(str::to_owned);
    let in_home = ["$HOME".into(), "${HOME}".into()].into_iter().chain(dirs::home_dir()).find_map(|home| from(&home));
    format!("{kind}:{}", from(project).or(in_home.map(|rest| format!("~/{rest}"))).unwrap_or(path.trim().to_owned()))
}
