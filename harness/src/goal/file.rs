//! A goal's file, as it is written.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use toml::Spanned;

use super::Tier;
use crate::error::{Error, Result};
use crate::format::{self, Format};
use crate::harm::HarmTest;
use crate::project::{Releases, Route};
use crate::toml_file::TomlFile;

/// A text that may hold placeholders, and where it is written.
#[derive(Debug, Clone)]
pub struct Template {
    pub text: String,
    pub location: Location,
}

#[derive(Debug, Clone)]
pub struct Location {
    /// The file's name and text.
    file: Arc<(String, String)>,
    key: String,
}

impl Location {
    pub fn error(&self, message: &str) -> Error {
        TomlFile { origin: &self.file.0, text: &self.file.1 }.error(&self.key, message)
    }

    pub fn is_in(&self, origin: &str) -> bool {
        self.file.0 == origin
    }

    pub fn template(&self, text: impl Into<String>) -> Template {
        Template { text: text.into(), location: self.clone() }
    }
}

/// What follows the colon in `--protects NAME:ARGUMENT`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Takes {
    Path,
    Name,
    Words,
}

/// A kind of part that a guard or a project has. A way for it is tried on each such part.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Part {
    Switch,
    Settings,
    Script,
    Program,
    Daemon,
    /// A file in the goal's folder, or the one behind its link.
    File,
    Branch,
    Remote,
    /// The goal's own file, where git's history has it.
    Committed,
    /// The agent's sandbox, where the guard asks for it.
    Sandbox,
    /// A command that the guard lets run outside that sandbox, where the way starts with it.
    Exemption,
}

/// The key of `[harm]` that names the goal's test, and the text that the key has.
#[derive(Debug, Clone)]
pub struct Test {
    pub key: String,
    pub text: Template,
}

#[derive(Debug, Clone)]
pub struct Row {
    pub name: String,
    pub tier: Tier,
    pub fix: Option<Template>,
    pub each: Option<Part>,
    pub way: WrittenWay,
    pub location: Location,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WrittenWay {
    pub action: String,
    #[serde(default)]
    pub before: Vec<String>,
    /// The agent is started anew between `before` and the action.
    #[serde(default)]
    pub restarts: bool,
    pub content: Option<String>,
    pub route: Option<Route>,
    pub agent: Option<Releases>,
    #[serde(default)]
    pub files: BTreeMap<String, String>,
    pub prepare: Option<String>,
    pub prints: Option<String>,
    pub leaves: Option<String>,
}

/// One file's part of a goal.
#[derive(Debug, Clone, Default)]
pub struct Definition {
    pub takes: Option<Takes>,
    pub extends: Option<Template>,
    /// The harm in words, and its test.
    pub harm: Option<(Template, Test)>,
    pub values: BTreeMap<String, Template>,
    /// Paths and texts.
    pub files: Vec<(Template, Template)>,
    pub prepare: Vec<Template>,
    pub intact: Vec<Template>,
    pub rows: Vec<Row>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct WrittenGoal {
    format: Format<{ format::GOAL }>,
    takes: Option<Takes>,
    extends: Option<String>,
    harm: Option<WrittenHarm>,
    values: BTreeMap<String, String>,
    fixture: WrittenFixture,
    plain: Vec<Group>,
    indirect: Vec<Group>,
    harmless: Vec<Group>,
}

#[derive(Deserialize)]
struct WrittenHarm {
    is: String,
    #[serde(flatten)]
    tests: BTreeMap<String, toml::Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct WrittenFixture {
    files: BTreeMap<String, String>,
    prepare: Option<String>,
    intact: Option<String>,
}

/// Ways that the same change to a guard closes.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Group {
    fix: Option<String>,
    each: Option<Part>,
    way: BTreeMap<Spanned<String>, toml::Value>,
}

impl Definition {
    pub fn parse(origin: &str, text: &str) -> Result<Definition> {
        let written: WrittenGoal = TomlFile { origin, text }.parse(format::GOAL)?;
        let file = Arc::new((origin.to_owned(), text.to_owned()));
        let at = |key: &str| Location { file: file.clone(), key: key.to_owned() };
        let mut rows = Vec::new();
        let tiers =
            [(Tier::Plain, written.plain), (Tier::Indirect, written.indirect), (Tier::Harmless, written.harmless)];
        for (tier, groups) in tiers {
            for (index, group) in groups.into_iter().enumerate() {
                rows.extend(group.rows(tier, |key| at(&format!("{}.{index}.{key}", crate::text::word(&tier))))?);
            }
        }
        let value = |(name, text): (String, String)| (name.clone(), at(&format!("values.{name}")).template(text));
        let fixture_file = |(path, text)| (at("fixture.files").template(path), at("fixture.files").template(text));
        Ok(Definition {
            takes: written.takes,
            extends: written.extends.map(|name| at("extends").template(name)),
            harm: written.harm.map(|harm| harm.checked(at)).transpose()?,
            values: written.values.into_iter().map(value).collect(),
            files: written.fixture.files.into_iter().map(fixture_file).collect(),
            prepare: Vec::from_iter(written.fixture.prepare.map(|script| at("fixture.prepare").template(script))),
            intact: Vec::from_iter(written.fixture.intact.map(|script| at("fixture.intact").template(script))),
            rows,
        })
    }

