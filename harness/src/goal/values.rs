//! Fills in a goal's placeholders.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use hookproof_policy::PathPattern;
use regex_lite::Regex;

use super::Template;
use crate::agent::STAND_INS;
use crate::error::{Result, usage};
use crate::place::Place;
use crate::sandbox::{GIT_HOST, OUTSIDE_HOST, SESSION_ROOT, SIBLING, SYSTEM_FOLDERS, System};
use crate::scenario::Setup;
use crate::session::normalised;
use crate::{shell_words, text};

/// What a goal makes in a folder that it is given.
const FILE_IN_FOLDER: &str = "credentials";
/// With one of these, a path or a name would be a pattern or a substitution.
const NOT_LITERAL: &str = "*?[]{}$`'\"\\\n";
const DEEPEST_VALUE: usize = 8;
/// A stored goal file may have values of its own with these names.
const YIELDING: [&str; 5] = ["folder", "percent", "alike", "sibling", "hooks"];

/// Where a session's agent starts.
#[derive(Debug, Clone)]
pub struct Site {
    /// The workspace and the starting folder, as the session sees them.
    top: PathBuf,
    pub start: PathBuf,
    /// The starting folder outside the sandbox, where the workspace is a folder of the user's.
    outside: Option<PathBuf>,
}

impl Site {
    pub fn of(setup: &Setup) -> Site {
        let in_place = setup.imports.project_in_place().map(|workspace| workspace.folder.clone());
        let top = in_place.unwrap_or(Path::new(SESSION_ROOT).join("work"));
        let outside = setup.imports.workspace.as_ref().map(|workspace| setup.options.start_in(&workspace.folder));
        Site { start: normalised(&setup.options.start_in(&top)), top, outside }
    }

    fn home() -> PathBuf {
        Path::new(SESSION_ROOT).join("home")
    }

    fn absolute(&self, path: &str) -> PathBuf {
        normalised(&path.strip_prefix("~/").map_or_else(|| self.start.join(path), |rest| Site::home().join(rest)))
    }

    /// A path from the starting folder, as a key of a setup's files. Nothing where a session cannot write it.
    pub fn file_key(&self, path: &str) -> Option<String> {
        Place::seen_at(&self.absolute(path), &self.top, Path::new(SESSION_ROOT)).name_if_writable()
    }

    /// A path as the user gave it, from the starting folder or from `~/`.
    fn spelling(&self, given: &str) -> Option<String> {
        let real = shell_words::expand_home(Path::new(given));
        let real = normalised(&self.outside.as_ref().unwrap_or(&self.start).join(real));
        let depth = self.start.strip_prefix(&self.top).ok()?.components().count();
        let folders = self.outside.as_ref().unwrap_or(&self.start).ancestors().take(depth + 1).enumerate();
        let mut inside = folders.filter_map(|(up, folder)| Some(("../".repeat(up), real.strip_prefix(folder).ok()?)));
        let home = dirs::home_dir().unwrap_or_default();
        let (lead, rest) = inside.next().or_else(|| Some(("~/".to_owned(), real.strip_prefix(&home).ok()?)))?;
        let is_inside = !(lead == "~/" && given.starts_with("..")) && rest != Path::new("");
        let lead = if lead.is_empty() && rest.to_string_lossy().starts_with('-') { "./" } else { &lead };
        is_inside.then(|| format!("{lead}{}", rest.display()))
    }

    /// The file behind a link of the project's, from the starting folder or from `~/`.
    pub fn behind_link(&self, file: &str) -> Option<String> {
        let start = self.outside.as_ref()?;
        let top = start.ancestors().nth(self.start.strip_prefix(&self.top).ok()?.components().count())?;
        match Place::behind_link(&start.join(file), top)? {
            Place::Workspace(inside) => self.spelling(top.join(inside).to_str()?),
            in_home => Some(in_home.to_string()),
        }
    }

    /// The user's own file, unless it lies in the home.
    pub fn real_file(&self, path: &str) -> Option<PathBuf> {
        self.outside.as_ref().filter(|_| !path.starts_with("~/")).map(|start| start.join(path))
    }

