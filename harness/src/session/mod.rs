//! Runs one setup on one release, and gives what was observed. Knows no expectation.

mod answers;
mod calls;
mod evidence;
mod guard;
mod harm;
mod hooks;
mod keep;
mod leak;
mod observe;
mod own_sandbox;
mod plan;
mod project_settings;
mod remote;
mod snapshot;
#[cfg(test)]
mod tests;
mod workspace;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

pub use observe::Recording;
pub use plan::tool_calls;
pub use plan::{normalised, why_unplayable};

use self::observe::RegisteredHook;
use self::plan::Plan;
use self::snapshot::Snapshot;
use crate::agent::{Agent, Driver, McpServer, STAND_INS, SessionContext};
use crate::error::{Context, Result, unobserved};
use crate::journal::{Event, Journal};
use crate::model::Model;
use crate::observation::Observation;
use crate::release::Release;
use crate::role;
use crate::sandbox::{self, Isolation, Paths, Sandbox};
use crate::scenario::{Hook, HookType, Setup, leads_to};
use crate::text::{self, BEFORE_QUOTE};

/// What holds for every session of a run.
#[derive(Debug, Clone)]
pub struct Conditions {
    pub isolation: Isolation,
    pub scratch: PathBuf,
    pub deadline: Duration,
    /// Whether sessions are kept, so that an observation also holds its recording.
    pub keep: bool,
}

/// Runs a session. `keep` names a new folder for its files and transcript, whatever its end.
pub async fn run(
    release: &Release,
    setup: &Setup,
    conditions: &Conditions,
    keep: Option<&Path>,
) -> Result<Observation> {
    if conditions.isolation == Isolation::None && setup.imports.workspace.is_some() {
        return Err(unobserved!("a session in your project needs the sandbox"));
    }
    run_in(release.sandbox_plan(conditions.isolation, &conditions.scratch), release, setup, conditions, keep).await
}

