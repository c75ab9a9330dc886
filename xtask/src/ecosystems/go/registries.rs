//! Go's module proxies and checksum database.

use crate::ecosystems::discovery::{Found, Source, Tools, json_in};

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
/// A proxy may serve small modules itself and redirect only for large ones, such as this.
const LARGE_MODULE: &str = "github.com/klauspost/compress/@v/v1.16.4.zip";

fn discover(tools: &Tools) -> Found {
    let mut found = Found::default();
    let script = format!("GOTOOLCHAIN=local go env -json {}", KEYS.join(" "));
    let answer = json_in(&tools.ask(&["go"], &script));
    for &key in KEYS {
        let value = tools.host.var(key).or(answer[key].as_str()).unwrap_or_default();
        let value = match key {
            _ if value.is_empty() => continue,
            "GOPROXY" => {
                value.split_inclusive([',', '|']).map(|it| proxy(it, tools, &mut found)).collect()
            }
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
fn proxy(entry: &str, tools: &Tools, found: &mut Found) -> String {
    let location = entry.trim_end_matches([',', '|']);
    let url = match location.trim() {
        word @ ("" | "direct" | "off") => return word.to_owned() + &entry[location.len()..],
        url if url.contains("://") => url.to_owned(),
        bare => format!("https://{bare}"),
    };
    let admitted = found.admit(&url);
    if url.starts_with("http") {
        match (tools.visit)(&format!("{}/{LARGE_MODULE}", url.trim_end_matches('/'))) {
            Some(page) => found.admit_servers(&page.trail),
            None => found.problem = Some(format!("{admitted} did not say where it keeps modules")),
        }
    }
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
