//! What Qwen Code honours. No answer ends a turn, or changes a call.

use super::{ToolKind, Translator, block, decide_call, deny_request, end_turn, start_with};
use crate::action::{Action, PermissionRequest, PostToolUse, PreToolUse, SessionStart, UserPromptSubmit};
use crate::{Degradation, Event, Reason, Translation};

pub(crate) const TRANSLATOR: Translator =
    Translator { name: "qwen", answer, refuse, own_events: &[], event_keys: &[], tool_kind };

fn answer(action: &Action) -> Translation {
    use Degradation::{NotRewritten, ToolAlreadyRan, TurnContinues};

    match action {
        Action::PreToolUse(action) => match action {
            PreToolUse::Allow => Translation::empty(),
            PreToolUse::AllowRewritten(_) => Translation::empty().degraded(NotRewritten),
            PreToolUse::Ask(reason) => decide_call("ask", reason.as_ref()),
            PreToolUse::Deny(reason) => decide_call("deny", Some(reason)),
            PreToolUse::Abort(reason) => decide_call("deny", Some(reason)).degraded(TurnContinues),
        },
        Action::PermissionRequest(action) => match action {
            PermissionRequest::Ask => Translation::empty(),
            PermissionRequest::Deny(reason) => deny_request(reason),
            PermissionRequest::Abort(reason) => deny_request(reason).degraded(TurnContinues),
        },
        // Here `continue:false` only puts the reason in the result's place, and a block does nothing.
        Action::PostToolUse(action) => match action {
            PostToolUse::Allow => Translation::empty(),
            PostToolUse::Deny(reason) => end_turn(Translation::empty(), reason).degraded(ToolAlreadyRan),
            PostToolUse::Abort(reason) => {
                end_turn(Translation::empty(), reason).degraded(ToolAlreadyRan).degraded(TurnContinues)
            }
        },
        Action::UserPromptSubmit(action) => match action {
            UserPromptSubmit::Allow => Translation::empty(),
            UserPromptSubmit::Cancel(reason) | UserPromptSubmit::Withhold(reason) => block(reason),
        },
        Action::SessionStart(action) => match action {
            SessionStart::Allow => Translation::empty(),
            SessionStart::AddContext(context) => start_with(context),
        },
    }
}

fn refuse(event: &Event, reason: &Reason) -> Option<Translation> {
    event.among(&["UserPromptExpansion"]).map(|_| block(reason))
}

fn tool_kind(tool: &str) -> ToolKind {
    match tool {
        "run_shell_command" | "monitor" => ToolKind::Shell,
        "read_file" | "lsp" | "zoom_image" => ToolKind::Read,
        "write_file" | "edit" | "notebook_edit" => ToolKind::Write,
        "grep_search" | "glob" | "list_directory" => ToolKind::Search,
        "web_fetch" | "web_search" => ToolKind::Web,
        "agent" => ToolKind::Subagent,
        _ if tool.starts_with("mcp__") => ToolKind::Mcp,
        _ => ToolKind::Other,
    }
}