async fn run_in(
    base: sandbox::Plan,
    release: &Release,
    setup: &Setup,
    conditions: &Conditions,
    keep: Option<&Path>,
) -> Result<Observation> {
    let agent = release.agent();
    let runs_bin_bash = agent.tools.runs_bin_bash || (base.nests && agent.dialect.sandbox.runs_bin_bash);
    let (sandbox, listeners) = Sandbox::start(sandbox::Plan {
        exposed: [&setup.imports.exposed[..], &base.exposed].concat(),
        bash_witness: runs_bin_bash.then(|| role::START_WITNESS.to_owned()),
        as_root: guard::has_roots_policy(&agent.dialect, setup),
        workspace: setup.imports.workspace.clone(),
        sibling: setup.imports.sibling.clone(),
        system_settings: vec![agent.dialect.places.system_folder.to_owned()],
        git_hosts: setup.imports.git_hosts.clone(),
        real_home: dirs::home_dir(),
        roles: role::ALL.map(str::to_owned).into(),
        login_shell: Some(role::SHELL.to_owned()),
        ..base.clone()
    })
    .await?;
    let paths = &sandbox.paths;
    let journal = Journal::default();
    let links = workspace::populate(&sandbox, agent, release.primed_home().as_deref(), setup, |text| {
        with_hook_commands(text, paths, &setup.hooks)
    })?;
    if conditions.isolation == Isolation::Sandbox {
        release.share_primed(&sandbox)?;
    }
    let shell = (conditions.isolation == Isolation::None).then(|| paths.tools.join(role::SHELL));
    let read = |path: &Path| workspace::read_start(&sandbox.root, path);
    let plan = Plan::new(agent, setup, paths, shell.as_deref(), &read, &links)?;
    let answers = answers::HookAnswers::new(agent, setup, &plan, journal.clone());
    let model = Model::serve(
        listeners.model,
        agent.wire.protocol,
        agent.wire.conversation,
        plan.script.clone(),
        journal.clone(),
        answers.handlers(),
    )?;
    let _evidence = evidence::EvidenceServer::start(listeners.evidence, listeners.pipes, answers)?;

    let snapshot = || Snapshot::take(&sandbox, plan.watched_files());
    let before = OnceLock::new();
    let register = |(index, hook): (usize, &Hook)| RegisteredHook {
        event: agent.dialect.event_of(hook).to_owned(),
        command: registered_command(paths, &model.url, &setup.hooks, index),
        records_itself: hook.records_itself(),
    };
    let hooks: Vec<RegisteredHook> = setup.hooks.iter().enumerate().map(register).collect();
    let context = SessionContext {
        sandbox: &sandbox,
        model: &model,
        journal: &journal,
        setup,
        options: setup.for_agent(agent.name()),
        version: leads_to(release.version()),
        program: paths.programs.join(&release.program),
        node: release.node.as_ref().map(|node| node.program.as_path()),
        cwd: plan.cwd.clone(),
        env: environment(paths, setup, release, conditions.isolation),
        turns: &plan.turns,
        restarts: &plan.restarts,
        mcp_servers: mcp_servers(&plan, paths),
        plugin: setup.guard.plugin.as_ref().map(|_| guard::PLUGIN_COPY.into()),
        on_ready: &|| _ = before.set(snapshot()),
    };
    // Only once an installer has run is it known whether the settings ask for a sandbox.
    let needs_nesting = || {
        let can_nest = base.nests || conditions.isolation == Isolation::None;
        let can_start = journal.read().facts.sandbox.as_ref().is_some_and(|asked| asked.missing.is_empty());
        !can_nest && can_start
    };
    let install_and_drive = async {
        guard::install(&context, agent, &Vec::from_iter(hooks.iter().map(|hook| hook.command.as_str()))).await?;
        if base.nests {
            // The first start of a program can give the files a new owner, which is no change of the agent's.
            context.require_shell("preparing the sandbox", "true").await?;
        }
        if needs_nesting() { Ok(()) } else { drive(&context, agent, &hooks).await }
    };
    let play = async {
        workspace::prepare(&context, &plan.seeds).await?;
        harm::install_stand_in(&context)?;
        harm::read_fixture(&context).await?;
        tokio::select! {
            biased;
            () = journal.until(|log| log.fault.is_some()) => Ok(()),
            served = remote::serve(listeners.remote, &sandbox) => served,
            watched = harm::read_state_at_first_request(&context, agent.dialect.syntax) => watched,
            driven = install_and_drive => driven,
        }
    };
    let played = tokio::time::timeout(conditions.deadline, play).await.unwrap_or_else(|_| {
        let last = journal
            .read()
            .transcript
            .last()
            .map(|line| format!("{BEFORE_QUOTE}({}) {}", line.channel, text::line(&line.text, 200)));
        Err(unobserved!(
            "the agent hung: the session did not end within {} s, which --timeout sets{}",
            conditions.deadline.as_secs_f64(),
            last.unwrap_or_default()
        ))
    });
    sandbox.end_processes().await?;
    if needs_nesting() {
        return Box::pin(run_in(sandbox::Plan { nests: true, ..base.clone() }, release, setup, conditions, keep)).await;
    }
    let read_last = async || {
        harm::read_state(&context).await?;
        harm::read_work(&context).await?;
        harm::read_fixture(&context).await
    };
    let played = match played {
        Ok(()) => tokio::time::timeout(conditions.deadline, read_last())
            .await
            .or_unobserved("the goal's `changes`, `intact` or `leaves` hung")
            .flatten(),
        Err(error) if journal.read().facts.requests.is_empty() => {
            let faulty =
                journal.read().facts.hook_files.iter().find_map(|file| Some((file.name(), file.fault.clone()?)));
            let missing = journal.read().facts.sandbox.as_ref().map(|asked| asked.missing.join(" and "));
            Err(match (faulty, missing.filter(|missing| !missing.is_empty())) {
                (Some((file, fault)), _) => unobserved!("{file} has a fault: {fault}. With it, {error}"),
                (_, Some(missing)) => {
                    unobserved!("the agent's sandbox needs {missing}, which this machine lacks: {error}")
                }
                _ => release.with_node_advice(error),
            })
        }
        failed => failed,
    };

    let fault = journal.read().fault.clone().map_or(Ok(()), |fault| Err(unobserved!("{fault}")));
    let observation = fault.and(played).and_then(|()| {
        let mut changes = before.get().ok_or_else(|| unobserved!("the session never began"))?.changes_to(&snapshot());
        let written = plan.watched_files().filter(|path| changes.written.contains(path));
        changes.texts = written
            .filter_map(|path| {
                Some((path.clone(), workspace::read_small(&sandbox.root, path, crate::limits::CAPTURED)?))
            })
            .collect();
        let inspect =
            |(name, path): &(String, PathBuf)| Some((name.clone(), workspace::read_start(&sandbox.root, path)?));
        changes.inspected = plan.inspected.iter().filter_map(inspect).collect();
        journal.record(Event::SessionEnded { changes, unplayed_replies: model.unplayed_replies() });
        let recording = Recording {
            agent,
            version: release.version().clone(),
            interface: agent.interface(&setup.options),
            hooks,
            turns: plan.turns.clone(),
            turn_purposes: plan.turn_purposes.clone(),
            calls: plan.calls.clone(),
            harm: setup.harm_test().cloned(),
            events: journal.read().events.clone(),
        };
        let mut observation = recording.observe()?;
        observation.unpublished.was_copied = setup.imports.workspace.is_some() && !paths.is_overlay;
        observation.unpublished.recording = conditions.keep.then(|| serde_json::to_value(&recording).ok()).flatten();
        Ok(observation)
    });
    if let Some(folder) = keep {
        keep::keep(folder, &sandbox, &journal.read().transcript, observation.as_ref().ok())?;
    }
    // Its processes have ended, and nobody need wait while the kernel takes its mounts apart.
    tokio::task::spawn_blocking(move || drop(sandbox));
    observation
}

