//! Turns a name into releases, and a release into a verified program on disk.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use semver::Version;

use super::cache::Entry;
use super::damage::{Look, Manifest};
use super::npm::Npm;
use super::tree::{LOCK_FILE, Tree};
use super::{Cache, Chosen, Pin, Reach, Release, ReleaseId, ReleaseName, Versions, platform};
use crate::agent::Agent;
use crate::error::{Context, Error, Result, unobserved, usage};
use crate::format::Format;
use crate::progress::Progress;
use crate::sandbox::{Isolation, Plan, Sandbox};

pub struct Store {
    pub cache: Cache,
    /// The releases that the project pins, or else the built-in pins of the default agents.
    pub pinned: Vec<ReleaseId>,
    /// The agents that the project pins, or else all that have a built-in pin.
    pub agents: Vec<Agent>,
    /// Every digest that is known: the project's, then the built-in ones.
    pub digests: Vec<Pin>,
    pub isolation: Isolation,
    pub progress: Progress,
}

impl Store {
    /// The releases that a name stands for, oldest first. Only `latest` and ranges ask the registry.
    pub async fn resolve(&self, name: &ReleaseName, reach: Reach) -> Result<Vec<ReleaseId>> {
        let agent = name.agent;
        let id = |version: &Version| ReleaseId::new(agent, version.clone());
        let ids = match &name.versions {
            Versions::Exact(version) => vec![id(version)],
            Versions::NewestPin => vec![self.newest_pin(agent)?],
            Versions::Latest => {
                let latest = self.npm().await?.view(agent.distribution.npm_name, "dist-tags.latest").await?;
                vec![id(&latest.concat().parse().or_unobserved(format!("npm names no latest release of {agent}"))?)]
            }
            Versions::Range(first, last) => {
                id(first).check_reach(reach)?;
                let published = self.published(agent).await?;
                let within: Vec<_> =
                    published.iter().filter(|version| (first..=last).contains(version)).map(id).collect();
                if within.is_empty() {
                    return Err(usage!("{agent} has no release from {first} to {last}{}", nearest(first, &published)));
                }
                within
            }
            Versions::Local(path) => {
                let program = path.canonicalize().or_usage(format!("cannot use {}", path.display()))?;
                which::which(&program).map_err(|_| usage!("{} is not an executable file", path.display()))?;
                let release = local(
                    &ReleaseId { agent, version: Version::new(0, 0, 0), local: Some(program.clone()) },
                    &program,
                )?;
                vec![ReleaseId { version: self.own_version(&release).await?, ..release.id }]
            }
        };
        ids.iter().try_for_each(|id| id.check_reach(reach))?;
        Ok(ids)
    }

    pub async fn resolve_one(&self, name: &ReleaseName, reach: Reach) -> Result<ReleaseId> {
        if matches!(name.versions, Versions::Range(..)) {
            return Err(usage!("this command takes one release of {}, not a range", name.agent));
        }
        Ok(self.resolve(name, reach).await?.remove(0))
    }

    /// The releases that the names stand for, each once. Without a name, every pin.
    pub async fn resolve_all(&self, names: &[Chosen], reach: Reach) -> Result<Vec<ReleaseId>> {
        let mut ids = if names.is_empty() { self.pinned.clone() } else { Vec::new() };
        for name in &self.spell_out(names) {
            ids.extend(self.resolve(name, reach).await?);
        }
        ids.sort();
        ids.dedup();
        Ok(ids)
    }

    /// The names, with each pinned agent in place of `all`.
    pub fn spell_out(&self, names: &[Chosen]) -> Vec<ReleaseName> {
        let spelt = |chosen: &Chosen| match chosen {
            Chosen::One(name) => vec![name.clone()],
            Chosen::All => {
                self.agents.iter().map(|agent| ReleaseName { agent: *agent, versions: Versions::NewestPin }).collect()
            }
        };
        names.iter().flat_map(spelt).collect()
    }

    pub fn newest_pin(&self, agent: Agent) -> Result<ReleaseId> {
        let newest = |ids: Vec<ReleaseId>| ids.into_iter().filter(|id| id.agent == agent).max();
        newest(self.pinned.clone())
            .or_else(|| newest(self.digests.iter().map(Pin::id).collect()))
            .ok_or_else(|| usage!("no release of {agent} is pinned; name one, as in `{agent}@latest`"))
    }

