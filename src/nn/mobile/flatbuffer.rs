//! Reads the tables of a FlatBuffer by field number. The `flatbuffers` crate would need either
//! thousands of generated lines or `unsafe`.

#[derive(Clone, Copy)]
pub struct Table<'a> {
    bytes: &'a [u8],
    start: usize,
}

fn read<const N: usize>(bytes: &[u8], at: usize) -> Option<[u8; N]> {
    bytes.get(at..)?.first_chunk().copied()
}

fn number(bytes: &[u8], at: usize) -> Option<usize> {
    read(bytes, at).map(|bytes| u32::from_le_bytes(bytes) as usize)
}

/// Where the offset that is stored at `at` leads.
fn follow(bytes: &[u8], at: usize) -> Option<usize> {
    at.checked_add(number(bytes, at)?)
}

impl<'a> Table<'a> {
    pub fn root(bytes: &'a [u8]) -> Option<Self> {
        Some(Self { bytes, start: follow(bytes, 0)? })
    }

    /// Where a field is stored. One that has its default value is not.
    fn locate(self, field: usize) -> Option<usize> {
        let back = i32::from_le_bytes(read(self.bytes, self.start)?);
        let index = self.start.checked_add_signed(-(back as isize))?;
        let entry = |at: usize| {
            read(self.bytes, index + at).map(|bytes| usize::from(u16::from_le_bytes(bytes)))
        };
        let at = Some(4 + 2 * field).filter(|at| Some(*at) < entry(0))?;
        entry(at).filter(|offset| *offset > 0).map(|offset| self.start + offset)
    }

    pub fn byte(self, field: usize) -> u8 {
        self.locate(field).and_then(|at| self.bytes.get(at).copied()).unwrap_or(0)
    }

    pub fn number(self, field: usize) -> usize {
        self.locate(field).and_then(|at| number(self.bytes, at)).unwrap_or(0)
    }

    pub fn table(self, field: usize) -> Option<Self> {
        Some(Self { start: follow(self.bytes, self.locate(field)?)?, ..self })
    }

    /// The start and the length of a vector.
    fn vector(self, field: usize) -> Option<(usize, usize)> {
        let at = follow(self.bytes, self.locate(field)?)?;
        Some((at + 4, number(self.bytes, at)?))
    }

    pub fn bytes(self, field: usize) -> Option<&'a [u8]> {
        let (start, len) = self.vector(field)?;
        self.bytes.get(start..)?.get(..len)
    }

    pub fn numbers(self, field: usize) -> Option<Vec<usize>> {
        let (start, len) = self.vector(field)?;
        (0..len).map(|index| number(self.bytes, start + 4 * index)).collect()
    }

    pub fn tables(self, field: usize) -> Option<Vec<Self>> {
        let (start, len) = self.vector(field)?;
        (0..len)
            .map(|index| Some(Self { start: follow(self.bytes, start + 4 * index)?, ..self }))
            .collect()
    }
}
