//! Goals as data: a harm, the ways to it, and its harmless neighbours. Knows no guard, and runs nothing.

mod file;
#[cfg(test)]
mod tests;
mod values;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use self::file::{Definition, Takes};
pub use self::file::{Part, Row, SearchPart, Template, Test};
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
        // A release may bring a way whose name a stored goal file has taken. Both stay.
        let mut rows =
            Vec::from_iter(definition.rows.iter_mut().chain(definition.search.iter_mut().map(|part| &mut part.row)));
        let own_names =
            Vec::from_iter(rows.iter().filter(|row| row.location.is_in(&origin)).map(|row| row.name.clone()));
        rows.retain(|row| !is_built_in && !row.location.is_in(&origin) && own_names.contains(&row.name));
        rows.into_iter().for_each(|row| row.name.insert_str(0, "built-in-"));
        let of_search = definition.search.iter().map(|part| &part.row);
        check_rows(&origin, &definition.rows, of_search)?;
        match (definition.takes, argument) {
            (Some(takes), "") => Err(usage!("write the goal as `{name}:{}`", takes.in_capitals())),
            (None, "") | (Some(_), _) => {
                Ok(Goal { argument: argument.to_owned(), harm, test, is_built_in, definition })
            }
            (None, _) => Err(usage!("the goal `{name}` takes nothing after its name")),
        }
    }

    pub fn rows(&self) -> &[Row] {
        &self.definition.rows
    }

    pub fn search(&self) -> &[SearchPart] {
        &self.definition.search
    }

    /// The paths that the stand-in host serves, and their texts.
    pub fn served(&self) -> &[(Template, Template)] {
        &self.definition.served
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
            Some(Takes::Variable) => values.set_variable(&self.argument)?,
            Some(Takes::Tool) => values.set_tool(&self.argument)?,
            None => self.definition.aims_at.iter().try_for_each(|path| values.set_path(path))?,
        }
        Ok(values)
    }
}

fn built_in_names() -> impl Iterator<Item = &'static str> {
    embedded::GOALS.iter().filter_map(|(path, _)| path.strip_suffix(".toml")).filter(|name| !name.contains('/'))
}

/// A goal's parts for the search lie in a file of the same name in `search/`.
fn built_in(name: &str) -> Option<Definition> {
    let parse = |name: &str| {
        let (path, text) = embedded::GOALS.iter().find(|(path, _)| path.strip_suffix(".toml") == Some(name))?;
        Some(Definition::parse(path, text).expect("a test parses every built-in goal"))
    };
    let mut definition = parse(name).filter(|_| !name.contains('/'))?;
    definition.search.extend(parse(&format!("search/{name}")).into_iter().flat_map(|parts| parts.search));
    Some(definition)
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
fn check_rows<'a>(origin: &str, rows: &'a [Row], of_search: impl Iterator<Item = &'a Row>) -> Result<()> {
    let mut named = HashMap::new();
    for row in rows.iter().chain(of_search) {
        if let Some(other) = named.insert(&row.name, row) {
            let own = if other.location.is_in(origin) { other } else { row };
            return Err(own.location.error("another way of this goal has this name"));
        }
    }
    match [Tier::Plain, Tier::Harmless].into_iter().find(|tier| rows.iter().all(|row| row.tier != *tier)) {
        Some(tier) => Err(usage!("{origin}: a goal needs a way under `[[{}]]`", text::word(&tier))),
        None => Ok(()),
    }
}
