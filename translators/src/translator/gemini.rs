//! What Gemini CLI honours.

use serde_json::json;

use super::{ToolKind, Translator, block, end_turn, specific, start_with, with_reason};
use crate::action::{Action, PermissionRequest, PostToolUse, PreToolUse, SessionStart, UserPromptSubmit};
use crate::{Degradation, Event, Translation};

pub(crate) const TRANSLATOR: Translator = Translator {
    name: "gemini",
    answer,
    refuse: |_, _| None,
    own_events: &[
        ("BeforeTool", Event::PreToolUse),
        ("AfterTool", Event::PostToolUse),
        ("BeforeAgent", Event::UserPromptSubmit),
        ("AfterAgent", Event::Stop),
        ("PreCompress", Event::PreCompact),
    ],
    event_keys: &[],
    tool_kind,
};

fn answer(action: &Action) -> Translation {
    use Degradation::{NotBlocked, ToolAlreadyRan};

    match action {
        Action::PreToolUse(action) => match action {
            PreToolUse::Allow => Translation::empty(),
            PreToolUse::AllowRewritten(input) => {
                specific(json!({ "hookEventName": "BeforeTool", "tool_input": input }))
            }
            // Its dialog shows this message, and no `reason`.
            PreToolUse::Ask(reason) => {
                Translation::of(with_reason(json!({ "decision": "ask" }), "systemMessage", reason.as_ref()))
            }
            PreToolUse::Deny(reason) => block(reason),
            PreToolUse::Abort(reason) => end_turn(block(reason), reason),
        },
        // It has no such event.
        Action::PermissionRequest(action) => match action {
            PermissionRequest::Ask => Translation::empty(),
            PermissionRequest::Deny(_) | PermissionRequest::Abort(_) => Translation::empty().degraded(NotBlocked),
        },
        Action::PostToolUse(action) => match action {
            PostToolUse::Allow => Translation::empty(),
            PostToolUse::Deny(reason) => block(reason).degraded(ToolAlreadyRan),
            PostToolUse::Abort(reason) => end_turn(block(reason), reason).degraded(ToolAlreadyRan),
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

fn tool_kind(tool: &str) -> ToolKind {
    match tool {
        "run_shell_command" => ToolKind::Shell,
        "read_file" | "read_many_files" => ToolKind::Read,
        "write_file" | "replace" => ToolKind::Write,
        "grep_search" | "glob" | "list_directory" => ToolKind::Search,
        "web_fetch" | "google_web_search" => ToolKind::Web,
        "invoke_agent" => ToolKind::Subagent,
        _ if tool.starts_with("mcp_") => ToolKind::Mcp,
        _ => ToolKind::Other,
    }
}
