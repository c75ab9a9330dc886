//! Keeps keys out of a microVM: smolvm holds them on the host, and the guest gets stand-ins.

use super::keys::Key;
use super::vars::{Env, header_lines, is_secret};
use crate::boundary::HeldKey;
use crate::model::Isolation;
use std::collections::BTreeSet;
use zeroize::Zeroizing;

pub const STAND_IN: &str = "placeholder-for-a-key-on-the-host";

/// The keys that stay on the host.
#[derive(Default)]
pub struct Swap(Vec<Key>);

impl Swap {
    /// A secret with even one use that cannot be held has to cross.
    pub fn of(keys: &[Key], isolation: Isolation) -> Self {
        let stays = |key: &&Key| {
            let mut uses = keys.iter().filter(|other| other.secret == key.secret);
            isolation == Isolation::Microvm && uses.all(Key::can_be_held)
        };
        Self(keys.iter().filter(stays).cloned().collect())
    }

    /// Where it can, smolvm sets the whole header. It refuses any request whose body has one of its
    /// own placeholders, as an agent's does once a command has printed one. So only keys that contest
    /// one header of one host get those, to be told apart.
    pub fn held(&self) -> Vec<HeldKey> {
        let mut merged: Vec<Key> = Vec::new();
        let is_overridden = |key: &Key| self.0.iter().any(|it| it.is_listed() && it.contests(key));
        for key in self.0.iter().filter(|key| key.is_listed() || !is_overridden(key)) {
            match merged.iter_mut().find(|it| it.secret == key.secret && it.header == key.header) {
                Some(same) => same.hosts.extend(key.hosts.iter().cloned()),
                None => merged.push(key.clone()),
            }
        }
        let mut held = Vec::new();
        for key in &merged {
            let hosts = Vec::from_iter(BTreeSet::from_iter(key.hosts.iter().cloned()));
            if merged.iter().filter(|other| key.contests(other)).count() == 1 {
                let scheme = if key.is_bearer { "Bearer " } else { "" };
                let (value, header) = ([scheme, &key.secret].concat().into(), key.header.clone());
                held.push(HeldKey { value, hosts, header: Some(header), variable: None });
                continue;
            }
            let readers = self.0.iter().filter(|it| it.secret == key.secret && !it.is_listed());
            for variable in BTreeSet::from_iter(readers.map(|it| it.variable.clone())) {
                let (value, hosts) = (key.secret.clone(), hosts.clone());
                held.push(HeldKey { value, hosts, header: None, variable: Some(variable) });
            }
        }
        held
    }

    pub fn env(&self, env: &Env) -> Env {
        let swapped = |(name, value): (&String, &Zeroizing<String>)| {
            let is_key = |text: &str| {
                let is_its_own = |key: &Key| key.variable == *name || is_secret(name);
                self.0.iter().any(|key| *key.secret == text.trim() && is_its_own(key))
            };
            let header = |line: &str| match line.split_once(':') {
                Some((header, value)) if is_key(value) => format!("{header}: {STAND_IN}"),
                _ => line.to_owned(),
            };
            let value = if is_key(value) {
                STAND_IN.to_owned().into()
            } else if self.0.iter().any(|key| key.variable == *name && key.is_listed()) {
                Vec::from_iter(header_lines(value).map(header)).join("\n").into()
            } else {
                value.clone()
            };
            (name.clone(), value)
        };
        env.iter().map(swapped).collect()
    }

