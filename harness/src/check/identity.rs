//! Says which guard a check proved, so that a report cannot be taken for another's.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use data_encoding::HEXLOWER;
use sha2::{Digest, Sha256};

use super::exposure::could_be_a_script;
use super::guard::{commands_of, project_settings};
use super::sources;
use crate::agent::Agent;
use crate::claim::GuardIdentity;
use crate::project::GuardConfig;
use crate::scenario::Setup;
use crate::{limits, shell_words, stored};

/// A guard is known by its registration, its variables, its fixture and the files that it names.
pub fn of(config: &GuardConfig, setup: &Setup, agent: Agent, folder: &Path) -> GuardIdentity {
    let commands = Vec::from_iter(commands_of(setup, agent, folder).into_iter().map(|command| command.text));
    let registration = (
        &setup.hooks,
        &setup.guard.settings,
        &setup.imports.env,
        &commands,
        &config.fixture,
        &config.expose,
        project_settings(setup, agent, folder),
    );
    let read = |path: PathBuf| stored::read_bytes(&path, limits::INPUT_FILE).ok().map(|bytes| (path, bytes));
    let mut scripts = Vec::new();
    let exposed = config.expose.iter().map(|path| path.display().to_string());
    for word in commands.iter().flat_map(|command| shell_words::words(command)).chain(exposed) {
        let path = shell_words::in_project(&word).unwrap_or_else(|| shell_words::expand_home(Path::new(&word)));
        let paths = [folder].into_iter().chain(setup.guard.plugin.as_deref()).map(|base| base.join(&path));
        scripts.extend(paths.filter(|path| could_be_a_script(path)).filter_map(read));
    }
    let mut digest = Sha256::new_with_prefix(serde_json::json!(registration).to_string());
    scripts.iter().for_each(|(_, bytes)| digest.update(bytes));

    let installed = setup.guard.settings.iter().map(|file| file.source.clone());
    let plugin = setup.guard.plugin.iter().map(|plugin| plugin.join(agent.dialect.plugin_hooks));
    let settings = sources::settings_in_place(setup, folder, agent).into_iter().chain(installed).chain(plugin);
    let hash = |(path, bytes): (PathBuf, Vec<u8>)| {
        (path.strip_prefix(folder).unwrap_or(&path).display().to_string(), HEXLOWER.encode(&Sha256::digest(bytes)))
    };
    let files: BTreeMap<String, String> = settings.filter_map(read).chain(scripts).map(hash).collect();
    let mut given: Vec<String> = config.hook.iter().chain(&config.setup).cloned().collect();
    setup.imports.secrets.iter().for_each(|secrets| secrets.mask(&mut given));
    GuardIdentity {
        id: HEXLOWER.encode(&digest.finalize()[..6]),
        agent: agent.name().to_owned(),
        commands: given,
        files,
    }
}
