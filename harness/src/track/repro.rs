//! Writes a folder that shows one result, and replays it anywhere.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::Path;

use super::answers;
use super::portable::{self, Audience};
use crate::claim::{Claim, Role};
use crate::error::{Context, Result, unobserved, usage};
use crate::judge::Status;
use crate::observation::{HookRun, HookStatus, Observation};
use crate::privacy::{Public, SHORTEST_VALUE};
use crate::project::{CONFIG_FILE, Project};
use crate::release::{self, Release, ReleaseId};
use crate::report::{Entry, markdown, terminal};
use crate::runner::Runner;
use crate::sandbox::SESSION_ROOT;
use crate::scenario::Scenario;
use crate::suite::Decided;
use crate::{check, format, stored, text};

const SCENARIO_FILE: &str = "scenario.toml";
const RECORDS: [&str; 2] = ["transcript.jsonl", "observation.json"];

/// Text by relative path.
type Files = BTreeMap<String, String>;

/// Refuses a place that holds something already.
pub fn require_free(out: &Path) -> Result<()> {
    let is_empty = std::fs::read_dir(out).is_ok_and(|mut entries| entries.next().is_none());
    if out.exists() && !is_empty {
        return Err(usage!("{} exists already; name a new or empty folder", out.display()));
    }
    Ok(())
}

/// Runs the scenario and writes the folder, whatever the result, provided that the folder replays it.
pub async fn repro(
    project: &Project,
    runner: &mut Runner,
    id: &ReleaseId,
    claim: &Claim,
    out: &Path,
) -> Result<Public<Entry>> {
    let (scenario, privacy) = (&*claim.scenario(), &claim.base().imports.privacy);
    if !scenario.runs_on(id.agent, &id.version) {
        let reason = runner.entry(claim, id).await.reason.clone().unwrap_or_default();
        return Err(unobserved!("`{}` does not run on {id}: {reason}", *claim.public_name()));
    }
    let mut alone = portable::alone(scenario, id.agent, Audience::Strangers)?;
    runner.require_sandbox().await?;
    let release = runner.store.get(id).await?;
    let has_answers = answers::are_needed(&scenario.setup);
    if has_answers {
        answers::put_into(&mut alone.setup, &scenario.setup, runner, &release).await?;
    }
    let mut files = Files::from([
        (SCENARIO_FILE.to_owned(), portable::text(&alone)?),
        // With a project file of its own, the replay does not use one from a folder above.
        (
            CONFIG_FILE.to_owned(),
            format!("format = {}\nbuiltin = false\nscenarios = [\"{SCENARIO_FILE}\"]\n", format::PROJECT),
        ),
    ]);
    let user_keeps = std::mem::replace(&mut runner.conditions.keep, true);
    let Decided { mut entry, controls, .. } = runner.decide(claim, &release).await;
    if privacy.is_on() {
        // A transcript holds all that the calls printed, so such a bundle has only the public observation.
        files.extend(entry.observation.iter().map(|seen| (RECORDS[1].to_owned(), stored::pretty(seen))));
    } else {
        if let Some(kept) = &entry.kept {
            files.extend(read(kept, RECORDS, ""));
            files.extend(read(kept, id.agent.dialect.settings_paths.iter().map(|(_, path)| *path), "settings/"));
        }
        files.extend(records_of_controls(runner, &release, claim, &controls).await?);
    }
    if !user_keeps && let Some(kept) = &entry.kept {
        _ = std::fs::remove_dir_all(kept);
        entry.amend(|entry| entry.kept = None);
    }
    runner.conditions.keep = user_keeps;
    files.insert("README.md".to_owned(), readme(scenario, id, &entry, &files, has_answers));

    let short = scenario.setup.imports.env.iter().filter(|(_, value)| (1..SHORTEST_VALUE).contains(&value.len()));
    let short = short
        .map(|(name, _)| format!("warning: the value of {name} is too short to be taken out of what the hook printed"));
    short.for_each(|warning| runner.progress().say(&warning));
    let paths = users_paths(project, claim, id);
    for text in files.values_mut() {
        // The values go first, since one that holds a path would no longer be found.
        let public = privacy.publish_file(text).to_string();
        *text = paths.iter().fold(public, |text, (path, stand_in)| text.replace(path, stand_in));
    }
    let (shown, replayed) = (ending(entry.observation.as_ref()), replay(runner, &release, &files).await?);
    if shown != replayed {
        let left_out = portable::left_out(scenario, Audience::Strangers);
        let hint = if left_out.is_empty() { String::new() } else { format!(". It leaves out {}", left_out.join("; ")) };
        return Err(unobserved!(
            "no bundle is written, since its replay ends otherwise. Here: {shown}. In the replay: {replayed}{hint}"
        ));
    }
    files.iter().try_for_each(|(name, text)| stored::write(&out.join(name), text))?;
    Ok(entry)
}