    /// The pin to compare a release with: the newest that is not newer than it, or else the oldest.
    pub fn pin_before(&self, id: &ReleaseId) -> Result<ReleaseId> {
        let pins = || self.pinned.iter().filter(|pin| pin.agent == id.agent);
        // A local build's version says little about its age.
        let before = pins().filter(|pin| pin.version <= id.version || id.local.is_some()).max();
        before.or(pins().min()).cloned().map_or_else(|| self.newest_pin(id.agent), Ok)
    }

    /// Every stable release that the registry lists, oldest first.
    pub async fn published(&self, agent: Agent) -> Result<Vec<Version>> {
        let listed = self.npm().await?.view(agent.distribution.npm_name, "versions").await?;
        let mut stable: Vec<Version> = listed.iter().filter_map(|version| version.parse().ok()).collect();
        stable.retain(|version| version.pre.is_empty());
        stable.sort();
        if stable.is_empty() {
            return Err(unobserved!("npm lists no release of {}", agent.distribution.npm_name));
        }
        Ok(stable)
    }

    /// A pin for a release, from the registry's digests.
    pub async fn make_pin(&self, id: &ReleaseId) -> Result<Pin> {
        let npm = self.npm().await?;
        let mut digests = BTreeMap::new();
        for platform in id.agent.distribution.platforms {
            let package = (id.agent.distribution.package)(&id.version, platform);
            if let Some(digest) = npm.view(&package.to_string(), "dist.integrity").await?.pop() {
                digests.insert(platform.to_string(), digest);
            }
        }
        // The tree is the one that was gated. The registry's may have moved on since.
        let tree = Tree::read(&self.cache.folder(id).join(LOCK_FILE));
        let tree = if id.agent.distribution.needs_node { tree } else { Tree::default() };
        Ok(Pin { format: Format::default(), agent: id.agent, version: id.version.clone(), digests, tree })
    }

    /// The release, installed now if the cache lacks it or holds it damaged.
    pub async fn get(&self, id: &ReleaseId) -> Result<Release> {
        self.get_checked(id, Look::Quick).await
    }

    pub async fn get_checked(&self, id: &ReleaseId, look: Look) -> Result<Release> {
        if let Some(program) = &id.local {
            return local(id, program);
        }
        self.cached_or_installed(id, look).await.map_err(|error| self.cache.with_advice(error))
    }

    async fn cached_or_installed(&self, id: &ReleaseId, look: Look) -> Result<Release> {
        let in_use = self.cache.lock_for_use(id).await?;
        let manifest = match self.entry(id, look)? {
            Entry::Whole(manifest) => manifest,
            entry => {
                if let Entry::Damaged(why) = entry {
                    self.progress.say(&format!("warning: {} is damaged: {why}", self.cache.folder(id).display()));
                }
                let _activity = self.progress.activity(format!("installing {id}"));
                let _only_installer = self.cache.lock_for_install(id).await?;
                match self.entry(id, look)? {
                    Entry::Whole(manifest) => manifest,
                    _ => self.install(id).await.map_err(|error| match error {
                        Error::Unobserved(cause) => unobserved!("cannot install {id}: {cause}"),
                        usage => usage,
                    })?,
                }
            }
        };
        Ok(Release { _in_use: Some(Arc::new(in_use)), ..Release::new(id, self.cache.folder(id), manifest.program)? })
    }

    /// Whether the release can be had without an install.
    pub fn holds(&self, id: &ReleaseId, look: Look) -> bool {
        matches!(self.entry(id, look), Ok(Entry::Whole(_)))
    }

    /// An entry that is not what its pin says counts as absent.
    fn entry(&self, id: &ReleaseId, look: Look) -> Result<Entry> {
        let is_pinned =
            |found: &Manifest| self.check_digests(id, &self.cache.folder(id), found.digest.as_deref()).is_ok();
        Ok(match self.cache.entry(id, look)? {
            Entry::Whole(manifest) if !is_pinned(&manifest) => Entry::Absent,
            entry => entry,
        })
    }

    async fn install(&self, id: &ReleaseId) -> Result<Manifest> {
        // The program is tried in a sandbox, so without one the download would be in vain.
        drop(Sandbox::start(Plan::new(self.isolation, &self.cache.scratch())).await?);
        let npm = self.npm().await?;
        let (distribution, unpinned) = (&id.agent.distribution, Tree::default());
        let tree = distribution.needs_node.then(|| self.pinned_tree(id).unwrap_or(&unpinned));
        let unpacked = match npm.install(&(distribution.package)(&id.version, &platform(id.agent)), tree).await {
            Ok(unpacked) => unpacked,
            Err(failure) => return Err(self.explain(id, failure).await),
        };
        self.check_digests(id, &unpacked.folder, unpacked.digest.as_deref())?;
        let program = (id.agent.distribution.program_in)(&unpacked.folder)
            .ok_or_else(|| unobserved!("its package holds no program for {}", platform(id.agent)))?;
        let staged = Release::new(id, unpacked.folder, program)?;
        let reported = self.own_version(&staged).await?;
        if reported != id.version {
            return Err(unobserved!("its program says that it is {reported}"));
        }
        if let Some(primer) = id.agent.distribution.primer.as_ref() {
            staged.prime(primer, &self.cache.scratch()).await;
        }
        let manifest = self.cache.admit(id, &staged.folder, staged.program, unpacked.digest)?;
        self.evict();
        Ok(manifest)
    }

