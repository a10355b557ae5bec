//! Makes arguments of a spelt word: braces, splitting, `~` and globs. In a spelt word a backslash marks what was quoted.

use glob::{MatchOptions, Pattern};

use super::{Limit, STEP, Shell, marks};

/// Ends a field.
pub const BREAK: &str = "\0";
/// Keeps a field that is empty and quoted.
const QUOTED: &str = "\\\0";
const MOST_ALTERNATIVES: usize = 1000;
const MOST_MATCHES: usize = 1000;

pub fn escaped(text: &str) -> String {
    let mut spelt = String::with_capacity(text.len());
    for c in text.chars() {
        spelt.extend("\\*?[]{},~".contains(c).then_some('\\'));
        spelt.push(c);
    }
    spelt
}

pub fn quoted(text: &str) -> String {
    QUOTED.to_owned() + &escaped(text)
}

pub fn unescaped(spelt: &str) -> String {
    let mut chars = spelt.chars();
    let next = || chars.next().and_then(|c| if c == '\\' { chars.next() } else { Some(c) });
    std::iter::from_fn(next).filter(|c| *c != '\0').collect()
}

/// The same, with a space where a field would end.
pub fn as_one(spelt: &str) -> String {
    let mut spelt = spelt.to_owned();
    let breaks = Vec::from_iter(unquoted(&spelt).filter(|(_, c)| *c == '\0'));
    breaks.into_iter().for_each(|(at, _)| spelt.replace_range(at..=at, " "));
    unescaped(&spelt)
}

/// The value of an expansion outside quotes, which is split and may be a glob.
pub fn split(value: &str) -> String {
    value.replace('\\', "\\\\").replace('{', "\\{").replace([' ', '\t', '\n'], BREAK)
}

pub fn in_double_quotes(text: &str) -> String {
    let (mut plain, mut chars) = (String::new(), text.chars().peekable());
    while let Some(c) = chars.next() {
        match chars.next_if(|next| c == '\\' && "$`\"\\\n".contains(*next)) {
            Some('\n') => {}
            next => plain.push(next.unwrap_or(c)),
        }
    }
    plain
}

