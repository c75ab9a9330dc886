//! One bundle of every certificate authority that the user's tools trust.

use crate::ecosystems::host::{Host, children};
use crate::text::decode;
use camino::{Utf8Path, Utf8PathBuf};
use std::collections::{BTreeMap, BTreeSet};

/// Each names a file of authorities to some tool, on the host and in the guest.
const VARIABLES: &str = "SSL_CERT_FILE CARGO_HTTP_CAINFO PIP_CERT REQUESTS_CA_BUNDLE \
    CURL_CA_BUNDLE GIT_SSL_CAINFO NODE_EXTRA_CA_CERTS npm_config_cafile";
/// Where each family of distributions keeps the system's authorities.
pub const SYSTEM_BUNDLES: [&str; 4] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];
/// Where an administrator adds authorities to the system's bundle.
const ADDITIONS: &str = "/usr/local/share/ca-certificates /etc/pki/ca-trust/source/anchors \
    /etc/ca-certificates/trust-source/anchors";

#[derive(Debug)]
pub struct Certificates {
    pub pem: String,
    /// The variables that the user has. Tests get no others, since some tests depend on them.
    pub users_variables: Vec<&'static str>,
}

impl Certificates {
    /// For set-up and builds, which have to work with any tool.
    pub fn all_variables() -> impl Iterator<Item = &'static str> {
        VARIABLES.split(' ')
    }

    /// Adds the bundle at `path` to the settings of the installers that pass over the system's
    /// authorities. A test command may run one, with none of the variables.
    pub fn configure(path: &Utf8Path, home_files: &mut BTreeMap<String, String>) {
        for (file, setting) in [
            (".npmrc", format!("cafile={path}\n")),
            (".config/pip/pip.conf", format!("[global]\ncert = {path}\n")),
            (".config/uv/uv.toml", "native-tls = true\n".into()),
        ] {
            home_files.entry(file.into()).or_default().insert_str(0, &setting);
        }
    }
}

/// `None` where the user trusts nothing special, so that each tool keeps its default.
pub fn bundle(host: &Host, mut files: Vec<Utf8PathBuf>) -> Option<Certificates> {
    files.extend(VARIABLES.split(' ').filter_map(|name| host.path_in(name)));
    let own_dir = host.path_in("SSL_CERT_DIR").filter(|dir| !dir.starts_with("/etc"));
    files.extend(own_dir.iter().flat_map(|dir| children(dir)));
    if files.is_empty() && ADDITIONS.split(' ').all(|dir| children(Utf8Path::new(dir)).is_empty()) {
        return None;
    }
    // Most of the variables replace a tool's authorities, so the public ones come along.
    files.extend(SYSTEM_BUNDLES.into_iter().map(Utf8PathBuf::from).find(|file| file.is_file()));
    let files: BTreeSet<_> = files.iter().flat_map(|file| file.canonicalize_utf8()).collect();
    let contents = files.iter().filter(|file| file.is_file()).flat_map(std::fs::read);
    let pem: String = contents.map(|bytes| certificates_in(&decode(&bytes))).collect();
    let users_variables = VARIABLES.split(' ').filter(|name| host.var(name).is_some()).collect();
    if pem.is_empty() { None } else { Some(Certificates { pem, users_variables }) }
}

/// A PEM file can hold a private key too, so only its certificates are copied.
fn certificates_in(pem: &str) -> String {
    let mut certificates = String::new();
    let mut copying = false;
    for line in pem.split('\n') {
        let is_marker = line.len() < 60 && line.contains("-----");
        if is_marker && line.contains("BEGIN") {
            copying = line.contains("BEGIN CERTIFICATE-");
        }
        if copying {
            certificates.push_str(line.trim_start_matches('\u{feff}'));
            certificates.push('\n');
        }
        copying &= !(is_marker && line.contains("END"));
    }
    certificates
}
