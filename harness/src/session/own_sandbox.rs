//! Notes the sandbox that a session's settings ask the agent for, or takes it out of them.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::agent::{Dialect, SessionContext};
use crate::error::Result;
use crate::journal::Event;
use crate::observation::Override;
use crate::place::Place;

/// `files` are the settings with their texts, the lowest scope first.
pub fn arrange(context: &SessionContext, dialect: &Dialect, files: &mut [(PathBuf, String)]) -> Result<()> {
    let sandbox = &dialect.sandbox;
    let untried = if context.proves_a_guard() { sandbox.untried_keys } else { &[] };
    let removed = if context.setup.guard.without_sandbox { sandbox.keys } else { &[] };
    for (path, text) in files.iter_mut() {
        let Some((without, had)) = dialect.without_keys(path, text, &[untried, removed].concat()) else { continue };
        for key in had.into_iter().filter(|key| untried.contains(key)) {
            let file = Place::of(&path).to_string();
            context.journal.record(Event::SandboxLeftOut(Override { file, key: key.to_owned() }));
        }
        context.write(&path, &without)?;
        *text = without;
    }
    let of_scenario = (Path::new(""), Value::from(context.options.settings.clone()).to_string());
    let texts = files.iter().map(|(path, text)| (path.as_path(), text.clone()));
    if let Some(mut asked) = dialect.asked_sandbox(texts.chain([of_scenario])) {
        let missing = sandbox.needs.iter().filter(|program| context.real_program(program).is_none());
        asked.missing = missing.map(|program| (*program).to_owned()).collect();
        context.journal.record(Event::SandboxAsked(asked));
    }
    Ok(())
}
