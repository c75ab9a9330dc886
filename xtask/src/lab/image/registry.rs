//! Requests to one repository of a registry: logging in, trying again, and naming a refusal.

use super::reference::Location;
use super::user::{Login, UserSettings};
use crate::config::HostRule;
use crate::ecosystems::web;
use crate::exit::cannot_observe;
use crate::model::event;
use crate::text::{hide, one_line, parse_url};
use anyhow::{Error, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use std::time::Duration;
use ureq::{Agent, Body, ResponseExt};
use zeroize::Zeroizing;

const PATIENCE: Duration = Duration::from_secs(30);
const ATTEMPTS: u32 = 3;
const PAUSE: Duration = Duration::from_millis(500);
const MAX_SMALL_ANSWER: u64 = 1 << 20;
const LOG_IN: &str =
    "log in with `docker login`, `podman login` or `smolvm config registries edit`";
const ELSEWHERE: &str = "or pass --image with a mirror's name or a local archive";

pub type Response = http::Response<Body>;

pub enum Fault {
    /// A download that broke off or arrived damaged, so another attempt may do.
    Passing(String),
    Lasting(Error),
}

pub struct Registry<'a> {
    /// The image, as the user named it.
    name: &'a str,
    location: Location,
    user: &'a UserSettings,
    agent: Agent,
    authorization: Option<Zeroizing<String>>,
    has_login: bool,
}

impl<'a> Registry<'a> {
    pub fn new(name: &'a str, mut location: Location, user: &'a UserSettings) -> Self {
        let is_here = is_loopback(&location.host);
        let client =
            || if is_here { web::client(PATIENCE).proxy(None) } else { web::client(PATIENCE) };
        if !location.base.contains("://") {
            // Like Docker, only a registry on this machine may do without TLS.
            let secure = format!("https://{}", location.base);
            let try_tls = || client().build().new_agent().get(&secure).call();
            let is_plain = is_here && try_tls().is_err_and(|error| !is_about_trust(&error));
            location.base = if is_plain { format!("http://{}", location.base) } else { secure };
        }
        let agent = client().https_only(location.base.starts_with("https:")).build().new_agent();
        Self { name, location, user, agent, authorization: None, has_login: false }
    }

    pub fn host(&self) -> &str {
        &self.location.host
    }

    /// The error for an image that cannot be had from here.
    pub fn refusal(&self, why: &str, hint: &str) -> Error {
        let (name, host) = (self.name, self.host());
        cannot_observe(format!("cannot fetch the image {name} from {host}: {why}"), hint)
    }

    /// Asks for `path` in the repository, until `read` accepts the answer or the attempts run out.
    pub fn fetch<T>(
        &mut self,
        path: &str,
        accept: &str,
        mut read: impl FnMut(Response) -> Result<T, Fault>,
    ) -> Result<T> {
        let mut attempt = 1;
        loop {
            match self.get(path, accept).and_then(&mut read) {
                Ok(value) => return Ok(value),
                Err(Fault::Lasting(error)) => return Err(error),
                Err(Fault::Passing(why)) if attempt == ATTEMPTS => {
                    let hint = format!("check your connection and run again; {ELSEWHERE}");
                    return Err(self.refusal(&format!("{why}, {ATTEMPTS} times"), &hint));
                }
                Err(Fault::Passing(why)) => event::status(&format!("{why}; trying again")),
            }
            std::thread::sleep(attempt * PAUSE);
            attempt += 1;
        }
    }

    fn get(&mut self, path: &str, accept: &str) -> Result<Response, Fault> {
        let url = format!("{}/v2/{}/{path}", self.location.base, self.location.repository);
        let mut response = self.send(&url, accept)?;
        // A token may also expire during a download. Another server's challenge gets no login.
        if response.status() == 401 && self.is_from_here(&response) {
            self.answer_challenge(&response)?;
            response = self.send(&response.get_uri().to_string(), accept)?;
        }
        let status = response.status().as_u16();
        let is_of_a_part = path.starts_with("blobs/") && status == 404;
        if matches!(status, 400..429) && (is_of_a_part || !self.is_from_here(&response)) {
            let host = response.get_uri().host().unwrap_or_default();
            let why = format!("{} answered {status} for a part of it", one_line(host, 260));
            let hint = format!("check that your network allows that host; {ELSEWHERE}");
            return Err(Fault::Lasting(self.refusal(&why, &hint)));
        }
        self.accepted(response)
    }

    /// As opposed to a server that the registry sent us on to.
    fn is_from_here(&self, response: &Response) -> bool {
        let (theirs, ours) = (response.get_uri(), parse_url(&self.location.base));
        ours.is_some_and(|ours| {
            (ours.scheme(), ours.authority()) == (theirs.scheme(), theirs.authority())
        })
    }

    fn send(&self, url: &str, accept: &str) -> Result<Response, Fault> {
        let mut request = self.agent.get(url).header("Accept", accept);
        if let Some(authorization) = &self.authorization {
            request = request.header("Authorization", authorization.as_str());
        }
        request.call().map_err(|error| self.unreachable(&error))
    }

