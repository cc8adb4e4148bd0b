//! Diffuses heat over a strip that is cut into slabs, one for each rank. The halo exchange overlaps
//! the update of the interior. The last rank has been given twice the rows, and the table shows it.
//!
//! `cargo build --release --features mpi --example halo`, then
//! `mpirun -n 4 target/release/examples/halo`

use std::error::Error;

use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Destination, Source};
use timeprofile::{Kind, TimeProfile};

const WIDTH: usize = 1024;
const ROWS: usize = 512;
const STEPS: usize = 200;

/// One explicit step for a row. Both directions are periodic, so no heat is lost.
fn diffuse(above: &[f64], row: &[f64], below: &[f64], next: &mut [f64]) {
    for x in 0..WIDTH {
        let sideways = row[(x + WIDTH - 1) % WIDTH] + row[(x + 1) % WIDTH];
        next[x] = 0.2 * (row[x] + sideways + above[x] + below[x]);
    }
}

fn step(world: &SimpleCommunicator, tp: &TimeProfile, slab: &[Vec<f64>], next: &mut [Vec<f64>]) {
    let neighbour =
        |offset| world.process_at_rank((world.rank() + offset + world.size()) % world.size());
    let (up, down, last) = (neighbour(-1), neighbour(1), slab.len() - 1);
    let (mut above, mut below) = (vec![0.0; WIDTH], vec![0.0; WIDTH]);

    // Comms runs while messages are in flight, so its self time is what Compute did not hide.
    let in_flight = tp.scope(Kind::Comms);
    mpi::request::scope(|messages| {
        let receives = [
            up.immediate_receive_into_with_tag(messages, &mut above[..], 0),
            down.immediate_receive_into_with_tag(messages, &mut below[..], 1),
        ];
        let sends = [
            down.immediate_send_with_tag(messages, &slab[last][..], 0),
            up.immediate_send_with_tag(messages, &slab[0][..], 1),
        ];
        let interior = tp.scope(Kind::Compute);
        for (rows, next) in slab.windows(3).zip(&mut next[1..]) {
            diffuse(&rows[0], &rows[1], &rows[2], next);
        }
        drop(interior);
        for request in receives.into_iter().chain(sends) {
            request.wait();
        }
    });
    drop(in_flight);
    tp.add_bytes(Kind::Comms, 2 * 8 * WIDTH as u64);

    let _edges = tp.scope(Kind::Compute);
    diffuse(&above, &slab[0], &slab[1], &mut next[0]);
    diffuse(&slab[last - 1], &slab[last], &below, &mut next[last]);
    tp.add_flops(Kind::Compute, (5 * WIDTH * slab.len()) as u64);
}

fn total_heat(world: &SimpleCommunicator, slab: &[Vec<f64>]) -> f64 {
    let (ours, mut all) = (slab.iter().flatten().sum::<f64>(), 0.0);
    world.all_reduce_into(&ours, &mut all, SystemOperation::sum());
    all
}

fn main() -> Result<(), Box<dyn Error>> {
    let universe = mpi::initialize().ok_or("MPI is initialized already")?;
    let world = universe.world();
    let run = timeprofile::mpi::init(&world, "table")?;
    let tp = TimeProfile::new("heat");

    tp.start(Kind::Init)?;
    let rows = if world.rank() == world.size() - 1 { 2 * ROWS } else { ROWS };
    let mut slab: Vec<Vec<f64>> =
        (0..rows).map(|y| (0..WIDTH).map(|x| (1 + x * y % 7) as f64).collect()).collect();
    let mut next = slab.clone();
    tp.stop(Kind::Init)?;

    let heat = total_heat(&world, &slab);
    for _ in 0..STEPS {
        step(&world, &tp, &slab, &mut next);
        std::mem::swap(&mut slab, &mut next);
    }
    let drift = (total_heat(&world, &slab) / heat - 1.0).abs();
    run.finalize()?;
    if drift > 1e-9 {
        return Err(format!("heat is not conserved: it drifted by {drift:.1e}").into());
    }
    Ok(())
}
