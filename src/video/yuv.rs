//! Between R'G'B' and Y'CbCr on runs of floats, with chroma that two pixels may share.

use crate::maths::simd::*;

/// How the pixels of a row share chroma.
#[derive(Clone, Copy, PartialEq)]
pub enum Sharing {
    None,
    /// A sample lies between its two pixels, which both take it.
    Centred,
    /// A sample lies on its first pixel, so the second is halfway to the next sample.
    Cosited,
}

/// Fills rows of red, green and blue, of which the first holds luma. `chroma` has the samples of
/// blue and of red, one more if they are cosited, and then a vector's worth of anything.
pub fn to_rgb(weights: [f32; 3], sharing: Sharing, chroma: [&[f32]; 2], rows: [&mut [f32]; 3]) {
    dispatch!(level(), simd => match sharing {
        Sharing::None => join::<_, false, false>(simd, weights, chroma, rows),
        Sharing::Centred => join::<_, true, false>(simd, weights, chroma, rows),
        Sharing::Cosited => join::<_, true, true>(simd, weights, chroma, rows),
    });
}

#[inline(always)]
fn join<S: Simd, const SHARED: bool, const COSITED: bool>(
    simd: S,
    [kr, kg, kb]: [f32; 3],
    [blues, reds]: [&[f32]; 2],
    [r, g, b]: [&mut [f32]; 3],
) {
    let (len, lanes) = (r.len(), lanes::<S>());
    let (g, b) = (&mut g[..len], &mut b[..len]);
    let (to_red, to_blue, to_green) = (2.0 * (1.0 - kr), 2.0 * (1.0 - kb), [-kr / kg, -kb / kg]);
    in_steps!(len, lanes << usize::from(SHARED), |at, read, write| {
        let sample = at >> usize::from(SHARED);
        let (blue, red) = (load(simd, blues, sample) * to_blue, load(simd, reds, sample) * to_red);
        let (mut odd_blue, mut odd_red) = (blue, red);
        if COSITED {
            odd_blue = load(simd, blues, sample + 1).mul_add(0.5 * to_blue, blue * 0.5);
            odd_red = load(simd, reds, sample + 1).mul_add(0.5 * to_red, red * 0.5);
        }
        let (blues, reds) = (blue.interleave(odd_blue), red.interleave(odd_red));
        for half in 0..=usize::from(SHARED) {
            let (blue, red) = if !SHARED {
                (blue, red)
            } else if half == 0 {
                (blues.0, reds.0)
            } else {
                (blues.1, reds.1)
            };
            let at = at + half * lanes;
            if at < len {
                let luma = read(simd, r, at);
                write(luma + red, r, at);
                write(red.mul_add(to_green[0], blue.mul_add(to_green[1], luma)), g, at);
                write(luma + blue, b, at);
            }
        }
    });
}

/// Writes the luma of one row, and adds a `share` of its chroma to what is there, unless `first`.
/// The outputs must have room for whole pairs of vectors.
pub fn from_rgb(
    weights: [f32; 3],
    shared: bool,
    rgb: [&[f32]; 3],
    (share, first): (f32, bool),
    out: [&mut [f32]; 3],
) {
    dispatch!(level(), simd => match shared {
        true => separate::<_, true>(simd, weights, rgb, (share, first), out),
        false => separate::<_, false>(simd, weights, rgb, (share, first), out),
    });
}

#[inline(always)]
fn separate<S: Simd, const SHARED: bool>(
    simd: S,
    [kr, _, kb]: [f32; 3],
    [r, g, b]: [&[f32]; 3],
    (share, first): (f32, bool),
    [luma, blue, red]: [&mut [f32]; 3],
) {
    let (len, lanes) = (r.len(), lanes::<S>());
    let (g, b) = (&g[..len], &b[..len]);
    let scales = [kb, kr].map(|weight| share * if SHARED { 0.25 } else { 0.5 } / (1.0 - weight));
    in_steps!(len, lanes << usize::from(SHARED), |at, read, _write| {
        let mut differences = [[splat(simd, 0.0); 2]; 2];
        for (half, differences) in differences.iter_mut().enumerate().take(1 + usize::from(SHARED))
        {
            let from = len.min(at + half * lanes);
            let (r, g, b) = (read(simd, r, from), read(simd, g, from), read(simd, b, from));
            // In this form a grey's luma is exactly that grey.
            let y = (b - g).mul_add(kb, (r - g).mul_add(kr, g));
            store::<S>(y, luma, at + half * lanes);
            *differences = [b - y, r - y];
        }
        for (index, out) in [&mut *blue, &mut *red].into_iter().enumerate() {
            let (even, odd) = differences[0][index].deinterleave(differences[1][index]);
            let chroma = if SHARED { even + odd } else { differences[0][index] } * scales[index];
            let sample = at >> usize::from(SHARED);
            store::<S>(if first { chroma } else { chroma + load(simd, out, sample) }, out, sample);
        }
    });
    if SHARED && len % 2 == 1 {
        // The last pixel has its sample to itself.
        blue[len / 2] += (b[len - 1] - luma[len - 1]) * scales[0];
        red[len / 2] += (r[len - 1] - luma[len - 1]) * scales[1];
    }
}
