//! Writes the built-in vocabulary as a flat list, which loads in a fraction of the time that
//! tiktoken-rs takes to build its tables. Without the command line there is nothing to do.

fn main() {
    println!("cargo::rerun-if-changed=src/bin/maskwright/build.rs");
    #[cfg(feature = "cli")]
    write_o200k();
}

/// Each token, special ones included, is its length in one byte and then its bytes.
#[cfg(feature = "cli")]
fn write_o200k() {
    let encoding = tiktoken_rs::o200k_harmony().expect("tiktoken-rs reads its own vocabulary");
    let mut list = Vec::new();
    for token in (0..).map_while(|id| encoding.decode_bytes(&[id]).ok()) {
        list.push(u8::try_from(token.len()).expect("no token is longer than 255 bytes"));
        list.extend(token);
    }
    let folder = std::env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR");
    std::fs::write(std::path::Path::new(&folder).join("o200k"), list).expect("OUT_DIR is writable");
}
