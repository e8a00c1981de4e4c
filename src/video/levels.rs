//! What a component's codes stand for.

#[derive(Clone, Copy)]
pub struct Levels {
    /// The code of black, or of no colour.
    pub zero: f32,
    /// The codes in one unit.
    pub span: f32,
}

impl Levels {
    pub fn new(depth: u32, is_chroma: bool, is_limited: bool) -> Self {
        let (full, step) = (((1 << depth) - 1) as f32, (1 << (depth - 8)) as f32);
        let (zero, span) = match (is_chroma, is_limited) {
            (false, false) => (0.0, full),
            (false, true) => (16.0 * step, 219.0 * step),
            (true, false) => (128.0 * step, full),
            (true, true) => (128.0 * step, 224.0 * step),
        };
        Self { zero, span }
    }
}