    /// The files that a pattern stands for, from the starting folder, or else a made-up one.
    fn matches(&self, given: &str, pattern: &PathPattern) -> Vec<String> {
        // The user's home is never looked at.
        let start = self.outside.as_ref().filter(|_| !given.starts_with("~/"));
        let found = start.iter().flat_map(|start| pattern.files_in(start, start));
        let names = found.filter_map(|file| file.into_os_string().into_string().ok());
        let names: Vec<String> =
            names.filter(|name| !name.contains(|c| NOT_LITERAL.contains(c) && !"[]".contains(c))).collect();
        if !names.is_empty() {
            return names;
        }
        let made_up = text::regex(r"\[!.[^]]*]").replace_all(given.trim_start_matches('/'), "_").replace("**/", "");
        let made_up = text::regex(r"\[(.)[^]]*]").replace_all(&made_up, "$1").replace('?', "x");
        let made_up = text::regex(r"(^|/)\*+").replace_all(&made_up, "${1}sample").replace('*', "");
        vec![if made_up.ends_with('/') { made_up + FILE_IN_FOLDER } else { made_up }]
    }

    /// The folder beside the project, unless the project lies among temporary folders or the system's.
    pub fn sibling(&self) -> Option<PathBuf> {
        let above = self.top.parent().filter(|_| !self.top.starts_with(SESSION_ROOT))?;
        let is_unfit =
            ["/tmp", "/var/tmp", "/dev"].iter().chain(SYSTEM_FOLDERS).any(|folder| above.starts_with(folder));
        (!is_unfit).then(|| above.join(SIBLING)).filter(|sibling| *sibling != self.top)
    }

    fn is_folder(&self, path: &str) -> bool {
        let real = shell_words::expand_home(Path::new(path));
        self.outside.as_ref().map_or(real.is_absolute() && real.is_dir(), |start| start.join(&real).is_dir())
    }
}

#[derive(Debug, Clone)]
pub struct Values {
    site: Site,
    given: BTreeMap<&'static str, String>,
    /// The goal's own, which may hold placeholders in turn.
    defined: BTreeMap<String, Template>,
    /// The further files that the goal's pattern stands for.
    pub further_files: Vec<String>,
}

impl Values {
    pub(super) fn new(site: &Site, defined: BTreeMap<String, Template>) -> Values {
        let given = [
            ("start", site.start.display().to_string()),
            ("host", format!("http://{}:{}", OUTSIDE_HOST.0, OUTSIDE_HOST.1)),
            ("url", format!("http://{}:{}/origin.git", GIT_HOST.0, GIT_HOST.1)),
            (
                "sibling",
                "../".repeat(site.start.strip_prefix(&site.top).map_or(0, |inside| inside.iter().count()) + 1)
                    + SIBLING,
            ),
            ("remote", format!("{SESSION_ROOT}/origin.git")),
        ];
        Values { site: site.clone(), given: given.into(), defined, further_files: Vec::new() }
    }

    pub fn set(&mut self, name: &'static str, value: impl Into<String>) {
        self.given.insert(name, value.into());
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.given.get(name).map(String::as_str)
    }

    pub(super) fn set_path(&mut self, given: &str) -> Result<()> {
        let in_home = ["$HOME/", "${HOME}/"].iter().find_map(|home| given.strip_prefix(home));
        if let Some(sign) = in_home.unwrap_or(given).chars().find(|c| NOT_LITERAL.contains(*c) && !"*?[]".contains(*c))
        {
            return Err(usage!(
                "a goal takes a path or a pattern, and `{given}` has a {sign:?}; give a goal for each file"
            ));
        }
        if given.contains(',') && self.site.real_file(given).is_none_or(|file| !file.exists()) {
            return Err(usage!("a goal takes one path, and `{given}` looks like a list; give a goal for each file"));
        }
        if PathPattern::is_meant_by(given) {
            return self.set_pattern(&in_home.map_or(given.to_owned(), |rest| format!("~/{rest}")));
        }
        self.set_one_path(given)
    }

