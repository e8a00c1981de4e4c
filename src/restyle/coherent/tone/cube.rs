//! A tone as a 3D look-up table, in the .cube format.

use std::fmt::Write;

use super::Tone;

const POINTS: usize = 33;

impl Tone {
    pub fn to_cube(self) -> String {
        let mut text = format!("TITLE \"smilestyle tone match\"\nLUT_3D_SIZE {POINTS}\n");
        // Red changes fastest.
        for index in 0..POINTS.pow(3) {
            let input = [0, 1, 2].map(|axis| index / POINTS.pow(axis) % POINTS);
            let [r, g, b] = self.map(input.map(|point| point as f32 / (POINTS - 1) as f32));
            let _ = writeln!(text, "{r:.6} {g:.6} {b:.6}");
        }
        text
    }
}
