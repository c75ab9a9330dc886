//! The registries of npm, pnpm, Yarn and Corepack.

use crate::ecosystems::discovery::{Found, Source, Tools, json_in};
use crate::ecosystems::host::{Host, read};
use crate::ecosystems::yaml;
use camino::Utf8PathBuf;
use std::collections::BTreeMap;

pub const SOURCE: Source = Source {
    discover,
    programs: &["npm", "pnpm", "yarn"],
    variables: &["NPM_CONFIG_", "YARN_", "COREPACK_NPM_REGISTRY"],
    files: |host| {
        let prefix = host.program("node").and_then(|node| {
            Some(node.canonicalize_utf8().ok()?.parent()?.parent()?.join("etc/npmrc"))
        });
        let others = [prefix, Some("/etc/npmrc".into()), host.in_home(".yarnrc.yml")];
        user_files(host).into_iter().chain(others.into_iter().flatten()).collect()
    },
};

const ASK_NPM: &str = include_str!("guest/ask-npm.sh");
/// Yarn has a default registry of its own, and its lock files name it.
const ASK_YARN: &str = include_str!("guest/ask-yarn.sh");

type Settings = BTreeMap<String, String>;

/// Files of `key=value` or `key "value"` lines. A later one wins.
fn user_files(host: &Host) -> Vec<Utf8PathBuf> {
    let npmrc =
        host.path_in("npm_config_userconfig").or(host.place("NPM_CONFIG_USERCONFIG", ".npmrc"));
    [host.in_home(".yarnrc"), host.in_config("pnpm/rc"), npmrc].into_iter().flatten().collect()
}

fn discover(tools: &Tools) -> Found {
    let mut found = Found::default();
    let chosen = user_settings(tools.host, &mut found);
    let answer = json_in(&tools.ask(&["npm", "pnpm"], ASK_NPM));
    let reported = answer.as_object().into_iter().flatten();
    let reported = reported.filter_map(|(key, value)| Some((key.clone(), value.as_str()?.into())));
    // The user's files come second, since npm does not show a URL that has a login in it.
    let mut settings: Settings = reported.chain(chosen.clone()).collect();
    found.authorities.extend(settings.get("cafile").map(Utf8PathBuf::from));
    settings.retain(|key, url| is_registry_key(key) && url.starts_with("http"));
    for url in settings.values_mut() {
        *url = found.admit(url);
    }

    if !chosen.contains_key("registry") {
        let yarn = match tools.image {
            Some(_) => tools.ask(&["yarn"], ASK_YARN),
            None => tools.ask(&["yarn", "corepack"], ASK_YARN),
        };
        for url in yarn.split_whitespace().filter(|word| word.starts_with("http")) {
            let url = found.admit(url);
            settings.entry("registry".into()).or_insert(url);
        }
    }
    let Some(registry) = settings.get("registry") else {
        found.problem = Some("npm could not tell which registry it uses".into());
        return found;
    };
    let corepack = found.admit(tools.host.var("COREPACK_NPM_REGISTRY").unwrap_or(registry));
    found.set("COREPACK_NPM_REGISTRY", corepack.trim_end_matches('/'));
    found.set("COREPACK_ENABLE_DOWNLOAD_PROMPT", "0");
    // Files and not variables, so that a project's own settings still win.
    found.write(".npmrc", settings.iter().map(|(key, url)| format!("{key}={url}\n")).collect());
    found.write(".yarnrc", format!("registry {registry:?}\n"));
    found.write(".yarnrc.yml", modern_yarn_file(&settings));
    found
}

fn is_registry_key(key: &str) -> bool {
    key == "registry" || scope_of(key).is_some()
}

fn scope_of(key: &str) -> Option<&str> {
    key.strip_prefix('@')?.strip_suffix(":registry")
}

/// What the user has set, under npm's names. The guest's tools all share one set of registries.
fn user_settings(host: &Host, found: &mut Found) -> Settings {
    let yaml = host.in_home(".yarnrc.yml").and_then(|file| read(&file));
    let mut pairs = modern_yarn_settings(&yaml.unwrap_or_default());
    for text in user_files(host).iter().filter_map(|file| read(file)) {
        let lines = text.lines().filter_map(|line| line.trim().split_once(['=', ' ']));
        pairs.extend(lines.map(|(key, value)| (unquoted(key), unquoted(value))));
    }
    for (name, value) in &host.env {
        let key = match name.to_lowercase().as_str() {
            "yarn_registry" | "yarn_npm_registry_server" => "registry".to_owned(),
            name => name.strip_prefix("npm_config_").unwrap_or_default().to_owned(),
        };
        pairs.push((key, value.clone()));
    }
    // Only npm can expand `${NAME}`, and its answer has the result.
    pairs.retain(|(key, value)| {
        (is_registry_key(key) || key == "cafile") && !value.is_empty() && !value.contains("${")
    });
    for (key, value) in &pairs {
        match key.as_str() {
            "cafile" => found.authorities.push(value.into()),
            _ => found.admit_server(value),
        }
    }
    pairs.into_iter().collect()
}

fn unquoted(text: &str) -> String {
    let text = text.trim_start_matches([' ', '\t', '=']);
    let text = text.split(" #").next().unwrap_or(text).split(" ;").next().unwrap_or(text);
    text.trim().trim_matches(['"', '\'']).to_owned()
}

fn modern_yarn_settings(text: &str) -> Vec<(String, String)> {
    let mut pairs = Vec::new();
    yaml::for_each_value(text, |keys, value| {
        let key = match keys.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["npmRegistryServer"] => "registry".into(),
            ["npmScopes", scope, "npmRegistryServer"] => format!("@{scope}:registry"),
            [.., "httpsCaFilePath" | "caFilePath"] => "cafile".into(),
            _ => return,
        };
        pairs.push((key, value.into()));
    });
    pairs
}

fn modern_yarn_file(settings: &Settings) -> String {
    let server = |url: &String| serde_json::json!({ "npmRegistryServer": url });
    let mut file = server(&settings["registry"]);
    for (scope, url) in settings.iter().filter_map(|(key, url)| Some((scope_of(key)?, url))) {
        file["npmScopes"][scope] = server(url);
    }
    let plain = settings.values().filter(|url| url.starts_with("http:"));
    let plain = plain.filter_map(|url| Some(crate::config::endpoint_of(url)?.host));
    file["unsafeHttpWhitelist"] = plain.collect();
    // JSON is YAML.
    format!("{file:#}\n")
}
