use rand::prelude::*;

use super::tensor::whole_lines;
use super::*;
use crate::maths::simd::{dispatch, levels};

type Values<'a> = &'a dyn Fn(usize, usize, usize) -> f32;

/// The sum under a square kernel at one output pixel, given each term's row, column and pixel.
fn under(size: [usize; 2], side: usize, striding: Striding, at: [usize; 2], term: Values) -> f32 {
    let place = |axis: usize, tap: usize| {
        (at[axis] * striding.stride + tap)
            .checked_sub(striding.padding[0])
            .filter(|at| *at < size[axis])
    };
    (0..side * side)
        .filter_map(|tap| Some(term(tap, place(0, tap % side)?, place(1, tap / side)?)))
        .sum()
}

#[test]
fn blocks_match_plain_loops_on_every_instruction_set() {
    let mut rng = StdRng::seed_from_u64(5);
    for _ in 0..60 {
        let (is_separable, stride) = (rng.random_bool(0.5), rng.random_range(1..=2));
        let side = if is_separable { 3 } else { [1, 3, 5][rng.random_range(0..3)] };
        let zeros: usize = usize::saturating_sub(side, stride);
        let striding = Striding { stride, padding: [zeros / 2, zeros.div_ceil(2)] };
        let (size, inputs) = ([1, 1].map(|_| 2 * rng.random_range(1..9)), rng.random_range(1..40));
        let (count, is_residual) = (inputs + rng.random_range(0..30), rng.random_bool(0.5));
        let channels = if is_separable || is_residual { whole_lines(inputs) } else { inputs };

        let mut random =
            |len: usize| Vec::from_iter((0..len).map(|_| rng.random_range(-1.0..1.0_f32)));
        let mut input = Tensor::scratch(size[0], size[1], channels);
        for pixel in input.values.chunks_mut(channels) {
            pixel.fill(0.0);
            pixel[..inputs].copy_from_slice(&random(inputs));
        }
        let (taps, tap_bias, slopes) = (random(9 * inputs), random(inputs), random(count));
        let (own_side, own_striding) = if is_separable {
            (1, Striding { stride: 1, padding: [0; 2] })
        } else {
            (side, striding)
        };
        let len = own_side * own_side * inputs;
        let weights = Weights {
            shape: [count, own_side, own_side, inputs],
            values: random(count * len),
            bias: random(count),
        };
        let block = MobileBlock {
            depthwise: is_separable
                .then(|| Depthwise::new(|tap, c| taps[tap * inputs + c], &tap_bias, striding)),
            convolution: Convolution::new(&weights, own_striding, channels, &slopes),
            is_residual,
        };

        let wanted = |x: usize, y: usize, output: usize| {
            let weight = |tap: usize, c: usize| weights.values[output * len + tap * inputs + c];
            let through = |c: usize| match is_separable {
                true => {
                    let filtered = under(size, 3, striding, [x, y], &|tap, x, y| {
                        taps[tap * inputs + c] * input.pixel(x, y)[c]
                    });
                    weight(0, c) * (filtered + tap_bias[c])
                }
                false => under(size, side, striding, [x, y], &|tap, x, y| {
                    weight(tap, c) * input.pixel(x, y)[c]
                }),
            };
            let pooled = (0..stride * stride).filter(|_| is_residual && output < inputs);
            let pooled =
                pooled.map(|n| input.pixel(stride * x + n % 2, stride * y + n / 2)[output]);
            let sum = (0..inputs).map(through).sum::<f32>()
                + weights.bias[output]
                + pooled.reduce(f32::max).unwrap_or(0.0);
            if sum < 0.0 { slopes[output] * sum } else { sum }
        };
        let outputs = levels()
            .into_iter()
            .map(|(name, level)| (name, dispatch!(level, simd => block.run_on(simd, &input))));
        for (name, got) in outputs {
            assert_eq!([got.width, got.height], size.map(|len| len / stride));
            for (index, value) in got.values.iter().enumerate() {
                let (pixel, output) = (index / got.channels, index % got.channels);
                let wanted = if output < count {
                    wanted(pixel % got.width, pixel / got.width, output)
                } else {
                    0.0
                };
                assert!((value - wanted).abs() < 1e-3, "{name}: {value} for {wanted}");
            }
        }
    }
}

#[test]
fn a_file_that_is_no_graph_is_refused() {
    let mut rng = StdRng::seed_from_u64(6);
    for len in 0..300 {
        let bytes = Vec::from_iter(
            (0..len).map(|at| if at % 4 == 0 { rng.random_range(0..40) } else { 0 }),
        );
        assert!(Graph::parse(&bytes).and_then(|graph| graph.chain(0, 3)).is_none());
    }
}
