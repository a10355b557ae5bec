//! The real npm, against a registry of the test's own on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::{Value, json};

use super::stand_ins::{AGENT, Rig, finish, installed_in, start};
use crate::common::{Folder, PROGRAM, Ran};

const NPM_RELEASES: [&str; 3] = ["10.9.11", "11.21.3", "12.2.3"];

/// A rig without the stand-in npm. 9.0.0 has only a digest, 9.0.1 is small, 9.0.2 unpacks to 8 MB,
/// and 9.0.3 is cut short.
struct Served {
    rig: Rig,
    /// Only the registry under `/good/` has packages.
    url: String,
}

impl Served {
    fn new() -> Self {
        let rig = Rig::new();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let mut tarballs = [("9.0.1", 1), ("9.0.2", 8_000_000), ("9.0.3", 1)].map(|(version, padding)| {
            rig.folder.write("package/package.json", json!({"name": "agent", "version": version}).to_string());
            rig.folder.write("package/claude", AGENT.replace("9.0.0", version));
            rig.folder.write("package/padding", vec![0; padding]);
            (version, rig.program("tar").args(["-cz", "package"]).output().unwrap().stdout)
        });
        tarballs[2].1.truncate(200);
        let entry = |version| json!({"version": version, "dist": {"tarball": format!("{url}/good/{version}.tgz")}});
        let mut versions: Value = tarballs.iter().map(|(version, _)| (*version, entry(*version))).collect();
        versions["9.0.0"] = json!({"version": "9.0.0", "dist": {"integrity": "sha512-listed"}});
        let listing = json!({"name": "agent", "dist-tags": {"latest": "9.0.1"}, "versions": versions}).to_string();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let request: String = lines.take_while(|line| !line.is_empty()).collect();
                let tarball = tarballs.iter().find(|(version, _)| request.contains(&format!("/{version}.tgz ")));
                let body = tarball.map_or(listing.as_bytes(), |(_, bytes)| bytes);
                let status = if request.starts_with("GET /good/") { "200 OK" } else { "403 Forbidden" };
                let head = format!("HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n", body.len());
                _ = stream.write_all(&[head.as_bytes(), body].concat());
            }
        });
        let served = Served { rig, url };
        served.point("global-npmrc", "closed");
        served
    }

    fn point(&self, settings: &str, registry: &str) {
        self.rig.folder.write(settings, format!("registry={}/{registry}/\n", self.url));
    }

    fn run(&self, folder: &str, argv: &[&str]) -> Ran {
        let mut command = self.rig.program(argv[0]);
        command.args(&argv[1..]).current_dir(self.rig.path(folder)).env("PATH", std::env::var_os("PATH").unwrap());
        finish(start(command.env("npm_config_globalconfig", self.rig.path("global-npmrc"))))
    }
}

#[test]
fn the_projects_and_the_users_settings_apply_and_npm_keeps_no_copy() {
    let served = Served::new();
    let install = |folder, release| served.run(folder, &[PROGRAM, "agents", "install", release]);
    served.rig.folder.write("project/hookproof.toml", "");
    served.rig.folder.write("project/inner/file", "");
    install("project/inner", "claude@9.0.1").exits(3).says("E403");
    served.point("project/.npmrc", "good");
    install("project/inner", "claude@9.0.1").exits(0);
    served.point("home/.npmrc", "good");
    install("", "claude@9.0.2").exits(0);
    assert_eq!(served.rig.installed(), ["9.0.1", "9.0.2"]);
    assert!(!served.rig.path("home/.npm").exists());
}

#[test]
fn a_download_that_is_cut_short_is_not_admitted() {
    let served = Served::new();
    served.point("home/.npmrc", "good");
    served.run("", &[PROGRAM, "agents", "install", "claude@9.0.3"]).exits(3).says("unexpected end of file");
    assert!(served.rig.installed().is_empty());
}

#[test]
fn a_full_disk_gives_a_clear_error_and_a_sound_cache() {
    let served = Served::new();
    served.point("home/.npmrc", "good");
    let on_a_small_disk = r#"mkdir cache && mount -t tmpfs -o size=2m small cache || exit
        "$0" agents install claude@9.0.2 >&2; echo "ended with $?, and left [$(ls cache/scratch)]" >&2
        "$0" agents install claude@9.0.1 >&2 && "$0" agents list --format json"#;
    let ran = served.run("", &["unshare", "--map-root-user", "--mount", "sh", "-c", on_a_small_disk, PROGRAM]);
    let ran = ran.exits(0).says("is full. Make room").says("ended with 3, and left []");
    assert_eq!(installed_in(&ran.json()), ["9.0.1"]);
}

/// npm 12 wraps a single value in an array, where earlier ones print it bare.
#[test]
#[ignore = "slow"]
fn each_npm_names_the_latest_release_a_range_and_the_digests() {
    let clients = Folder::new();
    let aliases = NPM_RELEASES.map(|version| format!("npm-{version}@npm:npm@{version}"));
    let install = ["install", "--ignore-scripts", "--no-audit", "--no-fund", "--no-bin-links", "--prefix", "."];
    Ran::of(assert_cmd::Command::new("npm").args(install).args(aliases).current_dir(clients.path())).exits(0);
    for version in NPM_RELEASES {
        let client = clients.path().join(format!("node_modules/npm-{version}/bin/npm-cli.js"));
        let wrapper = clients.write("bin/npm", format!("#!/bin/sh\nexec node '{}' \"$@\"\n", client.display()));
        let path = format!("{}:{}", wrapper.parent().unwrap().display(), std::env::var("PATH").unwrap());

        let served = Served::new();
        served.point("home/.npmrc", "good");
        let run = |args: &str| served.rig.run_with(args, &[("PATH", &path)]);
        run("agents install claude@latest").exits(0).says("claude@9.0.1");
        run("run --list --agent claude@9.0.2..9.0.9").exits(0).says("claude 9.0.3");

        // The gate can only object to a pin's digest once it has read the registry's.
        let pin = json!({"format": 1, "agent": "claude", "version": "9.0.0", "digests": {"win32-x64": "sha512-other"}});
        served.rig.folder.write("vendor/claude/9.0.0/pin.json", pin.to_string());
        served.rig.folder.write("hookproof.toml", "builtin = false\nvendor = 'vendor'\nscenarios = ['scenarios']");
        served.rig.scenario("crash", "exit 1");
        run("gate claude@9.0.1").exits(1).says("holds another digest than the registry for win32-x64");
    }
}
