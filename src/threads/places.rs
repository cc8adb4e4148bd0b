//! The numbers by which reports know threads, called **places**. A new thread takes over the place
//! of a finished one, so that a program which starts four threads in each step has four.

use crate::sys::clock::Ticks;

#[derive(Debug, Default)]
pub struct Places {
    places: Vec<Place>,
    arrivals: u64,
}

#[derive(Clone, Copy, Debug, Default)]
struct Place {
    is_taken: bool,
    /// How many threads had come when its latest one did.
    arrival: u64,
    /// The same count for its first thread, and that thread's first reading of the clock.
    founded: (u64, Ticks),
    /// Whether a finished thread has left figures here.
    has_figures: bool,
}

/// A place that turned out not to be needed. Its thread and its figures move to another.
#[derive(Debug, PartialEq)]
pub struct Folded {
    pub place: u32,
    pub has_figures: bool,
}

impl Places {
    /// Gives a new thread the free place whose last thread came first. So the first of each step's
    /// threads always gets the same one.
    pub fn take(&mut self, now: Ticks) -> u32 {
        self.arrivals += 1;
        let free = (0..self.places.len()).filter(|&at| !self.places[at].is_taken);
        let at = free.min_by_key(|&at| (!self.places[at].has_figures, self.places[at].arrival));
        let at = at.unwrap_or_else(|| {
            self.places.push(Place::default());
            self.places.len() - 1
        });
        let place = &mut self.places[at];
        (place.is_taken, place.arrival) = (true, self.arrivals);
        if !place.has_figures {
            place.founded = (self.arrivals, now);
        }
        at as u32
    }

    /// Frees the place of a thread that exits.
    ///
    /// `thread::scope` returns before its threads have quite gone, so the next step's thread may
    /// find this place still taken, and found a new one. A place that was founded after this
    /// thread's last call is such a one, and is now folded into this.
    pub fn leave(&mut self, at: u32, last_call: Ticks) -> Option<Folded> {
        let ours = &mut self.places[at as usize];
        (ours.is_taken, ours.has_figures) = (false, true);
        let Place { arrival, founded, .. } = *ours;
        let later = (self.places.iter_mut().zip(0..))
            .filter(|(place, _)| place.founded.0 > arrival && place.founded.1 >= last_call);
        let (theirs, place) = later.min_by_key(|(place, _)| place.founded)?;
        let theirs = std::mem::take(theirs);
        self.places[at as usize] = Place { founded, has_figures: true, ..theirs };
        Some(Folded { place, has_figures: theirs.has_figures })
    }
}

#[cfg(test)]
mod tests {
    use super::Places;

    #[test]
    fn the_threads_of_each_step_take_the_same_places_in_whatever_order_they_leave() {
        let (mut places, mut random) = (Places::default(), fastrand::Rng::with_seed(1));
        for step in 0..100 {
            let mut taken = [(); 4].map(|()| places.take(10 * step));
            assert_eq!(taken, [0, 1, 2, 3]);
            random.shuffle(&mut taken);
            assert!(taken.iter().all(|&place| places.leave(place, 10 * step + 5).is_none()));
        }
    }

    #[test]
    fn one_thread_a_step_has_one_place_however_long_each_takes_to_go() {
        for seed in 0..200 {
            let (mut places, mut random) = (Places::default(), fastrand::Rng::with_seed(seed));
            let mut going: Vec<(u32, u64)> = Vec::new();
            for step in 0..50 {
                going.push((places.take(10 * step), 10 * step + 5));
                while !going.is_empty() && (step == 49 || random.bool()) {
                    let (at, last_call) = going.swap_remove(random.usize(..going.len()));
                    let folded = places.leave(at, last_call).map(|folded| folded.place);
                    let heirs = going.iter_mut().filter(|(place, _)| Some(*place) == folded);
                    heirs.for_each(|(place, _)| *place = at);
                }
            }
            let used = places.places.iter().filter(|place| place.has_figures).count();
            assert_eq!(used, 1, "seed {seed}");
        }
    }
}
