//! The commands that the shell carries out itself.

use super::fields::with_escapes;
use super::marks::{self, UNKNOWN};
use super::{Output, STEP, Shell};
use crate::effect::Effect;

impl Shell<'_> {
    /// Follows one command, given its words.
    pub fn command(&mut self, words: &[String], input: &str) -> Output {
        self.spend(STEP + words.iter().map(String::len).sum::<usize>())?;
        let Some((name, arguments)) = words.split_first() else { return Ok(String::new()) };
        if self.scope.traces {
            self.show(&words.concat());
        }
        // Taken out meanwhile, since a function may call itself or the program of its name.
        if let Some(body) = self.scope.functions.remove(name) {
            let former = std::mem::replace(&mut self.scope.arguments, words.to_vec());
            let printed = self.run(&body, input);
            self.scope.arguments = former;
            self.scope.functions.insert(name.clone(), body);
            return printed;
        }
        let operands: Vec<&String> = arguments.iter().filter(|word| !word.starts_with('-') || *word == "-").collect();
        match name.trim_start_matches("/usr").trim_start_matches("/bin/") {
            "echo" => return Ok(echo(arguments)),
            "printf" => return Ok(self.printf(arguments)),
            "pwd" => return Ok(self.folder()),
            "eval" => return self.run(&arguments.join(" "), input),
            "source" | "." => return self.source(arguments, input),
            "trap" => return self.run(operands.first().map_or("", |script| script), ""),
            "export" | "declare" | "typeset" => return Ok(self.declare(arguments)),
            "set" if arguments.is_empty() => return Ok(marks::variables("*")),
            "set" => self.set(arguments),
            "shift" => {
                _ = self.scope.arguments.drain(1.min(self.scope.arguments.len())..2.min(self.scope.arguments.len()))
            }
            "shopt" => self.scope.variables.extend(operands.iter().map(|option| ((*option).clone(), Vec::new()))),
            "cd" | "pushd" => self.change_folder(&match operands.first().map(|folder| folder.as_str()) {
                None => self.variable("HOME").concat(),
                Some("-") => self.variable("OLDPWD").concat(),
                Some(folder) => folder.to_owned(),
            }),
            "popd" => self.change_folder(&self.variable("OLDPWD").concat()),
            "alias" => {
                let aliases = arguments.iter().filter_map(|word| word.split_once('='));
                self.scope.functions.extend(aliases.map(|(name, text)| (name.to_owned(), format!("{text} \"$@\""))));
            }
            "read" if arguments.iter().any(|word| word == "-u") => {
                self.read_into(false, &operands, &self.opened.clone())
            }
            "read" | "mapfile" | "readarray" => self.read_into(name != "read", &operands, input),
            "test" | "[" | ":" | "true" | "false" | "exit" | "return" | "wait" | "unset" | "}" => {}
            _ => return self.nested(|shell| shell.start(words, input)),
        }
        Ok(String::new())
    }

    fn source(&mut self, arguments: &[String], input: &str) -> Output {
        let Some(file) = arguments.first() else { return Ok(String::new()) };
        // A traced or verbose shell prints each line that it reads.
        self.touch(if self.scope.traces { Effect::Reads } else { Effect::Loads }, file);
        self.touch(Effect::Sources, file);
        let text = if file == "/dev/stdin" { Some(input.to_owned()) } else { self.text_of(file) };
        text.map_or(Ok(UNKNOWN.to_owned()), |script| self.run(&script, ""))
    }

    /// Without a name to set, these commands list variables.
    pub(super) fn declare(&mut self, words: &[String]) -> String {
        let (options, names): (Vec<&String>, Vec<&String>) = words.iter().partition(|word| word.starts_with('-'));
        let has = |letters: &[char]| options.iter().any(|option| option.contains(letters));
        for (name, value) in names.iter().filter_map(|word| word.split_once('=')) {
            self.scope.variables.insert(name.to_owned(), vec![value.to_owned()]);
        }
        match &names[..] {
            _ if has(&['f', 'F']) => String::new(),
            [] => marks::variables("*"),
            _ if has(&['p']) => names.iter().flat_map(|name| self.variable(name)).collect(),
            _ => String::new(),
        }
    }

    fn set(&mut self, arguments: &[String]) {
        let options = arguments.iter().take_while(|word| word.starts_with(['-', '+']) && *word != "--");
        self.scope.traces |= options.clone().any(|option| option.starts_with('-') && option.contains(['x', 'v']));
        self.scope.traces |= arguments.windows(2).any(|pair| pair[0] == "-o" && pair[1] == "xtrace");
        if options.count() == 0 {
            let values = arguments.iter().skip(usize::from(arguments[0] == "--")).cloned();
            self.scope.arguments = [String::new()].into_iter().chain(values).collect();
        }
    }

    fn read_into(&mut self, reads_lines: bool, names: &[&String], input: &str) {
        let input = if input.is_empty() { UNKNOWN } else { input };
        let lines = input.lines().take(if reads_lines { usize::MAX } else { 1 }).map(str::to_owned);
        let names: Vec<&&String> = names.iter().filter(|name| name.starts_with(char::is_alphabetic)).collect();
        let mut parts = input.splitn(names.len(), ' ');
        for name in &names {
            let part = parts.next().map_or(marks::derived_from(input), str::to_owned);
            let values = if names.len() == 1 { lines.clone().collect() } else { vec![part] };
            self.scope.variables.insert((**name).clone(), values);
        }
    }

    fn printf(&mut self, arguments: &[String]) -> String {
        match arguments {
            [option, name, rest @ ..] if option == "-v" => {
                self.scope.variables.insert(name.clone(), vec![formatted(rest)]);
                String::new()
            }
            _ => formatted(&arguments[usize::from(arguments.first().is_some_and(|first| first == "--"))..]),
        }
    }
}

fn echo(arguments: &[String]) -> String {
    let is_option = |word: &&String| {
        word.strip_prefix('-').is_some_and(|rest| !rest.is_empty() && rest.chars().all(|c| "neE".contains(c)))
    };
    let (options, words) = arguments.split_at(arguments.iter().take_while(is_option).count());
    let has = |letter| options.iter().any(|option| option.contains(letter));
    (if has('e') { with_escapes(&words.join(" ")) } else { words.join(" ") }) + if has('n') { "" } else { "\n" }
}

/// As `printf` does, it uses the format again until the values run out.
fn formatted(arguments: &[String]) -> String {
    const LONGEST: usize = 1 << 20;
    let Some((format, values)) = arguments.split_first() else { return String::new() };
    let (format, mut values, mut printed) = (with_escapes(format), values.iter().peekable(), String::new());
    loop {
        let mut parts = format.split('%');
        printed += parts.next().unwrap_or_default();
        for part in parts {
            let (_, rest) = part.split_once(|c: char| c.is_ascii_alphabetic()).unwrap_or(("", part));
            printed.extend(
                values.next().map(|value| if part.starts_with('b') { with_escapes(value) } else { value.clone() }),
            );
            printed += rest;
        }
        if values.peek().is_none() || !format.contains('%') || printed.len() > LONGEST {
            return printed + &values.map(|value| marks::derived_from(value)).collect::<String>();
        }
    }
}
