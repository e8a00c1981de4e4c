//! One frame through nonnegsynth: locate, measure, solve, apply.

use std::cell::LazyCell;
use std::sync::{Arc, Mutex};

use super::proposal::{Generator, Proposal};
use super::scene::Scene;
use super::settings::{Method, Output, Settings};
use super::view::show;
use crate::additive::{
    FastPaths, Layout, Lift, PictureReader, Quality, Shader, Solved, Solver, Transfers, mean_light,
};
use crate::elements::device::Device;
use crate::elements::paired::{Effect, EffectError, EffectInputs, Stats, lock};
use crate::picture::transfer::Transfer;
use crate::video::{FrameMut, PlacedFrame};

/// The value that a control source gives a property at a stream time, if it has one.
type Control = Box<dyn Fn(gst::ClockTime) -> Option<f64> + Send>;

pub struct Synthesiser {
    settings: Arc<Mutex<Settings>>,
    scene_gain_at: Control,
    generator: Option<Generator>,
    fast_paths: Option<FastPaths>,
    /// One for each field.
    histories: [History; 2],
}

#[derive(Default)]
struct History {
    scene: Scene,
    solver: Solver,
}

impl Synthesiser {
    pub fn new(
        settings: Arc<Mutex<Settings>>,
        scene_gain_at: Control,
        device: Device,
        threads: usize,
    ) -> Result<Self, EffectError> {
        let current = lock(&settings).clone();
        current.tint()?;
        let generator = current
            .generator_location
            .map(|path| Generator::load(&path, device, threads))
            .transpose()?;
        Ok(Self {
            settings,
            scene_gain_at,
            generator,
            fast_paths: None,
            histories: Default::default(),
        })
    }

    /// The settings for a frame. A controlled `scene-gain` is read at the time when the camera's
    /// frame was exposed.
    fn settings(&self, inputs: &EffectInputs) -> Result<Settings, EffectError> {
        let mut settings = lock(&self.settings).clone();
        let Some(camera) = inputs.side("scene") else { return Ok(settings) };
        let rivals = [
            (inputs.side("proposal").is_some(), "the proposal pad"),
            (self.generator.is_some(), "generator-location"),
        ];
        if let Some((_, rival)) = rivals.into_iter().find(|(is_there, _)| *is_there) {
            return Err(EffectError::Settings(format!(
                "with the scene pad, sink carries the proposal; leave out scene or {rival}"
            )));
        }
        let exposed = inputs.stream_time.nseconds().checked_add_signed(-camera.age);
        let gain = exposed.and_then(|time| (self.scene_gain_at)(time.try_into().ok()?));
        settings.scene_gain = gain.unwrap_or(settings.scene_gain);
        Ok(settings)
    }
}

impl Effect for Synthesiser {
    fn process(
        &mut self,
        frame: &mut FrameMut,
        inputs: &EffectInputs,
    ) -> Result<Stats, EffectError> {
        let (settings, camera) = (self.settings(inputs)?, inputs.side("scene"));
        let (sink_transfer, mut scratch) =
            (settings.transfer(inputs.format.space.transfer), Default::default());
        let proposal = match (camera, inputs.placed("proposal"), &mut self.generator) {
            (Some(_), ..) => {
                let own = frame.snapshot(inputs.format, &mut scratch);
                Some(Proposal::linked((
                    PlacedFrame::in_place(own, inputs.field, inputs.premultiplied),
                    sink_transfer,
                )))
            }
            (_, Some(placed), _) => {
                Some(Proposal::linked(settings.in_light(placed, inputs.format)))
            }
            (.., Some(generator)) => Some(generator.propose(frame, sink_transfer)?),
            _ => None,
        };

        let History { scene, solver } = &mut self.histories[inputs.history()];
        let cut = match camera {
            Some(side) => scene.take_side(side, frame.bounds, inputs, &settings),
            None => scene.take_frame(frame, inputs, &settings),
        };
        let forecast = scene.forecast();
        let scene: &dyn PictureReader = forecast.map_or(&*frame, |forecast| forecast);
        let transfers = Transfers {
            scene: if forecast.is_some() { Transfer::Linear } else { sink_transfer },
            proposal: proposal.as_ref().map_or(sink_transfer, |proposal| proposal.transfer),
            residual: settings.residual_transfer(),
            combined: sink_transfer,
        };
        let mean_scene = LazyCell::new(|| mean_light(scene, frame.bounds, transfers.scene));
        let display = settings.display(transfers, || *mean_scene)?;

        let layout = match (&proposal, settings.method) {
            (Some(proposal), Method::Perceptual) => {
                Layout::of_shapes(frame.bounds, &proposal.parts, proposal, transfers.proposal)
            }
            (Some(proposal), _) => Layout::of_boxes(frame.bounds, &proposal.parts),
            (None, _) => Layout::of_boxes(frame.bounds, &[]),
        };
        if cut || proposal.is_none() {
            *solver = Solver::default();
        }
        let solved = proposal.as_ref().map_or_else(Vec::new, |proposal| {
            let pace = (settings.smoothing as f32, inputs.running_time as f64 * 1e-9);
            solver.solve(&display, [scene, proposal], &layout, settings.objective(), pace)
        });
        let has_graphics = solved.iter().any(|item| item.picture < 1.0);
        let mean_scene = if has_graphics { *mean_scene } else { None };

        let view = settings.view();
        self.fast_paths =
            FastPaths::new(display, view, inputs.format.step(), self.fast_paths.take());
        let shader = Shader {
            display: &display,
            fast_paths: self.fast_paths.as_ref(),
            view,
            forecast,
            layout: &layout,
            lift: mean_scene.map_or(Lift::NONE, |scene| Lift::new(&display, scene)),
            first_solved: if settings.output == Output::Compare {
                frame.bounds.width / 2
            } else {
                0
            },
            targets: Shader::targets(&layout, &solved),
        };
        // A proposal's alpha has done its work, and must not be applied again downstream.
        show(frame, proposal.as_ref(), &shader, camera.is_some());
        Ok(Box::new(move || stats(&solved, cut)))
    }

    fn reset(&mut self) {
        self.histories = Default::default();
    }
}

/// Means over the items, by covered area.
fn stats(items: &[Solved], cut: bool) -> gst::Structure {
    let qualities: Vec<_> = items.iter().map(|item| (item, item.quality())).collect();
    let total: f32 = qualities.iter().map(|(_, quality)| quality.pixels).sum();
    let mean = |value: fn(&Solved, &Quality) -> f32, of_nothing: f64| match total > 0.0 {
        true => qualities
            .iter()
            .map(|(item, quality)| f64::from(value(item, quality) * quality.pixels / total))
            .sum(),
        false => of_nothing,
    };
    gst::Structure::builder("nonnegsynth")
        .field("items", items.len() as u32)
        .field("graphics", mean(|item, _| 1.0 - item.picture, 0.0))
        .field("gain", mean(|item, _| item.solution.gains.mean(), 1.0))
        .field("offset", mean(|item, _| item.solution.offsets.mean(), 0.0))
        .field("n-psnr", mean(|_, quality| quality.n_psnr, 100.0))
        .field("out-of-reach", mean(|_, quality| quality.out_of_reach, 0.0))
        .field("cut", cut)
        .build()
}
