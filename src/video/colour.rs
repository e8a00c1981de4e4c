//! Colour spaces, and conversion of a side input into that of the main stream.

use faer::Mat;
use faer::linalg::solvers::DenseSolveCore;
use gst_video::{VideoColorPrimaries, VideoColorimetry, VideoTransferFunction};

use crate::picture::Picture;
use crate::picture::transfer::Transfer;

/// The chromaticities of red, green and blue.
type Gamut = [[f64; 2]; 3];

/// BT.601's primaries count as these too, as they do in broadcast practice and in videoconvert.
const BT709: Gamut = [[0.64, 0.33], [0.3, 0.6], [0.15, 0.06]];
const BT2020: Gamut = [[0.708, 0.292], [0.17, 0.797], [0.131, 0.046]];
const P3: Gamut = [[0.68, 0.32], [0.265, 0.69], [0.15, 0.06]];
const ADOBE: Gamut = [[0.64, 0.33], [0.21, 0.71], [0.15, 0.06]];
const D65: [f64; 2] = [0.3127, 0.329];

#[derive(Clone, Copy, PartialEq)]
pub struct Space {
    pub transfer: Transfer,
    gamut: Gamut,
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
        (from != target.transfer || self.gamut != target.gamut).then(|| {
            let matrix = to_xyz(target.gamut).partial_piv_lu().inverse() * to_xyz(self.gamut);
            let rows = std::array::from_fn(|i| {
                [matrix[(i, 0)] as f32, matrix[(i, 1)] as f32, matrix[(i, 2)] as f32, 0.0]
            });
            Conversion { from, rows, to: target.transfer }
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

#[derive(Clone)]
pub(super) struct Conversion {
    from: Transfer,
    rows: [[f32; 4]; 3],
    to: Transfer,
}

impl Conversion {
    pub fn apply(&self, picture: &mut Picture) {
        picture.in_runs(&|run| {
            run.decode(self.from);
            run.transform(&self.rows);
            run.encode(self.to);
        });
    }
}