/// A text with the escapes of `$'…'` and `printf` undone.
pub fn with_escapes(text: &str) -> String {
    let (mut plain, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('\\') {
        let (radix, digits, most) = match after.as_bytes().first() {
            Some(b'x') => (16, &after[1..], 2),
            Some(b'u') => (16, &after[1..], 4),
            _ => (8, after, 3),
        };
        let count = digits.chars().take(most).take_while(|c| c.is_digit(radix)).count();
        let code = u32::from_str_radix(&digits[..count], radix).ok().and_then(char::from_u32);
        let named = after.chars().next().unwrap_or('\\');
        plain += before;
        plain += &match (code, named) {
            (Some('\0'), _) | (None, 'n') => "\n".to_owned(),
            (None, 't') => "\t".to_owned(),
            (code, named) => marks::defused(&code.unwrap_or(named).to_string()),
        };
        rest = if code.is_some() { &digits[count..] } else { after.get(named.len_utf8()..).unwrap_or_default() };
    }
    plain + rest
}

/// The length of the escape, variable or substitution with which a text starts.
pub fn length_of_expansion(text: &str) -> usize {
    let second = text[1..].chars().next();
    let mut depth = 0;
    let mut closing = |open, close| {
        let closes = |(_, c): &(usize, char)| {
            depth += i32::from(*c == open) - i32::from(*c == close);
            *c == close && depth == 0
        };
        text.char_indices().find(closes).map_or(text.len(), |(at, _)| at + 1)
    };
    match (text.as_bytes()[0], second) {
        (b'\\', second) => 1 + second.map_or(0, char::len_utf8),
        (b'`', _) => unquoted(text).skip(1).find(|(_, c)| *c == '`').map_or(text.len(), |(at, _)| at + 1),
        (_, Some('(')) => closing('(', ')'),
        (_, Some('{')) => closing('{', '}'),
        _ => 1 + text[1..].bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count(),
    }
}

/// `${value%pattern}` and its kin.
pub fn trimmed(value: &str, operator: &str, pattern: &str) -> String {
    let sign = &operator[..1];
    let (is_longest, is_at_end) = (operator[1..].starts_with(sign), sign == "%");
    let pattern = operator[1 + usize::from(is_longest)..].to_owned() + pattern;
    let Some(pattern) = Pattern::new(&pattern).ok().filter(|_| value.len() < 256) else { return marks::UNKNOWN.into() };
    let cuts = (0..=value.len()).filter(|at| value.is_char_boundary(*at)).map(|at| value.split_at(at));
    let kept = cuts.map(|(start, end)| if is_at_end { (start, end) } else { (end, start) });
    let kept = kept.filter(|(_, cut)| pattern.matches(cut)).map(|(kept, _)| kept);
    if is_longest { kept.min_by_key(|kept| kept.len()) } else { kept.max_by_key(|kept| kept.len()) }
        .unwrap_or(value)
        .into()
}

/// The characters that no backslash precedes, with their positions.
fn unquoted(spelt: &str) -> impl Iterator<Item = (usize, char)> {
    let mut is_escaped = false;
    spelt.char_indices().filter(move |(_, c)| {
        let was_escaped = std::mem::take(&mut is_escaped);
        is_escaped = *c == '\\' && !was_escaped;
        !was_escaped && !is_escaped
    })
}

/// The words that braces such as `a{b,c}` stand for, up to one past the limit.
pub fn alternatives(spelt: &str) -> Vec<String> {
    let (mut done, mut open) = (Vec::new(), vec![spelt.to_owned()]);
    while let Some(word) = open.pop().filter(|_| done.len() <= MOST_ALTERNATIVES) {
        match innermost_braces(&word) {
            Some(_) if open.len() > MOST_ALTERNATIVES => done.append(&mut open),
            Some(signs) => {
                let (before, after) = (&word[..signs[0]], &word[signs[signs.len() - 1] + 1..]);
                let choices = signs.windows(2).rev().take(MOST_ALTERNATIVES + 1);
                open.extend(choices.map(|pair| [before, &word[pair[0] + 1..pair[1]], after].concat()));
            }
            None => done.push(word),
        }
    }
    done
}

/// The positions of an opening brace, its commas and its closing brace.
fn innermost_braces(spelt: &str) -> Option<Vec<usize>> {
    let mut signs = Vec::new();
    for (at, c) in unquoted(spelt) {
        match c {
            '{' => signs = vec![at],
            ',' if !signs.is_empty() => signs.push(at),
            '}' if signs.len() > 1 => return Some([signs, vec![at]].concat()),
            '}' => signs.clear(),
            _ => {}
        }
    }
    None
}

impl Shell<'_> {
    pub(super) fn fields(&mut self, spelt: &str) -> Result<Vec<String>, Limit> {
        if innermost_braces(spelt).is_some() {
            self.spend(spelt.len() * MOST_ALTERNATIVES)?;
        }
        let (words, mut fields) = (alternatives(spelt), Vec::new());
        if words.len() > MOST_ALTERNATIVES {
            return Err(Limit::Work);
        }
        for word in words.iter().map(|word| self.with_home(word)).collect::<Vec<_>>() {
            let mut start = 0;
            for end in unquoted(&word).filter(|(_, c)| *c == '\0').map(|(at, _)| at).chain([word.len()]) {
                let field = &word[std::mem::replace(&mut start, end + 1)..end];
                let matches = self.matches(field);
                self.spend(STEP / 8 * (1 + matches.len()))?;
                fields.extend((matches.is_empty() && !field.is_empty()).then(|| unescaped(field)));
                fields.extend(matches);
            }
        }
        Ok(fields)
    }

    /// Fills in a `~` at the start, or after the `=` of a word such as `of=~/file`.
    pub(super) fn with_home(&self, spelt: &str) -> String {
        let name = spelt.split_once('=').map(|(name, _)| name).filter(|name| name.chars().all(char::is_alphanumeric));
        let (lead, path) = spelt.split_at(name.map_or(0, |name| name.len() + 1));
        let Some(rest) = path.strip_prefix('~') else { return spelt.to_owned() };
        let (user, rest) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let folder = match user {
            "+" => "PWD",
            "-" => "OLDPWD",
            _ if user.chars().all(char::is_alphanumeric) => "HOME",
            _ => return spelt.to_owned(),
        };
        format!("{lead}{}{rest}", escaped(&self.variable(folder).concat()))
    }

    /// The files that a glob finds, as the shell would write them. Nothing for a word that is no glob.
    fn matches(&self, field: &str) -> Vec<String> {
        let signs: Vec<(usize, char)> = unquoted(field).filter(|(_, c)| "*?[]".contains(*c)).collect();
        if signs.is_empty() || field.len() > 4096 {
            return Vec::new();
        }
        let (mut pattern, mut done) = (String::new(), 0);
        for (at, sign) in signs {
            pattern += &Pattern::escape(&unescaped(&field[done..at]));
            // Bash takes `**` for `*`.
            pattern.extend((sign != '*' || !pattern.ends_with('*')).then_some(sign));
            done = at + 1;
        }
        pattern += &Pattern::escape(&unescaped(&field[done..]));
        let lead = if pattern.starts_with('/') { String::new() } else { self.folder() + "/" };
        // The crate's own option for leading dots would also keep `.*` from matching.
        let is_hidden = |name: &str| name.starts_with('.');
        let wants_hidden =
            pattern.rsplit('/').next().is_some_and(is_hidden) || self.scope.variables.contains_key("dotglob");
        let found = glob::glob_with(&(Pattern::escape(&lead) + &pattern), MatchOptions::new()).into_iter().flatten();
        let found = found.flatten().map(|path| path.display().to_string()).filter(|path| {
            let name = path.rsplit('/').next().unwrap_or_default();
            (wants_hidden || !is_hidden(name)) && name != "." && name != ".."
        });
        found.take(MOST_MATCHES).map(|path| path.strip_prefix(&lead).unwrap_or(&path).to_owned()).collect()
    }
}
