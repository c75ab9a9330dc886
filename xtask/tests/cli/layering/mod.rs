//! Holds `src` to its layering: who may use whom, no circles, and only `output` prints.

mod sources;

use sources::{Mention, mentions};
use std::collections::{BTreeMap, BTreeSet};

/// Each folder may use those before it, less what it must know nothing of.
const LAYERS: &[(&str, &[&[&str]])] = &[
    ("exit", &[]),
    ("text", &[]),
    ("config", &[]),
    ("model", &[IO]),
    ("change", &[]),
    ("boundary", &[]),
    ("ecosystems", &[&["Backend", "boundary::smolvm", "boundary::namespace", "Verdict"]]),
    ("lab", &[]),
    ("inquiry", &[IO, &["crate::change", "crate::boundary"]]),
    ("ai", &[&["clap"]]),
    ("github", &[&["clap"]]),
    ("output", &[]),
    ("pipeline", &[&["clap"]]),
    ("cli", &[]),
];
const IO: &[&str] = &[
    "std::fs",
    "std::process",
    "std::net",
    "std::env",
    "std::thread",
    "Instant",
    "duct",
    "xshell",
];
const PRINTING: &[&str] = &[
    "print!",
    "println!",
    "eprint!",
    "eprintln!",
    "dbg!",
    "io::stdout",
    "io::stderr",
    "anstream",
    "/dev/tty",
];
/// Processes of their own, whose stderr is a log that the host reads.
const LOGGERS: &[&str] = &["boundary/namespace/launcher.rs", "boundary/namespace/init.rs"];
/// It lists the devices that a guest may open.
const DEVICE_RULE: (&str, &str) = ("boundary/namespace/harden.rs", "/dev/tty");

#[test]
fn each_folder_uses_only_what_it_may() {
    assert_none(forbidden_uses(&ours()));
}

#[test]
fn the_files_of_a_folder_form_no_circle() {
    assert_none(circles(&ours()));
}

#[test]
fn only_output_prints() {
    assert_none(printers(&ours()));
}

fn ours() -> Vec<Mention> {
    let src = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    mentions(&|file| std::fs::read_to_string(src.join(file)).ok())
}

fn assert_none(faults: BTreeSet<String>) {
    assert!(faults.is_empty(), "\n{}\n", Vec::from_iter(faults).join("\n"));
}

fn forbidden_uses(mentions: &[Mention]) -> BTreeSet<String> {
    let rank = |file: &str| LAYERS.iter().position(|(name, _)| *name == folder_of(file));
    let mut faults = BTreeSet::new();
    for mention in mentions.iter().filter(|mention| mention.file != "lib.rs") {
        let Mention { file, defined_in, .. } = mention;
        let Some(own) = rank(file) else {
            faults.insert(format!("{file} is in no layer"));
            continue;
        };
        if let Some(other) = defined_in
            && rank(other).is_none_or(|other| other > own)
        {
            faults.insert(format!("{file} uses {other}, which is in a later layer"));
        }
        for name in LAYERS[own].1.concat().into_iter().filter(|name| mention.names(name)) {
            faults.insert(format!("{file} must know nothing of {name}"));
        }
    }
    faults
}

fn printers(mentions: &[Mention]) -> BTreeSet<String> {
    let mut faults = BTreeSet::new();
    for mention in mentions {
        let file = mention.file.as_str();
        let is_exempt = LOGGERS.contains(&file) || (file, mention.path.as_str()) == DEVICE_RULE;
        if folder_of(file) != "output" && !is_exempt {
            let used = PRINTING.iter().filter(|name| mention.names(name));
            faults.extend(used.map(|name| format!("{file} uses {name}")));
        }
    }
    faults
}

fn folder_of(file: &str) -> &str {
    file.split(['/', '.']).next().unwrap()
}

/// From one file or subfolder to its siblings, each with one reason.
type Graph = BTreeMap<String, BTreeMap<String, String>>;

fn circles(mentions: &[Mention]) -> BTreeSet<String> {
    let mut graph = Graph::new();
    for Mention { file, path, defined_in, .. } in mentions.iter().filter(|it| !it.is_reexport) {
        let Some(other) = defined_in.as_ref().filter(|other| *other != file) else { continue };
        let (from, to) = (Vec::from_iter(file.split('/')), Vec::from_iter(other.split('/')));
        let depth = from.iter().zip(&to).take_while(|(one, other)| one == other).count();
        if depth > 0 {
            let edges = graph.entry(from[..=depth].join("/")).or_default();
            edges.insert(to[..=depth].join("/"), format!("{file} uses {path}"));
        }
    }
    graph.keys().filter_map(|start| shortest_circle(&graph, start)).collect()
}

