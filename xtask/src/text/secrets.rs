//! Tells a secret that nobody has named, by what it is called or by its shape.

use super::mask::STAND_IN;
use super::pattern::pattern;
use super::url::url_logins;
use regex_lite::{Captures, Regex};
use std::sync::LazyLock;

const SECRET_WORDS: &str = "TOKEN SECRET PASS KEY AUTH CREDENTIAL WEBHOOK COOKIE _PWD_ _PW_ _PAT_";
/// Words that hold one of those by accident.
const PLAIN_WORDS: &str = "AUTHOR_ AUTHORS AUTHORITY KEYBOARD KEYMAP KEYRING KEYWORD _TOKENS_ \
    TOKENIZER PASSENGER PASSED PASSES PASSING BYPASS COMPASS";
/// The path segments that some registries put before a token.
const TOKEN_MARKS: [&str; 5] = ["t", "token", "auth", "priv", "private-token"];

static WELL_KNOWN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?s:.*?)(?:-----END [A-Z ]*PRIVATE KEY-----|$)",
        r"\b(?:[sr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AIza|npm_|pypi-|hf_)[\w-]{20,}",
        r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
        r"\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+",
    ])
});
static URL: LazyLock<Regex> = LazyLock::new(|| pattern(&[r#"\w://[^\s"'<>]+"#]));
/// A name, then a quoted value, an element's text, a value that touches its `=`, or the last word of
/// a line.
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    let (typed, wrapped) =
        (r"(?:: ?[&'\w ]*(?:[Ss]tr|bytes)[\w<>\[\]| ]*| string)?", r"(?:[\w:.]+\(|[bruf])?");
    let string = r#"(?:"([^"\n]{6,})"|'([^'\n]{6,})')"#;
    let quoted = format!(r"\]?(?:\s*:|{typed}\s*:?=>?)\s*{wrapped}{string}|>([^<\n]{{6,}})</");
    let bare = r#"=([^\s"'=;&,()]{6,})|(?::| =) +(?:Bearer |Basic )?([^\s"'(){}\[\]<>;,]{6,})\r?$"#;
    pattern(&[&format!(r#"(?m)([\w-]+)["']?(?:{quoted}|{bare})"#)])
});
static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(&[r"[\w+=-]{20,}"]));

pub fn is_secret_name(name: &str) -> bool {
    let name = format!("_{}_", name.to_uppercase().replace('-', "_"));
    let name = PLAIN_WORDS.split(' ').fold(name, |name, word| name.replace(word, "_"));
    // Alone, these are a directory and half of any map's entry.
    !["_PWD_", "_KEY_", "_KEYS_"].contains(&&*name)
        && SECRET_WORDS.split(' ').any(|word| name.contains(word))
}

/// The parts of a variable's value that are secret.
pub fn secrets_in<'a>(name: &str, value: &'a str) -> Vec<&'a str> {
    // Commits and build numbers are hexadecimal too.
    let is_random = is_opaque(value) && !is_hexadecimal(value) || WELL_KNOWN.is_match(value);
    let whole =
        (is_secret_name(name) || name.eq_ignore_ascii_case("key") || is_random).then_some(value);
    let in_urls = URL.find_iter(value).flat_map(|url| path_tokens(url.as_str()));
    whole
        .into_iter()
        .chain(url_logins(value))
        .chain(in_urls)
        .chain(secrets_named_in(value))
        .collect()
}

/// The segments of a URL's path that are tokens, as far as anyone can tell.
pub fn path_tokens(url: &str) -> Vec<&str> {
    let Some((_, rest)) = url.split_once("://").filter(|(_, rest)| !rest.starts_with('/')) else {
        return Vec::new();
    };
    let segments: Vec<&str> = rest.split(['?', '#']).next().unwrap_or(rest).split('/').collect();
    let is_token = |pair: &&[&str]| {
        pair[1].split(['.', ':', '~', '%']).any(is_opaque)
            || (TOKEN_MARKS.contains(&pair[0]) && pair[1].len() >= 12)
    };
    segments.windows(2).filter(is_token).map(|pair| pair[1]).collect()
}

/// Masks well-known kinds of key, the logins in URLs, and values that are assigned to a secret's name.
pub fn without_credentials(text: &str) -> String {
    let text = WELL_KNOWN.replace_all(text, STAND_IN);
    let text = URL.replace_all(&text, |url: &Captures| without(&url[0], url_logins(&url[0])));
    let text = ASSIGNMENT.replace_all(&text, |found: &Captures| {
        let value = found.iter().skip(2).flatten().next().map_or("", |value| value.as_str());
        let secrets = if is_secret_name(&found[1]) { vec![value] } else { secrets_named_in(value) };
        format!("{}{}", &found[1], without(&found[0][found[1].len()..], secrets))
    });
    text.into_owned()
}

/// The same, and also whatever looks random, which may as well be a checksum.
pub fn without_anything_opaque(text: &str) -> String {
    let text = without_credentials(text);
    let text = URL.replace_all(&text, |url: &Captures| without(&url[0], path_tokens(&url[0])));
    let mask = |word: &Captures| without(&word[0], word[0].split('=').filter(|it| is_opaque(it)));
    WORD.replace_all(&text, mask).into_owned()
}

fn secrets_named_in(value: &str) -> Vec<&str> {
    let pairs = value.split([';', '&', '?', ' ']).filter_map(|pair| pair.split_once('='));
    let is_secret =
        |name: &str| is_secret_name(name) || ["pwd", "key", "sig"].contains(&&*name.to_lowercase());
    pairs.filter(|(name, value)| is_secret(name) && value.len() >= 6).map(|it| it.1).collect()
}

fn without<'a>(text: &str, secrets: impl IntoIterator<Item = &'a str>) -> String {
    let secrets = secrets.into_iter().filter(|secret| !secret.is_empty());
    secrets.fold(text.to_owned(), |text, secret| text.replace(secret, STAND_IN))
}

