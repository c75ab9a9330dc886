//! A web server that counts its visits and answers each with 404, or with a redirect.

use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

pub struct Server {
    pub address: SocketAddr,
    visits: Arc<AtomicUsize>,
}

impl Server {
    pub fn start(address: &str, redirect: Option<String>) -> Self {
        let listener = TcpListener::bind(address).unwrap();
        let server = Self { address: listener.local_addr().unwrap(), visits: Arc::default() };
        let status = redirect
            .map_or("404 Not Found".into(), |target| format!("302 Found\r\nLocation: {target}"));
        let visits = server.visits.clone();
        std::thread::spawn(move || {
            for mut client in listener.incoming().flatten() {
                visits.fetch_add(1, Ordering::SeqCst);
                BufReader::new(&client).lines().map_while(Result::ok).find(String::is_empty);
                let _ = write!(
                    client,
                    "HTTP/1.1 {status}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
                );
            }
        });
        server
    }

    pub fn visits(&self) -> usize {
        self.visits.load(Ordering::SeqCst)
    }
}