    fn answer_challenge(&mut self, response: &Response) -> Result<(), Fault> {
        let headers = response.headers().get_all("WWW-Authenticate").iter();
        let bearer = headers
            .filter_map(|header| http_auth::parse_challenges(header.to_str().ok()?).ok())
            .flatten()
            .find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer"));
        let login = self.user.login(self.host(), &self.location.repository);
        self.has_login = login.is_some();
        let Some(bearer) = bearer else {
            self.authorization = login.as_ref().and_then(basic);
            return Ok(());
        };
        let parameter = |wanted: &str| {
            let found = bearer.params.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted));
            found.map(|(_, value)| value.to_unescaped()).unwrap_or_default()
        };
        let (realm, service) = (parameter("realm"), parameter("service"));
        let mut answer = self.ask_for_token(&realm, &service, login.as_ref())?;
        // An expired login must not stand between the user and a public image.
        if self.has_login && matches!(answer.status().as_u16(), 400 | 401 | 403) {
            event::warn(&format!("{} refused your login; trying without it", self.host()));
            answer = self.ask_for_token(&realm, &service, None)?;
        }
        let grant = match answer.status().as_u16() {
            404 => serde_json::Value::Null,
            _ => json_of(self.accepted(answer)?),
        };
        let tokens = ["token", "access_token"].map(|key| grant[key].as_str().unwrap_or_default());
        let token = tokens.into_iter().find(|token| !token.is_empty());
        let token = token.ok_or_else(|| Fault::Passing("the registry gave no token".into()))?;
        hide(token);
        self.authorization = Some(["Bearer ", token].concat().into());
        Ok(())
    }

    fn ask_for_token(
        &self,
        realm: &str,
        service: &str,
        login: Option<&Login>,
    ) -> Result<Response, Fault> {
        let scope = format!("repository:{}:pull", self.location.repository);
        let wanted = [("service", service), ("scope", &scope)];
        let answer = if let Some(Login::RefreshToken(token)) = login {
            let client = ("client_id", env!("CARGO_PKG_NAME"));
            let grant = [("grant_type", "refresh_token"), ("refresh_token", token), client];
            self.agent.post(realm).send_form(wanted.into_iter().chain(grant))
        } else {
            let request = self.agent.get(realm).query_pairs(wanted);
            match login.and_then(basic) {
                Some(basic) => request.header("Authorization", basic.as_str()).call(),
                None => request.call(),
            }
        };
        answer.map_err(|error| self.unreachable(&error))
    }

    fn accepted(&self, response: Response) -> Result<Response, Fault> {
        let status = response.status().as_u16();
        let (why, hint) = match status {
            200 => return Ok(response),
            500.. => return Err(Fault::Passing(format!("the registry answered {status}"))),
            429 => (
                "its rate limit is reached",
                format!("wait, or for a higher limit {LOG_IN}; {ELSEWHERE}"),
            ),
            401 | 403 if self.has_login => (
                "your login is refused or has no access to it, or there is no such image",
                format!("check the name, and {LOG_IN} again"),
            ),
            401 | 403 => (
                "it needs a login, or there is no such image",
                format!("check the name; for a private image, {LOG_IN}"),
            ),
            404 => (
                "there is no such image or tag",
                "check the name, and any toolchain pin that chose its tag; `image` under [sandbox] or --image names another".into(),
            ),
            _ => ("it refused the request", format!("check the name; {ELSEWHERE}")),
        };
        let body = json_of(response);
        let said = body["errors"][0]["message"].as_str().unwrap_or_default();
        let answer = one_line(&format!("{status} {said}"), 300);
        Err(Fault::Lasting(self.refusal(&format!("{why} ({answer})"), &hint)))
    }

    fn unreachable(&self, error: &ureq::Error) -> Fault {
        use std::io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};

        let breaks = [BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof];
        if let ureq::Error::Io(error) = error
            && breaks.contains(&error.kind())
        {
            return Fault::Passing(format!("the connection broke off ({error})"));
        }
        let said = one_line(error.to_string().split('?').next().unwrap_or_default(), 300);
        let hint = if is_about_trust(error) {
            "add your company's authority to the system's certificates, or name it in SSL_CERT_FILE"
        } else if matches!(error, ureq::Error::RequireHttpsOnly(_)) {
            "the registry sent us on to a server without TLS, which its owner must mend"
        } else {
            "check your network, resolver (DNS), VPN and HTTPS_PROXY, since the first run needs the registry"
        };
        let why = format!("it cannot be reached ({said})");
        Fault::Lasting(self.refusal(&why, &format!("{hint}; {ELSEWHERE}")))
    }
}

/// Each TLS library has errors of its own, which have only this word in common.
fn is_about_trust(error: &ureq::Error) -> bool {
    error.to_string().to_lowercase().contains("certificate")
}

fn basic(login: &Login) -> Option<Zeroizing<String>> {
    let Login::Password(user, password) = login else { return None };
    let plain = Zeroizing::new([user, ":", password].concat());
    let encoded = Zeroizing::new(BASE64_STANDARD.encode(&*plain));
    hide(&encoded);
    Some(["Basic ", &encoded].concat().into())
}

fn json_of(response: Response) -> serde_json::Value {
    let body = response.into_body().into_with_config().limit(MAX_SMALL_ANSWER);
    serde_json::from_reader(std::io::BufReader::new(body.reader())).unwrap_or_default()
}

fn is_loopback(host: &str) -> bool {
    host.parse().is_ok_and(|rule: HostRule| {
        rule.host == "localhost" || rule.address().is_some_and(|address| address.is_loopback())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machine_may_do_without_tls() {
        assert!(["localhost:5000", "127.0.0.1:5000", "[::1]:5000"].into_iter().all(is_loopback));
        assert!(!["localhost.test", "10.0.0.1:5000", "169.254.0.1"].into_iter().any(is_loopback));
    }
}
