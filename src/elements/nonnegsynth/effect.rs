//! One frame through nonnegsynth: locate, measure, solve, apply.

use std::cell::LazyCell;
use std::sync::{Arc, Mutex};

use super::proposal::{Generator, Proposal};
use super::scene::Scene;
use super::settings::{Method, Output, Settings};
use super::view::show;
use crate::additive::{
    Curves, Fit, Layout, Lift, Shader, Shortcuts, Solved, Solver, Source, mean_light,
};
use crate::elements::device::Device;
use crate::elements::paired::{Effect, EffectError, Inputs, Stats, lock};
use crate::picture::transfer::Transfer;
use crate::video::FrameMut;

pub struct Synthesis {
    settings: Arc<Mutex<Settings>>,
    generator: Option<Generator>,
    shortcuts: Option<Shortcuts>,
    /// One for each field.
    histories: [History; 2],
}

#[derive(Default)]
struct History {
    scene: Scene,
    solver: Solver,
    /// What the solver's memory holds for.
    solved_for: Option<(Method, Transfer)>,
}

impl Synthesis {
    pub fn new(
        settings: Arc<Mutex<Settings>>,
        device: Device,
        threads: usize,
    ) -> Result<Self, EffectError> {
        let current = lock(&settings).clone();
        current.tint()?;
        let generator = current
            .generator_location
            .map(|path| Generator::load(&path, device, threads))
            .transpose()?;
        Ok(Self { settings, generator, shortcuts: None, histories: Default::default() })
    }
}

impl Effect for Synthesis {
    fn process(&mut self, frame: &mut FrameMut, inputs: &Inputs) -> Result<Stats, EffectError> {
        let settings = lock(&self.settings).clone();
        let own_curve = inputs.format.space.transfer;
        let proposal = match (inputs.layer("proposal"), &mut self.generator) {
            (Some(layer), _) => Some(Proposal::linked(layer, own_curve)),
            (None, Some(generator)) => Some(generator.propose(frame)?),
            (None, None) => None,
        };

        let History { scene, solver, solved_for } = &mut self.histories[inputs.history()];
        let cut = scene.update(frame, inputs, &settings);
        let forecast = scene.forecast();
        let curves = Curves {
            scene: if forecast.is_some() { Transfer::Linear } else { settings.curve(own_curve) },
            proposal: settings
                .curve(proposal.as_ref().map_or(own_curve, |proposal| proposal.curve)),
            residual: settings.residual_curve(),
            combined: settings.curve(own_curve),
        };
        let scene: &dyn Source = forecast.map_or(&*frame, |forecast| forecast);
        let mean_scene = LazyCell::new(|| mean_light(scene, frame.bounds, curves.scene));
        let display = settings.display(curves, || *mean_scene)?;

        let now = proposal.as_ref().map(|_| (settings.method, curves.proposal));
        if std::mem::replace(solved_for, now) != now || cut {
            *solver = Solver::default();
        }
        let layout = match (&proposal, settings.method) {
            (None, _) => Layout::of_boxes(frame.bounds, &[]),
            (Some(proposal), Method::Perceptual) => {
                Layout::of_shapes(frame.bounds, &proposal.parts, proposal, curves.proposal)
            }
            (Some(proposal), _) => Layout::of_boxes(frame.bounds, &proposal.parts),
        };
        let solved = proposal.as_ref().map_or_else(Vec::new, |proposal| {
            let smoothing = settings.smoothing as f32;
            solver.solve(&display, [scene, proposal], &layout, settings.objective(), smoothing)
        });
        let has_graphics = solved.iter().any(|item| item.picture < 1.0);
        let mean_scene = if has_graphics { *mean_scene } else { None };

        let view = settings.view();
        self.shortcuts = Shortcuts::new(display, view, inputs.format.step(), self.shortcuts.take());
        let shader = Shader {
            display: &display,
            shortcuts: self.shortcuts.as_ref(),
            view,
            forecast,
            layout: &layout,
            lift: mean_scene.map_or(Lift::NONE, |scene| Lift::new(&display, scene)),
            first_solved: if settings.output == Output::Compare {
                frame.bounds.width / 2
            } else {
                0
            },
            aims: Shader::aims(&layout, &solved),
        };
        show(frame, proposal.as_ref(), &shader);
        Ok(Box::new(move || stats(&solved, cut)))
    }

    fn reset(&mut self) {
        self.histories = Default::default();
    }
}

/// Means over the items, by covered area.
fn stats(items: &[Solved], cut: bool) -> gst::Structure {
    let fits: Vec<_> = items.iter().map(|item| (item, item.fit())).collect();
    let total: f32 = fits.iter().map(|(_, fit)| fit.pixels).sum();
    let mean = |value: fn(&Solved, &Fit) -> f32, of_nothing: f64| match total > 0.0 {
        true => {
            fits.iter().map(|(item, fit)| f64::from(value(item, fit) * fit.pixels / total)).sum()
        }
        false => of_nothing,
    };
    gst::Structure::builder("nonnegsynth")
        .field("items", items.len() as u32)
        .field("graphics", mean(|item, _| 1.0 - item.picture, 0.0))
        .field("gain", mean(|item, _| item.solution.gains.mean(), 1.0))
        .field("offset", mean(|item, _| item.solution.offsets.mean(), 0.0))
        .field("n-psnr", mean(|_, fit| fit.n_psnr, 100.0))
        .field("out-of-reach", mean(|_, fit| fit.out_of_reach, 0.0))
        .field("cut", cut)
        .build()
}
