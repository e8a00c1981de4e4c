//! One frame through nonnegsynth: locate, measure, solve, apply.

use std::sync::{Arc, Mutex};

use super::proposal::{Generator, Proposal};
use super::settings::{Output, Settings};
use crate::additive::{Display, Fit, Objective, Samples, Solution};
use crate::elements::device::Device;
use crate::elements::paired::{Effect, EffectError, Inputs, lock};
use crate::picture::Rect;
use crate::picture::cuts::{Change, CutDetector, THUMBNAIL};
use crate::picture::regions::Tracks;
use crate::video::{Cutout, FrameMut};

/// The size of the pieces that a frame is worked on in, which stay in a near cache.
const TILE: (usize, usize) = (1024, 8);

pub struct Synthesis {
    settings: Arc<Mutex<Settings>>,
    generator: Option<Generator>,
    /// One for each field.
    histories: [History; 2],
}

#[derive(Default)]
struct History {
    scene: CutDetector,
    items: Tracks<Item>,
    objective: Option<Objective>,
}

#[derive(Default)]
struct Item {
    proposal: CutDetector,
    solution: Option<Solution>,
}

struct Solved {
    area: Rect,
    solution: Solution,
    fit: Fit,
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
        Ok(Self { settings, generator, histories: Default::default() })
    }
}

impl Effect for Synthesis {
    fn process(
        &mut self,
        frame: &mut FrameMut,
        inputs: &Inputs,
    ) -> Result<gst::Structure, EffectError> {
        let settings = lock(&self.settings).clone();
        let display = settings.display(inputs.format.space.transfer)?;
        let proposal = match (inputs.layer("proposal"), &mut self.generator) {
            (Some(layer), _) => Some(Proposal::Linked(layer.into())),
            (None, Some(generator)) => Some(generator.propose(frame)?),
            (None, None) => None,
        };

        let history = &mut self.histories[inputs.history()];
        let cut = history.scene.observe(&frame.thumbnail(THUMBNAIL.0, THUMBNAIL.1)) == Change::Cut;
        if history.objective.replace(settings.objective()) != Some(settings.objective())
            || cut
            || proposal.is_none()
        {
            history.items = Tracks::default();
        }
        let items = proposal
            .as_ref()
            .map_or_else(Vec::new, |proposal| history.solve(frame, proposal, &display, &settings));
        show(frame, proposal.as_ref(), &items, &display, &settings);
        Ok(stats(&items, cut))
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
        let areas = proposal.items();
        let spacing = Samples::spacing(&areas);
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
            Solved {
                area: *area,
                fit: samples.fit(&solution, spacing),
                solution: solution.widened(area.width),
            }
        };
        self.items.follow(&areas, |_| false).iter_mut().map(solve).collect()
    }
}

fn show(
    frame: &mut FrameMut,
    proposal: Option<&Proposal>,
    items: &[Solved],
    display: &Display,
    settings: &Settings,
) {
    let bounds = frame.bounds;
    let first_solved = if settings.output == Output::Compare { bounds.width / 2 } else { 0 };
    let solved = Rect::spanning(first_solved..bounds.width, bounds.rows());
    frame.for_each_band(bounds.rows(), |band| {
        for tile in band.bounds.tiles(TILE.0, TILE.1) {
            let mut scene = band.read(tile);
            match proposal.filter(|_| items.iter().any(|item| item.area.overlaps(tile))) {
                None => display.show_nothing(settings.view(), &mut scene),
                Some(proposal) => {
                    let Cutout { colour: mut target, alpha } = proposal.read(tile);
                    for item in items {
                        item.solution.apply(
                            item.area,
                            item.area.intersection(solved),
                            tile,
                            &mut target,
                        );
                    }
                    display.show(settings.view(), &mut scene, &target, alpha.as_ref());
                }
            }
            band.write(tile, &scene);
        }
    });
}

/// Means over the items, by covered area.
fn stats(items: &[Solved], cut: bool) -> gst::Structure {
    let total: f32 = items.iter().map(|item| item.fit.pixels).sum();
    let mean = |value: fn(&Solved) -> f32, of_nothing: f64| match items {
        [] => of_nothing,
        _ => items.iter().map(|item| f64::from(value(item) * item.fit.pixels / total)).sum(),
    };
    gst::Structure::builder("nonnegsynth")
        .field("items", items.len() as u32)
        .field("gain", mean(|item| item.solution.gain, 1.0))
        .field("offset", mean(|item| item.solution.mean_offset(), 0.0))
        .field("n-psnr", mean(|item| item.fit.n_psnr, 100.0))
        .field("out-of-reach", mean(|item| item.fit.out_of_reach, 0.0))
        .field("cut", cut)
        .build()
}
