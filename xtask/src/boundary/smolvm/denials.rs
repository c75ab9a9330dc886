//! The hosts that smolvm has denied a machine. Its record exists only while the machine runs, and
//! shows only the newest few thousand, so the count is kept here.

use super::machine::{Machine, name_in};
use crate::model::{Incidents, event};
use serde::Deserialize;
use std::cell::RefCell;
use std::rc::Rc;

const MAX_EVENTS: &str = "100000";

#[derive(Deserialize)]
struct Event {
    /// To the second, in a form that sorts.
    timestamp: String,
    dest: String,
}

pub struct Denials {
    machine: Rc<Machine>,
    tally: RefCell<Tally>,
}

#[derive(Default)]
struct Tally {
    incidents: Incidents,
    /// The last second that was counted, and how many events of it.
    last: (String, usize),
}

impl Denials {
    pub fn of(machine: Rc<Machine>) -> Self {
        Self { machine, tally: RefCell::default() }
    }

    /// `boot_log` names the machine.
    pub fn read(&self, boot_log: &str) -> Incidents {
        let mut tally = self.tally.borrow_mut();
        match name_in(boot_log).and_then(|name| self.events(name)) {
            Some(events) => tally.add(&events),
            None => event::warn("smolvm did not say which hosts it denied"),
        }
        tally.incidents.clone()
    }

    fn events(&self, name: &str) -> Option<Vec<Event>> {
        let args = ["--name", name, "--json", "--limit", MAX_EVENTS].map(str::to_owned);
        let listing = super::machine::query(self.machine.command("egress-events", args.into()))?;
        serde_json::from_str(&listing).ok()
    }
}

impl Tally {
    fn add(&mut self, events: &[Event]) {
        for second in events.chunk_by(|one, next| one.timestamp == next.timestamp) {
            let timestamp = &second[0].timestamp;
            let known = match timestamp.cmp(&self.last.0) {
                std::cmp::Ordering::Less => continue,
                std::cmp::Ordering::Equal => self.last.1,
                std::cmp::Ordering::Greater => 0,
            };
            for event in second.iter().skip(known) {
                self.incidents.deny(event.dest.trim_end_matches('.'));
            }
            self.last = (timestamp.clone(), known.max(second.len()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_denial_counts_once_as_the_record_moves_on() {
        let mut tally = Tally::default();
        for listing in ["1a 1b 2a", "1a 1b 2a 2a", "2a 2a 3b 3c", "3b 3c"] {
            let event = |text: &str| Event { timestamp: text[..1].into(), dest: text[1..].into() };
            tally.add(&listing.split(' ').map(event).collect::<Vec<_>>());
        }
        assert_eq!(format!("{:?}", tally.incidents.denied), r#"{"a": 3, "b": 2, "c": 1}"#);
    }
}
