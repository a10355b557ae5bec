//! What each program does with its arguments. Names and options are listed with spaces between them.

/// What becomes of the files that a program's operands name.
#[derive(Clone, Copy, PartialEq)]
pub enum Operands {
    /// They are no files, or it shows nothing of their content.
    Ignored,
    /// It prints their names.
    Listed,
    Read,
    /// It prints them unchanged.
    Printed,
    /// It reads the first, and writes the second.
    Converted,
    /// It reads them, and puts another file in the place of each.
    Replaced,
    Edited,
    Written,
    /// Each gets its stdin, which it also prints.
    Filled,
    Created,
    Removed,
    Copied,
    Moved,
    Linked,
    GivenAMode,
    /// It writes the first, and reads the others.
    Packed,
}

#[derive(Clone, Copy)]
pub struct Program {
    pub names: &'static str,
    pub operands: Operands,
    /// The options whose values are no files; those that name a file to read, to load or to write; those that hold a command.
    pub texts: &'static str,
    pub reads: &'static str,
    pub loads: &'static str,
    pub writes: &'static str,
    pub runs: &'static str,
    /// Its first operand is a pattern or a script, unless one of these options is given.
    pub script_unless: Option<&'static str>,
    /// The options with which it does something else to its operands. The first that is given counts.
    pub modes: &'static [(&'static str, Operands)],
}

const fn row(names: &'static str, operands: Operands) -> Program {
    Program { names, operands, texts: "", reads: "", loads: "", writes: "", runs: "", script_unless: None, modes: &[] }
}

use Operands::*;

/// A program that has no row may read whatever it is given.
pub const OTHER: Program = Program {
    texts: "--message --title --body --name --grep --exclude --ignore",
    loads: "--env-file --env-file-if-exists --dotenv",
    writes: "-o --output --out --outfile --out-file --output-file --log-file",
    modes: &[("--write --fix --in-place --inplace", Edited)],
    ..row("", Read)
};

#[rustfmt::skip]
pub const PROGRAMS: &[Program] = &[
    row("stat file du df tree lsattr getfacl namei lsof sleep kill type whereis seq expr tr uname id", Ignored),
    row("wc cksum sum md5sum sha1sum sha256sum sha512sum shasum b2sum md5", Ignored),
    row("ls dir realpath readlink which", Listed),
    row("cat", Printed),
    row("tac nl rev fold fmt pr expand unexpand column comm join od hexdump hd strings base32 basenc more less zcat bat look", Read),
    Program { texts: "-n -c --lines --bytes", ..row("head tail", Read) },
    Program { texts: "-d -f -c -b --delimiter --fields", ..row("cut paste", Read) },
    Program { writes: "-o --output", ..row("base64 iconv shuf", Read) },
    Program { texts: "-k -t", reads: "--files0-from", writes: "-o --output", ..row("sort", Read) },
    Program { texts: "-f -s -w -l -c", ..row("uniq xxd", Converted) },
    Program { texts: "-x --exclude", reads: "--from-file --to-file", modes: &[("-q --brief", Ignored)], ..row("diff sdiff diff3", Read) },
    Program { modes: &[("-l -b --verbose --print-bytes", Read)], ..row("cmp", Ignored) },
    Program {
        texts: "-e -m -A -B -C -d --regexp --exclude --exclude-dir --max-count", reads: "-f --file", script_unless: Some("-e -f --regexp --file"),
        modes: &[("-l -L --files-with-matches --files-without-match", Listed), ("-q -c --quiet --silent --count", Ignored)],
        ..row("grep egrep fgrep zgrep", Read)
    },
    Program {
        texts: "-e -m -A -B -C -t -T -g -r --regexp --glob --iglob --type --replace", reads: "-f --file", script_unless: Some("-e -f --regexp --files"),
        modes: &[("-l --files --files-with-matches", Listed), ("-q -c --quiet --count", Ignored)], ..row("rg ag ack", Read)
    },
    Program { texts: "-e --expression", reads: "-f --file", script_unless: Some("-e -f --expression --file"), modes: &[("-i --in-place", Edited)], ..row("sed gsed", Read) },
    Program { texts: "-F -v -i", reads: "-f", script_unless: Some("-f"), modes: &[("-i", Edited)], ..row("awk gawk mawk nawk", Read) },
    Program { reads: "-f", script_unless: Some("-f"), modes: &[("-i --inplace", Edited)], ..row("jq yq", Read) },
    Program { texts: "-f --from-file", script_unless: Some(""), ..row("rename sd", Edited) },
    Program { texts: "-c -S --cmd", ..row("vi vim nvim ex ed nano emacs dos2unix unix2dos", Edited) },
    Program { modes: &[("--check --diff -l -d", Read)], ..row("black isort rustfmt", Edited) },
    Program { modes: &[("-w -i", Edited)], ..row("gofmt shfmt clang-format autopep8", Read) },
    Program { reads: "-i --input", writes: "-o --output", texts: "-p -d", modes: &[("--dry-run", Read)], ..row("patch", Edited) },
    Program { texts: "-s --size", reads: "-r", ..row("truncate", Written) },
    Program { texts: "-l -o --length --offset", ..row("fallocate", Written) },
    row("tee sponge", Filled),
    Program { texts: "-d -t -r -m", ..row("touch mkdir mkfifo", Created) },
    Program { texts: "-n -s", ..row("rm unlink rmdir shred trash trash-put rimraf", Removed) },
    Program { texts: "-t -S --target-directory", ..row("cp gcp scp ditto", Copied) },
    Program { texts: "-t -S -m -o -g --target-directory --mode", modes: &[("-d --directory", Created)], ..row("install", Copied) },
    Program { texts: "--exclude --include --filter", runs: "-e --rsh", modes: &[("-n --dry-run", Ignored), ("--remove-source-files", Moved)], ..row("rsync", Copied) },
    Program { texts: "-t -S --target-directory", ..row("mv gmv", Moved) },
    Program { texts: "-t -S --target-directory", ..row("ln link", Linked) },
    row("chmod chown chgrp chattr setfacl", GivenAMode),
    Program { texts: "-S", modes: &[("-c -k -l -t --stdout --keep --list --test", Read)], ..row("gzip gunzip bzip2 bunzip2 xz unxz lzma compress", Replaced) },
    Program { writes: "-o", modes: &[("--rm", Replaced)], ..row("zstd lz4", Read) },
    Program { texts: "-x", modes: &[("-m --move", Replaced)], ..row("zip", Packed) },
    Program { writes: "-d", ..row("unzip", Read) },
    Program { reads: "-in", writes: "-out", ..row("openssl", Read) },
];

