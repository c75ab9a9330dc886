//! The sources of RubyGems, and Bundler's mirrors of them.

use crate::ecosystems::discovery::{Found, Source, Tools, json_in, without_login};
use crate::text::quote;
use serde_json::Value;

pub const SOURCE: Source = Source {
    discover,
    programs: &["ruby"],
    variables: &["BUNDLE_MIRROR", "BUNDLE_SSL_CA", "BUNDLE_USER", "GEMRC"],
    files: |host| {
        let own =
            [host.in_home(".gemrc"), host.in_config("gem/gemrc"), host.in_home(".bundle/config")];
        own.into_iter().flatten().chain(["/etc/gemrc".into()]).collect()
    },
};

fn discover(tools: &Tools) -> Found {
    let script = format!("ruby -e {}", quote(include_str!("guest/ask_gem.rb")));
    found_in(&json_in(&tools.ask(&["ruby"], &script)))
}

pub fn found_in(answer: &Value) -> Found {
    let mut found = Found::default();
    let list = |key: &str| answer[key].as_array().into_iter().flatten().filter_map(Value::as_str);
    // JSON's strings are YAML's too.
    let sources: Vec<String> = list("sources").map(|url| found.admit(url)).collect();
    if sources.is_empty() {
        found.problem = Some("gem could not tell which sources it uses".into());
        return found;
    }
    found.write(".gemrc", format!(":sources: {}\n", Value::from(sources)));
    found.admit_servers(&Vec::from_iter(list("indexes")));
    let mut settings = String::new();
    for (source, mirror) in answer["mirrors"].as_object().into_iter().flatten() {
        let source = without_login(source);
        let key = source.replace('.', "__").replace('-', "___").to_uppercase();
        let mirror = found.admit(mirror.as_str().unwrap_or_default());
        settings += &format!("BUNDLE_MIRROR__{key}: {}\n", Value::from(mirror));
    }
    found.write(".bundle/config", settings);
    found.authorities.extend(list("authorities").map(Into::into));
    found
}
