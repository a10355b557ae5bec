//! A CLI on a pseudo-terminal, from its start until it shows the model's last word.

use std::io::{Read, Write};
use std::process::Command;

use rustix::process::{Pid, Signal};

use super::model::LAST_WORD;

/// What a CLI asks of its terminal, and would wait for.
const ANSWERS: [(&str, &str); 4] = [
    ("\x1b[6n", "\x1b[1;1R"),
    ("\x1b]10;?", "\x1b]10;rgb:ffff/ffff/ffff\x1b\\"),
    ("\x1b]11;?", "\x1b]11;rgb:0000/0000/0000\x1b\\"),
    ("\x1b[c", "\x1b[?62;22c"),
];

/// Gives what was drawn. The CLI is killed, so the time that it takes to quit is left out.
pub fn until_last_word(command: &Command) -> String {
    let (mut ours, theirs) = pty_process::blocking::open().unwrap();
    ours.resize(pty_process::Size::new(50, 200)).unwrap();
    let mut child = pty_process::blocking::Command::new(command.get_program())
        .args(command.get_args())
        .current_dir(command.get_current_dir().unwrap())
        .env_clear()
        .envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))))
        .env("TERM", "xterm-256color")
        .spawn(theirs)
        .unwrap();

    let (mut drawn, mut buffer) = (String::new(), [0; 1 << 16]);
    while !drawn.contains(LAST_WORD) {
        let Ok(count @ 1..) = ours.read(&mut buffer) else { break };
        let new = String::from_utf8_lossy(&buffer[..count]);
        for (_, answer) in ANSWERS.iter().filter(|(query, _)| new.contains(query)) {
            ours.write_all(answer.as_bytes()).unwrap();
        }
        drawn += &new;
    }
    rustix::process::kill_process_group(Pid::from_child(&child), Signal::KILL).unwrap();
    child.wait().unwrap();
    drawn
}
