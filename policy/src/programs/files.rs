//! The programs that read, write, copy and remove files.

use super::arguments::{Arguments, is_among};
use super::table::{Operands, Program, is_in};
use crate::effect::Effect;
use crate::paths::tidied;
use crate::shell::marks::{self, UNKNOWN};
use crate::shell::{Output, Shell};

impl Shell<'_> {
    /// Follows a program by its row.
    pub(super) fn use_files(&mut self, row: &Program, name: &str, words: &[String], input: &str) -> Output {
        let mut arguments = Arguments::of(words, &[row.texts, row.reads, row.loads, row.writes, row.runs]);
        // On macOS `sed -i ''` keeps no copy, and the script follows. Elsewhere that is the script, and a file follows.
        if let ("sed", ["", next, ..]) = (name, &arguments.operands[..])
            && arguments.has("-i")
            && marks::is_known(next)
            && self.text_of(next).is_none()
            && [next, start_of(next)].iter().flat_map(|word| self.paths(word)).all(|path| !path.exists())
        {
            arguments.operands.remove(0);
        }
        let mut scripts = arguments.values("-e --expression --regexp");
        if row.script_unless.is_some_and(|options| !arguments.has(options)) && !arguments.operands.is_empty() {
            scripts.push(arguments.operands.remove(0));
        }
        let mut read = input.to_owned();
        for (option, value) in arguments.options.iter().filter_map(|(option, value)| Some((option, (*value)?))) {
            if is_among(option, row.loads) {
                self.touch(Effect::Loads, value);
            } else if is_among(option, row.runs) {
                self.apart(|shell| shell.run(value, ""))?;
            } else if !is_among(option, row.texts) && !is_among(option, row.writes) {
                read += &self.read(value, input);
            }
        }
        let mode = row.modes.iter().find(|(options, _)| arguments.has(options)).map_or(row.operands, |(_, mode)| *mode);
        // As in `ruff format`.
        let edits = arguments.operands.first().is_some_and(|verb| is_in("format fmt fix", verb))
            && !arguments.has("--check --diff");
        let mode = if row.names.is_empty() && edits { Operands::Edited } else { mode };
        if row.names.is_empty() {
            self.show(input);
            // As in `key=FILE` and `@FILE`.
            let values = arguments.operands.iter().filter_map(|word| word.rsplit_once(['=', '@']));
            values.for_each(|(_, file)| self.touch(Effect::Reads, file));
        }
        if is_in("grep egrep rg", name) && mode == Operands::Read {
            self.read_files_named(&arguments.values("--include -g --glob --iglob"), &arguments.operands);
        }
        read += &self.follow_scripts(name, &scripts, input)?;
        let printed = self.use_operands(mode, &arguments, input);
        let printed = match mode {
            Operands::Ignored if name != "tr" => UNKNOWN.to_owned(),
            Operands::Listed | Operands::Printed | Operands::Filled => printed,
            _ => filtered(name, &arguments, &scripts, &(read + &printed)),
        };
        arguments.values(row.writes).into_iter().for_each(|file| self.write(file, &printed));
        Ok(printed)
    }

    fn follow_scripts(&mut self, name: &str, scripts: &[&str], input: &str) -> Output {
        let follow = |script: &&str| match name {
            "sed" | "gsed" => self.follow_sed(script),
            _ if name.ends_with("awk") || name == "jq" => self.follow_code(script, &[]),
            _ => Ok(String::new()),
        };
        let printed = scripts.iter().map(follow).collect();
        if name == "patch" {
            self.apply_diff(input);
        }
        printed
    }

    /// Sed's commands `r`, `w` and `e` end with a file or a command.
    fn follow_sed(&mut self, script: &str) -> Output {
        let mut printed = String::new();
        for (command, argument) in script.split([';', '\n']).filter_map(|part| part.trim().split_once(' ')) {
            let is_bare = |letters: &[char]| {
                command
                    .strip_suffix(letters)
                    .is_some_and(|address| !address.contains(char::is_alphabetic) || address.ends_with('/'))
            };
            if is_bare(&['r', 'R']) {
                printed += &self.read(argument.trim(), "");
            } else if is_bare(&['w', 'W']) {
                self.write(argument.trim(), UNKNOWN);
            } else if is_bare(&['e']) {
                printed += &self.apart(|shell| shell.run(argument, ""))?;
            }
        }
        Ok(printed)
    }

    /// Notes the files that a unified diff changes.
    pub(super) fn apply_diff(&mut self, diff: &str) {
        for heading in diff.lines().filter_map(|line| line.strip_prefix("--- ").or(line.strip_prefix("+++ "))) {
            let file = heading.split('\t').next().unwrap_or_default();
            self.touch(Effect::Writes, file.strip_prefix("a/").or(file.strip_prefix("b/")).unwrap_or(file));
        }
    }

    fn use_operands(&mut self, mode: Operands, arguments: &Arguments, input: &str) -> String {
        let operands = &arguments.operands[..];
        let mut each = |effect, files: &[&str]| files.iter().for_each(|file| self.touch(effect, file));
        let read = match mode {
            Operands::Ignored => &[][..],
            Operands::Listed => {
                return operands.iter().filter(|path| **path != ".").map(|path| format!("{path}\n")).collect();
            }
            Operands::Printed if operands.is_empty() => return input.to_owned(),
            Operands::Read | Operands::Printed => operands,
            Operands::Converted => {
                each(Effect::Writes, operands.get(1..).unwrap_or_default());
                operands.get(..1).unwrap_or_default()
            }
            Operands::Packed => {
                each(Effect::Writes, operands.get(..1).unwrap_or_default());
                operands.get(1..).unwrap_or_default()
            }
            Operands::Replaced | Operands::Edited => {
                each(if mode == Operands::Edited { Effect::Writes } else { Effect::Removes }, operands);
                operands
            }
            Operands::Written | Operands::Removed | Operands::GivenAMode => {
                let effects = [(Operands::Written, Effect::Writes as fn(_) -> _), (Operands::Removed, Effect::Removes)];
                each(
                    effects.iter().find(|(of, _)| *of == mode).map_or(Effect::SetsMode, |(_, effect)| *effect),
                    operands,
                );
                &[]
            }
            Operands::Created => {
                each(Effect::Creates, operands);
                operands.iter().for_each(|folder| self.make_folder(folder));
                &[]
            }
            Operands::Filled => {
                operands.iter().for_each(|file| self.write(file, input));
                return input.to_owned();
            }
            Operands::Copied | Operands::Moved | Operands::Linked => return self.transfer(mode, arguments, input),
        };
        read.iter().map(|file| self.read(file, input)).collect()
    }

    pub(super) fn transfer(&mut self, mode: Operands, arguments: &Arguments, input: &str) -> String {
        let mut sources = arguments.operands.clone();
        let given = arguments.values("-t --target-directory").pop();
        let target = given.or_else(|| (sources.len() > 1).then(|| sources.pop())?).unwrap_or(".");
        let is_folder = given.is_some()
            || (!arguments.has("-T --no-target-directory") && (target.ends_with('/') || self.is_folder(target)));
        if arguments.has("--delete --delete-after --delete-before --delete-during") {
            self.touch(Effect::Removes, target);
        }
        let mut printed = String::new();
        for source in sources {
            let name = source.trim_end_matches('/').rsplit(['/', ':']).next().unwrap_or_default();
            let destination = if is_folder { format!("{target}/{name}") } else { target.to_owned() };
            let is_on_a_host = source.split_once(':').is_some_and(|(host, _)| !host.contains('/'));
            let text = self.read(source, input) + if is_on_a_host { marks::DOWNLOAD } else { "" };
            if mode == Operands::Moved {
                self.touch(Effect::Removes, source);
            }
            if mode == Operands::Copied {
                self.write(&destination, &text);
            } else {
                // A link at the destination is replaced, and not followed.
                self.touch(Effect::Removes, &destination);
                self.files.extend(self.paths(&destination).into_iter().map(|path| (path, text.clone())));
            }
            if mode == Operands::Linked {
                for link in self.paths(&destination) {
                    self.links.insert(link.clone(), tidied(&link.with_file_name("").join(source)));
                }
            }
            printed += &text;
        }
        printed
    }

    pub(super) fn dd(&mut self, words: &[String], input: &str) -> String {
        let value = |key| words.iter().find_map(|word| word.strip_prefix(key));
        let text = value("if=").map_or(input.to_owned(), |file| self.read(file, input));
        value("of=").into_iter().for_each(|file| self.write(file, &text));
        text
    }

    pub(super) fn tar(&mut self, words: &[String], input: &str) -> Output {
        // Its first group of options needs no dash.
        let mut words = words.to_vec();
        words.first_mut().into_iter().filter(|first| !first.starts_with('-')).for_each(|first| first.insert(0, '-'));
        let arguments =
            Arguments::of(&words, &["-f -C -T -I --file --directory --exclude --to-command --use-compress-program"]);
        let (archive, folder) =
            (arguments.values("-f --file").pop().unwrap_or("-"), arguments.values("-C --directory").pop());
        let packs = arguments.has("-c -r -u --create --append --update");
        let text = if packs { UNKNOWN.to_owned() } else { marks::derived_from(&self.read(archive, input)) };
        if packs && archive != "-" {
            self.touch(Effect::Writes, archive);
        }
        self.apart(|shell| {
            folder.into_iter().for_each(|folder| shell.change_folder(folder));
            for file in &arguments.operands {
                shell.touch(Effect::Reads, file);
                arguments.has("--remove-files").then(|| shell.touch(Effect::Removes, file));
            }
            if arguments.has("-x --extract --get") && !arguments.has("-O --to-stdout") {
                arguments.operands.iter().chain([&"."]).for_each(|file| shell.touch(Effect::Writes, file));
                if shell.git.has_archived && shell.project.tops.contains(&shell.folder().into()) {
                    shell.note(Effect::DiscardsWork);
                }
            }
            let actions =
                arguments.values("--checkpoint-action").into_iter().filter_map(|action| action.strip_prefix("exec="));
            let commands = actions.chain(arguments.values("-I --to-command --use-compress-program"));
            Ok(commands.map(|command| shell.run(command, &text)).collect::<Output>()? + &text)
        })
    }
}

