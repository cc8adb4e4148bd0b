#![deny(unused_variables)]

#[timeprofile::timed]
mod solver {
    pub fn plain() -> u32 {
        true
    }

    pub async fn later() -> u32 {
        true
    }

    pub async fn unused(steps: u32) {}
}

fn main() {}
