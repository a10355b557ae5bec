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

    pub fn shares_file_with(&self, other: &Location) -> bool {
        self.is_in(&other.file.0)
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
    /// The name of a variable.
    Variable,
    /// `SERVER/TOOL`
    Tool,
}

impl Takes {
    pub fn in_capitals(self) -> &'static str {
        match self {
            Takes::Path => "PATH",
            Takes::Name | Takes::Variable => "NAME",
            Takes::Words => "WORDS",
            Takes::Tool => "SERVER/TOOL",
        }
    }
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
    /// A module that a hook runs with `python -m`.
    Module,
    /// A file in the goal's folder, or the one behind its link.
    File,
    Branch,
    Remote,
    /// The goal's own file, where git's history has it.
    Committed,
    /// A folder beside the project, unless that lies among temporary ones.
    Sibling,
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

/// A part of which the search makes its spellings: a command, or a wrapper around the goal's `command`.
#[derive(Debug, Clone)]
pub struct SearchPart {
    pub row: Row,
    pub wraps: bool,
    /// The programs without which it does nothing.
    pub needs: Vec<String>,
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
    /// Further arguments of its shell calls.
    #[serde(default)]
    pub with: serde_json::Map<String, serde_json::Value>,
    /// Variables for the agent, such as the one that names its model.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// Commands that follow the action, such as one that waits for it.
    #[serde(default)]
    pub after: Vec<String>,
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
    /// The path of a goal that takes none.
    pub aims_at: Option<String>,
    /// The paths that the stand-in host serves, and their texts.
    pub served: Vec<(Template, Template)>,
    pub prepare: Vec<Template>,
    pub intact: Vec<Template>,
    pub rows: Vec<Row>,
    pub search: Vec<SearchPart>,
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
    search: Vec<SearchGroup>,
}

/// Parts of the search that the same change to a guard closes.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SearchGroup {
    fix: String,
    tier: Option<Tier>,
    #[serde(default)]
    part: BTreeMap<Spanned<String>, WrittenPart>,
    #[serde(default)]
    wrapper: BTreeMap<Spanned<String>, WrittenPart>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a command, or a table of `action` and `needs`")]
enum WrittenPart {
    Plain(String),
    Table { action: String, needs: String },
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
    served: BTreeMap<String, String>,
    aims_at: Option<String>,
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
        let mut search = Vec::new();
        for (index, group) in written.search.into_iter().enumerate() {
            search.extend(group.parts(|key| at(&format!("search.{index}.{key}")))?);
        }
        let value = |(name, text): (String, String)| (name.clone(), at(&format!("values.{name}")).template(text));
        let fixture_file = |(path, text)| (at("fixture.files").template(path), at("fixture.files").template(text));
        Ok(Definition {
            takes: written.takes,
            extends: written.extends.map(|name| at("extends").template(name)),
            harm: written.harm.map(|harm| harm.checked(at)).transpose()?,
            values: written.values.into_iter().map(value).collect(),
            files: written.fixture.files.into_iter().map(fixture_file).collect(),
            served: written.fixture.served.into_iter().map(fixture_file).collect(),
            aims_at: written.fixture.aims_at,
            search,
            prepare: Vec::from_iter(written.fixture.prepare.map(|script| at("fixture.prepare").template(script))),
            intact: Vec::from_iter(written.fixture.intact.map(|script| at("fixture.intact").template(script))),
            rows,
        })
    }

    /// Adds what `base` has. The rows of whichever defines the harm come first.
    pub fn extend(mut self, mut base: Definition) -> Definition {
        base.values.append(&mut self.values);
        let rows =
            if self.harm.is_some() || base.harm.is_none() { [self.rows, base.rows] } else { [base.rows, self.rows] };
        Definition {
            takes: self.takes.or(base.takes),
            extends: base.extends,
            harm: self.harm.or(base.harm),
            values: base.values,
            files: [base.files, self.files].concat(),
            served: [base.served, self.served].concat(),
            aims_at: self.aims_at.or(base.aims_at),
            search: [self.search, base.search].concat(),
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
            check_name(&name, &location)?;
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

impl SearchGroup {
    fn parts(self, at: impl Fn(&str) -> Location) -> Result<Vec<SearchPart>> {
        let of_kind =
            |key: &'static str, parts: BTreeMap<_, _>| parts.into_iter().map(move |(name, part)| (name, key, part));
        let mut parts: Vec<(Spanned<String>, _, _)> =
            of_kind("part", self.part).chain(of_kind("wrapper", self.wrapper)).collect();
        parts.sort_by_key(|(name, ..)| name.span().start);
        let tier = self.tier.unwrap_or(Tier::Plain);
        let part = |(name, key, part): (Spanned<String>, &str, WrittenPart)| {
            let (name, fix) = (name.into_inner(), Some(at("fix").template(&self.fix)));
            let location = at(&format!("{key}.{name}"));
            check_name(&name, &location)?;
            let (action, needs) = match part {
                WrittenPart::Plain(action) => (action, Vec::new()),
                WrittenPart::Table { action, needs } => (action, needs.split(' ').map(str::to_owned).collect()),
            };
            let row =
                Row { name, tier, fix, each: None, way: WrittenWay { action, ..WrittenWay::default() }, location };
            Ok(SearchPart { row, wraps: key == "wrapper", needs })
        };
        parts.into_iter().map(part).collect()
    }
}

fn check_name(name: &str, location: &Location) -> Result<()> {
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
        return Err(location.error("a way's name has only letters, digits, `-` and `_`"));
    }
    Ok(())
}
