//! The first packet that a guest sends to a server, and the two ways to answer it.

use std::net::{Ipv4Addr, SocketAddrV4};

/// TCP or UDP over IPv4.
pub struct Packet<'a> {
    header: &'a [u8],
    /// At least eight bytes.
    segment: &'a [u8],
    pub source: Ipv4Addr,
    pub destination: SocketAddrV4,
}

impl<'a> Packet<'a> {
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (header, segment) = bytes.split_at_checked(usize::from(bytes.first()? & 0xf) * 4)?;
        let address = |at: usize| Some(Ipv4Addr::from(*header.get(at..)?.first_chunk::<4>()?));
        let &[_, _, high, low, ..] = segment.first_chunk::<8>()?;
        let destination = SocketAddrV4::new(address(16)?, u16::from_be_bytes([high, low]));
        Some(Self { header, segment, source: address(12)?, destination })
    }

    /// The ICMP message that fails the sender's call with "network is unreachable".
    pub fn refusal(&self) -> Vec<u8> {
        // Code 9 is "prohibited". A UDP socket would pass over code 0.
        let mut message = [&[3, 9, 0, 0, 0, 0, 0, 0], self.header, &self.segment[..8]].concat();
        let sum = checksum(&message);
        message[2..4].copy_from_slice(&sum);
        message
    }

    /// The TCP segment, fit to be sent again. Loopback leaves its checksum unfinished.
    pub fn repetition(&self) -> Option<Vec<u8>> {
        let mut segment = self.segment.to_vec();
        segment.get_mut(16..18)?.fill(0);
        let (addresses, length) = (&self.header[12..20], (segment.len() as u16).to_be_bytes());
        let sum = checksum(&[addresses, &[0, libc::IPPROTO_TCP as u8], &length, &segment].concat());
        segment[16..18].copy_from_slice(&sum);
        Some(segment)
    }
}

/// As in RFC 1071.
fn checksum(bytes: &[u8]) -> [u8; 2] {
    let word = |pair: &[u8]| u16::from_be_bytes([pair[0], *pair.get(1).unwrap_or(&0)]);
    let add = |sum: u16, word| {
        let (sum, carries) = sum.overflowing_add(word);
        sum + u16::from(carries)
    };
    (!bytes.chunks(2).map(word).fold(0, add)).to_be_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn the_checksum_is_that_of_the_standard_s_example() {
        assert_eq!(checksum(&[0x00, 0x01, 0xf2, 0x03, 0xf4, 0xf5, 0xf6, 0xf7]), [0x22, 0x0d]);
    }

    #[test]
    fn a_packet_names_its_server_and_its_answers_add_up() {
        let addresses = [198, 18, 0, 1, 192, 0, 2, 7];
        let header = [&[0x45, 0, 0, 40, 0, 0, 0, 0, 64, 6, 0, 0][..], &addresses].concat();
        let bytes = [&header[..], &[0x80, 0, 1, 187], &[9; 16]].concat();
        let packet = Packet::parse(&bytes).unwrap();
        assert_eq!(packet.destination.to_string(), "192.0.2.7:443");
        assert_eq!(packet.refusal()[8..], bytes[..28]);
        assert_eq!(checksum(&packet.refusal()), [0, 0]);
        let covered = [&addresses[..], &[0, 6, 0, 20], &packet.repetition().unwrap()].concat();
        assert_eq!(checksum(&covered), [0, 0]);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(2000))]

        #[test]
        fn any_bytes_are_ignored_or_answered(bytes in prop::collection::vec(any::<u8>(), 0..90)) {
            if let Some(packet) = Packet::parse(&bytes) {
                prop_assert!(packet.repetition().is_none_or(|it| it.len() < bytes.len()));
                prop_assert_eq!(checksum(&packet.refusal()), [0, 0]);
            }
        }
    }
}
