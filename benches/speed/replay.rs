//! Answers each GET with the bytes that the real server gave the first time, so that its own time drops out.
//!
//! One thread serves every connection: a thread for each would take a good part of the cores that are being measured.

use std::collections::HashMap;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::fd::AsRawFd;
use std::{iter, thread};

use mio::unix::SourceFd;
use mio::{Events, Interest, Poll, Token};

const LISTENER: Token = Token(usize::MAX);

/// Gives the URL that stands in for `real_url`.
pub fn start(real_url: &str) -> String {
    let real = real_url.trim_start_matches("http://").to_owned();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || serve(&listener, Recording { real, replies: HashMap::new(), head: vec![0; 8192] }));
    url
}

fn serve(listener: &TcpListener, mut recording: Recording) {
    let (mut poll, mut events, mut clients) = (Poll::new().unwrap(), Events::with_capacity(256), Vec::new());
    let watch = |poll: &Poll, socket, token| {
        poll.registry().register(&mut SourceFd(&socket), token, Interest::READABLE).unwrap();
    };
    listener.set_nonblocking(true).unwrap();
    watch(&poll, listener.as_raw_fd(), LISTENER);
    loop {
        // A child that ends interrupts the wait, and then there are no events.
        let _ = poll.poll(&mut events, None);
        for event in &events {
            if event.token() != LISTENER {
                let client: &mut Option<TcpStream> = &mut clients[event.token().0];
                client.take_if(|client| recording.answer(client).is_none());
                continue;
            }
            for (client, _) in iter::from_fn(|| listener.accept().ok()) {
                client.set_nodelay(true).unwrap();
                watch(&poll, client.as_raw_fd(), Token(clients.len()));
                clients.push(Some(client));
            }
        }
    }
}

struct Recording {
    real: String,
    /// By the request's first line.
    replies: HashMap<String, Vec<u8>>,
    head: Vec<u8>,
}

impl Recording {
    /// `None` once the client has gone.
    fn answer(&mut self, client: &mut TcpStream) -> Option<()> {
        let length = client.read(&mut self.head).ok().filter(|length| *length > 0)?;
        let head = str::from_utf8(&self.head[..length]).unwrap();
        assert!(head.ends_with("\r\n\r\n"), "a request came in pieces");
        let first_line = head.lines().next()?.to_owned();
        client.write_all(self.replies.entry(first_line).or_insert_with(|| record(&self.real, head))).ok()
    }
}

fn record(real: &str, head: &str) -> Vec<u8> {
    const CLOSE: &str = "Connection: close\r\n";
    let mut server = TcpStream::connect(real).unwrap();
    write!(server, "{}\r\n{CLOSE}\r\n", head.trim_end()).unwrap();
    let mut reply = String::new();
    server.read_to_string(&mut reply).unwrap();
    reply.replacen(CLOSE, "", 1).into_bytes()
}
