//! The mirrors and logins that the user has given to Docker, Podman or smolvm. Their files are
//! read, and none of those programs is needed.

use super::reference::{HUB, Location, Reference};
use crate::ecosystems::{Host, read};
use crate::model::event;
use crate::text::{hide, one_line, parse_url};
use camino::{Utf8Path, Utf8PathBuf};
use docker_credential::{CredentialRetrievalError as Failure, DockerCredential};
use zeroize::Zeroizing;

/// The name under which `docker login` files the default registry.
const HUB_LOGIN: &str = "https://index.docker.io/v1/";

pub enum Login {
    Password(String, Zeroizing<String>),
    /// Exchanged for a token at the registry's token service.
    RefreshToken(Zeroizing<String>),
}

pub struct UserSettings {
    host: Host,
    /// smolvm's `[images]` table.
    smolvm: Option<toml::Value>,
}

impl UserSettings {
    pub fn of(host: Host) -> Self {
        let file = host.place("SMOLVM_CONFIG", ".config/smolvm/config.toml");
        let config = file.and_then(|file| {
            // The parser's message would quote the line, which may hold a password.
            let warn = |_: &_| event::warn(&format!("{file} is not valid TOML, so it is ignored"));
            read(&file)?.parse::<toml::Table>().inspect_err(warn).ok()
        });
        Self { host, smolvm: config.and_then(|mut config| config.remove("images")) }
    }

    fn smolvm_setting(&self, keys: &[&str]) -> Option<&str> {
        let value = keys.iter().try_fold(self.smolvm.as_ref()?, |table, key| table.get(key))?;
        Some(value.as_str()?.trim())
    }

    pub fn default_registry(&self) -> &str {
        self.smolvm_setting(&["defaults", "registry"]).unwrap_or(HUB)
    }

    /// In the order in which they are tried.
    pub fn mirrors(&self, reference: &Reference) -> Vec<Location> {
        let mut mirrors = Vec::new();
        // smolvm's is a prefix for the image's name, and Docker's a prefix for the URL.
        let smolvm_s = self.smolvm_setting(&["registries", &reference.registry, "mirror"]);
        if let Some((host, path)) = smolvm_s.and_then(host_and_path) {
            let name = format!("{host}{path}/{}", reference.repository);
            mirrors.extend(Reference::parse(&name, HUB).map(|mirrored| mirrored.origin()));
        }
        if reference.registry == HUB {
            for url in self.docker_mirrors() {
                let Some((host, _)) = host_and_path(&url) else { continue };
                let base = url.trim().trim_end_matches('/').into();
                mirrors.push(Location { host, base, repository: reference.repository.clone() });
            }
        }
        mirrors
    }

    /// Those of Docker Desktop, of a rootless daemon, or of the system's.
    fn docker_mirrors(&self) -> Vec<String> {
        let files = [
            self.host.in_home(".docker/daemon.json"),
            self.host.in_config("docker/daemon.json"),
            Some("/etc/docker/daemon.json".into()),
        ];
        let listed = |file: Utf8PathBuf| {
            let mut config: serde_json::Value = serde_json::from_str(&read(&file)?).ok()?;
            serde_json::from_value(config.get_mut("registry-mirrors")?.take()).ok()
        };
        files.into_iter().flatten().find_map(listed).unwrap_or_default()
    }

    pub fn login(&self, registry: &str, repository: &str) -> Option<Login> {
        let stored =
            || self.login_files().iter().find_map(|file| login_in(file, registry, repository));
        let login = self.smolvm_login(registry).or_else(stored)?;
        let (Login::Password(_, secret) | Login::RefreshToken(secret)) = &login;
        hide(secret);
        Some(login)
    }

    fn smolvm_login(&self, registry: &str) -> Option<Login> {
        let setting = |key| self.smolvm_setting(&["registries", registry, key]);
        let password = setting("password_env").and_then(|name| {
            let value = self.host.var(name);
            if value.is_none() {
                event::warn(&format!("{name} is not set, so smolvm's login has no password"));
            }
            value
        });
        let password = password.or(setting("password"))?.to_owned();
        Some(Login::Password(setting("username")?.into(), password.into()))
    }

    fn login_files(&self) -> Vec<Utf8PathBuf> {
        let files = [
            self.host.path_in("REGISTRY_AUTH_FILE"),
            self.host.place("DOCKER_CONFIG", ".docker").map(|dir| dir.join("config.json")),
            self.host.path_in("XDG_RUNTIME_DIR").map(|dir| dir.join("containers/auth.json")),
            self.host.in_config("containers/auth.json"),
        ];
        files.into_iter().flatten().collect()
    }
}

