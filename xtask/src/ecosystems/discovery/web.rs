//! The host's own web client, for images and for questions to registries. No guest is behind it.

use super::certificates;
use crate::ecosystems::Host;
use std::time::Duration;
use ureq::config::ConfigBuilder;
use ureq::tls::{PemItem, RootCerts, TlsConfig, TlsConfigBuilder};
use ureq::typestate::AgentScope;

/// It trusts what a guest would, and obeys the proxy variables. It gives up on a server that is
/// silent for as long as `patience`, any status is an answer, and no login follows a redirect.
pub fn client(patience: Duration) -> ConfigBuilder<AgentScope> {
    ureq::Agent::config_builder()
        .tls_config(tls().root_certs(authorities()).build())
        .user_agent(concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION")))
        .http_status_as_error(false)
        .timeout_resolve(Some(patience))
        .timeout_connect(Some(patience))
        .timeout_per_read(Some(patience))
}

fn authorities() -> RootCerts {
    let Some(bundle) = certificates::bundle(&Host::current(None), Vec::new()) else {
        return RootCerts::PlatformVerifier;
    };
    let certificate = |item| match item {
        Ok(PemItem::Certificate(certificate)) => Some(certificate),
        _ => None,
    };
    ureq::tls::parse_pem(bundle.pem.as_bytes()).filter_map(certificate).into()
}

#[cfg(target_os = "linux")]
#[allow(deprecated, reason = "the other provider takes minutes to compile")]
fn tls() -> TlsConfigBuilder {
    let ring = rustls::crypto::ring::default_provider();
    TlsConfig::builder().unversioned_rustls_crypto_provider(ring.into())
}

#[cfg(not(target_os = "linux"))]
fn tls() -> TlsConfigBuilder {
    TlsConfig::builder().provider(ureq::tls::TlsProvider::NativeTls)
}
