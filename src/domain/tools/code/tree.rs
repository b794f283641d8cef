//! Listing a folder, and finding files by name.

use std::num::NonZeroUsize;

use globset::{GlobBuilder, GlobSet};

use super::entries::{Kind, TreeEntry, Trees, folders_towards, require_whole};
use super::history::{name_or_default, resolve};
use crate::domain::tools::lookup::unknown;
use crate::domain::tools::prelude::*;

const DEFAULT_ROWS: usize = 200;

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
    fn path(&self) -> &str {
        self.path.as_deref().unwrap_or_default()
    }

    /// The folder's tree, and what its entries' paths begin with.
    async fn folder(&self, trees: &Trees<'_>, commit: String) -> Result<(String, String)> {
        let path = self.path();
        if path.is_empty() {
            return Ok((commit, String::new()));
        }
        let known = trees.entries_towards(&commit, &[path]).await?;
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
        self.repo.at("git/trees").segment(name_or_default(&self.revision))
    }

    async fn run(&self, forge: Reader<'_>) -> Result<Window<TreeRow>> {
        let depth = self.depth.map_or(if self.glob.is_some() { usize::MAX } else { 1 }, usize::from);
        let above = folders_towards(&[self.path()]).into_iter().filter(|folder| *folder != self.path());
        let folders = above.map(|folder| (folder, false)).chain([(self.path(), depth > 1)]).collect();
        let (commit, trees) = futures_util::join!(
            resolve(forge, &self.repo, self.revision.as_deref()),
            Trees::read_ahead(forge, &self.repo, name_or_default(&self.revision), folders),
        );
        let (tree, prefix) = self.folder(&trees, commit?).await?;
        let mut rows = Vec::new();
        let keep = |entry: TreeEntry| {
            let (path, kind) = (format!("{prefix}{}", entry.path), entry.kind());
            let glob = self.glob.as_ref();
            if entry.path.split('/').count() <= depth && (passes(glob, &path) || passes(glob, &entry.path)) {
                rows.push(TreeRow { path, kind, size: entry.size.filter(|_| kind == Kind::File) });
            }
        };
        require_whole(trees.walk(&tree, depth > 1, keep).await?)?;
        Ok(Windowing::new(self.offset.unwrap_or(0), self.limit.map_or(DEFAULT_ROWS, usize::from)).slice(rows))
    }
}
