//! Transfer functions between code values and light, where 1 is diffuse white.

use std::f32::consts::{LN_2, LOG2_E};

use crate::maths::buffer::Aligned;
use crate::maths::simd::*;

/// Every curve is mirrored through zero, so that values below black survive a round trip.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Transfer {
    Linear,
    /// `((code + offset) / (1 + offset)) ^ gamma`, and `code / slope` below the code value `knee`.
    Power {
        gamma: f32,
        offset: f32,
        knee: f32,
        slope: f32,
    },
    /// SMPTE ST 2084, with white at 203 nits.
    Pq,
    /// BT.2100 scene light, with white at a code value of 0.75.
    Hlg,
}

mod pq {
    pub const M1: f32 = 2610.0 / 16384.0;
    pub const M2: f32 = 2523.0 / 32.0;
    pub const C1: f32 = 107.0 / 128.0;
    pub const C2: f32 = 2413.0 / 128.0;
    pub const C3: f32 = 299.0 / 16.0;
    pub const PEAK: f32 = 10_000.0 / 203.0;
}

mod hlg {
    pub const A: f32 = 0.178_832_77;
    pub const B: f32 = 0.284_668_92;
    pub const C: f32 = 0.559_910_7;
    /// Twelve times the scene light of white.
    pub const WHITE: f32 = 3.179_550_7;
}

impl Transfer {
    pub const SRGB: Self = Self::Power { gamma: 2.4, offset: 0.055, knee: 0.04045, slope: 12.92 };
    /// With BT.2020's digits, for which the two pieces meet.
    pub const BT709: Self =
        Self::Power { gamma: 1.0 / 0.45, offset: 0.099_296_83, knee: 0.081_242_86, slope: 4.5 };
    pub const SMPTE240M: Self =
        Self::Power { gamma: 1.0 / 0.45, offset: 0.1115, knee: 0.0913, slope: 4.0 };

    pub const fn gamma(gamma: f32) -> Self {
        Self::Power { gamma, offset: 0.0, knee: 0.0, slope: 1.0 }
    }

    /// Whether it is one of the curves of an ordinary display, on which white is the top code.
    pub fn is_sdr(self) -> bool {
        matches!(self, Self::Power { .. })
    }

    /// Whether it has code values for light far above white.
    pub fn is_hdr(self) -> bool {
        matches!(self, Self::Pq | Self::Hlg)
    }

    #[inline(always)]
    fn decode_hdr<S: Simd>(self, _: S, signed_code: Floats<S>) -> Floats<S> {
        let code = signed_code.abs();
        let light = match self {
            Self::Linear | Self::Power { .. } => code,
            Self::Pq => {
                // The curve has a pole just short of 2.
                let root = pow::<S>(code.min(1.5), 1.0 / pq::M2);
                let ratio = (root - pq::C1).max(0.0) / root.mul_add(-pq::C3, pq::C2);
                pow::<S>(ratio, 1.0 / pq::M1) * pq::PEAK
            }
            Self::Hlg => {
                let curve = exp2::<S>((code - hlg::C) * (LOG2_E / hlg::A)) + hlg::B;
                code.simd_le(0.5).select(code * code * 4.0, curve) * (1.0 / hlg::WHITE)
            }
        };
        light.copysign(signed_code)
    }

    #[inline(always)]
    fn encode_hdr<S: Simd>(self, _: S, signed_light: Floats<S>) -> Floats<S> {
        let light = signed_light.abs();
        let code = match self {
            Self::Linear | Self::Power { .. } => light,
            Self::Pq => {
                let root = pow::<S>(light * (1.0 / pq::PEAK), pq::M1);
                pow::<S>(root.mul_add(pq::C2, pq::C1) / root.mul_add(pq::C3, 1.0), pq::M2)
            }
            Self::Hlg => {
                let scaled = light * hlg::WHITE;
                let curve = log2::<S>((scaled - hlg::B).abs()).mul_add(hlg::A * LN_2, hlg::C);
                scaled.simd_le(1.0).select(scaled.sqrt() * 0.5, curve)
            }
        };
        code.copysign(signed_light)
    }

    pub fn decode_all(self, values: &mut [f32]) {
        dispatch!(level(), simd => match self {
            Self::Linear => {}
            Self::Power { gamma, offset, knee, slope } => {
                let (before, slope) = ([1.0, offset].map(|v| v / (1.0 + offset)), slope.recip());
                PowerLaw { before, power: gamma, after: SAME, knee, slope }.apply(simd, values);
            }
            _ => map_all(simd, values, #[inline(always)] move |code| self.decode_hdr(simd, code)),
        });
    }

    pub fn encode_all(self, values: &mut [f32]) {
        dispatch!(level(), simd => match self {
            Self::Linear => {}
            Self::Power { gamma, offset, knee, slope } => {
                let (power, after, knee) = (gamma.recip(), [1.0 + offset, -offset], knee / slope);
                PowerLaw { before: SAME, power, after, knee, slope }.apply(simd, values);
            }
            _ => map_all(simd, values, #[inline(always)] move |light| self.encode_hdr(simd, light)),
        });
    }
}

/// A gain and an offset that change nothing.
const SAME: [f32; 2] = [1.0, 0.0];

/// A power between two gains and offsets, and a straight line below `knee`.
#[derive(Clone, Copy)]
struct PowerLaw {
    before: [f32; 2],
    power: f32,
    after: [f32; 2],
    knee: f32,
    slope: f32,
}

impl PowerLaw {
    /// In two short loops, since the processor cannot overlap the turns of one long one.
    #[inline(always)]
    fn apply<S: Simd>(self, simd: S, values: &mut [f32]) {
        let logs = &mut Aligned([0.0; 320]).0;
        for values in values.chunks_mut(logs.len()) {
            zip_all(
                simd,
                &mut logs[..values.len()],
                values,
                #[inline(always)]
                move |_, value| {
                    log2::<S>(value.abs().mul_add(self.before[0], self.before[1])) * self.power
                },
            );
            zip_all(
                simd,
                values,
                logs,
                #[inline(always)]
                move |value, log| {
                    let curve =
                        exp2::<S>(log).mul_add(self.after[0], self.after[1]).copysign(value);
                    value.abs().simd_le(self.knee).select(value * self.slope, curve)
                },
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn curves_pass_through_their_standards_reference_points() {
        let points = [
            (Transfer::SRGB, 0.5, 0.214_041),
            (Transfer::BT709, 0.409, 0.180_1),
            (Transfer::gamma(2.2), 0.5, 0.217_638),
            (Transfer::Pq, 0.580_689, 1.0),
            (Transfer::Hlg, 0.75, 1.0),
        ];
        for (transfer, code, light) in points {
            let mut values = [code, 0.0];
            transfer.decode_all(&mut values);
            assert!(
                (values[0] - light).abs() < 2e-4 && values[1] < 1e-9,
                "{transfer:?}: {values:?}"
            );
        }
    }

    #[test]
    fn a_round_trip_keeps_twelve_bits_even_beyond_the_legal_range() {
        let codes: Vec<f32> = (-300..4500).map(|code| code as f32 / 4095.0).collect();
        for transfer in
            [Transfer::SRGB, Transfer::BT709, Transfer::gamma(2.8), Transfer::Pq, Transfer::Hlg]
        {
            let mut values = codes.clone();
            transfer.decode_all(&mut values);
            transfer.encode_all(&mut values);
            let worst = codes.iter().zip(&values).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max);
            assert!(worst < 0.2 / 4095.0, "{transfer:?}: {worst}");
        }
    }
}
