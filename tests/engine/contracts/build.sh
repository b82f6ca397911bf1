#!/usr/bin/env bash
# Needs Rust's wasm32-unknown-unknown target, and Binaryen's wasm-opt.
set -euo pipefail
cd "$(dirname "$0")"
cargo build --release --examples --target wasm32-unknown-unknown
for example in $(sed -n '/^\[\[example]]/,/^path/s/^name = "\(.*\)"/\1/p' Cargo.toml); do
  name="$example.wasm"
  wasm-opt -Oz --enable-bulk-memory --enable-sign-ext --enable-mutable-globals \
    --disable-reference-types --disable-multivalue --skip-pass=merge-similar-functions \
    "${CARGO_TARGET_DIR:-target}/wasm32-unknown-unknown/release/examples/$name" -o "$name"
done
