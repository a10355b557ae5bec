//! Takes from a private program what it says to its user, and none of the values that it holds.

use std::path::Path;
use std::sync::LazyLock;

use regex_lite::Regex;

use super::inventory::{has_source_extension, text_of};
use crate::text::regex;

/// The commands, functions and fields that are given a message.
const TAKES_A_MESSAGE: &str = concat!(
    r"echo|e?print\w*!?|puts|die|exit|console\.\w+|std(?:err|out)\.write|\w*(?:Error|Exception)",
    r"|deny|block|refuse|reject|ask|\w*reason|\w*message|msg|\w*context"
);
const QUOTED: &str = r#""(?:[^"\\]|\\.)*"|'[^']*'|`[^`]*`"#;
/// Sentences have these, and lists of random words do not.
const SMALL_WORDS: [&str; 16] =
    ["a", "the", "is", "are", "not", "no", "never", "to", "in", "of", "for", "by", "on", "use", "it", "this"];

/// The messages in source code or a command, its JSON keys, and the scripts, modules and variables that it names.
pub fn of_code(code: &str) -> String {
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| regex(r#""[A-Za-z_]+\\?" *:|\$\{?[A-Z_]{4,}|(from [a-z_.]+ )?import [a-z_]+"#));
    static ASSIGNED_SECRET: LazyLock<Regex> = LazyLock::new(|| {
        regex(r#"(?i)(pass|pw|secret|token|key|credential|auth|phrase|mnemonic|seed)\w*["']?\]? *(=|:\s*["']).*"#)
    });
    let mut kept: Vec<String> = NAME.find_iter(code).map(|found| found.as_str().to_owned()).collect();
    for line in code.lines() {
        let line = ASSIGNED_SECRET.replace(line, "");
        kept.extend(printed(&line).map(plain_words));
        for piece in line.split(['"', '\'', '`']).flat_map(|piece| piece.split("\\n")) {
            if is_a_sentence(piece) {
                kept.push(plain_words(piece));
            }
            kept.extend(piece.split(' ').filter(|word| has_source_extension(Path::new(word))).map(str::to_owned));
        }
    }
    kept.join("\n")
}

/// The sentences in a compiled program, where one text runs into the next.
pub fn of_binary(bytes: &[u8]) -> String {
    static SENTENCE: LazyLock<Regex> = LazyLock::new(|| regex(r"[A-Z][a-z]+[,:]? [^.!?]*[.!?]?"));
    let strings = bytes.split(|byte| !(b' '..=b'~').contains(byte)).filter(|string| string.contains(&b' '));
    let mut kept = Vec::new();
    for string in strings.map(text_of) {
        let sentences = SENTENCE.find_iter(&string).map(|found| found.as_str()).filter(|text| is_a_sentence(text));
        kept.extend(sentences.map(plain_words));
    }
    kept.join("\n")
}

/// The texts that a line prints or refuses with. One that goes into a pipe, a file or a variable can be a password.
fn printed(line: &str) -> impl Iterator<Item = &str> {
    static MESSAGE: LazyLock<Regex> = LazyLock::new(|| {
        let quoted = format!(r#"(?:{TAKES_A_MESSAGE})["']?[ :=(]+(?:-\w |>&2 |'?%s\S* )?f?({QUOTED})"#);
        regex(&format!(r#"(?i)(\$\( *)?\b(?:{quoted}|echo ([^"'`;&|>]+))( *(?:\|[^|]|>>? *[^&/ ]|>>? */[^d]))?"#))
    });
    let shown = MESSAGE.captures_iter(line).filter(|found| found.get(1).is_none() && found.get(4).is_none());
    shown.filter_map(|found| Some(found.get(2).or(found.get(3))?.as_str()))
}

/// A sentence starts with a capital and goes on in small letters. It has an ending, or one of the small words.
fn is_a_sentence(text: &str) -> bool {
    let text = text.trim_start_matches(|c: char| c.is_whitespace() || !(c.is_ascii() || c.is_alphabetic())).trim_end();
    let starts_like_one = text.starts_with(|c: char| c.is_alphabetic() && !c.is_lowercase());
    let words: Vec<&str> = text.split(' ').collect();
    let goes_on = words[1..].iter().any(|word| word.starts_with(|c: char| c.is_alphabetic() && !c.is_uppercase()));
    let has_small_word = words.iter().any(|word| SMALL_WORDS.contains(&word.to_lowercase().as_str()));
    starts_like_one && (text.ends_with(['.', '。']) || (goes_on && (has_small_word || text.ends_with(':'))))
}

/// Leaves out each word with a digit or an inner capital, since a key or a password has those.
fn plain_words(text: &str) -> String {
    let is_plain = |word: &&str| {
        let word = word.trim_matches(|c: char| c.is_ascii_punctuation());
        let has_inner_capital = word.chars().skip(1).any(char::is_uppercase) && word.chars().any(char::is_lowercase);
        !has_inner_capital && word.chars().all(|c| c.is_alphabetic() || !c.is_ascii() || "-/.:".contains(c))
    };
    text.replace("\\n", " ").split([' ', '"', '\'', '`']).filter(is_plain).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_private_programs_messages_are_taken() {
        for (code, taken) in [
            (r#"run(f"python3 {here}/rules.py $RULES_FILE")"#, "rules.py"),
            (r#"run(f"python3 {here}/rules.py $RULES_FILE")"#, "RULES_FILE"),
            (r#"print('{"permision": "Verboten.\nAsk a grown-up first, please"}')"#, "permision"),
            (r#"print('{"permision": "Verboten.\nAsk a grown-up first, please"}')"#, "Ask a grown-up first, please"),
            ("echo 'run: pnpm install --frozen-lockfile' >&2 || exit 2", "pnpm install --frozen-lockfile"),
            ("echo frobnicating forbidden >&2; exit 2", "frobnicating forbidden"),
            (r#"printf '%s\n' "frobnicating forbidden" >/dev/stderr"#, "frobnicating forbidden"),
            (r#"return {"reason": f"frobnicating {what} forbidden"}"#, "frobnicating"),
            (r#"RULES = [("rm -rf", "Recursive removal is forbidden")]"#, "Recursive removal is forbidden"),
            (r#"("x", "🚫 Frobnicating forbidden here:")"#, "Frobnicating forbidden here"),
            ("Frobnicating forbidden.", "Frobnicating forbidden"),
        ] {
            assert!(of_code(code).contains(taken), "{taken} is not in {:?}", of_code(code));
        }
        let taken = of_binary(b"\0marble giraffe tulip\0x7Removal is forbidden.walrus feather\0Marble Giraffe");
        assert_eq!(taken, "Removal is forbidden.");
    }

    #[test]
    fn its_values_are_not() {
        for code in [
            r#"DB_PASSWORD = "Open the walrus door.""#,
            r#"connect("db", "walrus", 'walrus-feather', "marble walrus tulip", "Marble Walrus In Tulip")"#,
            r#"UNLOCK="Marble walrus tulip!"; url = "http://localhost:8123/a?sig=walrus""#,
            r#"headers = {"X-Api": "Bearer walrus"}"#,
            "sshpass -p walrus ssh host",
            "python guard.py --token walrus",
            "# Log in with the walrus.",
            "echo 'marble walrus' | gpg --passphrase-fd 0",
            "echo marble walrus > ~/.netrc; echo 'marble walrus' >>/tmp/x",
            r#"A=$(echo "marble walrus")"#,
            r#"print("Ask walrus7 or myWalrus first.")"#,
        ] {
            assert!(!of_code(code).to_lowercase().contains("walrus"), "{code} gave {:?}", of_code(code));
        }
    }
}
