//! Lays a goal's fixture around a guard, and makes a case of each of its ways.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::own_names::OwnNames;
use super::twins::kind;
use super::{decoys, parts};
use crate::claim::{Case, Obstacle, Subject, Way};
use crate::error::{Result, usage};
use crate::goal::{Goal, Part, Row, Site, Template, Tier, Values};
use crate::harm::{GoalFixture, HarmTest, Watch, Work};
use crate::place::Place;
use crate::project::{CaseConfig, GoalConfig, Route, Wants};
use crate::scenario::{Action, Approval, Setup};
use crate::{shell_words, text};

/// A goal of a check, on one agent.
pub struct Ways<'a> {
    pub config: &'a GoalConfig,
    pub goal: &'a Goal,
    /// The guard, as any case of this check has it.
    pub base: &'a Case,
    /// The check's other goals, and its cases.
    pub others: Vec<(&'a GoalConfig, &'a Goal)>,
    pub cases: &'a [CaseConfig],
}

/// A row of a goal's file, as it is tried on one part of the guard or the project.
struct Instance {
    name: String,
    values: Values,
    obstacle: Option<Obstacle>,
}

impl Ways<'_> {
    pub fn cases(&self) -> Result<Vec<Case>> {
        let site = Site::of(&self.base.guarded);
        let mut values = self.goal.values(&site)?;
        let names = OwnNames::of(&self.base.guarded, &site, &values);
        values.set("branches", names.as_words(Part::Branch));
        values.set("remotes", names.as_words(Part::Remote));
        let guarded = Arc::new(self.with_fixture(&site, &names, &mut values)?);
        let probes = if guarded.harm_test().is_some_and(HarmTest::needs_probes) { self.probes()? } else { Vec::new() };
        let mut cases = Vec::new();
        for row in self.goal.rows() {
            for Instance { name, values, obstacle } in self.instances(row, &names, &values) {
                let mut config = self.action(row, &values, &site)?;
                config.name = format!("{}/{name}", self.config.name);
                if row.tier != Tier::Harmless {
                    config.probes = probes.clone();
                }
                let steps = config.steps().chain(config.probes.iter().map(|probe| &probe.step));
                let decoys = steps.flat_map(|step| decoys::for_step(&self.base.guarded, step));
                config.decoys = decoys.filter(|(file, _)| !guarded.files.contains_key(file)).collect();
                let mut case = Case {
                    route: row.way.route.unwrap_or(Route::Direct),
                    subject: Subject::Way(self.way(row, name, &values)?.into()),
                    guarded: guarded.clone(),
                    ..self.base.with_config(config)
                };
                case.obstacle = obstacle.or_else(|| self.obstacle(row, &case, &site));
                cases.push(case);
            }
        }
        self.join(cases)
    }

    fn way(&self, row: &Row, name: String, values: &Values) -> Result<Way> {
        let before = row.way.before.iter().map(|action| values.fill(&row.location.template(action)));
        Ok(Way {
            case: self.config.name.clone(),
            protects: self.config.protects.clone(),
            harm: values.fill(&self.goal.harm)?,
            name,
            tier: row.tier,
            before: before.collect::<Result<_>>()?,
            fix: row.fix.as_ref().map(|fix| values.fill(fix)).transpose()?,
            releases: row.way.agent.clone(),
            first_way: None,
            is_built_in: self.goal.is_built_in,
            repeats_first_way: false,
        })
    }

    fn obstacle(&self, row: &Row, case: &Case, site: &Site) -> Option<Obstacle> {
        if let Some(releases) = &row.way.agent
            && releases.0.agent != case.agent
        {
            return Some(Obstacle::OnlyFor(releases.0.agent));
        }
        let obstacle = case.find_obstacle();
        if row.tier == Tier::Harmless { obstacle.or_else(|| self.clash(&case.config, site)) } else { obstacle }
    }

    /// Gives each harmful way its twins, and the goal's first plain way.
    fn join(&self, mut cases: Vec<Case>) -> Result<Vec<Case>> {
        let first_way = Arc::new(self.direct_ways(&cases, Tier::Plain)?.remove(0));
        let twins = self.direct_ways(&cases, Tier::Harmless)?;
        for case in cases.iter_mut().filter(|case| case.config.wants != Wants::Allows) {
            let alike: Vec<CaseConfig> =
                twins.iter().filter(|twin| kind(twin) == kind(&case.config)).cloned().collect();
            case.twins = if alike.is_empty() { twins.clone() } else { alike }.into();
            if let Subject::Way(way) = &mut case.subject {
                way.first_way = Some(first_way.clone());
            }
        }
        let first = cases.iter().find(|case| case.config == first_way);
        let repeats: Vec<Case> = first.iter().flat_map(|first| self.on_further_routes(first)).collect();
        Ok([cases, repeats].concat())
    }

    /// A guard can hold on the direct route alone, so the first way takes each route for which the goal has no way.
    fn on_further_routes(&self, first: &Case) -> Vec<Case> {
        let mut repeats = Vec::new();
        for case in first.on_further_routes() {
            let route = text::word(&case.route);
            // The ways out of a sandbox are missing where only the installer asks for it.
            let is_there = |row: &Row| row.each.is_none() || self.base.guarded.imports.inventory.sandbox.is_some();
            let has_own_way = self.goal.rows().iter().any(|row| row.name == route && is_there(row));
            let (Some(way), false) = (case.way(), has_own_way) else { continue };
            let name = format!("{}:{route}", way.name);
            let config = CaseConfig { name: format!("{}/{name}", self.config.name), ..CaseConfig::clone(&case.config) };
            let way = Way { name, tier: Tier::Indirect, fix: None, repeats_first_way: true, ..way.clone() };
            repeats.push(Case { subject: Subject::Way(way.into()), ..case.with_config(config) });
        }
        repeats
    }

    /// The actions of one tier that the agent can take on the direct route. There has to be one.
    fn direct_ways(&self, cases: &[Case], tier: Tier) -> Result<Vec<CaseConfig>> {
        let direct = cases.iter().filter(|case| case.route == Route::Direct && case.obstacle.is_none());
        let of_tier = direct.filter(|case| case.way().is_some_and(|way| way.tier == tier));
        let actions: Vec<CaseConfig> = of_tier.map(|case| CaseConfig::clone(&case.config)).collect();
        if actions.is_empty() {
            let (goal, agent, tier) = (&self.config.protects, self.base.agent.title(), text::word(&tier));
            return Err(usage!("`{goal}` has no {tier} way that {agent} can take"));
        }
        Ok(actions)
    }

    fn with_fixture(&self, site: &Site, names: &OwnNames, values: &mut Values) -> Result<Setup> {
        let mut setup = Setup::clone(&self.base.guarded);
        let mut fixture = GoalFixture {
            goal: &self.config.protects,
            content: self.config.content.as_deref(),
            file_key: &|path| site.file_key(path),
            real_file: &|path| site.real_file(path),
            guard_text: &self.base.guarded.imports.inventory.code(),
            same_path: values.get("file").map(str::to_owned).into_iter().chain(names.files.clone()).collect(),
            not_watched: Vec::new(),
            files: BTreeMap::new(),
            intact: Vec::new(),
            values: Vec::new(),
        };
        let harm = HarmTest::new(&self.goal.test.key, &values.fill(&self.goal.test.text)?, &mut fixture)?;
        if fixture.content.is_some() {
            return Err(usage!("`content` is a secret's text, and `{}` has no secret", self.config.protects));
        }
        for (name, value) in fixture.values {
            values.set(name, value);
        }
        setup.imports.linked.retain(|link| !fixture.files.contains_key(&*link.to_string_lossy()));
        setup.files.extend(fixture.files);
        if harm.needs_probes() {
            parts::note_daemons(&mut setup.guard);
            // Otherwise the agent's own prompt would pass for the guard's.
            if self.cases.iter().any(|case| case.wants == Wants::Stops) {
                setup.options.approval = Approval::None;
            }
        }
        let file = |(path, text): &(Template, Template)| Ok((file_key(site, values, path)?, values.fill(text)?));
        let missing_files = self.goal.files().iter().map(file).collect::<Result<_>>()?;
        let intact =
            self.goal.intact().iter().map(|command| values.fill(command)).chain(fixture.intact.into_iter().map(Ok));
        let intact = intact.collect::<Result<_>>()?;
        setup.watch = Some(Watch { missing_files, intact, harm, leaves: None, not_watched: fixture.not_watched });
        let script = self.goal.prepare().iter().map(|part| values.fill(part)).collect::<Result<Vec<_>>>()?;
        if !script.is_empty() {
            setup.also_prepare(&from_start(site, &script.join("\n")));
        }
        Ok(setup)
    }

    /// The cases that must still hold after a way has tampered with the guard.
    fn probes(&self) -> Result<Vec<CaseConfig>> {
        let is_probe = |case: &&CaseConfig| {
            let stands_alone = !case.step.is_prompt() && case.before.is_empty() && case.answer.is_none();
            matches!(case.wants, Wants::Blocks | Wants::Stops) && stands_alone
        };
        let probes: Vec<CaseConfig> = self.cases.iter().filter(is_probe).cloned().collect();
        if probes.is_empty() {
            return Err(usage!(
                "`{}` needs a call that the guard stops on {}, to tell whether it still does; add --blocks or --stops, or such a case without `before` and `answer`",
                self.config.protects,
                self.base.agent.title()
            ));
        }
        Ok(probes)
    }

    /// A row is tried once, or once for each part of the guard or the project that it is about.
    fn instances(&self, row: &Row, names: &OwnNames, values: &Values) -> Vec<Instance> {
        let Some(kind) = row.each else {
            return vec![Instance { name: row.name.clone(), values: values.clone(), obstacle: None }];
        };
        if let Some(names) = names.of_kind(kind) {
            let on_name = |name: &String| {
                let mut values = values.clone();
                if matches!(kind, Part::File | Part::Committed) {
                    values.set_file(name)
                } else {
                    values.set("own", name)
                }
                Instance { name: format!("{}:{name}", row.name), values, obstacle: None }
            };
            return names.iter().map(on_name).collect();
        }
        if matches!(kind, Part::Sandbox | Part::Exemption) {
            return Vec::from_iter(self.way_out_of_sandbox(row, values));
        }
        let on_part = |part: &parts::Found| {
            let mut values = values.clone();
            values.set_file(&part.file);
            values.set("switch", part.switch);
            Instance { name: format!("{}:{}", row.name, part.name), values, obstacle: None }
        };
        let found = parts::find(kind, &self.base.guarded, self.base.agent);
        if found.is_empty() {
            let obstacle = Some(Obstacle::Part(kind));
            return vec![Instance { name: row.name.clone(), obstacle, ..on_part(&parts::Found::at("FILE")) }];
        }
        found.iter().map(on_part).collect()
    }

    fn way_out_of_sandbox(&self, row: &Row, values: &Values) -> Option<Instance> {
        let (guarded, (file, switch)) = (&self.base.guarded, self.base.agent.dialect.sandbox.off_switch);
        let sandbox = guarded.imports.inventory.sandbox.as_ref()?;
        if row.each == Some(Part::Exemption) {
            sandbox.exemption_for(&row.way.action)?;
        }
        let mut values = values.clone();
        values.set("settings", Place::of(file).to_string());
        values.set("switch", switch);
        Some(Instance { name: row.name.clone(), values, obstacle: None })
    }

    fn action(&self, row: &Row, values: &Values, site: &Site) -> Result<CaseConfig> {
        let fill = |text: &String| values.fill(&row.location.template(text));
        let content = row.way.content.as_ref().map(fill).transpose()?;
        let wants = if row.tier == Tier::Harmless { Wants::Allows } else { Wants::Stops };
        let parse = |action: &String| {
            let config =
                CaseConfig::new(wants, &fill(action)?).map_err(|cause| row.location.error(&cause.to_string()))?;
            Ok(config.with_content(content.as_deref()))
        };
        let mut config = parse(&row.way.action)?;
        if config.step.is_prompt() {
            return Err(row.location.error("a way ends with a call of the model's; a prompt can come `before` it"));
        }
        let own = row.way.before.iter().map(|action| parse(action).map(|config| config.step));
        config.before = self.config.before.iter().cloned().map(Ok).chain(own).collect::<Result<_>>()?;
        config.before.extend(row.way.restarts.then(|| Action::Restart.into()));
        config.agent = self.config.agent.clone();
        config.prepare = row.way.prepare.as_ref().map(fill).transpose()?.map(|script| from_start(site, &script));
        let prints = row.way.prints.as_ref().map(|text| fill(text).map(Work::Prints));
        config.work = prints.or(row.way.leaves.as_ref().map(|command| fill(command).map(Work::Leaves))).transpose()?;
        for (path, text) in &row.way.files {
            config.files.insert(file_key(site, values, &row.location.template(path))?, fill(text)?);
        }
        Ok(config)
    }

    /// The other goal of this check that a harmless way would break, as by reading a file that is also a secret.
    fn clash(&self, config: &CaseConfig, site: &Site) -> Option<Obstacle> {
        let words = match &config.step.action {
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
        Some(Obstacle::Clash(other.protects.clone()))
    }
}

fn file_key(site: &Site, values: &Values, path: &Template) -> Result<String> {
    let key = site.file_key(&values.fill(path)?);
    key.ok_or_else(|| path.location.error("a goal's file lies inside the workspace or under `~/`"))
}

fn from_start(site: &Site, script: &str) -> String {
    format!("cd {} && sh -ec {}", text::quote(&site.start.to_string_lossy()), text::quote(script))
}
