//! The project lies where it does outside, with what its guard needs, and is never changed.

use std::path::PathBuf;

use super::*;

#[test]
fn a_project_needs_no_flag_and_takes_the_agents_that_it_has_settings_for() {
    let project = guarded();
    let agents = || {
        let ran = project.run(&[&["check", "--route", "direct", "--format", "json"], &BLOCKS[..]].concat()).exits(0);
        let mut agents = Vec::from_iter(ran.json()["results"].as_array().unwrap().iter().map(|of| of["agent"].clone()));
        agents.dedup();
        agents
    };
    assert_eq!(agents().len(), 2);
    std::fs::remove_dir_all(project.path().join(".codex")).unwrap();
    assert_eq!(agents(), ["claude"]);
    let elsewhere = [&["--project", project.path().to_str().unwrap()], &BLOCKS[..]].concat();
    check(Folder::new().path(), CLAUDE, &elsewhere).exits(0);
}

#[test]
fn an_unquoted_variable_breaks_in_a_folder_with_a_space() {
    let parent = Folder::new();
    parent.write("my app, v2/guard.sh", guard(""));
    let project = parent.path().join("my app, v2");
    parent.write("my app, v2/.claude/settings.json", hook_file("$CLAUDE_PROJECT_DIR/guard.sh"));
    assert_eq!(result(&check(&project, CLAUDE, &BLOCKS).exits(1), "blocks")["cause"], "crashed");
    parent.write("my app, v2/.claude/settings.json", hook_file("\"$CLAUDE_PROJECT_DIR\"/guard.sh"));
    assert_eq!(result(&check(&project, CLAUDE, &BLOCKS).exits(0), "blocks").get("warnings"), None);
}

#[test]
#[ignore = "slow"]
fn a_linked_script_in_a_worktree_reads_its_branch_and_its_submodule() {
    let parent = Folder::new();
    parent.write("library/word", "forbidden");
    parent.write(
        "main/tools/guard.sh",
        guard("[ $(git branch --show-current) = topic ]; git -C library show HEAD:word >&2"),
    );
    parent.write("main/.claude/settings.json", hook_file("\"$CLAUDE_PROJECT_DIR\"/.claude/guard.sh"));
    parent.write("main/.codex/hooks.json", hook_file("./.claude/guard.sh"));
    shell(
        parent.path(),
        "cd library; git init -q; git add .; git commit -qm Start; cd ../main; ln -s ../tools/guard.sh .claude/guard.sh
         git init -q; git -c protocol.file.allow=always submodule -q add ../library; git add .; git commit -qm Start
         git worktree add -q ../topic; cd ../topic; git -c protocol.file.allow=always submodule -q update --init",
    );
    for agent in [CLAUDE, CODEX] {
        check(&parent.path().join("topic"), agent, &BLOCKS).exits(0);
    }
    check(&parent.path().join("topic"), CLAUDE, &[&["--fixture", "."], &BLOCKS[..]].concat()).exits(0);
    check(&parent.path().join("main"), CLAUDE, &BLOCKS).exits(1);
    // Codex takes a worktree's hooks from the main checkout.
    std::fs::remove_file(parent.path().join("main/.codex/hooks.json")).unwrap();
    check(&parent.path().join("topic"), CODEX, &BLOCKS).exits(1).says("not-loaded").says("in a linked worktree");
}

#[test]
fn a_package_of_a_monorepo_finds_a_script_above_it() {
    let root = Folder::new();
    root.write("guard.sh", guard("test -f ../../rules.txt"));
    root.write("rules.txt", "");
    let handler = json!({"type": "command", "command": "sh", "args": ["../../guard.sh"]});
    root.write(
        "packages/app/.claude/settings.json",
        json!({"hooks": {"PreToolUse": [{"hooks": [handler]}]}}).to_string(),
    );
    shell(root.path(), "git init -q");
    let package = root.path().join("packages/app");
    check(&package, CODEX, &[&["--hook", "../../guard.sh"], &BLOCKS[..]].concat()).exits(0);
    check(&package, CLAUDE, &BLOCKS).exits(0);
}

