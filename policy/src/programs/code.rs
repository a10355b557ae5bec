//! Reads code that a call gives to an interpreter. It has no grammar for that: it goes by texts in quotes, and the names near them.

use std::collections::HashMap;

use super::arguments::Arguments;
use super::network::is_remote;
use super::table::Interpreter;
use crate::effect::Effect;
use crate::shell::marks::{self, DOWNLOAD, UNKNOWN};
use crate::shell::{Output, STEP, Shell};

/// Names in lower case, without `sync` at the end.
const STARTS: &str = "system popen exec execfile execv execvp execlp spawn run call check_call check_output getoutput shell_exec passthru qx";
const EVALUATES: &str = "exec eval function runinthiscontext runinnewcontext system";
const FETCHES: &str = "urlopen urlretrieve fetch requests httpx http https lwp tiny net";
const REMOVES: &str = "unlink remove rmtree rm rmdir rename move removedirs rm_rf rm_f delete";
const WRITES: &str = "write_text write_bytes writefile appendfile createwritestream truncate file_put_contents inplace";
const COPIES: &str = "copy copy2 copyfile copytree cp";
const ONLY_LOOKS: &str = "exists isfile is_file stat getsize getmtime access print log";
const LOADS: &str = "load_dotenv loadenvfile dotenv";
/// How each language names all variables, and what follows where it takes only one.
const ENVIRONMENTS: [&str; 6] = ["os.environ", "process.env", "%ENV", "ENVIRON", "$ENV", "Deno.env"];

/// One statement: its names in lower case, its texts in quotes, and all that stands outside those.
#[derive(Default)]
struct Statement {
    outside: String,
    texts: Vec<String>,
}

impl Statement {
    fn names(&self) -> impl Iterator<Item = &str> {
        self.outside.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|name| !name.is_empty())
    }

    fn has(&self, list: &str) -> bool {
        self.names().any(|name| list.split(' ').any(|listed| name.to_lowercase().trim_end_matches("sync") == listed))
    }

    fn opens_to_write(&self) -> bool {
        let is_a_mode = |text: &String| {
            text.len() <= 3 && text.contains(['w', 'a', '+', '>']) && text.chars().all(|c| "rwabxt+>".contains(c))
        };
        let opens =
            self.has("open opensync fopen") && self.texts.iter().any(|text| is_a_mode(text) || text.starts_with('>'));
        // Awk redirects as a shell does.
        opens
            || (self.has("print printf")
                && self.outside.replace(' ', "").contains(">\"")
                && !self.outside.contains('('))
    }
}

fn statements(code: &str) -> Vec<Statement> {
    let (mut all, mut depth, mut rest) = (vec![Statement::default()], 0_usize, code);
    while let (Some(c), Some(statement)) = (rest.chars().next(), all.last_mut()) {
        let quote = ["\"\"\"", "'''", "\"", "'", "`"].into_iter().find(|quote| rest.starts_with(quote));
        rest = &rest[quote.map_or(c.len_utf8(), str::len)..];
        if let Some(quote) = quote {
            let line = if quote.len() == 1 && c != '`' { rest.split('\n').next().unwrap_or_default() } else { rest };
            let end = line
                .match_indices(quote)
                .map(|(at, _)| at)
                .find(|at| !line[..*at].ends_with('\\'))
                .unwrap_or(line.len());
            statement.texts.push(rest[..end].replace("\\\"", "\"").replace("\\'", "'").replace("\\n", "\n"));
            statement.outside += if c == '`' { " qx \"" } else { "\"" };
            rest = rest[end..].strip_prefix(quote).unwrap_or(&rest[end..]);
            continue;
        }
        statement.outside.push(c);
        match c {
            '(' | '[' => depth += 1,
            ')' | ']' => depth = depth.saturating_sub(1),
            ';' | '\n' if depth == 0 => all.push(Statement::default()),
            _ => {}
        }
    }
    all
}