/// What a filter makes of a text. Of a list of variables, some leave only the names, or a few lines.
fn filtered(name: &str, arguments: &Arguments, scripts: &[&str], text: &str) -> String {
    let script = scripts.concat().replace(' ', "");
    let leaves_names = match name {
        "cut" => arguments.values("-d") == ["="] && arguments.values("-f") == ["1"],
        "awk" => arguments.values("-F") == ["="] && script == "{print$1}",
        "sed" => script.starts_with("s/=.*/") && !script.contains(['&', '\\']),
        _ => false,
    };
    let parts = scripts.join("|").replace(['^', '\\', '(', ')', '='], "");
    let is_in_a_name =
        |c: char| c.is_ascii_uppercase() || "_|".contains(c) || (arguments.has("-i") && c.is_ascii_lowercase());
    let picks_names = is_in("grep egrep rg", name)
        && !arguments.has("-v -A -B -C -z -f --invert-match")
        && parts.chars().all(is_in_a_name)
        && parts.split('|').all(|part| part.len() > 1);
    let derived = marks::derived_from(text);
    match (leaves_names, picks_names) {
        (true, _) => UNKNOWN.to_owned(),
        (_, true) => derived.replace(&marks::variables("*"), &marks::variables(&format!("*{}", parts.to_uppercase()))),
        // Lines that are known stay lines, as the names of files do.
        _ if is_in("sort uniq head tail", name) && marks::is_known(text) => text.to_owned(),
        _ => derived,
    }
}

/// A path as far as its first name.
fn start_of(path: &str) -> &str {
    path.match_indices('/').find(|(at, _)| *at > 0).map_or(path, |(at, _)| &path[..at])
}
