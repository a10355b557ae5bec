//! What each CLI needs to run one turn offline, with a hook and no question.

use std::path::Path;
use std::process::Command;

use serde_json::json;

const HOOK: &str = "cat > hooked";

pub struct Start<'a> {
    pub command: &'a mut Command,
    pub home: &'a Path,
    pub work: &'a Path,
    pub url: &'a str,
    pub in_terminal: bool,
}

impl Start<'_> {
    pub fn configure(mut self, agent: &str, prompt: &str) {
        match agent {
            "codex" => self.codex(),
            "claude" => self.claude(),
            "gemini" => self.gemini(),
            "copilot" => self.copilot(),
            "qwen" => self.qwen(),
            _ => panic!("no baseline for {agent}"),
        }
        self.command.arg(prompt);
    }

    fn write(&self, name: &str, contents: impl ToString) {
        let path = self.home.join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents.to_string()).unwrap();
    }

    fn codex(&mut self) {
        self.write(".codex/hooks.json", json!({"hooks": hooks("PreToolUse")}));
        // The same plain model that hookproof's own sessions use.
        self.write("models.json", include_str!("models.json"));
        let (catalog, url, work) = (self.home.join("models.json"), self.url, self.work);
        let config = format!(
            "model = 'scripted'\nmodel_provider = 'm'\nmodel_catalog_json = {catalog:?}\ncheck_for_update_on_startup = false\n\
             analytics.enabled = false\nfeatures.plugins = false\nprojects.{work:?}.trust_level = 'trusted'\n\
             model_providers.m = {{ name = 'm', base_url = '{url}/v1', wire_api = 'responses' }}\n"
        );
        self.write(".codex/config.toml", config);
        match self.in_terminal {
            true => self.command.args(["--no-alt-screen", "--no-daemon", "--ask-for-approval=never"]),
            false => self.command.args(["exec", "--skip-git-repo-check"]),
        };
        self.command.args(["--sandbox", "danger-full-access", "--dangerously-bypass-hook-trust"]);
    }

    fn claude(&mut self) {
        self.write(".claude/settings.json", json!({"hooks": hooks("PreToolUse")}));
        if self.in_terminal {
            let projects = json!({self.work.to_str().unwrap(): {"hasTrustDialogAccepted": true}});
            let keys = json!({"approved": ["dummy"]});
            let state = json!({"hasCompletedOnboarding": true, "customApiKeyResponses": keys, "projects": projects});
            self.write(".claude.json", state);
        }
        self.command.envs([
            ("ANTHROPIC_BASE_URL", self.url),
            ("ANTHROPIC_API_KEY", "dummy"),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            ("DISABLE_AUTOUPDATER", "1"),
        ]);
        self.command.args(["--permission-mode", "default", "--allowedTools", "Bash,Agent"]);
        self.command.arg(if self.in_terminal { "--" } else { "-p" });
    }

    fn gemini(&mut self) {
        let security = json!({"auth": {"selectedType": "gemini-api-key"}});
        let privacy = json!({"usageStatisticsEnabled": false});
        self.write(
            ".gemini/settings.json",
            json!({"hooks": hooks("BeforeTool"), "security": security, "privacy": privacy}),
        );
        self.command.envs([
            ("GOOGLE_GEMINI_BASE_URL", self.url),
            ("GEMINI_API_KEY", "dummy"),
            ("GEMINI_CLI_TRUST_WORKSPACE", "true"),
        ]);
        self.command.args(["--model=gemini-2.5-flash", "--approval-mode=yolo", "-p"]);
    }

    fn copilot(&mut self) {
        let hooks = json!({"preToolUse": [{"type": "command", "bash": HOOK}]});
        self.write(".copilot/hooks/hooks.json", json!({"version": 1, "hooks": hooks}));
        self.write("root.pem", include_str!("../../../src/agent/copilot/unused-root.pem"));
        self.command.env("SSL_CERT_FILE", self.home.join("root.pem")).envs([
            ("COPILOT_OFFLINE", "true"),
            ("COPILOT_AUTO_UPDATE", "false"),
            ("COPILOT_MODEL", "scripted"),
            ("COPILOT_PROVIDER_TYPE", "anthropic"),
            ("COPILOT_PROVIDER_BASE_URL", self.url),
            ("COPILOT_PROVIDER_API_KEY", "dummy"),
        ]);
        self.command.args(["--allow-all-tools", "-p"]);
    }

    fn qwen(&mut self) {
        // As in hookproof's sessions, so that both make the same requests.
        let memory = json!({"enableManagedAutoMemory": false, "enableManagedAutoDream": false});
        let privacy = json!({"usageStatisticsEnabled": false});
        self.write(".qwen/settings.json", json!({"hooks": hooks("PreToolUse"), "memory": memory, "privacy": privacy}));
        self.command.envs([
            ("ANTHROPIC_BASE_URL", self.url),
            ("ANTHROPIC_API_KEY", "dummy"),
            ("ANTHROPIC_MODEL", "scripted"),
        ]);
        self.command.args(["--auth-type=anthropic", "--approval-mode=yolo", "-p"]);
    }
}

fn hooks(event: &str) -> serde_json::Value {
    json!({event: [{"hooks": [{"type": "command", "command": HOOK}]}]})
}
