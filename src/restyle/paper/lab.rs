//! CIE L*a*b* of sRGB colours, with each axis scaled to lie within 0..1.

use crate::picture::Run;
use crate::picture::transfer::Transfer;

/// XYZ, each over that of white.
const TO_XYZ: [[f32; 4]; 3] = [
    [0.433_95, 0.376_21, 0.189_84, 0.0],
    [0.212_67, 0.715_16, 0.072_17, 0.0],
    [0.017_76, 0.109_48, 0.872_76, 0.0],
];
const FROM_XYZ: [[f32; 4]; 3] = [
    [3.079_93, -1.537_15, -0.542_78, 0.0],
    [-0.921_23, 1.875_99, 0.045_24, 0.0],
    [0.052_89, -0.204_04, 1.151_15, 0.0],
];
/// The curve from luminance to L* / 100.
const LIGHTNESS: Transfer =
    Transfer::Power { gamma: 3.0, offset: 0.16, knee: 0.08, slope: 9.032_963 };
/// From differences of that curve to a* / 256 and b* / 256.
const RED: f32 = 500.0 / 1.16 / 256.0;
const YELLOW: f32 = 200.0 / 1.16 / 256.0;

pub fn from_rgb(run: &mut Run) {
    run.decode(Transfer::SRGB);
    run.transform(&TO_XYZ);
    run.encode(LIGHTNESS);
    run.map_colours(|[x, y, z]| [y, 0.5 + RED * (x - y), 0.5 + YELLOW * (y - z)]);
}

pub fn to_rgb(run: &mut Run) {
    run.map_colours(|[l, a, b]| [l + (a - 0.5) / RED, l, l - (b - 0.5) / YELLOW]);
    run.decode(LIGHTNESS);
    run.transform(&FROM_XYZ);
    run.encode(Transfer::SRGB);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::picture::Picture;

    #[test]
    fn red_has_its_published_coordinates_and_comes_back() {
        let mut picture = Picture::from_fn(1, 1, |_, _| [1.0, 0.0, 0.0]);
        picture.in_runs(&from_rgb);
        let [l, a, b] = picture.at(0);
        let got = [100.0 * l, 256.0 * (a - 0.5), 256.0 * (b - 0.5)];
        assert!(
            got.iter().zip([53.24, 80.09, 67.2]).all(|(got, wanted)| (got - wanted).abs() < 0.05),
            "{got:?}"
        );
        picture.in_runs(&to_rgb);
        assert!(
            picture
                .at(0)
                .iter()
                .zip([1.0, 0.0, 0.0])
                .all(|(got, wanted)| (got - wanted).abs() < 1e-3)
        );
    }
}
