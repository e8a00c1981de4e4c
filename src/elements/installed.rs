//! Finds the models that are installed beside the library.

use std::path::{Path, PathBuf};

/// Looks under the prefix that the plugin is in, in the data folders, and in the source tree.
pub fn find_installed(name: &str) -> Option<PathBuf> {
    let library = gst::Registry::get().find_plugin("arsynth").and_then(|plugin| plugin.filename());
    let prefixes = library.iter().flat_map(|library| library.ancestors().skip(2).take(3));
    let data = prefixes
        .map(|prefix| prefix.join("share"))
        .chain([glib::user_data_dir()])
        .chain(glib::system_data_dirs());
    let folders = data.map(|data| data.join(env!("CARGO_PKG_NAME")));
    let folders = folders.chain([Path::new(env!("CARGO_MANIFEST_DIR")).join("models")]);
    folders.map(|folder| folder.join(name)).find(|path| path.is_file())
}
