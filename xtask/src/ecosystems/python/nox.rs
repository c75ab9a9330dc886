//! What the test session of a `noxfile.py` installs and runs. The file is never executed, so only
//! calls that the session always makes, with arguments that are written out, can be followed.

use super::tokens::{Token, statements};
use crate::ecosystems::declared::{Task, UNKNOWN};
use crate::ecosystems::{Command, Project};
use crate::text::quote;

pub const TASK: Task = Task { program: "nox", script };

const FILE: &str = "noxfile.py";
const USUAL_SESSIONS: &[&str] = &["tests", "test", "pytest", "unit", "unit_tests"];

fn script(project: &Project, command: &Command) -> Option<(&'static str, String)> {
    let starters = ["python", "python3", "uv", "uvx", "pipx", "poetry", "nox"];
    if !starters.contains(&command.program()) || !command.has(&["nox"]) || command.has(&["install"])
    {
        return None;
    }
    let named = command.values(&["-s", "--session", "--sessions", "-e"]);
    // `tests-3.12` is the session `tests` on one Python.
    let named: Vec<_> = named.iter().filter_map(|it| it.split(['-', '(']).next()).collect();
    let is_known = !named.is_empty() && !named[0].contains('$');
    let all = statements(&project.read(FILE)?);
    let start = if is_known { &named[..] } else { USUAL_SESSIONS }.iter().find_map(|name| {
        let heading = [Token::Name("def".into()), Token::Name(name.to_string())];
        all.iter().position(|(indent, tokens)| *indent == 0 && tokens.starts_with(&heading))
    })?;
    let body = all[start + 1..].iter().take_while(|(indent, _)| *indent > 0);
    let own = body.filter(|(indent, _)| *indent == all[start + 1].0);
    Some((FILE, own.filter_map(|(_, tokens)| line_of(tokens)).collect()))
}

fn line_of(tokens: &[Token]) -> Option<String> {
    use Token::{Mark, Name, Text};
    let [Name(_), Mark('.'), Name(method), Mark('('), arguments @ .., Mark(')')] = tokens else {
        return None;
    };
    let mut line = match &**method {
        "install" => "pip install ".to_owned(),
        "run" | "run_always" | "run_install" => String::new(),
        "chdir" | "cd" => "cd ".to_owned(),
        _ => return None,
    };
    for argument in split(arguments) {
        let is_posargs = argument.contains(&Name("posargs".into()));
        match argument {
            [Text(text)] => line += &format!("{} ", quote(text)),
            [Name(key), Mark('='), Mark('{'), pairs @ .., Mark('}')] if key == "env" => {
                for pair in split(pairs) {
                    if let [Text(name), Mark(':'), Text(value)] = pair {
                        line.insert_str(0, &format!("{name}={} ", quote(value)));
                    }
                }
            }
            [] | [Name(_), Mark('='), ..] => {}
            // As in `*(session.posargs or ["tests"])`.
            [Mark('*'), rest @ ..] if is_posargs => {
                line.extend(
                    rest.iter().map(|it| {
                        if let Text(text) = it { quote(text) + " " } else { String::new() }
                    }),
                );
            }
            _ => line += &format!("{UNKNOWN} "),
        }
    }
    Some(line + "\n")
}

/// At the commas that no bracket holds.
fn split(tokens: &[Token]) -> impl Iterator<Item = &[Token]> {
    let mut depth = 0;
    tokens.split(move |token| {
        depth += token.nesting();
        depth == 0 && *token == Token::Mark(',')
    })
}
