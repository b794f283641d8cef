//! What a search of a large repository costs the built binary in memory.

use axum::Router;
use axum::extract::RawQuery;
use axum::routing::get;
use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;

use crate::support::host::{Host, binary, private_folder, write_private};
use crate::support::*;

const FILES: usize = 30_000;

fn path(at: usize) -> String {
    format!("crates/module-{:03}/src/generated/file-{at:05}.rs", at / 100)
}

/// Over 200 MB as sent. The last file is as large as a searched file may be, and ends with the one match.
fn archive() -> Bytes {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::none()));
    let line = "let thrust = burn(fuel, oxidiser);\n";
    let (small, large) = (line.repeat(190), line.repeat(239_000) + "fn ignite() {}\n");
    for at in 0..FILES {
        let (mut header, text) = (tar::Header::new_ustar(), if at + 1 == FILES { &large } else { &small });
        header.set_size(text.len() as u64);
        archive.append_data(&mut header, format!("rocket/{}", path(at)), text.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap().into()
}

async fn tree(RawQuery(query): RawQuery) -> String {
    let query = query.unwrap();
    let page: usize = query.split('&').find_map(|pair| pair.strip_prefix("page=")).unwrap().parse().unwrap();
    let entry = |at| json!({"path": path(at), "mode": "100644", "sha": "b".repeat(40)});
    json!({"sha": "a".repeat(40), "total_count": FILES, "tree": ((page - 1) * 1000..page * 1000).map(entry).collect::<Value>()})
        .to_string()
}

#[cfg(target_os = "linux")]
#[tokio::test]
#[ignore = "run by benches/run memory"]
async fn a_200_mb_archive_is_searched_in_under_48_mb() {
    let archive = archive();
    let size = archive.len();
    let forge = Router::new()
        .route("/git/commits/HEAD", get(async || json!({"sha": "a".repeat(40)}).to_string()))
        .route("/git/trees/{sha}", get(tree))
        .route("/archive/{name}", get(async move || archive));
    let url = loopback::serve(Router::new().nest("/api/v1/repos/acme/rocket", forge)).await;
    let folder = private_folder();
    let file = write_private(folder.path(), "VBCDX_AGENTS_USER=bob\nVBCDX_AGENTS_TOKEN=a-token-of-bobs\n");
    let mut host =
        Host::ready(binary(&["mcp"], [("URL", &*url), ("TOOLSETS", "code"), ("TIMEOUT_MS", "120000")])).await;

    let search = json!({"owner": "acme", "repo": "rocket", "query": "fn ignite", "credential_file": file});
    let found = host.call("search_code", search).await;
    found.has(json!({"complete": true, "files_searched": FILES, "matches": [{"line": 239_001}]}));
    let peak = host.peak_memory();
    println!("{size} bytes of archive; {peak} bytes of peak memory");
    assert!(size > 200_000_000 && peak < 48_000_000);
}
