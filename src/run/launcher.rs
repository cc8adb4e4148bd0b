//! Finding this process's rank in a parallel job, from the environment variables that launchers
//! such as `mpirun` and `srun` set. It works without MPI.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// A process's rank, and the number of ranks in its job.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Placement {
    /// Counted from 0.
    pub rank: u32,
    /// `None` if the launcher does not tell.
    pub ranks: Option<u32>,
}

/// The names of a launcher's variables.
struct Launcher {
    /// Whether the launcher really started this process, given that the variable `rank` is set.
    applies: fn(&Variables<'_>) -> bool,
    rank: &'static str,
    sizes: &'static [&'static str],
    /// Variables that together are the same on all ranks, and differ for the next launch.
    launch: &'static [&'static str],
}

const fn launcher(
    rank: &'static str,
    sizes: &'static [&'static str],
    launch: &'static [&'static str],
) -> Launcher {
    Launcher { applies: |_| true, rank, sizes, launch }
}

/// The first launcher that matches wins, so inner ones come first: `mpirun` may start `torchrun`,
/// and under `mpirun`, Slurm's variables describe the MPI daemons and not the ranks.
const LAUNCHERS: [Launcher; 10] = [
    Launcher {
        applies: |variables| variables.has("TORCHELASTIC_RUN_ID"),
        ..launcher("RANK", &["WORLD_SIZE"], &["TORCHELASTIC_RUN_ID", "TORCHELASTIC_RESTART_COUNT"])
    },
    launcher(
        "OMPI_COMM_WORLD_RANK",
        &["OMPI_COMM_WORLD_SIZE"],
        &["PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid"],
    ),
    launcher("MV2_COMM_WORLD_RANK", &["MV2_COMM_WORLD_SIZE"], &["MPIRUN_ID"]),
    launcher("PMI_RANK", &["PMI_SIZE"], &["PMI_JOBID", "PALS_APID", "FLUX_JOB_ID"]),
    launcher("PMI_ID", &[], &[]),
    launcher("PALS_RANKID", &[], &["PALS_APID"]),
    launcher("FLUX_TASK_RANK", &["FLUX_JOB_SIZE"], &["FLUX_JOB_ID"]),
    launcher("PMIX_RANK", &["SLURM_STEP_NUM_TASKS"], &["PMIX_NAMESPACE"]),
    // `RANK` alone is too common a name to mean anything.
    Launcher {
        applies: |variables| variables.has("WORLD_SIZE"),
        ..launcher("RANK", &["WORLD_SIZE"], &[])
    },
    Launcher {
        applies: |variables| !variables.is_batch_script(),
        ..launcher(
            "SLURM_PROCID",
            &["SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"],
            &["SLURM_JOB_ID", "SLURM_STEP_ID"],
        )
    },
];

/// Flux comes first, since it may run many jobs inside one of another batch system.
const JOB_IDS: [&str; 5] =
    ["FLUX_JOB_ID", "FLUX_ENCLOSING_ID", "SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID"];
/// The number of a task of an array. Under the first two, LSF and SGE, all tasks have one job id.
const ARRAY_TASKS: [&str; 5] =
    ["LSB_JOBINDEX", "SGE_TASK_ID", "SLURM_ARRAY_TASK_ID", "PBS_ARRAY_INDEX", "PBS_ARRAYID"];

/// Looks up environment variables. The tests supply their own.
struct Variables<'a>(&'a dyn Fn(&str) -> Option<String>);

const ENVIRONMENT: Variables<'static> = Variables(&|name| std::env::var(name).ok());

impl Variables<'_> {
    fn has(&self, name: &str) -> bool {
        self.0(name).is_some()
    }

    fn number(&self, name: &str) -> Option<u32> {
        self.0(name)?.trim().parse().ok()
    }

    /// A batch script is one process, however many tasks its job may launch.
    fn is_batch_script(&self) -> bool {
        if self.has("SLURM_STEP_ID") {
            // Slurm's own steps have negative numbers, which it may print without their sign.
            self.number("SLURM_STEP_ID").is_none_or(|step| i32::try_from(step).is_err())
        } else {
            self.0("ENVIRONMENT").as_deref() == Some("BATCH")
        }
    }

    fn launcher(&self) -> Option<(&'static Launcher, u32)> {
        let mut candidates = LAUNCHERS.iter().filter(|launcher| (launcher.applies)(self));
        candidates.find_map(|launcher| Some((launcher, self.number(launcher.rank)?)))
    }

    fn placement(&self) -> Placement {
        self.launcher().map_or(Placement::ALONE, |(launcher, rank)| {
            let ranks = launcher.sizes.iter().find_map(|size| self.number(size));
            Placement { rank, ranks: ranks.filter(|&ranks| ranks > rank) }
        })
    }

    fn launch(&self) -> Option<u64> {
        let values: Vec<_> = self.launcher()?.0.launch.iter().map(|name| self.0(name)).collect();
        // `none` is torchrun's run id unless the user gives it one.
        let is_known = values.iter().any(Option::is_some) && values[0].as_deref() != Some("none");
        is_known.then(|| BuildHasherDefault::<DefaultHasher>::default().hash_one(values))
    }
}