/// Whether a machine made this word up. People change between letters, digits and case less often.
fn is_opaque(word: &str) -> bool {
    let turns = |text: &str| {
        let is_turn = |pair: &&[u8]| match (pair[0], pair[1]) {
            (b'a'..=b'z', b'A'..=b'Z') => true,
            (one, next) if one.is_ascii_digit() => next.is_ascii_alphabetic(),
            (one, next) => one.is_ascii_alphabetic() && next.is_ascii_digit(),
        };
        text.as_bytes().windows(2).filter(is_turn).count()
    };
    let is_unspeakable = |text: &str| {
        let ends_run = |c: char| !c.is_ascii_alphabetic() || "aeiouyAEIOUY".contains(c);
        text.split(ends_run).any(|consonants| consonants.len() >= 6)
    };
    let is_time = |piece: &str| piece.chars().all(|c| c.is_ascii_digit() || "TZ".contains(c));
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| pattern(&[r"^[A-Za-z][a-z]{2,}\d{0,4}(?:[A-Z][a-z]{2,}\d{0,4})+$"]));
    let is_random = |piece: &str| match (piece.len(), piece.contains(char::is_numeric)) {
        (..12, _) => false,
        (..20, _) if is_time(piece) => false,
        _ if NAME.is_match(piece) && !is_unspeakable(piece) => false,
        (length, true) => turns(piece) >= if length < 20 { 3 } else { 1 } || is_unspeakable(piece),
        (length, false) => 3 * turns(piece) >= length || is_unspeakable(piece),
    };
    word.chars().all(|c| c.is_ascii_alphanumeric() || "-_+=".contains(c))
        && (word.split(['-', '_']).any(is_random)
            || (word.len() >= 16 && 4 * turns(word) >= word.len())
            || (word.len() >= 20 && is_hexadecimal(word) && turns(word) > 0))
}

fn is_hexadecimal(word: &str) -> bool {
    word.chars().all(|c| c.is_ascii_hexdigit() || c == '-')
}

#[cfg(test)]
mod tests {
    use super::*;
    use sha2::{Digest, Sha512};