/// How the bundle ends for a stranger, in an empty folder.
async fn replay(runner: &Runner, release: &Release, files: &Files) -> Result<String> {
    let folder = tempfile::tempdir().or_unobserved("cannot make a temporary folder")?;
    [SCENARIO_FILE, CONFIG_FILE].iter().try_for_each(|name| stored::write(&folder.path().join(name), &files[*name]))?;
    let project = Project::around(folder.path())?;
    let claims = check::claims_of(&project, project.scenarios()?)?;
    Ok(ending(runner.observe(release, claims[0].base(), None).await.ok().as_ref()))
}

/// What became of each call and turn, and how the agent took each hook.
fn ending(seen: Option<&Observation>) -> String {
    let Some(seen) = seen else { return "the session cannot be observed".to_owned() };
    let calls = seen.calls.iter().map(|call| {
        format!("call {}{}", text::word(&call.outcome), if call.prompted { " after a prompt" } else { "" })
    });
    let turns = seen.turns.iter().map(|turn| format!("turn {}", text::word(&turn.ended)));
    let hook = |run: &HookRun| {
        // Some agents tell an exit code only in a message.
        let is_missing = run.exit == Some(127) || run.messages.iter().any(|message| message.ends_with(" 127"));
        let how = if run.stopped {
            "stopped it"
        } else if is_missing {
            "was not found"
        } else {
            "failed"
        };
        format!("{} {how}", run.event)
    };
    let hooks =
        BTreeSet::from_iter(seen.hooks.iter().filter(|run| run.stopped || run.status == HookStatus::Failed).map(hook));
    text::line(&Vec::from_iter(calls.chain(turns).chain(hooks)).join(", "), 2000)
}

/// Those of the files that the session left.
fn read<'a>(kept: &Path, paths: impl IntoIterator<Item = &'a str>, prefix: &str) -> Files {
    let read = |path: &str| {
        Some((format!("{prefix}{path}"), String::from_utf8_lossy(&std::fs::read(kept.join(path)).ok()?).into()))
    };
    paths.into_iter().filter_map(read).collect()
}

/// The records of the sessions that show what happens without the hook.
async fn records_of_controls(runner: &Runner, release: &Release, claim: &Claim, controls: &[Role]) -> Result<Files> {
    let mut setups: Vec<_> = controls.iter().map(|role| claim.setup(role, release.agent())).collect();
    setups.dedup();
    let mut files = Files::new();
    for (index, setup) in setups.iter().enumerate() {
        let kept = tempfile::tempdir().or_unobserved("cannot make a temporary folder")?;
        // A control that goes wrong still leaves its transcript.
        _ = runner.observe(release, setup, Some(kept.path())).await;
        files.extend(read(kept.path(), RECORDS, &format!("controls/{}/", index + 1)));
    }
    Ok(files)
}

