//! The files that tell installers and registries about the program.

use vbcdx_forgejo::app::declarations;
use vbcdx_forgejo::app::settings::Settings;

use crate::support::sources::{assert_generated, project_path};
use crate::support::*;

fn read(relative: &str) -> String {
    std::fs::read_to_string(project_path(relative)).unwrap()
}

#[test]
fn the_installers_declaration_is_current() {
    let declaration = declarations::installer();
    assert_generated("packaging/plugin/vbcdx.json", &format!("{declaration:#}\n"));
    let settings = declaration["env"].as_array().unwrap();
    let setting = |name: &str| settings.iter().find(|setting| setting["name"] == name).unwrap();
    assert!(fits(setting("VBCDX_FORGEJO_URL"), &json!({"kind": "config", "required": true, "modes": null})));
    assert!(fits(setting(&string(&declaration["http"]["port_env"])), &json!({"modes": ["http"]})));
}

#[test]
fn the_registry_entry_is_current() {
    assert_generated("server.json", &format!("{:#}\n", declarations::registry()));
}

#[test]
fn the_npm_package_is_the_one_that_the_registry_entry_names() {
    let package: Value = serde_json::from_str(&read("packaging/plugin/package.json")).unwrap();
    let entry = declarations::registry();
    let expected = json!({
        "name": entry["packages"][0]["identifier"],
        "version": env!("CARGO_PKG_VERSION"),
        "mcpName": entry["name"],
        "scripts": null,
    });
    assert!(fits(&package, &expected), "{package}");
}

#[test]
fn the_hosts_call_timeout_is_longer_than_any_deadline_that_can_be_set() {
    let patch = read("packaging/plugin/cordis.patch.yml");
    let host_timeout = patch.split("toolCallTimeoutMs: ").nth(1).unwrap().trim();
    let settings = Settings::read(|name| match name {
        "VBCDX_FORGEJO_URL" => Some("https://forge.example".into()),
        "VBCDX_FORGEJO_TIMEOUT_MS" => Some(host_timeout.into()),
        _ => None,
    });
    assert!(
        host_timeout.parse::<u64>().unwrap() > Settings::read(|_| None).engine.timeout.as_millis() as u64
    );
    assert!(settings.engine.problem.unwrap().contains("TIMEOUT_MS"));
}