    /// Refuses a release that does not exist before any has been run, so that no finished work is lost.
    pub async fn require_published(&self, ids: &[&ReleaseId]) -> Result<()> {
        let is_known =
            |id: &ReleaseId| id.local.is_some() || self.pinned.contains(id) || self.cache.folder(id).exists();
        // The first release's own install says so soon enough.
        let doubtful: Vec<_> = ids.iter().filter(|id| **id != ids[0] && !is_known(id)).collect();
        for ids in doubtful.chunk_by(|a, b| a.agent == b.agent) {
            // Where the registry cannot be asked, each install reports that for itself.
            let Ok(published) = self.published(ids[0].agent).await else { continue };
            if let Some(id) = ids.iter().find(|id| id.version.pre.is_empty() && !published.contains(&id.version)) {
                return Err(no_such_release(id, &published));
            }
        }
        Ok(())
    }

    /// Tells a release that does not exist, or has no program here, from an install that failed.
    async fn explain(&self, id: &ReleaseId, failure: Error) -> Error {
        let said = failure.to_string();
        if !["ETARGET", "E404"].iter().any(|code| said.contains(code)) {
            return failure;
        }
        match self.published(id.agent).await {
            Ok(published) if published.contains(&id.version) => {
                unobserved!("the registry has no package of it for {}", platform(id.agent))
            }
            Ok(published) => no_such_release(id, &published),
            Err(_) => failure,
        }
    }

    fn pinned_tree(&self, id: &ReleaseId) -> Option<&Tree> {
        self.digests.iter().filter(|pin| pin.id() == *id).map(|pin| &pin.tree).find(|tree| !tree.is_empty())
    }

    /// Holds what lies in `folder`, whose main package has the digest `found`, to its pin.
    fn check_digests(&self, id: &ReleaseId, folder: &Path, found: Option<&str>) -> Result<()> {
        let stranger =
            self.pinned_tree(id).and_then(|pinned| Tree::read(&folder.join(LOCK_FILE)).stranger(folder, pinned));
        if let Some(package) = stranger {
            return Err(unobserved!("npm installed {package}, which is not the package that the pin has"));
        }
        let pinned =
            self.digests.iter().filter(|pin| pin.id() == *id).find_map(|pin| pin.digests.get(&platform(id.agent)));
        match pinned {
            Some(pinned) if found != Some(pinned) => {
                Err(unobserved!("its package has the digest {}, and the pin says {pinned}", found.unwrap_or("(none)")))
            }
            _ => Ok(()),
        }
    }

    async fn own_version(&self, release: &Release) -> Result<Version> {
        let doing = format!("`{} --version`", release.program.display());
        let asked = release.inquire(r#"exec "$0" --version"#, self.isolation, &self.cache.scratch()).await;
        let (output, _) = asked.or_unobserved(&doing)?;
        let mut words = output.stdout.split_whitespace();
        let version = words.find_map(|word| word.trim_end_matches('.').parse().ok()).filter(|_| output.code == 0);
        version.ok_or_else(|| release.with_node_advice(unobserved!("{doing} gave no version: {}", output.complaint())))
    }

    async fn npm(&self) -> Result<Npm> {
        Npm::find(&self.cache.scratch()).await
    }
}

fn local(id: &ReleaseId, program: &Path) -> Result<Release> {
    let folder = (id.agent.distribution.package_root)(program);
    Release::new(id, folder.clone(), program.strip_prefix(&folder).unwrap_or(program).to_owned())
}

fn no_such_release(id: &ReleaseId, published: &[Version]) -> Error {
    usage!("there is no release {id}{}", nearest(&id.version, published))
}

fn nearest(wanted: &Version, published: &[Version]) -> String {
    let at = published.partition_point(|version| version < wanted);
    let around = &published[at.saturating_sub(2)..published.len().min(at + 2)];
    format!("; the nearest are {}", around.iter().map(Version::to_string).collect::<Vec<_>>().join(", "))
}
