//! A small git: commits of whole trees, refs, history and three-way merges.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use bytes::Bytes;
use sha1::{Digest, Sha1};
use similar::TextMerge;

use super::prelude::*;

/// Files by their full path; directories are implied.
pub type Tree = BTreeMap<String, Blob>;

#[derive(Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Mode {
    File,
    Symlink,
    Submodule,
}

impl Mode {
    pub fn octal(self) -> &'static str {
        match self {
            Self::File => "100644",
            Self::Symlink => "120000",
            Self::Submodule => "160000",
        }
    }
}

#[derive(Clone, PartialEq, Eq)]
pub struct Blob {
    pub sha: Arc<str>,
    pub mode: Mode,
    pub content: Bytes,
}

impl Blob {
    pub fn file(content: Bytes) -> Self {
        Self { sha: object_id("blob", &content).into(), mode: Mode::File, content }
    }

    pub fn is_binary(&self) -> bool {
        self.content.iter().take(8000).any(|byte| *byte == 0)
    }

    pub fn text(&self) -> Option<&str> {
        std::str::from_utf8(&self.content).ok().filter(|_| !self.is_binary())
    }
}

/// Git's own hash, so a blob has the id that it would have anywhere.
pub fn object_id(kind: &str, content: &[u8]) -> String {
    hex::encode(
        Sha1::new().chain_update(format!("{kind} {}\0", content.len())).chain_update(content).finalize(),
    )
}

/// The files under a directory (`""` is the root), by their path from there.
pub fn under<'a>(tree: &'a Tree, directory: &str) -> impl Iterator<Item = (&'a str, &'a Blob)> + use<'a> {
    let prefix = if directory.is_empty() { String::new() } else { format!("{directory}/") };
    tree.range(prefix.clone()..).map_while(move |(path, blob)| Some((path.strip_prefix(&prefix)?, blob)))
}

pub fn tree_id(tree: &Tree, directory: &str) -> String {
    let listing: String = under(tree, directory).flat_map(|(path, blob)| [path, "\0", &blob.sha]).collect();
    object_id("tree", listing.as_bytes())
}

pub struct Commit {
    pub sha: String,
    pub parents: Vec<Arc<Commit>>,
    pub tree: Tree,
    pub message: String,
    pub author: Id,
    pub time: Timestamp,
    /// Greater than any ancestor's, which orders commits made within one second.
    generation: usize,
}

impl Commit {
    pub fn new(parents: Vec<Arc<Self>>, tree: Tree, message: &str, author: Id, time: Timestamp) -> Arc<Self> {
        let message = format!("{}\n", message.trim());
        let lineage: String = parents.iter().map(|parent| parent.sha.as_str()).collect();
        let identity = format!("{} {lineage} {author} {} {message}", tree_id(&tree, ""), time.as_second());
        let generation = parents.iter().map(|parent| parent.generation + 1).max().unwrap_or(0);
        Arc::new(Self {
            sha: object_id("commit", identity.as_bytes()),
            parents,
            tree,
            message,
            author,
            time,
            generation,
        })
    }

    pub fn summary(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }

    pub fn parent_tree(&self) -> &Tree {
        static EMPTY: Tree = Tree::new();
        self.parents.first().map_or(&EMPTY, |parent| &parent.tree)
    }

    /// This commit and its ancestors, newest first.
    pub fn history(self: &Arc<Self>) -> Vec<&Arc<Self>> {
        let (mut seen, mut found, mut pending) = (HashSet::new(), Vec::new(), vec![self]);
        while let Some(commit) = pending.pop() {
            if seen.insert(&commit.sha) {
                found.push(commit);
                pending.extend(&commit.parents);
            }
        }
        found.sort_by_key(|commit| Reverse((commit.time, commit.generation)));
        found
    }

    /// Splits the history into what `other` also has and what it lacks.
    fn against(self: &Arc<Self>, other: &Arc<Self>) -> (Vec<&Arc<Self>>, Vec<&Arc<Self>>) {
        let theirs: HashSet<_> = other.history().into_iter().map(|commit| &commit.sha).collect();
        self.history().into_iter().partition(|commit| theirs.contains(&commit.sha))
    }

    /// `base..self`, newest first.
    pub fn ahead_of(self: &Arc<Self>, base: &Arc<Self>) -> Vec<&Arc<Self>> {
        self.against(base).1
    }

    pub fn contains(self: &Arc<Self>, other: &Arc<Self>) -> bool {
        other.ahead_of(self).is_empty()
    }

    pub fn merge_base(self: &Arc<Self>, other: &Arc<Self>) -> Option<Arc<Self>> {
        self.against(other).0.into_iter().max_by_key(|commit| commit.generation).cloned()
    }

