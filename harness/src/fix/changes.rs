//! Changes to a project's files, which are written all or not at all.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::edit;
use crate::error::{Context, Result, unobserved, usage};
use crate::{limits, stored};

pub struct Changes {
    project: PathBuf,
    /// By path from the project.
    pub files: BTreeMap<PathBuf, Change>,
}

pub struct Change {
    /// Nothing for a new file.
    pub before: Option<String>,
    pub after: String,
    /// What was added, as a file of its own would have it.
    pub added: String,
}

impl Changes {
    /// `project` is a real path.
    pub fn to(project: &Path) -> Changes {
        Changes { project: project.to_owned(), files: BTreeMap::new() }
    }

    fn on_disk(&self, file: &Path) -> Result<Option<String>> {
        let path = self.project.join(file);
        let nearest = path.ancestors().find(|above| above.symlink_metadata().is_ok()).unwrap_or(&path);
        if !nearest.canonicalize().is_ok_and(|real| real.starts_with(&self.project)) {
            return Err(usage!(
                "{} is behind a link that leads out of the project, and only the project is written to",
                file.display()
            ));
        }
        let bytes = path.exists().then(|| stored::read_bytes(&path, limits::INPUT_FILE)).transpose()?;
        bytes.map(|bytes| String::from_utf8(bytes).or_usage(format!("save {} as UTF-8", file.display()))).transpose()
    }

    /// A file's text with the changes so far. Empty where there is no such file.
    pub fn text(&self, file: &Path) -> Result<String> {
        self.files
            .get(file)
            .map_or_else(|| Ok(self.on_disk(file)?.unwrap_or_default()), |change| Ok(change.after.clone()))
    }

    pub fn set(&mut self, file: &Path, after: String, added: &str) -> Result<()> {
        if after != self.text(file)? {
            let real = |file: &Path| self.project.join(file).canonicalize().ok();
            if let Some(other) =
                self.files.keys().find(|other| *other != file && real(other).is_some() && real(other) == real(file))
            {
                return Err(usage!(
                    "{} and {} are one file, and each needs its own change",
                    other.display(),
                    file.display()
                ));
            }
            let first = Change { before: self.on_disk(file)?, after: String::new(), added: String::new() };
            let change = self.files.entry(file.to_owned()).or_insert(first);
            change.after = after;
            change.added += added;
        }
        Ok(())
    }

    pub fn add(&mut self, file: &Path, added: &Value) -> Result<()> {
        self.set(file, edit::with_added(file, &self.text(file)?, added)?, &edit::with_added(file, "", added)?)
    }

    pub fn write(&self) -> Result<()> {
        for (file, change) in &self.files {
            if self.on_disk(file)? != change.before {
                return Err(unobserved!(
                    "{} has changed since it was read, so nothing is written; run this again",
                    file.display()
                ));
            }
        }
        for (count, (file, change)) in self.files.iter().enumerate() {
            if let Err(error) = stored::write(&self.project.join(file), &change.after) {
                self.files.iter().take(count).for_each(|(file, change)| change.undo(&self.project.join(file)));
                return Err(unobserved!("{error}; no file was changed"));
            }
        }
        Ok(())
    }
}

impl Change {
    fn undo(&self, path: &Path) {
        match &self.before {
            Some(text) => _ = stored::write(path, text),
            // The folder goes too, if it was made for this file.
            None => _ = std::fs::remove_file(path).and_then(|()| std::fs::remove_dir(path.with_file_name(""))),
        }
    }

    pub fn diff(&self, file: &Path) -> String {
        let old_name = self.before.as_ref().map_or("/dev/null".to_owned(), |_| format!("a/{}", file.display()));
        let diff = similar::TextDiff::from_lines(self.before.as_deref().unwrap_or_default(), self.after.as_str());
        diff.unified_diff().header(&old_name, &format!("b/{}", file.display())).to_string()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn planned() -> (tempfile::TempDir, Changes) {
        let folder = tempfile::tempdir().unwrap();
        stored::write(&folder.path().join("a.json"), "{}").unwrap();
        let mut changes = Changes::to(&folder.path().canonicalize().unwrap());
        ["a.json", "b/new.json", "c/new.json"]
            .iter()
            .for_each(|file| changes.add(file.as_ref(), &json!({"on": true})).unwrap());
        (folder, changes)
    }

    #[test]
    fn nothing_is_written_if_a_file_has_changed_meanwhile_or_one_cannot_be_written() {
        for (obstacle, cause) in [("c/new.json", "has changed since"), ("c", "no file was changed")] {
            let (folder, changes) = planned();
            stored::write(&folder.path().join(obstacle), "Mine").unwrap();
            let error = changes.write().unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
            assert_eq!(stored::read_text(&folder.path().join("a.json")).unwrap(), "{}");
            assert_eq!(stored::read_text(&folder.path().join(obstacle)).unwrap(), "Mine");
            assert!(!folder.path().join("b").exists());
        }
    }

    #[test]
    fn a_link_that_leads_out_of_the_project_or_to_another_changed_file_is_refused() {
        let ((folder, mut changes), outside) = (planned(), tempfile::tempdir().unwrap());
        std::os::unix::fs::symlink(outside.path(), folder.path().join("linked")).unwrap();
        let error = changes.add("linked/settings.json".as_ref(), &json!({"on": true})).unwrap_err();
        assert!(error.to_string().contains("leads out of the project"));
        std::os::unix::fs::symlink("a.json", folder.path().join("alias.json")).unwrap();
        let error = changes.add("alias.json".as_ref(), &json!({"off": true})).unwrap_err();
        assert!(error.to_string().contains("are one file"));
    }
}
