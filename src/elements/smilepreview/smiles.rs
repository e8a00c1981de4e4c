//! The new teeth of every face in a frame, as one overlay for smilestyle's code.

use crate::elements::smilestyle::Drawn;
use crate::picture::transfer::Transfer;
use crate::picture::{Cutout, Picture, Plane, Rect};
use crate::restyle::coherent::{ColourPair, from_working_values, to_working_values};
use crate::teeth::{Smile, Whitening};

pub struct Smiles {
    pub smiles: Vec<Finished>,
    pub transfer: Transfer,
}

pub struct Finished {
    pub smile: Smile,
    pub whitening: Whitening,
    /// The columns of the frame, before this one, in which the old teeth are kept.
    pub kept_until: usize,
}

impl Smiles {
    fn within(&self, area: Rect) -> impl Iterator<Item = &Finished> {
        self.smiles.iter().filter(move |one| one.smile.area.overlaps(area))
    }
}

impl Drawn for Smiles {
    fn parts(&self) -> Vec<Rect> {
        self.smiles.iter().map(|one| one.smile.area).collect()
    }

    fn read(&self, area: Rect) -> Cutout {
        let mut colour = Picture::filled(area.width, area.height, 0.0);
        let mut alpha = Plane::filled(area.width, area.height, 0.0);
        for Finished { smile, .. } in self.within(area) {
            colour.paste(area, &smile.colour, smile.area);
            alpha.paste(area, &smile.alpha, smile.area);
        }
        from_working_values(&mut colour, self.transfer);
        Cutout { colour, alpha: Some(alpha) }
    }

    fn counterpart(&self, area: Rect) -> Option<ColourPair> {
        let [counterpart, overlay] = self.within(area).next()?.smile.shades.map(Into::into);
        Some(ColourPair { overlay, counterpart })
    }

    fn finish(&self, area: Rect, matched: &mut Cutout) {
        to_working_values(&mut matched.colour, self.transfer);
        for Finished { smile, whitening, kept_until } in self.within(area) {
            let mut enamel = Plane::filled(area.width, area.height, 0.0);
            enamel.paste(area, &smile.enamel, smile.area);
            whitening.apply(&mut matched.colour, &enamel);
            let kept = smile.area.intersection(Rect { x: 0, width: *kept_until, ..smile.area });
            let nothing = Plane::filled(kept.width, kept.height, 0.0);
            matched.alpha.iter_mut().for_each(|alpha| alpha.paste(area, &nothing, kept));
        }
        from_working_values(&mut matched.colour, self.transfer);
    }
}
