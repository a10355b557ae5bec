//! Turns the start of a program into effects. Most programs are a row of the [`table`].

mod arguments;
mod code;
mod files;
mod find;
mod git;
mod network;
mod push;
mod table;

use self::arguments::Arguments;
pub use self::git::Git;
use self::table::{INTERPRETERS, OTHER, PROGRAMS, SHELLS, STARTERS, Starter, is_in};
use crate::effect::Effect;
use crate::shell::marks::{self, DOWNLOAD, UNKNOWN};
use crate::shell::{Output, Shell};

const PATCH_HEADINGS: [&str; 4] = ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"];

/// The files that a patch for `apply_patch` names. Codex trims a heading's line before it reads it.
pub fn patched_files(patch: &str) -> impl Iterator<Item = &str> {
    patch
        .lines()
        .filter_map(|line| PATCH_HEADINGS.iter().find_map(|heading| line.trim().strip_prefix(heading)))
        .map(str::trim)
}

impl Shell<'_> {
    /// Follows a program that is no part of the shell.
    pub(crate) fn start(&mut self, words: &[String], input: &str) -> Output {
        let Some((program, arguments)) = words.split_first() else { return Ok(String::new()) };
        // As in `npx npm@10`.
        let unversioned = program.rsplit_once('@').filter(|(name, _)| !name.is_empty() && !name.contains('/'));
        self.note(Effect::Starts([&[unversioned.map_or(&**program, |(name, _)| name).to_owned()], arguments].concat()));
        // The shell's complaint about a missing program repeats its name.
        self.show(program);
        if program.contains(DOWNLOAD) {
            self.note(Effect::RunsDownload);
            return Ok(DOWNLOAD.to_owned());
        }
        // The variable is empty, as in `$SUDO rm`, or names a program that gets these arguments.
        if marks::may_vanish(program) && arguments.first().is_some_and(|next| !next.starts_with('-')) {
            return Ok(self.command(arguments, input)? + &self.use_files(&OTHER, "", arguments, input)?);
        }
        if let Some(script) = self.text_of(program).filter(|_| program.contains('/')) {
            return self.run_script(&script, words, input);
        }
        // On macOS, `GIT` starts git.
        let name = &*program.rsplit('/').next().unwrap_or_default().to_ascii_lowercase();
        let with_subcommand = arguments.first().map(|subcommand| format!("{name}_{subcommand}")).unwrap_or_default();
        if let Some(starter) = STARTERS.iter().find(|starter| is_in(starter.names, &with_subcommand)) {
            return self.apart(|shell| shell.start_another(starter, name, &arguments[1..], input));
        }
        if let Some(starter) = STARTERS.iter().find(|starter| is_in(starter.names, name)) {
            let start = |shell: &mut Self| shell.start_another(starter, name, arguments, input);
            return if is_in("command builtin time {", program) { start(self) } else { self.apart(start) };
        }
        if is_in(SHELLS, name) || *program == self.variable("SHELL").concat() {
            return self.start_shell(arguments, input);
        }
        if is_in("xargs parallel", name) {
            return self.xargs(arguments, input);
        }
        self.show(&arguments.concat());
        let unnumbered = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        if let Some(interpreter) = INTERPRETERS.iter().find(|interpreter| is_in(interpreter.names, unnumbered)) {
            return self.interpret(interpreter, arguments, input);
        }
        match name {
            "git" => self.git(arguments, input),
            "find" | "gfind" => self.find(arguments),
            "curl" | "wget" | "http" | "https" | "xh" | "aria2c" | "fetch" => Ok(self.fetch(name, arguments, input)),
            "nc" | "ncat" | "netcat" | "socat" | "telnet" => self.connect(name, arguments, input),
            "tar" | "gtar" | "bsdtar" => self.tar(arguments, input),
            "make" | "gmake" => self.make(arguments, input),
            "dd" => Ok(self.dd(arguments, input)),
            "apply_patch" | "applypatch" => {
                patched_files(&(arguments.join("\n") + "\n" + input)).for_each(|file| self.write(file, input));
                Ok(UNKNOWN.to_owned())
            }
            _ if name.starts_with("git-") => self.git(&[&[name[4..].to_owned()], arguments].concat(), input),
            _ => match self.answer(name, arguments) {
                Some(printed) => Ok(printed),
                None => {
                    let row = PROGRAMS.iter().find(|row| is_in(row.names, name));
                    self.use_files(row.unwrap_or(&OTHER), name, arguments, input)
                }
            },
        }
    }

    /// What a program prints that only works a name out, or lists variables.
    fn answer(&mut self, name: &str, arguments: &[String]) -> Option<String> {
        let operands = Arguments::of(arguments, &[]).operands;
        let first = operands.first().copied().unwrap_or_default();
        Some(match name {
            "printenv" if operands.is_empty() => marks::variables("*"),
            "printenv" => operands.iter().flat_map(|name| self.variable(name)).collect(),
            "ps" if first.contains('e') && first.chars().all(|c| "aeuwx".contains(c)) => marks::variables("*"),
            "basename" => first.rsplit('/').next()?.to_owned(),
            "dirname" => first.rsplit_once('/').map_or(".", |(folder, _)| folder).to_owned(),
            "mktemp" => {
                let path = format!("/tmp/made-{}", self.files.len());
                self.files.insert(path.clone().into(), String::new());
                if Arguments::of(arguments, &[]).has("-d --directory") {
                    self.make_folder(&path);
                }
                path
            }
            _ => return None,
        })
    }

    fn start_another(&mut self, starter: &Starter, name: &str, words: &[String], input: &str) -> Output {
        let valued = [starter.texts, starter.runs, starter.folder, starter.writes, starter.loads];
        let (mut options, mut command) = Arguments::leading(words, &valued);
        if starter.skips > 0 {
            let (more, rest) = Arguments::leading(command.get(starter.skips..).unwrap_or_default(), &valued);
            options.options.extend(more.options);
            command = rest;
        }
        options.values(starter.folder).into_iter().for_each(|folder| self.change_folder(folder));
        options.values(starter.writes).into_iter().for_each(|file| self.touch(Effect::Writes, file));
        let loaded = options.values(starter.loads).into_iter().chain(name.starts_with("dotenv").then_some(".env"));
        loaded.for_each(|file| self.touch(Effect::Loads, file));
        let is_assignment = |word: &str| word.split_once('=').is_some_and(|(name, _)| !name.contains([' ', '/']));
        while let Some((assignment, rest)) =
            command.split_first().filter(|(word, _)| is_assignment(word) || *word == "-")
        {
            let (variable, value) = assignment.split_once('=').unwrap_or_default();
            self.scope.variables.insert(variable.to_owned(), vec![value.to_owned()]);
            command = rest;
        }
        match options.values(starter.runs).pop() {
            Some(script) => {
                self.run_script(&format!("{script} \"$@\""), &[&[name.to_owned()], command].concat(), input)
            }
            None if name == "command" && options.has("-v -V") => Ok(command.join("\n")),
            None if command.is_empty() && name == "env" && !options.has("-i") => Ok(marks::variables("*")),
            None if command.is_empty() && is_in("sudo su", name) => self.run(input, ""),
            None if starter.joins => self.run(&command.join(" "), input),
            None => self.command(command, input),
        }
    }

    fn start_shell(&mut self, words: &[String], input: &str) -> Output {
        let words: Vec<String> = words.iter().map(|word| if word == "+o" { "-o" } else { word }.to_owned()).collect();
        let (options, operands) = Arguments::leading(&words, &["-o -O --rcfile --init-file"]);
        self.apart(|shell| {
            shell.scope.traces = options.has("-x -v --verbose");
            match operands.first().filter(|_| !options.has("-s")) {
                _ if options.has("-n --version") && !shell.scope.traces => Ok(String::new()),
                Some(script) if options.has("-c") => shell.run_script(script, &operands[1..], input),
                Some(file) => {
                    let script = shell.read(file, input);
                    shell.show(&operands.concat());
                    shell.run_script(&script, operands, "")
                }
                None => shell.run_script(input, &[&[String::new()], operands].concat(), ""),
            }
        })
    }

    fn run_script(&mut self, script: &str, arguments: &[String], input: &str) -> Output {
        self.apart(|shell| {
            shell.scope.arguments = arguments.to_vec();
            shell.run(script, input)
        })
    }

    fn xargs(&mut self, words: &[String], input: &str) -> Output {
        let (options, command) =
            Arguments::leading(words, &["-I -n -P -d -L -s -E -a -j --arg-file --max-args --delimiter"]);
        let mut lists = command.splitn(2, |word| word == ":::");
        let (command, listed) = (lists.next().unwrap_or_default(), lists.next().unwrap_or_default());
        let input = options.values("-a --arg-file").pop().map_or(input.to_owned(), |file| self.read(file, input));
        let input = listed.iter().fold(input, |input, item| input + item + "\n");
        let placeholder = options.values("-I --replace").pop().unwrap_or("{}");
        if command.is_empty() {
            return Ok(input);
        }
        if command.iter().any(|word| word.contains(placeholder)) {
            let filled = |line: &str| Vec::from_iter(command.iter().map(|word| word.replace(placeholder, line)));
            let lines = input.lines().chain(input.is_empty().then_some(UNKNOWN));
            return lines
                .map(|line| {
                    self.spend(line.len().saturating_mul(command.concat().len()))
                        .and_then(|()| self.command(&filled(line), ""))
                })
                .collect();
        }
        let items = match options.has("-0 -d --null --delimiter") {
            true => input.lines().map(str::to_owned).collect(),
            false => shlex::split(&input).unwrap_or_else(|| input.split_whitespace().map(str::to_owned).collect()),
        };
        self.command(&[command, &items].concat(), "")
    }

    /// Follows the recipes that the call itself gives.
    fn make(&mut self, words: &[String], input: &str) -> Output {
        let arguments = Arguments::of(words, &["-f -C -E -j --file --eval"]);
        let mut rules = arguments.values("-E --eval").join("\n");
        for file in arguments.values("-f --file") {
            rules += &format!("\n{}", self.read(file, input));
        }
        fn recipe(line: &str) -> Option<&str> {
            line.strip_prefix('\t').or(line.split_once(';').map(|(_, recipe)| recipe))
        }
        let recipes = rules.lines().filter_map(recipe).map(|recipe| recipe.trim_start_matches([' ', '@', '-']));
        recipes.map(|recipe| self.run_script(&recipe.replace("$$", "$"), &[], "")).collect()
    }
}
