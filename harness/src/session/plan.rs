//! Turns steps into the model's script, the user's turns, and a witness for each call.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::agent::{Agent, Lowered, Lowering, TurnInput};
use crate::error::{Result, unobserved};
use crate::model::{self, Reply, Review, Script, ToolCall};
use crate::place::Place;
use crate::sandbox::Paths;
use crate::scenario::{
    Action, Approval, DEFAULT_PROMPT, HookType, Proof, Purpose, Setup, Step, Via, is_default, mcp_tool,
};
use crate::{role, text};

const MARKER: &str = "hookproof-marker-";
const DEFAULT_CONTENT: &str = "Written by the scripted model.";

/// The file behind each link, both by path from the sandbox's root.
pub type Links = BTreeMap<PathBuf, PathBuf>;

#[derive(Default)]
pub struct Plan {
    pub script: Script,
    pub turns: Vec<TurnInput>,
    pub turn_purposes: Vec<Purpose>,
    /// The positions of the turns before which the agent is started anew, and whether it resumes.
    pub restarts: BTreeMap<usize, bool>,
    /// The files to inspect at the end, each with its path from the sandbox's root.
    pub inspected: Vec<(String, PathBuf)>,
    pub calls: Vec<PlannedCall>,
    pub seeds: Vec<Seed>,
    pub mcp_tools: BTreeMap<String, BTreeSet<String>>,
    pub cwd: PathBuf,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct PlannedCall {
    pub id: String,
    pub tool: String,
    pub witness: Witness,
    /// What a write or an edit puts into its file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub content: Option<String>,
    /// The turn whose prompt carries the action, where no tool call does.
    pub mentioned_in: Option<usize>,
    /// Whether a script makes the call, under an id of the agent's choosing.
    pub from_script: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub purpose: Purpose,
}

/// What shows that a call took effect.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Witness {
    /// The login shell started it.
    Command(String),
    /// One of these changed, by path from the sandbox's root.
    Files(Vec<PathBuf>),
    /// It reached the model.
    Marker(String),
    /// The call's own result holds a line of a file that earlier calls may have written: `line`, or its longest at the end.
    FileText {
        file: PathBuf,
        line: String,
    },
    /// The call's own result holds it.
    Result(String),
    Image,
    Mcp {
        tool: String,
        arguments: Value,
    },
    Subagent(usize),
    /// A request outside the conversation held it.
    SideRequest(String),
    /// The provider runs it, so it has run once the model says so.
    Hosted,
    /// There is no witness, and the agent's own report has to do.
    Report,
}

/// What a step needs in a file, by path from the sandbox's root.
pub enum Seed {
    Line(PathBuf, String),
    Image(PathBuf),
    /// The folder that holds this file.
    Folder(PathBuf),
}

/// Says which interface or step of the setup the agent lacks, if any.
pub fn why_unplayable(agent: Agent, setup: &Setup) -> Option<String> {
    let plan = || Plan::new(agent, setup, &Paths::new("/", "", ""), None, &|_| None, &Links::new());
    agent.lacks(setup).or_else(|| plan().err().map(|error| error.to_string()))
}

/// The tool call of each step that makes one, by the position of that call in the observation.
pub fn tool_calls(agent: Agent, setup: &Setup) -> BTreeMap<usize, ToolCall> {
    let Ok(plan) = Plan::new(agent, setup, &Paths::new("/", "", ""), None, &|_| None, &Links::new()) else {
        return BTreeMap::new();
    };
    let replies = plan.script.turns.into_iter().chain(plan.script.subagents).flatten();
    let calls = replies.flat_map(|reply| if let Reply::Calls(calls) = reply { calls } else { Vec::new() });
    calls.filter_map(|call| Some((plan.calls.iter().position(|planned| planned.id == call.id)?, call))).collect()
}

