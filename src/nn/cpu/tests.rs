//! Each kernel against plain loops in double precision, on every instruction set at hand.

use faer::{Col, Mat};
use rand::prelude::*;

use super::prefetch::Upcoming;
use super::*;
use crate::maths::reflect;

const SIZES: [(usize, usize); 8] =
    [(1, 1), (2, 3), (6, 6), (7, 13), (17, 17), (37, 25), (85, 5), (3, 331)];

/// Row x column x channel.
type Naive = Vec<Vec<Vec<f64>>>;

fn grid(width: usize, height: usize, pixel: impl Fn(usize, usize) -> Vec<f64>) -> Naive {
    (0..height).map(|y| (0..width).map(|x| pixel(x, y)).collect()).collect()
}

/// The four pixels of a 2x2 block, with the last row and column repeated.
fn block(map: &Naive, x: usize, y: usize) -> [&Vec<f64>; 4] {
    [0, 1, 2, 3]
        .map(|n| &map[(2 * y + n / 2).min(map.len() - 1)][(2 * x + n % 2).min(map[0].len() - 1)])
}

fn naive_convolve(input: &Naive, layer: &Layer) -> Naive {
    let (width, height) = (input[0].len(), input.len());
    let input = match layer.resample {
        Resample::UpsampleBefore => grid(2 * width, 2 * height, |x, y| input[y / 2][x / 2].clone()),
        Resample::UnshuffleBefore => grid(width.div_ceil(2), height.div_ceil(2), |x, y| {
            (0..12).map(|c| block(input, x, y)[c % 4][c / 4]).collect()
        }),
        _ => input.clone(),
    };
    let (width, height) = (input[0].len(), input.len());
    let value = |x: usize, y: usize, output: usize| {
        let mut sum = f64::from(layer.bias[output]);
        for tap in 0..9 {
            let pixel = &input[reflect((y + tap / 3) as isize - 1, height)]
                [reflect((x + tap % 3) as isize - 1, width)];
            sum += (0..layer.inputs)
                .map(|c| pixel[c] * f64::from(layer.kernel(output, c)[tap]))
                .sum::<f64>();
        }
        if layer.relu { sum.max(0.0) } else { sum }
    };
    let out = grid(width, height, |x, y| (0..layer.outputs).map(|c| value(x, y, c)).collect());
    match layer.resample {
        Resample::PoolAfter => grid(width.div_ceil(2), height.div_ceil(2), |x, y| {
            let highest =
                |c| block(&out, x, y).map(|pixel| pixel[c]).into_iter().fold(f64::MIN, f64::max);
            (0..layer.outputs).map(highest).collect()
        }),
        Resample::ShuffleAfter => grid(2 * width, 2 * height, |x, y| {
            (0..3).map(|c| out[y / 2][x / 2][4 * c + 2 * (y % 2) + x % 2]).collect()
        }),
        _ => out,
    }
}

fn layer(inputs: usize, outputs: usize, resample: Resample) -> Layer {
    let mut rng = StdRng::seed_from_u64((inputs * 1000 + outputs) as u64);
    let scale = (inputs as f32).sqrt().recip();
    let mut values = |count| (0..count).map(|_| rng.random_range(-scale..scale)).collect();
    Layer {
        inputs,
        outputs,
        weights: values(9 * inputs * outputs),
        bias: values(outputs),
        relu: outputs > 12,
        resample,
    }
}

fn noise(width: usize, height: usize) -> Picture {
    let mut rng = StdRng::seed_from_u64(width as u64);
    Picture::from_planes(|_| Plane::from_fn(width, height, |_, _| rng.random()))
}

fn naive_picture(picture: &Picture) -> Naive {
    grid(picture.width(), picture.height(), |x, y| {
        picture.at(y * picture.width() + x).map(f64::from).into()
    })
}

fn run<'a>(cpu: &Cpu, map: Map<'a>, layers: &[Layer]) -> Map<'a> {
    layers.iter().fold(map, |map, layer| cpu.convolve(map, &cpu.prepare(layer).unwrap()).unwrap())
}

