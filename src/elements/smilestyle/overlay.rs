//! What the linked inputs mean: where the overlay is, and its colour and matte there.

use super::canvas::Piece;
use super::settings::{Output, Region, Settings};
use crate::elements::paired::EffectInputs;
use crate::picture::regions::disjoint;
use crate::picture::{ALPHA_FLOOR, Cutout, Plane, Rect};
use crate::restyle::coherent::ColourPair;
use crate::restyle::matte::{Differences, Tolerance, feathered_boxes, outside};
use crate::restyle::{Patch, Scope};
use crate::video::{Frame, PlacedFrame};

/// Pixels kept around an overlay, for filters to read; more where the surroundings are measured.
const MARGIN: usize = 8;
const SURROUNDINGS: usize = 32;
/// Patches start at multiples of this, so that chroma and pooling keep their phase as they move.
const GRID: usize = 8;

pub struct Overlay<'a> {
    origin: Origin<'a>,
    /// Boxes around its separate parts.
    parts: Vec<Rect>,
    /// The same with a margin, and joined where they would overlap.
    pub areas: Vec<Rect>,
    /// For a finished frame, the matte that was found in each.
    mattes: Vec<Plane>,
    /// The regions of interest that it is limited to.
    limits: Option<Vec<Rect>>,
    /// The whole frame's bounds. The camera may be read from a band of it.
    frame: Rect,
}

/// An overlay that an element draws itself. Its colours are code values of the frame.
pub trait Drawn: Sync {
    /// Boxes around its separate parts.
    fn parts(&self) -> Vec<Rect>;

    fn read(&self, area: Rect) -> Cutout;

    /// The real thing that it replaces in `area`, in working values.
    fn counterpart(&self, area: Rect) -> Option<ColourPair>;

    /// Makes any last change to the `matched` overlay, which lies at `area`.
    fn finish(&self, area: Rect, matched: &mut Cutout);
}

