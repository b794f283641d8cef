//! `--env-file`. No file is read unless it is named, since a cloned repository could point the token at another host.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::{env, process};

use super::settings::{PREFIX, is_placeholder};
use crate::adapters::assignments::{self, Comments};

const MAX_BYTES: u64 = 1024 * 1024;
/// What the libraries read. Anything else, such as `PATH`, is another program's.
const OTHER_VARIABLES: [&str; 6] =
    ["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR"];
/// Holds the id of the process that has read its file, which may be a pipe that cannot be read twice.
const LOADED_BY: &str = "VBCDX_ENV_FILE_LOADED_BY";

/// Starts the program again in this process, with the file's variables added. Libraries read the
/// environment themselves, and no safe code can change it.
pub fn load(path: &Path) -> io::Result<()> {
    let this_process = process::id().to_string();
    if env::var(LOADED_BY).as_ref() == Ok(&this_process) {
        return Ok(());
    }
    let mut variables =
        read(path).map_err(|cause| io::Error::other(format!("--env-file {}: {cause}.", path.display())))?;
    let is_set = |name: &str| {
        env::var(name).is_ok_and(|value| !value.trim().is_empty() && !is_placeholder(value.trim()))
    };
    let is_proxy_set = |name: &str| name.ends_with("_PROXY") && is_set(&name.to_lowercase());
    variables.retain(|(name, value)| !(value.is_empty() || is_set(name) || is_proxy_set(name)));
    let mut again = process::Command::new(env::current_exe()?);
    Err(again.args(env::args_os().skip(1)).envs(variables).env(LOADED_BY, this_process).exec())
}

fn read(path: &Path) -> Result<Vec<(String, String)>, String> {
    let mut content = Vec::new();
    let size = File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut content));
    match size.map_err(|error| format!("it cannot be read ({})", error.kind()))? as u64 {
        0..=MAX_BYTES => parse(&content),
        _ => Err("it is larger than 1 MiB".into()),
    }
}

fn parse(content: &[u8]) -> Result<Vec<(String, String)>, String> {
    let mut variables = Vec::new();
    assignments::read(content, Comments::Trailing, |name, value| {
        if name.starts_with("VBCDX_AGENTS_") {
            return Err("a credential goes in a file of its own, named by VBCDX_FORGEJO_CREDENTIAL_FILE");
        }
        if name.starts_with(PREFIX) || name.starts_with("OTEL_") || OTHER_VARIABLES.contains(&name) {
            assignments::require_utf8(value)?;
            variables.push((name.to_owned(), value.to_owned()));
        }
        Ok(())
    })?;
    Ok(variables)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_setting_reads_the_same_however_it_is_typed() {
        for file in [
            "VBCDX_FORGEJO_URL=https://a.example/x#y",
            "\u{feff}# settings\r\n\r\nexport vbcdx_forgejo_url = https://a.example/x#y \r\n",
            "VBCDX_FORGEJO_URL=https://a.example/x#y\t# ours\nLD_PRELOAD=/other.so\n",
            "VBCDX_FORGEJO_URL='https://a.example/x#y' # it's ours",
            "  VBCDX_FORGEJO_URL=\"https://a.example/x#y\" # ours",
        ] {
            let expected = ("VBCDX_FORGEJO_URL".to_owned(), "https://a.example/x#y".to_owned());
            assert_eq!(parse(file.as_bytes()).unwrap(), [expected], "{file}");
        }
    }

    #[test]
    fn what_cannot_be_read_is_named_by_line_and_cause() {
        for (line, cause) in [
            (&b"VBCDX_FORGEJO_URL: s3cret"[..], "KEY=VALUE"),
            (b"VBCDX_AGENTS_TOKEN=s3cret", "CREDENTIAL_FILE"),
            (b"vbcdx_forgejo_writes=s3cret", "repeats the key of line 1"),
            (b"VBCDX_FORGEJO_CA_FILE=/s3cret/caf\xe9.pem", "UTF-8"),
        ] {
            let error = parse(&[b"VBCDX_FORGEJO_WRITES=off\n", line].concat()).unwrap_err();
            assert!(
                error.starts_with("line 2: ") && error.contains(cause) && !error.contains("s3cret"),
                "{error}"
            );
        }
    }
}
