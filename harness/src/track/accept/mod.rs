//! Records an intended change as a new range of releases, in the scenario's own file.

mod edit;

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::expectation::Witnessed;
use crate::agent::Agent;
use crate::claim::Claim;
use crate::error::{Context, Result, usage};
use crate::progress::Progress;
use crate::release::ReleaseId;
use crate::runner::Runner;
use crate::scenario::{self, Agents, Expect, Source};
use crate::toml_file::TomlFile;
use crate::{stored, text};

/// The new text of scenario files, not yet written.
#[derive(Default)]
pub struct Acceptance(BTreeMap<PathBuf, String>);

impl Acceptance {
    /// Gives each named scenario the expectations that its rewritten file holds, so that the gate judges those.
    pub async fn prepare(runner: &Runner, id: &ReleaseId, claims: &mut [Claim], names: &[String]) -> Result<Self> {
        let named = names.iter().map(|name| find(claims, name)).collect::<Result<Vec<_>>>()?;
        let mut acceptance = Acceptance::default();
        for (at, source) in named {
            let ranges = new_ranges(runner, id, &claims[at]).await?;
            if !ranges.is_empty() {
                claims[at].written_mut().expect("only a scenario has a source").expects =
                    acceptance.add(&source, &ranges)?;
            }
        }
        Ok(acceptance)
    }

    /// Gives all the expectations that the scenario then has.
    fn add(&mut self, source: &Source, ranges: &[Expect]) -> Result<Vec<Expect>> {
        let origin = source.path.display().to_string();
        let old = self.0.get(&source.path).cloned().map_or_else(|| stored::read_text(&source.path), Ok)?;
        let new = edit::with_expectations(&old, source.row, ranges).or_usage(format!("cannot rewrite {origin}"))?;
        let parsed = scenario::parse("", &TomlFile { origin: &origin, text: &new }, None, &Agent::names());
        let mut parsed = parsed.or_usage("the change cannot be recorded, so edit the scenario by hand")?;
        self.0.insert(source.path.clone(), new);
        Ok(parsed.swap_remove(source.row.unwrap_or(0)).expects)
    }

    pub fn write(self, progress: &Progress) -> Result<()> {
        for (path, text) in self.0 {
            stored::write(&path, text)?;
            progress.say(&format!("recorded the change in {}", path.display()));
        }
        Ok(())
    }
}

fn find(claims: &[Claim], name: &str) -> Result<(usize, Source)> {
    let Some(at) = claims.iter().position(|claim| claim.name() == name) else {
        let advice = text::suggestion(name, claims.iter().map(Claim::name));
        return Err(usage!(
            "--accept takes the whole name of a scenario that the gate runs, and none is `{name}`{advice}"
        ));
    };
    match &claims[at].scenario().source {
        Some(source) => Ok((at, source.clone())),
        None if claims[at].case().is_some() => Err(usage!(
            "`{name}` is a guard's case, so it cannot be rewritten; mend the guard, or list a gap's route under `[[known]]` in hookproof.toml"
        )),
        None => {
            Err(usage!("`{name}` is built in, so it cannot be rewritten; list it under `[[known]]` in hookproof.toml"))
        }
    }
}

/// Nothing where the scenario needs no change, or could not be observed: the gate then says so.
async fn new_ranges(runner: &Runner, id: &ReleaseId, claim: &Claim) -> Result<Vec<Expect>> {
    let (agent, scenario) = (id.agent.name(), &*claim.scenario());
    let Ok(release) = runner.store.get(id).await else { return Ok(Vec::new()) };
    let old = scenario.expect(id.agent, &id.version).filter(|old| old.lacks.is_none());
    let decided = runner.decide(&old.map_or_else(|| Claim::controls_only(scenario), |_| claim.clone()), &release).await;
    let passes = old.is_some() && decided.holds;
    let (Some(observation), false) = (&decided.observation(), passes) else { return Ok(Vec::new()) };
    let witnessed = Witnessed { scenario, observation, id };
    let revised = old.map(|old| witnessed.revised(old)).filter(Expect::asserts_something);
    let since = semver::Version::new(id.version.major, id.version.minor, id.version.patch);
    let mut ranges = vec![Expect { since: Some(since), ..revised.unwrap_or_else(|| witnessed.described()) }];

    // A newer pin stays held to what it was held to.
    if let Some(pin) = runner.store.pinned.iter().filter(|pin| pin.agent == id.agent && *pin > id).min() {
        let overtaken = |held: &&Expect| held.since.as_ref().is_none_or(|since| *since <= id.version);
        let resumed =
            |held: &Expect| Expect { agent: Agents::only(agent), since: Some(pin.version.clone()), ..held.clone() };
        ranges.extend(scenario.expect(id.agent, &pin.version).filter(overtaken).map(resumed));
    }
    Ok(ranges)
}