fn values(mut map: Map) -> Naive {
    map.open(1);
    let height = map.shape.height;
    let row = |y| {
        map.advance(y + 1);
        let mut lines = LineBuffer::<1>::new(&map, map.shape.width);
        let pixels = lines.rows([y], 0..map.shape.width)[0].chunks(map.shape.pitch());
        pixels
            .map(|pixel| pixel[..map.shape.channels].iter().map(|&v| f64::from(v)).collect())
            .collect()
    };
    (0..height).map(row).collect()
}

/// The largest errors allowed, for values of about 1. The root mean square must be ten times less.
const FLOAT_ERROR: f64 = 2e-4;
/// Noise is the worst case: the corners of Winograd's tiles magnify its rounding 46 times.
const INT16_ERROR: f64 = 2.5e-2;

fn assert_close(got: &Naive, wanted: &Naive, error: f64) {
    let pixels = got.iter().zip(wanted).flat_map(|(got, wanted)| got.iter().zip(wanted));
    let squares: Vec<_> =
        pixels.flat_map(|(a, b)| a.iter().zip(b)).map(|(a, b)| (a - b).powi(2)).collect();
    let rms = (squares.iter().sum::<f64>() / squares.len() as f64).sqrt();
    assert!(rms < error / 10.0, "{rms} over {} rows", got.len());
    for (y, row) in got.iter().enumerate() {
        for (x, pixel) in row.iter().enumerate() {
            let close = pixel.iter().zip(&wanted[y][x]).all(|(a, b)| (a - b).abs() < error);
            assert!(
                close,
                "{x},{y} of {}x{}: {pixel:?} for {:?}",
                row.len(),
                got.len(),
                wanted[y][x]
            );
        }
    }
}

/// Uses 16 bits on aarch64 too.
fn cpu(level: Level) -> Cpu {
    Cpu { uses_int16: true, ..Cpu::new(level) }
}

fn for_each_case(check: impl Fn(&Cpu, &Picture)) {
    for (_, level) in simd::levels() {
        for (width, height) in SIZES {
            check(&cpu(level), &noise(width, height));
        }
    }
}

fn assert_matches_naive(layers: &[Layer]) {
    assert_within(FLOAT_ERROR, layers);
}

fn assert_within(error: f64, layers: &[Layer]) {
    for_each_case(|cpu, picture| {
        let wanted =
            layers.iter().fold(naive_picture(picture), |map, layer| naive_convolve(&map, layer));
        let map = run(cpu, cpu.upload(picture).unwrap(), layers);
        if wanted[0][0].len() == 3 {
            let got = cpu.download(map, picture.width(), picture.height()).unwrap();
            assert_close(&naive_picture(&got), &wanted, error);
        } else {
            assert_eq!((map.shape.width, map.shape.height), (wanted[0].len(), wanted.len()));
            assert_close(&values(map), &wanted, error);
        }
    });
}

#[test]
fn direct_convolution_matches_naive_at_odd_sizes() {
    assert_matches_naive(&[layer(3, 112, Resample::None)]);
    assert_matches_naive(&[layer(12, 20, Resample::UnshuffleBefore)]);
}

#[test]
fn winograd_matches_naive_at_odd_sizes() {
    for resample in [Resample::None, Resample::PoolAfter, Resample::UpsampleBefore] {
        assert_matches_naive(&[layer(3, 20, Resample::None), layer(20, 80, resample)]);
    }
}

#[test]
fn winograd_in_16_bits_matches_naive_at_odd_sizes() {
    for (inputs, outputs, resample) in [
        (49, 20, Resample::UpsampleBefore),
        (64, 80, Resample::PoolAfter),
        (72, 16, Resample::None),
        (128, 16, Resample::None),
    ] {
        assert_within(
            INT16_ERROR,
            &[layer(3, inputs, Resample::None), layer(inputs, outputs, resample)],
        );
    }
}

#[test]
fn equalising_lets_16_bits_run_channels_of_very_unequal_scale() {
    let (mut first, mut second) =
        (layer(3, 64, Resample::None), layer(64, 16, Resample::PoolAfter));
    for (channel, scale) in [(5, 3e3), (9, 1e-3), (11, 0.0)] {
        first.weights[27 * channel..][..27].iter_mut().for_each(|weight| *weight *= scale);
        first.bias[channel] *= scale;
        for kernel in second.weights.chunks_mut(9).skip(channel).step_by(64) {
            kernel.iter_mut().for_each(|weight| *weight /= scale.max(1e-3));
        }
    }
    let (picture, cpu) = (noise(17, 13), cpu(simd::level()));
    let naive =
        |first, second| naive_convolve(&naive_convolve(&naive_picture(&picture), first), second);
    let wanted = naive(&first, &second);
    let (mut first, mut second) = (first.clone(), second.clone());
    first.equalise(&mut second);
    assert!(naive(&first, &second) == wanted);
    let got = run(&cpu, cpu.upload(&picture).unwrap(), &[first.clone(), second.clone()]);
    assert_close(&values(got), &wanted, INT16_ERROR);
}

