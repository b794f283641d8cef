//! What a commit holds: its files and folders.

use std::collections::{BTreeSet, HashMap};

use futures_util::future::join_all;

use crate::domain::tools::prelude::*;

const ENTRIES_PER_PAGE: usize = 1000;
const PAGES_AT_ONCE: usize = 4;
const FOLDERS_READ_AHEAD: usize = 32;
pub const MAX_ENTRIES: usize = 50_000;

#[derive(Clone, Deserialize)]
pub struct TreeEntry {
    pub path: String,
    pub mode: String,
    pub sha: String,
    pub size: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    File,
    Dir,
    Symlink,
    Submodule,
}

impl TreeEntry {
    pub fn kind(&self) -> Kind {
        match self.mode.trim_start_matches('0') {
            "40000" => Kind::Dir,
            "120000" => Kind::Symlink,
            "160000" => Kind::Submodule,
            _ => Kind::File,
        }
    }
}

/// `truncated` is true on every page of a long tree, the last included, so only the total tells the end.
#[derive(Clone, Deserialize)]
struct TreePage {
    /// Of the tree, or of the commit for a commit's root.
    sha: String,
    #[serde(default, deserialize_with = "present_items")]
    tree: Vec<TreeEntry>,
    total_count: usize,
}

/// Reads trees by their ids, each of which only its parent tells. To save that wait, they can be asked for by
/// name beforehand. Such a page is filed under the id that it reports, so a branch that moves misleads nobody.
pub struct Trees<'a> {
    forge: Reader<'a>,
    repo: &'a Repo,
    /// By id, and whether the page is recursive.
    first_pages: HashMap<(String, bool), TreePage>,
}

impl<'a> Trees<'a> {
    /// Reads the first page of each folder, recursive or not. The root is `""`. Any of them may not exist.
    pub async fn read_ahead(
        forge: Reader<'a>,
        repo: &'a Repo,
        revision: &str,
        folders: Vec<(&str, bool)>,
    ) -> Self {
        // The server hands the name to git as a line.
        let folders = folders.into_iter().filter(|(folder, _)| !folder.contains(char::is_control));
        let mut reads = Vec::new();
        for (folder, recursive) in folders.take(FOLDERS_READ_AHEAD) {
            let mut name =
                if folder.is_empty() { revision.to_owned() } else { format!("{revision}:{folder}") };
            // Any name as long as an id is taken for one.
            name.extend((!folder.is_empty() && matches!(name.len(), 40 | 64)).then_some('/'));
            reads.push(async move { (read_page(forge, repo, &name, recursive, 1).await, recursive) });
        }
        let pages = join_all(reads).await.into_iter();
        let filed =
            pages.filter_map(|(page, recursive)| page.ok().map(|page| ((page.sha.clone(), recursive), page)));
        Self { forge, repo, first_pages: filed.collect() }
    }

    /// Reads ahead for [`Self::entries_towards`].
    pub async fn read_towards(forge: Reader<'a>, repo: &'a Repo, revision: &str, paths: &[&str]) -> Self {
        let folders = folders_towards(paths).into_iter().map(|folder| (folder, false)).collect();
        Self::read_ahead(forge, repo, revision, folders).await
    }

    /// Hands a tree's entries to `visit`, and says whether that was all of them or only the first [`MAX_ENTRIES`].
    pub async fn walk(&self, id: &str, recursive: bool, mut visit: impl FnMut(TreeEntry)) -> Result<bool> {
        let page = |number: usize| read_page(self.forge, self.repo, id, recursive, number);
        let TreePage { tree: first, total_count, .. } =
            match self.first_pages.get(&(id.to_owned(), recursive)) {
                Some(first) => first.clone(),
                None => page(1).await?,
            };
        let numbers: Vec<_> = (2..=total_count.min(MAX_ENTRIES).div_ceil(first.len().max(1))).collect();
        let mut seen = first.into_iter().map(&mut visit).count();
        for numbers in numbers.chunks(PAGES_AT_ONCE) {
            let pages = try_join_all(numbers.iter().copied().map(&page)).await?;
            seen += pages.into_iter().flat_map(|page| page.tree).map(&mut visit).count();
        }
        Ok(seen >= total_count)
    }

    /// Every entry, by its whole path, of the folders that lead to `paths`. Those of one depth are read together.
    pub async fn entries_towards(&self, commit: &str, paths: &[&str]) -> Result<HashMap<String, TreeEntry>> {
        let (wanted, mut known) = (folders_towards(paths), HashMap::new());
        let mut folders = vec![(String::new(), commit.to_owned())];
        while !folders.is_empty() {
            let listed = try_join_all(folders.iter().map(async |(prefix, tree)| {
                let mut entries = Vec::new();
                let keep = |entry: TreeEntry| entries.push((format!("{prefix}{}", entry.path), entry));
                require_whole(self.walk(tree, false, keep).await?).map(|()| entries)
            }))
            .await?;
            folders.clear();
            for (path, entry) in listed.into_iter().flatten() {
                if entry.kind() == Kind::Dir && wanted.contains(&*path) && !known.contains_key(&path) {
                    folders.push((format!("{path}/"), entry.sha.clone()));
                }
                known.insert(path, entry);
            }
        }
        Ok(known)
    }
}

async fn read_page(
    forge: Reader<'_>,
    repo: &Repo,
    tree: &str,
    recursive: bool,
    number: usize,
) -> Result<TreePage> {
    let route = repo.at("git/trees").segment(tree).query("recursive", recursive);
    forge.get(route.query("page", number).query("per_page", ENTRIES_PER_PAGE)).await
}

/// The folders that hold `path`, outermost first, without the root.
pub fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').filter_map(|(at, _)| path.get(..at))
}

/// The folders that hold any of `paths`, with the root.
pub fn folders_towards<'a>(paths: &[&'a str]) -> BTreeSet<&'a str> {
    paths.iter().flat_map(|path| folders_above(path)).chain([""]).collect()
}

pub fn require_whole(whole: bool) -> Result<()> {
    Reason::ResponseTooLarge
        .unless(whole, || format!("That is over {MAX_ENTRIES} entries. Choose a deeper path, or depth 1."))
}
