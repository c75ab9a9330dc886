//! Offers the hosts that the sandbox denied. The tests chose these names, so none is presumed safe.

use super::files::string;
use crate::config::{CONFIG_PATH, HostRule, Settings, is_local_address};
use crate::model::{Report, event};

/// In one round. A suite that wants more is better looked at than clicked through.
const MAX_OFFERED: usize = 20;

/// Those that a line in the config could admit. This machine's own addresses are never suggested.
pub fn denied_in(report: &Report, settings: &Settings) -> Vec<HostRule> {
    let is_offered = |rule: &HostRule| {
        // A name that starts with `_` is a service record, which no client connects to.
        !rule.host.starts_with('_')
            && !rule.address().is_some_and(is_local_address)
            && !settings.allow_hosts.0.contains(rule)
    };
    let rules = report.denied_hosts.iter().filter_map(|host| HostRule::of_one_server(host));
    rules.filter(is_offered).take(MAX_OFFERED).collect()
}

/// Without a terminal the answer is no.
pub fn is_approved(rule: &HostRule) -> bool {
    let place = if rule.is_nearby() { ", on your own network" } else { "" };
    event::confirm(&format!(
        "The sandbox denied {rule}{place}. Let the tests of every change reach it? [y/N]"
    ))
}

pub fn way_to_allow(denied: &[HostRule], settings: &Settings) -> String {
    let names = settings.allow_hosts.0.iter().chain(denied).map(HostRule::to_string);
    if settings.only_listed_hosts {
        return format!("set AI_SANDBOX_ALLOW_HOSTS to {}", Vec::from_iter(names).join(","));
    }
    let names: Vec<String> = names.map(|name| string(&name)).collect();
    format!("put this under [sandbox] in {CONFIG_PATH}:\n    allow_hosts = [{}]", names.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_one_plain_server_elsewhere_is_offered() {
        let hosts = "a.test *.test 127.0.0.1:80 169.254.0.1:80 _x._tcp.a.test a\"b 192.0.2.1:80";
        let report = Report {
            denied_hosts: hosts.split(' ').map(Into::into).collect(),
            ..Report::default()
        };
        let settings = Settings::of(Default::default(), "/".into(), &Default::default()).unwrap();
        let offered: Vec<_> =
            denied_in(&report, &settings).iter().map(|it| it.to_string()).collect();
        assert_eq!(offered, ["a.test", "192.0.2.1:80"]);
    }
}
