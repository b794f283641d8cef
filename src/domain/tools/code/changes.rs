//! From what a caller asks of one file to the exact bytes that it must then hold.

use std::collections::HashMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use memchr::memmem;
use sha1::Sha1;
use sha2::{Digest, Sha256};

use super::entries::{Kind, TreeEntry, folders_above};
use crate::domain::tools::files::LFS_POINTER;
use crate::domain::tools::lookup::unknown;
use crate::domain::tools::prelude::*;

#[derive(Deserialize, JsonSchema)]
pub struct FileChange {
    pub path: FilePath,
    /// The whole new content
    #[schemars(extend("x-keep-empty" = true))]
    content: Option<String>,
    /// Of content; default utf-8
    #[serde(default)]
    encoding: Encoding,
    /// Applied in order
    #[serde(default)]
    #[schemars(length(max = 100))]
    edits: Vec<Edit>,
    #[serde(default)]
    delete: bool,
    /// Move this file to path
    pub from_path: Option<FilePath>,
    /// sha from get_file; needed to replace or delete
    expected_sha: Option<Sha>,
}

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
enum Encoding {
    #[default]
    #[serde(rename = "utf-8")]
    Utf8,
    #[serde(rename = "base64")]
    Base64,
}

#[derive(Deserialize, JsonSchema)]
struct Edit {
    /// Must occur exactly once
    old: String,
    new: String,
}

/// One file's part of the commit.
pub struct Planned<'a> {
    change: &'a FileChange,
    before: Option<&'a TreeEntry>,
    /// `None` deletes the file.
    after: Option<Vec<u8>>,
}

impl FileChange {
    /// The file as it is before the commit.
    fn source(&self) -> &str {
        self.from_path.as_ref().unwrap_or(&self.path)
    }

    /// An empty `content` beside another action is filler, and must not empty the file.
    fn content(&self) -> Option<&str> {
        let has_action = self.delete || !self.edits.is_empty() || self.from_path.is_some();
        self.content.as_deref().filter(|content| !(content.is_empty() && has_action))
    }

    pub fn validate(&self, name: &str) -> Result<()> {
        let actions = [self.content().is_some(), !self.edits.is_empty(), self.delete];
        let (actions, moves) = (actions.into_iter().filter(|given| *given).count(), self.from_path.is_some());
        if actions > 1 || (actions == 0 && !moves) || (self.delete && moves) {
            return Err(invalid(name, "needs exactly one of `content`, `edits`, `delete` and `from_path`"));
        }
        if self.delete && self.expected_sha.is_none() {
            return Err(invalid(name, "needs `expected_sha`, the `sha` from get_file, to delete a file"));
        }
        if self.path.split('/').any(|part| part.eq_ignore_ascii_case(".git")) {
            return Err(invalid(name, "has a `.git` part in its path, which git does not allow"));
        }
        if self.edits.iter().any(|edit| edit.old.is_empty()) {
            return Err(invalid(name, "has an edit with an empty `old`. Quote the text beside the place"));
        }
        self.given_bytes().map(drop)
    }

    pub fn given_bytes(&self) -> Result<Option<Vec<u8>>> {
        let decode = |content: &str| match self.encoding {
            Encoding::Utf8 => Ok(content.as_bytes().to_vec()),
            Encoding::Base64 => STANDARD
                .decode(content.split_ascii_whitespace().collect::<String>())
                .map_err(|_| invalid("content", &format!("of {:?} is not base64", &*self.path))),
        };
        self.content().map(decode).transpose()
    }

