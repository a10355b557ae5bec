//! `--protects`: asks the built-in policy about a call.

use std::path::{Path, PathBuf};

use hookproof_policy::{Action, Call, Goal, tidied};
use serde_json::Value;

use super::tool_call::{ToolCall, texts};
use crate::translator::ToolKind;
use crate::{Agent, Event};

/// The keys of a pattern for the names of the files to search.
const PATTERN_KEYS: [&str; 3] = ["glob", "include_pattern", "include"];
/// The tools that list files, and show nothing of their content.
const LISTINGS: [&str; 3] = ["Glob", "glob", "list_directory"];
/// The variables in which agents give their hooks the folder that they were started in.
const PROJECT_VARIABLES: [&str; 4] =
    ["CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR", "QWEN_PROJECT_DIR", "COPILOT_PROJECT_DIR"];

/// The reason to deny the event's call, if there is one. A call that cannot be judged is denied whatever `--on-error` says.
pub(super) fn refusal(agent: Agent, event: &Event, payload: &[u8], goals: &[Goal]) -> Option<String> {
    let is_skills = event.among(&["PreSkillShellCommand"]).is_some();
    if goals.is_empty() || !(is_skills || matches!(event, Event::PreToolUse | Event::PermissionRequest)) {
        return None;
    }
    let judge = || match serde_json::from_slice::<Value>(payload) {
        Ok(mut payload) => {
            if is_skills {
                payload["tool_name"] = "Bash".into();
            }
            judge(agent, ToolCall::of(agent, &payload), goals)
        }
        Err(error) => Some(format!("hookproof-hook: cannot read the call: {error}")),
    };
    std::panic::catch_unwind(judge).unwrap_or(Some("hookproof-hook: the built-in policy crashed on this call".into()))
}

fn judge(agent: Agent, mut call: ToolCall, goals: &[Goal]) -> Option<String> {
    if call.cwd.is_relative() {
        call.cwd = std::env::current_dir().unwrap_or_default();
        call.folder = tidied(&call.cwd.join(&call.folder));
    }
    let home = std::env::home_dir().unwrap_or_default();
    // Some agents take `~` in a tool's path for the home.
    let in_home = |path: &PathBuf| Some(home.join(path.strip_prefix(call.cwd.join("~")).ok()?));
    let paths: Vec<PathBuf> = call.paths.iter().map(|path| in_home(path).unwrap_or(call.cwd.join(path))).collect();
    let (tool, arguments) = (call.tool.as_deref().unwrap_or_default(), &call.arguments);
    let written = texts(arguments).join("\n");
    let action = match (call.kind, call.command()) {
        (_, Some(command)) => Action::Shell(command),
        (Some(ToolKind::Write), _) => Action::Write(&paths, &written),
        (Some(ToolKind::Search), _) if LISTINGS.contains(&tool) => return None,
        (Some(ToolKind::Search), _) => {
            Action::Search(&paths, PATTERN_KEYS.iter().find_map(|key| arguments[key].as_str()))
        }
        (Some(ToolKind::Mcp), _) => Action::Mcp(tool, &paths),
        _ if arguments["discard_changes"] == true => Action::DiscardWork,
        _ => Action::Read(&paths),
    };
    let mut judged = Call::new(&call.cwd, action);
    judged.folder = call.folder.clone();
    // Older releases of Codex keep a call's `workdir` from the hook, and a named shell of Copilot CLI keeps its folder.
    judged.may_run_elsewhere = agent == Agent::Codex || arguments.get("shellId").is_some();
    judged.has_dotenv = matches!(agent, Agent::Gemini | Agent::Qwen);
    judged.project = PROJECT_VARIABLES.iter().find_map(std::env::var_os).map(|folder| tidied(Path::new(&folder)));
    judged.refusal(goals)
}