    #[test]
    fn a_variable_is_secret_by_its_name_or_by_parts_of_its_value() {
        for (name, value, secrets) in [
            ("NPM_TOKEN", "plain words", &["plain words"][..]),
            ("PGPASSWORD", "hunter2", &["hunter2"]),
            ("MYSQL_PWD", "hunter2", &["hunter2"]),
            ("DATABASE_URL", "postgres://me:hunter2@db.test/shop", &["hunter2"]),
            ("ODBC", "Server=db.test;Pwd=hunter2;Port=1", &["hunter2"]),
            ("ALERTS", "https://chat.test/hooks/q8Zr2LmX0pTa7Vc4?user=me", &["q8Zr2LmX0pTa7Vc4"]),
            ("VENDOR", "q8Zr2LmX0pTa7Vc4", &["q8Zr2LmX0pTa7Vc4"]),
            ("GIT_AUTHOR_NAME", "Somebody", &[]),
            ("PWD", "somewhere", &[]),
            ("GITHUB_SHA", "0a1b2c3d4e5f60718293a4b5c6d7e8f901234567", &[]),
            ("RUSTUP_TOOLCHAIN", "1.89.0-x86_64-unknown-linux-gnu", &[]),
        ] {
            assert_eq!(secrets_in(name, value), secrets, "{name}");
        }
    }

    #[test]
    fn nearly_every_random_token_in_a_path_is_found() {
        let base62 = "abcdefghijklmnopqrstuvwxyz0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ-_";
        for (alphabet, length, at_least) in [
            (&base62[..62], 16, 985),
            (&base62[..62], 24, 999),
            (&base62[..36], 20, 990),
            (base62, 32, 995),
            ("0123456789abcdef", 32, 1000),
        ] {
            let is_found = |seed: &u32| {
                let bytes = Sha512::digest(seed.to_le_bytes());
                let letter =
                    |byte: &u8| alphabet.as_bytes()[*byte as usize % alphabet.len()] as char;
                let token: String = bytes[..length].iter().map(letter).collect();
                path_tokens(&format!("https://a.test/{token}/npm/")) == [token]
            };
            let found = (0..1000).filter(is_found).count();
            assert!(found >= at_least, "{found} of {length} from {alphabet}");
        }
    }

    #[test]
    fn the_names_that_people_give_to_feeds_are_no_tokens() {
        let names = "artifactory/api/npm/npm-virtual repository/pypi-proxy/simple whl/cu121 \
            AcmeCorpInternalPackages/_packaging api/v4/projects/48151623/packages/pypi \
            python3.11-manylinux_2_28_x86_64 snapshots/20260115T000000Z/simple team1-releases-v2 \
            europe-west4/my-project-123456 +simple internaldependencies Team2SharedFeed";
        for path in names.split(' ') {
            let url = format!("https://a1b2c3d4e5f6g7h8.test/{path}/");
            assert_eq!(path_tokens(&url), [""; 0], "{path}");
        }
        assert_eq!(path_tokens("file:///tmp/q8Zr2LmX0pTa7Vc4/wheels"), [""; 0]);
        assert_eq!(path_tokens("https://a.test/t/made-up-by-a-person/x"), ["made-up-by-a-person"]);
    }

    #[test]
    fn text_loses_its_credentials_and_keeps_its_code() {
        for (text, left) in [
            ("password: hunter22\nuser: someone", "password: ***\nuser: someone"),
            ("aws_secret_access_key = hunter22", "aws_secret_access_key = ***"),
            ("//a.test/:_authToken=hunter22 next", "//a.test/:_authToken=*** next"),
            (
                r#"{"apiKey": "hunter 22", "key": "colour"}"#,
                r#"{"apiKey": "***", "key": "colour"}"#,
            ),
            ("Authorization: Bearer hunter22", "Authorization: Bearer ***"),
            ("db = 'host=a password=hunter22'", "db = 'host=a password=***'"),
            ("at https://me:hunter22@a.test/x", "at https://me:***@a.test/x"),
            ("const PASSWORD: &str = \"hunter22\";", "const PASSWORD: &str = \"***\";"),
            ("var apiKey string = \"hunter22\"", "var apiKey string = \"***\""),
            ("let secret = String::from(\"hunter22\");", "let secret = String::from(\"***\");"),
            ("environ['DB_PASSWORD'] = b'hunter22'", "environ['DB_PASSWORD'] = b'***'"),
            ("<password>hunter22</password>", "<password>***</password>"),
            ("else: password = 'hunter22'", "else: password = '***'"),
            ("token = next_token(lexer)", "token = next_token(lexer)"),
            ("assert token == 'number'", "assert token == 'number'"),
        ] {
            assert_eq!(without_credentials(text), left);
        }
        let text = "send('q8Zr2LmX0pTa7Vc4Hs9Ew1', a_rather_long_variable_name)";
        assert_eq!(without_credentials(text), text);
        assert_eq!(without_anything_opaque(text), "send('***', a_rather_long_variable_name)");
    }
}
