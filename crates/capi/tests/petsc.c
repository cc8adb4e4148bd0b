/* PETSc has its own handler for SIGQUIT, which aborts the job. With an argument, this runs until then. */
#include <petscvec.h>
#include <timeprofile_mpi.h>

int main(int arguments, char **words) {
  Vec vector;
  PetscReal norm;
  PetscCall(PetscInitialize(&arguments, &words, NULL, NULL));
  tp_init_mpi(PETSC_COMM_WORLD, "json=petsc.json");
  PetscCall(VecCreateMPI(PETSC_COMM_WORLD, 1000, PETSC_DECIDE, &vector));
  for (int step = 0; step < 10 || arguments > 1; step++) {
    tp_region_begin("step");
    PetscCall(VecNorm(vector, NORM_2, &norm));
    PetscCall(PetscSleep(0.01));
    tp_region_end("step");
  }
  PetscCall(VecDestroy(&vector));
  tp_finalize();
  return PetscFinalize();
}
