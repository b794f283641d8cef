# NOT YET RUN on a Forgejo runner. The two scripts that it calls have been run by hand.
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
      - run: packaging/build-archive
      - name: Pack the plugin
        run: |
          plugin=$(basename "$(packaging/build-plugin)")
          cd target/dist && shasum -a 256 "$plugin" >"$plugin.sha256"
      - uses: actions/upload-artifact@v3
        with:
          name: release
          path: target/dist/*
