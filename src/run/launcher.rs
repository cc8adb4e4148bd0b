//! This process's place in a parallel job, as the launcher's environment tells it.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Placement {
    pub rank: u32,
    /// Some launchers do not tell.
    pub ranks: Option<u32>,
}

/// The variables for rank and size. MPI's come first: under `mpirun`, Slurm's describe its daemons.
const VARIABLES: [(&str, &[&str]); 6] = [
    ("OMPI_COMM_WORLD_RANK", &["OMPI_COMM_WORLD_SIZE"]),
    ("MV2_COMM_WORLD_RANK", &["MV2_COMM_WORLD_SIZE"]),
    ("PMI_RANK", &["PMI_SIZE"]),
    ("PALS_RANKID", &[]),
    ("PMIX_RANK", &["SLURM_STEP_NUM_TASKS"]),
    ("SLURM_PROCID", &["SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"]),
];

impl Placement {
    pub const ALONE: Self = Self { rank: 0, ranks: Some(1) };

    /// If the size is unknown there may be others, whose files must be safe.
    pub fn has_company(self) -> bool {
        self.ranks != Some(1)
    }

    pub fn from_environment() -> Self {
        Self::from_variables(|name| std::env::var(name).ok())
    }

    fn from_variables(get: impl Fn(&str) -> Option<String>) -> Self {
        let number = |name: &str| get(name)?.trim().parse::<u32>().ok();
        // A batch script is one process, however many tasks its job may launch.
        let is_batch_script =
            get("ENVIRONMENT").as_deref() == Some("BATCH") && get("SLURM_STEP_ID").is_none();
        let mut launchers =
            VARIABLES.iter().filter(|(rank, _)| !(is_batch_script && *rank == "SLURM_PROCID"));
        let found = launchers.find_map(|(rank, sizes)| {
            let rank = number(rank)?;
            let ranks = sizes.iter().find_map(|size| number(size));
            Some(Self { rank, ranks: ranks.filter(|&ranks| ranks > rank) })
        });
        found.unwrap_or(Self::ALONE)
    }
}

#[cfg(test)]
mod tests {
    use super::Placement;

    fn placement(variables: &str) -> (u32, Option<u32>) {
        let value = |name: &str| {
            variables.split(' ').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
        };
        let Placement { rank, ranks } =
            Placement::from_variables(|name| value(name).map(str::to_owned));
        (rank, ranks)
    }

    #[test]
    fn each_launcher_is_understood() {
        assert_eq!(placement(""), (0, Some(1)));
        assert_eq!(placement("PMI_RANK=3 PMI_SIZE=8"), (3, Some(8)));
        assert_eq!(placement("PMI_RANK=three PMI_SIZE=8"), (0, Some(1)));
        assert_eq!(placement("SLURM_PROCID=1 SLURM_NTASKS=8 SLURM_STEP_NUM_TASKS=4"), (1, Some(4)));
        assert_eq!(placement("PALS_RANKID=0"), (0, None));
        assert_eq!(placement("PALS_RANKID=6"), (6, None));
        assert_eq!(
            placement(
                "OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=8 SLURM_PROCID=1 SLURM_NTASKS=2"
            ),
            (5, Some(8))
        );
    }

    #[test]
    fn a_batch_script_is_alone_but_its_steps_are_not() {
        assert_eq!(placement("ENVIRONMENT=BATCH SLURM_PROCID=0 SLURM_NTASKS=8"), (0, Some(1)));
        assert_eq!(
            placement("ENVIRONMENT=BATCH SLURM_PROCID=0 SLURM_NTASKS=8 SLURM_STEP_ID=0"),
            (0, Some(8))
        );
    }
}