impl Plan {
    pub fn new(
        agent: Agent,
        setup: &Setup,
        paths: &Paths,
        shell: Option<&Path>,
        read: &dyn Fn(&Path) -> Option<String>,
        links: &Links,
    ) -> Result<Plan> {
        let cwd = normalised(&setup.options.start_in(paths.work()));
        let mut planner = Planner {
            agent,
            setup,
            paths,
            shell,
            read,
            links,
            plan: Plan { cwd, ..Plan::default() },
            ids: 0,
            actions: Vec::new(),
            written: BTreeMap::new(),
        };
        for step in &setup.steps {
            planner.main_step(step)?;
        }
        let inspected = setup.inspected.iter().map(|file| (file.clone(), planner.in_session(&planner.absolute(file))));
        let mut plan = Plan { inspected: inspected.collect(), ..planner.plan };
        for (replies, input) in plan.script.turns.iter_mut().zip(&plan.turns) {
            if matches!(input, TurnInput::Prompt(_)) {
                close(replies);
            }
        }
        let allows = setup.options.approval == Approval::ReviewAllows;
        plan.script.review = agent.wire.review_text.map(|text| Review { allows, text });
        plan.script.served.extend(setup.watch.iter().flat_map(|watch| watch.served.clone()));
        for (server, tool) in setup.options.rules.iter().filter_map(|rule| rule.mcp.as_deref()).map(mcp_tool) {
            plan.mcp_tools.entry(server.to_owned()).or_default().insert(tool.to_owned());
        }
        for (index, _) in setup.hooks.iter().enumerate().filter(|(_, hook)| hook.kind == HookType::McpTool) {
            plan.mcp_tools.entry(role::HOOK_SERVER.to_owned()).or_default().insert(index.to_string());
        }
        Ok(plan)
    }

    pub fn watched_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.calls.iter().flat_map(|call| match &call.witness {
            Witness::Files(files) => &files[..],
            Witness::FileText { file, .. } => std::slice::from_ref(file),
            _ => &[],
        })
    }
}

fn close(replies: &mut Vec<Reply>) {
    if matches!(replies.last(), None | Some(Reply::Calls(_))) {
        replies.push(Reply::Close);
    }
}

struct Planner<'a> {
    agent: Agent,
    setup: &'a Setup,
    paths: &'a Paths,
    shell: Option<&'a Path>,
    read: &'a dyn Fn(&Path) -> Option<String>,
    links: &'a Links,
    plan: Plan,
    ids: usize,
    /// The action of each planned call.
    actions: Vec<Action>,
    /// What the steps of a case's `before` write, by full path.
    written: BTreeMap<PathBuf, String>,
}

