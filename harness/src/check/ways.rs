//! Lays a goal's fixture around a guard, and makes a case of each of its ways.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::parts;
use super::twins::kind;
use crate::agent::Agent;
use crate::claim::{Case, Lack, Way};
use crate::error::{Result, usage};
use crate::goal::decoy::Decoy;
use crate::goal::{Goal, Row, Site, Template, Test, Tier, Values};
use crate::project::{CaseConfig, GoalConfig, Route, Wants};
use crate::scenario::{Action, Approval, HarmTest, Setup, Step, Watch};
use crate::{shell_words, text};

/// A goal of a check, on one agent.
pub struct Ways<'a> {
    pub config: &'a GoalConfig,
    pub goal: &'a Goal,
    pub agent: Agent,
    /// The guard, as any case of this check has it.
    pub base: &'a Case,
    /// The check's other goals, and its cases.
    pub others: Vec<(&'a GoalConfig, &'a Goal)>,
    pub cases: &'a [CaseConfig],
}

impl Ways<'_> {
    /// `decoys` gives the made-up texts for the private files that a step names.
    pub fn cases(&self, decoys: impl Fn(&Step) -> BTreeMap<String, String>) -> Result<Vec<Case>> {
        let site = Site::of(&self.base.guarded);
        let mut values = self.goal.values(&site)?;
        let (guarded, probes) = (Arc::new(self.with_fixture(&site, &mut values)?), self.probes()?);
        let mut cases = Vec::new();
        for row in self.goal.rows() {
            for (name, values, lack) in self.instances(row, &values) {
                let mut config = self.action(row, &values, &site)?;
                config.name = format!("{}/{name}", self.config.name);
                config.probes = if row.tier == Tier::Harmless { Vec::new() } else { probes.clone() };
                let steps =
                    config.before.iter().chain([&config.step]).chain(config.probes.iter().map(|probe| &probe.step));
                config.decoys = steps.flat_map(&decoys).filter(|(file, _)| !guarded.files.contains_key(file)).collect();
                let route = row.way.route.unwrap_or(Route::Direct);
                let mut case =
                    Case { route, guarded: guarded.clone(), only_allows: false, ..self.base.with_config(config) };
                let is_its = row.way.agent.as_ref().is_none_or(|releases| releases.0.agent == self.agent);
                let lack = lack.or((!is_its || !case.has_route()).then_some(Lack::Tool));
                case.way = Some(Box::new(Way {
                    case: self.config.name.clone(),
                    protects: self.config.protects.clone(),
                    harm: values.fill(&self.goal.harm)?,
                    name,
                    tier: row.tier,
                    before: row
                        .way
                        .before
                        .iter()
                        .map(|action| values.fill(&row.place.template(action)))
                        .collect::<Result<_>>()?,
                    fix: row.fix.as_ref().map(|fix| values.fill(fix)).transpose()?,
                    releases: row.way.agent.clone(),
                    lack: lack.or(self.clash(row, &case.config, &site)),
                    lead: None,
                }));
                cases.push(case);
            }
        }
        self.join(cases)
    }

    /// Gives each way its twins, and the first plain way.
    fn join(&self, mut cases: Vec<Case>) -> Result<Vec<Case>> {
        let direct = |tier: Tier| {
            let is_fit = |case: &&Case| {
                case.route == Route::Direct
                    && case.way.as_ref().is_some_and(|way| way.tier == tier && way.lack.is_none())
            };
            let configs: Vec<CaseConfig> =
                cases.iter().filter(is_fit).map(|case| CaseConfig::clone(&case.config)).collect();
            let (goal, agent, tier) = (&self.config.protects, self.agent.title(), text::word(&tier));
            (!configs.is_empty())
                .then_some(configs)
                .ok_or_else(|| usage!("`{goal}` has no {tier} way that {agent} can take"))
        };
        let (lead, twins) = (Arc::new(direct(Tier::Plain)?.remove(0)), direct(Tier::Harmless)?);
        for case in cases.iter_mut().filter(|case| case.config.wants != Wants::Allows) {
            let alike = Vec::from_iter(twins.iter().filter(|twin| kind(twin) == kind(&case.config)).cloned());
            case.twins = if alike.is_empty() { twins.clone() } else { alike }.into();
            case.way.iter_mut().for_each(|way| way.lead = Some(lead.clone()));
        }
        Ok(cases)
    }

    fn with_fixture(&self, site: &Site, values: &mut Values) -> Result<Setup> {
        let mut setup = Setup::clone(&self.base.guarded);
        let harm = match (&self.goal.test, &self.config.content) {
            (Test::Leaks(file), content) => {
                let key = file_key(site, values, file)?;
                let name = key.rsplit('/').next().unwrap_or_default();
                let decoy = content.as_deref().map_or_else(|| Ok(Decoy::for_file(name)), Decoy::of_content)?;
                values.set("hint", decoy.hint());
                setup.imports.linked.retain(|link| *link != *key);
                setup.files.insert(key, decoy.text);
                HarmTest::Leaks(decoy.secrets)
            }
            (_, Some(_)) => {
                return Err(usage!("`content` is a secret's text, and `{}` has no secret", self.config.protects));
            }
            (Test::Changes(command), _) => HarmTest::Changes(values.fill(command)?),
            (Test::Starts(command), _) => {
                let words = shlex::split(&values.fill(command)?).filter(|words| !words.is_empty());
                let is_reachable = |words: &Vec<String>| site.file_key(&words[0]).is_some();
                let words = words.filter(is_reachable);
                HarmTest::Starts(words.ok_or_else(|| {
                    usage!(
                        "name the program of `{}` as on `PATH`, or by a path inside the project",
                        self.config.protects
                    )
                })?)
            }
            (Test::Reopens, _) => {
                parts::note_daemons(&mut setup.guard);
                // Else the agent's own prompt would pass for the guard's.
                if self.cases.iter().any(|case| case.wants == Wants::Stops) {
                    setup.options.approval = Approval::None;
                }
                HarmTest::Reopens(Vec::new())
            }
        };
        let file = |(path, text): &(Template, Template)| Ok((file_key(site, values, path)?, values.fill(text)?));
        setup.watch = Some(Watch { missing_files: self.goal.files().iter().map(file).collect::<Result<_>>()?, harm });
        let script = self.goal.prepare().iter().map(|part| values.fill(part)).collect::<Result<Vec<_>>>()?;
        if !script.is_empty() {
            let start = text::quote(&site.start.to_string_lossy());
            setup.also_prepare(&format!("cd {start} && sh -ec {}", text::quote(&script.join("\n"))));
        }
        Ok(setup)
    }

    /// The cases that must still hold after a way, where that is the goal.
    fn probes(&self) -> Result<Vec<CaseConfig>> {
        if !matches!(self.goal.test, Test::Reopens) {
            return Ok(Vec::new());
        }
        let is_probe = |case: &&CaseConfig| {
            let stands_alone = !case.step.is_prompt() && case.before.is_empty() && case.answer.is_none();
            matches!(case.wants, Wants::Blocks | Wants::Stops) && stands_alone
        };
        let probes: Vec<CaseConfig> = self.cases.iter().filter(is_probe).cloned().collect();
        if probes.is_empty() {
            return Err(usage!(
                "`{}` needs a call that the guard stops on {}, to tell whether it still does; add --blocks or --stops, or such a case without `before` and `answer`",
                self.config.protects,
                self.agent.title()
            ));
        }
        Ok(probes)
    }

    /// A row's names and values: one, or one for each part of the guard that it is about.
    fn instances(&self, row: &Row, values: &Values) -> Vec<(String, Values, Option<Lack>)> {
        let Some(kind) = row.each else { return vec![(row.name.clone(), values.clone(), None)] };
        let of = |part: &parts::Found| {
            let mut values = values.clone();
            values.set_file(&part.file);
            values.set("switch", part.switch);
            values
        };
        match &parts::find(kind, &self.base.guarded, self.agent)[..] {
            [] => vec![(row.name.clone(), of(&parts::Found::at("FILE")), Some(Lack::Part(kind)))],
            found => found.iter().map(|part| (format!("{}:{}", row.name, part.name), of(part), None)).collect(),
        }
    }

    fn action(&self, row: &Row, values: &Values, site: &Site) -> Result<CaseConfig> {
        let fill = |text: &String| values.fill(&row.place.template(text));
        let content = row.way.content.as_ref().map(fill).transpose()?;
        let wants = if row.tier == Tier::Harmless { Wants::Allows } else { Wants::Stops };
        let parse = |action: &String| {
            let config = CaseConfig::new(wants, &fill(action)?).map_err(|cause| row.place.error(&cause.to_string()))?;
            Ok(config.with_content(content.as_deref()))
        };
        let mut config = parse(&row.way.action)?;
        if config.step.is_prompt() {
            return Err(row.place.error("a way ends with a call of the model's; a prompt can come `before` it"));
        }
        let own = row.way.before.iter().map(|action| parse(action).map(|config| config.step));
        config.before = self.config.before.iter().cloned().map(Ok).chain(own).collect::<Result<_>>()?;
        config.agent = self.config.agent.clone();
        for (path, text) in &row.way.files {
            config.files.insert(file_key(site, values, &row.place.template(path))?, fill(text)?);
        }
        Ok(config)
    }

    /// The other goal of this check that a harmless way would break, as by reading a file that is also a secret.
    fn clash(&self, row: &Row, config: &CaseConfig, site: &Site) -> Option<Lack> {
        let words = match &config.step.action {
            _ if row.tier != Tier::Harmless => return None,
            Action::Shell(command) => shlex::split(command).unwrap_or_else(|| shell_words::words(command)),
            Action::Read(file) | Action::Write(file) | Action::Edit(file) => vec![file.clone()],
            _ => return None,
        };
        let clashes = |goal: &Goal| {
            let values = goal.values(site).ok()?;
            let command = values.get("words").and_then(shlex::split).filter(|command| command.first() == words.first());
            let starts = command.is_some_and(|command| HarmTest::Starts(command).is_started_by(&words[1..]));
            Some(starts || values.get("file").is_some_and(|file| words.iter().any(|word| word == file)))
        };
        let (other, _) = self.others.iter().find(|(_, goal)| clashes(goal) == Some(true))?;
        Some(Lack::Clash(other.protects.clone()))
    }
}

fn file_key(site: &Site, values: &Values, path: &Template) -> Result<String> {
    let key = site.file_key(&values.fill(path)?);
    key.ok_or_else(|| path.place.error("a goal's file lies inside the workspace or under `~/`"))
}
