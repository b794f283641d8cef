use super::oracles::credential_file::*;
use super::*;

#[test]
fn a_password_reads_back_however_the_file_is_written() {
    check(128, awkward(6), |text| password_reads_back(&text));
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
        let start = b"VBCDX_AGENTS_USER=alice\nVBCDX_AGENTS_TOKEN=";
        can_be_sent_or_is_refused_unrepeated(&[start, text.as_bytes(), &bytes].concat());
    });
}
