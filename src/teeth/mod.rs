//! New teeth: their arches, how those are fitted to a person, and how they are drawn.
//!
//! An arch is modelled as an upper one, in millimetres: x to the right, y down and z to the back,
//! with the origin at the middle of the biting edge. A lower one is turned over to be drawn.

mod anatomy;
mod arch;
mod design;
mod draw;
mod fit;
mod raster;
mod relief;
mod whitening;

pub use self::anatomy::{Jaw, Shape};
pub use self::arch::Arch;
pub use self::design::DesignError;
pub use self::draw::{Scales, Smile};
pub use self::fit::Fit;
pub use self::whitening::Whitening;
