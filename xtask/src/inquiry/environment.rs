//! Outside causes. A failure's wording only says what to look for; a record or a probe proves it.

use super::docket::Docket;
use super::source;
use crate::model::{
    Experiment, Limit, OutsideCause, Question, Signs, Sources, Stage, Symptom, Version,
};
use crate::text::pattern;
use anyhow::Result;
use regex_lite::Regex;
use std::collections::BTreeMap;
use std::sync::LazyLock;

/// Each costs one run. Further tests share the cause of one that failed in the same words.
const MAX_PROBED: usize = 24;
const MAX_NAMED_PROGRAMS: usize = 24;
const MAX_DECOYS: usize = 4;

/// Adds the proven causes of the subjects from index `first` on to `causes`, by that index.
pub fn find_causes(
    docket: &mut Docket,
    first: usize,
    causes: &mut BTreeMap<usize, OutsideCause>,
) -> Result<()> {
    let mut failing = docket.indices(|subject| {
        subject.symptom() == Symptom::Fails
            && subject.stage() != Some(Stage::Hang)
            && !subject.is_flaky(&docket.ledger)
    });
    failing.retain(|&index| index >= first);
    let mut by_message: BTreeMap<String, OutsideCause> = BTreeMap::new();
    let mut probes = 0;
    for &index in &failing {
        let subject = &docket.subjects[index];
        let message = subject.failure.message.clone();
        if probes >= MAX_PROBED || !docket.has_time() {
            causes.extend(by_message.get(&message).map(|cause| (index, cause.clone())));
            continue;
        }
        let said = format!("{message}\n{}", subject.failure.output);
        let body = subject.location.as_ref().map(|at| source::body(docket.sources, at));
        let body = body.unwrap_or_default();
        let programs = absent_programs(docket, &said, &body)?;

        let mut cause = None;
        if !programs.is_empty()
            || said.contains("No space left")
            || docket.ask(Question::HasSeenTrouble)?
        {
            probes += 1;
            cause = probe(docket, index, &said, programs, failing.len() == 1)?;
        }
        if cause.is_none() {
            cause = missing_socket(docket, &said)?;
        }
        if let Some(cause) = cause.or(missing_content(&docket.brief.missing_paths, &said, &body)) {
            by_message.insert(message, cause.clone());
            causes.insert(index, cause);
        }
    }
    Ok(())
}

/// Runs one failing test and sees what the environment did to it. Where other failing tests have
/// to run with it, the failure must also name what was seen.
fn probe(
    docket: &mut Docket,
    index: usize,
    said: &str,
    programs: Vec<String>,
    is_only_failure: bool,
) -> Result<Option<OutsideCause>> {
    let experiment = docket.experiment(Version::Change, &[index]);
    let is_tied = is_only_failure || !experiment.is_whole();
    let Some(at) = docket.run(experiment.clone().watched())? else { return Ok(None) };
    let entry = &docket.ledger.entries()[at];
    if docket.subjects[index].passes_in(entry) {
        return Ok(None);
    }
    let (signs, lower) = (entry.trial.signs.clone(), said.to_lowercase());
    let hit = |limit| is_tied && signs.incidents.limits.contains_key(&limit);
    let denied = || signs.incidents.denied.keys();
    let mut host = denied().find(|host| lower.contains(host.as_str()));
    if is_tied {
        host = host.or(denied().next());
    }
    Ok(if hit(Limit::Memory) || is_tied && signs.killed_for_memory > 0 {
        Some(OutsideCause::OutOfMemory)
    } else if hit(Limit::Processes) {
        Some(OutsideCause::TooManyProcesses)
    } else if hit(Limit::Disk)
        || lower.contains("no space left") && docket.ask(Question::HasFullDisk)?
    {
        Some(OutsideCause::OutOfDisk)
    } else if let Some(host) = host {
        Some(OutsideCause::DeniedHost(host.clone()))
    } else if signs.unrouted > 0 && lower.contains("unreach") {
        Some(OutsideCause::NoRoute)
    } else if signs.refused > 0 && lower.contains("refused") {
        Some(OutsideCause::MissingService(refused_address(said)))
    } else if !programs.is_empty()
        && let Some(at) = docket.run(Experiment { decoys: programs, ..experiment })?
    {
        let started = &docket.ledger.entries()[at].trial.started_decoys;
        started.first().cloned().map(OutsideCause::MissingProgram)
    } else {
        None
    })
}

