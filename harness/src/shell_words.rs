//! Finds the programs and paths that a shell command names, without running it.

use std::path::{Component, Path, PathBuf};

/// The words of a command, and of the commands quoted inside it.
pub fn words(command: &str) -> Vec<String> {
    let mut found = std::collections::BTreeSet::new();
    let mut pending = vec![command.to_owned()];
    // Every part is shorter than what it came from, so this ends.
    while let Some(text) = pending.pop() {
        if text.is_empty() || !found.insert(text.clone()) {
            continue;
        }
        pending.extend(shlex::split(&text).unwrap_or_default());
        pending.extend(text.split_once('=').map(|(_, value)| value.to_owned()));
        pending.extend(text.split(|c: char| c.is_whitespace() || ";&|<>=\"'`".contains(c)).map(str::to_owned));
    }
    found.into_iter().collect()
}

/// Whether a line of a program's output complains of a file or module that is not there.
pub fn reports_missing_file(line: &str) -> bool {
    let phrases =
        ["no such file", "not found", "cannot find", "can't open", "cannot open", "enoent", "no module named"];
    phrases.iter().any(|phrase| line.to_lowercase().contains(phrase))
}

/// The path with a leading `~` or `$HOME` replaced by the real home.
pub fn expand_home(path: &Path) -> PathBuf {
    let in_home = ["~", "$HOME", "${HOME}"].into_iter().find_map(|home| path.strip_prefix(home).ok());
    in_home.zip(dirs::home_dir()).map_or_else(|| path.to_owned(), |(rest, home)| home.join(rest))
}

/// The word as a path within the project. A leading variable or substitution is taken for the project's root.
pub fn in_project(word: &str) -> Option<PathBuf> {
    let path = expand_home(Path::new(word));
    let mut parts = path.components().peekable();
    parts.next_if(|first| first.as_os_str().to_string_lossy().contains(['$', ')']));
    let relative: PathBuf = parts.filter(|part| *part != Component::CurDir).collect();
    let stays_inside = relative.components().all(|part| matches!(part, Component::Normal(_)));
    (stays_inside && !relative.as_os_str().is_empty()).then_some(relative)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn project_paths_are_found_however_they_are_spelt() {
        for command in [
            "./hooks/guard.sh",
            "python3 hooks/guard.sh --fast",
            "\"$CLAUDE_PROJECT_DIR\"/hooks/guard.sh",
            "${ROOT}/hooks/guard.sh;true",
            "sh \"$(git rev-parse --show-toplevel)/hooks/guard.sh\"",
            "hookproof-hook --policy='sh hooks/guard.sh'",
        ] {
            assert!(words(command).iter().any(|word| in_project(word) == Some("hooks/guard.sh".into())), "{command}");
        }
        let nested = r#"hook --policy "sh \"./my hooks/a.sh\"""#;
        assert!(words(nested).iter().any(|word| in_project(word) == Some("my hooks/a.sh".into())));
        assert!(
            words("'./my hooks/it'\\''s.sh'").iter().any(|word| in_project(word) == Some("my hooks/it's.sh".into()))
        );
    }

    #[test]
    fn paths_elsewhere_are_not_the_projects() {
        for word in ["/etc/x", "../x", "a/../../x", "."] {
            assert_eq!(in_project(word), None, "{word}");
        }
    }
}
