//! Integrates star clusters under their own gravity, one on each thread, with regions in place of
//! profiles.
//!
//! `TIMEPROFILE=table,json=run.json,trace=trace.json cargo run --release --example timestep`

use std::error::Error;

use timeprofile::{function, iterations, region};

const STEPS: usize = 200;
const TIME_STEP: f64 = 1e-3;
const SOFTENING: f64 = 0.01;

type Vector = [f64; 3];

/// Stars of equal mass, which is 1 in all.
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

impl Cluster {
    fn new(stars: usize) -> Self {
        function!();
        let scattered =
            |star: usize| [2.0f64, 3.0, 5.0].map(|prime| (star as f64 * prime.sqrt()).fract());
        Self { positions: (0..stars).map(scattered).collect(), velocities: vec![[0.0; 3]; stars] }
    }

    fn accelerations(&self) -> Vec<Vector> {
        region!(id: 1, "gravity");
        let mass = 1.0 / self.positions.len() as f64;
        let on = |star: &Vector| {
            let pulls = self.positions.iter().map(|other| between(star, other));
            pulls.fold([0.0; 3], |sum: Vector, (offset, distance)| {
                std::array::from_fn(|axis| sum[axis] + mass * offset[axis] / distance.powi(3))
            })
        };
        self.positions.iter().map(on).collect()
    }

    /// One step of leapfrog.
    fn step(&mut self) {
        region!("leapfrog");
        advance(&mut self.positions, &self.velocities, TIME_STEP / 2.0);
        let accelerations = self.accelerations();
        advance(&mut self.velocities, &accelerations, TIME_STEP);
        advance(&mut self.positions, &self.velocities, TIME_STEP / 2.0);
    }

    fn energy(&self) -> f64 {
        region!(id: 2, "energy");
        let mass = 1.0 / self.positions.len() as f64;
        let pairs = self
            .positions
            .iter()
            .enumerate()
            .flat_map(|(at, star)| self.positions[..at].iter().map(move |other| (star, other)));
        let potential: f64 = pairs.map(|(star, other)| -mass * mass / between(star, other).1).sum();
        potential
            + self.velocities.iter().map(|velocity| 0.5 * mass * squared(velocity)).sum::<f64>()
    }
}

/// Returns the largest relative drift of the energy.
fn simulate(stars: usize) -> f64 {
    region!("{stars} stars");
    let mut cluster = Cluster::new(stars);
    let (energy, mut drift) = (cluster.energy(), 0f64);
    for step in iterations("timestep", 1..=STEPS) {
        cluster.step();
        if step % 4 == 0 {
            drift = drift.max((cluster.energy() / energy - 1.0).abs());
        }
    }
    drift
}

fn main() -> Result<(), Box<dyn Error>> {
    let run = timeprofile::init("table")?;
    timeprofile::set_metadata("steps", STEPS);
    timeprofile::set_metadata("integrator", "leapfrog");

    let threads = [300, 300, 600].map(|stars| std::thread::spawn(move || simulate(stars)));
    let drift = threads
        .map(|thread| thread.join().unwrap_or(f64::INFINITY))
        .into_iter()
        .fold(0.0, f64::max);
    println!("energy is conserved to {drift:.1e}");
    if drift > 1e-4 {
        return Err("the energy drifted".into());
    }
    Ok(run.finalize()?)
}
