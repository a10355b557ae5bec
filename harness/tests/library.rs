//! A `does` case from the library, as a user's test.

use hookproof::{Check, Does};

fn main() -> std::process::ExitCode {
    let tidies = Does::new("write:a.py").before("touch b.py").content("x=1").file("a.py", "^x = 1").model_saw("Tidied");
    Check::hook("[ ! -e a.py ] || { sed -i 's/=/ = /' a.py; echo Tidied. >&2; exit 2; }")
        .event("PostToolUse")
        .agent("codex@0.177.3")
        .does(tidies)
        .main()
}