/// The sums are largest when a pixel lies along a row of the matrix, and the factors are largest
/// when one channel holds everything.
#[test]
fn a_transform_in_16_bits_matches_naive_and_cannot_overflow() {
    for channels in [49, 64, 128, 512] {
        let mut rng = StdRng::seed_from_u64(3);
        let mut vector = |index: usize, gain: f32| -> Vec<f32> {
            let value = |channel| match index % 5 {
                0 => 1.0,
                1 => -1.0,
                2 => f32::from(channel == 7),
                3 => 0.0,
                _ => rng.random_range(-1.0..1.0),
            };
            (0..channels).map(value).map(|value| gain * value).collect()
        };
        let rows: Vec<_> = (0..channels).map(|index| vector(index, 0.5)).collect();
        let pixels: Vec<_> =
            (0..23).map(|index| vector(index, 10_f32.powi(index as i32 - 11))).collect();
        let pitch = channels.next_multiple_of(16);
        let padded =
            pixels.iter().flat_map(|pixel| (0..pitch).map(|at| *pixel.get(at).unwrap_or(&0.0)));
        let padded: Vec<_> = padded.collect();
        let dot = |a: &[f32], b: &[f32]| {
            a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum::<f64>()
        };

        for (name, level) in simd::levels() {
            let matrix = Mat::from_fn(channels, channels, |i, j| rows[i][j].into());
            let layer = Pointwise::new(
                level,
                Precision::Int16,
                Affine { matrix, offset: Col::zeros(channels) },
            );
            let mut out = vec![f32::NAN; padded.len()];
            layer.run(
                &padded,
                &mut out,
                &mut vec![f32::NAN; layer.scratch_len(pixels.len())],
                Upcoming::default(),
            );
            for (pixel, out) in pixels.iter().zip(out.chunks(pitch)) {
                for (row, &got) in rows.iter().zip(out) {
                    let (wanted, most) =
                        (dot(pixel, row), (dot(pixel, pixel) * dot(row, row)).sqrt());
                    assert!(
                        (f64::from(got) - wanted).abs() <= 6e-4 * most,
                        "{name}, {channels}: {got} for {wanted}"
                    );
                }
            }
        }
    }
}

fn autoencoder() -> [Layer; 6] {
    [
        layer(3, 16, Resample::None),
        layer(16, 16, Resample::PoolAfter),
        layer(16, 32, Resample::None),
        layer(32, 16, Resample::None),
        layer(16, 40, Resample::UpsampleBefore),
        layer(40, 3, Resample::None),
    ]
}

#[test]
fn whole_networks_match_naive_across_bands() {
    assert_matches_naive(&autoencoder());
    assert_matches_naive(&[
        layer(12, 16, Resample::UnshuffleBefore),
        layer(16, 12, Resample::ShuffleAfter),
    ]);
}

#[test]
fn a_transform_matches_naive_whether_folded_into_the_next_layer_or_mixed() {
    let mut rng = StdRng::seed_from_u64(2);
    let matrix = Mat::from_fn(20, 20, |_, _| rng.random_range(-0.3..0.3));
    let affine = Affine { matrix, offset: Col::from_fn(20, |_| rng.random()) };
    let (first, last) = (layer(3, 20, Resample::None), layer(20, 3, Resample::None));
    for t in [0.0, 0.25] {
        for_each_case(|cpu, picture| {
            let features = naive_convolve(&naive_picture(picture), &first);
            let mixed = grid(picture.width(), picture.height(), |x, y| {
                let pixel = Col::from_fn(20, |c| features[y][x][c]);
                let moved = &affine.matrix * &pixel + &affine.offset;
                (0..20).map(|c| moved[c] + (pixel[c] - moved[c]) * f64::from(t)).collect()
            });
            let features = run(cpu, cpu.upload(picture).unwrap(), std::slice::from_ref(&first));
            let mut map = cpu.transform(features.clone(), affine.clone()).unwrap();
            if t > 0.0 {
                map = cpu.mix(map, features, t).unwrap();
            }
            let got = cpu.download(
                run(cpu, map, std::slice::from_ref(&last)),
                picture.width(),
                picture.height(),
            );
            assert_close(
                &naive_picture(&got.unwrap()),
                &naive_convolve(&mixed, &last),
                FLOAT_ERROR,
            );
        });
    }
}

