//! A tone as a 3D look-up table, in the .cube format.

use std::fmt::Write;

use super::Tone;
use crate::picture::Picture;
use crate::picture::transfer::Transfer;
use crate::restyle::coherent::source::{from_working_values, to_working_values};

const POINTS: usize = 33;

impl Tone {
    /// For code values of this `transfer`.
    pub fn to_cube(self, transfer: Transfer) -> String {
        // Red changes fastest.
        let mut table = Picture::from_fn(POINTS.pow(3), 1, |index, _| {
            [0, 1, 2].map(|axis| (index / POINTS.pow(axis) % POINTS) as f32 / (POINTS - 1) as f32)
        });
        to_working_values(&mut table, transfer);
        self.apply(&mut table, None);
        from_working_values(&mut table, transfer);

        let mut text = format!("TITLE \"smilestyle tone match\"\nLUT_3D_SIZE {POINTS}\n");
        for [r, g, b] in (0..table.width()).map(|index| table.at(index)) {
            let _ = writeln!(text, "{r:.6} {g:.6} {b:.6}");
        }
        text
    }
}
