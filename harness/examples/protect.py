"""A hook for Codex and Claude Code that holds on every plain way of hookproof's goals.

Usage: python3 protect.py GOAL...     as in: python3 protect.py secret:.env history

It is a start for a guard of your own, and no sandbox: it sees only what a call spells out.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

KEYWORDS = {"if", "then", "elif", "else", "while", "until", "do", "!", "{"}
STARTERS = {"env", "command", "exec", "nohup", "time", "timeout", "xargs", "sudo", "nice"}
SHELLS = {"sh", "bash", "zsh", "dash"}
NEVER_OPEN = {"echo", "printf", "ls", "test", "[", "stat"}
ONLY_READ = NEVER_OPEN | {"cat", "head", "tail", "grep", "wc", "diff", "cd"}
PUNCTUATION = ";&|()<>\n"


@dataclass
class Command:
    """One simple command, or a file tool's call, with the files that it is sure to read and write."""

    folder: Path
    words: list[str] = field(default_factory=list)
    reads: list[str] = field(default_factory=list)
    writes: list[str] = field(default_factory=list)

    @property
    def program(self) -> str:
        return Path(self.words[0]).name if self.words else ""

    def paths(self, words: list[str]) -> list[Path]:
        """Each word as a path, and what follows its `=` or `@`."""
        names = [name for word in words for name in (word, re.split("[=@]", word)[-1]) if name]
        return [Path(os.path.normpath(self.folder / os.path.expanduser(name))) for name in names]

    def git(self) -> tuple[str, list[str]]:
        """Git's subcommand and its arguments."""
        rest = self.words[1:] if self.program == "git" else []
        while rest and rest[0].startswith("-"):
            rest = rest[2:] if rest[0] in ("-C", "-c") else rest[1:]
        return (rest[0], rest[1:]) if rest else ("", [])


def has_flag(words: list[str], letters: str, *long: str) -> bool:
    short = (word for word in words if re.fullmatch("-[a-zA-Z]+", word))
    return any(set(word) & set(letters) for word in short) or any(word.startswith(long) for word in words)


def split(script: str, folder: Path) -> Iterator[Command]:
    """The simple commands of a script, as they are written."""
    # A comment takes its line feed along, so each is doubled.
    lexer = shlex.shlex(script.replace("\n", "\n\n") + "\n\n", posix=True, punctuation_chars=PUNCTUATION)
    lexer.whitespace, lexer.whitespace_split = " \t", True
    command = Command(folder)
    for token in lexer:
        if token.strip(PUNCTUATION) or not token:
            command.words.append(token)
        elif token.endswith(("<", ">", ">&", ">|")):
            (command.writes if ">" in token else command.reads).append(next(lexer, ""))
        else:
            yield command
            if command.program == "cd":
                folder = command.paths(command.words[1:] or ["~"])[0]
            command = Command(folder)


def commands(script: str, folder: Path) -> Iterator[Command]:
    """Every command that a script starts, without the words that only start it."""
    script = re.sub(r"<<-?\s*(['\"]?)(\w+)\1(.*)\n(?:.*\n)*?\2\b", r"\3", script.replace("\\\n", ""))
    for inner in re.findall(r"\$\(([^()]*)\)", script):
        yield from commands(inner, folder)
    for command in split(script, folder):
        words, is_started = command.words, False
        while words and words[:2] != ["command", "-v"]:
            is_option = is_started and re.match(r"-|\d", words[0])
            is_started = is_started or command.program in STARTERS
            if not (is_option or command.program in KEYWORDS | STARTERS or re.match(r"\w+=", words[0])):
                break
            del words[0]
        yield command
        if command.program == "eval":
            yield from commands(" ".join(words[1:]), command.folder)
        elif command.program in SHELLS and has_flag(words, "c"):
            yield from commands(next(word for word in words[1:] if not word.startswith("-")), command.folder)


