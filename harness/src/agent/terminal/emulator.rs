//! An agent on a pseudo-terminal: keys go in, and an emulator makes a screen of what comes out.

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe;

use crate::agent::SessionContext;
use crate::error::{Context, Result, unobserved};
use crate::journal::Journal;
use crate::limits;
use crate::sandbox::{Launch, Signals};

/// Wide and high, so that few lines wrap and little scrolls out of sight.
const SIZE: (u16, u16) = (150, 200);

pub struct Emulator {
    keys: pipe::Sender,
    output: pipe::Receiver,
    parser: vt100::Parser<Queries>,
    received: usize,
    /// Whether more can be drawn.
    pub is_open: bool,
    pub exit: Shared<BoxFuture<'static, Result<i32>>>,
    pub signals: Signals,
    journal: Journal,
}

/// What a program asks of its terminal, and would wait for.
#[derive(Default)]
struct Queries {
    answers: String,
    title: String,
}

impl vt100::Callbacks for Queries {
    fn set_window_title(&mut self, _: &mut vt100::Screen, title: &[u8]) {
        self.title = String::from_utf8_lossy(title).into_owned();
    }

    fn unhandled_csi(
        &mut self,
        screen: &mut vt100::Screen,
        prefix: Option<u8>,
        _: Option<u8>,
        params: &[&[u16]],
        last: char,
    ) {
        let (row, column) = screen.cursor_position();
        match (prefix, params, last) {
            (None, [[6]], 'n') => self.answers += &format!("\x1b[{};{}R", row + 1, column + 1),
            // A VT220 with colours.
            (None, _, 'c') => self.answers += "\x1b[?62;22c",
            _ => {}
        }
    }

    fn unhandled_osc(&mut self, _: &mut vt100::Screen, params: &[&[u8]]) {
        match params {
            [b"10", b"?"] => self.answers += "\x1b]10;rgb:ffff/ffff/ffff\x1b\\",
            [b"11", b"?"] => self.answers += "\x1b]11;rgb:0000/0000/0000\x1b\\",
            _ => {}
        }
    }
}

impl Emulator {
    pub fn start(context: &SessionContext, launch: Launch) -> Result<Emulator> {
        let (process, signals) =
            context.spawn(&Launch { terminal: Some(SIZE), ..launch.envs([("TERM", "xterm-256color")]) })?;
        let [rows, columns] = [SIZE.0, SIZE.1].map(|size| size.try_into().expect("the size is not 0"));
        Ok(Emulator {
            keys: process.stdin,
            output: process.stdout,
            parser: vt100::Parser::new_with_callbacks(rows, columns, 0, Queries::default()),
            received: 0,
            is_open: true,
            exit: process.exit.code().boxed().shared(),
            signals,
            journal: context.journal.clone(),
        })
    }

    /// An agent that has gone is noticed by the next read.
    pub async fn press(&mut self, keys: &str) {
        self.journal.transcribe("keys", format!("{keys:?}"));
        _ = self.keys.write_all(keys.as_bytes()).await;
    }

    /// Takes in what the agent has drawn, and says whether more can come.
    pub async fn read(&mut self) -> Result<bool> {
        let mut drawn = Vec::with_capacity(1 << 16);
        self.received += self.output.read_buf(&mut drawn).await.or_unobserved("cannot read from the terminal")?;
        if self.received > limits::AGENT_OUTPUT {
            return Err(unobserved!("the agent printed more than {} MiB", limits::AGENT_OUTPUT >> 20));
        }
        self.parser.process(&drawn);
        let answers = std::mem::take(&mut self.parser.callbacks_mut().answers);
        // Without waiting, so that reading can be cancelled.
        _ = rustix::io::write(&self.keys, answers.as_bytes());
        self.is_open = !drawn.is_empty();
        Ok(self.is_open)
    }

    pub fn title(&self) -> &str {
        &self.parser.callbacks().title
    }

    /// The screen, with one empty line in place of several.
    pub fn text(&self) -> String {
        let contents = self.parser.screen().contents().replace('\u{a0}', " ");
        let mut lines: Vec<&str> = contents.lines().map(str::trim_end).collect();
        lines.dedup_by(|a, b| a.is_empty() && b.is_empty());
        lines.join("\n").trim_matches('\n').to_owned()
    }
}
