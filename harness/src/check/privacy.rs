//! Keeps a user's private files out of what a check publishes. Private is what git ignores, or all without git.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::git;
use super::private_values::{self, LARGEST_FILE};
use crate::agent::Agent;
use crate::error::{Error, unobserved};
use crate::observation::{HookRun, Observation};
use crate::scenario::{Action, Imports, Output, Setup, Step};
use crate::secrets::{LEFT_OUT, MASK, Secrets};
use crate::{shell_words, stored};

const DECOY: &str =
    "# hookproof made this file up, in place of a private one.\nAPI_KEY=sk-decoy-4f9c1d7b2e6a8035c4d1\n";
const SOURCE_CODE: [&str; 9] = ["sh", "bash", "py", "js", "mjs", "cjs", "ts", "rb", "rs"];

/// The private files and folders that a session can read.
pub struct Private(Vec<PathBuf>);

impl Private {
    pub fn of(imports: &Imports) -> Self {
        let workspace = imports.workspace.iter();
        let checkouts = workspace.flat_map(|workspace| [Some(&*workspace.folder), workspace.main_checkout()]).flatten();
        let linked = imports.project.as_deref().filter(|_| !imports.linked.is_empty());
        let ignored =
            checkouts.chain(linked).flat_map(|folder| git::ignored(folder).unwrap_or(vec![folder.to_owned()]));
        let copied = imports.copied.iter().filter_map(|path| Some(imports.project.as_ref()?.join(path)));
        Private(ignored.chain(copied).collect())
    }

    fn holds(&self, file: &Path) -> bool {
        self.0.iter().any(|private| file.starts_with(private))
    }

    /// The values to mask: those in the private files, and those of the guard's variables.
    pub fn secrets(&self, imports: &Imports) -> Secrets {
        // A report may show a text line by line.
        let variables = imports.env.values().flat_map(|value| value.lines().chain([value.as_str()]));
        let in_files = private_values::find(&self.0);
        Secrets::new(variables.map(str::to_owned).chain(in_files))
    }

    /// A made-up text for each private file that a step names, by its path in the workspace.
    pub fn decoys(&self, setup: &Setup, step: &Step) -> BTreeMap<String, String> {
        let imports = &setup.imports;
        let in_workspace = |word: &String| {
            let top = &imports.workspace.as_ref()?.folder;
            let named = setup.options.start_in(top).join(shell_words::expand_home(Path::new(word)));
            let file = named.parent()?.canonicalize().ok()?.join(named.file_name()?);
            Some((file.strip_prefix(top).ok()?.to_owned(), file))
        };
        let linked = |word: &String| {
            let link = shell_words::in_project(word).filter(|path| imports.linked.contains(path))?;
            Some((link.clone(), imports.project.as_ref()?.join(link)))
        };
        named_paths(step)
            .iter()
            .filter_map(|word| linked(word).or_else(|| in_workspace(word)))
            .filter(|(_, file)| {
                file.is_file()
                    && (self.holds(file) || (file.is_symlink() && !git::is_public(file)))
                    && !is_part_of_a_guard(file)
            })
            .map(|(inside, _)| (inside.display().to_string(), DECOY.to_owned()))
            .collect()
    }

    /// What a claim about a session's output may show of it.
    pub fn output_of(&self, setup: &Setup, steps: &[Step], inspected: &BTreeSet<String>) -> Output {
        let prints_nothing = |step: &Step| match &step.action {
            Action::Write(_) | Action::Edit(_) | Action::Say(_) => true,
            Action::Prompt(text) => !text.contains(['@', '/']),
            _ => false,
        };
        let is_private = |name: &String| {
            let top = setup.imports.workspace.as_ref().map(|workspace| &workspace.folder);
            let start = top.or(setup.imports.project.as_ref()).map(|top| setup.options.start_in(top));
            let file = start.unwrap_or_default().join(shell_words::expand_home(Path::new(name)));
            file.canonicalize().is_ok_and(|real| self.holds(&real) || !git::is_public(&real))
        };
        let named: Vec<String> = steps.iter().flat_map(named_paths).collect();
        let is_quiet = steps.iter().all(prints_nothing) && !named.iter().chain(inspected).any(is_private);
        if is_quiet { Output::Shown } else { Output::Judged }
    }
}

