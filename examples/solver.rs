//! Solves Poisson's equation on a cube by conjugate gradients, with an SSOR preconditioner. The
//! solver and its preconditioner each embed a profile.
//!
//! `cargo run --release --example solver [POINTS_PER_SIDE [SOLVES]]`

use std::error::Error;
use std::time::Instant;

use timeprofile::{Kind, TimeProfile};

const TOLERANCE: f64 = 1e-8;

/// A cube of unknowns inside a layer of zeros, which is the boundary condition.
#[derive(Clone, Copy)]
struct Grid {
    side: usize,
}

impl Grid {
    fn unknowns(self) -> u64 {
        self.side.pow(3) as u64
    }

    fn zeros(self) -> Vec<f64> {
        vec![0.0; (self.side + 2).pow(3)]
    }

    /// The distances to a point's neighbours in y and z.
    fn strides(self) -> (usize, usize) {
        (self.side + 2, (self.side + 2).pow(2))
    }

    /// The indices of each line of unknowns.
    fn lines(self) -> impl DoubleEndedIterator<Item = std::ops::Range<usize>> {
        let ((dy, dz), side) = (self.strides(), self.side);
        let starts =
            (0..side * side).map(move |line| (line / side + 1) * dz + (line % side + 1) * dy + 1);
        starts.map(move |start| start..start + side)
    }
}

timeprofile::kinds! {
    enum Sweep { Forward, Backward }
}

/// Symmetric successive over-relaxation.
struct Ssor {
    grid: Grid,
    profile: TimeProfile<Sweep>,
}

impl Ssor {
    fn apply(&self, r: &[f64], z: &mut [f64]) {
        let (dy, dz) = self.grid.strides();
        let weight = 1.7 / 6.0;
        let mut sweep = self.profile.scope(Sweep::Forward);
        for line in self.grid.lines() {
            for i in line {
                z[i] = weight * (r[i] + z[i - dy] + z[i - dz] + z[i - 1]);
            }
        }
        sweep.switch(Sweep::Backward);
        for line in self.grid.lines().rev() {
            for i in line.rev() {
                z[i] += weight * (z[i + dy] + z[i + dz] + z[i + 1]);
            }
        }
        for kind in [Sweep::Forward, Sweep::Backward] {
            self.profile.add_flops(kind, 4 * self.grid.unknowns());
            self.profile.add_bytes(kind, 2 * 8 * self.grid.unknowns());
        }
    }
}

struct ConjugateGradients {
    grid: Grid,
    preconditioner: Ssor,
    profile: TimeProfile,
}

impl ConjugateGradients {
    fn new(grid: Grid) -> Self {
        let preconditioner = Ssor { grid, profile: TimeProfile::with_kinds("ssor") };
        Self { grid, preconditioner, profile: TimeProfile::new("cg") }
    }

    /// The seven-point Laplacian.
    fn apply(&self, x: &[f64], y: &mut [f64]) {
        let _stencil = self.profile.scope(Kind::DslashKernel);
        let (dy, dz) = self.grid.strides();
        for line in self.grid.lines() {
            for i in line {
                y[i] = 6.0 * x[i]
                    - x[i - 1]
                    - x[i + 1]
                    - x[i - dy]
                    - x[i + dy]
                    - x[i - dz]
                    - x[i + dz];
            }
        }
        self.profile.add_flops(Kind::DslashKernel, 7 * self.grid.unknowns());
        self.profile.add_bytes(Kind::DslashKernel, 2 * 8 * self.grid.unknowns());
    }

    /// Returns the number of iterations and the true relative residual.
    fn solve(&self, b: &[f64]) -> Result<(u64, f64), timeprofile::Error> {
        let tp = &self.profile;
        tp.start(Kind::Init)?;
        let [mut x, mut z, mut q] = [(); 3].map(|()| self.grid.zeros());
        let mut r = b.to_vec();

        tp.switch(Kind::Init, Kind::Preamble)?;
        self.preconditioner.apply(&r, &mut z);
        let (mut p, mut rz, bb) = (z.clone(), dot(&r, &z), dot(b, b));

        tp.switch(Kind::Preamble, Kind::Compute)?;
        let mut iterations = 0;
        loop {
            self.apply(&p, &mut q);
            let alpha = rz / dot(&p, &q);
            x.iter_mut().zip(&p).for_each(|(x, p)| *x += alpha * p);
            r.iter_mut().zip(&q).for_each(|(r, q)| *r -= alpha * q);
            self.preconditioner.apply(&r, &mut z);
            let previous_rz = std::mem::replace(&mut rz, dot(&r, &z));
            let beta = rz / previous_rz;
            p.iter_mut().zip(&z).for_each(|(p, z)| *p = z + beta * *p);
            // Rates are over a kind's total time, so count the stencil and the sweeps inside it too.
            tp.add_flops(Kind::Compute, (12 + 7 + 8) * self.grid.unknowns());
            iterations += 1;
            if dot(&r, &r) <= TOLERANCE.powi(2) * bb || iterations == 10_000 {
                break;
            }
            tp.switch(Kind::Compute, Kind::Compute)?; // a lap: each iteration is one call
        }

        tp.switch(Kind::Compute, Kind::Epilogue)?;
        self.apply(&x, &mut q);
        q.iter_mut().zip(b).for_each(|(q, b)| *q -= b);
        let residual = (dot(&q, &q) / bb).sqrt();
        tp.stop(Kind::Epilogue)?;
        Ok((iterations, residual))
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn main() -> Result<(), Box<dyn Error>> {
    let argument =
        |at, default| std::env::args().nth(at).map_or(Ok(default), |text| text.parse::<usize>());
    let (grid, solves) = (Grid { side: argument(1, 80)?.max(1) }, argument(2, 3)?.max(1));
    let solver = ConjugateGradients::new(grid);

    let mut b = grid.zeros();
    grid.lines().flatten().for_each(|i| b[i] = 1.0 + (i as f64).sin());
    let mut outcome = solver.solve(&b)?;
    timeprofile::reset(); // that was the warm-up

    let begun = Instant::now();
    for _ in 0..solves {
        outcome = solver.solve(&b)?;
    }
    let ((iterations, residual), seconds) = (outcome, begun.elapsed().as_secs_f64());
    println!(
        "{solves} solves of {}³ unknowns in {seconds:.5} s: {iterations} iterations each, residual {residual:.1e}",
        grid.side
    );
    if residual > 2.0 * TOLERANCE || residual.is_nan() {
        return Err("the solver did not converge".into());
    }

    solver.profile.print();
    solver.preconditioner.profile.print();
    TimeProfile::print_global();
    Ok(())
}
