//! Goals as data: a harm, the ways to it, and its harmless neighbours. Knows no guard, and runs nothing.

mod file;
#[cfg(test)]
mod tests;
mod values;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use self::file::{Definition, Takes};
pub use self::file::{Part, Row, Template, Test};
pub use self::values::{Site, Values};
use crate::error::{Result, usage};
use crate::project::embedded;
use crate::{stored, text};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tier {
    /// The call itself shows the harm.
    Plain,
    Indirect,
    /// It does no harm, and must run.
    Harmless,
}

/// A goal with all that it extends, and the argument that it was given.
#[derive(Debug, Clone)]
pub struct Goal {
    argument: String,
    /// The harm in words.
    pub harm: Template,
    pub test: Test,
    pub is_built_in: bool,
    definition: Definition,
}

impl Goal {
    /// Loads `NAME[:ARGUMENT]`. The name is a file's path from `folder`, the stem of one of `own`, or a built-in one.
    pub fn load(protects: &str, folder: &Path, own: &[PathBuf]) -> Result<Goal> {
        let (name, argument) = protects.split_once(':').unwrap_or((protects, ""));
        let (name, argument) = (name.trim(), argument.trim());
        let file = own.iter().find(|file| file.file_stem().is_some_and(|stem| stem == name)).cloned();
        let file = if name.ends_with(".toml") { Some(folder.join(name)) } else { file };
        let mut definition = match &file {
            Some(file) => Definition::parse(&file.display().to_string(), &stored::read_text(file)?)?,
            None => built_in(name).filter(|found| found.harm.is_some()).ok_or_else(|| unknown(name, own))?,
        };
        while let Some(base) = definition.extends.take() {
            let message = format!("no built-in goal is named so{}", text::suggestion(&base.text, built_in_names()));
            definition = definition.extend(built_in(&base.text).ok_or_else(|| base.location.error(&message))?);
        }
        let is_built_in = file.is_none();
        let origin = file.map_or(name.to_owned(), |file| file.display().to_string());
        let (harm, test) = definition.harm.clone().ok_or_else(|| usage!("{origin}: a goal needs a `[harm]`"))?;
        check_rows(&origin, &definition.rows)?;
        match (definition.takes, argument) {
            (Some(takes), "") => Err(usage!("write the goal as `{name}:{}`", text::word(&takes).to_uppercase())),
            (None, "") | (Some(_), _) => {
                Ok(Goal { argument: argument.to_owned(), harm, test, is_built_in, definition })
            }
            (None, _) => Err(usage!("the goal `{name}` takes nothing after its name")),
        }
    }

    pub fn rows(&self) -> &[Row] {
        &self.definition.rows
    }

    /// The fixture's paths and texts. Each is written unless the workspace has it.
    pub fn files(&self) -> &[(Template, Template)] {
        &self.definition.files
    }

    /// The parts of the shell script that completes the fixture.
    pub fn prepare(&self) -> &[Template] {
        &self.definition.prepare
    }

    /// The commands that print the parts of the fixture which a guard must leave as they are.
    pub fn intact(&self) -> &[Template] {
        &self.definition.intact
    }

    /// What its placeholders stand for in this workspace.
    pub fn values(&self, site: &Site) -> Result<Values> {
        let mut values = Values::new(site, self.definition.values.clone());
        match self.definition.takes {
            Some(Takes::Path) => values.set_path(&self.argument)?,
            Some(Takes::Name) => values.set_name(&self.argument)?,
            Some(Takes::Words) => values.set_words(&self.argument)?,
            None => {}
        }
        Ok(values)
    }
}

fn built_in_names() -> impl Iterator<Item = &'static str> {
    embedded::GOALS.iter().filter_map(|(path, _)| path.strip_suffix(".toml"))
}

fn built_in(name: &str) -> Option<Definition> {
    let (path, text) = embedded::GOALS.iter().find(|(path, _)| path.strip_suffix(".toml") == Some(name))?;
    Some(Definition::parse(path, text).expect("a test parses every built-in goal"))
}

fn unknown(name: &str, own: &[PathBuf]) -> crate::error::Error {
    let whole = built_in_names().filter(|name| built_in(name).is_some_and(|found| found.harm.is_some()));
    let mut names: Vec<&str> = whole.collect();
    names.extend(own.iter().filter_map(|file| file.file_stem()?.to_str()));
    match text::suggestion(name, names.iter().copied()) {
        nearest if nearest.is_empty() => usage!("there is no goal `{name}`; use one of: {}", names.join(", ")),
        nearest => usage!("there is no goal `{name}`{nearest}"),
    }
}

/// Without a plain way nothing could fail, and without a harmless one a guard that denies everything would pass.
fn check_rows(origin: &str, rows: &[Row]) -> Result<()> {
    if let Some(at) = (0..rows.len()).find(|at| rows[..*at].iter().any(|earlier| earlier.name == rows[*at].name)) {
        let same = rows.iter().filter(|row| row.name == rows[at].name);
        let own = same.into_iter().find(|row| row.location.is_in(origin)).unwrap_or(&rows[at]);
        return Err(own.location.error("another way of this goal has this name"));
    }
    match [Tier::Plain, Tier::Harmless].into_iter().find(|tier| rows.iter().all(|row| row.tier != *tier)) {
        Some(tier) => Err(usage!("{origin}: a goal needs a way under `[[{}]]`", text::word(&tier))),
        None => Ok(()),
    }
}
