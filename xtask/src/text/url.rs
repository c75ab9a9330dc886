//! URLs as people write them, which may hold a login that no parser accepts.

use http::Uri;

/// An absolute URL, less its login.
pub fn parse_url(url: &str) -> Option<Uri> {
    let url = url.trim();
    // After a `?` or `#`, an `@` ends no login, and what follows it is not the host.
    let is_past_the_host = url_login(url).is_some_and(|login| login.contains(['?', '#']));
    let url = if is_past_the_host { url.into() } else { without_login(url) };
    url.parse::<Uri>().ok().filter(|url| url.scheme().is_some())
}

/// The `USER:PASSWORD` or `TOKEN` of a URL.
pub fn url_login(url: &str) -> Option<&str> {
    logins(url).next()?
}

pub fn without_login(url: &str) -> String {
    match url_login(url) {
        Some(login) => url.replacen(&format!("://{login}@"), "://", 1),
        None => url.into(),
    }
}

/// The password, or else the token, of each URL inside `value`, for masking.
pub fn url_logins(value: &str) -> impl Iterator<Item = &str> {
    logins(value).flatten().map(|login| match login.split_once(':') {
        Some((token, "")) => token,
        Some((_, password)) => password,
        None => login,
    })
}

/// No parser does this: a secret must be found in a malformed URL too.
fn logins(value: &str) -> impl Iterator<Item = Option<&str>> {
    value.split("://").skip(1).map(|rest| Some(rest.split('/').next()?.rsplit_once('@')?.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_secret_is_found_however_malformed_its_url() {
        for (value, secrets) in [
            ("https://me:one@a.test/x, ssh://two@b.test", &["one", "two"][..]),
            ("https://me:p@ss :w#rd{@a.test/", &["p@ss :w#rd{"]),
            ("https://token:@a.test", &["token"]),
            ("https://a.test/@scope/name me@b.test", &[]),
        ] {
            assert_eq!(url_logins(value).collect::<Vec<_>>(), secrets, "{value}");
        }
    }

    #[test]
    fn a_login_neither_hides_the_host_nor_stands_in_for_it() {
        for (url, host) in [
            (" git+https://me:p@ss {é}@a.test:81/{crate}", Some("a.test")),
            ("https://a.test?next=@b.test", Some("a.test")),
            ("https://a.test#@b.test", Some("a.test")),
            ("a.test:81", None),
        ] {
            assert_eq!(parse_url(url).as_ref().and_then(Uri::host), host, "{url}");
        }
    }
}
