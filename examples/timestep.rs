//! Integrates a star cluster under its own gravity, with regions in place of profiles, and workers
//! under their caller. It runs for a few seconds: Ctrl-C gives the report so far.
//!
//! The report shows three flaws. The workers' shares are unequal, a check in step 700 is slow, and
//! the steps grow longer as stars are born.
//!
//! `TIMEPROFILE=table,json=run.json,trace=trace.json cargo run --release --example timestep`

use std::error::Error;

use timeprofile::{function, here, iterations, region};

const STEPS: usize = 2000;
const WORKERS: usize = 2;
const MASS: f64 = 1e-3;
const TIME_STEP: f64 = 1e-4;
const SOFTENING: f64 = 0.01;

type Vector = [f64; 3];

/// Stars of equal mass.
struct Cluster {
    positions: Vec<Vector>,
    velocities: Vec<Vector>,
}

fn between(from: &Vector, to: &Vector) -> (Vector, f64) {
    let offset: Vector = std::array::from_fn(|axis| to[axis] - from[axis]);
    (offset, (squared(&offset) + SOFTENING).sqrt())
}

fn squared(vector: &Vector) -> f64 {
    vector.iter().map(|part| part * part).sum()
}

fn advance(values: &mut [Vector], rates: &[Vector], time: f64) {
    for (value, rate) in values.as_flattened_mut().iter_mut().zip(rates.as_flattened()) {
        *value += time * rate;
    }
}

/// The `index`th of some points that fill the unit cube evenly.
fn scattered(index: usize) -> Vector {
    [2.0f64, 3.0, 5.0].map(|prime| (index as f64 * prime.sqrt()).fract())
}

impl Cluster {
    fn new(stars: usize) -> Self {
        function!();
        Self { positions: (0..stars).map(scattered).collect(), velocities: vec![[0.0; 3]; stars] }
    }

    fn add_star(&mut self) {
        self.positions.push(scattered(self.positions.len()));
        self.velocities.push([0.0; 3]);
    }

    /// The accelerations from each pair of one of `stars` and an earlier star.
    fn pulls(&self, stars: std::ops::Range<usize>) -> Vec<Vector> {
        region!("pairs");
        let mut sums = vec![[0.0; 3]; self.positions.len()];
        for star in stars {
            for other in 0..star {
                let (offset, distance) = between(&self.positions[star], &self.positions[other]);
                let pull = offset.map(|part| MASS * part / distance.powi(3));
                for (axis, pull) in pull.into_iter().enumerate() {
                    sums[star][axis] += pull;
                    sums[other][axis] -= pull;
                }
            }
        }
        sums
    }

    fn accelerations(&self) -> Vec<Vector> {
        region!(id: 1, "gravity");
        let (stars, here) = (self.positions.len(), &here());
        let mut sums = vec![[0.0; 3]; stars];
        std::thread::scope(|threads| {
            let workers: [_; WORKERS] = std::array::from_fn(|worker| {
                threads.spawn(move || {
                    let _task = here.enter();
                    self.pulls(worker * stars / WORKERS..(worker + 1) * stars / WORKERS)
                })
            });
            for worker in workers {
                advance(&mut sums, &worker.join().expect("no worker panics"), 1.0);
            }
        });
        sums
    }

    /// One step of leapfrog.
    fn step(&mut self) {
        region!("leapfrog");
        advance(&mut self.positions, &self.velocities, TIME_STEP / 2.0);
        let accelerations = self.accelerations();
        advance(&mut self.velocities, &accelerations, TIME_STEP);
        advance(&mut self.positions, &self.velocities, TIME_STEP / 2.0);
    }

    /// The mean potential at many points of the cube.
    fn potential(&self) -> f64 {
        const POINTS: usize = 100_000;
        region!(id: 2, "potential");
        let at = |point: Vector| -> f64 {
            self.positions.iter().map(|star| -MASS / between(&point, star).1).sum()
        };
        (0..POINTS).map(scattered).map(at).sum::<f64>() / POINTS as f64
    }

    fn momentum(&self) -> f64 {
        let along =
            |axis: usize| self.velocities.iter().map(|velocity| MASS * velocity[axis]).sum();
        squared(&std::array::from_fn(along)).sqrt()
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let run = timeprofile::init("table")?;
    // A debug build is too slow for more.
    let stars = if cfg!(debug_assertions) { 60 } else { 800 };
    timeprofile::set_metadata("stars", stars);
    timeprofile::set_metadata("integrator", "leapfrog");

    let mut cluster = Cluster::new(stars);
    for step in iterations("timestep", 0..STEPS) {
        if cluster.positions.len() < stars + stars * step / (2 * STEPS) {
            cluster.add_star();
        }
        cluster.step();
        if step == 700 {
            println!("the mean potential is {:.4}", cluster.potential());
        }
    }
    println!("momentum is conserved to {:.1e}", cluster.momentum());
    if cluster.momentum() > 1e-12 {
        return Err("the momentum drifted".into());
    }
    Ok(run.finalize()?)
}
