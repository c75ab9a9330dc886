//! The values in a YAML file. No tree is built, so aliases and nesting cannot exhaust memory.

use yaml_rust2::parser::{Event, Parser};

/// Calls `visit` with each value and the keys that lead to it, as far as the text is well formed.
pub fn for_each_value(text: &str, mut visit: impl FnMut(&[String], &str)) {
    let mut parser = Parser::new_from_str(text);
    let mut keys = Vec::new();
    // For each open mapping, how many keys lead to it. `None` for a sequence.
    let mut open: Vec<Option<usize>> = Vec::new();
    while let Ok((event, _)) = parser.next_token() {
        match event {
            Event::Scalar(key, ..) if open.last() == Some(&Some(keys.len())) => {
                keys.push(key);
                continue;
            }
            Event::Scalar(value, ..) => visit(&keys, &value),
            Event::MappingStart(..) => open.push(Some(keys.len())),
            Event::SequenceStart(..) => open.push(None),
            Event::MappingEnd | Event::SequenceEnd => drop(open.pop()),
            Event::StreamEnd => return,
            _ => {}
        }
        if let Some(&Some(depth)) = open.last() {
            keys.truncate(depth);
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn values_come_with_their_keys_and_aliases_are_not_followed() {
        let mut seen = Vec::new();
        let text = "a: &a [x, 'y'] # z\nb: *a\nc: {d: {e: 1}, f: [*a]}\ng: 2\nh: 'open";
        super::for_each_value(text, |keys, value| seen.push(format!("{}={value}", keys.join("."))));
        assert_eq!(seen, ["a=x", "a=y", "c.d.e=1", "g=2"]);
    }
}
