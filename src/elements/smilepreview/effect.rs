//! One frame through smilepreview, as in the smile paper's figure 1: track, draw, and restyle.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use super::networks;
use super::settings::{Output, Settings, Shape};
use super::smiles::{Finished, Smiles};
use crate::elements::paired::{Effect, EffectError, EffectInputs, RegionOfInterest, Stats, lock};
use crate::elements::smilestyle::Restyling;
use crate::face::{Camera, Face, FaceNetworks, Tracker};
use crate::picture::Rect;
use crate::picture::cuts::Change;
use crate::picture::temporal::Clock;
use crate::restyle::coherent::to_working_values;
use crate::teeth::{Arch, Fit, Jaw, Smile, Whitening};
use crate::video::{Frame, FrameMut};

pub struct Previewing {
    settings: Arc<Mutex<Settings>>,
    networks: FaceNetworks,
    /// For each jaw.
    designs: [Option<Arch>; 2],
    built_in: (Shape, [Arch; 2]),
    restyling: Restyling,
    /// One for each field.
    histories: [FaceHistory; 2],
    mouths: Vec<RegionOfInterest>,
}

#[derive(Default)]
struct FaceHistory {
    clock: Clock,
    tracker: Tracker,
    /// By the id of each face.
    fits: BTreeMap<u64, Fit>,
}

fn built_in(shape: Shape) -> (Shape, [Arch; 2]) {
    (shape, Jaw::BOTH.map(|jaw| Arch::built_in(jaw, shape.into())))
}

impl Previewing {
    pub fn new(settings: Arc<Mutex<Settings>>, restyling: Restyling) -> Result<Self, EffectError> {
        let current = lock(&settings).clone();
        let design = |jaw, path: Option<_>| path.map(|path| Arch::load(jaw, path)).transpose();
        Ok(Self {
            designs: [
                design(Jaw::Upper, current.mesh_location.as_deref())?,
                design(Jaw::Lower, current.lower_mesh_location.as_deref())?,
            ],
            networks: networks::load(current.face_model_location.as_deref())?,
            built_in: built_in(current.shape),
            histories: Default::default(),
            mouths: Vec::new(),
            settings,
            restyling,
        })
    }

    /// Also notes where the mouths are.
    fn draw(&mut self, frame: &Frame, inputs: &EffectInputs, settings: &Settings) -> Smiles {
        let (transfer, (_, row_step)) = (inputs.format.space.transfer, inputs.field.rows());
        let par = inputs.format.info.par();
        let camera = &Camera {
            bounds: frame.bounds,
            aspect: row_step as f32 * par.denom().max(1) as f32 / par.numer().max(1) as f32,
            decimated: &|area, factor| {
                let mut picture = frame.decimated(area, factor);
                to_working_values(&mut picture, transfer);
                picture
            },
        };
        let region = |face: &Face| {
            let Rect { x, y, width, height } =
                camera.around(face.outline.map(|point| camera.to_frame().transform_point2(point)));
            (
                "mouth".to_owned(),
                [x, y * row_step, width, height * row_step].map(|number| number as u32),
            )
        };

        if self.built_in.0 != settings.shape {
            self.built_in = built_in(settings.shape);
        }
        let arches = [0, 1].map(|jaw| self.designs[jaw].as_ref().unwrap_or(&self.built_in.1[jaw]));
        let FaceHistory { clock, tracker, fits } = &mut self.histories[inputs.history()];
        let elapsed = clock.advance(inputs.stream_time.seconds_f64());
        let draw = |face: &Face, fit: &mut Fit| {
            let mouth = (face.parting() > 0.0).then(|| self.networks.parser.mouth(camera, face))?;
            let projections = fit.update(arches, face, &mouth, elapsed);
            let smile = Smile::draw(
                [0, 1].map(|jaw| (arches[jaw], projections[jaw])),
                settings.scales(),
                (face, &mouth),
                camera,
            )?;
            let kept_until = if settings.output == Output::Compare { smile.midline } else { 0 };
            Some(Finished {
                whitening: Whitening::new(settings.whitening as f32, fit.shade()),
                smile,
                kept_until,
            })
        };
        let faces = tracker.update(
            &self.networks,
            camera,
            (elapsed, settings.max_faces as usize),
            |face| {
                let mut fit = fits.get(&face.id).cloned().unwrap_or_default();
                (draw(face, &mut fit), (region(face), (face.id, fit)))
            },
        );
        let smiles: Vec<_>;
        (smiles, (self.mouths, *fits)) = faces.into_iter().unzip();
        Smiles { smiles: smiles.into_iter().flatten().collect(), transfer }
    }
}

impl Effect for Previewing {
    fn process(
        &mut self,
        frame: &mut FrameMut,
        inputs: &EffectInputs,
    ) -> Result<Stats, EffectError> {
        let (settings, picture) = (lock(&self.settings).clone(), frame.as_frame());
        let change = self.restyling.observe(&picture, inputs);
        if change == Change::Cut {
            self.histories[inputs.history()] = FaceHistory::default();
        }

        let smiles = self.draw(&picture, inputs, &settings);
        let mut stats = self.restyling.paint_drawn(
            frame,
            &smiles,
            (inputs, change),
            settings.output == Output::Matte,
        )?;
        stats.set_name("smilepreview");
        stats.set("faces", self.mouths.len() as u32);
        Ok(Box::new(move || stats.clone()))
    }

    fn regions(&mut self) -> Vec<RegionOfInterest> {
        std::mem::take(&mut self.mouths)
    }

    fn reset(&mut self) {
        self.histories = Default::default();
        self.restyling.reset();
    }
}