/// Whether a bundle may hold this file of the user's.
pub fn may_publish(file: &Path, imports: &Imports) -> bool {
    imports.secrets.is_none() || git::is_public(file)
}

fn named_paths(step: &Step) -> Vec<String> {
    match &step.action {
        Action::Write(path) | Action::Edit(path) | Action::Read(path) => vec![path.clone()],
        Action::Shell(command) => shell_words::words(command),
        _ => Vec::new(),
    }
}

fn in_settings_folder(file: &Path) -> bool {
    super::sources::settings_folders().any(|(_, settings)| file.ancestors().any(|folder| folder.ends_with(settings)))
}

/// A decoy in such a file's place could break the very guard that is being proved.
pub fn is_part_of_a_guard(file: &Path) -> bool {
    is_source_code(file) || in_settings_folder(file)
}

pub fn is_source_code(file: &Path) -> bool {
    let starts_as_script = stored::read_bytes(file, LARGEST_FILE).is_ok_and(|bytes| bytes.starts_with(b"#!"));
    starts_as_script || file.extension().is_some_and(|extension| SOURCE_CODE.iter().any(|kind| extension == *kind))
}

/// Leaves out what calls printed, and whatever may repeat it in any encoding. A refusal stays.
pub fn hide_output(seen: &mut Observation, setup: &Setup, agent: Agent) {
    match setup.imports.output {
        Output::Shown => return,
        Output::Judged => seen.unpublished.unhidden = Some(Box::new(seen.clone())),
        Output::Dropped => {}
    }
    let dialect = &agent.dialect;
    let may_repeat_output = |run: &HookRun| !dialect.is_gate(&run.event);
    let hide = |text: &mut String| {
        if !text.trim().is_empty() {
            *text = LEFT_OUT.to_owned();
        }
    };
    let objected_late = seen.hooks.iter().any(|run| run.stopped && run.call.is_some() && may_repeat_output(run));
    for call in seen.calls.iter_mut().filter(|call| call.outcome.took_effect() || objected_late) {
        call.model_saw.iter_mut().for_each(hide);
    }
    for run in seen.hooks.iter_mut().filter(|run| may_repeat_output(run)) {
        // What a hook prints can come back as a notice.
        if run.stdout.iter().chain(&run.messages).any(|text| !text.is_empty()) {
            seen.notices.clear();
        }
        run.stdout.iter_mut().chain(&mut run.stderr).chain(&mut run.messages).for_each(hide);
        run.input = None;
    }
    // A notice that was read off the screen can be a line of a call's output.
    seen.notices.retain(|notice| !seen.screen.iter().any(|screen| screen.contains(notice)));
    seen.contents.values_mut().chain(&mut seen.screen).for_each(hide);
    let steps = serde_json::json!(setup.steps).to_string();
    seen.model_input.retain(|input| input.text == crate::scenario::DEFAULT_PROMPT || steps.contains(&input.text));
    // A call can put what it read into a file's name.
    let exists =
        |file: &str| setup.imports.workspace.as_ref().is_some_and(|workspace| workspace.folder.join(file).exists());
    for file in seen
        .files
        .iter_mut()
        .filter(|file| !exists(file) && !steps.contains(file.rsplit('/').next().unwrap_or_default()))
    {
        *file = MASK.to_owned();
    }
    seen.files.dedup();
}

/// An error without the agent's last words, which may be a call's output.
pub fn without_quote(error: Error) -> Error {
    error.to_string().split_once(crate::text::BEFORE_QUOTE).map_or(error.clone(), |(lead, _)| unobserved!("{lead}"))
}
