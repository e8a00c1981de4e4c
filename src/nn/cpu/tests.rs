//! Each kernel against plain loops in double precision, on every instruction set at hand.

use faer::{Col, Mat};
use rand::{Rng, SeedableRng, rngs::StdRng};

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
        Resample::FoldBefore => grid(width.div_ceil(2), height.div_ceil(2), |x, y| {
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
        Resample::UnfoldAfter => grid(2 * width, 2 * height, |x, y| {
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
    let height = map.height;
    let row = |y| {
        map.advance(y + 1);
        let mut window = Window::<1>::new(&map, map.width);
        let pixels = window.rows([y], 0..map.width)[0].chunks(map.pitch());
        pixels.map(|pixel| pixel[..map.channels].iter().map(|&v| f64::from(v)).collect()).collect()
    };
    (0..height).map(row).collect()
}

fn assert_close(got: &Naive, wanted: &Naive) {
    for (y, row) in got.iter().enumerate() {
        for (x, pixel) in row.iter().enumerate() {
            let close = pixel.iter().zip(&wanted[y][x]).all(|(a, b)| (a - b).abs() < 2e-4);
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

fn for_each_case(check: impl Fn(&Cpu, &Picture)) {
    for (_, level) in simd::levels() {
        for (width, height) in SIZES {
            check(&Cpu::new(level), &noise(width, height));
        }
    }
}

fn assert_matches_naive(layers: &[Layer]) {
    for_each_case(|cpu, picture| {
        let wanted =
            layers.iter().fold(naive_picture(picture), |map, layer| naive_convolve(&map, layer));
        let map = run(cpu, cpu.upload(picture).unwrap(), layers);
        if wanted[0][0].len() == 3 {
            let got = cpu.download(map, picture.width(), picture.height()).unwrap();
            assert_close(&naive_picture(&got), &wanted);
        } else {
            assert_eq!((map.width, map.height), (wanted[0].len(), wanted.len()));
            assert_close(&values(map), &wanted);
        }
    });
}

#[test]
fn direct_convolution_matches_naive_at_odd_sizes() {
    assert_matches_naive(&[layer(3, 112, Resample::None)]);
    assert_matches_naive(&[layer(12, 20, Resample::FoldBefore)]);
}

#[test]
fn winograd_matches_naive_at_odd_sizes() {
    for resample in [Resample::None, Resample::PoolAfter, Resample::UpsampleBefore] {
        assert_matches_naive(&[layer(3, 20, Resample::None), layer(20, 80, resample)]);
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
        layer(12, 16, Resample::FoldBefore),
        layer(16, 12, Resample::UnfoldAfter),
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
            assert_close(&naive_picture(&got.unwrap()), &naive_convolve(&mixed, &last));
        });
    }
}

#[test]
fn weighted_moments_match_naive() {
    for_each_case(|cpu, picture| {
        let map = run(cpu, cpu.upload(picture).unwrap(), &[layer(3, 88, Resample::None)]);
        let weights = Plane::from_fn(map.width, map.height, |x, y| [1.0, 0.3, 0.0][(x + y) % 3]);
        let pixels = values(map.clone()).concat();
        let sum = |f: &dyn Fn(&[f64]) -> f64| {
            pixels.iter().zip(weights.iter()).map(|(p, &w)| f(p) * f64::from(w)).sum()
        };
        let wanted =
            Moments::from_sums(sum(&|_| 1.0), Col::from_fn(88, |i| sum(&|p| p[i])), |i, j| {
                sum(&|p| p[i] * p[j])
            });
        let got = cpu.moments(map, Some(&weights)).unwrap();
        assert!((got.mean - wanted.mean).norm_max() < 1e-5);
        assert!((got.covariance - wanted.covariance).norm_max() < 1e-5);
    });
}

#[test]
fn neither_threads_nor_keeping_change_a_bit() {
    let (picture, layers) = (noise(150, 211), autoencoder());
    let result = |threads, keep| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            let cpu = Cpu::default();
            let features = run(&cpu, cpu.upload(&picture).unwrap(), &layers[..3]);
            let features = if keep { cpu.keep(features) } else { features };
            let moments = cpu.moments(features.clone(), None).unwrap();
            let decoded = cpu.download(run(&cpu, features, &layers[3..]), 150, 211).unwrap();
            (moments.covariance, naive_picture(&decoded))
        })
    };
    assert!(result(1, false) == result(5, true));
}

#[test]
fn a_map_too_large_for_floats_is_kept_to_fifteen_bits() {
    let (picture, layers) = (noise(61, 75), autoencoder());
    let floats = 31 * 38 * 32 * size_of::<f32>();
    let cpu = Cpu { keep_bytes: floats * 9 / 8, ..Cpu::default() };
    let exact = run(&cpu, cpu.upload(&picture).unwrap(), &layers[..3]);
    let [first, second, third] = [(); 3].map(|()| cpu.keep(exact.clone()));
    assert!(matches!(second.source, Source::Shortened(_)));
    assert!(matches!(third.source, Source::Winograd(..)));
    for (got, wanted) in values(first).concat().iter().zip(values(exact).concat()) {
        let step = wanted.iter().fold(0.0, |most, value| value.abs().max(most)) / 32_767.0;
        assert!(got.iter().zip(wanted).all(|(got, wanted)| (got - wanted).abs() <= 0.51 * step));
    }
}