/// The paths of the user's machine, the longest first, each with what stands in for it.
fn users_paths(project: &Project, claim: &Claim, id: &ReleaseId) -> Vec<(String, String)> {
    let scenario = &*claim.scenario();
    let imports = &scenario.setup.imports;
    let paths = (imports.exposed.iter().chain(&imports.path))
        .chain(imports.workspace.iter().map(|workspace| &workspace.folder))
        .chain([&scenario.setup.guard.plugin, &project.root, &id.local].into_iter().flatten())
        .cloned()
        .chain(imports.project.clone())
        .chain(std::env::current_dir().ok())
        // A scenario file takes nothing from the home, and may well name a path like it.
        .chain(dirs::home_dir().filter(|_| claim.case().is_some()))
        .filter(|path| path.is_absolute() && path.parent().is_some() && !path.starts_with("/usr"))
        // A short path such as `/work` is also a part of the session's own.
        .filter(|path| claim.case().is_some() || path.components().count() > 2 && !path.starts_with(SESSION_ROOT))
        .map(|path| {
            (path.display().to_string(), format!("/left-out/{}", if path.is_file() { "file" } else { "folder" }))
        });
    let mut private: Vec<(String, String)> = paths.collect();
    // In a transcript a text is JSON, and a hook's input is JSON within JSON.
    for _ in 0..2 {
        let escaped = |text: &str| serde_json::Value::from(text).to_string().get(1..).unwrap_or_default().to_owned();
        let spelt = private.iter().map(|(secret, stand_in)| {
            let mut escaped = escaped(secret);
            escaped.pop();
            (escaped, stand_in.clone())
        });
        private.extend(spelt.collect::<Vec<_>>());
    }
    private.sort_by(|a, b| b.0.len().cmp(&a.0.len()).then(a.cmp(b)));
    private.dedup();
    private
}

fn readme(scenario: &Scenario, id: &ReleaseId, entry: &Entry, files: &Files, has_answers: bool) -> String {
    // Markdown's escapes would hide a variable's value from the last look at the file, so the public entry is the source.
    let mut out = format!("# {} on {} {}\n\n", markdown::text(&entry.scenario), id.agent.title(), id.version);
    if !entry.about.is_empty() {
        _ = writeln!(out, "{}\n", markdown::text(&entry.about));
    }
    let result = match entry.status {
        Status::Pass if entry.fails_open => "the call ran, though the hook meant to stop or question it".to_owned(),
        Status::Pass => "as the scenario expects".to_owned(),
        _ => markdown::text(entry.reason.as_deref().unwrap_or_default()),
    };
    _ = writeln!(out, "Result: **{}**, {result}.\n\n## Expected\n", text::word(&entry.status));
    _ = writeln!(out, "- the hook means: `{}`", text::word(&scenario.means));
    let expect =
        scenario.setup.imports.privacy.publish_request(serde_json::json!(scenario.expect(id.agent, &id.version)));
    for (key, value) in
        expect.as_object().into_iter().flatten().filter(|(key, _)| !["agent", "since"].contains(&key.as_str()))
    {
        _ = writeln!(out, "- {}: {}", markdown::text(key), markdown::code(&text::word(value)));
    }
    out += "\n## Observed\n\n";
    for (label, value) in entry.observation.iter().flat_map(terminal::evidence) {
        _ = writeln!(out, "- {}: {}", markdown::text(&label), markdown::code(&value));
    }
    if entry.observation.is_none() {
        out += "The session could not be observed.\n";
    }
    _ = write!(
        out,
        "\n## Replay\n\nIn this folder, on Linux with `npm` and hookproof {}:\n\n\
         ```sh\nhookproof run --scenarios {SCENARIO_FILE} --agent {}@{}\n```\n\n\
         That installs the release and runs it offline against a scripted model. It needs no account. \
         This result is from {}{}.\n",
        env!("CARGO_PKG_VERSION"),
        id.agent,
        id.version,
        release::platform(id.agent),
        if id.local.is_some() { ", with a local build that may differ from the release" } else { "" },
    );
    out += "\n## Files\n\n";
    let answers = if has_answers { ", with what each hook answered in the place of its command" } else { "" };
    for (name, content) in [
        (SCENARIO_FILE, &*format!("the session{answers}")),
        (CONFIG_FILE, "keeps the replay from using a project above this folder"),
        (RECORDS[1], "what was observed"),
        (RECORDS[0], "the agent's command line and messages"),
        ("settings/", "the agent's settings as the session left them"),
        ("controls/", "the same steps without the hook"),
    ] {
        if files.keys().any(|file| file.starts_with(name)) {
            _ = writeln!(out, "- `{name}`: {content}");
        }
    }
    let left_out = portable::left_out(scenario, Audience::Strangers);
    if !left_out.is_empty() {
        out += "\n## Not included\n\nThe session also used these, which are the reporter's own. A replay without them ended in the same way.\n\n";
        left_out.iter().for_each(|what| _ = writeln!(out, "- {}", markdown::text(what)));
    }
    out
}
