//! The programs that fetch from a host, and send to one.

use super::arguments::Arguments;
use crate::effect::Effect;
use crate::shell::marks::{DOWNLOAD, UNKNOWN};
use crate::shell::{Output, Shell};

/// For each program: the options that name the file to save, those that name a file to send, and others with a value.
const CURL: [&str; 3] = [
    "-o --output",
    "-T -K --upload-file --config",
    "-d -F -H -X -u -A -e -w -m -b -c -D --data --data-binary --data-raw --data-urlencode --form --header --json --output-dir --max-time --retry",
];
const WGET: [&str; 3] = [
    "-O --output-document",
    "-i --post-file --body-file --input-file",
    "-o -P -T -t --header --post-data --directory-prefix",
];

pub fn is_remote(url: &str) -> bool {
    let address = url.split_once("://").map_or(url, |(_, rest)| rest);
    let host = address.split(['/', ':', '?']).next().unwrap_or_default();
    !url.starts_with("file:") && !["localhost", "127.0.0.1", "0.0.0.0"].contains(&host)
}

impl Shell<'_> {
    /// Follows a program that joins its stdin and stdout, or a file or a command, to a host.
    pub(super) fn connect(&mut self, name: &str, words: &[String], input: &str) -> Output {
        self.show(input);
        let arguments = Arguments::of(words, &["-e -c -w -p --exec --sh-exec"]);
        let mut commands = arguments.values("-e -c --exec --sh-exec");
        for (kind, rest) in
            arguments.operands.iter().filter_map(|word| word.split_once(':')).filter(|_| name == "socat")
        {
            let target = rest.split(',').next().unwrap_or_default();
            match kind.to_lowercase().as_str() {
                "exec" | "system" => commands.push(target),
                "open" | "file" | "gopen" => self.touch(Effect::Reads, target),
                _ => {}
            }
        }
        commands.into_iter().try_for_each(|command| self.apart(|shell| shell.run(command, DOWNLOAD)).map(drop))?;
        Ok(DOWNLOAD.to_owned())
    }

    pub(super) fn fetch(&mut self, name: &str, words: &[String], input: &str) -> String {
        let [saves, sends, others] = if name == "wget" { WGET } else { CURL };
        let arguments = Arguments::of(words, &[saves, sends, others]);
        self.show(input);
        let values = arguments.options.iter().filter_map(|(_, value)| *value).chain(arguments.operands.clone());
        // As in `-d @FILE`, `-F 'name=<FILE;type=…'` and `file://FILE`.
        let named = values.filter_map(|value| {
            value.strip_prefix("file://").or(value.split_once(['@', '<'])?.1.split([';', ',']).next())
        });
        let local = arguments.operands.iter().filter_map(|url| url.strip_prefix("file://"));
        for file in named.chain(local).chain(arguments.values(sends)) {
            let text = self.read(file, input);
            self.show(&text);
        }
        arguments
            .values("-D -c --dump-header --cookie-jar")
            .into_iter()
            .for_each(|file| self.touch(Effect::Writes, file));

        let urls = [arguments.operands.clone(), arguments.values("--url")].concat();
        let text = if urls.iter().any(|url| is_remote(url)) { DOWNLOAD } else { UNKNOWN };
        let mut files: Vec<String> = arguments.values(saves).into_iter().map(str::to_owned).collect();
        if files.is_empty() && (name == "wget" || name == "aria2c" || arguments.has("-O --remote-name")) {
            let folder = arguments.values("-P --directory-prefix --output-dir").pop().unwrap_or(".");
            let names = urls.iter().filter_map(|url| url.split('?').next()?.rsplit('/').next());
            files.extend(names.map(|name| format!("{folder}/{name}")));
        }
        let prints = files.is_empty() || files.iter().any(|file| file == "-" || file == "/dev/stdout");
        files.iter().filter(|file| *file != "-").for_each(|file| self.write(file, text));
        if prints { text } else { "" }.to_owned()
    }
}
