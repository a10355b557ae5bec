//! Bad input is refused with its file, its line and what to do.

use super::read;
use crate::error::Exit;

/// Asserts that the file is refused at the line that ends in `#!`, with LF and with CRLF.
#[track_caller]
fn refused(text: &str, advice: &str) {
    let line = 1 + text.lines().position(|line| line.ends_with("#!")).expect("a line is marked");
    for text in [text.to_owned(), text.replace('\n', "\r\n")] {
        let error = read(&text).expect_err("the file is bad");
        let message = error.to_string();
        let (headline, picture) = message.split_once('\n').unwrap();
        assert!(headline.starts_with(&format!("case.toml:{line}: ")) && headline.contains(advice), "{message}");
        assert!(picture.contains(text.lines().nth(line - 1).unwrap()), "{message}");
        assert_eq!(error.exit(), Exit::Usage);
    }
}

/// The same, for the one bad line in an otherwise valid file.
#[track_caller]
fn line_refused(line: &str, advice: &str) {
    refused(&format!("about = 'Größe'\n{line} #!\n[[expect]]\noutcome = 'ran'\n"), advice);
}

#[track_caller]
fn expectation_refused(keys: &str, advice: &str) {
    refused(&format!("hook = [{{}}]\nexpect = [\n{{ files = [] }},\n{{ {keys} }}, #!\n]\n"), advice);
}

#[test]
fn a_typo_gets_the_nearest_word() {
    line_refused("mean = 'block'", "unknown key `mean`; did you mean `means`?");
    line_refused("means = 'blok'", "unknown value `blok`; did you mean `block`?");
    line_refused("hook = [{ stdot = 'x' }]", "did you mean `stdout`?");
    line_refused("agent.codx.args = []", "did you mean `codex`?");
    expectation_refused("outcom = 'ran'", "did you mean `outcome`?");
    expectation_refused("agent = 'Claude', outcome = 'ran'", "did you mean `claude`?");
}

#[test]
fn an_unknown_word_gets_the_choices() {
    line_refused("zzz = 1", "unknown key `zzz`; use one of: format, name, about");
    expectation_refused("outcome = 'zzz'", "use one of: ran, rewritten, blocked");
    expectation_refused("agent = 'zzz', outcome = 'ran'", "unknown agent `zzz` (there are ");
}

#[test]
fn bad_toml_and_wrong_types_are_placed() {
    line_refused("means = block", "quoted");
    line_refused("about = 'Twice'", "duplicate key");
    line_refused("hook = [{ timeout = '10' }]", "invalid type: string");
    line_refused("hook = [{ exit = 256 }]", "256");
}

#[test]
fn since_is_one_whole_release() {
    for range in ["0.131", ">=0.131.0", "0.129.0..0.150.1", "latest", ""] {
        expectation_refused(&format!("since = '{range}', outcome = 'ran'"), "as in `since = \"0.131.0\"`");
    }
    expectation_refused("outcome = 'ran'", "an earlier expectation covers the same releases");
}

#[test]
fn a_scenario_has_to_assert_something() {
    refused("about = 'Nothing.' #!\n[[hook]]\n", "this scenario asserts nothing; add an `[[expect]]`");
    for hollow in ["", ", hook = {}", ", calls = [{}]", ", hooks = [{}]"] {
        expectation_refused(&format!("agent = 'codex'{hollow}"), "this expectation asserts nothing");
    }
    expectation_refused("agent = 'codex', outcome = 'ran', notices = []", "an empty list asserts nothing");
    for empty in
        ["model_saw = ''", "model_saw = '^'", "notices = ['']", "hook.message = ''", "calls = [{ model_saw = '' }]"]
    {
        expectation_refused(&format!("agent = 'codex', {empty}"), "an empty text matches anything");
    }
}

#[test]
fn an_expectation_cannot_contradict_itself() {
    for (keys, advice) in [
        ("lacks = {}", "either an `event` or a `tool`"),
        ("lacks.event = 'Stop', outcome = 'ran'", "skips cannot assert too"),
        ("outcome = 'ran', calls = [{ outcome = 'ran' }]", "either in `calls` or beside it"),
        ("hook.fired = 1, hooks = [{ fired = 1 }]", "either `hook` or `hooks`"),
        ("hooks = [{}, { fired = 1 }]", "more hooks than the scenario registers"),
    ] {
        expectation_refused(&format!("agent = 'codex', {keys}"), advice);
    }
}

#[test]
fn a_hook_is_of_one_kind_and_in_range() {
    line_refused("hook = [{ exit = 2, verdict.decision = 'deny' }]", "a hook takes only one of");
    line_refused("hook = [{ exit = 2, command = 'true' }]", "a hook takes only one of");
    line_refused("hook = [{ flags = ['--parallel'] }]", "`flags` go with `verdict` or `policies`");
    for delay in ["-1", "3601", "nan"] {
        line_refused(&format!("hook = [{{ delay = {delay} }}]"), "from 0 to 3600");
    }
    for after in [0, 1] {
        line_refused(&format!("hook = [{{ after = {after} }}]"), "the position of another hook");
    }
}

#[test]
fn a_step_is_one_action_that_can_be_witnessed() {
    for (step, advice) in [
        ("", "exactly one action"),
        ("shell = 'a', say = 'b'", "exactly one action"),
        ("tool = 'Grep'", "needs a `proof`"),
        ("tool = 'Grep', proof = {}", "a proof names one of"),
        ("parallel = [{ say = 'a' }]", "one or more tool calls"),
        ("subagent = [{ prompt = 'a' }]", "only in the main conversation"),
        ("http_error = 200", "from 400 to 599"),
    ] {
        line_refused(&format!("step = [{{ {step} }}]"), advice);
    }
    line_refused(&format!("step = {}[]{}", "[{subagent=".repeat(5), "}]".repeat(5)), "steps nest at most");
}

#[test]
fn files_stay_inside_and_rules_name_one_subject() {
    for path in ["../up", "/etc/passwd", "~/../up", ""] {
        line_refused(
            &format!("files = {{ '{path}' = 'x' }}"),
            "must lie in the workspace, under `~/` or in an agent's folder",
        );
    }
    line_refused("session.rules = [{ decision = 'ask' }]", "either `shell` or `mcp`");
}

#[test]
fn a_newer_format_is_no_typo() {
    line_refused("format = 0", "write `format = 1`");
    refused("future = true\nformat = 2 #!\n", "upgrade hookproof");
}

#[test]
fn rows_are_named_once_and_do_not_nest() {
    let rows = |rest: &str| format!("expect = [{{ files = [] }}]\n[[row]]\nname = 'a'\n{rest}");
    line_refused("name = 'mine'", "only a `[[row]]` takes `name`");
    refused(&rows("[[row]] #!\nabout = 'b'"), "this row needs a `name`");
    refused(&rows("[[row]]\nname = 'a' #!"), "an earlier row has this name");
    refused(&rows("row = [{ name = 'b' }] #!"), "a row cannot have rows");
}

#[test]
fn a_fault_in_a_row_is_shown_where_it_was_written() {
    refused("step = [{}] #!\n[[row]]\nname = 'a'\nexpect = [{ files = [] }]", "exactly one action");
    refused("expect = [{ files = [] }]\n[[row]]\nname = 'a'\nstep = [{}] #!", "exactly one action");
    refused("[[row]]\nname = 'a'\nexpect = [{ files = [] }]\n[[row]] #!\nname = 'b'", "asserts nothing");
}
