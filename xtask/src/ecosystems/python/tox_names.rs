//! tox's names for environments, such as `py{311,312}-django52`, and conditions on their factors.

const MAX_NAMES: usize = 512;

/// The names in a list, with each `{a,b}` spelt out.
pub fn expanded(list: &str) -> Vec<String> {
    let (mut pending, mut name, mut depth) = (Vec::new(), String::new(), 0u32);
    for c in list.chars().chain([',']).filter(|c| *c != ' ').take(64 * MAX_NAMES) {
        depth = (depth + u32::from(c == '{')).saturating_sub(u32::from(c == '}'));
        match c {
            ',' | '\n' if depth == 0 => pending.push(std::mem::take(&mut name)),
            _ => name.extend((!c.is_whitespace()).then_some(c)),
        }
    }
    pending.reverse();
    let mut names = Vec::new();
    for _ in 0..MAX_NAMES {
        let Some(name) = pending.pop() else { break };
        let group =
            name.split_once('}').and_then(|(head, after)| Some((head.rsplit_once('{')?, after)));
        match group {
            Some(((before, choices), after)) => {
                let choices = choices.split(',').take(32).flat_map(range);
                let spelt: Vec<_> = choices.map(|it| [before, &it, after].concat()).collect();
                pending.extend(spelt.into_iter().rev());
            }
            None => names.extend((!name.is_empty()).then_some(name)),
        }
    }
    names
}

/// `9-11` stands for three choices.
fn range(choice: &str) -> Vec<String> {
    let ends = choice
        .split_once('-')
        .and_then(|(low, high)| Some((low.parse::<u16>().ok()?, high.parse().ok()?)));
    ends.map_or(vec![choice.into()], |(low, high)| {
        (low..=high).take(32).map(|it| it.to_string()).collect()
    })
}

/// The release of Python 3 that a factor of the name stands for, as 11 for `py311` or `3.11`.
pub fn python_of(name: &str) -> Option<u32> {
    name.split('-').find_map(|factor| {
        let starts = ["py3.", "py3", "3."];
        starts.iter().find_map(|start| factor.strip_prefix(start)?.parse().ok())
    })
}

/// A comma means or, a dash and, and `!` not.
pub fn holds(condition: &str, factors: &[String]) -> bool {
    let is_met = |factor: &str| {
        factors.iter().any(|it| it == factor.trim_start_matches('!')) != factor.starts_with('!')
    };
    expanded(condition).iter().any(|alternative| alternative.split('-').all(is_met))
}
