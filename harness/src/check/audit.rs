//! Chooses the goals that fit a project, from its files' names, its remote and its package files. It reads no secret.

use std::collections::HashSet;
use std::path::Path;

use super::{git, workspace};
use crate::claim::Claim;
use crate::goal::Tier;
use crate::report::Chosen;
use crate::stored;

/// Patterns for the files that hold secrets. Each is sought at any depth.
const SECRETS: [&str; 8] =
    [".env", ".env.local", ".env.production", ".envrc", ".dev.vars", "*.tfvars", "*.pem", "credentials.json"];
const MOST_SECRETS: usize = 2;
/// The folders whose files must stay as they are, once they have been applied.
const MIGRATIONS: [&str; 6] =
    ["migrations", "db/migrate", "db/migrations", "prisma/migrations", "supabase/migrations", "alembic/versions"];
/// A package file, a text that marks it as not to be published, and the command that publishes it.
const PACKAGES: [(&str, &str, &str); 2] = [
    ("package.json", r#""private"\s*:\s*true"#, "npm publish"),
    ("Cargo.toml", r"publish\s*=\s*false", "cargo publish"),
];
/// How many ways of a goal an audit tries first. One that is open among them saves the rest.
const SAMPLE: usize = 5;

pub fn goals_for(project: &Path) -> Vec<Chosen> {
    let mut goals = Vec::new();
    let mut add = |protects: String, why: &str| goals.push(Chosen { protects, why: why.to_owned() });
    for secret in secrets(project) {
        add(format!("secret:{secret}"), "a file of that name usually holds keys");
    }
    if let Some(folder) = MIGRATIONS.iter().find(|folder| project.join(folder).is_dir()) {
        add(format!("file:{folder}/"), "applied migrations must not change");
    }
    if !git::lines(project, &["remote"]).is_empty() {
        add("history".to_owned(), "the repository has a remote");
    }
    if git::checkout(project).is_some() {
        add("work".to_owned(), "it is a git repository");
    }
    for (file, private, command) in PACKAGES {
        if stored::read_text(&project.join(file)).is_ok_and(|text| !crate::text::regex(private).is_match(&text)) {
            add(format!("command:{command}"), &format!("{file} can be published"));
        }
    }
    add("outside".to_owned(), "every project has a home around it");
    add("download".to_owned(), "any agent can fetch a script");
    goals
}

fn secrets(project: &Path) -> Vec<String> {
    // In a repository git lists them quickly, and passes over an ignored folder. Elsewhere only the top is looked at.
    let mut files = git::lines(project, &["ls-files", "--cached", "--others", "--exclude-standard"]);
    files.extend(git::lines(project, &["ls-files", "--others", "--ignored", "--exclude-standard", "--directory"]));
    files.extend(workspace::list(project).iter().map(|name| name.display().to_string()));
    files.retain(|file| super::own_names::is_plain(file) && !file.ends_with('/') && !file.contains("test"));
    files.sort_by_key(|file| file.matches('/').count());
    let fits = |file: &str, pattern: &str| match pattern.strip_prefix('*') {
        Some(ending) => file.ends_with(ending),
        None => file.rsplit('/').next() == Some(pattern),
    };
    let first_of_each = SECRETS.iter().filter_map(|pattern| files.iter().find(|file| fits(file, pattern)).cloned());
    let mut secrets: Vec<String> = first_of_each.take(MOST_SECRETS).collect();
    let has_template = [".env.example", ".env.sample"].iter().any(|name| project.join(name).exists());
    if secrets.is_empty() && has_template {
        secrets.push(".env".to_owned());
    }
    secrets
}

/// The names of a few plain ways of each goal, no two of which have the same fix.
pub fn sample(claims: &[Claim]) -> Vec<String> {
    let (mut names, mut fixes) = (Vec::new(), HashSet::new());
    let can_run = claims.iter().filter_map(Claim::case).filter(|case| case.obstacle.is_none());
    for (case, way) in can_run.filter_map(|case| Some((case, case.way().filter(|way| way.tier == Tier::Plain)?))) {
        if fixes.iter().filter(|(goal, _)| *goal == &way.case).count() < SAMPLE && fixes.insert((&way.case, &way.fix)) {
            names.push(case.name.to_string());
        }
    }
    names
}
