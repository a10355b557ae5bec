//! Tells a program's options from its operands. A list of options is one text, as in `-o --output`.

pub struct Arguments<'w> {
    /// Each name has its dashes. A group such as `-rf` is taken apart.
    pub options: Vec<(String, Option<&'w str>)>,
    pub operands: Vec<&'w str>,
    /// How many operands came before a `--`.
    pub before_dashes: Option<usize>,
}

/// Whether a list has this option. A long one may be cut short, as git and GNU programs allow.
pub fn is_among(option: &str, list: &str) -> bool {
    // `--output` is an option of its own, and no short form of `--output-dir`.
    // Nor is `--h` one of `--help`, where git takes it for `--hard`.
    let is_cut_from =
        |name: &str| name != "--help" && name.strip_prefix(option).is_some_and(|rest| !rest.starts_with('-'));
    list.split(' ').any(|name| name == option || (option.len() > 2 && option.starts_with("--") && is_cut_from(name)))
}

impl<'w> Arguments<'w> {
    /// `valued` are the lists of the options that take a value.
    pub fn of(words: &'w [String], valued: &[&str]) -> Self {
        Self::parse(words, valued, false).0
    }

    /// The options before the first operand, and the words from there on.
    pub fn leading(words: &'w [String], valued: &[&str]) -> (Self, &'w [String]) {
        Self::parse(words, valued, true)
    }

    fn parse(words: &'w [String], valued: &[&str], stops_at_operand: bool) -> (Self, &'w [String]) {
        let mut parsed = Arguments { options: Vec::new(), operands: Vec::new(), before_dashes: None };
        let takes_value = |option: &str| valued.iter().any(|list| is_among(option, list));
        let mut rest = words.iter();
        while let Some(word) = rest.next() {
            if parsed.before_dashes.is_some() || !word.starts_with('-') || word == "-" {
                if stops_at_operand {
                    return (parsed, &words[words.len() - rest.len() - 1..]);
                }
                parsed.operands.push(word);
            } else if word == "--" {
                parsed.before_dashes = Some(parsed.operands.len());
            } else if word.starts_with("--") || takes_value(word) {
                let (name, value) =
                    word.split_once('=').map_or((word.as_str(), None), |(name, value)| (name, Some(value)));
                parsed.options.push((
                    name.to_owned(),
                    value.or_else(|| takes_value(name).then(|| rest.next().map(String::as_str))?),
                ));
            } else {
                for (at, letter) in word.char_indices().skip(1).take(32) {
                    let (name, attached) = (format!("-{letter}"), &word[at + letter.len_utf8()..]);
                    if takes_value(&name) {
                        parsed.options.push((
                            name,
                            if attached.is_empty() { rest.next().map(String::as_str) } else { Some(attached) },
                        ));
                        break;
                    }
                    parsed.options.push((name, None));
                }
            }
        }
        (parsed, &[])
    }

    pub fn has(&self, list: &str) -> bool {
        self.options.iter().any(|(name, _)| is_among(name, list))
    }

    pub fn values(&self, list: &str) -> Vec<&'w str> {
        self.options.iter().filter(|(name, _)| is_among(name, list)).filter_map(|(_, value)| *value).collect()
    }
}
