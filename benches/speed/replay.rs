//! Answers each GET with the bytes that the real server gave the first time, so that its own time drops out.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

type Recorded = Arc<Mutex<HashMap<String, Arc<[u8]>>>>;

/// Gives the URL that stands in for `real_url`.
pub fn start(real_url: &str) -> String {
    let real = real_url.trim_start_matches("http://").to_owned();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let recorded = Recorded::default();
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let (real, recorded) = (real.clone(), recorded.clone());
            thread::spawn(move || answer(&client, &real, &recorded));
        }
    });
    url
}

fn answer(mut client: &TcpStream, real: &str, recorded: &Recorded) -> Option<()> {
    client.set_nodelay(true).ok()?;
    let (mut requests, mut head) = (BufReader::new(client), String::new());
    loop {
        head.clear();
        let first_line = requests.read_line(&mut head).ok()?;
        while !head.ends_with("\r\n\r\n") {
            requests.read_line(&mut head).ok().filter(|length| *length > 0)?;
        }
        let key = head.get(..first_line)?;
        let known = recorded.lock().unwrap().get(key).cloned();
        let reply = known.unwrap_or_else(|| {
            let reply = record(real, &head);
            recorded.lock().unwrap().insert(key.to_owned(), reply.clone());
            reply
        });
        client.write_all(&reply).ok()?;
    }
}

fn record(real: &str, head: &str) -> Arc<[u8]> {
    const CLOSE: &str = "Connection: close\r\n";
    let mut server = TcpStream::connect(real).unwrap();
    write!(server, "{}\r\n{CLOSE}\r\n", head.trim_end()).unwrap();
    let mut reply = String::new();
    server.read_to_string(&mut reply).unwrap();
    reply.replacen(CLOSE, "", 1).into_bytes().into()
}
