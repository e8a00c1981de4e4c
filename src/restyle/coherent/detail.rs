//! Follows the network's match of one overlay from frame to frame.

use rayon::prelude::*;

use super::inputs::Inputs;
use super::look::Look;
use super::network::{self, CompactNetwork, Detail, FeatureFilter};
use super::source::Window;
use super::surrogate::{Example, Surrogate};
use super::tone::HighlightLimit;
use crate::nn::EngineError;
use crate::picture::temporal::Average;
use crate::picture::{Cutout, Picture};
use crate::restyle::Feedback;

/// The largest area, in pixels, on all of which the network runs. On more, its surrogate does.
const LARGEST_DIRECT: usize = 32_768;
/// The windows that the surrogate is fitted on, and its time constant in seconds.
const EXAMPLE_SIZE: (usize, usize) = (40, 40);
const EXAMPLES: usize = 9;
const SURROGATE_TIME: f32 = 0.12;

#[derive(Clone, Default)]
pub struct DetailFilter {
    features: FeatureFilter,
    surrogate: Average<Surrogate>,
}

/// A window of the overlay through the lens, then in the light, and then with grain.
struct Stages {
    focused: Cutout,
    lit: Picture,
    filmed: Window,
}

impl Stages {
    fn of(Window { area, cutout }: Window, look: &Look, inputs: &Inputs) -> Self {
        let whole = cutout.colour.bounds();
        let focused = look.focused(cutout, whole, inputs.outline);
        let mut lit = focused.clone();
        look.light(&mut lit.colour, area);
        let lit = network::extended(&lit);
        let mut colour = lit.clone();
        look.add_grain(&mut colour, area, 1.0);
        let filmed = Window { area, cutout: Cutout { colour, alpha: focused.alpha.clone() } };
        Self { focused, lit, filmed }
    }
}

fn needs_surrogate(inputs: &Inputs) -> bool {
    inputs.overlay.bounds.area() > LARGEST_DIRECT
}

impl DetailFilter {
    /// Whether it has measured all that this overlay needs.
    pub fn is_ready(&self, inputs: &Inputs) -> bool {
        self.features.change.is_some()
            && (self.surrogate.value.is_some() || !needs_surrogate(inputs))
    }

    /// Compares the real thing, less its `highlights`, with the overlay as the `full` look leaves it.
    pub fn update(
        &mut self,
        (network, feedback): (&dyn CompactNetwork, Feedback),
        inputs: &Inputs,
        full: &Look,
        highlights: Option<HighlightLimit>,
        elapsed: f32,
    ) -> Result<(), EngineError> {
        let stages = |window| Stages::of(window, full, inputs);
        let of_overlay = || {
            let windows = network::windows(inputs.overlay).into_iter();
            network::features(network, &Vec::from_iter(windows.map(|window| stages(window).filmed)))
        };
        let (overlay, camera) =
            rayon::join(of_overlay, || inputs.camera_features(network, highlights));
        if let Some((overlay, camera)) = overlay?.zip(camera?) {
            self.features.update(&overlay, &camera, feedback, elapsed);
        }

        let Some(change) = self.features.change.as_ref().filter(|_| needs_surrogate(inputs)) else {
            self.surrogate = Average::default();
            return Ok(());
        };
        let example = |window| {
            let Stages { focused, lit, filmed } = stages(window);
            Ok(Example { focused, lit, residual: network.residual(&filmed.cutout.colour, change)? })
        };
        let windows = inputs.overlay.windows(EXAMPLE_SIZE, EXAMPLES);
        let examples: Result<Vec<_>, _> = windows.into_par_iter().map(example).collect();
        self.surrogate.update(Surrogate::fit(&examples?), 1.0, elapsed, SURROGATE_TIME);
        Ok(())
    }

    /// The match at an `amount`, and its colours at a share `tone` of that. It comes either as the
    /// surrogate or for the network itself to apply.
    pub fn scaled(&self, amount: f32, tone: f32) -> (Surrogate, Option<Detail>) {
        let detail = |change| Detail { change, amount, tone };
        match &self.surrogate.value {
            Some(surrogate) => (surrogate.scaled(amount * tone, amount), None),
            None => (Surrogate::NONE, self.features.change.clone().map(detail)),
        }
    }
}
