//! Whether a command that we do not drive ends at its first failure, with tests still to run.

use super::makefile::Makefile;
use super::project::Project;
use crate::text::pattern;
use regex_lite::Regex;
use std::sync::LazyLock;

/// How far we follow a command into the scripts and Makefiles that it starts.
const MAX_DEPTH: usize = 3;

pub fn stops_at_a_failure(project: &Project, line: &str) -> bool {
    script_stops(project, line, false, MAX_DEPTH)
}

fn script_stops(project: &Project, script: &str, is_strict: bool, depth: usize) -> bool {
    static FAILS_FAST: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&[
            r"\s(?:--?fail-?fast|--bail|--exitfirst|--maxfail|--stop-on-\w+)\b|py.?test.*\s-x\b",
        ])
    });
    static STRICT: LazyLock<Regex> =
        LazyLock::new(|| pattern(&[r"(?m)(?:^|;|#!.*)\s*(?:set|sh) +(?:-\w*e|-o errexit)"]));
    static LEAVES: LazyLock<Regex> =
        LazyLock::new(|| pattern(&[r"\|\|.*\b(?:exit|break|return)\b"]));

    let is_strict = is_strict || STRICT.is_match(script);
    let script = script.replace("\\\n", " ");
    let (mut has_stopped, mut loops) = (false, 0);
    let lines = script.lines().filter(|line| !line.trim_start().starts_with('#'));
    for chain in lines.flat_map(|line| line.split(';')) {
        let steps: Vec<&str> = chain.split("&&").map(bare).collect();
        loops += usize::from(["for ", "while "].iter().any(|word| steps[0].starts_with(word)));
        loops = loops.saturating_sub(usize::from(steps[0].starts_with("done")));
        let tests: Vec<&str> = steps.into_iter().filter(|step| is_test_step(step)).collect();
        if tests.is_empty() {
            continue;
        }
        let stops_inside =
            |step: &&str| FAILS_FAST.is_match(step) || starts_one_that_stops(project, step, depth);
        let ends_script = LEAVES.is_match(chain) || is_strict && !chain.contains("||");
        if has_stopped
            || tests.len() > 1
            || ends_script && loops > 0
            || tests.iter().any(stops_inside)
        {
            return true;
        }
        has_stopped = ends_script;
    }
    false
}

fn bare(step: &str) -> &str {
    let step = step.trim().trim_start_matches(['@', '(', '{', ' ']);
    ["do ", "then ", "exec "].iter().find_map(|word| step.strip_prefix(word)).unwrap_or(step)
}

/// It starts a script, or its words speak of testing.
fn is_test_step(step: &str) -> bool {
    static CHORE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&[concat!(
            r"^(?:cd|echo|printf|export|set|mkdir|rm|cp|mv|ln|cat|chmod|touch|source|trap|for|if|while",
            r"|test|exit|cc|gcc|g\+\+|clang|javac|rustc|tsc|cmake|\$\(CC\)|\$\(CXX\)|\[|\.)(?:\s|$)",
            r"|^\w+=\S*$|^\w+\(\)|\b(?:install|build|configure|setup|prepare|compile)\b",
        )])
    });
    static TESTING: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&[
            r"test|check|spec|smoke|prove|bats|e2e|^(?:(?:ba)?sh|node|python3?|perl|ruby) [^-]|^\./",
        ])
    });
    TESTING.is_match(step) && !CHORE.is_match(step)
}

fn starts_one_that_stops(project: &Project, step: &str, depth: usize) -> bool {
    let words: Vec<&str> = step.split_whitespace().skip_while(|word| word.contains('=')).collect();
    let has_flag = |letter| {
        words.iter().any(|it| it.starts_with('-') && !it.starts_with("--") && it.contains(letter))
    };
    let mut operands =
        words.iter().skip(1).filter(|word| !word.starts_with('-') && !word.contains('='));
    let (script, is_strict) = match words.first().copied().unwrap_or_default() {
        _ if depth == 0 => return false,
        "make" | "$(MAKE)" => {
            let Some(makefile) = Makefile::of(project) else { return false };
            let targets = operands.filter(|target| makefile.has_target(target));
            (targets.map(|target| makefile.recipe(target)).collect(), !has_flag('i'))
        }
        "sh" | "bash" => {
            (operands.next().and_then(|file| project.read(file)).unwrap_or_default(), has_flag('e'))
        }
        program => {
            let is_shell = |text: &String| text.lines().next().is_some_and(|it| it.contains("sh"));
            (project.read(program).filter(is_shell).unwrap_or_default(), false)
        }
    };
    script_stops(project, &script, is_strict, depth - 1)
}
