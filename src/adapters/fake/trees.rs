//! Whole trees, as listings and as archives.

use std::io;

use flate2::Compression;
use flate2::write::GzEncoder;
use tar::{EntryType, Header};

use super::git::{Blob, Commit, Mode, Tree, tree_id, under};
use super::prelude::*;
use super::protection::path_matches;

pub const TREE_PAGE_SIZE: usize = 1000;

pub const ROUTES: &[Route] = &[
    Route::new("GET ~/git/trees/:ref", Scope::Repository, Need::Anyone, list),
    Route::new("GET ~/archive/*name", Scope::Repository, Need::Anyone, archive),
];

/// What a directory holds, in git's order. A subdirectory has no blob, and comes before its files.
pub fn entries<'a>(tree: &'a Tree, directory: &str, recursive: bool) -> Vec<(&'a str, Option<&'a Blob>)> {
    let mut seen = std::collections::HashSet::new();
    let mut entries = Vec::new();
    for (path, blob) in under(tree, directory) {
        let parents = path.match_indices('/').filter_map(|(at, _)| path.get(..at));
        entries.extend(parents.filter(|parent| seen.insert(*parent)).map(|parent| (parent, None)));
        entries.push((path, Some(blob)));
    }
    entries.retain(|(path, _)| recursive || !path.contains('/'));
    entries
}

/// The tree and directory that a ref, `ref:directory` or a tree id names, and the id to report.
fn find_tree<'a>(state: &'a State, call: &'a Call) -> Option<(&'a Tree, &'a str, String)> {
    let name = call.param("ref");
    // A name as long as an id is not looked up.
    if name.len() == 40 && !name.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return None;
    }
    if let Some((name, directory)) = name.split_once(':') {
        let (tree, directory) =
            (&state.commit_at(call.repo, Some(name)).ok()?.tree, directory.trim_end_matches('/'));
        return under(tree, directory).next().map(|_| (tree, directory, tree_id(tree, directory)));
    }
    if let Ok(commit) = state.commit_at(call.repo, Some(name)) {
        return Some((&commit.tree, "", commit.sha.clone()));
    }
    state.git(call.repo).ok()?.commits.values().find_map(|commit| {
        let nested = entries(&commit.tree, "", true).into_iter().filter(|(_, blob)| blob.is_none());
        let mut directories = nested.map(|(path, _)| path).chain([""]);
        Some((&commit.tree, directories.find(|path| tree_id(&commit.tree, path) == name)?, name.to_owned()))
    })
}

fn list(state: &mut State, call: &Call) -> Outcome {
    let unknown = || Reply::error(400, format!("sha not found [{}]", call.param("ref")));
    let (tree, directory, sha) = find_tree(state, call).ok_or_else(unknown)?;
    let all = entries(tree, directory, call.flag("recursive") == Some(true));
    let size = call.count("per_page").unwrap_or(TREE_PAGE_SIZE).min(TREE_PAGE_SIZE);
    let (page, api) = (call.count("page").unwrap_or(1), state.api_url(call.repo));
    let view = |(path, blob): &(&str, Option<&Blob>)| {
        let (kind, mode, size, sha) = match blob {
            None => {
                ("tree", "040000", 0, tree_id(tree, format!("{directory}/{path}").trim_start_matches('/')))
            }
            Some(blob) if blob.mode == Mode::Submodule => {
                ("commit", blob.mode.octal(), 0, blob.sha.to_string())
            }
            Some(blob) => ("blob", blob.mode.octal(), blob.content.len(), blob.sha.to_string()),
        };
        json!({"path": path, "mode": mode, "type": kind, "size": size, "sha": sha, "url": format!("{api}/git/{kind}s/{sha}")})
    };
    let rows = all.chunks(size).nth(page - 1).map(|rows| rows.iter().map(view).collect::<Value>());
    // `truncated` stays true on the last page of several.
    Ok(Reply::ok(json!({
        "sha": sha, "url": format!("{api}/git/trees/{sha}"), "truncated": rows.is_some() && all.len() > size,
        "tree": rows, "page": page, "total_count": all.len(),
    })))
}

fn archive(state: &mut State, call: &Call) -> Outcome {
    let name = call.param("name");
    let reference =
        name.strip_suffix(".tar.gz").ok_or_else(|| Reply::error(400, format!("unknown format: {name}")))?;
    let commit = state.commit_at(call.repo, Some(reference))?;
    let root = state.repos.get(call.repo)?.name.to_lowercase();
    let bytes = tar_gz(&root, commit).map_err(|error| Reply::error(500, error.to_string()))?;
    Ok(Reply::ranged(call, "application/octet-stream", bytes.into()))
}

fn tar_gz(root: &str, commit: &Commit) -> io::Result<Vec<u8>> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    let header = |kind, size: usize| {
        let mut header = Header::new_ustar();
        header.set_entry_type(kind);
        header.set_size(size as u64);
        header.set_mode(if kind == EntryType::Regular { 0o664 } else { 0o775 });
        header.set_mtime(commit.time.as_second().unsigned_abs());
        header
    };
    let comment = format!("52 comment={}\n", commit.sha);
    archive.append_data(
        &mut header(EntryType::XGlobalHeader, comment.len()),
        "pax_global_header",
        comment.as_bytes(),
    )?;
    let patterns = export_ignored(&commit.tree);
    let mut left_out: Vec<String> = Vec::new();
    for (path, blob) in [("", None)].into_iter().chain(entries(&commit.tree, "", true)) {
        let ignored = patterns.iter().any(|pattern| path_matches(pattern, path));
        if ignored || left_out.iter().any(|directory| path.starts_with(directory)) {
            left_out.push(format!("{path}/"));
            continue;
        }
        let name = format!("{root}/{path}");
        match blob.map(|blob| (blob.mode, &*blob.content)) {
            Some((Mode::File, content)) => {
                archive.append_data(&mut header(EntryType::Regular, content.len()), name, content)
            }
            Some((Mode::Symlink, target)) => archive.append_link(
                &mut header(EntryType::Symlink, 0),
                name,
                &*String::from_utf8_lossy(target),
            ),
            _ => archive.append_data(&mut header(EntryType::Directory, 0), name, io::empty()),
        }?;
    }
    archive.into_inner()?.finish()
}

/// The `export-ignore` patterns of every `.gitattributes`, as globs from the root.
fn export_ignored(tree: &Tree) -> Vec<String> {
    let mut patterns = Vec::new();
    for (path, blob) in tree {
        let Some(directory) = path.strip_suffix(".gitattributes") else { continue };
        for line in blob.text().unwrap_or_default().lines().filter(|line| !line.starts_with('#')) {
            let mut words = line.split_whitespace();
            let pattern = words.next().unwrap_or_default().trim_end_matches('/');
            if words.any(|attribute| attribute == "export-ignore") {
                let depth = if pattern.contains('/') { "" } else { "**/" };
                patterns.push(format!("{directory}{depth}{}", pattern.trim_start_matches('/')));
            }
        }
    }
    patterns
}
