use secrecy::ExposeSecret;
use serde_json::json;
use vbcdx_forgejo::adapters::credentials::grammar::parse;
use vbcdx_forgejo::ports::credentials::Auth;

use super::SECRET;

/// A file's first bytes, its line ending and the password's key, as editors and people write them.
const HABITS: [(&str, &str, &str); 3] = [
    ("", "\n", "VBCDX_AGENTS_PASSWORD="),
    ("\u{FEFF}", "\r\n", "export vbcdx_agents_password = "),
    ("", " \n\n# a='b\n", "\tVBCDX_AGENTS_PASSWORD=\t"),
];

/// Each way in which the grammar lets this value be written.
fn spellings(value: &str) -> Vec<String> {
    let mut spellings = vec![json!(value).to_string()];
    spellings.extend((!value.contains('\'')).then(|| format!("'{value}'")));
    spellings.extend((value.trim() == value && !value.starts_with(['"', '\''])).then(|| value.to_owned()));
    spellings
}

/// What no file can hold is taken out first.
pub fn password_reads_back(text: &str) {
    let meant = text.replace(['\0', '\n', '\r', '\u{FFFD}'], "");
    if meant.trim().is_empty() {
        return;
    }
    for written in spellings(&meant) {
        for (mark, ending, key) in HABITS {
            let file = format!("{mark}VBCDX_AGENTS_USER=alice{ending}{key}{written}{ending}");
            let Auth::Basic { user, password } = parse(file.as_bytes()).unwrap().first else {
                panic!("no password")
            };
            assert_eq!((user.as_str(), password.expose_secret()), ("alice", meant.as_str()));
        }
    }
}

pub fn can_be_sent_or_is_refused_unrepeated(file: &[u8]) {
    match parse(file) {
        Ok(found) => found.fallback.iter().chain([&found.first]).for_each(|auth| {
            http::HeaderValue::try_from(auth.header_value().unwrap().expose_secret()).unwrap();
        }),
        Err(error) => assert!(!error.message.to_lowercase().contains(SECRET), "{error}"),
    }
}
