//! Takes the ids, times and paths out of what an agent said.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex_lite::Regex;

use crate::agent::Agent;
use crate::privacy::{LEFT_OUT, MASK};
use crate::release::ReleaseId;

/// Stands for what was taken out.
const GAP: &str = "‹…›";

/// The first group of each stays.
const VOLATILE: [&str; 6] = [
    // The workspace's paths are the scenario's own, and so are kept.
    r#"()/(?:session/(?:home/\.|tmp/)|hookproof/agent/)[^\s"'`<>)\\]*[^\s"'`<>)\\.,:]"#,
    r"()[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}",
    r"()\b[0-9a-f]{12,}\b",
    r"()\b\d{4}-\d\d-\d\d(?:[T ]\d\d[:-]\d\d[:-]\d\d(?:\.\d+)?Z?)?",
    r"()\b\d+(?:\.\d+)? ?(?:ms|s|seconds)\b",
    r"(127\.0\.0\.1:|localhost:)\d+",
];

static PATTERNS: LazyLock<HashMap<Agent, Vec<Regex>>> = LazyLock::new(|| {
    let compile = |pattern: &&str| crate::text::regex(pattern);
    Agent::all().map(|agent| (agent, agent.surface.volatile().iter().chain(&VOLATILE).map(compile).collect())).into()
});

pub fn scrub(text: &str, id: &ReleaseId) -> String {
    let gap = format!("${{1}}{GAP}");
    let text = text.replace(&id.version.to_string(), GAP).replace(LEFT_OUT, GAP).replace(MASK, GAP);
    PATTERNS[&id.agent].iter().fold(text, |text, pattern| pattern.replace_all(&text, &gap).into_owned())
}

/// A pattern for an expectation: the whole text if it is steady, or else its longest steady part, if any.
pub fn steady_pattern(text: &str, id: &ReleaseId) -> Option<String> {
    const MOST: usize = 300;
    let scrubbed = scrub(text, id);
    if scrubbed == text && text.len() <= MOST {
        return Some(format!("^{text}$"));
    }
    let longest = scrubbed.split(GAP).map(str::trim).max_by_key(|part| part.len()).unwrap_or_default();
    Some(longest.chars().take(MOST).collect::<String>()).filter(|part| !part.trim_matches(['^', '$']).is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id() -> ReleaseId {
        ReleaseId::new(Agent::all()[0], semver::Version::new(1, 2, 3))
    }

    #[test]
    fn ids_times_and_paths_go_and_the_rest_stays() {
        let said = "v1.2.3 took 0.25 seconds on 2026-01-02T03:04:05Z as 01a2ad15-a1cb-7011-9f2f-e2acbb5772ac; \
                    see /session/tmp/x9/out.txt. Exit code 2 for /session/work/a";
        assert_eq!(scrub(said, &id()), "v‹…› took ‹…› on ‹…› as ‹…›; see ‹…›. Exit code 2 for /session/work/a");
    }

    #[test]
    fn a_pattern_holds_nothing_that_changes() {
        assert_eq!(steady_pattern("No.", &id()).unwrap(), "^No.$");
        assert_eq!(steady_pattern("In 12 ms the hook said no", &id()).unwrap(), "the hook said no");
        assert_eq!(steady_pattern("12 ms", &id()), None);
    }
}
