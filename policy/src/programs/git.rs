//! Git: which subcommands discard work, show a file or change one. `push.rs` has the pushes.

use std::cell::OnceCell;
use std::process::{Command, Stdio};

use super::arguments::Arguments;
use super::table::{Operands, is_in};
use crate::effect::Effect;
use crate::shell::marks::{self, UNKNOWN};
use crate::shell::{Output, Shell};

/// No alias can take these names, so git need not be asked about them.
const HARMLESS: &str = "status fetch pull merge init clone tag remote check-ignore describe cherry-pick revert shortlog \
    ls-remote ls-tree rev-list merge-base for-each-ref show-ref gc help version";
const WITH_TEXT: &str = "-m -S -G -b -B --message --grep --author --format --pretty --since --source";
const WITH_COMMAND: &str = "--exec --receive-pack --upload-pack --extcmd --tree-filter";

/// What the call has done to the repository so far, and what git has said of it.
#[derive(Default)]
pub struct Git {
    pub branch: Option<String>,
    /// It has packed a commit's files, which lack the uncommitted changes.
    pub has_archived: bool,
    /// Each key is in lower case.
    settings: Vec<(String, String)>,
    stored_settings: OnceCell<Vec<(String, String)>>,
}

impl Shell<'_> {
    pub(super) fn git(&mut self, words: &[String], input: &str) -> Output {
        let words = &words[words.iter().take_while(|word| marks::may_vanish(word)).count()..];
        let (options, command) = Arguments::leading(words, &["-C -c --git-dir --work-tree --namespace --config-env"]);
        let Some((subcommand, words)) = command.split_first() else { return Ok(UNKNOWN.to_owned()) };
        let inherited = shlex::split(&self.variable("GIT_CONFIG_PARAMETERS").concat()).unwrap_or_default();
        let given = inherited
            .iter()
            .map(String::as_str)
            .filter(|setting| marks::is_known(setting))
            .chain(options.values("-c"))
            .map(|setting| setting.split_once('=').unwrap_or((setting, "true")));
        self.git.settings.extend(given.map(|(key, value)| (key.to_lowercase(), value.to_owned())));
        for number in 0.. {
            let variable = |part| self.scope.variables.get(&format!("GIT_CONFIG_{part}_{number}"));
            let (Some(key), Some(value)) = (variable("KEY"), variable("VALUE")) else { break };
            self.git.settings.push((key.concat().to_lowercase(), value.concat()));
        }
        self.apart(|shell| {
            options.values("-C --work-tree").into_iter().for_each(|folder| shell.change_folder(folder));
            shell.git_subcommand(subcommand, words, input)
        })
    }

    fn git_subcommand(&mut self, subcommand: &str, words: &[String], input: &str) -> Output {
        let own_texts = match subcommand {
            "switch" => "-c -C --create --force-create",
            "restore" => "-s",
            "clean" => "-e --exclude",
            "rebase" | "difftool" => "-x",
            "commit" | "tag" | "config" => "-F -f --file",
            "grep" => "-e",
            _ => "",
        };
        let texts =
            if is_in("restore checkout branch read-tree", subcommand) { "-b -B --source --orphan" } else { WITH_TEXT };
        let arguments = Arguments::of(words, &[texts, own_texts, WITH_COMMAND, "--output"]);
        let operands = &arguments.operands[..];
        let first = operands.first().copied().unwrap_or_default();
        let commands = [arguments.values(WITH_COMMAND), arguments.values("-x")].concat();
        let mut printed = commands.into_iter().map(|command| self.run(command, "")).collect::<Output>()?;
        arguments.values("--output").into_iter().for_each(|file| self.touch(Effect::Writes, file));
        arguments.values("-F --file").into_iter().for_each(|file| self.touch(Effect::Reads, file));
        if let Some(paths) = self.discarded(subcommand, &arguments) {
            self.note(Effect::DiscardsWork);
            paths.iter().for_each(|path| self.touch(Effect::Writes, path));
        }
        self.git.has_archived |= subcommand == "archive";
        match subcommand {
            "push" | "send-pack" => self.push(words),
            "subtree" if first == "push" => {
                self.push(&Vec::from_iter(operands.iter().rev().take(2).rev().map(|word| word.to_string())))
            }
            "checkout" | "switch" => {
                let made = arguments.values("-b -B -c -C --create --force-create --orphan").pop();
                let switches = operands.len() == 1 && arguments.before_dashes.is_none() && !self.is_a_path(first);
                self.git.branch = made.or(switches.then_some(first)).map(str::to_owned).or(self.git.branch.take());
            }
            "branch" if arguments.has("-m -M --move") && operands.len() == 1 => {
                self.git.branch = Some(first.to_owned())
            }
            "branch" if arguments.has("-u --set-upstream-to") => {
                let upstream = arguments.values("--set-upstream-to").pop().unwrap_or(first);
                let key = format!("branch.{}.merge", self.branch().to_lowercase());
                self.git.settings.push((key, upstream.split_once('/').unwrap_or_default().1.to_owned()));
            }
            "branch" | "rev-parse" | "symbolic-ref" if arguments.has("--show-current --abbrev-ref --short") => {
                return Ok(self.branch());
            }
            "rev-parse" if arguments.has("--show-toplevel") => return Ok(self.project.tops[0].display().to_string()),
            // To remove all the files that these list is to lose the work, as it is to remove the index.
            "ls-files"
                if operands.is_empty()
                    && arguments.has("-o -m --others --modified")
                    && !arguments.has("-i --ignored") =>
            {
                return Ok(self.project.tops[0].join(".git/index\n").display().to_string());
            }
            "ls-files" => return Ok(operands.join("\n") + "\n"),
            "rm" if !arguments.has("--cached -n --dry-run") => {
                operands.iter().for_each(|path| self.touch(Effect::Removes, path))
            }
            "mv" if !arguments.has("-n --dry-run") => _ = self.transfer(Operands::Moved, &arguments, ""),
            "apply" | "am" if !arguments.has("--check --stat --cached") => {
                let diff = operands.iter().filter_map(|file| self.text_of(file)).collect::<String>() + input;
                self.apply_diff(&diff);
            }
            "config" => self.configure(&arguments),
            "remote" if arguments.has("--mirror") => {
                self.git.settings.push(("remote.new.mirror".into(), "true".into()))
            }
            "bisect" | "submodule" if is_in("run foreach", first) => {
                let command =
                    words.iter().skip_while(|word| *word != first).skip(1).skip_while(|word| word.starts_with('-'));
                printed += &self.run(&Vec::from_iter(command.cloned()).join(" "), "")?;
            }
            "log" | "diff" | "show" | "grep" | "blame" | "annotate" | "cat-file" | "add" | "hash-object"
            | "archive" => self.show_files(subcommand, &arguments),
            _ if is_in(HARMLESS, subcommand) || is_in("commit branch stash reset rebase rev-parse rm", subcommand) => {}
            _ => printed += &self.follow_alias(subcommand, words, input)?,
        }
        Ok(printed + UNKNOWN)
    }

    /// Whether a subcommand discards uncommitted changes, and if so the paths that it names.
    fn discarded<'w>(&self, subcommand: &str, arguments: &Arguments<'w>) -> Option<Vec<&'w str>> {
        let (operands, is_forced) = (&arguments.operands, arguments.has("-f --force"));
        let first = operands.first().copied().unwrap_or_default();
        let is_a_trial = arguments.has("-n --dry-run -h --help");
        let paths = match arguments.before_dashes {
            Some(count) => operands[count..].to_vec(),
            None => operands.iter().copied().filter(|operand| self.is_a_path(operand)).collect(),
        };
        let discards = match subcommand {
            "reset" => arguments.has("--hard --merge"),
            "checkout" => {
                is_forced || arguments.has("-p --patch --pathspec-from-file") || !paths.is_empty() || operands.len() > 1
            }
            "switch" => is_forced || arguments.has("--discard-changes"),
            "restore" => arguments.has("-W --worktree") || !arguments.has("-S --staged"),
            "clean" => {
                !arguments.has("-i")
                    && (is_forced || self.git.settings.iter().any(|(key, _)| key == "clean.requireforce"))
            }
            "rm" => is_forced && !arguments.has("--cached"),
            "checkout-index" => is_forced && !arguments.has("--prefix --temp"),
            "read-tree" => arguments.has("-u") && arguments.has("--reset"),
            "stash" => is_in("drop clear", first),
            "worktree" => first == "remove" && is_forced,
            "update-ref" => arguments.has("-d") && first.ends_with("stash"),
            "reflog" => {
                is_in("expire delete", first)
                    && (arguments.has("--all") || operands.iter().any(|name| name.contains("stash")))
            }
            "apply" => arguments.has("-R --reverse") && !arguments.has("--check --cached"),
            _ => false,
        };
        (discards && !is_a_trial).then_some(paths)
    }

    fn is_a_path(&self, operand: &str) -> bool {
        let is_a_branch = || self.project.tops.iter().any(|top| top.join(".git/refs/heads").join(operand).is_file());
        operand.starts_with(':')
            || operand.contains('*')
            || (self.paths(operand).iter().any(|path| path.exists()) && !is_a_branch())
    }

    fn show_files(&mut self, subcommand: &str, arguments: &Arguments) {
        let shows_nothing = match subcommand {
            "log" => !arguments.has("-p -u -L --patch"),
            "grep" => arguments.has("-l -c -q --name-only --count --quiet"),
            "hash-object" => !arguments.has("-w"),
            "cat-file" => arguments.has("-e -t -s"),
            _ => arguments.has("--stat --name-only --name-status --numstat --quiet --dry-run"),
        };
        let pattern = usize::from(subcommand == "grep" && !arguments.has("-e"));
        for operand in arguments.operands.iter().skip(pattern).filter(|_| !shows_nothing) {
            match operand.rsplit_once(':') {
                // In `REVISION:PATH`, the path starts at the repository's top.
                Some((_, path)) if !path.starts_with("./") => {
                    self.project.resolve(path).into_iter().for_each(|path| self.note(Effect::Reads(path)))
                }
                Some((_, path)) => self.touch(Effect::Reads, path),
                None => self.touch(Effect::Reads, operand),
            }
        }
    }

    fn configure(&mut self, arguments: &Arguments) {
        let operands = arguments.operands.strip_prefix(&["set"]).unwrap_or(&arguments.operands);
        let is_a_query = arguments.has("-l --list --get --get-all --get-regexp")
            || operands.first().is_some_and(|word| is_in("get list", word));
        let changes = !is_a_query && (operands.len() > 1 || arguments.has("--unset --unset-all --remove-section"));
        if let ([key, value, ..], true) = (operands, changes) {
            self.git.settings.push((key.to_lowercase(), (*value).to_owned()));
        }
        let global = arguments.has("--global").then(|| self.variable("HOME").concat() + "/.gitconfig");
        for file in arguments.values("-f --file").into_iter().chain(global.as_deref()) {
            self.touch(if changes { Effect::Writes } else { Effect::Reads }, file);
        }
    }

    fn follow_alias(&mut self, name: &str, words: &[String], input: &str) -> Output {
        let key = format!("alias.{}", name.to_lowercase());
        let Some(alias) = self.git_settings(|other| other == key).pop() else { return Ok(String::new()) };
        self.scope.arguments = [&[name.to_owned()], words].concat();
        self.run(&format!("{} \"$@\"", alias.strip_prefix('!').map_or(format!("git {alias}"), str::to_owned)), input)
    }

    /// The values of the settings whose keys pass the test: those that are stored, and then the call's own.
    pub(super) fn git_settings(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
        let stored = self.git.stored_settings.get_or_init(|| {
            let listing = self.ask_git(&["config", "--null", "--get-regexp", r"^(alias|remote|push|branch)\."]);
            let settings = listing.split('\0').map(|entry| entry.split_once('\n').unwrap_or((entry, "true")));
            settings.map(|(key, value)| (key.to_lowercase(), value.to_owned())).collect()
        });
        let all = stored.iter().chain(&self.git.settings);
        all.filter(|(key, _)| is_wanted(key)).map(|(_, value)| value.clone()).collect()
    }

    /// The branch that is checked out by now.
    pub(super) fn branch(&mut self) -> String {
        let branch =
            self.git.branch.take().unwrap_or_else(|| self.ask_git(&["branch", "--show-current"]).trim().to_owned());
        self.git.branch.insert(branch).clone()
    }

    fn ask_git(&self, arguments: &[&str]) -> String {
        let asked = Command::new("git").args(arguments).current_dir(self.folder()).stdin(Stdio::null()).output();
        asked.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default()
    }
}