enum Origin<'a> {
    Drawn(&'a dyn Drawn),
    /// With any mask that does not line up with it.
    Keyed {
        render: PlacedFrame<'a>,
        mask: Option<Box<PlacedFrame<'a>>>,
        premultiplied_by_mask: bool,
    },
    /// A finished AR frame, with what compression explains; `None` if there is no need to know.
    Finished(PlacedFrame<'a>, Option<Tolerance>),
    /// A part of the camera's own picture.
    Marked(PlacedFrame<'a>),
    Everything,
}

impl<'a> Overlay<'a> {
    /// Returns `None` when a linked input has no frame for now.
    pub fn locate(frame: &Frame, inputs: &'a EffectInputs, settings: &Settings) -> Option<Self> {
        let needs_matte = settings.region != Region::Frame || settings.output == Output::Matte;
        let placed = |name| inputs.side(name).map(|_| inputs.placed(name));
        let (origin, parts) = match (placed("render"), placed("mask")) {
            (Some(render), Some(mask)) => keyed(render?, mask?.into_mask(), inputs.premultiplied),
            (Some(render), None) => unkeyed(frame, render?, needs_matte),
            (None, Some(mask)) => {
                let mask = mask?.into_mask();
                (Origin::Marked(mask.clone()), mask.coverage().parts)
            }
            (None, None) => (Origin::Everything, vec![frame.bounds]),
        };
        let limits = settings.roi_type.as_deref().map(|wanted| {
            let (_, row_step) = inputs.field.rows();
            let regions = inputs
                .regions
                .iter()
                .filter(|(kind, _)| kind == wanted)
                .map(|(_, place)| place.map(|v| v as usize));
            let boxes = regions.map(|[x, y, width, height]| Rect {
                x,
                y: y / row_step,
                width,
                height: height / row_step,
            });
            boxes.map(|limit| limit.intersection(frame.bounds)).collect::<Vec<_>>()
        });
        let parts =
            limits.as_ref().map_or_else(|| parts.clone(), |limits| intersections(&parts, limits));
        let mut overlay = Self {
            origin,
            parts,
            areas: Vec::new(),
            mattes: Vec::new(),
            limits,
            frame: frame.bounds,
        };
        let margin = match overlay.is_composited() {
            true => SURROUNDINGS,
            false => MARGIN.max(settings.light_wrap(frame.bounds).reach()),
        };
        overlay.areas =
            disjoint(overlay.parts.iter().map(|part| part.grown(margin, GRID, frame.bounds)));
        if let Origin::Finished(render, Some(tolerance)) = &overlay.origin {
            let matte =
                |area: &Rect| tolerance.matte(&frame.read(*area), &render.read(*area).colour);
            overlay.mattes = overlay.areas.iter().map(matte).collect();
        }
        Some(overlay)
    }

    /// Returns `None` when nothing is drawn.
    pub fn drawn(frame: Rect, drawn: &'a dyn Drawn) -> Option<Self> {
        let parts = drawn.parts();
        let areas = disjoint(parts.iter().map(|part| part.grown(MARGIN, GRID, frame)));
        let origin = (!areas.is_empty()).then_some(Origin::Drawn(drawn))?;
        Some(Self { origin, parts, areas, mattes: Vec::new(), limits: None, frame })
    }

    /// The part of `area` in which it may show.
    pub fn extent_in(&self, area: Rect) -> Rect {
        // The matte of a finished frame may reach beyond its parts.
        if matches!(self.origin, Origin::Finished(..)) {
            return area;
        }
        let extent = intersections(&self.parts, &[area]).into_iter().reduce(Rect::union);
        extent.map_or(area, |extent| extent.grown(0, 2, area))
    }

    /// The real thing that it replaces in `area`, if that is known without a search.
    pub fn counterpart(&self, area: Rect) -> Option<ColourPair> {
        if let Origin::Drawn(drawn) = self.origin { drawn.counterpart(area) } else { None }
    }

    /// Whether the camera's picture already has the overlay in it.
    pub fn is_composited(&self) -> bool {
        matches!(self.origin, Origin::Marked(_) | Origin::Everything)
    }

    /// Its colour and matte over any part of the frame.
    pub fn read(&self, frame: &Frame, area: Rect) -> Cutout {
        let cutout = match &self.origin {
            Origin::Drawn(drawn) => drawn.read(area),
            Origin::Keyed { render, mask, premultiplied_by_mask } => {
                let mut cutout = render.read(area);
                let key = mask.as_ref().map(|mask| mask.read_alpha(area));
                if let Some(key) = key.as_ref().filter(|_| *premultiplied_by_mask) {
                    cutout.colour.planes.iter_mut().for_each(|plane| plane.divide_by(key));
                }
                let mut cutout = key.into_iter().fold(cutout, Cutout::masked);
                // Where it is opaque, every later stage has less to do.
                cutout.alpha.take_if(|alpha| !alpha.has_any_below(1.0));
                if let Some(alpha) = &mut cutout.alpha {
                    alpha.combine([], |alpha, []| if alpha < ALPHA_FLOOR { 0.0 } else { alpha });
                }
                cutout
            }
            Origin::Finished(render, tolerance) => {
                let mut alpha = tolerance.map(|_| Plane::filled(area.width, area.height, 0.0));
                for (place, matte) in self.areas.iter().zip(&self.mattes) {
                    alpha.iter_mut().for_each(|alpha| alpha.paste(area, matte, *place));
                }
                Cutout { colour: render.read(area).colour, alpha }
            }
            Origin::Marked(mask) => Cutout::opaque(frame.read(area)).masked(mask.read_alpha(area)),
            Origin::Everything => Cutout::opaque(frame.read(area)),
        };
        let limits = self.limits.iter().map(|limits| feathered_boxes(limits, area, self.frame));
        limits.fold(cutout, Cutout::masked)
    }

    /// The camera's picture, in which only what is not overlay counts.
    pub fn surroundings(&self, frame: &Frame, area: Rect) -> Cutout {
        let cutout = self.read(frame, area);
        Cutout { alpha: Some(outside(cutout.matte())), ..cutout }
    }

    pub fn patch(&self, frame: &Frame, area: Rect, scope: Scope) -> Patch {
        let Cutout { colour, alpha: matte } = self.read(frame, area);
        match self.is_composited() {
            true => Patch { area, camera: colour, overlay: None, matte, scope },
            false => Patch { area, camera: frame.read(area), overlay: Some(colour), matte, scope },
        }
    }

    /// What shows over `area`, given the `restyled` overlay there.
    pub fn piece(&self, frame: &Frame, area: Rect, mut restyled: Cutout, output: Output) -> Piece {
        let left = area.intersection(Rect { width: self.frame.width / 2, ..self.frame });
        if output == Output::Compare && !left.is_empty() {
            let (plain, mut matte) = (self.read(frame, left), restyled.matte());
            restyled.colour.paste(area, &plain.colour, left);
            matte.paste(area, &plain.matte(), left);
            restyled.alpha = Some(matte);
        }
        if let Origin::Drawn(drawn) = self.origin {
            drawn.finish(area, &mut restyled);
        }
        let glow = match &self.origin {
            Origin::Keyed { render, .. } => render.read_glow(area),
            _ => None,
        };
        let limits = self.limits.as_ref().map(|limits| feathered_boxes(limits, area, self.frame));
        let glow = glow.map(|mut glow| {
            for (plane, limits) in glow.planes.iter_mut().zip(limits.iter().cycle()) {
                plane.combine([limits], |value, [weight]| value * weight);
            }
            glow
        });
        Piece { overlay: restyled, glow }
    }
}

fn keyed<'a>(
    mut render: PlacedFrame<'a>,
    mask: PlacedFrame<'a>,
    premultiplied: bool,
) -> (Origin<'a>, Vec<Rect>) {
    let mask = render.take_as_key(mask).map(Box::new);
    let mut parts = render.coverage().parts;
    if let Some(mask) = &mask {
        parts = intersections(&parts, &mask.coverage().parts);
    }
    (Origin::Keyed { render, mask, premultiplied_by_mask: premultiplied }, parts)
}

fn unkeyed<'a>(
    frame: &Frame,
    render: PlacedFrame<'a>,
    needs_matte: bool,
) -> (Origin<'a>, Vec<Rect>) {
    let coverage = render.coverage();
    if !coverage.opaque || render.bounds() != frame.bounds {
        return (
            Origin::Keyed { render, mask: None, premultiplied_by_mask: false },
            coverage.parts,
        );
    }
    if !needs_matte {
        return (Origin::Finished(render, None), coverage.parts);
    }
    let differences =
        Differences::measure(frame.bounds, |area| (frame.read(area), render.read(area).colour));
    let tolerance = differences.tolerance();
    (Origin::Finished(render, Some(tolerance)), differences.parts(tolerance))
}

fn intersections(these: &[Rect], those: &[Rect]) -> Vec<Rect> {
    let pairs = these.iter().flat_map(|this| those.iter().map(|that| this.intersection(*that)));
    pairs.filter(|shared| !shared.is_empty()).collect()
}
