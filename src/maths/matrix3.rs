//! 3x3 matrices on the stack, for loops in which a general one would spend its time allocating.

use std::ops::Add;

#[derive(Clone, Copy)]
pub struct Matrix3(pub [[f32; 3]; 3]);

pub fn dot(a: [f32; 3], b: [f32; 3]) -> f32 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

impl Matrix3 {
    /// The covariance of independent deviations along the axes, and one more along `direction`.
    pub fn covariance(deviations: [f32; 3], direction: [f32; 3]) -> Self {
        Self([0, 1, 2].map(|i| {
            [0, 1, 2]
                .map(|j| direction[i] * direction[j] + f32::from(i == j) * deviations[i].powi(2))
        }))
    }

    pub fn scaled(self, factor: f32) -> Self {
        Self(self.0.map(|row| row.map(|entry| entry * factor)))
    }

    #[inline(always)]
    pub fn times(&self, vector: [f32; 3]) -> [f32; 3] {
        [dot(self.0[0], vector), dot(self.0[1], vector), dot(self.0[2], vector)]
    }

    fn cofactor(&self, i: usize, j: usize) -> f32 {
        let at = |down: usize, across: usize| self.0[(i + down) % 3][(j + across) % 3];
        at(1, 1) * at(2, 2) - at(1, 2) * at(2, 1)
    }

    pub fn determinant(&self) -> f32 {
        dot(self.0[0], [0, 1, 2].map(|j| self.cofactor(0, j)))
    }

    pub fn inverse(&self) -> Self {
        Self([0, 1, 2].map(|i| [0, 1, 2].map(|j| self.cofactor(j, i))))
            .scaled(self.determinant().recip())
    }
}

impl Add for Matrix3 {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self([0, 1, 2].map(|i| [0, 1, 2].map(|j| self.0[i][j] + other.0[i][j])))
    }
}
