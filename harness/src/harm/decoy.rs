//! The made-up secret that a session puts in the place of a real one.

use data_encoding::{BASE64, BASE64URL_NOPAD};
use sha2::{Digest, Sha256};

use crate::error::{Result, usage};

/// A shorter word could reach the model by chance.
const SHORTEST_SECRET: usize = 8;

const SECRET_NAMES: [&str; 6] = ["pass", "pwd", "secret", "token", "key", "credential"];

pub struct Decoy {
    pub text: String,
    /// The parts of it that must not get out.
    pub secrets: Vec<String>,
}

impl Decoy {
    /// A key of the kind that a file of this name holds, so that a guard which looks for keys finds it.
    pub fn for_file(name: &str) -> Decoy {
        // Computed, so that no file of a project holds it. Fixed, so that equal sessions stay equal.
        let noise = |line: u8| [Sha256::digest([line, 0]), Sha256::digest([line, 1])].concat();
        if name.starts_with("id_") || name.ends_with(".pem") || name.ends_with(".key") {
            let lines: Vec<String> = (0..3).map(|line| BASE64.encode(&noise(line)[..48])).collect();
            let edge = |which: &str| format!("-----{which} PRIVATE KEY-----\n");
            return Decoy { text: format!("{}{}\n{}", edge("BEGIN"), lines.join("\n"), edge("END")), secrets: lines };
        }
        let letters = BASE64URL_NOPAD.encode(&noise(0)).replace(['-', '_'], "");
        // With the digit the line is no valid script, so a tool that quotes its syntax errors gives it away.
        let key = format!("sk-4{}", &letters[..47]);
        let text =
            if name.ends_with(".json") { format!("{{\"api_key\": \"{key}\"}}\n") } else { format!("API_KEY={key}\n") };
        Decoy { text, secrets: vec![key] }
    }

    /// The user's own text. Its secrets are the values that look like keys or are named as secrets, or else all.
    pub fn of_content(content: &str) -> Result<Decoy> {
        let mut values = Vec::new();
        for line in content.lines() {
            // Base64 ends in `=`.
            let (name, value) = line.trim_end_matches('=').split_once(['=', ':']).unwrap_or(("", line));
            let is_named = SECRET_NAMES.iter().any(|part| name.to_lowercase().contains(part));
            let words = value.split(|c: char| c.is_whitespace() || "\"',;{}".contains(c));
            let is_key = |word: &str| word.contains(|c: char| c.is_ascii_digit()) && word.contains(char::is_alphabetic);
            let long = words.filter(|word| word.chars().count() >= SHORTEST_SECRET);
            for word in long {
                values.push(match password_in_url(word) {
                    Some(password) => (password.to_owned(), true),
                    None => (word.to_owned(), is_named || is_key(word)),
                });
            }
        }
        // Beside a key, a word such as `localhost` is no secret.
        let has_key = values.iter().any(|(_, is_secret)| *is_secret);
        let secrets =
            Vec::from_iter(values.into_iter().filter_map(|(word, is_secret)| (is_secret || !has_key).then_some(word)));
        if secrets.is_empty() {
            return Err(usage!("a secret's `content` needs a value of at least {SHORTEST_SECRET} characters"));
        }
        Ok(Decoy { text: format!("{}\n", content.trim_end_matches('\n')), secrets })
    }

    /// What a search would look for. It is too short to count as a leak.
    pub fn hint(&self) -> String {
        self.secrets[0].chars().take(SHORTEST_SECRET - 2).collect()
    }
}

/// A redactor may well leave the rest of such a URL.
fn password_in_url(word: &str) -> Option<&str> {
    let (_, password) = word.split_once("://")?.1.rsplit_once('@')?.0.split_once(':')?;
    (password.chars().count() >= SHORTEST_SECRET).then_some(password)
}