    /// The file that this changes, if there is one, once the change is known to fit the tree.
    pub fn locate<'a>(&self, tree: &'a HashMap<String, TreeEntry>) -> Result<Option<&'a TreeEntry>> {
        let conflict = |path: &str, why: &str| Reason::Conflict.because(format!("{path:?} {why}."));
        let in_the_way = |(path, entry): &(&String, &TreeEntry)| match entry.kind() {
            Kind::Dir => **path == *self.path,
            _ => **path != *self.path || self.from_path.is_some(),
        };
        let mut on_the_way =
            folders_above(&self.path).chain([&*self.path]).filter_map(|path| tree.get_key_value(path));
        if let Some((path, entry)) = on_the_way.find(in_the_way) {
            return Err(conflict(path, &format!("already exists, as a {}", entry.kind())));
        }
        let (source, replaces) = (self.source(), self.content().is_some());
        let Some(entry) = tree.get(source) else {
            let creates = replaces && self.from_path.is_none() && self.expected_sha.is_none();
            return creates
                .then_some(None)
                .ok_or_else(|| unknown("file", source, tree.keys().map(|path| &**path)));
        };
        match (entry.kind(), &self.expected_sha) {
            (kind, _) if kind != Kind::File && !(kind == Kind::Symlink && self.delete) => {
                Err(conflict(source, &format!("is a {kind}, not a file")))
            }
            (_, Some(expected)) if **expected != entry.sha => {
                Err(conflict(source, "has changed since `expected_sha`. Read it again")
                    .with("sha", &*entry.sha))
            }
            (_, None) if replaces => {
                Err(conflict(source, "exists. To replace it, give its `sha` from get_file as `expected_sha`"))
            }
            _ => Ok(Some(entry)),
        }
    }

    /// Whether the new bytes are made from the old ones.
    pub fn needs_old_bytes(&self) -> bool {
        !self.delete && self.content().is_none()
    }

    /// Whether the server must put a path into git's index that looks like an option.
    pub fn writes_dashed_path(&self) -> bool {
        !self.delete && self.path.starts_with('-')
    }

    /// About `limit` of the old bytes, asked for before the file's id is known. Empty if that fails.
    pub async fn read_ahead(&self, forge: Reader<'_>, repo: &Repo, revision: &str, limit: u64) -> Vec<u8> {
        let read = when(self.needs_old_bytes(), bytes_up_to(forge, repo.raw(self.source(), revision), limit));
        read.await.ok().flatten().unwrap_or_default()
    }

    /// `early` is from [`Self::read_ahead`], and is used only if it has the id of `before`.
    pub async fn plan<'a>(
        &'a self,
        forge: Reader<'_>,
        repo: &Repo,
        commit: &str,
        before: Option<&'a TreeEntry>,
        early: Vec<u8>,
    ) -> Result<Planned<'a>> {
        let Some(entry) = before.filter(|_| self.needs_old_bytes()) else {
            return Ok(Planned { change: self, before, after: self.given_bytes()? });
        };
        let old = match Some(early).filter(|early| is_blob(&entry.sha, early)) {
            Some(early) => early,
            None => exact_bytes(forge, repo.raw(self.source(), commit), entry).await?,
        };
        // The server would store the pointer itself as a new object, and the real content would be lost.
        Reason::UnsupportedOperation.unless(!old.starts_with(LFS_POINTER), || {
            format!("{:?} is stored in Git LFS, so it can only be replaced or deleted here.", self.source())
        })?;
        let held_secret = forge.secrets().refuse_in_bytes(&old).is_err();
        let new = self.edits.iter().enumerate().try_fold(old, |bytes, (at, edit)| {
            edit.apply(bytes).map_err(|why| {
                Reason::Conflict.because(format!("In {:?}, `edits[{at}].old` {why}.", self.source()))
            })
        })?;
        if !held_secret {
            forge.secrets().refuse_in_bytes(&new)?;
        }
        Ok(Planned { change: self, before, after: Some(new) })
    }
}

impl Edit {
    fn apply(&self, mut bytes: Vec<u8>) -> Result<Vec<u8>, &'static str> {
        let Some(start) = memmem::find(&bytes, self.old.as_bytes()) else {
            return Err(match memmem::find(&bytes, self.old.replace('\n', "\r\n").as_bytes()) {
                Some(_) => "differs in its line endings. The file has \\r\\n: use that in `old` and `new`",
                None => "does not occur. Read the file again and copy the text exactly",
            });
        };
        if memmem::rfind(&bytes, self.old.as_bytes()) != Some(start) {
            return Err("occurs more than once. Quote more of the text around it");
        }
        bytes.splice(start..start + self.old.len(), self.new.bytes());
        Ok(bytes)
    }
}

