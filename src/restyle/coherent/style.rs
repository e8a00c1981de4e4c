//! What is measured of a `style`, once for each of its frames and for all overlays.

use std::sync::OnceLock;

use super::cells::Grid;
use super::lens::{EdgeProfile, SHOT_WINDOWS, Spectrum};
use super::schedule::Summary;
use super::shot::{Shot, ShotFilter};
use super::tone::{ColourSamples, Quantiles};
use super::{Source, Window, network};
use crate::maths::moments::Moments;
use crate::picture::Picture;
use crate::picture::cuts::{Change, CutDetector, THUMBNAIL};
use crate::picture::temporal::{Average, Clock};

/// Seconds over which the style's usual colours are averaged.
const USUAL_TIME: f32 = 3.0;
/// The distance from them, in code values, at which a frame counts for a quarter.
const DISTURBANCE: f32 = 0.004;
/// The least that a frame counts for, so that a style that never settles is still followed.
const SLOWEST_PACE: f32 = 0.004;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StyleMode {
    /// The style's colours, in full.
    Look,
    /// Only what its camera and light did.
    Camera,
}

pub struct MeasuredStyle {
    pub mode: StyleMode,
    pub(super) shot: Shot,
    pub(super) colours: Option<ColourSamples>,
    pub(super) summary: Summary,
    pub(super) softness: EdgeProfile,
    pub(super) spectrum: Spectrum,
    /// Where the network's features are measured, and their moments once they have been.
    pub(super) windows: Vec<Window>,
    pub(super) features: OnceLock<Option<Moments>>,
    /// From 0 to 1: how fast estimates may move. It is low while something crosses the picture.
    pub(super) pace: f32,
}

#[derive(Default)]
pub struct StyleFilter {
    clock: Clock,
    cuts: CutDetector,
    shot: ShotFilter,
    usual: Average<[Quantiles; 3]>,
    /// With the serial number of its picture.
    measured: Option<(u64, MeasuredStyle)>,
}

impl StyleFilter {
    /// `source` has working values, and `serial` differs from that of any other picture.
    pub fn update(
        &mut self,
        source: &Source,
        serial: u64,
        mode: StyleMode,
        time: f64,
        hold: bool,
    ) -> &MeasuredStyle {
        let measured = match self.measured.take() {
            Some(held) if hold => return &self.measured.insert(held).1,
            Some((last, measured)) if last == serial => {
                // A picture that stays is no passer-by.
                let still = self.clock.since(time).unwrap_or(0.0) / USUAL_TIME;
                MeasuredStyle { mode, pace: measured.pace.max(still.min(1.0).powi(4)), ..measured }
            }
            last => self.measure(source, mode, time, last.map_or(1.0, |(_, last)| last.pace)),
        };
        &self.measured.insert((serial, measured)).1
    }

    fn measure(&mut self, source: &Source, mode: StyleMode, time: f64, pace: f32) -> MeasuredStyle {
        let elapsed = self.clock.advance(time);
        let mut shot = self.shot.update(source, time, pace).clone();
        let small = |whole: &Picture| {
            Picture::from_planes(|c| whole.planes[c].resized(THUMBNAIL.0, THUMBNAIL.1))
        };
        let change = self.shot.thumbnail().map(|thumbnail| self.cuts.observe(&small(thumbnail)));
        if change == Some(Change::Cut) && self.usual.value.is_some() {
            (self.shot, self.usual) = Default::default();
            shot = self.shot.update(source, time, 1.0).clone();
        }

        let picture = source.within(shot.picture);
        let grid = Grid::over(picture.bounds, 0, picture.bounds);
        let cells = grid.read(&picture);
        let colours = ColourSamples::of(&cells, grid.side);
        MeasuredStyle {
            mode,
            pace: colours
                .as_ref()
                .map_or(1.0, |colours| self.pace(colours.channels(), &shot, elapsed)),
            colours,
            summary: Summary::of(&picture, &cells, &cells.matte()),
            softness: EdgeProfile::measure(&picture, SHOT_WINDOWS, 0.0, |_| 1.0),
            spectrum: Spectrum::of(&picture),
            windows: network::windows(&picture),
            features: OnceLock::new(),
            shot,
        }
    }

    /// Falls as the colours stray from the usual ones by more than a change of exposure explains.
    fn pace(&mut self, colours: [Quantiles; 3], shot: &Shot, elapsed: f32) -> f32 {
        for (usual, change) in self.usual.value.iter_mut().flatten().zip(shot.exposure_change) {
            *usual = usual.map(|value| value * change.exp());
        }
        let usual = self.usual.value.unwrap_or(colours);
        self.usual.update(colours, 1.0, elapsed, USUAL_TIME);
        let pairs = usual.as_flattened().iter().zip(colours.as_flattened());
        let square = pairs.clone().map(|(a, b)| (a - b).powi(2)).sum::<f32>() / pairs.len() as f32;
        (1.0 + square / DISTURBANCE.powi(2)).powi(-2).max(SLOWEST_PACE)
    }
}
