//! Pictures that are read a part at a time, so that the cost of a measurement is bounded.

use rayon::prelude::*;

use crate::picture::transfer::Transfer;
use crate::picture::{Cutout, Picture, Plane, Rect};
use crate::restyle::Sample;

/// The most pixels that are worth reading once and keeping.
const MAX_CACHED: usize = 1 << 15;
/// The most rows that are read for one row of a downsampled picture.
const MAX_ROWS: usize = 4;
/// The pixels that are downsampled at a time, and stay in the cache.
const PART: usize = 8192;

/// Gives any part of a frame. The alpha says how much each pixel counts.
pub struct Source<'a> {
    pub bounds: Rect,
    read: Box<dyn Fn(Rect) -> Cutout + Send + Sync + 'a>,
}

/// A part of a source, at full resolution.
#[derive(Clone)]
pub struct Window {
    pub area: Rect,
    pub cutout: Cutout,
}

impl Window {
    pub fn sample(&self) -> Sample<'_> {
        Sample::new(&self.cutout.colour, self.cutout.alpha.as_ref())
    }
}

impl<'a> Source<'a> {
    pub fn new(bounds: Rect, read: impl Fn(Rect) -> Cutout + Send + Sync + 'a) -> Self {
        Self { bounds, read: Box::new(read) }
    }

    pub fn of(cutout: &'a Cutout) -> Self {
        Self::new(cutout.colour.bounds(), |area| cutout.crop(area))
    }

    /// Whatever lies beyond the bounds is transparent.
    pub fn read(&self, area: Rect) -> Cutout {
        let shared = area.intersection(self.bounds);
        if shared.is_empty() {
            let nothing = Plane::filled(area.width, area.height, 0.0);
            return Cutout::opaque(Picture::filled(area.width, area.height, 0.0)).masked(nothing);
        }
        (self.read)(shared).padded(shared, area)
    }

    pub fn within(&self, area: Rect) -> Source<'_> {
        Source::new(self.bounds.intersection(area), &self.read)
    }

    /// Kept in memory, if it is small.
    pub fn cached(self) -> Self {
        let bounds = self.bounds;
        if !(1..=MAX_CACHED).contains(&bounds.area()) {
            return self;
        }
        let whole = self.read(bounds);
        Self::new(bounds, move |area| whole.crop(area.within(bounds)))
    }

    /// From the code values of `transfer` to working values.
    pub fn in_working_values(&self, transfer: Transfer) -> Source<'_> {
        Source::new(self.bounds, move |area| {
            let mut cutout = (self.read)(area);
            to_working_values(&mut cutout.colour, transfer);
            cutout
        })
    }

    /// The parts that [`Self::window_areas`] chooses.
    pub fn windows(&self, size: (usize, usize), count: usize) -> Vec<Window> {
        let window = |area| Window { area, cutout: self.read(area) };
        self.window_areas(size, count).into_iter().map(window).collect()
    }

    /// All of it if `count` windows of this size would hold as much, and otherwise those windows,
    /// spread evenly.
    pub fn window_areas(&self, (width, height): (usize, usize), count: usize) -> Vec<Rect> {
        let bounds = self.bounds;
        if bounds.area() <= width * height * count {
            return Vec::from_iter((!bounds.is_empty()).then_some(bounds));
        }
        let (width, height) = (width.min(bounds.width), height.min(bounds.height));
        let aspect = (bounds.width * height) as f32 / (bounds.height * width) as f32;
        let across = ((count as f32 * aspect).sqrt().round() as usize).clamp(1, count);
        let down = count / across;
        let start = |index: usize, count: usize, len: usize, side: usize| {
            ((2 * index + 1) * len / (2 * count)).saturating_sub(side / 2).min(len - side) / 2 * 2
        };
        let place = |index: usize| Rect {
            x: bounds.x + start(index % across, across, bounds.width, width),
            y: bounds.y + start(index / across, down, bounds.height, height),
            width,
            height,
        };
        (0..across * down).map(place).collect()
    }

    /// One pixel for each square of side `factor` in `area`: its mean colour, weighted by alpha.
    pub fn downsampled(&self, area: Rect, factor: usize) -> Cutout {
        // A part is one row of squares if only their middles are read, and otherwise several.
        let height =
            if factor > MAX_ROWS { factor } else { factor * (PART / (factor * area.width)).max(1) };
        let shrink = |part: Rect| {
            let height = if factor > MAX_ROWS { part.height.min(MAX_ROWS) } else { part.height };
            let Cutout { mut colour, alpha } =
                self.read(Rect { y: part.y + (part.height - height) / 2, height, ..part });
            for (plane, alpha) in colour.planes.iter_mut().zip(alpha.iter().cycle()) {
                plane.combine([alpha], |value, [alpha]| value * alpha);
            }
            let colour = Picture::from_planes(|channel| colour.planes[channel].downsampled(factor));
            Cutout { colour, alpha: alpha.map(|alpha| alpha.downsampled(factor)) }
        };
        let parts: Vec<_> = area.tiles(area.width, height).collect();
        let parts: Vec<_> = parts.into_par_iter().with_min_len(8).map(shrink).collect();
        let stack = |plane: &dyn Fn(&Cutout) -> Plane| {
            let mut whole =
                Plane::scratch(area.width.div_ceil(factor), area.height.div_ceil(factor));
            let runs = whole.chunks_mut(height / factor * area.width.div_ceil(factor));
            runs.zip(&parts).for_each(|(run, part)| run.copy_from_slice(&plane(part)));
            whole
        };
        let mut small = Cutout {
            colour: Picture::from_planes(|c| stack(&|part| part.colour.planes[c].clone())),
            alpha: parts.iter().any(|part| part.alpha.is_some()).then(|| stack(&Cutout::matte)),
        };
        for (plane, alpha) in small.colour.planes.iter_mut().zip(small.alpha.iter().cycle()) {
            plane.divide_by(alpha);
        }
        small
    }
}

