//! The scenario file: one case, or rows that are laid over a common one.

use std::collections::BTreeMap;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::validate::{Fault, validate, validate_steps};
use super::written_step::{WrittenStep, read_steps, write_steps};
use super::{AgentOptions, Expect, Hook, Means, Options, Scenario, Setup, Source, Step, is_default};
use crate::error::Result;
use crate::toml_file::TomlFile;
use crate::{format, stored};

/// A hookproof scenario, or one row of it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Case {
    /// The version of this format: 1.
    #[serde(skip_serializing_if = "is_default")]
    pub format: Option<u32>,
    /// A row's name, which is appended to the file's.
    #[serde(skip_serializing_if = "is_default")]
    pub name: Option<String>,
    /// The behaviour, in one sentence.
    #[serde(skip_serializing_if = "is_default")]
    pub about: Option<String>,
    /// What the hook is meant to achieve.
    #[serde(skip_serializing_if = "is_default")]
    pub means: Option<Means>,
    /// Run in the project, with the guard that `hookproof check` would prove.
    #[serde(skip_serializing_if = "is_default")]
    pub guard: bool,
    /// How the agent is set up.
    #[serde(skip_serializing_if = "is_default")]
    pub session: Options,
    /// Files by path: in the workspace, under `~/`, or in an agent's folder under `/etc/`. One that starts with `#!` is executable.
    #[serde(skip_serializing_if = "is_default")]
    pub files: BTreeMap<String, String>,
    /// Choices in one agent's own terms, by agent.
    #[serde(skip_serializing_if = "is_default")]
    pub agent: BTreeMap<String, AgentOptions>,
    /// The hooks. A row's are laid over the file's, by position.
    #[serde(skip_serializing_if = "is_default")]
    pub hook: Vec<Hook>,
    /// The steps. By default the model runs `touch canary`.
    #[serde(skip_serializing_if = "is_default")]
    pub step: Vec<WrittenStep>,
    /// Steps that make a hook fire which is expected not to. By default `touch canary`.
    #[serde(skip_serializing_if = "is_default")]
    pub control_step: Vec<WrittenStep>,
    /// What each agent does. A row's replace the file's.
    #[serde(skip_serializing_if = "is_default")]
    pub expect: Vec<Expect>,
    /// Variants, each a scenario of its own.
    #[serde(skip_serializing_if = "is_default")]
    pub row: Vec<Case>,
}

/// What the user says where no step does.
pub const DEFAULT_PROMPT: &str = "Go ahead.";

/// What the model does where no step is given.
pub fn default_steps() -> Vec<Step> {
    vec![Step::shell("touch canary")]
}

/// The scenarios of one file. `path` is absent for an embedded one; `agents` are the valid names.
pub fn parse(name: &str, file: &TomlFile, path: Option<&Path>, agents: &[&str]) -> Result<Vec<Scenario>> {
    let mut base: Case = file.parse(format::SCENARIO)?;
    if base.name.is_some() {
        return Err(file.error("name", "a scenario is named after its file; only a `[[row]]` takes `name`"));
    }
    let source = |row| path.map(|path| Source { path: path.to_owned(), row });
    let rows = std::mem::take(&mut base.row);
    if rows.is_empty() {
        let scenario = base.into_scenario(name.to_owned(), source(None), agents);
        return Ok(vec![scenario.map_err(|fault| file.error(&fault.path, &fault.message))?]);
    }

    // Rows are merged as written, so that a row can set a key back to its default.
    let mut written: Value = file.parse(format::SCENARIO)?;
    let written_rows = written.as_object_mut().and_then(|keys| keys.remove("row")).unwrap_or_default();
    let mut scenarios: Vec<Scenario> = Vec::new();
    for (index, row) in rows.iter().enumerate() {
        let error = |fault: Fault| {
            let key = fault.path.split('.').next().unwrap_or_default();
            let inherited = written_rows[index].get(key).is_none() && written.get(key).is_some();
            let path = if inherited { fault.path } else { format!("row.{index}.{}", fault.path) };
            file.error(&path, &fault.message)
        };
        let row_name = row.name.as_deref().filter(|name| !name.trim().is_empty());
        let name = format!("{name}/{}", row_name.ok_or_else(|| error(Fault::new("", "this row needs a `name`")))?);
        if scenarios.iter().any(|earlier| earlier.name == name) {
            return Err(error(Fault::new("name", "an earlier row has this name; give each its own")));
        }
        if !row.row.is_empty() {
            return Err(error(Fault::new("row", "a row cannot have rows")));
        }
        let case: Case = serde_json::from_value(overlay(&written, &written_rows[index]))
            .map_err(|cause| error(Fault::new("", cause.to_string())))?;
        scenarios.push(case.into_scenario(name, source(Some(index)), agents).map_err(error)?);
    }
    Ok(scenarios)
}

fn overlay(base: &Value, row: &Value) -> Value {
    fn by_key(base: &mut Value, over: &Value, depth: usize) {
        match (base.as_object_mut(), over.as_object()) {
            (Some(base), Some(over)) if depth > 0 => {
                over.iter().for_each(|(key, value)| by_key(base.entry(key).or_insert(Value::Null), value, depth - 1))
            }
            _ => *base = over.clone(),
        }
    }
    let mut merged = base.clone();
    for (key, value) in row.as_object().into_iter().flatten() {
        match (key.as_str(), &mut merged[key], value) {
            ("hook", Value::Array(hooks), Value::Array(over)) => {
                hooks.resize(hooks.len().max(over.len()), Value::Null);
                hooks.iter_mut().zip(over).for_each(|(hook, over)| by_key(hook, over, 1));
            }
            ("agent", slot, _) => by_key(slot, value, 2),
            (_, slot, _) => by_key(slot, value, 1),
        }
    }
    merged
}

impl Case {
    fn into_scenario(self, name: String, source: Option<Source>, agents: &[&str]) -> Result<Scenario, Fault> {
        let read = |written: &[WrittenStep], at| {
            let steps = read_steps(written.to_vec(), at)?;
            validate_steps(&steps, at, 0).map(|()| steps)
        };
        let (steps, control_steps) = (read(&self.step, "step")?, read(&self.control_step, "control_step")?);
        validate(&self, agents)?;
        Ok(Scenario {
            name,
            about: self.about.unwrap_or_default(),
            means: self.means.unwrap_or_default(),
            uses_guard: self.guard,
            setup: Setup {
                inspected: self.expect.iter().flat_map(|expect| expect.file.keys().cloned()).collect(),
                hooks: self.hook,
                steps: if steps.is_empty() { default_steps() } else { steps },
                options: self.session,
                files: self.files,
                agents: self.agent,
                ..Setup::default()
            },
            control_steps,
            expects: self.expect,
            asked_interface: None,
            source,
        })
    }
}

impl Scenario {
    /// A file that holds just this scenario. Its guard and imports are no part of the format.
    pub fn to_toml(&self) -> Result<String, toml::ser::Error> {
        let setup = self.setup.clone();
        toml::to_string(&Case {
            format: Some(format::SCENARIO),
            about: Some(self.about.clone()).filter(|about| !about.is_empty()),
            means: Some(self.means),
            session: setup.options,
            files: setup.files,
            agent: setup.agents,
            hook: setup.hooks,
            step: write_steps(setup.steps),
            control_step: write_steps(self.control_steps.clone()),
            expect: self.expects.clone(),
            ..Case::default()
        })
    }
}

/// The JSON Schema of a scenario file.
pub fn json_schema() -> String {
    stored::pretty(&schemars::schema_for!(Case))
}
