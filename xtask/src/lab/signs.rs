//! Reads what the boundary and the guest's kernel have seen since the guest started.

use crate::boundary::Guest;
use crate::model::{Isolation, Signs};
use anyhow::Result;
use std::collections::HashMap;

/// Each prints rows of names, with a row of counts under each.
const NETWORK: &str = "grep -E '^(Ip|Tcp):' /proc/net/snmp";
const MEMORY: &str = "grep ^oom_kill /proc/vmstat | tr ' ' '\\n'";

pub fn so_far(guest: &mut Guest) -> Result<Signs> {
    // Outside a guest's own kernel or network, these would count other people's programs.
    let tables = match guest.layout.isolation {
        Isolation::None => Vec::new(),
        Isolation::Namespace => guest.chore(&format!("exec 2>&-; {NETWORK}; true"))?,
        Isolation::Microvm => guest.chore(&format!("exec 2>&-; {NETWORK}; {MEMORY}; true"))?,
    };
    let tables = String::from_utf8_lossy(&tables);
    let rows: Vec<&str> = tables.lines().collect();
    let counts: HashMap<&str, &str> = rows
        .as_chunks::<2>()
        .0
        .iter()
        .flat_map(|rows| rows[0].split(' ').zip(rows[1].split(' ')))
        .collect();
    let count = |name| counts.get(name).and_then(|it| it.parse::<u32>().ok()).map_or(0, u64::from);
    let incidents = guest.incidents();
    let local = count("PassiveOpens") + count("AttemptFails");
    Ok(Signs {
        outbound: match guest.layout.isolation {
            Isolation::Microvm => count("ActiveOpens").saturating_sub(local),
            _ => incidents.admitted,
        },
        incidents,
        unrouted: count("OutNoRoutes"),
        refused: count("AttemptFails"),
        accepted: count("PassiveOpens"),
        killed_for_memory: count("oom_kill"),
    })
}