fn assert_moments_match_naive(cpu: &Cpu, picture: &Picture, channels: usize, error: f64) {
    let map = run(cpu, cpu.upload(picture).unwrap(), &[layer(3, channels, Resample::None)]);
    let weights =
        Plane::from_fn(map.shape.width, map.shape.height, |x, y| [1.0, 0.3, 0.0][(x + y) % 3]);
    let pixels = values(map.clone()).concat();
    let sum = |f: &dyn Fn(&[f64]) -> f64| {
        pixels.iter().zip(weights.iter()).map(|(p, &w)| f(p) * f64::from(w)).sum()
    };
    let wanted =
        Moments::from_sums(sum(&|_| 1.0), Col::from_fn(channels, |i| sum(&|p| p[i])), |i, j| {
            sum(&|p| p[i] * p[j])
        });
    let got = cpu.moments(map, Some(&weights)).unwrap();
    assert!((got.mean - wanted.mean).norm_max() < error);
    assert!((got.covariance - wanted.covariance).norm_max() < error);
}

#[test]
fn weighted_moments_match_naive() {
    for_each_case(|cpu, picture| assert_moments_match_naive(cpu, picture, 88, 1e-5));
    // So many that the sums are flushed to double precision.
    assert_moments_match_naive(&Cpu::default(), &noise(201, 300), 16, 1e-5);
}

#[test]
fn weighted_moments_in_16_bits_match_naive() {
    for (_, level) in simd::levels() {
        for (width, height) in [(1, 1), (2, 3), (71, 5)] {
            assert_moments_match_naive(&cpu(level), &noise(width, height), 136, 5e-5);
        }
    }
}

#[test]
fn neither_threads_nor_keeping_change_a_bit() {
    let in_16_bits = [
        layer(3, 48, Resample::None),
        layer(48, 64, Resample::PoolAfter),
        layer(64, INT16_COVARIANCE, Resample::None),
        layer(INT16_COVARIANCE, 48, Resample::None),
        layer(48, 48, Resample::UpsampleBefore),
        layer(48, 3, Resample::None),
    ];
    let picture = noise(150, 211);
    for layers in [autoencoder(), in_16_bits] {
        let result = |threads, keep| {
            rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
                let cpu = cpu(simd::level());
                let features = run(&cpu, cpu.upload(&picture).unwrap(), &layers[..3]);
                let features = if keep { cpu.keep(features) } else { features };
                let moments = cpu.moments(features.clone(), None).unwrap();
                let decoded = cpu.download(run(&cpu, features, &layers[3..]), 150, 211).unwrap();
                (moments.covariance, naive_picture(&decoded))
            })
        };
        assert!(result(1, false) == result(5, true));
    }
}

#[test]
fn a_map_too_large_for_floats_is_kept_to_fifteen_bits() {
    let (picture, layers) = (noise(61, 75), autoencoder());
    let floats = 31 * 38 * 32 * size_of::<f32>();
    let cpu = Cpu { keep_bytes: floats * 9 / 8, ..Cpu::default() };
    let exact = run(&cpu, cpu.upload(&picture).unwrap(), &layers[..3]);
    let [first, second, third] = [(); 3].map(|()| cpu.keep(exact.clone()));
    assert!(matches!(second.source, Producer::Compressed(_)));
    assert!(matches!(third.source, Producer::Winograd(..)));
    for (got, wanted) in values(first).concat().iter().zip(values(exact).concat()) {
        let step = wanted.iter().fold(0.0, |most, value| value.abs().max(most)) / 32_767.0;
        assert!(got.iter().zip(wanted).all(|(got, wanted)| (got - wanted).abs() <= 0.51 * step));
    }
}