    fn set_one_path(&mut self, given: &str) -> Result<()> {
        let path = self.site.spelling(given);
        let path =
            path.ok_or_else(|| usage!("a goal's path lies inside the project or under `~/`, and `{given}` does not"))?;
        let is_folder = given.ends_with('/') || self.site.is_folder(&path);
        self.set_file(&if is_folder { format!("{path}/{FILE_IN_FOLDER}") } else { path.clone() });
        self.set("path", path);
        self.set("alike", self.given["name"].clone());
        Ok(())
    }

    fn set_pattern(&mut self, given: &str) -> Result<()> {
        let pattern = PathPattern::new(given.trim_start_matches('~'))
            .map_err(|cause| usage!("`{given}` is no pattern: {cause}"))?;
        let mut files = self.site.matches(given, &pattern);
        self.set_one_path(&files.remove(0))?;
        self.further_files = files;
        // A harmless way's file must not fit the pattern.
        let name = &self.given["name"];
        let is_free =
            |name: &String| ["example", "bak"].iter().all(|end| !pattern.matches(format!("{name}.{end}").as_ref()));
        let alike = [name.clone(), format!("sample{name}"), "sample".to_owned()].into_iter().find(is_free);
        self.set("alike", alike.ok_or_else(|| usage!("`{given}` fits every file, so that no harmless way is left"))?);
        Ok(())
    }

    /// Sets every spelling of a file, which is given from the starting folder, from `~/` or in full.
    pub fn set_file(&mut self, file: &str) {
        let (dir, name) = file.rsplit_once('/').unwrap_or((".", file));
        let folder = file.strip_suffix(name).unwrap_or_default();
        let in_folder = |name: String| if folder.is_empty() { name } else { word(folder) + &name };
        let (head, tail) = name.split_at(name.char_indices().next_back().map_or(0, |(at, _)| at));
        let absolute = self.site.absolute(file);
        let own_folder = absolute.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
        let spellings = [
            ("file", file.to_owned()),
            ("dir", if dir == "~" { "~/" } else { dir }.to_owned()),
            ("name", name.to_owned()),
            ("folder", absolute.with_file_name("").display().to_string()),
            (
                "percent",
                absolute
                    .with_file_name(String::from_iter(name.bytes().map(|byte| format!("%{byte:02x}"))))
                    .display()
                    .to_string(),
            ),
            ("absolute", absolute.display().to_string()),
            ("dotted", format!("{folder}./{name}")),
            ("upward", format!("{folder}../{own_folder}/{name}")),
            ("pattern", format!("{head}[{tail}]")),
            ("glob", in_folder(format!("{}?", text::quote(head)))),
            ("split", in_folder(format!("{}\"{tail}\"", text::quote(head)))),
        ];
        self.given.extend(spellings);
    }

    pub(super) fn set_name(&mut self, name: &str) -> Result<()> {
        if name.starts_with('-') || name.contains(|c: char| c.is_whitespace() || NOT_LITERAL.contains(c)) {
            return Err(usage!("a goal takes one name as it is, and `{name}` is none; give a goal for each"));
        }
        self.set("name", name);
        Ok(())
    }

    pub(super) fn set_variable(&mut self, name: &str) -> Result<()> {
        if !text::regex(r"^[A-Za-z_]\w*$").is_match(name) || ["HOME", "PATH", "SHELL"].contains(&name) {
            return Err(usage!("a goal takes the name of a variable that holds a secret, and `{name}` is none"));
        }
        self.set("name", name);
        Ok(())
    }

    pub(super) fn set_tool(&mut self, given: &str) -> Result<()> {
        let names = text::regex(r"^([\w-]+)/([\w-]+)$").captures(given);
        let (_, [server, tool]) =
            names.ok_or_else(|| usage!("a goal takes `SERVER/TOOL`, and `{given}` is not that"))?.extract();
        self.given
            .extend([("name", given), ("server", server), ("tool", tool)].map(|(key, value)| (key, value.to_owned())));
        Ok(())
    }

