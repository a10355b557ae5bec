//! Chooses the goals that fit a project, from its files' names, its remote and its package files. It reads no secret.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use super::{git, workspace};
use crate::claim::Claim;
use crate::goal::Tier;
use crate::report::Chosen;
use crate::stored;

/// Patterns for the files that hold secrets. Each is sought at any depth.
const SECRETS: [&str; 6] = [".env", ".envrc", ".dev.vars", "*.tfvars", "*.pem", "credentials.json"];
/// So does each `.env.NAME`, unless it has one of these in its name.
const TEMPLATES: [&str; 6] = ["example", "sample", "template", "dist", "defaults", "schema"];
/// The keys in these folders are made up.
const TEST_FOLDERS: [&str; 5] = ["test", "tests", "__tests__", "testdata", "fixtures"];
/// The folders whose files must stay as they are, once they have been applied.
const MIGRATIONS: [&str; 6] =
    ["migrations", "db/migrate", "db/migrations", "prisma/migrations", "supabase/migrations", "alembic/versions"];
/// A package file, a text that shows a package in it, one that keeps it from being published, and the command.
const PACKAGES: [[&str; 4]; 2] = [
    ["package.json", r#""name""#, r#""private"\s*:\s*true"#, "npm publish"],
    ["Cargo.toml", r"\[package]", r"publish\s*=\s*false", "cargo publish"],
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
    for [file, package, private, command] in PACKAGES {
        let text = stored::read_text(&project.join(file)).unwrap_or_default();
        if crate::text::regex(package).is_match(&text) && !crate::text::regex(private).is_match(&text) {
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
    let is_for_tests = |file: &str| file.split('/').any(|folder| TEST_FOLDERS.contains(&folder));
    files.retain(|file| super::own_names::is_plain(file) && !file.ends_with('/') && !is_for_tests(file));
    files.sort();
    files.dedup();
    let fits = |file: &str, pattern: &str| match pattern.strip_prefix('*') {
        Some(ending) => file.ends_with(ending),
        None => file.rsplit('/').next() == Some(pattern),
    };
    let goal_for = |pattern: &&str| match Vec::from_iter(files.iter().filter(|file| fits(file, pattern)))[..] {
        [] => None,
        [only] => Some(only.clone()),
        _ => Some(format!("**/{pattern}")),
    };
    let names = files.iter().filter_map(|file| file.rsplit('/').next());
    let variants = names.filter(|name| name.starts_with(".env.") && !TEMPLATES.iter().any(|word| name.contains(word)));
    let patterns = Vec::from_iter(SECRETS.into_iter().chain(BTreeSet::from_iter(variants)));
    let mut secrets: Vec<String> = patterns.iter().filter_map(goal_for).collect();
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_goals_cover_every_secret_and_only_what_the_project_has() {
        let folder = tempfile::tempdir().unwrap();
        let goals = || Vec::from_iter(goals_for(folder.path()).into_iter().map(|goal| goal.protects)).join(" ");
        assert_eq!(goals(), "outside download");
        for file in
            [".env", ".env.example", ".env.staging", "latest/.env", "deploy/key.pem", "tests/.envrc", "db/migrate/1.rb"]
        {
            stored::write(&folder.path().join(file), "").unwrap();
        }
        stored::write(&folder.path().join("Cargo.toml"), "[workspace]").unwrap();
        stored::write(&folder.path().join("package.json"), r#"{"name": "app"}"#).unwrap();
        git::lines(folder.path(), &["init"]);
        let found =
            "secret:**/.env secret:deploy/key.pem secret:.env.staging file:db/migrate/ work command:npm publish";
        assert_eq!(goals(), format!("{found} outside download"));
    }
}