    /// Whether this commit changed the file or directory, as `git log -- path` judges it.
    pub fn touches(&self, path: &str) -> bool {
        let differs = |tree: &Tree| {
            tree.get(path) != self.tree.get(path) || !under(tree, path).eq(under(&self.tree, path))
        };
        differs(self.parent_tree()) && self.parents.iter().all(|parent| differs(&parent.tree))
    }

    /// The tree that merging `other` gives, or `None` on a conflict.
    pub fn merged_tree(self: &Arc<Self>, other: &Arc<Self>) -> Option<Tree> {
        merge_trees(&self.merge_base(other)?.tree, &self.tree, &other.tree)
    }

    /// Replays this commit's own history on `base`; `None` on a conflict.
    pub fn rebased(self: &Arc<Self>, base: &Arc<Self>, time: Timestamp) -> Option<Arc<Self>> {
        if self.contains(base) {
            return Some(self.clone());
        }
        let mut own = self.ahead_of(base).into_iter().rev().filter(|commit| commit.parents.len() < 2);
        own.try_fold(base.clone(), |tip, commit| {
            let tree = merge_trees(commit.parent_tree(), &tip.tree, &commit.tree)?;
            Some(Self::new(vec![tip], tree, &commit.message, commit.author, time))
        })
    }
}

fn merge_trees(base: &Tree, ours: &Tree, theirs: &Tree) -> Option<Tree> {
    let mut merged = Tree::new();
    for path in ours.keys().chain(theirs.keys()).collect::<BTreeSet<_>>() {
        let blob = match (base.get(path), ours.get(path), theirs.get(path)) {
            (base, ours, theirs) if theirs == base || theirs == ours => ours.cloned(),
            (base, ours, theirs) if ours == base => theirs.cloned(),
            (base, ours, theirs) => {
                let lines = TextMerge::from_lines(base?.text()?, ours?.text()?, theirs?.text()?);
                Some((!lines.is_conflicted()).then(|| Blob::file(lines.to_string().into()))?)
            }
        };
        merged.extend(blob.map(|blob| (path.clone(), blob)));
    }
    let file_meets_directory = merged.keys().any(|path| under(&merged, path).next().is_some());
    (!file_meets_directory).then_some(merged)
}

#[derive(Clone)]
pub struct Tag {
    pub name: String,
    pub commit: Arc<Commit>,
    /// Empty for a lightweight tag.
    pub message: String,
}

#[derive(Clone, Default)]
pub struct Git {
    pub commits: BTreeMap<String, Arc<Commit>>,
    pub branches: BTreeMap<String, Arc<Commit>>,
    /// Oldest first.
    pub tags: Vec<Tag>,
}

impl Git {
    pub fn is_empty(&self) -> bool {
        self.branches.is_empty()
    }

    /// Makes a commit and its ancestors known by their ids.
    pub fn store(&mut self, commit: &Arc<Commit>) {
        let mut pending = vec![commit];
        while let Some(commit) = pending.pop() {
            if self.commits.insert(commit.sha.clone(), commit.clone()).is_none() {
                pending.extend(&commit.parents);
            }
        }
    }

    pub fn set_branch(&mut self, name: &str, commit: &Arc<Commit>) {
        self.store(commit);
        self.branches.insert(name.to_owned(), commit.clone());
    }

    pub fn branch(&self, name: &str) -> Outcome<&Arc<Commit>> {
        self.branches
            .get(name)
            .ok_or_else(|| Reply::error(404, format!("branch does not exist [name: {name}]")))
    }

    pub fn tag(&self, name: &str) -> Outcome<&Tag> {
        self.tags.iter().find(|tag| tag.name == name).ok_or_else(Reply::not_found)
    }

    /// As the database knows tags.
    pub fn tag_in_any_case(&self, name: &str) -> Option<&Tag> {
        self.tags.iter().find(|tag| tag.name.to_lowercase() == name.to_lowercase())
    }

    /// A branch, a tag, a full ref, or a commit id of at least four digits.
    pub fn resolve(&self, name: &str) -> Outcome<&Arc<Commit>> {
        let by_id = || {
            let id = name.to_ascii_lowercase();
            let (sha, commit) = self.commits.range(id.clone()..).next()?;
            (id.len() >= 4 && sha.starts_with(&id)).then_some(commit)
        };
        let branch = self.branches.get(name.strip_prefix("refs/heads/").unwrap_or(name));
        let tag = || Some(&self.tag(name.strip_prefix("refs/tags/").unwrap_or(name)).ok()?.commit);
        branch.or_else(tag).or_else(by_id).ok_or_else(Reply::not_found)
    }
}
