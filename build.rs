//! Tells the tests which outside things they can use, so that a test which cannot run shows as ignored.

fn main() {
    for (variable, cfg) in
        [("FORGE_BIN", "real_forge"), ("FORGEJO_SWAGGER", "swagger"), ("POSTGRES_URL", "postgres")]
    {
        println!("cargo::rerun-if-env-changed={variable}");
        println!("cargo::rustc-check-cfg=cfg({cfg})");
        if std::env::var_os(variable).is_some_and(|value| !value.is_empty()) {
            println!("cargo::rustc-cfg={cfg}");
        }
    }
}
