//! An unreliable service outside the sandbox. Nothing inside one lasts from a trial to the next,
//! so a repeatable flake has to come from here.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

pub struct Dice {
    /// Lets the guest reach the service.
    pub flag: String,
    /// A line of `sh` that succeeds or fails as the next roll says, and prints nothing.
    pub roll: String,
}

impl Dice {
    /// Once `rolls` run out, every roll succeeds.
    pub fn dealing(rolls: impl IntoIterator<Item = bool, IntoIter: Send + 'static>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, mut rolls) = (listener.local_addr().unwrap(), rolls.into_iter());
        std::thread::spawn(move || {
            for mut client in listener.incoming().flatten() {
                let lines = BufReader::new(&client).lines().map_while(Result::ok);
                let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
                let is_roll = head.first().is_some_and(|line| line.contains("/info/refs"));
                let status = if is_roll && rolls.next().unwrap_or(true) { 200 } else { 404 };
                let _ = write!(
                    client,
                    "HTTP/1.1 {status} -\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
                );
            }
        });
        // Git is the one web client that the first tier can count on.
        let roll = format!("git ls-remote http://{address}/ >/dev/null 2>&1");
        Self { flag: format!("--allow-host={address}"), roll }
    }
}