impl Placement {
    pub(crate) const ALONE: Self = Self { rank: 0, ranks: Some(1) };

    /// Whether there may be other ranks. An unknown size counts, so that their files are safe.
    pub fn has_company(self) -> bool {
        self.ranks != Some(1)
    }

    /// What the launcher's variables say.
    pub fn from_environment() -> Self {
        ENVIRONMENT.placement()
    }
}

/// An id that is the same for all processes that a launcher started together. It is a hash, so that
/// a report reveals nothing of the environment.
pub fn launch() -> Option<u64> {
    ENVIRONMENT.launch()
}

/// Differs between any two batch jobs, and between the tasks of an array.
pub fn job_id() -> Option<String> {
    // SGE's name for it is too common to mean anything alone.
    let of_sge = || ENVIRONMENT.0("JOB_ID").filter(|_| ENVIRONMENT.has("SGE_TASK_ID"));
    let id = JOB_IDS.into_iter().find_map(ENVIRONMENT.0).or_else(of_sge)?;
    // Outside an array, LSF gives the number 0, and SGE a word.
    let task = ARRAY_TASKS[..2].iter().find_map(|name| ENVIRONMENT.number(name));
    Some(task.filter(|&task| task > 0).map(|task| format!("{id}_{task}")).unwrap_or(id))
}

/// The number of this task of an array, unless it is 0 or Slurm says that it is the first.
pub fn later_array_task() -> Option<u32> {
    let first = ENVIRONMENT.number("SLURM_ARRAY_TASK_MIN").unwrap_or(0);
    ARRAY_TASKS.iter().find_map(|name| ENVIRONMENT.number(name)).filter(|&task| task != first)
}

#[cfg(test)]
mod tests {
    use super::{Placement, Variables};

    fn among<R>(variables: &str, request_end: fn(&Variables<'_>) -> R) -> R {
        request_end(&Variables(&|name| {
            let mut pairs = variables.split(' ');
            pairs.find_map(|pair| pair.strip_prefix(name)?.strip_prefix('=')).map(str::to_owned)
        }))
    }

    fn placement(variables: &str) -> (u32, Option<u32>) {
        let Placement { rank, ranks } = among(variables, |variables| variables.placement());
        (rank, ranks)
    }

    #[test]
    fn each_launcher_is_understood() {
        let slurm = "SLURM_PROCID=1 SLURM_NTASKS=2";
        for (variables, expected) in [
            ("", (0, Some(1))),
            ("PMI_RANK=3 PMI_SIZE=8", (3, Some(8))),
            ("PMI_RANK=three PMI_SIZE=8", (0, Some(1))),
            ("PMI_ID=2 PMI_PORT=node:4000", (2, None)),
            ("SLURM_PROCID=1 SLURM_NTASKS=8 SLURM_STEP_NUM_TASKS=4", (1, Some(4))),
            ("MV2_COMM_WORLD_RANK=3 MV2_COMM_WORLD_SIZE=8", (3, Some(8))),
            ("PALS_RANKID=0", (0, None)),
            ("PALS_RANKID=6", (6, None)),
            ("RANK=3", (0, Some(1))),
            ("RANK=3 WORLD_SIZE=4", (3, Some(4))),
            ("RANK=5 WORLD_SIZE=8 TORCHELASTIC_RUN_ID=none PMI_RANK=1 PMI_SIZE=2", (5, Some(8))),
            (&format!("FLUX_TASK_RANK=5 FLUX_JOB_SIZE=8 {slurm}"), (5, Some(8))),
            (&format!("OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=8 {slurm}"), (5, Some(8))),
        ] {
            assert_eq!(placement(variables), expected, "{variables}");
        }
    }

    #[test]
    fn a_batch_script_is_alone_but_its_steps_are_not() {
        let script = "ENVIRONMENT=BATCH SLURM_PROCID=0 SLURM_NTASKS=8";
        for (step, ranks) in [
            ("", 1),
            ("SLURM_STEP_ID=-5", 1),
            ("SLURM_STEP_ID=4294967291", 1),
            ("SLURM_STEP_ID=0", 8),
        ] {
            assert_eq!(placement(&format!("{script} {step}")), (0, Some(ranks)), "{step}");
        }
    }

    #[test]
    fn only_the_ranks_of_one_launch_share_its_id() {
        let launch = |variables: &str| among(variables, |variables| variables.launch());
        let [first, second, later] = [(0, 0), (1, 0), (0, 1)].map(|(rank, step)| {
            launch(&format!("SLURM_JOB_ID=7 SLURM_PROCID={rank} SLURM_STEP_ID={step}")).unwrap()
        });
        assert!(first == second && first != later);
        assert_eq!(launch("PMI_RANK=0 PMI_SIZE=2 SLURM_JOB_ID=7"), None);
        assert_eq!(launch("RANK=0 TORCHELASTIC_RUN_ID=none TORCHELASTIC_RESTART_COUNT=0"), None);
    }
}