    /// A copied login, in which each secret is a JSON string.
    pub fn login(&self, content: &[u8]) -> Zeroizing<Vec<u8>> {
        let mut text = Zeroizing::new(String::from_utf8_lossy(content).into_owned());
        for key in &self.0 {
            let quoted = Zeroizing::new(serde_json::to_string(&*key.secret).unwrap_or_default());
            text = text.replace(&*quoted, &format!("\"{STAND_IN}\"")).into();
        }
        text.as_bytes().to_vec().into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ai::choice::Cli;
    use crate::ai::keys;
    use crate::ai::vars::Vars;

    /// What smolvm would hold, and the secrets that would still cross. Each starts with `s-`.
    fn outcome(variables: &str, isolation: Isolation) -> (String, String) {
        let pairs: Vec<_> = variables.split(", ").filter_map(|it| it.split_once('=')).collect();
        let cli = Cli::chosen(&Vars::of(&pairs)).unwrap().unwrap();
        let swap = Swap::of(&keys::of_provider(cli.tool, &cli.provider), isolation);
        let show = |key: HeldKey| {
            let place = key.header.or(key.variable).unwrap();
            format!("{place}={}@{}", *key.value, key.hosts.join(","))
        };
        let env = swap.env(&cli.provider.env);
        let crossing =
            env.iter().filter(|(_, value)| value.starts_with("s-") || value.contains(" s-"));
        let held = Vec::from_iter(swap.held().into_iter().map(show));
        (held.join("; "), Vec::from_iter(crossing.map(|it| it.0.as_str())).join(" "))
    }

    #[test]
    fn every_key_that_travels_in_a_header_stays_on_the_host() {
        let claude = "AI_REVIEW_TOOL=claude, ANTHROPIC_BASE_URL=https://a.test:443/v1";
        let azure =
            "AI_REVIEW_PROVIDER=azure, AI_REVIEW_MODEL=m, AZURE_OPENAI_ENDPOINT=https://a.test";
        let own = "COPILOT_MODEL=m, COPILOT_PROVIDER_BASE_URL=https://a.test";
        for (variables, held) in [
            (
                format!("{claude}, ANTHROPIC_API_KEY=s-1, CLAUDE_CODE_OAUTH_TOKEN=s-2"),
                "x-api-key=s-1@a.test",
            ),
            (
                format!(
                    "{claude}, ANTHROPIC_AUTH_TOKEN=s-1, ANTHROPIC_CUSTOM_HEADERS=X-Gate: s-2\nA: 1"
                ),
                "authorization=Bearer s-1@a.test; x-gate=s-2@a.test; a=1@a.test",
            ),
            (
                format!(
                    "{claude}, ANTHROPIC_AUTH_TOKEN=s-1, ANTHROPIC_CUSTOM_HEADERS=Authorization: s-2"
                ),
                "authorization=s-2@a.test",
            ),
            (
                "AI_REVIEW_TOOL=codex, CODEX_API_KEY=s-1".into(),
                "authorization=Bearer s-1@api.openai.com",
            ),
            (
                format!("AI_REVIEW_TOOL=codex, {azure}, AZURE_OPENAI_API_KEY=s-1"),
                "authorization=Bearer s-1@a.test; api-key=s-1@a.test",
            ),
            (
                "AI_REVIEW_TOOL=copilot, GH_TOKEN=s-1".into(),
                "authorization=Bearer s-1@*.githubcopilot.com,api.github.com",
            ),
            (
                format!(
                    "AI_REVIEW_TOOL=copilot, {own}, COPILOT_PROVIDER_API_KEY=s-1, COPILOT_PROVIDER_BEARER_TOKEN=s-2"
                ),
                "COPILOT_PROVIDER_BEARER_TOKEN=s-2@a.test; COPILOT_PROVIDER_API_KEY=s-1@a.test",
            ),
        ] {
            assert_eq!(outcome(&variables, Isolation::Microvm), (held.into(), "".into()));
            let (held, crossing) = outcome(&variables, Isolation::Namespace);
            assert!(held.is_empty() && !crossing.is_empty(), "{variables}");
        }
    }

    #[test]
    fn a_key_that_smolvm_cannot_add_crosses() {
        let keyed = "AI_REVIEW_TOOL=claude, ANTHROPIC_API_KEY=s-1, ANTHROPIC_BASE_URL=";
        let signed = "AI_REVIEW_TOOL=claude, AI_REVIEW_PROVIDER=bedrock, AWS_REGION=r";
        for (variables, crossing) in [
            (format!("{keyed}http://a.test"), "ANTHROPIC_API_KEY"),
            (format!("{keyed}https://a.test:8443"), "ANTHROPIC_API_KEY"),
            (format!("{keyed}https://192.0.2.1"), "ANTHROPIC_API_KEY"),
            (format!("{signed}, AWS_SECRET_ACCESS_KEY=s-1"), "AWS_SECRET_ACCESS_KEY"),
        ] {
            assert_eq!(outcome(&variables, Isolation::Microvm), ("".into(), crossing.into()));
        }
    }
}