/// What a passing base lives with is not why the change fails.
pub fn lives_with(base: &Signs, cause: &OutsideCause) -> bool {
    match cause {
        OutsideCause::DeniedHost(host) => base.incidents.denied.contains_key(host),
        OutsideCause::NoRoute => base.unrouted > 0,
        // If the base had a server to talk to, the change may be what broke it.
        OutsideCause::MissingService(_) => base.accepted + base.refused > 0,
        _ => false,
    }
}

fn captures(pattern: &Regex, text: &str) -> Vec<String> {
    let first_group = |found: regex_lite::Captures| {
        Some(found.iter().skip(1).flatten().next()?.as_str().to_owned())
    };
    pattern.captures_iter(text).filter_map(first_group).collect()
}

fn refused_address(said: &str) -> String {
    static ADDRESS: LazyLock<Regex> =
        LazyLock::new(|| pattern(&[r"((?:localhost|127\.0\.0\.1|::1):\d+|port[ =]\d+)"]));
    captures(&ADDRESS, said).into_iter().next().unwrap_or_else(|| "a local port".into())
}

/// Programs that the failure or the test's body names, and that the guest does not have.
fn absent_programs(docket: &mut Docket, said: &str, body: &str) -> Result<Vec<String>> {
    let mut absent = Vec::new();
    for name in named_programs(docket.sources, said, body) {
        if absent.len() < MAX_DECOYS && docket.ask(Question::LacksProgram(name.clone()))? {
            absent.push(name);
        }
    }
    Ok(absent)
}

fn named_programs(sources: &dyn Sources, said: &str, body: &str) -> Vec<String> {
    static NAMED: LazyLock<Regex> = LazyLock::new(|| {
        let forms = [
            r"([\w.+-]+): (?:command )?not found",
            r"spawn(?:Sync)? ([\w.+-]+) ENOENT",
            r#"(?:directory: |exec: |Command::new\(|program )['"]([\w.+-]+)['"]"#,
        ];
        pattern(&forms)
    });
    let complains = |line: &&str| {
        ["not found", "ENOENT", "No such file", "NotFound"].iter().any(|words| line.contains(words))
    };
    let complaints: Vec<&str> = said.lines().filter(complains).take(40).collect();
    if complaints.is_empty() {
        return Vec::new();
    }
    let mut names = captures(&NAMED, &format!("{}\n{body}", complaints.join("\n")));
    if names.is_empty() && said.contains("NotFound") {
        // Rust's error does not name the program, and the call may be in the code under test.
        names = captures(&NAMED, &sources.lines_with("Command::new(\"", "*.rs", 40).join("\n"));
    }
    names.sort();
    names.dedup();
    names.truncate(MAX_NAMED_PROGRAMS);
    names
}

fn missing_socket(docket: &mut Docket, said: &str) -> Result<Option<OutsideCause>> {
    static SOCKET: LazyLock<Regex> =
        LazyLock::new(|| pattern(&[r"(/(?:var/)?run/[\w./-]*(?:\.sock|\.s\.PGSQL\.\d+))"]));
    let lines = said
        .lines()
        .filter(|line| line.contains("/run/") && line.to_lowercase().contains("connect"));
    let Some(path) = lines.flat_map(|line| captures(&SOCKET, line)).next() else { return Ok(None) };
    let is_absent = docket.ask(Question::LacksSocket(path.clone()))?;
    Ok(is_absent.then_some(OutsideCause::MissingService(path)))
}

/// Staging recorded these paths as missing. The failure, or the test, has to lead to one.
fn missing_content(missing: &[String], said: &str, body: &str) -> Option<OutsideCause> {
    let is_named = |path: &&String| {
        let name = path.rsplit('/').next().unwrap_or(path);
        let as_a_path =
            [format!("{name}/"), format!("/{name}"), format!("{name}\""), format!("{name}'")];
        as_a_path.iter().any(|form| said.contains(form) || body.contains(form))
    };
    let pointer = if said.contains("version https://git-lfs") { missing.last() } else { None };
    missing.iter().find(is_named).or(pointer).cloned().map(OutsideCause::MissingContent)
}