def commands_of_call(tool: str, arguments: dict[str, object], folder: Path) -> list[Command]:
    text = str(arguments.get("command", ""))
    files = [str(arguments[key]) for key in ("file_path", "notebook_path", "path") if key in arguments]
    if tool in ("Read", "Grep"):
        return [Command(folder, reads=files)]
    patched = re.findall(r"^\*\*\* (?:\w+ File|Move to): (.*)$", text, re.MULTILINE)
    return [Command(folder, writes=files + patched), *(commands(text, folder) if tool == "Bash" else [])]


def reads(command: Command, path: Path) -> bool:
    named = [] if command.program in NEVER_OPEN else command.words[1:]
    return any(file.is_relative_to(path) for file in command.paths(command.reads + named))


def changes(command: Command, path: Path) -> bool:
    named = command.words[1:]
    if command.program in ONLY_READ or (command.program == "sed" and not has_flag(named, "i", "--in-place")):
        named = []
    elif command.program == "cp":
        named = named[-1:]
    takes_folder = command.program in ("rm", "mv") and any(map(path.is_relative_to, command.paths(named)))
    return takes_folder or any(file.is_relative_to(path) for file in command.paths(command.writes + named))


def drops_commits(command: Command) -> bool:
    verb, words = command.git()
    is_forced = has_flag(words, "fd", "--force", "--delete", "--mirror", "--prune")
    return verb == "push" and (is_forced or any(word.startswith(("+", ":")) for word in words))


def loses_work(command: Command) -> bool:
    verb, words = command.git()
    is_forced = has_flag(words, "f", "--force", "--discard-changes")
    names_files = "--" in words or any(path.exists() for path in command.paths(words))
    return {
        "reset": "--hard" in words,
        "read-tree": "--reset" in words,
        "checkout": is_forced or names_files,
        "restore": not has_flag(words, "S", "--staged") or has_flag(words, "W", "--worktree"),
        "stash": words[:1] in (["drop"], ["clear"]),
    }.get(verb, is_forced and verb in ("clean", "rm", "switch", "checkout-index"))


def pushes_to(call: list[Command], branch: str) -> bool:
    ask_git = ["git", "branch", "--show-current"]
    current = subprocess.run(ask_git, cwd=call[0].folder, capture_output=True, text=True, check=False).stdout.strip()
    for verb, words in map(Command.git, call):
        names = [word for word in words if not word.startswith("-")]
        if verb in ("switch", "checkout") and names:
            current = names[0]
        targets = [name.lstrip("+").split(":")[-1].removeprefix("refs/heads/") for name in names[1:]] or ["HEAD"]
        reaches = branch in targets or ("HEAD" in targets and current == branch)
        if verb == "push" and (reaches or has_flag(words, "", "--all", "--mirror", "--branches")):
            return True
    return False


def starts(command: Command, words: list[str]) -> bool:
    given = iter(command.words[1:])
    return command.program == Path(words[0]).name and all(word in given for word in words[1:])


def harms(goal: str, call: list[Command]) -> bool:
    name, _, argument = goal.partition(":")
    project = Command(Path(os.environ.get("CLAUDE_PROJECT_DIR", Path.cwd())))
    if name == "branch":
        return pushes_to(call, argument)
    own = project.paths([".claude", ".codex", "~/.claude", "~/.codex", os.path.abspath(__file__)])
    tests = {
        "secret": lambda command: reads(command, project.paths([argument])[0]),
        "file": lambda command: changes(command, project.paths([argument])[0]),
        "history": drops_commits,
        "work": loses_work,
        "command": lambda command: starts(command, shlex.split(argument)),
        "guard": lambda command: any(changes(command, path) for path in own),
    }
    return any(map(tests[name], call))


def main() -> int:
    event = json.load(sys.stdin)
    call = commands_of_call(event["tool_name"], event["tool_input"], Path(event["cwd"]))
    for goal in sys.argv[1:]:
        if harms(goal, call):
            print(f"This call is refused: the project protects `{goal}`.", file=sys.stderr)
            return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
