//! One frame through nonnegsynth: locate, measure, solve, apply.

use std::sync::{Arc, Mutex};

use super::proposal::{Generator, Proposal};
use super::settings::{Method, Settings};
use super::view::{Optics, show};
use crate::additive::{Display, Fit, Samples, Solution};
use crate::elements::device::Device;
use crate::elements::paired::{Effect, EffectError, Inputs, Stats, lock};
use crate::picture::Rect;
use crate::picture::cuts::{Change, CutDetector, THUMBNAIL};
use crate::picture::regions::Tracks;
use crate::video::{Cutout, FrameMut};

pub struct Synthesis {
    settings: Arc<Mutex<Settings>>,
    generator: Option<Generator>,
    optics: Option<Optics>,
    /// One for each field.
    histories: [History; 2],
}

#[derive(Default)]
struct History {
    scene: CutDetector,
    items: Tracks<Item>,
    method: Option<Method>,
}

#[derive(Clone, Default)]
struct Item {
    proposal: CutDetector,
    solution: Option<Solution>,
}

struct Solved {
    area: Rect,
    solution: Solution,
    samples: Samples,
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
        Ok(Self { settings, generator, optics: None, histories: Default::default() })
    }
}

impl Effect for Synthesis {
    fn process(&mut self, frame: &mut FrameMut, inputs: &Inputs) -> Result<Stats, EffectError> {
        let settings = lock(&self.settings).clone();
        let display = settings.display(inputs.format.space.transfer)?;
        let proposal = match (inputs.layer("proposal"), &mut self.generator) {
            (Some(layer), _) => Some(Proposal::linked(layer)),
            (None, Some(generator)) => Some(generator.propose(frame)?),
            (None, None) => None,
        };

        let history = &mut self.histories[inputs.history()];
        let cut = history.scene.observe(&frame.thumbnail(THUMBNAIL.0, THUMBNAIL.1)) == Change::Cut;
        if history.method.replace(settings.method) != Some(settings.method)
            || cut
            || proposal.is_none()
        {
            history.items = Tracks::default();
        }
        let items = proposal
            .as_ref()
            .map_or_else(Vec::new, |proposal| history.solve(frame, proposal, &display, &settings));
        let optics = Optics::new(display, inputs.format.step(), self.optics.take());
        let aims: Vec<_> = items.iter().map(|item| item.solution.over(item.area)).collect();
        show(frame, proposal.as_ref(), &aims, self.optics.insert(optics), &settings);
        Ok(Box::new(move || stats(&items, cut)))
    }

    fn reset(&mut self) {
        self.histories = Default::default();
    }
}

impl History {
    fn solve(
        &mut self,
        frame: &FrameMut,
        proposal: &Proposal,
        display: &Display,
        settings: &Settings,
    ) -> Vec<Solved> {
        let spacing = Samples::spacing(&proposal.items);
        let solve = |(area, item): &mut (Rect, Item)| {
            let samples = Samples::gather(display, frame.bounds, *area, spacing, |row| {
                let Cutout { colour, alpha } = proposal.read(row);
                (frame.read(row), colour, alpha)
            });
            let (mut solution, change) = rayon::join(
                || settings.objective().solve(&samples),
                || item.proposal.observe(&samples.thumbnail(THUMBNAIL.0, THUMBNAIL.1)),
            );
            if let Some(previous) = item.solution.as_ref().filter(|_| change == Change::None) {
                solution.smooth(previous, settings.smoothing as f32);
            }
            item.solution = Some(solution.clone());
            Solved { area: *area, samples, solution }
        };
        self.items.follow(&proposal.items, |_| false).iter_mut().map(solve).collect()
    }
}

/// Means over the items, by covered area.
fn stats(items: &[Solved], cut: bool) -> gst::Structure {
    let fits: Vec<_> = items.iter().map(|item| (item, item.samples.fit(&item.solution))).collect();
    let total: f32 = fits.iter().map(|(_, fit)| fit.pixels).sum();
    let mean = |value: fn(&Solved, &Fit) -> f32, of_nothing: f64| match total > 0.0 {
        true => {
            fits.iter().map(|(item, fit)| f64::from(value(item, fit) * fit.pixels / total)).sum()
        }
        false => of_nothing,
    };
    gst::Structure::builder("nonnegsynth")
        .field("items", items.len() as u32)
        .field("gain", mean(|item, _| item.solution.gain, 1.0))
        .field("offset", mean(|item, _| item.solution.offsets.mean(), 0.0))
        .field("n-psnr", mean(|_, fit| fit.n_psnr, 100.0))
        .field("out-of-reach", mean(|_, fit| fit.out_of_reach, 0.0))
        .field("cut", cut)
        .build()
}
