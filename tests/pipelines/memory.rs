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
fn dmabuf_caps_link_and_stay_unless_the_buffer_must_be_copied() {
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
    let wanted = play("smilestyle", &[("sink", &camera), ("render", &render)]).bytes(0);
    for (has_drm_format, is_shared) in [(false, false), (true, false), (true, true)] {
        let (rig, mut held) = (Rig::around("smilestyle", &["sink", "render"]), Vec::new());
        rig.start();
        for (pad, clip, code) in [("render", &render, "AB24"), ("sink", &camera, "NV12")] {
            let mut caps = clip.info.to_caps().unwrap();
            caps.make_mut().set_features_simple(Some(gst::CapsFeatures::new(["memory:DMABuf"])));
            if has_drm_format {
                caps.make_mut().set("format", "DMA_DRM");
                caps.make_mut().set("drm-format", code);
            }
            let buffer = in_dmabuf(clip).buffers.remove(0);
            held.extend(is_shared.then(|| buffer.clone()));
            rig.source(pad).set_caps(Some(&caps));
            rig.source(pad).push_buffer(buffer).unwrap();
            rig.end(pad);
        }
        let sample = rig.out.try_pull_sample(PATIENCE).unwrap();
        let (caps, buffer) = (sample.caps().unwrap(), sample.buffer().unwrap());
        assert!(*buffer.map_readable().unwrap() == wanted);
        assert_eq!(caps.features(0).unwrap().contains("memory:DMABuf"), !is_shared);
        assert_eq!(buffer.peek_memory(0).is_type("dmabuf"), !is_shared);
    }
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

#[test]
fn planes_may_span_memories_lack_their_last_padding_or_overlap() {
    let (world, render) = world_and_render();
    let (camera, render) =
        (Clip::in_format(&[exposed(&world)], Format::I420), Clip::still(&render));
    let (bytes, chroma) = (camera.bytes(0), camera.info.offset()[1]);
    let laid_out = |offsets: [usize; 3], strides: [i32; 3], cuts: &[usize]| {
        let mut laid = Vec::new();
        for (plane, (width, height)) in [(192, 128), (96, 64), (96, 64)].into_iter().enumerate() {
            for (y, row) in
                bytes[camera.info.offset()[plane]..].chunks(width).take(height).enumerate()
            {
                let start = offsets[plane] + y * strides[plane] as usize;
                laid.resize(laid.len().max(start + width), 0);
                laid[start..][..width].copy_from_slice(row);
            }
        }
        let mut buffer = gst::Buffer::new();
        let ends = [&[0], cuts, &[laid.len()]].concat();
        for ends in ends.windows(2) {
            buffer
                .make_mut()
                .append_memory(gst::Memory::from_mut_slice(laid[ends[0]..ends[1]].to_vec()));
        }
        let flags = gst_video::VideoFrameFlags::empty();
        gst_video::VideoMeta::add_full(
            buffer.make_mut(),
            flags,
            Format::I420,
            192,
            128,
            &offsets,
            &strides,
        )
        .unwrap();
        Clip::of_buffers(camera.info.clone(), [buffer])
    };
    let as_sink = play("smilestyle", &[("sink", &camera), ("render", &render)]).last();
    let as_side = play("smilestyle", &[("sink", &render), ("render", &camera)]).last();
    let plain = [0, chroma, chroma + 96 * 64];
    for (name, offsets, strides, cuts) in [
        ("a memory for each plane", plain, [192, 96, 96], &plain[1..]),
        ("planes across memories", plain, [192, 96, 96], &[1000, chroma + 77]),
        ("no last padding", [9000 + 63 * 128 + 96, 0, 9000], [256, 128, 128], &[]),
        ("chroma side by side", [0, chroma, chroma + 96], [192; 3], &[]),
    ] {
        let rig = Rig::around("smilestyle", &["sink", "render"]);
        rig.start();
        rig.push("render", &render);
        rig.source("sink").set_caps(camera.info.to_caps().ok().as_ref());
        rig.source("sink").push_buffer(laid_out(offsets, strides, cuts).buffers.remove(0)).unwrap();
        assert!(rig.pull().last() == as_sink, "{name}");
        let side = laid_out(offsets, strides, cuts);
        assert!(
            play("smilestyle", &[("sink", &render), ("render", &side)]).last() == as_side,
            "{name}"
        );
    }
}