/// The file may name a credential helper, which is then run.
fn login_in(file: &Utf8PathBuf, registry: &str, repository: &str) -> Option<Login> {
    let text = Zeroizing::new(read(file)?);
    // Podman files a login under any start of the image's name, and the longest wins.
    let scopes = Utf8Path::new(repository).ancestors().map(|start| format!("{registry}/{start}"));
    let mut servers: Vec<_> = scopes.filter(|key| text.contains(&format!("\"{key}\""))).collect();
    if registry == HUB {
        servers.push(HUB_LOGIN.into());
    }
    servers.push(registry.into());
    if text.contains("\"credsStore\"") || text.contains("\"credHelpers\"") {
        event::status(&format!("asking the credential helper in {file}, which may prompt you"));
        event::end_progress();
    }
    for server in &servers {
        match docker_credential::get_credential_from_reader(text.as_bytes(), server) {
            Ok(DockerCredential::UsernamePassword(user, password)) if !password.is_empty() => {
                return Some(Login::Password(user, password.into()));
            }
            Ok(DockerCredential::IdentityToken(token)) => {
                return Some(Login::RefreshToken(token.into()));
            }
            Ok(_) | Err(Failure::NoCredentialConfigured) => {}
            Err(Failure::HelperFailure { stdout, .. }) if stdout.contains("not found") => {}
            Err(why) => {
                let why = one_line(&why.to_string(), 300);
                event::warn(&format!("{file} gives no login for {registry}: {why}"));
                break;
            }
        }
    }
    None
}

/// A mirror may be named with or without a scheme.
fn host_and_path(mirror: &str) -> Option<(String, String)> {
    let url = parse_url(mirror).or_else(|| parse_url(&format!("https://{}", mirror.trim())))?;
    Some((url.authority()?.as_str().to_lowercase(), url.path().trim_end_matches('/').into()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ecosystems::Fixture;

    fn password(files: &[(&str, &str)], env: &[(&str, &str)], registry: &str) -> Option<String> {
        match UserSettings::of(Fixture::new(files).host(env)).login(registry, "team/app")? {
            Login::Password(user, password) => Some(format!("{user}:{}", *password)),
            Login::RefreshToken(token) => Some(token.to_string()),
        }
    }

    #[test]
    fn each_tool_s_login_is_found_for_its_own_registry_only() {
        // me:one
        let docker =
            "\u{feff}{\"auths\": {\"https://index.docker.io/v1/\": {\"auth\": \"bWU6b25l\"}}}\r\n";
        let podman = r#"{"auths": {"a.test:5000": {"identitytoken": "wide"},
            "a.test:5000/team": {"identitytoken": "two"}, "a.test/other": {"identitytoken": "no"}}}"#;
        let smolvm = "[images.registries.'b.test']\nusername = 'me'\npassword_env = 'B_TOKEN'";
        let files = [
            ("home/.docker/config.json", docker),
            ("run/containers/auth.json", podman),
            ("home/.config/smolvm/config.toml", smolvm),
        ];
        let env = [("XDG_RUNTIME_DIR", "@/run"), ("B_TOKEN", "three")];
        let found = [HUB, "a.test:5000", "b.test", "a.test"].map(|at| password(&files, &env, at));
        assert_eq!(
            found.each_ref().map(Option::as_deref),
            [Some("me:one"), Some("two"), Some("me:three"), None]
        );
    }

    #[test]
    fn docker_s_mirrors_serve_only_the_default_registry() {
        let fixture = Fixture::new(&[
            ("home/.docker/daemon.json", r#"{"registry-mirrors": ["https://A.test/hub/"]}"#),
            (
                "home/.config/smolvm/config.toml",
                "images.registries.'docker.io'.mirror = 'b.test/c'",
            ),
        ]);
        let user = UserSettings::of(fixture.host(&[]));
        let mirrors = |name| -> Vec<String> {
            let found = user.mirrors(&Reference::parse(name, HUB).unwrap());
            found.iter().map(|at| format!("{} {} {}", at.host, at.base, at.repository)).collect()
        };
        assert_eq!(
            mirrors("rust:1"),
            ["b.test b.test c/library/rust", "a.test https://A.test/hub library/rust"]
        );
        assert_eq!(mirrors("other.test/rust:1"), [""; 0]);
    }
}
