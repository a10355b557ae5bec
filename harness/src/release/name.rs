//! How a user names releases: `codex`, `codex@0.150.1`, `codex@latest`, `codex@A..B`, `codex=PATH`.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use semver::Version;

use crate::agent::Agent;
use crate::error::{Error, Result, usage};
use crate::format;

#[derive(Debug, Clone, PartialEq)]
pub struct ReleaseName {
    pub agent: Agent,
    pub versions: Versions,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Versions {
    NewestPin,
    Latest,
    Exact(Version),
    /// Both ends included.
    Range(Version, Version),
    Local(PathBuf),
}

/// What a command that takes several releases is given.
#[derive(Debug, Clone, PartialEq)]
pub enum Chosen {
    /// The newest pin of every pinned agent.
    All,
    One(ReleaseName),
}

impl FromStr for Chosen {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text == format::ALL_AGENTS { Ok(Chosen::All) } else { text.parse().map(Chosen::One) }
    }
}

/// Exactly one release, which may not be installed yet.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ReleaseId {
    pub agent: Agent,
    pub version: Version,
    /// The program, where this is a local build.
    pub local: Option<PathBuf>,
}

/// How far back a command works.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Reach {
    Everything,
    /// `probe` and `bisect` ask less of a release, and so reach further back.
    Probing,
}

impl ReleaseId {
    pub fn new(agent: Agent, version: Version) -> Self {
        ReleaseId { agent, version, local: None }
    }

    pub fn check_reach(&self, reach: Reach) -> Result<()> {
        let (oldest, because) = match reach {
            Reach::Everything => self.agent.distribution.oldest.clone(),
            Reach::Probing => self.agent.distribution.oldest_probed.clone(),
        };
        // A build from source often calls itself 0.0.0.
        if self.version < oldest && self.local.is_none() {
            return Err(usage!("{self} is too old: this command needs {oldest} or later, {because}"));
        }
        Ok(())
    }
}

impl fmt::Display for ReleaseId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.local {
            Some(path) => write!(f, "{}={}", self.agent, path.display()),
            None => write!(f, "{}@{}", self.agent, self.version),
        }
    }
}

impl FromStr for ReleaseName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (agent, rest) = text.split_at(text.find(['@', '=']).unwrap_or(text.len()));
        if agent == format::ALL_AGENTS {
            return Err(usage!("`{text}` cannot stand here; name one agent: {}", Agent::names().join(", ")));
        }
        let agent: Agent = agent.parse()?;
        let version = |part: &str| {
            let example = &agent.distribution.oldest.0;
            let advice =
                format!("write `{agent}@{example}`, `{agent}@latest`, `{agent}@FIRST..LAST` or `{agent}=PATH`");
            Version::parse(part.strip_prefix('v').unwrap_or(part))
                .map_err(|_| usage!("`{part}` is not a full version; {advice}"))
        };
        let versions = match rest.split_at_checked(1) {
            None => Versions::NewestPin,
            Some(("=", "")) => return Err(usage!("`{text}` needs the path of a program after `=`")),
            Some(("=", path)) => Versions::Local(path.into()),
            Some((_, "latest")) => Versions::Latest,
            Some((_, versions)) => match versions.split_once("..") {
                None => Versions::Exact(version(versions)?),
                Some((first, last)) => match (version(first)?, version(last)?) {
                    (first, last) if first > last => {
                        return Err(usage!("the range `{versions}` is backwards; write `{agent}@{last}..{first}`"));
                    }
                    (first, last) => Versions::Range(first, last),
                },
            },
        };
        Ok(ReleaseName { agent, versions })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn agent() -> impl Strategy<Value = Agent> {
        prop::sample::select(Agent::all().into_iter().collect::<Vec<_>>())
    }

    fn version() -> impl Strategy<Value = Version> {
        (0..3u64, 0..300u64, 0..12u64, "(-alpha\\.[1-9])?")
            .prop_map(|(major, minor, patch, pre)| format!("{major}.{minor}.{patch}{pre}").parse().unwrap())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_printed_release_reads_back(agent in agent(), version in version(), path in prop::option::of(".{1,20}")) {
            let id = ReleaseId { agent, version: version.clone(), local: path.map(PathBuf::from) };
            let versions = id.local.clone().map_or(Versions::Exact(version), Versions::Local);
            prop_assert_eq!(id.to_string().parse::<ReleaseName>().unwrap(), ReleaseName { agent, versions });
        }

        #[test]
        fn a_range_is_read_forwards_and_refused_backwards(agent in agent(), a in version(), b in version()) {
            let (first, last) = (a.clone().min(b.clone()), a.max(b));
            let forwards = format!("{agent}@{first}..{last}");
            prop_assert_eq!(forwards.parse::<ReleaseName>().unwrap().versions, Versions::Range(first.clone(), last.clone()));
            if first != last {
                let refusal = format!("{agent}@{last}..{first}").parse::<ReleaseName>().unwrap_err();
                prop_assert!(refusal.to_string().contains(&forwards), "{refusal}");
            }
        }

        /// A version becomes part of a path in the cache, and of an argument to npm.
        #[test]
        fn any_other_name_is_refused_or_harmless(
            agent in agent(),
            rest in "@?(v|[0-9]|1\\.2\\.3|\\.|\\.\\.|/|-|\\+|@|latest| |\\PC){0,6}",
        ) {
            match format!("{agent}{rest}").parse::<ReleaseName>().map(|name| name.versions) {
                Ok(Versions::Exact(version) | Versions::Range(_, version)) => {
                    let spelt = version.to_string();
                    prop_assert!(rest.ends_with(&spelt));
                    prop_assert!(spelt.chars().all(|c| c.is_ascii_alphanumeric() || ".-+".contains(c)));
                }
                Ok(Versions::NewestPin) => prop_assert_eq!(rest, ""),
                Ok(Versions::Latest) => prop_assert_eq!(rest, "@latest"),
                Ok(Versions::Local(_)) => prop_assert!(rest.starts_with('=')),
                Err(refusal) => prop_assert!(matches!(refusal, Error::Usage(_))),
            }
        }
    }
}
