//! One byte of every three, as in 24-bit RGB. The compiler cannot vectorise that by itself.

use crate::maths::simd::*;

/// For each byte of three of the widest vectors: its pixel, and its place in that pixel.
const PLACES: [[u8; 192]; 2] = {
    let (mut places, mut at) = ([[0; 192]; 2], 0);
    while at < 192 {
        (places[0][at], places[1][at]) = (at as u8 / 3, at as u8 % 3);
        at += 1;
    }
    places
};

/// Copies out byte `offset` of each pixel. Meanwhile it fetches the bytes that lie `ahead`.
pub fn gather(pixels: &[u8], offset: u8, ahead: usize, out: &mut [u8]) {
    let done = dispatch!(level(), simd => gather_vectors(simd, pixels, offset, ahead, out));
    (done..out.len()).for_each(|at| out[at] = pixels[3 * at + usize::from(offset)]);
}

/// The reverse of [`gather`].
pub fn scatter(bytes: &[u8], offset: u8, pixels: &mut [u8]) {
    let done = dispatch!(level(), simd => scatter_vectors(simd, bytes, offset, pixels));
    (done..bytes.len()).for_each(|at| pixels[3 * at + usize::from(offset)] = bytes[at]);
}

#[inline(always)]
fn gather_vectors<S: Simd>(
    simd: S,
    pixels: &[u8],
    offset: u8,
    ahead: usize,
    out: &mut [u8],
) -> usize {
    let len = S::u8s::LEN;
    let places = S::u8s::from_fn(simd, |at| 3 * at as u8) + offset;
    let within = places & (len as u8 - 1);
    for (pixels, out) in pixels.chunks_exact(3 * len).zip(out.chunks_exact_mut(len)) {
        let mut bytes = within;
        for part in 0..3 {
            prefetch(pixels.as_ptr().wrapping_add(ahead + part * len).cast());
            let found = S::u8s::from_slice(simd, &pixels[part * len..][..len]).swizzle_dyn(within);
            bytes = places.simd_ge((part * len) as u8).select(found, bytes);
        }
        bytes.store_slice(out);
    }
    out.len() / len * len
}

#[inline(always)]
fn scatter_vectors<S: Simd>(simd: S, bytes: &[u8], offset: u8, pixels: &mut [u8]) -> usize {
    let len = S::u8s::LEN;
    for (bytes, pixels) in bytes.chunks_exact(len).zip(pixels.chunks_exact_mut(3 * len)) {
        let bytes = S::u8s::from_slice(simd, bytes);
        for part in 0..3 {
            let out = &mut pixels[part * len..][..len];
            let owners = S::u8s::from_slice(simd, &PLACES[0][part * len..][..len]);
            let is_ours = S::u8s::from_slice(simd, &PLACES[1][part * len..][..len]).simd_eq(offset);
            is_ours
                .select(bytes.swizzle_dyn(owners), S::u8s::from_slice(simd, out))
                .store_slice(out);
        }
    }
    bytes.len() / len * len
}
