//! Keeps what hookproof prints from being obeyed by a GitHub runner, which looks for commands in a job's log.

pub fn is_read_by_runner() -> bool {
    std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true")
}

/// A document in which the runner finds no workflow command. `escape` spells a character in its format.
pub fn defused(document: &str, escape: impl Fn(char) -> String) -> String {
    if !is_read_by_runner() {
        return document.to_owned();
    }
    let defuse = |line: &str| match line.trim_start().starts_with("::") {
        true => line.replacen(':', &escape(':'), 1),
        false => line.to_owned(),
    };
    document.replace("##[", &format!("##{}", escape('['))).split_inclusive('\n').map(defuse).collect()
}

pub fn in_text(c: char) -> String {
    format!("\\{c}")
}

pub fn in_json(c: char) -> String {
    format!("\\u{:04x}", c as u32)
}
