//! What the `torch` feature adds: the second engine, generators and the trainer.

use std::process::Command;

use tch::{CModule, Device, Kind, Tensor};

use crate::support::*;

#[test]
fn libtorch_gives_what_the_plugins_own_engine_does() {
    let (world, render) = world_and_render();
    let inputs =
        [("sink", &Clip::new(&filmed(&exposed(&world), 2))), ("render", &Clip::still(&render))];
    let devices =
        ["torch-cpu", "cuda"].into_iter().take(1 + usize::from(tch::Cuda::is_available()));
    for device in devices {
        for method in
            ["coherent", "wct model=vgg-1", "wct", "wct region=frame", "adain model=vgg-4"]
        {
            let [own, torch] = ["cpu", device].map(|device| {
                play(&format!("smilestyle method={method} device={device}"), &inputs).last()
            });
            below!(own.rms(&torch, everywhere), 0.5, (device, method));
        }
    }
}

#[test]
fn cuda_runs_or_is_a_clear_error() {
    let done =
        Rig::fed("smilestyle device=cuda", &[("sink", &Clip::still(&world_and_render().0))]).wait();
    assert_eq!(
        done.is_err_and(|error| error.contains("no CUDA device")),
        !tch::Cuda::is_available()
    );
}

/// nonnegsynth with a generator that is traced from `forward`.
fn generating(folder: &Folder, forward: fn(&Tensor) -> Tensor) -> String {
    let example = [Tensor::zeros([1, 3, 32, 32], (Kind::Float, Device::Cpu))];
    let module =
        CModule::create_by_tracing("G", "forward", &example, &mut |x| vec![forward(&x[0])]);
    module.unwrap().save(folder.path("g.pt")).unwrap();
    format!("nonnegsynth alpha=0 generator-location={}", folder.path("g.pt").display())
}

#[test]
fn a_generator_makes_the_proposal_at_any_size() {
    let folder = Folder::new();
    // It fails on odd sides, as real ones do.
    let element = generating(&folder, |x| (-x + 1.0).pixel_unshuffle(2).pixel_shuffle(2));
    for size in [(1, 1), (17, 33), SIZE] {
        let scene = Image::photo("cat", size);
        let out = play(&element, &[("sink", &Clip::still(&scene))]).last();
        below!(
            out.worst(&scene.map(|colour| colour.map(|value| 1.0 - value)), everywhere),
            0.51,
            size
        );
    }
}

#[test]
fn a_generator_with_the_wrong_output_shape_is_a_clear_error() {
    let folder = Folder::new();
    let error = error_of(
        &generating(&folder, |x| x.narrow(1, 0, 1)),
        &[("sink", &Clip::still(&world_and_render().0))],
    );
    assert!(
        error.contains("g.pt") && error.contains("1x1x128x192, expected 1x3x128x192"),
        "{error}"
    );
}

fn trainer(folder: &Folder, arguments: &str) -> Command {
    std::fs::create_dir_all(folder.path("pictures")).unwrap();
    for name in ["cat.jpg", "coffee.jpg", "launch.jpg", "README.md"] {
        std::fs::copy(in_project("samples").join(name), folder.path("pictures").join(name))
            .unwrap();
    }
    let mut command = folder.command(env!("CARGO_BIN_EXE_arsynth-train"));
    command.args(["--pictures", "pictures"]).args(arguments.split(' ')).env("OMP_NUM_THREADS", "1");
    command
}

#[test]
fn an_interrupted_run_resumes_and_ends_as_an_unbroken_one_does() {
    let folder = Folder::new();
    let arguments = "compact --shots 8 --steps 60 -o";
    let text = run(&mut trainer(&folder, &format!("{arguments} whole")));
    assert!(
        text.contains("Skipping \"pictures/README.md\"") && folder.path("whole.png").exists(),
        "{text}"
    );

    let mut first =
        trainer(&folder, &format!("{arguments} broken --checkpoint-every 0")).spawn().unwrap();
    while !folder.path("broken.checkpoint").exists() && first.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    first.kill().and_then(|()| first.wait()).unwrap();
    assert!(!folder.path("broken").exists());
    assert!(run(&mut trainer(&folder, &format!("{arguments} broken"))).contains("Resuming"));
    let [whole, broken] = ["whole", "broken"].map(|name| std::fs::read(folder.path(name)).unwrap());
    assert!(whole == broken);
}

#[test]
fn a_decoder_trained_on_a_local_vgg19_reconstructs_in_the_plugin() {
    let folder = Folder::new();
    // torchvision's layout, with few channels and seeded weights.
    let mut rng = <rand::rngs::StdRng as rand::SeedableRng>::seed_from_u64(0);
    let mut encoder = weights::Weights::new();
    for index in [0, 2, 5, 7, 10, 12, 14, 16, 19] {
        let inputs = if index == 0 { 3 } else { 32 };
        let values =
            (0..32 * inputs * 9).map(|_| rand::RngExt::random_range(&mut rng, -0.1..0.1)).collect();
        encoder.insert(format!("features.{index}.weight"), (vec![32, inputs, 3, 3], values));
        encoder.insert(format!("features.{index}.bias"), (vec![32], vec![1.0; 32]));
    }
    weights::write(&folder.path("vgg19.safetensors"), &encoder);
    run(&mut trainer(&folder, "vgg-1 --encoder vgg19.safetensors --steps 5 -o model"));

    let photo = Clip::still(&Image::photo("cat", SIZE));
    let element = format!(
        "smilestyle method=wct region=frame model-location={}",
        folder.path("model").display()
    );
    below!(
        play(&element, &[("sink", &photo), ("render", &photo)])
            .last()
            .rms(&photo.last(), everywhere),
        8.0
    );
}

#[test]
fn converted_pth_weights_give_what_the_same_model_file_does() {
    let folder = Folder::new();
    let split = "import sys, torch, safetensors.torch as s
w = s.load_file(sys.argv[1])
for half, layers in [('encoder', '0 1_1 1_2 2_1'), ('decoder', '2_1 1_2 1_1')]:
    pairs = [(n, l, p) for n, l in enumerate(layers.split()) for p in ('weight', 'bias')]
    torch.save({f'{5 * n}.{p}': w[f'{half}.conv{l}.{p}'] for n, l, p in pairs}, half)";
    run(folder.command("python3").args(["-c", split]).arg(in_project("models/vgg-2.safetensors")));
    run(folder
        .command("python3")
        .arg(in_project("tools/convert_wct.py"))
        .args(["encoder", "decoder", "model"]));

    let (world, render) = world_and_render();
    let inputs = [("sink", &Clip::still(&world)), ("render", &Clip::still(&render))];
    let element =
        format!("smilestyle method=wct model-location={}", folder.path("model").display());
    assert!(play(&element, &inputs).bytes(0) == play("smilestyle method=wct", &inputs).bytes(0));
}