impl Shell<'_> {
    pub(super) fn interpret(&mut self, interpreter: &Interpreter, words: &[String], input: &str) -> Output {
        let (options, mut operands) = Arguments::leading(words, &[interpreter.code, interpreter.texts]);
        options.values("--env-file").into_iter().for_each(|file| self.touch(Effect::Loads, file));
        let mut code = options.values(interpreter.code).join("\n");
        if code.is_empty() && !options.has("-m") {
            let subcommand = operands.first().filter(|word| ["run", "eval"].contains(&word.as_str()));
            let script;
            (script, operands) = Arguments::leading(&operands[usize::from(subcommand.is_some())..], &[])
                .1
                .split_first()
                .map_or(("-", &[][..]), |(script, rest)| (script, rest));
            code = match script {
                _ if subcommand.is_some_and(|word| word == "eval") => script.to_owned(),
                _ if script.contains("://") && is_remote(script) => DOWNLOAD.to_owned(),
                _ => self.read(script, input),
            };
        }
        let read: String = operands.iter().map(|file| self.read(file, input)).collect();
        if options.has("-i") && interpreter.names != "python pypy" {
            operands.iter().for_each(|file| self.touch(Effect::Writes, file));
        }
        let evaluates = statements(&code).iter().any(|statement| statement.has(EVALUATES));
        if code.contains(DOWNLOAD) || (evaluates && (input.contains(DOWNLOAD) || read.contains(DOWNLOAD))) {
            self.note(Effect::RunsDownload);
        }
        self.show(input);
        Ok(self.follow_code(&code, operands)? + &marks::derived_from(&read))
    }

    /// `arguments` are those that the code gets.
    pub(super) fn follow_code(&mut self, code: &str, arguments: &[String]) -> Output {
        self.spend(16 * code.len())?;
        let mut printed = marks::derived_from(code) + &variables_named(code);
        let (mut statements, mut assigned) = (statements(code), HashMap::<String, Vec<String>>::new());
        let fetches = statements.iter().any(|statement| {
            statement.has(FETCHES) && statement.texts.iter().any(|text| text.contains("://") && is_remote(text))
        });
        for statement in &mut statements {
            // A name stands for the texts that it was given.
            let known: Vec<String> =
                statement.names().filter_map(|name| assigned.get(name)).flatten().take(8).cloned().collect();
            statement.texts.splice(..0, known);
            if statement.has("argv") {
                statement.texts.splice(..0, arguments.iter().cloned());
            }
            self.spend(STEP + statement.texts.iter().map(String::len).sum::<usize>())?;
            if let Some((name, value)) =
                statement.outside.split_once('=').filter(|_| !statement.has("open read read_text readfile"))
            {
                let name = name.split_whitespace().last().unwrap_or_default().trim_start_matches('$');
                if !value.starts_with(['=', '>']) {
                    assigned.insert(name.to_owned(), statement.texts.clone());
                }
            }
            if fetches && statement.has(EVALUATES) {
                self.note(Effect::RunsDownload);
            }
            printed += &self.follow_statement(statement, fetches)?;
        }
        Ok(if fetches { printed + DOWNLOAD } else { printed })
    }

    fn follow_statement(&mut self, statement: &Statement, fetches: bool) -> Output {
        let texts = &statement.texts;
        let mut printed = String::new();
        if statement.has(STARTS) || statement.outside.contains("|\"") || statement.outside.contains("| getline") {
            // The first text may name a module, as in `require("child_process")`.
            let texts = &texts[texts.iter().take_while(|text| text.ends_with("process")).count()..];
            for text in texts.iter().filter(|text| text.contains(' ') || texts.len() == 1) {
                printed += &self.apart(|shell| shell.run(text, ""))?;
            }
            printed += &self.apart(|shell| shell.command(texts, ""))?;
        }
        let paths = self.paths_in(statement);
        let text = if fetches { DOWNLOAD } else { UNKNOWN };
        if statement.has(LOADS) {
            paths.iter().map(String::as_str).chain([".env"]).for_each(|file| self.touch(Effect::Loads, file));
        } else if statement.has(REMOVES) || statement.outside.contains("os.replace") {
            paths.iter().for_each(|file| self.touch(Effect::Removes, file));
        } else if statement.has(COPIES) || statement.has("urlretrieve") {
            paths.iter().rev().skip(1).for_each(|file| self.touch(Effect::Reads, file));
            paths.last().into_iter().for_each(|file| self.write(file, text));
        } else if statement.has(WRITES) || statement.opens_to_write() || statement.outside.contains("File.write") {
            // The file comes before what is written to it, except in awk.
            let mut files = paths.iter().filter(|path| path.contains(['/', '.']) && !path.contains('\n'));
            let file =
                if statement.outside.contains('(') || statement.has("open") { files.next() } else { files.next_back() };
            file.or(paths.first()).into_iter().for_each(|file| self.write(file, text));
            if statement.has("read read_text readfile") {
                paths.iter().filter(|path| Some(*path) != file).for_each(|file| self.touch(Effect::Reads, file));
            }
        } else if !statement.has(STARTS)
            && (!statement.has(ONLY_LOOKS)
                || statement.has("open read read_text read_bytes readfile getline input dotenv_values"))
        {
            printed.extend(paths.iter().map(|file| self.read(file, "")));
        }
        Ok(printed)
    }

    /// The paths that a statement's texts may name. Where it joins them, or starts from the home, they make one.
    fn paths_in(&self, statement: &Statement) -> Vec<String> {
        let home = self.variable("HOME").concat();
        let is_a_module =
            |text: &str| ["fs", "os", "path", "HOME", "utf8", "utf-8"].contains(&text.trim_start_matches("node:"));
        let texts = statement
            .texts
            .iter()
            .filter(|text| !is_a_module(text))
            .map(|text| text.trim_start_matches(['<', '>', '+', ' ']));
        let from_home = |text: &str| {
            let starts = ["~", "$ENV{HOME}", "${process.env.HOME}", "${os.homedir()}"];
            starts.iter().find_map(|start| text.strip_prefix(start)).map_or(text.to_owned(), |rest| home.clone() + rest)
        };
        let mut paths: Vec<String> = texts.filter(|text| !text.is_empty()).map(from_home).collect();
        let is_in_home = statement.has("home homedir") || statement.texts.iter().any(|text| text == "HOME");
        if is_in_home || statement.has("join joinpath") || statement.outside.replace(' ', "").contains("/\"") {
            let parts = paths
                .iter()
                .filter(|path| path.len() > 2 || path.starts_with('.'))
                .take_while(|path| !path.contains([' ', '\n']));
            let joined = Vec::from_iter(is_in_home.then_some(&home).into_iter().chain(parts).cloned()).join("/");
            if is_in_home {
                paths.clear();
            }
            paths.insert(0, joined);
        }
        paths
    }
}

/// The marks for the variables that code takes from its environment.
fn variables_named(code: &str) -> String {
    let starts = ENVIRONMENTS.iter().chain(&["getenv", "ENV[", "env."]);
    let taken =
        starts.flat_map(|start| code.match_indices(start).map(|(at, start)| (&code[..at], &code[at + start.len()..])));
    let mark = |(before, after): (&str, &str)| {
        let key = after.trim_start_matches(".get").trim_start_matches(['(', '[', '{', '.', '"', '\'']);
        let name = key.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default();
        let is_only_tested =
            ["bool(", "len(", "!!", "Boolean(", "\" in ", "' in "].iter().any(|test| before.ends_with(test));
        match name {
            _ if is_only_tested || name == "keys" => String::new(),
            "" | "items" | "values" | "copy" | "toObject" => marks::variables("*"),
            _ => marks::variables(name),
        }
    };
    taken.map(mark).chain((code.trim() == "env").then(|| marks::variables("*"))).collect()
}