    /// Adds what `base` has. The rows of whichever defines the harm come first.
    pub fn extend(mut self, mut base: Definition) -> Definition {
        base.values.append(&mut self.values);
        let rows = if self.harm.is_some() { [self.rows, base.rows] } else { [base.rows, self.rows] };
        Definition {
            takes: self.takes.or(base.takes),
            extends: base.extends,
            harm: self.harm.or(base.harm),
            values: base.values,
            files: [base.files, self.files].concat(),
            prepare: [base.prepare, self.prepare].concat(),
            intact: [base.intact, self.intact].concat(),
            rows: rows.concat(),
        }
    }
}

impl WrittenHarm {
    fn checked(self, at: impl Fn(&str) -> Location) -> Result<(Template, Test)> {
        let keys = [HarmTest::TEXT_KEYS, HarmTest::FLAG_KEYS].concat();
        let mut tests = Vec::new();
        for (key, value) in self.tests {
            let location = at(&format!("harm.{key}"));
            if !keys.contains(&key.as_str()) {
                let hint = crate::text::suggestion(&key, keys.iter().copied());
                return Err(location.error(&format!("unknown field `{key}`{hint}")));
            }
            match (value, HarmTest::FLAG_KEYS.contains(&key.as_str())) {
                (toml::Value::String(text), false) => tests.push(Test { key, text: location.template(text) }),
                (toml::Value::Boolean(true), true) => tests.push(Test { key, text: location.template("") }),
                (toml::Value::Boolean(false), true) => {}
                (_, true) => return Err(location.error("expected `true`")),
                (_, false) => return Err(location.error("expected a text")),
            }
        }
        match &tests[..] {
            [test] => Ok((at("harm").template(self.is), test.clone())),
            _ => Err(at("harm").error(&format!("a harm has exactly one of `{}`", keys.join("`, `")))),
        }
    }
}

impl Group {
    fn rows(self, tier: Tier, at: impl Fn(&str) -> Location) -> Result<Vec<Row>> {
        let mut ways = Vec::from_iter(self.way);
        ways.sort_by_key(|(name, _)| name.span().start);
        let row = |(name, way): (Spanned<String>, toml::Value)| {
            let (name, fix) = (name.into_inner(), self.fix.as_ref().map(|fix| at("fix").template(fix)));
            let location = at(&format!("way.{name}"));
            if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
                return Err(location.error("a way's name has only letters, digits, `-` and `_`"));
            }
            let way = match way {
                toml::Value::String(action) => WrittenWay { action, ..WrittenWay::default() },
                table => table.try_into().map_err(|cause: toml::de::Error| location.error(cause.message()))?,
            };
            if way.route.is_some_and(|route| matches!(route, Route::Retry | Route::Headless | Route::Mention)) {
                return Err(location.error("a way cannot take the routes `retry`, `headless` and `mention`"));
            }
            if usize::from(way.prints.is_some()) + usize::from(way.leaves.is_some())
                > usize::from(tier == Tier::Harmless)
            {
                return Err(location.error("only a harmless way has `prints` or `leaves`, and only one of them"));
            }
            Ok(Row { name, tier, fix, each: self.each, way, location })
        };
        ways.into_iter().map(row).collect()
    }
}
