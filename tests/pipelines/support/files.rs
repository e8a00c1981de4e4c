//! Media files in a temporary folder, and other programs that work on them.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Clip, Image, Rig, in_project, in_release};

pub struct Folder(tempfile::TempDir);

impl Folder {
    /// With a link to the plugin that `make` has built, and to nothing else.
    pub fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        let plugin = in_release("libgstarsynth.so");
        std::fs::create_dir(folder.path("plugin")).unwrap();
        std::os::unix::fs::symlink(plugin, folder.path("plugin/libgstarsynth.so")).unwrap();
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// A command that runs here, and finds the plugin.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(self.0.path()).env("GST_PLUGIN_PATH", self.path("plugin"));
        command
    }

    pub fn ffmpeg(&self, arguments: &str) {
        run(self.command("ffmpeg").args(["-v", "error", "-y"]).args(arguments.split_whitespace()));
    }

    /// Encodes an RGBA clip with FFmpeg's output `options`.
    pub fn write(&self, name: &str, clip: &Clip, options: &str) {
        let bytes: Vec<_> = (0..clip.buffers.len()).flat_map(|index| clip.bytes(index)).collect();
        std::fs::write(self.path("raw"), bytes).unwrap();
        let size = format!("{}x{}", clip.info.width(), clip.info.height());
        let encoded = format!("encoded.{}", name.rsplit('.').next().unwrap());
        self.ffmpeg(&format!("-f rawvideo -pix_fmt rgba -s {size} -i raw {options} {encoded}"));
        std::fs::rename(self.path(&encoded), self.path(name)).unwrap();
    }

    pub fn read(&self, name: &str) -> Clip {
        let rig = Rig::launch("filesrc name=file ! decodebin ! video/x-raw");
        rig.set("file", "location", self.path(name));
        rig.finish().unwrap()
    }
}

impl Image {
    pub fn photo(name: &str, size: (usize, usize)) -> Self {
        Self::open(&in_project(&format!("samples/{name}.jpg")), size)
    }

    pub fn open(path: &Path, (width, height): (usize, usize)) -> Self {
        let rig = Rig::launch(&format!(
            "filesrc name=file ! decodebin ! videoconvert ! videoscale add-borders=false \
             ! video/x-raw,format=RGBA,width={width},height={height}"
        ));
        rig.set("file", "location", path);
        rig.finish().unwrap().image(0)
    }
}

/// Returns all that it printed.
pub fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{command:?}\n{text}");
    text
}
