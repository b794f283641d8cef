//! Tells the tests what they can use, and the linker how to lay out a release.

use std::env;

use std::os::unix::fs::MetadataExt;

fn main() {
    name_what_tests_can_use();
    lay_out_the_code();
}

/// So that a test which cannot run shows as ignored.
fn name_what_tests_can_use() {
    for (variable, cfg) in
        [("FORGE_BIN", "real_forge"), ("FORGEJO_SWAGGER", "swagger"), ("POSTGRES_URL", "postgres")]
    {
        println!("cargo::rerun-if-env-changed={variable}");
        println!("cargo::rustc-check-cfg=cfg({cfg})");
        if env::var_os(variable).is_some_and(|value| !value.is_empty()) {
            println!("cargo::rustc-cfg={cfg}");
        }
    }
    // Whoever builds owns the folder that cargo made for this script.
    let folder = std::env::var_os("OUT_DIR").and_then(|folder| std::fs::metadata(folder).ok());
    println!("cargo::rustc-check-cfg=cfg(as_root)");
    if folder.is_some_and(|folder| folder.uid() == 0) {
        println!("cargo::rustc-cfg=as_root");
    }
}

/// Linux maps code 64 KiB at a time, so scattered functions cost far more memory than their size.
fn lay_out_the_code() {
    const SCRIPT: &str = "packaging/layout.ld";
    let setting = |name| env::var(name).unwrap_or_default();
    // Rust's own linkers read the script. One that the user chose, such as mold or gold, may not.
    let is_usual_linker =
        setting("RUSTC_LINKER").is_empty() && !setting("CARGO_ENCODED_RUSTFLAGS").contains("link");
    if setting("PROFILE") == "release" && setting("CARGO_CFG_TARGET_OS") == "linux" && is_usual_linker {
        println!("cargo::rerun-if-changed={SCRIPT}");
        println!("cargo::rustc-link-arg-bins=-T{}/{SCRIPT}", setting("CARGO_MANIFEST_DIR"));
    }
}
