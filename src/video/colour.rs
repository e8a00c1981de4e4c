//! Colour spaces, and conversion of a side input into that of the main stream.

use faer::Mat;
use faer::linalg::solvers::DenseSolveCore;
use glib::translate::IntoGlib;
use gst_video::ffi::gst_video_color_primaries_get_info;
use gst_video::{VideoColorPrimaries, VideoColorimetry, VideoTransferFunction};

use crate::maths::simd::*;
use crate::picture::transfer::Transfer;
use crate::picture::{Picture, Run};

/// What a display makes of SDR video, with no black level.
const BT1886: Transfer = Transfer::gamma(2.4);
/// HLG's system gamma on a display of 1,000 nits, where reference white is 203 nits.
const HLG_SYSTEM_GAMMA: f32 = 1.2;

#[derive(Clone, Copy, PartialEq)]
pub struct ColourSpace {
    pub transfer: Transfer,
    pub(super) primaries: VideoColorPrimaries,
}

impl ColourSpace {
    pub(super) fn new(stated: &VideoColorimetry, usual: &VideoColorimetry) -> Self {
        use VideoColorPrimaries::*;
        let primaries = match stated.primaries() {
            wide @ (Bt2020 | Adobergb) => wide,
            // Both kinds of P3 are taken with the white of the others, D65.
            Smpterp431 | Smpteeg432 => Smpteeg432,
            // BT.601's count as BT.709's, as they do in broadcast practice and in videoconvert.
            _ => Bt709,
        };
        let transfer =
            transfer(stated.transfer()).or(transfer(usual.transfer())).unwrap_or(Transfer::SRGB);
        Self { transfer, primaries }
    }

    /// Returns `None` where code values can be taken as they are.
    pub(super) fn conversion_to(self, target: Self) -> Option<Conversion> {
        // SDR curves all end on the same display, so a graphic keeps its code values between them.
        let both_sdr = self.transfer.is_sdr() && target.transfer.is_sdr();
        let from = if both_sdr { target.transfer } else { self.transfer };
        let is_hdr = |transfer| matches!(transfer, Transfer::Pq | Transfer::Hlg);
        let has_hdr = is_hdr(from) || is_hdr(target.transfer);
        let end = |transfer, primaries| match has_hdr && from != target.transfer {
            true => Eotf::of_display(transfer, primaries),
            false => Eotf { transfer, ootf: None },
        };
        (from != target.transfer || self.primaries != target.primaries).then(|| {
            let matrix =
                to_xyz(target.primaries).partial_piv_lu().inverse() * to_xyz(self.primaries);
            let rows = std::array::from_fn(|i| {
                [matrix[(i, 0)] as f32, matrix[(i, 1)] as f32, matrix[(i, 2)] as f32, 0.0]
            });
            Conversion {
                from: end(from, self.primaries),
                rows,
                to: end(target.transfer, target.primaries),
            }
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

/// The matrix from linear RGB to CIE XYZ, from GStreamer's table of chromaticities.
fn to_xyz(primaries: VideoColorPrimaries) -> Mat<f64> {
    // SAFETY: for a value of the enumeration, the function returns a row of a static table.
    let info = unsafe { *gst_video_color_primaries_get_info(primaries.into_glib()) };
    let xyz = |[x, y]: [f64; 2]| [x / y, 1.0, (1.0 - x - y) / y];
    let corners = [[info.Rx, info.Ry], [info.Gx, info.Gy], [info.Bx, info.By]];
    let unscaled = Mat::from_fn(3, 3, |i, j| xyz(corners[j])[i]);
    let white = Mat::from_fn(3, 1, |i, _| xyz([info.Wx, info.Wy])[i]);
    let scales = unscaled.partial_piv_lu().inverse() * white;
    Mat::from_fn(3, 3, |i, j| unscaled[(i, j)] * scales[(j, 0)])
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
    fn of_display(transfer: Transfer, primaries: VideoColorPrimaries) -> Self {
        let is_camera_curve = [Transfer::BT709, Transfer::SMPTE240M].contains(&transfer);
        let luminance = || [0, 1, 2].map(|primary| to_xyz(primaries)[(1, primary)] as f32);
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
