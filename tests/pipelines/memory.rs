//! Frames are worked on where they lie.

use std::io::Write;

use gst_allocators::DmaBufAllocator;
use gst_allocators::prelude::*;

use crate::support::*;

fn address(buffer: &gst::Buffer) -> usize {
    buffer.map_readable().unwrap().as_ptr() as usize
}

#[test]
fn a_writable_buffer_is_changed_in_place_and_a_shared_one_is_left_alone() {
    let (world, render) = world_and_render();
    let shared = Clip::in_format(&[exposed(&world)], Format::Nv12);
    let before = shared.bytes(0);
    let rig = Rig::around("smilestyle", &["sink", "render"]);
    rig.start();
    rig.push("render", &Clip::still(&render));
    rig.end("render");
    rig.push("sink", &shared);
    let copied = rig.pull();
    assert!(shared.bytes(0) == before && copied.bytes(0) != before);

    let own = shared.buffers[0].copy_deep().unwrap();
    let place = address(&own);
    rig.source("sink").push_buffer(own).unwrap();
    let out = rig.pull();
    assert!(address(&out.buffers[0]) == place && out.bytes(0) != before);
}

#[test]
fn copies_of_shared_buffers_are_recycled() {
    let shared = Clip::new(&[world_and_render().0]);
    let rig = Rig::around("nonnegsynth", &["sink"]);
    rig.start();
    let mut places = std::collections::HashSet::new();
    // These would take the place of a copy that had been freed.
    let mut others = Vec::new();
    for _ in 0..12 {
        rig.push("sink", &shared);
        places.insert(address(&rig.pull().buffers[0]));
        others.push(shared.buffers[0].copy_deep());
    }
    below!(places.len(), 4);
}

#[test]
fn a_released_pad_is_freed() {
    init();
    let element = gst::ElementFactory::make("smilestyle").build().unwrap();
    let pad = element.request_pad_simple("render").unwrap();
    element.release_request_pad(&pad);
    assert_eq!(pad.ref_count(), 1);
}

#[test]
fn mappable_dmabuf_memory_gives_the_same_result() {
    let (world, render) = world_and_render();
    let (camera, render) =
        (Clip::in_format(&[exposed(&world)], Format::Nv12), Clip::still(&render));
    let in_dmabuf = |clip: &Clip| {
        let (mut file, mut clip) = (tempfile::tempfile().unwrap(), clip.clone());
        file.write_all(&clip.bytes(0)).unwrap();
        // SAFETY: the file has that size, and the memory is its only owner.
        let memory =
            unsafe { DmaBufAllocator::new().alloc_dmabuf(file, clip.info.size()) }.unwrap();
        clip.buffers[0].make_mut().replace_all_memory(memory);
        clip
    };
    let out = play("smilestyle", &[("sink", &in_dmabuf(&camera)), ("render", &in_dmabuf(&render))]);
    assert!(out.bytes(0) == play("smilestyle", &[("sink", &camera), ("render", &render)]).bytes(0));
}

#[test]
fn a_small_pool_on_each_input_does_not_run_dry() {
    let clip = Clip::new(&[world_and_render().1]);
    let rig = Rig::around("smilestyle", &["sink", "render"]);
    rig.start();
    let pools = ["sink", "render"].map(|pad| {
        let (pool, caps) = (gst::BufferPool::new(), clip.info.to_caps().unwrap());
        let mut config = pool.config();
        config.set_params(Some(&caps), clip.info.size() as u32, 2, 2);
        pool.set_config(config).and_then(|()| pool.set_active(true)).unwrap();
        rig.source(pad).set_caps(Some(&caps));
        (pad, pool)
    });
    for index in 0..20 {
        for (pad, pool) in &pools {
            let mut buffer = pool.acquire_buffer(None).unwrap();
            buffer.make_mut().copy_from_slice(0, &clip.bytes(0)).unwrap();
            buffer.make_mut().set_pts(index * FRAME);
            buffer.make_mut().set_duration(FRAME);
            rig.source(pad).push_buffer(buffer).unwrap();
        }
        assert_eq!(rig.pull().buffers[0].pts(), Some(index * FRAME));
    }
}
