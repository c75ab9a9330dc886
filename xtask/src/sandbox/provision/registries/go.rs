//! Go's module proxies and checksum database.

use super::ask::json_in;
use super::{Found, Source, Tools};

pub const SOURCE: Source = Source {
    discover,
    programs: &["go"],
    variables: &["GOPROXY", "GOSUMDB", "GOPRIVATE", "GONO", "GOINSECURE", "GOENV"],
    files: |host| {
        let on_macos = host.in_home("Library/Application Support/go/env");
        [host.path_in("GOENV"), host.in_config("go/env"), on_macos].into_iter().flatten().collect()
    },
};

const KEYS: &[&str] = &["GOPROXY", "GOSUMDB", "GOPRIVATE", "GONOPROXY", "GONOSUMDB", "GOINSECURE"];

fn discover(tools: &Tools) -> Found {
    let mut found = Found::default();
    let script = format!("GOTOOLCHAIN=local go env -json {}", KEYS.join(" "));
    let answer = json_in(&tools.ask(&["go"], &script));
    for &key in KEYS {
        let value = tools.host.var(key).or(answer[key].as_str()).unwrap_or_default();
        let value = match key {
            _ if value.is_empty() => continue,
            "GOPROXY" => value.split_inclusive([',', '|']).map(|p| proxy(p, &mut found)).collect(),
            "GOSUMDB" => checksum_database(value, &mut found),
            _ => value.to_owned(),
        };
        found.set(key, value);
    }
    if !found.env.contains_key("GOPROXY") {
        found.problem = Some("go could not tell which module proxy it uses".into());
    }
    found
}

/// One entry of GOPROXY, with the separator that follows it.
fn proxy(entry: &str, found: &mut Found) -> String {
    let location = entry.trim_end_matches([',', '|']);
    let admitted = match location.trim() {
        word @ ("" | "direct" | "off") => word.to_owned(),
        url if url.contains("://") => found.admit(url),
        bare => found.admit(&format!("https://{bare}")),
    };
    admitted + &entry[location.len()..]
}

/// `off`, or `NAME[+KEY] [URL]`.
fn checksum_database(value: &str, found: &mut Found) -> String {
    if let Some((name, url)) = value.split_once(' ') {
        return format!("{name} {}", found.admit(url));
    }
    if value != "off" {
        found.admit_server(&format!("https://{}", value.split('+').next().unwrap_or(value)));
    }
    value.to_owned()
}
