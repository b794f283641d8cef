# NOT YET RUN on a Forgejo runner. The three scripts that it calls have been run by hand.
name: release

on:
  push:
    tags: ["v*"]

jobs:
  archives:
    runs-on: docker
    container:
      image: rust:1.95-bookworm
    steps:
      # The actions below are Node programs, and npm packs the plugin.
      - run: apt-get update && apt-get install -y --no-install-recommends nodejs npm
      - uses: actions/checkout@v4
      - name: Check that the tag is the crate's version
        run: grep -qxF "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - run: cargo test --locked
      - run: rustup component add llvm-tools
      - name: Build the program, and pack it as an archive and as the plugin
        run: |
          program=$(packaging/build-profiled)
          packaging/build-archive "$program"
          plugin=$(basename "$(packaging/build-plugin "linux-$(node -p process.arch)=$program")")
          cd target/dist && shasum -a 256 "$plugin" >"$plugin.sha256"
      - uses: actions/upload-artifact@v3
        with:
          name: release
          path: target/dist/*
