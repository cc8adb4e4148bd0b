use timeprofile::timed;

#[timed]
struct Solver;

#[timed]
const fn size() -> usize {
    3
}

#[timed(name = "all")]
impl Solver {
    #[timed(skip, name = "both")]
    fn solve(&self) {}

    #[timed(name = smooth)]
    fn smooth(&self) {}

    #[timed]
    #[timed(skip)]
    fn twice(&self) {}
}

#[timed]
trait Step {
    #[timed(name = "step")]
    fn step(&self);
}

#[timed(skipped)]
fn main() {
    Solver.solve();
    size();
}