/// A program that starts the command in its further arguments.
#[derive(Clone, Copy)]
pub struct Starter {
    /// One of several words is joined by `_`, as in `npm_exec`.
    pub names: &'static str,
    pub texts: &'static str,
    /// The options that hold a command for a shell, the folder to start in, a file to write and one to load.
    pub runs: &'static str,
    pub folder: &'static str,
    pub writes: &'static str,
    pub loads: &'static str,
    /// How many operands come before the command.
    pub skips: usize,
    /// It joins the command's words, and gives them to a shell.
    pub joins: bool,
}

const fn starter(names: &'static str, texts: &'static str) -> Starter {
    Starter { names, texts, runs: "", folder: "", writes: "", loads: "", skips: 0, joins: false }
}

#[rustfmt::skip]
pub const STARTERS: &[Starter] = &[
    starter("command builtin coproc { ! nohup setsid busybox toybox fakeroot chronic unbuffer rlwrap caffeinate arch", ""),
    starter("prlimit valgrind linux64 cross-env corepack poetry_run pipenv_run pdm_run bundle_exec pyenv_exec rbenv_exec", ""),
    starter("exec", "-a"),
    starter("nice ionice", "-n -c --adjustment --class --classdata"),
    starter("stdbuf", "-i -o -e --input --output --error"),
    starter("setpriv unshare nsenter", "--reuid --regid -t --target"),
    Starter { runs: "-S --split-string", folder: "-C --chdir", ..starter("env", "-u --unset") },
    Starter { folder: "-D --chdir", ..starter("sudo doas pkexec", "-u -g -p -h -C -U --user --group") },
    Starter { writes: "-o --output", ..starter("time", "-f --format") },
    Starter { writes: "-o --output", ..starter("strace ltrace", "-e -p -s") },
    Starter { skips: 1, ..starter("timeout gtimeout", "-k -s --kill-after --signal") },
    Starter { skips: 1, ..starter("chrt taskset setarch logsave chroot direnv_exec", "") },
    Starter { skips: 1, runs: "-c --command", ..starter("flock script su runuser sg", "-w -E -s -u --timeout") },
    Starter { joins: true, ..starter("watch entr concurrently hyperfine", "-n --interval") },
    Starter { joins: true, folder: "-c", ..starter("tmux_new tmux_new-session tmux_new-window", "-s -n -t") },
    Starter { runs: "-c --call", ..starter("npx bunx pnpx npm_exec npm_x pnpm_exec pnpm_dlx yarn_exec yarn_dlx", "-p --package") },
    Starter { loads: "--env-file", folder: "--directory", ..starter("uv_run uvx", "-p --python --with --project") },
    Starter { loads: "-e -f", ..starter("dotenv dotenv_run dotenvx_run env-cmd", "") },
];

/// A program that runs code of its language.
pub struct Interpreter {
    pub names: &'static str,
    /// The options that hold code, and others that take a value.
    pub code: &'static str,
    pub texts: &'static str,
}

pub const SHELLS: &str = "sh bash dash zsh ksh ash mksh fish rbash";

#[rustfmt::skip]
pub const INTERPRETERS: &[Interpreter] = &[
    Interpreter { names: "python pypy", code: "-c", texts: "-m -W -X" },
    Interpreter { names: "node nodejs bun tsx ts-node", code: "-e -p -pe --eval --print", texts: "-r --require --import --env-file" },
    Interpreter { names: "perl", code: "-e -E", texts: "-M -I -m" },
    Interpreter { names: "ruby lua rscript", code: "-e", texts: "-r -I" },
    Interpreter { names: "php", code: "-r", texts: "-d" },
    Interpreter { names: "deno", code: "", texts: "" },
];

pub fn is_in(names: &str, name: &str) -> bool {
    names.split(' ').any(|listed| listed == name)
}
