//! The memory and the threads that the elements use, each measured in a process of its own.

use std::io::Read;
use std::process::{Output, Stdio};

use crate::support::*;

fn capped(folder: &Folder, megabytes: u64, pipeline: &str) -> Output {
    let mut command = folder.command("prlimit");
    command.arg(format!("--data={}", megabytes << 20)).args(["gst-launch-1.0", "-q"]);
    command.args(pipeline.split_whitespace()).output().unwrap()
}

#[test]
fn a_huge_frame_or_model_is_refused_before_it_takes_any_memory() {
    let folder = Folder::new();
    std::fs::File::create(folder.path("huge")).unwrap().set_len(1 << 33).unwrap();
    for (pipeline, cause) in [
        ("video/x-raw,width=20000,height=20000 ! smilestyle", "limit of 8192x8192"),
        ("video/x-raw,width=20000,height=20000 ! nonnegsynth", "limit of 8192x8192"),
        ("smilestyle method=wct model-location=huge", "limit of 64 MiB"),
    ] {
        let done =
            capped(&folder, 200, &format!("videotestsrc num-buffers=1 ! {pipeline} ! fakesink"));
        assert!(String::from_utf8_lossy(&done.stderr).contains(cause), "{done:?}");
    }
}

#[test]
fn frames_at_the_limit_cost_little_more_than_their_own_bytes() {
    let pipeline = "videotestsrc num-buffers=3 pattern=blue ! video/x-raw,format=NV12,width=8192,height=8192 \
        ! smilestyle name=e n-threads=2 render::width=256 render::height=256 ! n.sink videotestsrc ! e.render \
        videotestsrc ! n.proposal nonnegsynth name=n n-threads=2 ! fakesink";
    let done = capped(&Folder::new(), 700, pipeline);
    assert!(done.status.success(), "{done:?}");
}

#[test]
fn running_out_of_memory_is_an_error_on_the_bus() {
    // The first has no room for the whole frame as floats, and the second none for a copy of it.
    for (format, branch) in [("NV12", ""), ("RGBA", "t. ! fakesink async=false")] {
        let pipeline = format!(
            "videotestsrc num-buffers=1 pattern=blue ! video/x-raw,format={format},width=8192,height=8192 ! tee name=t \
             ! smilestyle name=e n-threads=2 method=lct-mk ! fakesink videotestsrc ! e.style {branch}"
        );
        let done = capped(&Folder::new(), 750, &pipeline);
        assert!(String::from_utf8_lossy(&done.stderr).contains("out of memory while"), "{done:?}");
        assert!(done.status.code().is_some(), "{done:?}");
    }
}

#[test]
fn memory_is_flat_in_a_process_that_runs_nothing_else() {
    let mut command = std::process::Command::new(std::env::current_exe().unwrap());
    command.args(["--nocapture", "--test-threads=1", "stress::a_4k_stream", "stress::each_start"]);
    assert_eq!(run(command.env("ARSYNTH_ALONE", "1")).matches("peak memory").count(), 2);
}

#[test]
fn sixteen_elements_in_one_process_share_one_thread_pool() {
    let pair = |n| format!("! smilestyle name=s{n} ! nonnegsynth ");
    let style = |n| format!(" videotestsrc num-buffers=1 pattern=blue ! s{n}.style");
    let (elements, styles): (String, String) = (0..8).map(|n| (pair(n), style(n))).unzip();
    let pipeline = format!("-q videotestsrc {elements}! fdsink{styles}");
    let folder = Folder::new();
    let mut command = folder.command("gst-launch-1.0");
    let mut child = command.args(pipeline.split(' ')).stdout(Stdio::piped()).spawn().unwrap();

    // Once a frame is out, every element has worked on it. The full pipe then holds the process.
    let first_bytes = child.stdout.as_mut().unwrap().read_exact(&mut [0; 4096]);
    let threads = std::fs::read_dir(format!("/proc/{}/task", child.id())).unwrap().flatten();
    let names = threads.flat_map(|thread| std::fs::read_to_string(thread.path().join("comm")));
    let pools = names.filter(|name| name == "arsynth-0\n").count();
    child.kill().and_then(|()| child.wait()).unwrap();
    first_bytes.unwrap();
    assert_eq!(pools, 1);
}
