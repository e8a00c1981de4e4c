//! Tells a cut or a flash from motion, a change of exposure, or a blinking light.

use super::{Picture, Plane, Rect};

/// The size of the thumbnails to give it.
pub const THUMBNAIL: (usize, usize) = (48, 32);
/// Thumbnail pixels that the picture may move in one frame.
const SEARCH: usize = 3;
/// Frames after which a flash is the new light.
const LONGEST_FLASH: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    None,
    Flash,
    Cut,
}

#[derive(Clone, Default)]
pub struct CutDetector {
    /// The last frame that was not a flash.
    before: Option<Picture>,
    flash_frames: u32,
}

impl CutDetector {
    pub fn observe(&mut self, thumbnail: &Picture) -> Change {
        let now = Picture::from_planes(|channel| thumbnail.planes[channel].blurred(0.8));
        let change = self.before.as_ref().map_or(Change::Cut, |before| compare(before, &now));
        self.flash_frames = if change == Change::Flash { self.flash_frames + 1 } else { 0 };
        if (1..=LONGEST_FLASH).contains(&self.flash_frames) {
            return Change::Flash;
        }
        (self.before, self.flash_frames) = (Some(now), 0);
        if change == Change::None { change } else { Change::Cut }
    }
}

fn compare(before: &Picture, now: &Picture) -> Change {
    let shifts =
        [0, 1, 2].map(|channel| now.planes[channel].mean() - before.planes[channel].mean());
    let (before, now) = (before.luma(), now.luma());
    let blown = now.iter().filter(|&&luma| luma > 0.9).count() > now.len() / 2;
    let brighter = shifts.iter().all(|&shift| shift > 0.1);
    let unlike = !is_shifted(&before, &now);
    if brighter && (blown || !unlike) {
        Change::Flash
    } else if unlike || shifts.iter().any(|shift| shift.abs() > 0.12) {
        Change::Cut
    } else {
        Change::None
    }
}

/// Whether some shift explains half of the detail; in unrelated pictures, 0.7 of it is left.
/// Absolute differences keep a small bright light from counting for much.
fn is_shifted(before: &Plane, now: &Plane) -> bool {
    let detail = |luma: &Plane| {
        let mut detail = luma.blurred(3.0);
        detail.combine([luma], |broad, [luma]| (luma - broad).clamp(-0.08, 0.08));
        detail
    };
    let (before, now) = (detail(before), detail(now));
    let inner = Rect::spanning(SEARCH..now.width() - SEARCH, SEARCH..now.height() - SEARCH);
    let now = now.crop(inner);
    let at_shift = |shift: Rect| {
        let before = before.crop(Rect { x: shift.x, y: shift.y, ..inner });
        // The constant stands for noise, so that two flat pictures are alike.
        let total = Plane::sum_of([&before, &now], |[a, b]| a.abs() + b.abs() + 0.006);
        (Plane::sum_of([&before, &now], |[a, b]| (a - b).abs()) / total) as f32
    };
    let shifts = Rect::sized(2 * SEARCH + 1, 2 * SEARCH + 1).tiles(1, 1);
    [inner].into_iter().chain(shifts).any(|shift| at_shift(shift) < 0.5)
}