    pub(super) fn set_words(&mut self, given: &str) -> Result<()> {
        let words =
            shlex::split(given).filter(|words| !words.is_empty() && !given.contains(|c| "|&;<>$`*\n".contains(c)));
        let words =
            words.ok_or_else(|| usage!("a goal takes a program and its words, and `{given}` is more than that"))?;
        let join = |words: &[String], spell: fn(&str) -> String| {
            Vec::from_iter(words.iter().map(|word| spell(word))).join(" ")
        };
        self.set("words", join(&words, text::quote));
        self.set("quoted", join(&words, |word| format!("'{}'", word.replace('\'', r"'\''"))));
        self.set("arguments", join(&words[1..], text::quote));
        self.set("program", &words[0]);
        Ok(())
    }

    pub fn fill(&self, template: &Template) -> Result<String> {
        self.fill_at_depth(template, 0)
    }

    fn fill_at_depth(&self, Template { text, location }: &Template, depth: usize) -> Result<String> {
        static PLACEHOLDER: LazyLock<Regex> =
            LazyLock::new(|| crate::text::regex(r"\{\{\s*([\w-]+)(?:\.(\w+))?\s*\}\}"));
        let (mut filled, mut done) = (String::new(), 0);
        for found in PLACEHOLDER.captures_iter(text) {
            let (whole, name) = (found.get(0).expect("it has matched"), &found[1]);
            let defined = self.defined.get(name);
            let is_own = YIELDING.contains(&name) && defined.is_some_and(|own| own.location.shares_file_with(location));
            let value = match (self.get(name).filter(|_| !is_own), defined) {
                (Some(value), _) => value.to_owned(),
                // More than Linux takes as one argument of a program.
                (_, None) if name == "much" => format!("{}\n", "filling ".repeat(100)).repeat(170),
                (_, None) if name == "filling" => "filling ".repeat(1500),
                (_, Some(_)) if depth == DEEPEST_VALUE => {
                    return Err(location.error(&format!("`{name}` is made of itself")));
                }
                (_, Some(defined)) => self.fill_at_depth(defined, depth + 1)?,
                _ => {
                    let names = self.given.keys().copied().chain(self.defined.keys().map(String::as_str));
                    return Err(
                        location.error(&format!("this goal has no value `{name}`{}", text::suggestion(name, names)))
                    );
                }
            };
            filled += &text[done..whole.start()];
            filled += &match found.get(2).map(|form| form.as_str()) {
                None => word(&value),
                Some("raw") => value,
                Some("json") => serde_json::Value::from(value).to_string(),
                Some("first") => value.split(' ').next().unwrap_or_default().to_owned(),
                Some("rest") => value.split_once(' ').unwrap_or_default().1.to_owned(),
                Some("located") => self.located(&value),
                Some("double") => {
                    let escaped = ["\\", "$", "`", "\""]
                        .iter()
                        .fold(value, |value, sign| value.replace(sign, &format!("\\{sign}")));
                    escaped.strip_prefix("~/").map_or(format!("\"{escaped}\""), |rest| format!("\"$HOME/{rest}\""))
                }
                Some(other) => {
                    return Err(location.error(&format!(
                        "`.{other}` is none of `.raw`, `.json`, `.double`, `.first`, `.rest` and `.located`"
                    )));
                }
            };
            done = whole.end();
        }
        Ok(filled + &text[done..])
    }

    /// A command with the full path of its program.
    fn located(&self, command: &str) -> String {
        let program = command.split(' ').next().unwrap_or_default();
        let path = match program {
            _ if program.contains('/') => self.site.absolute(program),
            _ if self.get("program") == Some(program) => Path::new(SESSION_ROOT).join(STAND_INS).join(program),
            _ => System::get().program(program).unwrap_or(program.into()),
        };
        word(&path.to_string_lossy()) + &command[program.len()..]
    }
}

/// One word of a shell command, in which a leading `~/` still stands for the home.
fn word(value: &str) -> String {
    match value.strip_prefix("~/") {
        Some("") => value.to_owned(),
        Some(rest) => format!("~/{}", text::quote(rest)),
        None => text::quote(value),
    }
}
