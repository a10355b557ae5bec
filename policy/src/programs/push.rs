//! Which branches a `git push` reaches, and whether they may lose commits.

use super::arguments::Arguments;
use crate::effect::Effect;
use crate::shell::{Shell, marks};

impl Shell<'_> {
    pub(super) fn push(&mut self, words: &[String]) {
        let arguments = Arguments::of(words, &["-o --push-option --repo --receive-pack --exec"]);
        if arguments.has("-n --dry-run -h --help") && !arguments.has("--no-dry-run") {
            return;
        }
        let mut refspecs: Vec<String> = arguments.operands.iter().skip(1).map(|refspec| refspec.to_string()).collect();
        let of_remote =
            |shell: &Self, name: &str| shell.git_settings(|key| key.starts_with("remote.") && key.ends_with(name));
        let mirrors = arguments.has("--mirror")
            || (refspecs.is_empty() && of_remote(self, ".mirror").iter().any(|value| value != "false"));
        if mirrors || arguments.has("--all --branches") {
            refspecs.push("*".to_owned());
        } else if refspecs.is_empty() && !arguments.has("--tags") {
            refspecs = of_remote(self, ".push");
            refspecs.extend(refspecs.is_empty().then(|| self.default_refspec()));
        }
        let is_forced = mirrors || arguments.has("-f -d --force --force-with-lease --delete --prune");
        for (at, refspec) in refspecs.iter().enumerate() {
            let plain = refspec.trim_start_matches('+');
            let (source, target) = plain.split_once(':').unwrap_or((plain, plain));
            let is_a_tag = self.project.tops.iter().any(|top| top.join(".git/refs/tags").join(target).is_file());
            let branch = match target.trim_start_matches("refs/").trim_start_matches("heads/") {
                other if other.starts_with("tags/") || is_a_tag || refspecs[at.saturating_sub(1)] == "tag" => continue,
                "" => "*".to_owned(),
                name if name == "HEAD" || name == "@" || !marks::is_known(name) => self.branch(),
                name => name.to_owned(),
            };
            let deletes = source.is_empty() && !target.is_empty();
            self.note(Effect::Pushes { branch, may_lose_commits: is_forced || deletes || refspec.starts_with('+') });
        }
    }

    /// What a push without a refspec pushes.
    fn default_refspec(&mut self) -> String {
        let branch = self.branch();
        let upstream = format!("branch.{}.merge", branch.to_lowercase());
        match self.git_settings(|key| key == "push.default").pop().as_deref() {
            Some("matching") => "*".to_owned(),
            Some("upstream" | "tracking") => self.git_settings(|key| key == upstream).pop().unwrap_or(branch),
            _ => "HEAD".to_owned(),
        }
    }
}
