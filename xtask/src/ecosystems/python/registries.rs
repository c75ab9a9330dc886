//! The indexes of pip, uv and Poetry, and the hosts that serve their files.

use crate::ecosystems::discovery::{Found, Source, Tools};
use crate::ecosystems::host::{Host, read};
use crate::ecosystems::shell::words;
use camino::Utf8PathBuf;
use std::collections::BTreeMap;
use toml::{Table, Value};

pub const SOURCE: Source = Source {
    discover,
    programs: &["python3", "uv", "poetry"],
    variables: &["PIP_", "UV_", "POETRY_PYPI_MIRROR_URL"],
    files: |host| pip_files(host).into_iter().chain(uv_files(host)).collect(),
};

/// Defines `settings`, `default_index` and `file_url`.
const FUNCTIONS: &str = include_str!("guest/ask-pip.sh");
const PIP_LOCATIONS: &[&str] = &["index-url", "extra-index-url", "find-links"];
const PIP_SWITCHES: &[&str] = &["no-index", "trusted-host"];
const UV_DEFAULTS: &[&str] = &["UV_DEFAULT_INDEX", "UV_INDEX_URL"];
const UV_EXTRAS: &[&str] = &["UV_INDEX", "UV_EXTRA_INDEX_URL"];
const UV_SWITCHES: &[&str] = &["UV_INDEX_STRATEGY", "UV_INSECURE_HOST"];
const UV_PLAIN_KEYS: &str = "name default explicit format index-strategy no-index \
    allow-insecure-host";

/// A later file wins.
fn pip_files(host: &Host) -> Vec<Utf8PathBuf> {
    let beside = |python: Utf8PathBuf| Some(python.parent()?.parent()?.join("pip.conf"));
    let files = [
        Some("/etc/xdg/pip/pip.conf".into()),
        Some("/etc/pip.conf".into()),
        Some("/Library/Application Support/pip/pip.conf".into()),
        host.in_home(".pip/pip.conf"),
        host.in_home("Library/Application Support/pip/pip.conf"),
        host.in_config("pip/pip.conf"),
        host.program("python3").and_then(beside),
        host.path_in("PIP_CONFIG_FILE"),
    ];
    files.into_iter().flatten().collect()
}

/// The first that exists is used.
fn uv_files(host: &Host) -> Vec<Utf8PathBuf> {
    let own = [host.path_in("UV_CONFIG_FILE"), host.in_config("uv/uv.toml")];
    own.into_iter().flatten().chain(["/etc/uv/uv.toml".into()]).collect()
}

fn discover(tools: &Tools) -> Found {
    let mut found = Found::default();
    let answer = tools.ask_host(&format!("{FUNCTIONS}\nsettings; default_index"), &[]);
    let pip = pip_settings(tools.host, &answer);
    copy_pip_settings(&pip, &mut found);
    let listed = ["index-url", "extra-index-url"].iter().filter_map(|key| pip.get(*key));
    let mut indexes = listed.flat_map(|urls| urls.split_whitespace()).map(String::from).collect();
    let uv_has_default = copy_uv_settings(tools.host, &mut found, &mut indexes);
    if !uv_has_default && let Some(mirror) = found.env.get("PIP_INDEX_URL").cloned() {
        found.set("UV_DEFAULT_INDEX", mirror);
    }
    if let Some(mirror) = tools.host.var("POETRY_PYPI_MIRROR_URL") {
        let url = found.admit(mirror);
        found.set("POETRY_PYPI_MIRROR_URL", url);
        indexes.push(mirror.into());
    }

    // Poetry and uv ignore pip's mirror, so their lock files name the default index's files.
    let is_offline = pip.get("no-index").is_some_and(|on| !matches!(&**on, "0" | "false" | "no"));
    let pip_needs_default = !is_offline && !pip.contains_key("index-url");
    let others_need_default =
        tools.host_has(&["poetry"]) || (tools.host_has(&["uv"]) && !uv_has_default);
    let known_default = tagged(&answer, "index").next();
    if pip_needs_default || others_need_default {
        indexes.push(known_default.unwrap_or_default().to_owned());
    }
    indexes.retain(|index| index.is_empty() || index.starts_with("http"));
    indexes.dedup();
    for index in &indexes {
        let has_files = admit_file_host(tools, index, known_default.is_some(), &mut found);
        let is_default = index == known_default.unwrap_or_default();
        let is_main = pip.get("index-url").map_or(is_default, |main| main == index);
        if !has_files && is_main && !is_offline {
            found.problem = Some("pip could not tell where its index keeps files".into());
        }
    }
    found
}

/// Asks where the index keeps a file that every mirror has. An empty `index` is the default one.
fn admit_file_host(tools: &Tools, index: &str, host_has_pip: bool, found: &mut Found) -> bool {
    if !host_has_pip {
        return admit_linked_host(tools, index, found).is_some();
    }
    found.admit_server(index);
    let answer = tools.ask_host(&format!("{FUNCTIONS}\nfile_url"), &[("INDEX", index)]);
    let files: Vec<&str> = tagged(&answer, "file").collect();
    found.admit_servers(&files);
    !files.is_empty()
}

/// Without pip on the host, the image's pip names the default index, and its page shows the rest.
fn admit_linked_host(tools: &Tools, index: &str, found: &mut Found) -> Option<()> {
    let index = match index {
        "" => {
            tagged(&tools.ask_image(&format!("{FUNCTIONS}\ndefault_index")), "index").next()?.into()
        }
        named => named.to_owned(),
    };
    found.admit_server(&index);
    let page = (tools.visit)(&format!("{}/pip/", index.trim_end_matches('/')))?;
    let link = page.text.split_once("href=")?.1.split(['"', '\'']).nth(1)?;
    // A relative link stays on a server of the trail.
    found.admit_servers(&page.trail);
    found.admit_server(link);
    Some(())
}