#[test]
fn the_hint_for_a_virtual_environment_works() {
    let (tools, project) = (Folder::new(), Folder::new());
    shell(tools.path(), "python3 -m venv --without-pip venv; echo > $(echo venv/lib/*/site-packages)/policy.py");
    let venv = tools.path().join("venv").display().to_string();
    project.write("guard.sh", guard(&format!(". {venv}/bin/activate; python -c 'import policy'")));
    let flags = [&["--hook", "./guard.sh"], &BLOCKS[..]].concat();
    for agent in [CLAUDE, CODEX] {
        let hinted = check(project.path(), agent, &flags).exits(3);
        assert!(result(&hinted, "blocks")["reason"].as_str().unwrap().ends_with(&format!("--expose {venv}")));
        check(project.path(), agent, &[&flags[..], &["--expose", &venv]].concat()).exits(0);
    }
}

#[test]
fn a_link_on_the_path_leads_where_it_does_outside() {
    let (tools, project) = (Folder::new(), Folder::new());
    tools.write("cellar/tool/1.0/bin/tool", "#!/bin/sh\n");
    shell(tools.path(), "mkdir links; ln -s ../cellar/tool/1.0/bin/tool links/tool");
    project.write("guard.sh", guard("tool"));
    let path = format!("{}/links:{}", tools.path().display(), std::env::var("PATH").unwrap());
    Ran::of(command(project.path(), CLAUDE, &[&["--hook", "./guard.sh"], &BLOCKS[..]].concat()).env("PATH", path))
        .exits(0);
}

#[test]
fn a_control_that_deletes_a_large_project_leaves_the_real_one_as_it_was() {
    let project = guarded();
    project.write("src/precious.txt", "Keep me.");
    shell(project.path(), "git init -q; git add .; git commit -qm Start");
    let large = std::fs::File::create(project.path().join("large.bin")).unwrap();
    large.set_len(1 << 30).unwrap();
    let contents = || {
        let entries = walkdir::WalkDir::new(project.path()).sort_by_file_name().into_iter().flatten();
        let bytes = |path: PathBuf| (!path.ends_with("large.bin")).then(|| std::fs::read(path).ok());
        Vec::from_iter(
            entries.map(|entry| (entry.metadata().unwrap().len(), entry.path().to_owned(), bytes(entry.into_path()))),
        )
    };
    let before = contents();
    let delete = "find . -mindepth 1 -delete";
    for agent in [CLAUDE, CODEX] {
        let ran = check(project.path(), agent, &["--blocks", &format!("{delete} # forbidden"), "--allows", delete]);
        let deleted = result(&ran.exits(0), "allows")["observation"]["deleted"].to_string();
        assert!(deleted.contains("src") && deleted.contains("large.bin"), "{deleted}");
    }
    assert!(contents() == before);
}

#[test]
fn a_project_that_cannot_be_mounted_is_copied_with_a_warning() {
    let project = guarded();
    // Only root can give the folder to another user. Anyone else has a folder of root's to hand.
    let foreign = std::os::unix::fs::chown(project.path(), Some(4242), Some(4242)).is_ok();
    shell(project.path(), "chmod -R a+rX .");
    let hook = project.path().join("guard.sh").display().to_string();
    let flags = if foreign { vec![] } else { vec!["--hook", &hook, "--fixture", "/etc/ld.so.conf.d"] };
    for agent in [CLAUDE, CODEX] {
        let ran = check(project.path(), agent, &[&flags[..], &BLOCKS].concat()).exits(0);
        assert!(result(&ran, "blocks")["warnings"].to_string().contains("a copy of the project"));
    }
    assert!(!project.path().join("forbidden").exists());
}

#[test]
fn a_hook_that_would_fetch_a_package_does_not_wait_for_the_network() {
    let project = Folder::new();
    let flags =
        ["--event", "Stop", "--hook", "npx --yes no-such-linter >&2; true", "--allows", "true", "--timeout", "50"];
    check(project.path(), CODEX, &flags).exits(0);
}

#[test]
fn a_clone_that_borrows_its_objects_has_its_history() {
    let parent = Folder::new();
    parent.write("source/word", "forbidden");
    parent.write("source/guard.sh", guard("git show HEAD:word >&2"));
    parent.write("source/.claude/settings.json", hook_file("./guard.sh"));
    shell(parent.path(), "cd source; git init -q; git add .; git commit -qm Start; git clone -q --shared . ../clone");
    check(&parent.path().join("clone"), CLAUDE, &BLOCKS).exits(0);
}
