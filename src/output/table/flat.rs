//! The call tree as a flat list.

use crate::report::{Ranks, Role, Stats, Tree};

/// Regions by name alone, and for each whether any of its rows is kept. A region inside one of its
/// own name adds its calls and its self time, but its total is in the outer one's already.
pub fn flatten(tree: &Tree, walk: &[(usize, usize)], kept: &[bool]) -> (Tree, Vec<bool>) {
    let (mut flat, mut kept_names) = (Tree::default(), Vec::new());
    let (mut path, mut times_on_path): (Vec<usize>, Vec<usize>) = Default::default();
    for &(at, depth) in walk {
        path.drain(depth..).for_each(|name| times_on_path[name] -= 1);
        let row = &tree.rows()[at];
        // Threads and ranks cannot be added over paths: the same ones may be on several.
        let mut stats = Stats { threads: 0, ranks: Ranks::default(), ..row.stats };
        if flat.find(None, &row.name).is_some_and(|name| times_on_path[name] > 0) {
            // Its intervals lie inside the outer one's, so their spread would not match the mean.
            stats = Stats { total: 0, finished: 0, squares: None, extremes: None, ..stats };
        }
        let name = flat.add(None, &row.name, Role::Region, &stats);
        times_on_path.resize(flat.rows().len(), 0);
        kept_names.resize(flat.rows().len(), false);
        times_on_path[name] += 1;
        kept_names[name] |= kept[at];
        path.push(name);
    }
    (flat, kept_names)
}
