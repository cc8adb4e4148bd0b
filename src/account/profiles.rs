//! One thread's profiles: their sheets from first use to retirement, and their figures.
//! Starting and stopping is in [`super::states`].

use std::sync::Arc;

use super::Edge;
use super::open_timers::{Hold, Holds};
use super::profile_sums::{KindTimer, NO_KIND, Sheet};
use super::word::{Private, Word};
use crate::api::kinds::KindTable;
use crate::report::TOTAL;
use crate::report::{GLOBAL, Role, Stats, Tree};
use crate::sys::clock::Ticks;
use crate::tools::label::{Label, Subject};

/// What all threads know of a profile.
#[derive(Debug)]
pub struct Identity {
    /// Its place in each thread's table of sheets; reused once nothing refers to this identity.
    pub index: usize,
    pub name: Box<str>,
    pub kinds: &'static KindTable,
    pub is_global: bool,
}

impl Identity {
    pub fn describe(&self, kind: usize) -> (&'static str, Role) {
        let level = if self.kinds.is_lower_level(kind) { Role::LowerLevel } else { Role::TopLevel };
        (self.kinds.label(kind), level(kind as u32))
    }

    #[cold]
    pub(super) fn label(&self, kind: usize) -> &'static Label {
        let label = self.kinds.label(kind);
        Label::of(format!("{}.{label}", self.name), Subject::Kind { index: kind as u32, label })
    }
}

#[derive(Clone, Debug)]
pub struct ProfileSheet {
    pub sheet: Sheet,
    // These two repeat the identity's, to save the hot path a load.
    pub is_global: bool,
    pub kinds: &'static KindTable,
    pub identity: Arc<Identity>,
}

impl ProfileSheet {
    pub fn add_to(&self, tree: &mut Tree, now: Ticks) {
        self.sheet.add_to(tree, &self.identity.name, now, |kind| self.identity.describe(kind));
    }
}

/// What a thread remembers of one enum of kinds.
#[derive(Clone, Debug)]
struct KnownEnum {
    kinds: &'static KindTable,
    global_indices: Vec<usize>,
    default_profile: Option<usize>,
}

#[derive(Clone, Debug)]
pub struct Profiles {
    sheets: Vec<Option<Box<ProfileSheet>>>,
    pub(super) holds: Holds,
    pub(super) global: Sheet,
    global_labels: Vec<(&'static str, Role)>,
    enums: Vec<KnownEnum>,
    /// Dropped profiles that a guard kept running, and the number of them at which to look again.
    orphans: Vec<usize>,
    sweep_at: usize,
    /// Dropped profiles, by name.
    retired: Tree,
    /// The latest of their sheets. Emptying it is faster than making a new one.
    spare: Private<Option<Box<ProfileSheet>>>,
    /// What was reset out of single profiles, by name.
    pub(super) erased: Tree,
    pub untimed_scopes: Word,
}

impl Default for Profiles {
    fn default() -> Self {
        Self {
            sheets: Vec::new(),
            holds: Holds::default(),
            global: Sheet::new(Vec::new()),
            global_labels: Vec::new(),
            enums: Vec::new(),
            orphans: Vec::new(),
            sweep_at: 0,
            retired: Tree::default(),
            spare: Private::default(),
            erased: Tree::default(),
            untimed_scopes: Word::default(),
        }
    }
}

impl Profiles {
    #[inline(always)]
    pub fn get(&self, profile: usize) -> Option<&ProfileSheet> {
        self.sheets.get(profile)?.as_deref()
    }

    #[inline(always)]
    pub fn timer(&self, profile: usize, kind: usize) -> Option<&KindTimer> {
        Some(self.get(profile)?.sheet.timer(kind))
    }

    #[inline(always)]
    pub(super) fn default_profile(&self, kinds: &KindTable) -> Option<usize> {
        self.enums.iter().find(|known| std::ptr::eq(known.kinds, kinds))?.default_profile
    }

    pub fn set_default_profile(&mut self, identity: &Identity) {
        self.known_enum(identity.kinds).default_profile = Some(identity.index);
    }

    /// Whether another timer can be opened.
    pub fn make_room(&mut self) -> bool {
        self.holds.make_room()
    }

    /// Gives the profile its sheet on this thread.
    pub fn adopt(&mut self, identity: &Arc<Identity>) {
        let sheet = self.recycle_sheet(identity).unwrap_or_else(|| self.new_sheet(identity));
        if self.sheets.len() <= identity.index {
            self.sheets.resize_with(identity.index + 1, || None);
        }
        self.sheets[identity.index] = Some(sheet);
    }

    fn recycle_sheet(&mut self, identity: &Arc<Identity>) -> Option<Box<ProfileSheet>> {
        let mut spare = self.spare.0.take_if(|spare| {
            std::ptr::eq(spare.kinds, identity.kinds) && spare.is_global == identity.is_global
        })?;
        spare.sheet.reset(0);
        spare.identity = Arc::clone(identity);
        Some(spare)
    }

