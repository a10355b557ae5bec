//! Runs the script that was written against each release on today's programs.

use std::path::Path;
use std::process::Command;

#[test]
fn the_commands_of_0_1_still_work() {
    let programs = tempfile::tempdir().unwrap();
    // The one binary plays the program whose name it is started under.
    for name in ["hookproof", "hookproof-hook"] {
        std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_hookproof"), programs.path().join(name)).unwrap();
    }
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released/0.1/commands.sh");
    let ran = Command::new("bash").arg(script).arg(programs.path()).output().unwrap();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
}
