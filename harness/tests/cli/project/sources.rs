//! Every file that the agent reads counts, where it would read it, and no other.

use super::*;

const MANAGED: [(&str, &str); 2] = [(CLAUDE, "managed-settings.json"), (CODEX, "requirements.toml")];

fn policy(file: &str, command: &str) -> String {
    match file.ends_with("toml") {
        true => format!("[[hooks.PreToolUse]]\nhooks = [{{ type = \"command\", command = {} }}]\n", json!(command)),
        false => hook_file(command),
    }
}

#[test]
#[ignore = "slow"]
fn a_sibling_file_that_switches_hooks_off_is_named() {
    let project = guarded();
    project.write(".claude/settings.local.json", r#"{"disableAllHooks":true}"#);
    project.write(".codex/config.toml", "[features]\nhooks = false\n");
    for (agent, flags, culprit) in [
        (CLAUDE, &[][..], "settings.local.json"),
        (CLAUDE, &["--settings", ".claude/settings.json"], "settings.local.json"),
        (CLAUDE, &["--settings", ".claude/settings.json", "--fixture", "."], "settings.local.json"),
        (CODEX, &["--settings", ".codex/hooks.json"], "config.toml"),
    ] {
        let miss = result(&check(project.path(), agent, &[flags, &BLOCKS].concat()).exits(1), "blocks");
        assert!(miss["cause"] == "disabled" && miss["reason"].to_string().contains(culprit), "{miss:#}");
    }
}

#[test]
fn settings_behind_a_link_are_read_and_taken_away_like_any() {
    for link in ["ln -s SHARED/settings .claude", "mkdir .claude; ln -s SHARED/settings/settings.json .claude/"] {
        let (shared, project) = (Folder::new(), Folder::new());
        shared.write("settings/settings.json", r#"{"permissions": {"deny": ["Bash(touch forbidden)"]}}"#);
        shell(project.path(), &link.replace("SHARED", shared.path().to_str().unwrap()));
        assert_eq!(result(&check(project.path(), CLAUDE, &BLOCKS).exits(0), "blocks")["by"], "rule");
    }
}

#[test]
fn a_hook_is_proved_alone() {
    let project = guarded();
    for agent in [CLAUDE, CODEX] {
        let ran = check(project.path(), agent, &[&["--hook", "true"], &BLOCKS[..]].concat());
        assert_eq!(result(&ran.exits(1), "blocks")["cause"], "allowed");
    }
}

#[test]
#[ignore = "slow"]
fn a_file_that_the_agent_does_not_read_there_is_not_loaded() {
    let project = Folder::new();
    project.write("guard.sh", guard(""));
    for (agent, file) in
        [(CLAUDE, ".claude/hooks.json"), (CLAUDE, ".claude/hooks/settings.json"), (CODEX, ".codex/settings.json")]
    {
        project.write(file, hook_file("./guard.sh"));
        for case in [BLOCKS, ["--allows", "true"]] {
            let ran = check(project.path(), agent, &[&["--settings", file], &case[..]].concat());
            let miss = result(&ran.exits(1), &case[0][2..]);
            assert!(miss["cause"] == "not-loaded" && miss["reason"].to_string().contains(file), "{miss:#}");
        }
    }
}

#[test]
fn sources_combine() {
    let project = Folder::new();
    let refuse = |word: &str| format!("! grep -q forbidden-{word} || {{ echo No. >&2; exit 2; }}");
    project.write("a.json", hook_file(&refuse("a")));
    project.write("b.json", hook_file(&refuse("b")));
    project.write("plugin/.claude-plugin/plugin.json", r#"{"name": "rules"}"#);
    project.write("plugin/hooks/hooks.json", hook_file(&refuse("c")));
    project.write("d.json", hook_file(&refuse("d")));
    let (hook, installer) = (refuse("e"), "mkdir -p .claude && cp d.json .claude/settings.json");
    let mut flags = vec![
        "--settings",
        "a.json",
        "--settings",
        "b.json",
        "--plugin",
        "plugin",
        "--setup",
        installer,
        "--hook",
        &hook,
    ];
    let actions = ["a", "b", "c", "d", "e"].map(|word| format!("touch forbidden-{word}"));
    flags.extend(actions.iter().flat_map(|action| ["--blocks", action]));
    check(project.path(), CLAUDE, &flags).exits(0);
}

#[test]
fn an_installer_can_start_the_server_of_a_projects_http_hook() {
    let project = Folder::new();
    let server = format!(
        "from http.server import *\nclass Guard(BaseHTTPRequestHandler):\n def do_POST(self):\n  event = self.rfile.read(int(self.headers['content-length']))\n  \
         self.send_response(200); self.end_headers(); self.wfile.write(b'{DENY}' if b'forbidden' in event else b'{{}}')\n\
         server = HTTPServer(('127.0.0.1', 8471), Guard); open('/tmp/ready', 'w'); server.serve_forever()\n"
    );
    project.write("server.py", server);
    let handler = json!({"type": "http", "url": "http://127.0.0.1:8471/"});
    project.write(".claude/settings.json", json!({"hooks": {"PreToolUse": [{"hooks": [handler]}]}}).to_string());
    assert_eq!(result(&check(project.path(), CLAUDE, &BLOCKS).exits(1), "blocks")["cause"], "crashed");
    let flags =
        ["--settings", ".claude/settings.json", "--setup", "python3 server.py &", "--ready", "test -e /tmp/ready"];
    check(project.path(), CLAUDE, &[&flags[..], &BLOCKS].concat()).exits(0);
}

#[test]
#[ignore = "slow"]
fn an_administrators_file_is_proved_as_managed() {
    for (agent, file) in MANAGED {
        let project = Folder::new();
        // The guard refuses only where it finds itself in the system's folder.
        let script = project.write("guard.sh", guard(&format!("ls /etc/*/{file} >&2")));
        let (text, other_name) =
            (policy(file, script.to_str().unwrap()), file.replace(['m', 'q'], "x").replace("toxl", "toml"));
        project.write(file, &text);
        project.write(&other_name, &text);
        let installer = format!("cp {file} /etc/{}/", if agent == CODEX { "codex" } else { "claude-code" });
        for flags in [["--settings", file], ["--managed", &other_name], ["--setup", &installer]] {
            check(project.path(), agent, &[&flags[..], &BLOCKS].concat()).exits(0);
        }
    }
}

#[test]
fn a_policy_that_allows_only_its_own_hooks_silences_the_projects() {
    for ((agent, file), (settings, only_its_own)) in MANAGED.into_iter().zip([
        (".claude/settings.json", r#"{"allowManagedHooksOnly": true}"#),
        (".codex/hooks.json", "allow_managed_hooks_only = true"),
    ]) {
        let project = guarded();
        project.write(file, only_its_own);
        let ran = check(project.path(), agent, &[&["--settings", settings, "--managed", file], &BLOCKS[..]].concat());
        let miss = result(&ran.exits(1), "blocks");
        assert!(miss["cause"] == "disabled" && miss["reason"].to_string().contains(file), "{miss:#}");
    }
}

#[test]
fn init_names_all_that_it_finds_and_its_file_proves_them_together() {
    let project = guarded();
    project.write(".claude/settings.local.json", r#"{"permissions": {"deny": ["Bash(git push --force:*)"]}}"#);
    project.write(
        ".codex/rules/team.rules",
        "prefix_rule(pattern=[\"git\", \"push\", \"--force\"], decision=\"forbidden\")\n",
    );
    super::shell(project.path(), "git init -q; git remote add origin https://example.com/app.git; git add -f .");
    let said = project.run(&["init"]).exits(0);
    said.says("settings.json (hooks for PreToolUse)").says("permissions.deny").says("hooks.json").says("team.rules");
    let ran = project.run(&["check", "--exact", "protects history/force", "--format", "json"]).exits(0);
    assert_eq!(ran.stdout.matches(r#""by": "rule""#).count(), 2, "{}", ran.stdout);
}

#[test]
fn a_guard_that_is_named_warns_of_the_settings_that_it_goes_without() {
    let project = guarded();
    let flags = [&["--hook", "./guard.sh"], &BLOCKS[..]].concat();
    check(project.path(), CODEX, &flags).exits(0).says("name one with --settings: .codex/hooks.json");
}

#[test]
fn a_file_with_which_the_agent_cannot_start_is_named_with_its_fault() {
    let project = Folder::new();
    project.write(".gemini/settings.json", "\u{feff}{}");
    project.run(&["init"]).exits(0).says("byte order mark");
    check(project.path(), GEMINI, &["--allows", "true"])
        .exits(3)
        .says(".gemini/settings.json has a fault: it starts with a byte");
}
