//! What a commit holds: its files and folders.

use std::collections::{BTreeSet, HashMap};
use std::num::NonZeroUsize;

use globset::{GlobBuilder, GlobSet};

use super::history::resolve;
use crate::domain::forgejo::diff::is_within;
use crate::domain::tools::lookup::unknown;
use crate::domain::tools::prelude::*;

const ENTRIES_PER_PAGE: usize = 1000;
const PAGES_AT_ONCE: usize = 4;
pub const MAX_ENTRIES: usize = 50_000;
const DEFAULT_ROWS: usize = 200;

#[derive(Deserialize)]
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

/// Hands a tree's entries to `visit`, and says whether that was all of them or only the first [`MAX_ENTRIES`].
pub async fn walk(
    forge: Reader<'_>,
    repo: &Repo,
    tree: &str,
    recursive: bool,
    mut visit: impl FnMut(TreeEntry),
) -> Result<bool> {
    // `truncated` is true on every page of a long tree, the last included, so only the total tells the end.
    #[derive(Deserialize)]
    struct TreePage {
        #[serde(default, deserialize_with = "present_items")]
        tree: Vec<TreeEntry>,
        total_count: usize,
    }
    let route = repo.at("git/trees").segment(tree).query("recursive", recursive);
    let page = |number: usize| {
        forge.get::<TreePage>(route.clone().query("page", number).query("per_page", ENTRIES_PER_PAGE))
    };
    let TreePage { tree: first, total_count } = page(1).await?;
    let numbers: Vec<_> = (2..=total_count.min(MAX_ENTRIES).div_ceil(first.len().max(1))).collect();
    let mut seen = first.into_iter().map(&mut visit).count();
    for numbers in numbers.chunks(PAGES_AT_ONCE) {
        let pages = try_join_all(numbers.iter().copied().map(&page)).await?;
        seen += pages.into_iter().flat_map(|page| page.tree).map(&mut visit).count();
    }
    Ok(seen >= total_count)
}

/// Every entry, by its whole path, of the folders that lead to `paths`. Those of one depth are read together.
pub async fn entries_towards(
    forge: Reader<'_>,
    repo: &Repo,
    commit: &str,
    paths: &[&str],
) -> Result<HashMap<String, TreeEntry>> {
    let mut known = HashMap::new();
    let mut folders = BTreeSet::from([(String::new(), commit.to_owned())]);
    while !folders.is_empty() {
        let listed = try_join_all(folders.iter().map(async |(prefix, tree)| {
            let mut entries = Vec::new();
            let keep = |entry: TreeEntry| entries.push((format!("{prefix}{}", entry.path), entry));
            require_whole(walk(forge, repo, tree, false, keep).await?).map(|()| entries)
        }))
        .await?;
        folders.clear();
        for (path, entry) in listed.into_iter().flatten() {
            if entry.kind() == Kind::Dir && paths.iter().any(|wanted| is_inside(wanted, &path)) {
                folders.insert((format!("{path}/"), entry.sha.clone()));
            }
            known.insert(path, entry);
        }
    }
    Ok(known)
}

pub fn is_inside(path: &str, folder: &str) -> bool {
    path != folder && is_within(path, folder)
}

fn require_whole(whole: bool) -> Result<()> {
    Reason::ResponseTooLarge
        .unless(whole, || format!("That is over {MAX_ENTRIES} entries. Choose a deeper path, or depth 1."))
}

/// A pattern as in `.gitignore`: with no slash it matches at any depth, and a folder brings what it holds.
#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct PathGlob(#[schemars(with = "String")] GlobSet);

impl TryFrom<String> for PathGlob {
    type Error = &'static str;

    fn try_from(pattern: String) -> Result<Self, &'static str> {
        let pattern = pattern.trim().trim_end_matches('/');
        let anywhere = if pattern.contains('/') { "" } else { "**/" };
        let pattern = pattern.trim_start_matches("./").trim_start_matches('/');
        let globs = ["", "/**"].map(|inside| {
            GlobBuilder::new(&format!("{anywhere}{pattern}{inside}")).literal_separator(true).build()
        });
        let set = globs.into_iter().collect::<Result<Vec<_>, _>>().and_then(GlobSet::new);
        set.map(Self).or(Err("must be a pattern such as *.rs or src/**/*.{c,h}"))
    }
}

pub fn passes(glob: Option<&PathGlob>, path: &str) -> bool {
    glob.is_none_or(|glob| glob.0.is_match(path))
}

/// List the files and folders at a path, or find files by name with glob.
#[derive(Deserialize, JsonSchema)]
pub struct ListTree {
    #[serde(flatten)]
    repo: Repo,
    /// Branch, tag or commit; default branch if absent
    #[serde(rename = "ref")]
    revision: Option<RefName>,
    /// A folder; default the root
    path: Option<Folder>,
    /// Levels to list; default 1, or all with glob
    depth: Option<NonZeroUsize>,
    /// Such as *.rs or src/**/test_*
    glob: Option<PathGlob>,
    /// Rows to skip
    offset: Option<usize>,
    /// 1-1000, default 200
    #[schemars(range(max = 1000))]
    limit: Option<NonZeroUsize>,
}

text_argument!(
    /// Empty for the root, however that was written.
    Folder,
    |path| match path.trim_matches('/') {
        "" | "." => Ok(String::new()),
        _ => FilePath::try_from(path).map(|path| path.to_string()),
    }
);

#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct TreeRow {
    path: String,
    #[serde(rename = "type")]
    kind: Kind,
    size: Option<u64>,
}

impl ListTree {
    /// The folder's tree, and what its entries' paths begin with.
    async fn folder(&self, forge: Reader<'_>) -> Result<(String, String)> {
        let commit = resolve(forge, &self.repo, self.revision.as_deref()).await?;
        let Some(path) = self.path.as_deref().filter(|path| !path.is_empty()) else {
            return Ok((commit, String::new()));
        };
        let known = entries_towards(forge, &self.repo, &commit, &[path]).await?;
        match known.get(path) {
            Some(entry) if entry.kind() == Kind::Dir => Ok((entry.sha.clone(), format!("{path}/"))),
            Some(entry) => Err(invalid("path", &format!("names a {}, not a folder", entry.kind()))),
            None => Err(unknown("folder", path, known.keys().map(String::as_str))),
        }
    }
}

impl ReadTool for ListTree {
    const SPEC: Spec = Spec::new("list_tree", Toolset::Code, &[READ_REPOSITORY]);
    type Output = Window<TreeRow>;

    fn route(&self) -> Route {
        self.repo.at("git/trees").segment(self.revision.as_deref().unwrap_or("HEAD"))
    }

    async fn run(&self, forge: Reader<'_>) -> Result<Window<TreeRow>> {
        let (tree, prefix) = self.folder(forge).await?;
        let depth = self.depth.map_or(if self.glob.is_some() { usize::MAX } else { 1 }, usize::from);
        let mut rows = Vec::new();
        let keep = |entry: TreeEntry| {
            let (path, kind) = (format!("{prefix}{}", entry.path), entry.kind());
            let glob = self.glob.as_ref();
            if entry.path.split('/').count() <= depth && (passes(glob, &path) || passes(glob, &entry.path)) {
                rows.push(TreeRow { path, kind, size: entry.size.filter(|_| kind == Kind::File) });
            }
        };
        require_whole(walk(forge, &self.repo, &tree, depth > 1, keep).await?)?;
        Ok(Windowing::new(self.offset.unwrap_or(0), self.limit.map_or(DEFAULT_ROWS, usize::from)).slice(rows))
    }
}
