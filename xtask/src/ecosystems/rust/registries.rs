//! Cargo's registries: its settings, and the indexes that it has fetched.

use super::toolchain::rustup_home;
use crate::config::endpoint_of;
use crate::ecosystems::discovery::{Found, Source, Tools, json_in, without_login};
use crate::ecosystems::host::{Host, children, read};
use crate::text::quote;
use camino::{Utf8Path, Utf8PathBuf};
use toml::{Table, Value};

pub const SOURCE: Source = Source {
    discover,
    programs: &["cargo"],
    variables: &["CARGO_REGISTRIES_", "CARGO_HTTP_CAINFO"],
    files: |host| {
        let home = cargo_home(host);
        let indexes = children(&home.join("registry/index")).into_iter();
        indexes.map(|index| index.join("config.json")).chain(config_file(&home)).collect()
    },
};

const DEFAULT_SOURCE: &str = "crates-io";
const SCRIPT: &str = include_str!("guest/ask-cargo.sh");

fn cargo_home(host: &Host) -> Utf8PathBuf {
    host.place("CARGO_HOME", ".cargo").unwrap_or_else(|| "/nonexistent".into())
}

fn config_file(home: &Utf8Path) -> Option<Utf8PathBuf> {
    ["config", "config.toml"].map(|name| home.join(name)).into_iter().find(|file| file.is_file())
}

fn discover(tools: &Tools) -> Found {
    let mut found = Found::default();
    let config = guest_config(tools.host, &mut found);
    let named =
        tables(&config, "registries").filter(|(_, registry)| registry.contains_key("index"));
    let names: Vec<_> = named.map(|(name, _)| name.as_str()).collect();
    let script = format!("registries={}\n{SCRIPT}", quote(&names.join(" ")));
    let rustup = rustup_home(tools.host);
    let env: Vec<_> = rustup.iter().map(|home| ("RUSTUP_HOME", home.as_str())).collect();
    let mut answer = tools.ask_host(&script, &env);
    if answer.is_empty() {
        let settings = quote(&config.to_string());
        answer = tools.ask_image(&format!(
            "export CARGO_HOME=$PWD/home; mkdir home; printf %s {settings} >home/config.toml\n{script}"
        ));
    }

    let default = tables(&config, "source").find(|(name, _)| *name == DEFAULT_SOURCE);
    let is_replaced = default.is_some_and(|(_, source)| source.contains_key("replace-with"));
    let sources = tables(&config, "source").filter_map(|(_, it)| it.get("registry"));
    let indexes = tables(&config, "registries").filter_map(|(_, it)| it.get("index"));
    let urls = sources.chain(indexes).filter_map(Value::as_str);
    let configured: Vec<String> = urls.filter_map(|url| Some(endpoint_of(url)?.host)).collect();
    let mut has_default = is_replaced;
    for (kind, server, downloads) in answer.lines().filter_map(|line| index_in(line, tools)) {
        if configured.contains(&server) {
            found.admit_server(&downloads);
        } else if !is_replaced && kind == "sparse" {
            found.admit_server(&format!("https://{server}"));
            found.admit_server(&downloads);
            has_default = true;
        }
    }
    if !has_default {
        found.problem = Some("cargo could not tell which registry it uses".into());
    }
    found.write(".cargo/config.toml", config.to_string());
    found
}

/// Reads a line of the script's answer into an index's kind, its server and its download URL.
fn index_in<'a>(line: &'a str, tools: &Tools) -> Option<(&'a str, String, String)> {
    let downloads = |config: &str| Some(json_in(config)["dl"].as_str()?.to_owned());
    match line.split_once(' ')? {
        ("unreached", url) => {
            Some(("sparse", endpoint_of(url)?.host, downloads(&(tools.visit)(url)?.text)?))
        }
        (kind, rest) => {
            let (folder, config) = rest.split_once(' ')?;
            Some((kind, folder.rsplit_once('-')?.0.into(), downloads(config)?))
        }
    }
}

/// The user's settings that say where crates come from, and no others.
fn guest_config(host: &Host, found: &mut Found) -> Table {
    let home = cargo_home(host);
    let text = config_file(&home).and_then(|file| read(&file));
    let user: Table = text.and_then(|text| text.parse().ok()).unwrap_or_default();
    let anchored = |path: &str| home.parent().unwrap_or(&home).join(path);

    let mut guest = Table::new();
    for kind in ["source", "registries"] {
        for (name, table) in tables(&user, kind) {
            for (key, value) in table {
                let Some(value) = value.as_str() else { continue };
                let value = match key.as_str() {
                    "registry" | "index" => found.admit(value),
                    "directory" | "local-registry" => found.admit(anchored(value).as_str()),
                    "git" => without_login(value),
                    "replace-with" | "branch" | "tag" | "rev" => value.to_owned(),
                    _ => continue,
                };
                insert(&mut guest, &[kind, name], key, value.into());
            }
        }
    }
    for (variable, url) in &host.env {
        let name =
            variable.strip_prefix("CARGO_REGISTRIES_").and_then(|n| n.strip_suffix("_INDEX"));
        if let Some(name) = name {
            let url = found.admit(url);
            found.set(variable, &url);
            let name = name.to_lowercase().replace('_', "-");
            insert(&mut guest, &["registries", &name], "index", url.into());
        }
    }
    if !guest.is_empty() {
        // Without this, cargo ignores a forwarded token for a registry that requires one.
        let providers = vec!["cargo:token"].into();
        insert(&mut guest, &["registry"], "global-credential-providers", providers);
    }
    let authorities = user.get("http").and_then(|http| http.get("cainfo")?.as_str());
    found.authorities.extend(authorities.map(anchored));
    guest
}

fn tables<'a>(config: &'a Table, kind: &str) -> impl Iterator<Item = (&'a String, &'a Table)> {
    let entries = config.get(kind).and_then(Value::as_table).into_iter().flatten();
    entries.filter_map(|(name, value)| Some((name, value.as_table()?)))
}

fn insert(root: &mut Table, path: &[&str], key: &str, value: Value) {
    let table = path.iter().try_fold(root, |table, name| {
        table.entry(*name).or_insert_with(|| Table::new().into()).as_table_mut()
    });
    if let Some(table) = table {
        table.insert(key.into(), value);
    }
}
