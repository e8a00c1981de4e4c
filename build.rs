fn main() {
    gst_plugin_version_helper::info();

    // Set by torch-sys, with the `torch` feature.
    if let Ok(libtorch) = std::env::var("DEP_TCH_LIBTORCH_LIB") {
        println!("cargo:rustc-link-arg=-Wl,-rpath,{libtorch}");
        // No symbol of libtorch itself is used, yet it is what loads the CUDA back end.
        println!("cargo:rustc-link-arg=-Wl,--no-as-needed,-L{libtorch},-ltorch");
    }
}
