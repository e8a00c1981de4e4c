//! Files that other programs write or read.

use crate::support::*;

#[test]
fn ffmpeg_applies_an_exported_cube_to_the_same_effect() {
    let (folder, (world, render)) = (Folder::new(), world_and_render());
    let element = format!(
        "smilestyle blur=0 detail=0 grain=0 lut-location={}",
        folder.path("look.cube").display()
    );
    let out = play(
        &element,
        &[("sink", &Clip::new(&filmed(&exposed(&world), 4))), ("render", &Clip::still(&render))],
    );
    folder.write("graded.png", &Clip::still(&render), "-vf lut3d=look.cube");
    below!(out.last().worst(&folder.read("graded.png").last(), inside), 1.5);
    below!(20.0, out.last().rms(&render, inside));
}

#[test]
fn overlays_from_prores_4444_and_from_an_image_sequence_keep_their_alpha_and_their_order() {
    let (folder, (world, render)) = (Folder::new(), world_and_render());
    let renders: Vec<_> = (0..3).map(|index| render.panned(9 * index)).collect();
    folder.write("overlay.mov", &Clip::new(&renders), "-c:v prores_ks -profile:v 4444 -qscale:v 1");
    folder.ffmpeg("-i overlay.mov -pix_fmt rgba -start_number 0 %d.png");
    for (source, file) in [
        ("filesrc name=file ! decodebin ! identity", "overlay.mov"),
        ("multifilesrc name=file caps=image/png,framerate=25/1 ! pngdec", "%d.png"),
    ] {
        let rig = Rig::launch(&format!(
            "appsrc name=sink format=time ! e.sink {source} ! e.render smilestyle name=e strength=0"
        ));
        rig.set("file", "location", folder.path(file));
        rig.start();
        rig.push("sink", &Clip::new(&vec![world.clone(); 3]));
        rig.end("sink");
        let out = rig.finish().unwrap();
        (0..3).for_each(|index| {
            below!(
                out.image(index).rms(&renders[index].over(&world), everywhere),
                1.5,
                (file, index)
            )
        });
    }
}
