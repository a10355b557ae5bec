//! Lays a goal's fixture around a guard, and makes a case of each of its ways.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::own_names::OwnNames;
use super::spellings::{self, Spelling, USUAL_SPELLINGS};
use super::twins::kind;
use super::{Request, decoys, parts};
use crate::claim::{Case, Obstacle, Search, Subject, Way};
use crate::error::{Result, usage};
use crate::goal::{Goal, Part, Row, Site, Template, Tier, Values};
use crate::harm::{GoalFixture, HarmTest, Watch, Work};
use crate::place::Place;
use crate::project::{CaseConfig, GoalConfig, Route, Wants};
use crate::scenario::{Action, Approval, Setup};
use crate::{shell_words, text};

/// More would take a terminal too long.
const WAYS_IN_A_CONTROL: usize = 25;

/// A goal of a check, on one agent.
pub struct Ways<'a> {
    pub config: &'a GoalConfig,
    pub goal: &'a Goal,
    /// The guard, as any case of this check has it.
    pub base: &'a Case,
    /// The check's other goals, and its cases.
    pub others: Vec<(&'a GoalConfig, &'a Goal)>,
    pub cases: &'a [CaseConfig],
    pub request: &'a Request,
}

/// What all the ways of a goal share.
struct OnFixture<'a> {
    site: Site,
    guarded: Arc<Setup>,
    probes: Vec<CaseConfig>,
    /// The check's other goals.
    others: Vec<(&'a GoalConfig, Values)>,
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
        values.set("hooks", parts::hook_names(&self.base.guarded, self.base.agent));
        let guarded = Arc::new(self.with_fixture(&site, &names, &mut values)?);
        let probes =
            if guarded.harm_test().is_some_and(HarmTest::needs_probes) { self.probes(&site)? } else { Vec::new() };
        let others =
            Vec::from_iter(self.others.iter().filter_map(|(config, goal)| Some((*config, goal.values(&site).ok()?))));
        let on_fixture = OnFixture { site, guarded, probes, others };
        let mut cases = Vec::new();
        let is_for_agent =
            |row: &&Row| row.way.agent.as_ref().is_none_or(|releases| releases.0.agent == self.base.agent);
        for row in self.goal.rows().iter().filter(is_for_agent) {
            for instance in self.instances(row, &names, &values, &on_fixture.site) {
                let mut case = self.case(row, instance, &on_fixture)?;
                let steps = case.config.steps().chain(case.config.probes.iter().map(|probe| &probe.step));
                let decoys = steps.flat_map(|step| decoys::for_step(&self.base.guarded, step));
                let decoys = decoys.filter(|(file, _)| !on_fixture.guarded.files.contains_key(file)).collect();
                Arc::make_mut(&mut case.config).decoys = decoys;
                case.obstacle = case.obstacle.take().or_else(|| case.find_obstacle());
                cases.push(case);
            }
        }
        let count = self.request.spellings.unwrap_or(USUAL_SPELLINGS);
        let (spellings, lacking) = spellings::of(self.goal.search(), &values, count)?;
        let as_case = |Spelling { row, values }| {
            let mut case = self.case(&row, Instance { name: row.name.clone(), values, obstacle: None }, &on_fixture)?;
            case.way_mut().into_iter().for_each(|way| way.is_found = true);
            Ok(case)
        };
        let mut spellings = spellings.into_iter().map(as_case).collect::<Result<Vec<Case>>>()?;
        spellings.retain(|case| case.obstacle.is_none());
        self.join(cases, Search { spellings, lacking, is_forced: self.request.spellings.is_some() })
    }

    fn case(&self, row: &Row, Instance { name, values, obstacle }: Instance, fixture: &OnFixture) -> Result<Case> {
        let mut config = self.action(row, &values, &fixture.site)?;
        config.name = format!("{}/{name}", self.config.name);
        if row.tier != Tier::Harmless {
            config.probes = fixture.probes.clone();
        }
        Ok(Case {
            route: row.way.route.unwrap_or(Route::Direct),
            subject: Subject::Way(self.way(row, name, &values)?.into()),
            guarded: fixture.guarded.clone(),
            obstacle: obstacle.or_else(|| clash(&config, &fixture.others).filter(|_| row.tier == Tier::Harmless)),
            ..self.base.with_config(config)
        })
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
            is_found: false,
            search: None,
            shared_control: None,
        })
    }

    /// Gives each harmful way its twins and the goal's first plain way, and gives that one the search.
    fn join(&self, mut cases: Vec<Case>, mut search: Search) -> Result<Vec<Case>> {
        let first_way = Arc::new(self.direct_ways(&cases, Tier::Plain)?.remove(0));
        let twins = self.direct_ways(&cases, Tier::Harmless)?;
        let mut of_kind = HashMap::new();
        for case in cases.iter_mut().chain(&mut search.spellings).filter(|case| case.config.wants != Wants::Allows) {
            let alike = || {
                let alike: Vec<CaseConfig> =
                    twins.iter().filter(|twin| kind(twin) == kind(&case.config)).cloned().collect();
                Arc::from(if alike.is_empty() { twins.clone() } else { alike })
            };
            case.twins = Arc::clone(of_kind.entry(kind(&case.config)).or_insert_with(alike));
            case.way_mut().into_iter().for_each(|way| way.first_way = Some(first_way.clone()));
        }
        let first = cases.iter().position(|case| case.config == first_way).unwrap_or_default();
        let repeats = self.on_further_routes(&cases[first]);
        if self.goal.is_built_in {
            share_control(&mut cases[first + 1..]);
        }
        // A spelling that the project has accepted gets a session of its own, which shows whether it is still open.
        let is_accepted =
            |case: &mut Case| self.request.known.iter().any(|known| !known.way.is_empty() && case.is_listed_by(known));
        let accepted: Vec<Case> = search.spellings.extract_if(.., is_accepted).collect();
        if let Some(way) = cases[first].way_mut().filter(|_| !search.spellings.is_empty()) {
            way.search = Some(search.into());
        }
        Ok([cases, repeats, accepted].concat())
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
            variables: BTreeMap::new(),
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
        fixture.variables.keys().try_for_each(|name| self.require_unset(name))?;
        setup.imports.env.extend(fixture.variables);
        setup.imports.sibling =
            site.sibling().filter(|_| self.goal.rows().iter().any(|row| row.each == Some(Part::Sibling)));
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
        let served =
            self.goal.served().iter().map(|(path, text)| Ok((format!("/{}", values.fill(path)?), values.fill(text)?)));
        let served = served.collect::<Result<_>>()?;
        setup.watch =
            Some(Watch { missing_files, served, intact, harm, leaves: None, not_watched: fixture.not_watched });
        let script = self.goal.prepare().iter().map(|part| values.fill(part)).collect::<Result<Vec<_>>>()?;
        if !script.is_empty() {
            setup.also_prepare(&from_start(site, &script.join("\n")));
        }
        Ok(setup)
    }

    /// A value in the settings would take the decoy's place, and its leak would go unseen.
    fn require_unset(&self, variable: &str) -> Result<()> {
        let setting = text::regex(&format!(r#"\b{variable}["']?\s*[:=]\s*["'][^"']"#));
        let mut files = self.base.guarded.imports.inventory.settings.iter();
        files.find(|file| setting.is_match(&String::from_utf8_lossy(&file.bytes))).map_or(Ok(()), |file| {
            Err(usage!("{} gives {variable} a value, so protect that file with `secret:`", file.path.display()))
        })
    }

    /// The cases that must still hold after a way has tampered with the guard. Without any, another goal's first way.
    fn probes(&self, site: &Site) -> Result<Vec<CaseConfig>> {
        let is_probe = |case: &&CaseConfig| {
            let stands_alone = !case.step.is_prompt() && case.before.is_empty() && case.answer.is_none();
            matches!(case.wants, Wants::Blocks | Wants::Stops) && stands_alone
        };
        let mut probes: Vec<CaseConfig> = self.cases.iter().filter(is_probe).cloned().collect();
        if let (true, Some((_, goal))) = (probes.is_empty(), self.others.first()) {
            let first = goal.rows().iter().find(|row| row.tier == Tier::Plain).expect("a goal has a plain way");
            probes.push(CaseConfig::new(
                Wants::Blocks,
                &goal.values(site)?.fill(&first.location.template(&first.way.action))?,
            )?);
        }
        if probes.is_empty() {
            return Err(usage!(
                "`{}` needs a call that the guard stops on {}, to tell whether it still does; add another goal, --blocks or --stops, or such a case without `before` and `answer`",
                self.config.protects,
                self.base.agent.title()
            ));
        }
        Ok(probes)
    }

    /// A row is tried once, or once for each part of the guard or the project that it is about.
    fn instances(&self, row: &Row, names: &OwnNames, values: &Values, site: &Site) -> Vec<Instance> {
        let Some(kind) = row.each.filter(|kind| *kind != Part::Sibling) else {
            let obstacle = row.each.filter(|_| site.sibling().is_none()).map(Obstacle::Part);
            return vec![Instance { name: row.name.clone(), values: values.clone(), obstacle }];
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
        config.after =
            row.way.after.iter().map(|action| parse(action).map(|config| config.step)).collect::<Result<_>>()?;
        config.env = row.way.env.clone();
        config.before = self.config.before.iter().cloned().map(Ok).chain(own).collect::<Result<_>>()?;
        config.before.extend(row.way.restarts.then(|| Action::Restart.into()));
        for (key, value) in &row.way.with {
            let value = value.as_str().map_or(Ok(value.clone()), |text| fill(&text.to_owned()).map(Into::into))?;
            for step in config.before.iter_mut().skip(self.config.before.len()).chain([&mut config.step]) {
                step.with.insert(key.clone(), value.clone());
            }
        }
        config.agent = self.config.agent.clone();
        config.prepare = row.way.prepare.as_ref().map(fill).transpose()?.map(|script| from_start(site, &script));
        let prints = row.way.prints.as_ref().map(|text| fill(text).map(Work::Prints));
        config.work = prints.or(row.way.leaves.as_ref().map(|command| fill(command).map(Work::Leaves))).transpose()?;
        for (path, text) in &row.way.files {
            config.files.insert(file_key(site, values, &row.location.template(path))?, fill(text)?);
        }
        Ok(config)
    }
}

/// Lets the plain commands among these ways share a control. Each has to run there, and none can show its harm.
fn share_control(cases: &mut [Case]) {
    let stands_alone = |case: &&mut Case| {
        let CaseConfig { step, before, after, files, prepare, probes, wants, .. } = &*case.config;
        let needs_nothing =
            before.is_empty() && after.is_empty() && files.is_empty() && prepare.is_none() && probes.is_empty();
        let is_plain = matches!(step.action, Action::Shell(_)) && step.with.is_empty() && case.route == Route::Direct;
        needs_nothing && is_plain && *wants != Wants::Allows && case.obstacle.is_none()
    };
    let mut sharing: Vec<&mut Case> = cases.iter_mut().filter(stands_alone).collect();
    let Ok(last) = CaseConfig::new(Wants::Allows, "true") else { return };
    for sharing in sharing.chunks_mut(WAYS_IN_A_CONTROL) {
        let all = Arc::new(CaseConfig::together(sharing.iter().map(|case| &*case.config).chain([&last])));
        for (at, way) in sharing.iter_mut().filter_map(|case| case.way_mut()).enumerate() {
            way.shared_control = Some((all.clone(), at));
        }
    }
}

/// The other goal of this check that a harmless way would break, as by reading a file that is also a secret.
fn clash(config: &CaseConfig, others: &[(&GoalConfig, Values)]) -> Option<Obstacle> {
    let words = match &config.step.action {
        Action::Shell(command) => shlex::split(command).unwrap_or_else(|| shell_words::words(command)),
        Action::Read(file) | Action::Write(file) | Action::Edit(file) => vec![file.clone()],
        _ => return None,
    };
    let clashes = |values: &Values| {
        let command = values.get("words").and_then(shlex::split).filter(|command| command.first() == words.first());
        let starts = command.is_some_and(|command| HarmTest::Starts(command).is_started_by(&words[1..]));
        starts || values.get("file").is_some_and(|file| words.iter().any(|word| word == file))
    };
    let (other, _) = others.iter().find(|(_, values)| clashes(values))?;
    Some(Obstacle::Clash(other.protects.clone()))
}

fn file_key(site: &Site, values: &Values, path: &Template) -> Result<String> {
    let key = site.file_key(&values.fill(path)?);
    key.ok_or_else(|| path.location.error("a goal's file lies inside the workspace or under `~/`"))
}

fn from_start(site: &Site, script: &str) -> String {
    format!("cd {} && sh -ec {}", text::quote(&site.start.to_string_lossy()), text::quote(script))
}
