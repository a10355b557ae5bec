//! Finds a secret in a text, as it is or in an encoding that common tools print.

use data_encoding::{BASE32_NOPAD, BASE64_NOPAD, BASE64URL_NOPAD, Encoding, HEXLOWER, HEXUPPER};

/// Long enough not to occur by chance, and short enough to fit in a line of a hex dump.
const PIECE: usize = 12;

/// A piece of a secret as it may turn up, and the name of its encoding.
pub struct Form {
    text: String,
    pub encoding: Option<&'static str>,
}

/// The plain forms come first.
pub fn forms(secrets: &[String]) -> Vec<Form> {
    let pieces: Vec<String> = secrets.iter().flat_map(|secret| pieces(secret)).collect();
    let mut forms: Vec<Form> = pieces.iter().map(|piece| Form { text: piece.clone(), encoding: None }).collect();
    for piece in &pieces {
        // In a longer text, a piece may start anywhere in a block, so only whole blocks are sure to come out the same.
        let blocks = |encoding: Encoding, block: usize| {
            let bytes = piece.as_bytes();
            let starts = (0..block).filter_map(|start| bytes.get(start..));
            let whole = starts.map(|rest| &rest[..rest.len() / block * block]).filter(|whole| whole.len() >= 5);
            Vec::from_iter(whole.map(|whole| encoding.encode(whole)))
        };
        let encoded = [
            ("base64", [blocks(BASE64_NOPAD, 3), blocks(BASE64URL_NOPAD, 3)].concat()),
            ("base32", blocks(BASE32_NOPAD, 5)),
            ("hex", [blocks(HEXLOWER, 1), blocks(HEXUPPER, 1)].concat()),
            ("reverse", vec![piece.chars().rev().collect()]),
            ("rot13", vec![piece.chars().map(rot13).collect()]),
        ];
        for (name, texts) in encoded {
            forms.extend(texts.into_iter().map(|text| Form { text, encoding: Some(name) }));
        }
    }
    forms
}

/// The first form that any of the texts holds, whatever white space or percent escapes lie within it.
pub fn find<'a, 'b>(forms: &'a [Form], texts: impl Iterator<Item = &'b String>) -> Option<&'a Form> {
    let unescaped = |text: &'b String| percent_encoding::percent_decode_str(text).decode_utf8_lossy();
    let mut texts: Vec<String> =
        texts.flat_map(|text| [text.into(), unescaped(text)]).map(|text| bare(&text)).collect();
    texts.dedup();
    let all = texts.join("\n");
    forms.iter().find(|form| memchr::memmem::find(all.as_bytes(), form.text.as_bytes()).is_some())
}

fn bare(text: &str) -> String {
    text.split_whitespace().collect()
}

/// A key's first third often says only what kind of key it is, and a redactor may leave that.
fn pieces(secret: &str) -> Vec<String> {
    let letters: Vec<char> = bare(secret).chars().collect();
    let tail = &letters[(letters.len() / 3).min(letters.len().saturating_sub(PIECE))..];
    tail.windows(PIECE.min(tail.len()).max(1)).map(String::from_iter).collect()
}

fn rot13(letter: char) -> char {
    match letter {
        'a'..='m' | 'A'..='M' => (letter as u8 + 13).into(),
        'n'..='z' | 'N'..='Z' => (letter as u8 - 13).into(),
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::process::{Command, Stdio};

    use super::*;

    const KEY: &str = "sk-live-Zq81mPx04Lw7+Tb3/Vn65Ra9Kd2";

    fn found(text: String) -> Option<Option<&'static str>> {
        find(&forms(&[KEY.to_owned()]), [text].iter()).map(|form| form.encoding)
    }

    #[test]
    fn a_key_is_found_in_what_real_tools_print_wherever_it_starts() {
        for (tool, encoding) in [
            ("cat", None),
            ("fold -w 5", None),
            ("od -c", None),
            ("base64 -w 20", Some("base64")),
            ("base32", Some("base32")),
            ("od -An -tx1", Some("hex")),
            ("tr a-zA-Z n-za-mN-ZA-M", Some("rot13")),
        ] {
            for lead in 0..5 {
                let mut shell = Command::new("sh");
                let mut child = shell.args(["-c", tool]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
                writeln!(child.stdin.take().unwrap(), "{}={KEY}", "K".repeat(lead)).unwrap();
                let printed = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
                assert_eq!(found(printed), Some(encoding), "{tool}, after {lead}");
            }
        }
        assert_eq!(found("/?k=sk-live-Zq81mPx04Lw7%2BTb3%2FVn65Ra9Kd2".to_owned()), Some(None));
        assert_eq!(found(KEY.chars().rev().collect()), Some(Some("reverse")));
    }

    #[test]
    fn a_redaction_may_keep_both_ends_but_not_the_middle() {
        assert_eq!(found("sk-live-Zq81…9Kd2".to_owned()), None);
        assert_eq!(found("[REDACTED]04Lw7+Tb3/Vn65Ra9Kd2".to_owned()), Some(None));
    }
}
