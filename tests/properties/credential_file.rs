use secrecy::ExposeSecret;
use vbcdx_forgejo::adapters::credentials::CredentialFile;
use vbcdx_forgejo::ports::credentials::{Auth, Credential, CredentialError};

use super::*;
use crate::support::host::{private_folder, write_private};
use crate::support::json;

fn read(content: impl AsRef<[u8]>) -> Result<Credential, CredentialError> {
    let folder = private_folder();
    CredentialFile::read(write_private(folder.path(), content).as_ref())
}

/// Each way in which the grammar lets this value be written.
fn spellings(value: &str) -> Vec<String> {
    let mut spellings = vec![json!(value).to_string()];
    spellings.extend((!value.contains('\'')).then(|| format!("'{value}'")));
    spellings.extend((value.trim() == value && !value.starts_with(['"', '\''])).then(|| value.to_owned()));
    spellings
}

#[test]
fn a_password_reads_back_however_the_file_is_written() {
    let password = awkward(6).prop_map(|text| text.replace(['\0', '\n', '\r', '\u{FFFD}'], ""));
    let habits = (
        select(&["", "\u{FEFF}"][..]),
        select(&["\n", "\r\n", " \n\n# a='b\n"][..]),
        select(
            &["VBCDX_AGENTS_PASSWORD=", "export vbcdx_agents_password = ", "\tVBCDX_AGENTS_PASSWORD=\t"][..],
        ),
    );
    let inputs = (password.prop_filter("not blank", |text| !text.trim().is_empty()), habits);
    check(128, inputs, |(meant, (mark, ending, key))| {
        for written in spellings(&meant) {
            let file = format!("{mark}VBCDX_AGENTS_USER=alice{ending}{key}{written}{ending}");
            let Auth::Basic { user, password } = read(file).unwrap().first else { panic!("no password") };
            assert_eq!((user.as_str(), password.expose_secret()), ("alice", meant.as_str()));
        }
    });
}

#[test]
fn any_file_gives_a_header_that_can_be_sent_or_an_error_without_its_content() {
    const PIECES: &[&str] = &[
        "\nVBCDX_AGENTS_TOKEN=",
        "\nVBCDX_AGENTS_PASSWORD=",
        "\nVBCDX_AGENTS_",
        "s3cret",
        "s3cret",
        "=",
        "\"",
        "'",
        "\\",
        "\\u00",
        " #",
        "export ",
        "\n",
        "\r",
        "\0",
    ];
    check(256, (text_of(PIECES, 8), vec(any::<u8>(), 0..3)), |(text, bytes)| {
        match read([b"VBCDX_AGENTS_USER=alice\nVBCDX_AGENTS_TOKEN=", text.as_bytes(), &bytes].concat()) {
            Ok(found) => drop(
                http::HeaderValue::try_from(found.first.header_value().unwrap().expose_secret()).unwrap(),
            ),
            Err(error) => assert!(!error.message.to_lowercase().contains("s3cret"), "{error}"),
        }
    });
}
