//! The list of refs with which a git server opens an exchange.

use bytes::{Bytes, BytesMut};
use futures_util::{Stream, StreamExt};

use crate::domain::arguments::is_sha;
use crate::ports::forgejo::NetworkFault;
use crate::ports::git::GitFault;

/// A packet starts with its length, in hex, which counts these bytes too.
const LENGTH_BYTES: usize = 4;

/// The commit of the ref with exactly this name. Holds one packet at a time, however many refs there are.
pub async fn commit_of(
    name: &str,
    mut body: impl Stream<Item = Result<Bytes, NetworkFault>> + Unpin,
) -> Result<Option<String>, GitFault> {
    let (mut buffer, mut sections, mut commit) = (BytesMut::new(), 0, None);
    while let Some(chunk) = body.next().await {
        buffer.extend_from_slice(&chunk.map_err(GitFault::Network)?);
        while let Some(packet) = next_packet(&mut buffer)? {
            sections += usize::from(packet.is_empty());
            commit = commit.or_else(|| commit_in(&packet, name));
        }
    }
    // The service's name, then the refs. Forgejo sends the first even when its git has failed.
    if sections == 2 && buffer.is_empty() { Ok(commit) } else { Err(GitFault::Garbled) }
}

/// An empty one ends a section. `None` until the whole of it has come.
fn next_packet(buffer: &mut BytesMut) -> Result<Option<BytesMut>, GitFault> {
    let Some(digits) = buffer.get(..LENGTH_BYTES) else { return Ok(None) };
    let length = str::from_utf8(digits).ok().and_then(|digits| usize::from_str_radix(digits, 16).ok());
    let length = length.ok_or(GitFault::Garbled)?.max(LENGTH_BYTES);
    Ok((buffer.len() >= length).then(|| buffer.split_to(length).split_off(LENGTH_BYTES)))
}

/// The first ref has the server's capabilities after a NUL.
fn commit_in(packet: &[u8], name: &str) -> Option<String> {
    let entry = packet.split(|byte| b"\0\n".contains(byte)).next()?;
    let (sha, listed) = str::from_utf8(entry).ok()?.split_once(' ')?;
    (listed == name && is_sha(sha)).then(|| sha.to_owned())
}

#[cfg(test)]
mod tests {
    use futures_util::stream;

    use super::*;

    const SERVICE: &str = "001e# service=git-upload-pack\n0000";

    /// The reply comes a byte at a time.
    async fn read(name: &str, reply: &str) -> Result<Option<String>, GitFault> {
        commit_of(name, stream::iter(reply.bytes().map(|byte| Ok(Bytes::from(vec![byte]))))).await
    }

    #[tokio::test]
    async fn a_branch_is_absent_only_from_a_whole_list() {
        let (a, b) = ("a".repeat(40), "b".repeat(64));
        let refs = [format!("{a} refs/heads/fix/a\0thin-pack ofs-delta\n"), format!("{b} refs/heads/main\n")];
        let refs = refs.map(|entry| format!("{:04x}{entry}", entry.len() + 4)).concat();
        let whole = format!("{SERVICE}{refs}0000");
        assert_eq!(read("refs/heads/fix/a", &whole).await, Ok(Some(a)));
        assert_eq!(read("refs/heads/main", &whole).await, Ok(Some(b)));
        assert_eq!(read("refs/heads/fix", &whole).await, Ok(None));
        assert_eq!(read("refs/heads/main", &format!("{SERVICE}0000")).await, Ok(None));
        for broken in ["", "<html>Sign in</html>", SERVICE, &format!("{SERVICE}{refs}")] {
            assert_eq!(read("refs/heads/main", broken).await, Err(GitFault::Garbled), "{broken}");
        }
    }
}
