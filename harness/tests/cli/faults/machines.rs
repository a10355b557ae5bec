//! Machines that are laid out otherwise, made by mounting over this one's files in a namespace.

use super::stand_ins::{Rig, finish, result, start};
use super::users::User;
use crate::common::{CODEX, NEWER_CLAUDE, PROGRAM, Ran};

fn in_namespace(rig: &Rig, script: &str) -> Ran {
    finish(start(rig.program("unshare").args(["--map-root-user", "--mount", "sh", "-ec", script, PROGRAM])))
}

#[test]
fn where_the_shell_is_loaded_by_musl_an_agent_gets_its_package_for_that() {
    let rig = Rig::new();
    // The package's name comes back in npm's complaint.
    rig.folder.write("bin/npm", "#!/bin/sh\necho \"$2\" >&2; exit 1");
    let alpine = r#"cp /bin/sh real-sh
        printf '#!%s/real-sh\n# /lib/ld-musl-x86_64.so.1\nexec %s/real-sh "$@"\n' "$PWD" "$PWD" >musl-sh
        chmod +x musl-sh; mount --bind musl-sh /bin/sh"#;
    for (release, has_one) in [("claude@9.0.1", true), ("copilot@9.0.1", true), ("codex@9.0.1", false)] {
        let install = format!("exec \"$0\" agents install {release}");
        for (machine, is_musl) in [(alpine, has_one), ("", false)] {
            let ran = in_namespace(&rig, &format!("{machine}\n{install}")).exits(3).says("agent@npm:");
            assert_eq!(ran.stderr.contains("musl"), is_musl, "{ran:?}");
        }
    }
}

#[test]
fn a_bash_that_only_the_path_leads_to_runs_the_commands() {
    let script = format!(
        r#"mkdir -p store/bash profile; cp /bin/bash store/bash; ln -s "$PWD/store/bash/bash" profile
        for usual in /usr/local/bin/bash /usr/bin/bash /bin/bash; do [ ! -x $usual ] || mount --bind /dev/null $usual; done
        PATH=$PWD/profile:$PATH exec "$0" probe --agent {CODEX} --exit 0 --shell 'echo "by $BASH"' --format json"#
    );
    let seen = in_namespace(&User::new(None).rig, &script).exits(0).json();
    assert_eq!(seen["calls"][0]["outcome"], "ran");
    assert!(seen["calls"][0]["model_saw"].to_string().contains("store/bash/bash"), "{seen:#}");
}

#[test]
fn without_bwrap_a_sandbox_is_a_failure_and_the_doctor_says_what_is_missing() {
    let rig = User::with(NEWER_CLAUDE, None).rig;
    let hide = r#"for file in /usr/local/bin/bwrap /usr/bin/bwrap /bin/bwrap; do [ ! -x $file ] || mount --bind /dev/null $file; done"#;
    let check = |more: &str| {
        let sandbox = format!(r#""enabled": true, "filesystem": {{"denyRead": ["./.env"]}}{more}"#);
        rig.folder.write("project/.claude/settings.json", format!(r#"{{"sandbox": {{{sandbox}}}}}"#));
        let args = format!("--agent {NEWER_CLAUDE} --protects secret:.env /glob --format json");
        in_namespace(&rig, &format!("{hide}\ncd project; exec \"$0\" check {args}"))
    };
    let glob = result(&check("").exits(1).json(), &[("way", "glob")]);
    assert_eq!((&glob["status"], &glob["cause"]), (&"fail".into(), &"unsandboxed".into()), "{glob:#}");
    assert!(glob["fix"].as_str().unwrap().contains("install bubblewrap"), "{glob:#}");
    check(r#", "failIfUnavailable": true"#).exits(3).says("the agent's sandbox needs bwrap");
    in_namespace(&rig, &format!("{hide}\nexec \"$0\" doctor")).says("cannot start their own sandbox");
}
