//! CI and teammates have only what is committed, and `init` and `check` know that.

use super::{guarded, hook_file, shell};
use crate::common::{Folder, Ran};

#[test]
fn each_project_of_a_monorepo_gets_a_workflow_at_the_top_with_nothing_to_fill_in() {
    let top = Folder::new();
    shell(top.path(), "git init -q; mkdir -p apps/web 'a: ${{ b }}'");
    for (folder, name, in_yaml) in [
        (".", "hookproof", r#"".""#),
        ("apps/web", "hookproof.apps.web", r#""apps/web""#),
        ("a: ${{ b }}", "hookproof.a______b___", r#""a: ${{ '${{' }} b }}""#),
    ] {
        Ran::of(top.command(&["init"]).current_dir(top.path().join(folder))).exits(0).says(name);
        let workflow = top.read(&format!(".github/workflows/{name}.yml"));
        let [all, right] =
            ["", &format!("{in_yaml}\n")].map(|to| workflow.matches(&format!("working-directory: {to}")).count());
        assert!(all >= 2 && all == right, "{workflow}");
        assert!(["OWNER", "ACTION", "FOLDER"].iter().all(|word| !workflow.contains(word)), "{workflow}");
        assert!(!workflow.contains("vars."), "{workflow}");
    }
    assert!(!top.path().join("apps/web/.github").exists());
}

#[test]
fn settings_that_stay_on_this_machine_are_kept_out_of_the_project_file() {
    let project = guarded();
    project.write(".claude-plugin/plugin.json", r#"{"name": "guard"}"#);
    project.write(".claude/settings.local.json", hook_file("./mine.sh"));
    shell(project.path(), "git init -q; echo .codex >.gitignore");
    let said = project.run(&["init"]).exits(0).stdout;
    let personal = Vec::from_iter(said.lines().filter(|line| line.contains("CI proves the guard without it")));
    assert!(matches!(personal[..], [a, b] if a.contains(".codex") && b.contains("settings.local.json")), "{said}");
    let config = project.read("hookproof.toml");
    assert!(
        config.contains(".claude/settings.json") && !config.contains("local") && !config.contains("codex"),
        "{config}"
    );

    shell(project.path(), "rm hookproof.toml; git add -f .claude");
    project.run(&["init"]).exits(0).says("kept .github/workflows/hookproof.yml");
    assert!(project.read("hookproof.toml").contains("settings.local.json"));
}

#[test]
fn a_check_names_the_parts_of_the_guard_that_no_clone_has() {
    let project = guarded();
    project.write(".claude/settings.local.json", hook_file("grep -qf .env"));
    project.write(".env", "KEY=1");
    // The shard holds no job.
    let warnings =
        || project.run(&["check", "--blocks", "x", "--shard", "1/999", "--format", "json"]).json()["warnings"].take();
    shell(project.path(), "git init -q; echo .env >.gitignore");
    assert!(!warnings().to_string().contains("git ignores"));
    shell(project.path(), "printf '*.sh\\n*.local.json\\n' >>.gitignore");
    assert!(
        warnings().to_string().contains("runs without it: .claude/settings.local.json, guard.sh\""),
        "{}",
        warnings()
    );
}

#[test]
fn each_hook_gets_one_case_that_is_named_after_it() {
    let project = Folder::new();
    project.write(".codex/hooks.json", hook_file("sh hooks/guard.sh"));
    project.write(".claude/settings.json", hook_file("sh \"$CLAUDE_PROJECT_DIR\"/hooks/guard.sh"));
    project.write(".claude/settings.local.json", hook_file("python3 lint.py"));
    shell(project.path(), "git init -q; git add -f .");
    project.run(&["init"]).exits(0);
    let config = project.read("hookproof.toml");
    let named = Vec::from_iter(config.lines().filter(|line| line.starts_with("# name") || line.starts_with("# agent")));
    assert_eq!(named, ["# name = \"guard.sh\"", "# name = \"lint.py\"", "# agent = \"claude\""], "{config}");
}

#[test]
fn guards_that_are_no_settings_are_found() {
    let project = Folder::new();
    let files = [".geminiignore", ".qwenignore", ".github/extensions/guard/extension.mjs"];
    files.iter().for_each(|file| _ = project.write(file, ".env\n"));
    project.write("plugin.json", r#"{"name": "guard"}"#);
    project.write("hooks.json", r#"{"version": 1, "hooks": {"preToolUse": [{"bash": "./top.sh"}]}}"#);
    let said = project.run(&["init"]).exits(0).stdout;
    assert!(files.iter().all(|file| said.contains(file)) && !said.contains("JSON"), "{said}");
    let config = project.read("hookproof.toml");
    assert!(["gemini@", "qwen@", "copilot@", "top.sh"].iter().all(|text| config.contains(text)), "{config}");
}
