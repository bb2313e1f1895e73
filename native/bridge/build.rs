//! Writes `firesteel.h`, the header of the C ABI, into the target directory.

use std::path::Path;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    const SOURCE: &str = "src/c_abi.rs";
    println!("cargo::rerun-if-changed={SOURCE}");
    let out_dir = std::env::var("OUT_DIR")?;
    // OUT_DIR is <profile>/build/<package>/out, and the library lands in <profile>.
    let beside_library = Path::new(&out_dir).ancestors().nth(3).ok_or("OUT_DIR is not inside a target directory")?;
    let builder = cbindgen::Builder::new().with_language(cbindgen::Language::C).with_include_guard("FIRESTEEL_H");
    builder.with_src(SOURCE).generate()?.write_to_file(beside_library.join("firesteel.h"));
    Ok(())
}
