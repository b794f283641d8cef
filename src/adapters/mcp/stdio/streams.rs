//! The standard streams. Pipes and sockets (which Node hosts give) join the event loop; files and
//! terminals cannot, and go through a blocking thread at several times the cost.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::sys::stat::{SFlag, fstat};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::unix::pipe;

pub type Input = Box<dyn AsyncRead + Send + Unpin>;
pub type Output = Box<dyn AsyncWrite + Send + Unpin>;

pub struct Streams {
    pub input: Input,
    pub output: Output,
    pub modes: Modes,
}

impl Streams {
    pub fn open() -> io::Result<Self> {
        let mut modes = Modes(Vec::new());
        let input: Input = match modes.unblock(io::stdin().as_fd())? {
            Some(stream) => Box::new(pipe::Receiver::from_owned_fd_unchecked(stream)?),
            None => Box::new(tokio::io::stdin()),
        };
        let output: Output = match modes.unblock(io::stdout().as_fd())? {
            Some(stream) => Box::new(pipe::Sender::from_owned_fd_unchecked(stream)?),
            None => Box::new(tokio::io::stdout()),
        };
        Ok(Self { input, output, modes })
    }
}

/// The flags that the streams came with. Other processes may share them, so they are put back.
pub struct Modes(Vec<(OwnedFd, OFlag)>);

impl Modes {
    fn unblock(&mut self, stream: BorrowedFd<'_>) -> io::Result<Option<OwnedFd>> {
        let kind = SFlag::from_bits_truncate(fstat(stream)?.st_mode & SFlag::S_IFMT.bits());
        if kind != SFlag::S_IFIFO && kind != SFlag::S_IFSOCK {
            return Ok(None);
        }
        let flags = OFlag::from_bits_retain(fcntl(stream, FcntlArg::F_GETFL)?);
        self.0.push((stream.try_clone_to_owned()?, flags));
        fcntl(stream, FcntlArg::F_SETFL(flags | OFlag::O_NONBLOCK))?;
        stream.try_clone_to_owned().map(Some)
    }
}

impl Drop for Modes {
    fn drop(&mut self) {
        // Last first: both streams may be one socket.
        for (stream, flags) in self.0.iter().rev() {
            let _ = fcntl(stream, FcntlArg::F_SETFL(*flags));
        }
    }
}