/// The method works on code values that are about a power of light, with white at 1, since a change
/// of light is then a gain. SDR code values are such already.
pub fn to_working_values(picture: &mut Picture, transfer: Transfer) {
    recode(picture, transfer, Transfer::SRGB);
}

pub fn from_working_values(picture: &mut Picture, transfer: Transfer) {
    recode(picture, Transfer::SRGB, transfer);
}

fn recode(picture: &mut Picture, from: Transfer, to: Transfer) {
    if !(from.is_sdr() && to.is_sdr()) {
        picture.in_runs(&|run| {
            run.decode(from);
            run.encode(to);
        });
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn windows_lie_within_any_source_and_hold_a_bounded_number_of_pixels() {
        let mut rng = StdRng::seed_from_u64(1);
        for _ in 0..200 {
            let mut side = || rng.random_range(0.0_f32..13.0).exp2() as usize;
            let bounds = Rect { x: 3, y: 8, width: side(), height: side() };
            let source = Source::new(bounds, |area| {
                Cutout::opaque(Picture::filled(area.width, area.height, 0.5))
            });
            let areas: Vec<_> = source.windows((40, 24), 9).iter().map(|one| one.area).collect();
            assert!(areas.iter().all(|area| area.intersection(bounds) == *area), "{bounds:?}");
            let pixels: usize = areas.iter().map(|area| area.area()).sum();
            assert!((1..=40 * 24 * 9).contains(&pixels), "{bounds:?}");
        }
    }

    #[test]
    fn downsampling_ignores_the_colour_of_transparent_pixels() {
        let stripes = Plane::from_fn(37, 29, |x, _| (x % 2) as f32);
        let colour = Picture::from_fn(37, 29, |x, _| [if x % 2 == 1 { 0.25 } else { 9.0 }; 3]);
        let cutout = Cutout { colour, alpha: Some(stripes) };
        for factor in [2, 4, 6] {
            let small = Source::of(&cutout).downsampled(Rect::sized(36, 29), factor);
            assert_eq!(small.colour.planes[1].range(), (0.25, 0.25));
            assert_eq!(small.matte().range(), (0.5, 0.5));
        }
    }
}