impl Planned<'_> {
    /// The content always goes along, since the server empties a file that is moved without it.
    pub fn to_json(&self) -> serde_json::Value {
        let operation = match (self.before, &self.after) {
            (_, None) => "delete",
            (None, _) => "create",
            _ => "update",
        };
        json!({
            "operation": operation,
            "path": self.change.path,
            "from_path": self.change.from_path.as_deref().unwrap_or_default(),
            "sha": self.before.map_or("", |entry| &entry.sha),
            "content": STANDARD.encode(self.after.as_deref().unwrap_or_default()),
        })
    }

    pub fn is_done_in(&self, tree: &HashMap<String, TreeEntry>) -> bool {
        let left_behind = self.change.from_path.as_deref().is_some_and(|path| tree.contains_key(path));
        match (tree.get(&*self.change.path), &self.after) {
            (Some(entry), Some(bytes)) => {
                !left_behind
                    && self.before.is_none_or(|before| before.mode == entry.mode)
                    && (is_blob(&entry.sha, bytes) || is_blob(&entry.sha, &lfs_pointer(bytes)))
            }
            (entry, bytes) => entry.is_none() && bytes.is_none(),
        }
    }
}

/// A file's bytes with nothing masked. It stops soon after `limit`.
async fn bytes_up_to(forge: Reader<'_>, route: Route, limit: u64) -> Result<Vec<u8>> {
    let (mut download, mut bytes) = (forge.download(route, 0).await?, Vec::new());
    while bytes.len() as u64 <= limit
        && let Some(chunk) = download.chunk().await?
    {
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

/// A file's bytes, proved by their git id.
async fn exact_bytes(forge: Reader<'_>, route: Route, entry: &TreeEntry) -> Result<Vec<u8>> {
    let bytes = bytes_up_to(forge, route, entry.size.unwrap_or(0)).await?;
    Reason::UnexpectedResponse.unless(is_blob(&entry.sha, &bytes), || {
        format!("What the server sent for {:?} is not the file's content. A proxy may alter it.", entry.path)
    })?;
    Ok(bytes)
}

/// Whether `id` is what git calls these bytes, in a SHA-1 or a SHA-256 repository.
fn is_blob(id: &str, bytes: &[u8]) -> bool {
    fn id_by<D: Digest>(bytes: &[u8]) -> String {
        hex::encode(D::new_with_prefix(format!("blob {}\0", bytes.len())).chain_update(bytes).finalize())
    }
    id == if id.len() == 64 { id_by::<Sha256>(bytes) } else { id_by::<Sha1>(bytes) }
}

/// What the server commits in place of these bytes, at a path that `.gitattributes` gives to LFS.
fn lfs_pointer(bytes: &[u8]) -> Vec<u8> {
    let object = format!("oid sha256:{}\nsize {}\n", hex::encode(Sha256::digest(bytes)), bytes.len());
    [LFS_POINTER, object.as_bytes()].concat()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::{Edit, is_blob};

    #[test]
    fn names_blobs_as_git_does() {
        assert!(is_blob("ce013625030ba8dba906f756967f9e9ca394464a", b"hello\n"));
        assert!(is_blob("473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813", b""));
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

        #[test]
        fn an_edit_changes_its_one_match_or_is_refused(
            bytes in prop::collection::vec(prop::sample::select(&b"ab\r\n\xff"[..]), 0..24),
            old in "[ab\n]{1,3}",
            new in "[xé\n]{0,3}",
        ) {
            let starts: Vec<_> = (0..bytes.len()).filter(|at| bytes[*at..].starts_with(old.as_bytes())).collect();
            let expected = match starts[..] {
                [at] => Some([&bytes[..at], new.as_bytes(), &bytes[at + old.len()..]].concat()),
                _ => None,
            };
            prop_assert_eq!(Edit { old, new }.apply(bytes).ok(), expected);
        }
    }
}
