//! The values in a YAML file, read so that aliases and nesting cannot exhaust memory.

use serde_json::Value;
use yaml_rust2::parser::{Event, Parser};

const MAX_DEPTH: usize = 32;
/// Of text, and of all that aliases repeat.
const MAX_BYTES: usize = 256 << 10;

/// The first document, with every scalar as a string. Null if it is malformed or past a limit.
pub fn parse(text: &str) -> Value {
    let mut parser = Parser::new_from_str(text);
    // Each open collection, with its anchor, and for a mapping the key that awaits its value.
    let mut open: Vec<(Value, usize, Option<String>)> = Vec::new();
    let mut anchored = std::collections::BTreeMap::new();
    let mut size = text.len();
    while let Ok((event, _)) = parser.next_token() {
        let (value, anchor) = match event {
            _ if size > MAX_BYTES || open.len() > MAX_DEPTH => break,
            Event::StreamEnd => break,
            Event::MappingStart(anchor, _) => {
                open.push((Value::Object(Default::default()), anchor, None));
                continue;
            }
            Event::SequenceStart(anchor, _) => {
                open.push((Value::Array(Vec::new()), anchor, None));
                continue;
            }
            Event::MappingEnd | Event::SequenceEnd => {
                open.pop().map(|(value, anchor, _)| (value, anchor)).unwrap_or_default()
            }
            Event::Scalar(text, _, anchor, _) => (text.into(), anchor),
            // Read back from JSON, whose reader has a limit on depth.
            Event::Alias(anchor) => {
                let json = anchored.get(&anchor).map_or("", String::as_str);
                size += json.len();
                (serde_json::from_str(json).unwrap_or_default(), 0)
            }
            _ => continue,
        };
        if anchor != 0 {
            anchored.insert(anchor, value.to_string());
        }
        match open.last_mut() {
            None => return value,
            Some((Value::Array(items), ..)) => items.push(value),
            Some((mapping, _, key)) => match key.take() {
                Some(key) => mapping[key] = value,
                None => *key = Some(value.as_str().unwrap_or_default().into()),
            },
        }
    }
    Value::Null
}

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