    fn new_sheet(&mut self, identity: &Arc<Identity>) -> Box<ProfileSheet> {
        let Identity { kinds, is_global, .. } = **identity;
        let globals: &[usize] =
            if is_global { &self.known_enum(kinds).global_indices } else { &[] };
        let timer = |kind| KindTimer::new(globals.get(kind).copied().unwrap_or(NO_KIND));
        let sheet = Sheet::new((0..kinds.total()).map(timer).collect());
        Box::new(ProfileSheet { sheet, is_global, kinds, identity: Arc::clone(identity) })
    }

    fn known_enum(&mut self, kinds: &'static KindTable) -> &mut KnownEnum {
        let known = self.enums.iter().position(|known| std::ptr::eq(known.kinds, kinds));
        let at = known.unwrap_or_else(|| {
            let labels = kinds.top_level().iter().zip(0..);
            let global_indices = labels.map(|(label, kind)| self.add_global(label, kind)).collect();
            self.enums.push(KnownEnum { kinds, global_indices, default_profile: None });
            self.enums.len() - 1
        });
        &mut self.enums[at]
    }

    fn add_global(&mut self, label: &'static str, kind: u32) -> usize {
        self.global_index(label).unwrap_or_else(|| {
            self.global_labels.push((label, Role::TopLevel(kind)));
            self.global.kinds.push(KindTimer::new(NO_KIND));
            self.global_labels.len() - 1
        })
    }

    fn global_index(&self, label: &str) -> Option<usize> {
        self.global_labels.iter().position(|(known, _)| *known == label)
    }

    /// The profile's last handle is gone: stops what `start` left running, and folds the sheet
    /// into the sums by name as soon as no guard holds it.
    pub(super) fn abandon(&mut self, profile: usize, edge: &mut Edge<'_>) {
        let is_started = |hold: &Hold| hold.key().profile() == profile && hold.key().is_started();
        while self.is_running(profile) && self.close_latest(is_started, edge).is_some() {}
        if !self.retire(profile, edge.now) {
            self.orphans.push(profile);
        }
        // Looking only when the list has doubled keeps leaked guards from making this quadratic.
        if self.orphans.len() > self.sweep_at {
            let mut orphans = std::mem::take(&mut self.orphans);
            orphans.retain(|&orphan| !self.retire(orphan, edge.now));
            (self.sweep_at, self.orphans) = (2 * orphans.len(), orphans);
        }
    }

    fn is_running(&self, profile: usize) -> bool {
        self.get(profile).is_some_and(|profile| profile.sheet.total.is_running())
    }

    fn retire(&mut self, profile: usize, now: Ticks) -> bool {
        let is_idle = !self.is_running(profile);
        if is_idle && let Some(sheet) = self.take(profile) {
            sheet.add_to(&mut self.retired, now);
            self.spare.0 = Some(sheet);
        }
        is_idle
    }

    pub fn take(&mut self, profile: usize) -> Option<Box<ProfileSheet>> {
        self.sheets.get_mut(profile)?.take()
    }

    pub fn iter(&self) -> impl Iterator<Item = &ProfileSheet> {
        self.sheets.iter().filter_map(Option::as_deref)
    }

    pub(super) fn reset_one(&mut self, profile: usize, now: Ticks) {
        if let Some(Some(profile)) = self.sheets.get_mut(profile) {
            profile.add_to(&mut self.erased, now);
            profile.sheet.reset(now);
        }
    }

    pub(super) fn reset(&mut self, now: Ticks) {
        self.sheets.iter_mut().flatten().for_each(|profile| profile.sheet.reset(now));
        self.global.reset(now);
        (self.retired, self.erased) = Default::default();
        self.untimed_scopes.set(0);
    }

    pub fn global_stats(&self, label: &str, now: Ticks) -> Stats {
        let kind = if label == TOTAL { Some(NO_KIND) } else { self.global_index(label) };
        kind.map(|kind| self.global.stats(kind, now)).unwrap_or_default()
    }

    pub fn global_tree(&self, now: Ticks) -> Tree {
        let mut tree = Tree::default();
        self.global.add_to(&mut tree, GLOBAL, now, |kind| self.global_labels[kind]);
        tree
    }

    pub(super) fn tree(&self, now: Ticks) -> Tree {
        let mut tree = self.retired.clone();
        self.iter().for_each(|profile| profile.add_to(&mut tree, now));
        of_one_thread(tree)
    }
}

/// However many sheets of one name went into the tree, they were one thread's.
pub(super) fn of_one_thread(mut tree: Tree) -> Tree {
    tree.stats_mut().for_each(|stats| stats.threads = stats.threads.min(1));
    tree
}
