//! Colour spaces, and conversion of a side input into that of the main stream.

use faer::Mat;
use faer::linalg::solvers::DenseSolveCore;
use gst_video::{VideoColorPrimaries, VideoColorimetry, VideoTransferFunction};

use crate::maths::simd::*;
use crate::picture::transfer::Transfer;
use crate::picture::{Picture, Run};

/// The chromaticities of red, green and blue.
type Gamut = [[f64; 2]; 3];

/// BT.601's primaries count as these too, as they do in broadcast practice and in videoconvert.
const BT709: Gamut = [[0.64, 0.33], [0.3, 0.6], [0.15, 0.06]];
const BT2020: Gamut = [[0.708, 0.292], [0.17, 0.797], [0.131, 0.046]];
const P3: Gamut = [[0.68, 0.32], [0.265, 0.69], [0.15, 0.06]];
const ADOBE: Gamut = [[0.64, 0.33], [0.21, 0.71], [0.15, 0.06]];
const D65: [f64; 2] = [0.3127, 0.329];

/// What a display makes of SDR video, with no black level.
const BT1886: Transfer = Transfer::gamma(2.4);
/// For the display of 1,000 nits on which HLG's white is 203.
const HLG_SYSTEM_GAMMA: f32 = 1.2;

#[derive(Clone, Copy, PartialEq)]
pub struct Space {
    pub transfer: Transfer,
    pub(super) gamut: Gamut,
}

impl Space {
    pub(super) fn new(stated: &VideoColorimetry, usual: &VideoColorimetry) -> Self {
        let gamut = match stated.primaries() {
            VideoColorPrimaries::Bt2020 => BT2020,
            VideoColorPrimaries::Smpterp431 | VideoColorPrimaries::Smpteeg432 => P3,
            VideoColorPrimaries::Adobergb => ADOBE,
            _ => BT709,
        };
        let transfer =
            transfer(stated.transfer()).or(transfer(usual.transfer())).unwrap_or(Transfer::SRGB);
        Self { transfer, gamut }
    }

    /// Returns `None` where code values can be taken as they are.
    pub(super) fn conversion_to(self, target: Self) -> Option<Conversion> {
        // SDR curves all end on the same display, so a graphic keeps its code values between them.
        let both_sdr = self.transfer.is_sdr() && target.transfer.is_sdr();
        let from = if both_sdr { target.transfer } else { self.transfer };
        let is_hdr = |transfer| matches!(transfer, Transfer::Pq | Transfer::Hlg);
        let has_hdr = is_hdr(from) || is_hdr(target.transfer);
        let end = |transfer, gamut| match has_hdr && from != target.transfer {
            true => Eotf::of_display(transfer, gamut),
            false => Eotf { transfer, ootf: None },
        };
        (from != target.transfer || self.gamut != target.gamut).then(|| {
            let matrix = to_xyz(target.gamut).partial_piv_lu().inverse() * to_xyz(self.gamut);
            let rows = std::array::from_fn(|i| {
                [matrix[(i, 0)] as f32, matrix[(i, 1)] as f32, matrix[(i, 2)] as f32, 0.0]
            });
            Conversion { from: end(from, self.gamut), rows, to: end(target.transfer, target.gamut) }
        })
    }
}

fn transfer(function: VideoTransferFunction) -> Option<Transfer> {
    use VideoTransferFunction::*;
    Some(match function {
        Gamma10 => Transfer::Linear,
        Gamma18 => Transfer::gamma(1.8),
        Gamma20 => Transfer::gamma(2.0),
        Gamma22 | Adobergb => Transfer::gamma(2.2),
        Gamma28 => Transfer::gamma(2.8),
        Bt601 | Bt709 | Bt202010 | Bt202012 => Transfer::BT709,
        Smpte240m => Transfer::SMPTE240M,
        Srgb => Transfer::SRGB,
        Smpte2084 => Transfer::Pq,
        AribStdB67 => Transfer::Hlg,
        _ => return None,
    })
}

fn to_xyz(gamut: Gamut) -> Mat<f64> {
    let xyz = |[x, y]: [f64; 2]| [x / y, 1.0, (1.0 - x - y) / y];
    let primaries = Mat::from_fn(3, 3, |i, j| xyz(gamut[j])[i]);
    let shares = primaries.partial_piv_lu().inverse() * Mat::from_fn(3, 1, |i, _| xyz(D65)[i]);
    Mat::from_fn(3, 3, |i, j| primaries[(i, j)] * shares[(j, 0)])
}

/// How code values become light.
#[derive(Clone, Copy)]
struct Eotf {
    transfer: Transfer,
    /// For HLG, the weights of luminance in its opto-optical transfer function.
    ootf: Option<[f32; 3]>,
}

impl Eotf {
    /// The light of a display, which is what BT.2408 keeps between SDR, PQ and HLG.
    fn of_display(transfer: Transfer, gamut: Gamut) -> Self {
        let is_camera_curve = [Transfer::BT709, Transfer::SMPTE240M].contains(&transfer);
        let luminance = || [0, 1, 2].map(|primary| to_xyz(gamut)[(1, primary)] as f32);
        Self {
            transfer: if is_camera_curve { BT1886 } else { transfer },
            ootf: (transfer == Transfer::Hlg).then(luminance),
        }
    }

    /// Takes the luminance to the power `gamma`, and keeps the ratios of the channels.
    fn apply_gamma(self, gamma: f32, Run(rows): &mut Run) {
        let Some(weights) = self.ootf else { return };
        dispatch!(level(), simd => scale_by_luminance(simd, weights, gamma - 1.0, rows));
    }
}

#[inline(always)]
fn scale_by_luminance<S: Simd>(simd: S, weights: [f32; 3], power: f32, rows: &mut [&mut [f32]; 3]) {
    for at in (0..rows[0].len()).step_by(lanes::<S>()) {
        let mut luminance = splat(simd, 0.0);
        for (row, weight) in rows.iter().zip(weights) {
            luminance = load_some(simd, row, at).abs().mul_add(weight, luminance);
        }
        let gain = pow::<S>(luminance.max(1e-9), power);
        for row in rows.iter_mut() {
            store_some::<S>(load_some(simd, row, at) * gain, row, at);
        }
    }
}

#[derive(Clone)]
pub(super) struct Conversion {
    from: Eotf,
    rows: [[f32; 4]; 3],
    to: Eotf,
}

impl Conversion {
    pub fn apply(&self, picture: &mut Picture) {
        picture.in_runs(&|run| {
            run.decode(self.from.transfer);
            self.from.apply_gamma(HLG_SYSTEM_GAMMA, run);
            run.transform(&self.rows);
            self.to.apply_gamma(HLG_SYSTEM_GAMMA.recip(), run);
            run.encode(self.to.transfer);
        });
    }
}