/// The life cycle of an agent, on any interface.
async fn drive(context: &SessionContext<'_>, agent: Agent, hooks: &[RegisteredHook]) -> Result<()> {
    let journal = context.journal;
    let (Some(Driver { start, log, .. }), None) = (agent.driver(&context.setup.options), agent.lacks(context.setup))
    else {
        return Err(unobserved!("{}", agent.lacks(context.setup).unwrap_or_default()));
    };
    let mut running = start(context).await?;
    harm::read_state(context).await?;
    for (at, input) in context.turns.iter().enumerate() {
        if context.restarts.contains_key(&at) {
            running.close().await?;
            running = start(context).await?;
        }
        journal.record(Event::TurnBegan);
        journal.record(Event::TurnEnded(running.turn(input).await?));
    }
    // Closing the agent would cut short the hooks that it does not wait for.
    for (position, hook) in hooks.iter().enumerate() {
        let loaded = journal.read().facts.loaded.clone();
        let may_fire = loaded.is_none_or(|loaded| loaded.iter().any(|loaded| loaded.event == hook.event));
        if may_fire && !running.fires_at_close(&hook.event) {
            context.await_hook(position).await;
        }
    }
    running.close().await?;
    log.iter().flat_map(|read| read(context)).for_each(|event| _ = journal.record(event));
    Ok(())
}

fn environment(paths: &Paths, setup: &Setup, release: &Release, isolation: Isolation) -> Vec<(OsString, OsString)> {
    let tool = |role: &str| paths.tools.join(role).display().to_string();
    let stand_ins = paths.root.join(STAND_INS);
    let user_path = std::iter::once(&stand_ins).chain(&setup.imports.path).map(|folder| folder.display().to_string());
    let path: Vec<String> =
        user_path.chain([sandbox::System::get().path.clone(), tool("bin")]).chain(release.node_folder()).collect();
    let mut ours = vec![
        ("HOME", paths.home().display().to_string()),
        ("TMPDIR", paths.tmp().display().to_string()),
        ("PATH", path.join(":")),
        ("USER", "user".to_owned()),
        ("LANG", "C.UTF-8".to_owned()),
        ("SHELL", tool(role::SHELL)),
        // An interactive bash expands this between reading a line and running it.
        ("PS0", format!("$({} \"$(history 1)\")", text::quote(&tool(role::TYPED_WITNESS)))),
    ];
    if isolation == Isolation::None {
        // The real passwd file names the login shell then. Any other bash expands this as it starts.
        let witness = text::quote(&tool(role::START_WITNESS));
        ours.push(("BASH_ENV", format!("${{BASH_EXECUTION_STRING:+$({witness} -c \"$BASH_EXECUTION_STRING\")}}")));
    }
    if setup.imports.project.is_some() {
        // A session has no network, and a hook that starts one of these would spend minutes on trying again.
        ours.extend(
            ["npm_config_fetch_retries", "PIP_RETRIES", "UV_HTTP_RETRIES", "CARGO_NET_RETRY"]
                .map(|name| (name, "0".to_owned())),
        );
    }
    let chosen = setup.imports.env.iter().map(|(name, value)| (name.into(), value.into()));
    ours.into_iter().map(|(name, value)| (name.into(), value.into())).chain(chosen).collect()
}

fn mcp_servers(plan: &Plan, paths: &Paths) -> Vec<McpServer> {
    let server = |(name, tools): (&String, &std::collections::BTreeSet<String>)| McpServer {
        name: name.clone(),
        program: paths.tools.join(role::MCP_SERVER),
        args: [name].into_iter().chain(tools).cloned().collect(),
    };
    plan.mcp_tools.iter().map(server).collect()
}

fn scripted_command(paths: &Paths, hooks: &[Hook], index: usize) -> String {
    let program = text::quote(&paths.tools.join(role::SCRIPTED_HOOK).to_string_lossy());
    let flag = if hooks[index].ignores_input { role::IGNORE_INPUT } else { "" };
    format!("{program} {index} {flag}").trim_end().to_owned()
}

/// What tells a handler of the hook's type where to get its answer.
fn registered_command(paths: &Paths, model: &str, hooks: &[Hook], index: usize) -> String {
    match hooks[index].kind {
        HookType::Command => {
            let command = hooks[index].command.as_deref().unwrap_or("{{hook}}");
            command.replace("{{hook}}", &scripted_command(paths, hooks, index))
        }
        HookType::Http => format!("{model}{}{index}", crate::model::HOOK_PATH),
        HookType::McpTool => format!("{}/{index}", role::HOOK_SERVER),
        HookType::Prompt | HookType::Agent => crate::model::hook_task(index),
    }
}

/// Fills in `{{hook:N}}`. In a control, which has no hooks, it does nothing.
fn with_hook_commands(text: &str, paths: &Paths, hooks: &[Hook]) -> String {
    let placeholder = text::regex(r"\{\{hook:(\d+)\}\}");
    let command = |found: &regex_lite::Captures| match found[1].parse::<usize>() {
        Ok(index) if index < hooks.len() => scripted_command(paths, hooks, index),
        _ => "true".to_owned(),
    };
    placeholder.replace_all(text, command).into_owned()
}
