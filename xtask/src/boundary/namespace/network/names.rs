//! The guest's resolver. Each name that the host admits gets a made-up address.

use super::tunnel::ask_host;
use std::net::{Ipv4Addr, UdpSocket};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// In the range that is set aside for benchmarks, where no real server is.
const FIRST_ADDRESS: Ipv4Addr = Ipv4Addr::new(198, 19, 0, 1);
const MAX_NAMES: usize = 4096;

/// In the order of their addresses.
#[derive(Default)]
pub struct Names(Mutex<Vec<String>>);

impl Names {
    pub fn serve(&self, socket: &UdpSocket) {
        let mut query = [0; 512];
        while let Ok((length, client)) = socket.recv_from(&mut query) {
            let admitted =
                |name: &str| self.address_of(ask_host("RESOLVE", name).ok().map(|_| name)?);
            if let Some(reply) = answer(&query[..length], admitted) {
                let _ = socket.send_to(&reply, client);
            }
        }
    }

    /// The name that `address` stands for, or else the address itself.
    pub fn host_at(&self, address: Ipv4Addr) -> String {
        let index = address.to_bits().wrapping_sub(FIRST_ADDRESS.to_bits());
        self.known().get(index as usize).cloned().unwrap_or_else(|| address.to_string())
    }

    fn address_of(&self, name: &str) -> Option<Ipv4Addr> {
        let mut known = self.known();
        let index = known.iter().position(|known| known == name).unwrap_or(known.len());
        if index == MAX_NAMES {
            return None;
        }
        if index == known.len() {
            known.push(name.into());
        }
        Some(Ipv4Addr::from_bits(FIRST_ADDRESS.to_bits() + index as u32))
    }

    fn known(&self) -> MutexGuard<'_, Vec<String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The reply to a DNS query: an A record, no record of any other type, or "no such name".
fn answer(query: &[u8], address_of: impl FnOnce(&str) -> Option<Ipv4Addr>) -> Option<Vec<u8>> {
    let (mut labels, mut at) = (Vec::new(), 12);
    while let length @ 1.. = usize::from(*query.get(at)?) {
        labels.push(String::from_utf8_lossy(query.get(at + 1..at + 1 + length)?).to_lowercase());
        at += 1 + length;
    }
    let mut reply = query.get(..at + 5)?.to_vec();
    let name = labels.join(".");
    // Reverse lookups and names under `localhost` are no attempt to get out.
    let address = match labels.last().map(String::as_str) {
        Some("arpa") | None => None,
        Some("localhost") => Some(Ipv4Addr::LOCALHOST),
        _ => address_of(&name),
    };
    let asks_for_ipv4 = query[at + 1..at + 3] == [0, 1];
    let record = if asks_for_ipv4 { address } else { None };
    let status = if address.is_some() { 0x80 } else { 0x83 };
    reply[2..12].copy_from_slice(&[0x81, status, 0, 1, 0, record.is_some().into(), 0, 0, 0, 0]);
    if let Some(address) = record {
        reply.extend([0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 60, 0, 4]);
        reply.extend(address.octets());
    }
    Some(reply)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn an_address_leads_back_to_its_name_and_any_other_to_itself() {
        let names = Names::default();
        let [a, b, again] = ["a.test", "b.test", "a.test"].map(|it| names.address_of(it).unwrap());
        assert_eq!([b, a, again].map(|it| names.host_at(it)), ["b.test", "a.test", "a.test"]);
        for address in ["192.0.2.1", "198.19.0.3"] {
            assert_eq!(names.host_at(address.parse().unwrap()), address);
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(2000))]

        #[test]
        fn any_query_is_ignored_or_answered_under_its_own_id(query in prop::collection::vec(0u8..6, 0..40)) {
            if let Some(reply) = answer(&query, |_| Some(Ipv4Addr::LOCALHOST)) {
                prop_assert_eq!(&reply[..2], &query[..2]);
            }
        }
    }
}
