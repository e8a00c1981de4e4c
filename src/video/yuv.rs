//! Between R'G'B' and Y'CbCr on runs of floats, with chroma that two pixels may share.

use crate::maths::simd::*;

/// How the pixels of a row share chroma.
#[derive(Clone, Copy)]
pub enum Sharing {
    None,
    /// A sample lies between its two pixels, which both take it.
    Centred,
    /// A sample lies on its first pixel, so the second is halfway to the next sample. These are the
    /// blue and the red that follow the row's last.
    Cosited([f32; 2]),
}

/// Turns rows of Y', Cb and Cr into R', G' and B', in place. Subsampled chroma must lie in the
/// second half of its rows, so that each sample is read before it is overwritten.
pub fn to_rgb(weights: [f32; 3], sharing: Sharing, rows: [&mut [f32]; 3]) {
    dispatch!(level(), simd => match sharing {
        Sharing::None => join::<_, false>(simd, weights, None, rows),
        Sharing::Centred => join::<_, true>(simd, weights, None, rows),
        Sharing::Cosited(next) => join::<_, true>(simd, weights, Some(next), rows),
    });
}

#[inline(always)]
fn join<S: Simd, const SHARED: bool>(
    simd: S,
    [kr, kg, kb]: [f32; 3],
    next: Option<[f32; 2]>,
    [r, g, b]: [&mut [f32]; 3],
) {
    let (len, lanes) = (r.len(), lanes::<S>());
    let (g, b) = (&mut g[..len], &mut b[..len]);
    let (to_red, to_blue, to_green) = (2.0 * (1.0 - kr), 2.0 * (1.0 - kb), [-kr / kg, -kb / kg]);
    in_steps!(len, lanes << usize::from(SHARED), |at, load, store| {
        let sample = if SHARED { (len + at) / 2 } else { at };
        let (blue, red) = (load(simd, g, sample) * to_blue, load(simd, b, sample) * to_red);
        let (mut odd_blue, mut odd_red) = (blue, red);
        if next.is_some() {
            odd_blue = load_some(simd, g, sample + 1).mul_add(0.5 * to_blue, blue * 0.5);
            odd_red = load_some(simd, b, sample + 1).mul_add(0.5 * to_red, red * 0.5);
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
            let at = len.min(at + half * lanes);
            let luma = load(simd, r, at);
            store(luma + red, r, at);
            store(red.mul_add(to_green[0], blue.mul_add(to_green[1], luma)), g, at);
            store(luma + blue, b, at);
        }
    });
    if let Some([blue, red]) = next.filter(|_| len > 0 && len % 2 == 0) {
        // The loop took zeros for the samples beyond the row.
        let (blue, red) = (0.5 * to_blue * blue, 0.5 * to_red * red);
        r[len - 1] += red;
        g[len - 1] += red * to_green[0] + blue * to_green[1];
        b[len - 1] += blue;
    }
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
