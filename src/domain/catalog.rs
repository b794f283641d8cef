//! The one list of tools that MCP, the manifest, the command line and the reference all read.

use std::collections::BTreeSet;
use std::str::FromStr;
use std::sync::LazyLock;

use strum::VariantArray;

use super::tool::Entry;
use super::tools;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Toolset {
    Core,
    Protection,
    Boards,
    Ci,
    Git,
    Review,
    Code,
    Inbox,
    Releases,
    Planning,
}

impl Toolset {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// The toolsets that are on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Toolsets(BTreeSet<Toolset>);

impl Toolsets {
    pub fn all() -> Self {
        Self(Toolset::VARIANTS.iter().copied().collect())
    }

    /// For `serve`, whose callers share no folder with it. `list` is the setting that these were read from.
    pub fn without_git(mut self, list: &str) -> Result<Self, String> {
        if list.split(',').any(|name| name.trim().eq_ignore_ascii_case(Toolset::Git.name())) {
            return Err("must not name `git` in `serve`: those tools work on local folders".to_owned());
        }
        self.0.remove(&Toolset::Git);
        Ok(self)
    }

    pub fn contains(&self, toolset: Toolset) -> bool {
        self.0.contains(&toolset)
    }

    pub fn names(&self) -> Vec<&'static str> {
        self.0.iter().map(|toolset| toolset.name()).collect()
    }
}

impl Default for Toolsets {
    fn default() -> Self {
        Self([Toolset::Core].into())
    }
}

impl FromStr for Toolsets {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        let expected = || format!("must be `all` or a comma list of: {}", Self::all().names().join(", "));
        let mut chosen = BTreeSet::new();
        for name in list.split(',').map(str::trim).filter(|name| !name.is_empty()) {
            match Toolset::VARIANTS.iter().find(|toolset| toolset.name().eq_ignore_ascii_case(name)) {
                Some(toolset) => chosen.extend([*toolset]),
                None if name.eq_ignore_ascii_case("all") => chosen.extend(Toolset::VARIANTS),
                None => return Err(expected()),
            }
        }
        // `cicd_start` opens a watch, which only the tools of `ci` can read.
        if chosen.contains(&Toolset::Git) {
            chosen.insert(Toolset::Ci);
        }
        if chosen.is_empty() { Err(expected()) } else { Ok(Self(chosen)) }
    }
}

/// Every tool of every toolset, in the order that hosts list them.
pub fn entries() -> &'static [Entry] {
    static ENTRIES: LazyLock<Vec<Entry>> =
        LazyLock::new(|| tools::AREAS.iter().flat_map(|area| area()).collect());
    &ENTRIES
}

pub fn find(name: &str) -> Option<&'static Entry> {
    entries().iter().find(|entry| entry.spec.name == name)
}
