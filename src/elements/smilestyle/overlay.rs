//! What the linked inputs mean: where the overlay is, and its colour and matte there.

use crate::elements::paired::Inputs;
use crate::picture::regions::disjoint;
use crate::picture::{Plane, Rect};
use crate::restyle::matte::{Differences, Tolerance, feathered_boxes};
use crate::restyle::{Patch, Scope};
use crate::video::{Cutout, FrameMut, Layer};

/// Pixels kept around an overlay, for filters to read; more where the surroundings are measured.
const MARGIN: usize = 8;
const SURROUNDINGS: usize = 32;
/// Patches start at multiples of this, so that chroma and pooling keep their phase as they move.
const GRID: usize = 8;

pub struct Overlay<'a> {
    source: Source<'a>,
    /// Boxes around its separate parts.
    parts: Vec<Rect>,
    /// The regions of interest that it is limited to.
    limits: Option<Vec<Rect>>,
}

enum Source<'a> {
    /// With any mask that does not line up with it.
    Keyed {
        render: Layer<'a>,
        mask: Option<Box<Layer<'a>>>,
        premultiplied_by_mask: bool,
    },
    /// A finished AR frame, with what compression explains; `None` if there is no need to know.
    Finished(Layer<'a>, Option<Tolerance>),
    /// A part of the camera's own picture.
    Marked(Layer<'a>),
    Everything,
}

impl<'a> Overlay<'a> {
    /// Returns `None` when a linked input has no frame for now.
    pub fn locate(
        frame: &FrameMut,
        inputs: &'a Inputs,
        roi_type: Option<&str>,
        needs_matte: bool,
    ) -> Option<Self> {
        let layer = |name| inputs.side(name).map(|_| inputs.layer(name));
        let (source, parts) = match (layer("render"), layer("mask")) {
            (Some(render), Some(mask)) => keyed(render?, mask?.into_mask(), inputs.premultiplied),
            (Some(render), None) => unkeyed(frame, render?, needs_matte),
            (None, Some(mask)) => {
                let mask = mask?.into_mask();
                (Source::Marked(mask.clone()), mask.coverage().parts)
            }
            (None, None) => (Source::Everything, vec![frame.bounds]),
        };
        let limits = roi_type.map(|wanted| {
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
        Some(Self { source, parts, limits })
    }

    /// The parts of the frame to work on, none of which overlap.
    pub fn areas(&self, frame: Rect) -> Vec<Rect> {
        let margin = if self.is_composited() { SURROUNDINGS } else { MARGIN };
        disjoint(self.parts.iter().map(|part| part.grown(margin, GRID, frame)))
    }

    /// Whether the camera's picture already has the overlay in it.
    pub fn is_composited(&self) -> bool {
        matches!(self.source, Source::Marked(_) | Source::Everything)
    }

    pub fn patch(&self, frame: &FrameMut, area: Rect, scope: Scope) -> Patch {
        let camera = frame.read(area);
        let (render, mut matte) = match &self.source {
            Source::Keyed { render, mask, premultiplied_by_mask } => {
                let Cutout { mut colour, alpha } = render.read(area);
                let key = mask.as_ref().map(|mask| mask.read_alpha(area));
                if let Some(key) = key.as_ref().filter(|_| *premultiplied_by_mask) {
                    colour.planes.iter_mut().for_each(|plane| plane.divide_by(key));
                }
                (Some(colour), product(alpha, key))
            }
            Source::Finished(render, tolerance) => {
                let colour = render.read(area).colour;
                let matte = tolerance.map(|tolerance| tolerance.matte(&camera, &colour));
                (Some(colour), matte)
            }
            Source::Marked(mask) => (None, Some(mask.read_alpha(area))),
            Source::Everything => (None, None),
        };
        if let Some(limits) = &self.limits {
            matte = product(matte, Some(feathered_boxes(limits, area, frame.bounds)));
        }
        Patch { area, camera, render, matte, scope }
    }
}

fn keyed<'a>(
    mut render: Layer<'a>,
    mask: Layer<'a>,
    premultiplied: bool,
) -> (Source<'a>, Vec<Rect>) {
    let mask = render.absorb(mask).map(Box::new);
    let mut parts = render.coverage().parts;
    if let Some(mask) = &mask {
        parts = intersections(&parts, &mask.coverage().parts);
    }
    (Source::Keyed { render, mask, premultiplied_by_mask: premultiplied }, parts)
}

fn unkeyed<'a>(frame: &FrameMut, render: Layer<'a>, needs_matte: bool) -> (Source<'a>, Vec<Rect>) {
    let coverage = render.coverage();
    if !coverage.opaque || render.bounds() != frame.bounds {
        return (
            Source::Keyed { render, mask: None, premultiplied_by_mask: false },
            coverage.parts,
        );
    }
    if !needs_matte {
        return (Source::Finished(render, None), coverage.parts);
    }
    let differences =
        Differences::measure(frame.bounds, |area| (frame.read(area), render.read(area).colour));
    let tolerance = differences.tolerance();
    (Source::Finished(render, Some(tolerance)), differences.parts(tolerance))
}

fn intersections(these: &[Rect], those: &[Rect]) -> Vec<Rect> {
    let pairs = these.iter().flat_map(|this| those.iter().map(|that| this.intersection(*that)));
    pairs.filter(|shared| !shared.is_empty()).collect()
}

fn product(first: Option<Plane>, second: Option<Plane>) -> Option<Plane> {
    [first, second].into_iter().flatten().reduce(|mut first, second| {
        first.combine([&second], |first, [second]| first * second);
        first
    })
}