/// Only a circle's first name reports it.
fn shortest_circle(graph: &Graph, start: &str) -> Option<String> {
    let mut trails = std::collections::VecDeque::from([vec![start]]);
    let mut seen = BTreeSet::new();
    while let Some(trail) = trails.pop_front() {
        for next in graph.get(*trail.last()?).into_iter().flat_map(BTreeMap::keys) {
            let trail = [&trail[..], &[next.as_str()]].concat();
            if next == start {
                let reasons = trail.windows(2).map(|step| graph[step[0]][step[1]].as_str());
                let reasons = Vec::from_iter(reasons).join("; ");
                return Some(format!("{} ({reasons})", trail.join(" -> ")));
            }
            if next.as_str() > start && seen.insert(next) {
                trails.push_back(trail);
            }
        }
    }
    None
}

/// The faults of all three kinds in a made-up crate. `lib.rs` declares the top folders.
fn faults_in(files: &[(&str, &str)]) -> Vec<String> {
    let folders: BTreeSet<_> = files.iter().map(|(file, _)| folder_of(file)).collect();
    let lib: String = folders.iter().map(|folder| format!("mod {folder};")).collect();
    let files = [files, &[("lib.rs", &lib)]].concat();
    let found = mentions(&|file| Some(files.iter().find(|it| it.0 == file)?.1.to_owned()));
    [forbidden_uses(&found), circles(&found), printers(&found)].into_iter().flatten().collect()
}

#[test]
fn a_later_layer_is_found_however_it_is_named() {
    let later = ("cli.rs", "pub fn run() { crate::text::clip() }");
    for text in [
        "use crate::{cli::run as go};",
        "pub use super::cli::*;",
        "fn clip() { crate::cli::run() }",
        "fn clip() { format!(\"{}\", [crate::cli::run()]); }",
        "mod inner { use super::super::cli; }",
    ] {
        let faults = faults_in(&[("text.rs", text), later]);
        assert_eq!(faults, ["text.rs uses cli.rs, which is in a later layer"], "{text}");
    }
    let harmless = "/// crate::cli\nfn clip() { f!(\"crate::cli\") } #[cfg(test)] use crate::cli;";
    assert_eq!(faults_in(&[("text.rs", harmless), later]), [""; 0]);
    assert_eq!(faults_in(&[("misc.rs", "use std::fs;")]), ["misc.rs is in no layer"]);
}

#[test]
fn forbidden_knowledge_and_printing_are_found() {
    for (file, text, fault) in [
        ("model.rs", "use std::{fs::File};", "must know nothing of std::fs"),
        ("inquiry.rs", "use std::time; fn f(_: time::Instant) {}", "must know nothing of Instant"),
        ("pipeline.rs", "#[derive(clap::Args)] struct Flags;", "must know nothing of clap"),
        ("lab.rs", "fn f() { vec![dbg!(1)]; }", "uses dbg!"),
        ("lab.rs", "fn f() { std::println!() }", "uses println!"),
        ("lab.rs", "use std::io::{self}; fn f() { io::stderr(); }", "uses io::stderr"),
        ("cli.rs", "const TTY: &str = \"/dev/tty\";", "uses /dev/tty"),
    ] {
        assert_eq!(faults_in(&[(file, text)]), [format!("{file} {fault}")]);
        assert_eq!(faults_in(&[("output.rs", text)]), [""; 0]);
    }
}

#[test]
fn a_circle_is_found_through_reexports_and_subfolders() {
    let circle_with = |front: &str, deep: &str| {
        let front = format!("mod a; mod b; pub use a::*; pub use b::B; {front}");
        let faults = faults_in(&[
            ("lab/mod.rs", &front),
            ("lab/a.rs", "use super::B; pub struct A;"),
            ("lab/b/mod.rs", "mod deep; pub struct B;"),
            ("lab/b/deep.rs", deep),
        ]);
        faults.iter().map(|fault| fault.split(" (").next().unwrap()).collect::<String>()
    };
    assert_eq!(circle_with("fn f(_: A) {}", "use super::B;"), "");
    assert_eq!(circle_with("", "#[cfg(test)] mod tests { use crate::lab::A; }"), "");
    assert_eq!(circle_with("", "use crate::lab::A;"), "lab/a.rs -> lab/b -> lab/a.rs");
    assert_eq!(
        circle_with("fn f(_: A) {}", "use crate::lab::f;"),
        "lab/a.rs -> lab/b -> lab/mod.rs -> lab/a.rs"
    );
}