fn tagged<'a>(answer: &'a str, tag: &'a str) -> impl Iterator<Item = &'a str> {
    let values = answer.lines().filter_map(move |line| line.strip_prefix(tag)?.strip_prefix(' '));
    values.map(str::trim).filter(|value| !value.is_empty())
}

/// What `pip install` would use. The files are read too, since the host may have no pip.
fn pip_settings(host: &Host, answer: &str) -> BTreeMap<String, String> {
    let mut entries: Vec<(String, String)> = Vec::new();
    for text in pip_files(host).iter().filter_map(|file| read(file)) {
        let mut section = "";
        for line in text.lines().filter(|line| !line.trim_start().starts_with(['#', ';'])) {
            if let Some(name) = line.trim().strip_prefix('[') {
                section = name.trim_end_matches(']');
            } else if line.starts_with([' ', '\t'])
                && let Some((_, value)) = entries.last_mut()
            {
                value.push_str(line);
            } else if let Some((key, value)) = line.split_once(['=', ':']) {
                entries.push((format!("{section}.{}", key.trim().replace('_', "-")), value.into()));
            }
        }
    }
    for (key, value) in tagged(answer, "setting").filter_map(|line| line.split_once('=')) {
        entries.push((key.into(), value.trim_matches(['\'', '"']).replace("\\n", " ")));
    }
    let mut settings = BTreeMap::new();
    for section in ["global.", "install."] {
        let own =
            entries.iter().filter_map(|(key, value)| Some((key.strip_prefix(section)?, value)));
        settings.extend(own.map(|(key, value)| (key.to_owned(), value.trim().to_owned())));
    }
    for key in PIP_LOCATIONS.iter().chain(PIP_SWITCHES) {
        settings.extend(host.var(&pip_variable(key)).map(|value| (key.to_string(), value.into())));
    }
    settings.retain(|_, value| !value.is_empty());
    settings
}

fn pip_variable(key: &str) -> String {
    format!("PIP_{}", key.to_uppercase().replace('-', "_"))
}

fn copy_pip_settings(pip: &BTreeMap<String, String>, found: &mut Found) {
    for (key, value) in pip {
        if PIP_LOCATIONS.contains(&key.as_str()) {
            let locations: Vec<_> = value.split_whitespace().map(|it| found.admit(it)).collect();
            found.set(&pip_variable(key), locations.join(" "));
        } else if PIP_SWITCHES.contains(&key.as_str()) {
            found.set(&pip_variable(key), value);
        } else if key == "cert" {
            found.authorities.push(value.into());
        }
    }
}

/// Adds uv's indexes to `indexes`, and says whether one of them replaces the default.
fn copy_uv_settings(host: &Host, found: &mut Found, indexes: &mut Vec<String>) -> bool {
    let mut admit = |found: &mut Found, location: &str| {
        // An index can be written `NAME=URL`.
        let named = location.split_once('=').filter(|(name, _)| !name.contains([':', '/']));
        let url = named.map_or(location, |(_, url)| url);
        indexes.push(url.to_owned());
        format!("{}{}", &location[..location.len() - url.len()], found.admit(url))
    };
    for (name, value) in host.env.iter().filter(|(_, value)| !value.trim().is_empty()) {
        let value = match name.as_str() {
            name if UV_DEFAULTS.contains(&name) || UV_EXTRAS.contains(&name) => {
                value.split_whitespace().map(|url| admit(found, url)).collect::<Vec<_>>().join(" ")
            }
            "UV_FIND_LINKS" => {
                value.split(',').map(|l| found.admit(l)).collect::<Vec<_>>().join(",")
            }
            name if UV_SWITCHES.contains(&name) => value.clone(),
            _ => continue,
        };
        found.set(name, value);
    }
    let text = uv_files(host).iter().find_map(|file| read(file));
    let user: Table = text.and_then(|text| text.parse().ok()).unwrap_or_default();
    let guest = uv_table(&user, &mut |location| admit(found, location));
    found.write(".config/uv/uv.toml", guest.to_string());

    let listed = guest.get("index").and_then(Value::as_array).into_iter().flatten();
    UV_DEFAULTS.iter().any(|name| host.var(name).is_some())
        || guest.contains_key("index-url")
        || listed.into_iter().any(|index| index.get("default") == Some(&Value::Boolean(true)))
}

/// The keys of `uv.toml`, or of a table in it, that say where packages come from.
fn uv_table(user: &Table, admit: &mut dyn FnMut(&str) -> String) -> Table {
    fn copy(value: &Value, admit: &mut dyn FnMut(&str) -> String) -> Value {
        match value {
            Value::String(location) => admit(location).into(),
            Value::Array(items) => Value::Array(items.iter().map(|v| copy(v, admit)).collect()),
            Value::Table(table) => uv_table(table, admit).into(),
            other => other.clone(),
        }
    }
    let entry = |(key, value): (&String, &Value)| match key.as_str() {
        "index" | "pip" | "url" | "index-url" | "extra-index-url" | "find-links" => {
            Some((key.clone(), copy(value, admit)))
        }
        key if words(UV_PLAIN_KEYS).contains(&key) => Some((key.to_owned(), value.clone())),
        _ => None,
    };
    user.iter().filter_map(entry).collect()
}
