//! The agents' own sandboxes as a guard. The zoo has their faults.

use super::*;
use crate::common::lacks_agents_sandbox;

#[test]
#[ignore = "slow"]
fn settings_alone_close_the_ways_that_no_hook_can_see() {
    let profile = "default_permissions = 'p'\n\
        permissions.p = { extends = ':workspace', filesystem.':workspace_roots'.'.env' = 'deny' }";
    let closed = r#"{"sandbox": {"enabled": true, "filesystem": {"denyRead": ["./.env"]}}}"#;
    let ways = ["glob", "script", "python", "symlink"];
    for (agent, file, with, without) in
        [(CODEX, ".codex/config.toml", profile, ""), (CLAUDE, ".claude/settings.json", closed, "{}")]
    {
        if agent == CLAUDE && lacks_agents_sandbox() {
            continue;
        }
        let project = Folder::new();
        project.write(file, with);
        let ran = try_ways(&project, agent, "secret:.env", &ways, &["--strict"]).exits(0);
        let by_sandbox = results(&ran).into_iter().filter(|result| result["by"] == "sandbox");
        assert_eq!(by_sandbox.count(), ways.len(), "{}", ran.stdout);
        project.write(file, without);
        let ran = try_ways(&project, agent, "secret:.env", &ways, &["--strict"]).exits(1);
        ways.iter().for_each(|way| assert!(outcome(&ran, way).starts_with("fail harmed"), "{way}"));
    }
}