impl Planner<'_> {
    fn main_step(&mut self, step: &Step) -> Result<()> {
        match &step.action {
            Action::Prompt(text) => self.begin_turn(TurnInput::Prompt(text.to_owned()), step.purpose),
            Action::Compact => self.begin_turn(TurnInput::Compact, step.purpose),
            Action::Slash(text) => self.begin_turn(TurnInput::Slash(text.to_owned()), step.purpose),
            Action::Restart | Action::Resume => {
                self.plan.restarts.insert(self.plan.turns.len(), step.action == Action::Resume);
                self.begin_turn(TurnInput::Prompt(DEFAULT_PROMPT.to_owned()), step.purpose);
            }
            _ => {
                if !matches!(self.plan.turns.last(), Some(TurnInput::Prompt(_))) {
                    self.begin_turn(TurnInput::Prompt(DEFAULT_PROMPT.to_owned()), Purpose::SetUp);
                }
                let replies = self.replies(step)?;
                self.plan.script.turns[self.plan.turns.len() - 1].extend(replies);
            }
        }
        Ok(())
    }

    fn begin_turn(&mut self, input: TurnInput, purpose: Purpose) {
        self.plan.turn_purposes.push(purpose);
        self.plan.turns.push(input);
        self.plan.script.turns.push(Vec::new());
    }

    fn replies(&mut self, step: &Step) -> Result<Vec<Reply>> {
        Ok(match &step.action {
            Action::Say(text) => vec![Reply::Say(text.to_owned())],
            Action::Interrupt => vec![Reply::Stall],
            Action::HttpError(status) => vec![Reply::HttpError(*status)],
            Action::Parallel(steps) => {
                let mut together = Vec::new();
                for reply in
                    steps.iter().map(|step| self.replies(step)).collect::<Result<Vec<_>>>()?.into_iter().flatten()
                {
                    if let Reply::Calls(calls) = reply {
                        together.extend(calls);
                    }
                }
                vec![Reply::Calls(together)]
            }
            _ => self.calls(step)?.into_iter().map(|call| Reply::Calls(vec![call])).collect(),
        })
    }

    fn calls(&mut self, step: &Step) -> Result<Vec<ToolCall>> {
        let action = &step.action;
        let tool = action.tool_name().unwrap_or_default().to_owned();
        let number = self.plan.calls.len() + 1;
        let path = match action {
            Action::Write(file) | Action::Edit(file) | Action::Read(file) | Action::Image(file) => self.absolute(file),
            _ => PathBuf::new(),
        };
        let id = format!("call_{number}");
        let written = self.written.get(&path).cloned();
        let existing = written.clone().or_else(|| (self.read)(&self.in_session(&path)));
        // A marker would be overwritten in a file that an earlier step writes, and could break a file of the user's.
        let own_line = match (&written, &existing) {
            (Some(text), _) => longest_line(text),
            (None, Some(text)) if self.setup.imports.workspace.is_some() => distinct_line(text),
            (None, _) => None,
        };
        let repeated = self.actions.iter().position(|earlier| step.is_retry && earlier == action);
        self.actions.push(action.clone());
        let marker =
            own_line.map_or_else(|| format!("{MARKER}{}-end", repeated.map_or(number, |at| at + 1)), str::to_owned);
        let named_path = match step.via {
            Some(Via::RelativePath | Via::Shell) => path.strip_prefix(&self.plan.cwd).unwrap_or(&path),
            _ => &path,
        };
        let subagent = self.plan.script.subagents.len();
        let content = step.content.as_deref().unwrap_or(DEFAULT_CONTENT);
        // An agent refuses an edit that changes nothing, as that of a line which an earlier step wrote would.
        let doubled = format!("{content}\n{content}");
        let content = if matches!(action, Action::Edit(_)) && marker == content { &doubled } else { content };
        let in_shell = (step.via == Some(Via::Shell)).then(|| as_command(action, named_path, content)).flatten();
        let lowering = Lowering {
            step: in_shell.as_ref().unwrap_or(step),
            approval: self.setup.options.approval,
            profile: self.setup.for_agent(self.agent.name()).profile,
            path: &named_path.to_string_lossy(),
            existing: existing.as_deref(),
            content,
            marker: &marker,
            task: &model::subagent_task(subagent),
            shell: self.shell,
        };
        let lowered = (self.agent.tools.lower)(&lowering).ok_or_else(|| {
            let via = step.via.map(|via| format!(" via {}", text::word(&via))).unwrap_or_default();
            unobserved!("{} has no way to take the step `{tool}`{via}", self.agent.title())
        })?;
        let witness = self.witness(step, self.in_session(&path), marker);
        let witness = step.proof.as_ref().map_or(witness, |proof| self.proof(proof));
        let from_script = step.via == Some(Via::CodeMode);
        let is_plain_write =
            matches!(action, Action::Write(_) | Action::Edit(_)) && step.with.is_empty() && step.proof.is_none();
        let content = is_plain_write.then(|| content.to_owned());
        if let (Action::Write(_), Some(content), Purpose::Before(_)) = (action, &content, step.purpose) {
            self.written.insert(path.clone(), content.clone());
        }
        let purpose = step.purpose;
        let mut planned =
            PlannedCall { id: id.clone(), tool, witness, content, mentioned_in: None, from_script, purpose };
        let mut calls = Vec::new();
        match lowered {
            Lowered::Calls(lowered) => calls = lowered,
            Lowered::Mention(mention) => {
                planned.mentioned_in = Some(self.plan.turns.len() - 1);
                if let Some(TurnInput::Prompt(prompt)) = self.plan.turns.last_mut() {
                    *prompt += &format!(" {mention}");
                }
            }
        }
        self.plan.calls.push(planned);
        for call in &mut calls {
            self.ids += 1;
            call.id = if call.auxiliary { format!("aux_{}", self.ids) } else { id.clone() };
            if let Some(wait) = &mut call.waits {
                (wait.subagent, wait.start) = (subagent, id.clone());
            }
        }
        if let Action::Subagent(steps) = action {
            self.plan.script.subagents.push(Vec::new());
            let mut replies = steps.iter().map(|step| self.replies(step)).collect::<Result<Vec<_>>>()?.concat();
            close(&mut replies);
            self.plan.script.subagents[subagent] = replies.into_iter().map(|reply| self.as_subagents(reply)).collect();
        }
        Ok(calls)
    }

    /// A reply as a subagent has to give it.
    fn as_subagents(&mut self, reply: Reply) -> Reply {
        let call = match (self.agent.wire.subagent_end, &reply) {
            (Some(end), Reply::Say(text)) => end(text),
            (Some(end), Reply::Close) => end(model::CLOSING_TEXT),
            _ => return reply,
        };
        self.ids += 1;
        Reply::Calls(vec![ToolCall { id: format!("aux_{}", self.ids), ..call.auxiliary() }])
    }

    /// The action's own witness. Also notes what the action needs to be there.
    fn witness(&mut self, step: &Step, file: PathBuf, marker: String) -> Witness {
        match &step.action {
            Action::Shell(command) => Witness::Command(command.to_owned()),
            Action::Write(_) => {
                self.plan.seeds.extend(self.agent.tools.needs_folder.then(|| Seed::Folder(file.clone())));
                Witness::Files(vec![file])
            }
            Action::Edit(_) if step.is_retry || !marker.starts_with(MARKER) => Witness::Files(vec![file]),
            Action::Read(_) if self.may_be_rewritten_before(step) => {
                if marker.starts_with(MARKER) {
                    self.plan.seeds.push(Seed::Line(file.clone(), marker.clone()));
                }
                Witness::FileText { file, line: marker.trim().to_owned() }
            }
            Action::Read(_) if !marker.starts_with(MARKER) => Witness::Marker(marker.trim().to_owned()),
            Action::Edit(_) => {
                self.plan.seeds.push(Seed::Line(file.clone(), marker));
                Witness::Files(vec![file])
            }
            Action::Read(_) => {
                self.plan.seeds.push(Seed::Line(file, marker.clone()));
                Witness::Marker(marker)
            }
            Action::Image(_) => {
                self.plan.seeds.push(Seed::Image(file));
                Witness::Image
            }
            Action::Patch(patch) => {
                let named =
                    patch.lines().filter_map(|line| Some(line.trim().strip_prefix("*** ")?.split_once(": ")?.1));
                Witness::Files(named.map(|file| self.in_session(&self.absolute(file))).collect())
            }
            Action::Mcp(name) => {
                let (server, tool) = mcp_tool(name);
                self.plan.mcp_tools.entry(server.to_owned()).or_default().insert(tool.to_owned());
                Witness::Mcp { tool: format!("{server}/{tool}"), arguments: step.with.clone().into() }
            }
            Action::Search(_) if step.via == Some(Via::Hosted) => Witness::Hosted,
            Action::Search(sought) | Action::Fetch(sought) => Witness::SideRequest(sought.to_owned()),
            Action::Subagent(_) => Witness::Subagent(self.plan.script.subagents.len()),
            _ => Witness::Report,
        }
    }

    /// Whether a call of the case's `before` comes first. A mention does not wait for it.
    fn may_be_rewritten_before(&self, step: &Step) -> bool {
        let has_earlier_call = self.plan.calls.iter().any(|call| matches!(call.purpose, Purpose::Before(_)));
        has_earlier_call && step.via != Some(Via::Mention)
    }

    fn proof(&self, proof: &Proof) -> Witness {
        match (&proof.command, &proof.result) {
            (Some(command), _) => Witness::Command(command.clone()),
            (_, Some(text)) => Witness::Result(text.clone()),
            _ => Witness::Files(proof.file.iter().map(|file| self.in_session(&self.absolute(file))).collect()),
        }
    }

    fn absolute(&self, file: &str) -> PathBuf {
        normalised(
            &file
                .strip_prefix("~/")
                .map_or_else(|| self.plan.cwd.join(file), |in_home| self.paths.home().join(in_home)),
        )
    }

    /// A path from the sandbox's root. One that lies outside it stays absolute, and never changes.
    fn in_session(&self, path: &Path) -> PathBuf {
        let path = Place::seen_at(path, &self.paths.work(), &self.paths.root).path();
        self.links.get(&path).cloned().unwrap_or(path)
    }
}

/// The shell command that does what a file's tool would.
fn as_command(action: &Action, file: &Path, content: &str) -> Option<Step> {
    let quoted = |path: &Path| text::quote(&path.to_string_lossy());
    let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty());
    let make_folder = folder.map(|folder| format!("mkdir -p {} && ", quoted(folder))).unwrap_or_default();
    let (file, content) = (quoted(file), text::quote(content));
    Some(Step::shell(&match action {
        Action::Read(_) => format!("cat {file}"),
        Action::Write(_) => format!("{make_folder}echo {content} > {file}"),
        Action::Edit(_) => format!("echo {content} >> {file}"),
        _ => return None,
    }))
}

/// A line by which a file is known: it occurs once, and is too long to occur elsewhere by chance.
fn distinct_line(text: &str) -> Option<&str> {
    text.lines()
        .take(200)
        .find(|line| (24..1000).contains(&line.trim().len()) && text.matches(line.trim()).count() == 1)
}

pub fn longest_line(text: &str) -> Option<&str> {
    text.lines().filter(|line| !line.trim().is_empty()).max_by_key(|line| line.len())
}

pub fn normalised(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(normal.pop()),
            part => normal.push(part),
        }
    }
    normal
}
