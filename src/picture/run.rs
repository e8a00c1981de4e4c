//! Changes of colour, on a run of pixels.

use super::transfer::Transfer;
use crate::maths::simd::vectorised;

pub(super) const LEN: usize = 2048;

/// Red, green and blue.
pub struct Run<'a>(pub [&'a mut [f32]; 3]);

impl Run<'_> {
    /// From code values to light.
    pub fn decode(&mut self, transfer: Transfer) {
        self.0.iter_mut().for_each(|values| transfer.decode_all(values));
    }

    /// From light to code values.
    pub fn encode(&mut self, transfer: Transfer) {
        self.0.iter_mut().for_each(|values| transfer.encode_all(values));
    }

    /// Maps every colour by three rows, each of three weights and an offset.
    pub fn transform(&mut self, rows: &[[f32; 4]; 3]) {
        let rows = *rows;
        self.map_colours(move |[r, g, b]| {
            let dot = |row: &[f32; 4]| row[0] * r + row[1] * g + row[2] * b + row[3];
            [dot(&rows[0]), dot(&rows[1]), dot(&rows[2])]
        });
    }

    pub fn map_colours(&mut self, map: impl Fn([f32; 3]) -> [f32; 3] + Copy) {
        let [r, g, b] = &mut self.0;
        vectorised!({
            // A copy of its own, which no store can change.
            let own = map;
            for ((r, g), b) in r.iter_mut().zip(g.iter_mut()).zip(b.iter_mut()) {
                [*r, *g, *b] = own([*r, *g, *b]);
            }
        });
    }
}
