//! The numbers of threads. A new thread takes over the place of a finished one, so that a program
//! which starts four threads in each step has four.

use crate::sys::clock::Ticks;

#[derive(Debug, Default)]
pub struct Places {
    places: Vec<Place>,
    arrivals: u64,
}

#[derive(Clone, Copy, Debug, Default)]
struct Place {
    is_taken: bool,
    /// The order in which its latest thread came.
    arrival: u64,
    /// When the last finished thread made its last call.
    left_at: Option<Ticks>,
}

impl Places {
    /// The place whose thread came first, so that the first of each step's threads has the same.
    pub fn take(&mut self) -> u32 {
        let at = self
            .vacant(Ticks::MAX)
            .or_else(|| self.places.iter().position(|place| !place.is_taken));
        let at = at.unwrap_or_else(|| {
            self.places.push(Place::default());
            self.places.len() - 1
        });
        self.arrivals += 1;
        self.places[at] = Place { is_taken: true, arrival: self.arrivals, ..self.places[at] };
        at as u32
    }

    /// Gives the place that the thread's figures belong to. That is another one if the thread came
    /// while a finished one was still on its way out, as `thread::scope` does not wait for that.
    pub fn leave(&mut self, place: u32, born: Ticks, last_call: Ticks) -> u32 {
        let ours = self.places[place as usize];
        let at =
            ours.left_at.is_none().then(|| self.vacant(born)).flatten().unwrap_or(place as usize);
        self.places[place as usize].is_taken = false;
        self.places[at] = Place { is_taken: false, left_at: Some(last_call), ..ours };
        at as u32
    }

    /// Among those that a thread had left by then.
    fn vacant(&self, by: Ticks) -> Option<usize> {
        let is_vacant =
            |place: &Place| !place.is_taken && place.left_at.is_some_and(|left| left <= by);
        (0..self.places.len())
            .filter(|&at| is_vacant(&self.places[at]))
            .min_by_key(|&at| self.places[at].arrival)
    }
}

#[cfg(test)]
mod tests {
    use super::Places;

    #[test]
    fn the_threads_of_each_step_take_the_same_places_in_whatever_order_they_leave() {
        let (mut places, mut random) = (Places::default(), fastrand::Rng::with_seed(1));
        for step in 0..100 {
            let mut taken = [(); 4].map(|()| places.take());
            assert_eq!(taken, [0, 1, 2, 3]);
            random.shuffle(&mut taken);
            assert_eq!(taken.map(|place| places.leave(place, 10 * step, 10 * step + 5)), taken);
        }
    }

    #[test]
    fn a_thread_that_came_before_the_last_one_had_quite_gone_takes_over_later() {
        let mut places = Places::default();
        let (old, new) = (places.take(), places.take());
        assert_eq!([places.leave(old, 0, 5), places.leave(new, 6, 9), places.take()], [old; 3]);
    }
}
