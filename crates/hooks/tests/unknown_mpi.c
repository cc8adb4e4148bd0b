/* As a shared library, an MPI that the hooks cannot know. As a program, its user. */
int MPI_Init(int *argc, char ***argv);
int MPI_Barrier(int comm);
int MPI_Finalize(void);

#ifdef LIBRARY
int MPI_Init(int *argc, char ***argv) { return (void)argc, (void)argv, 0; }
int MPI_Barrier(int comm) { return comm + 1; }
int MPI_Finalize(void) { return 0; }
#else
#include <stdio.h>
#include <stdlib.h>

int main(void) {
  /* MPICH's launcher can die of SIGPIPE if the ranks are gone before it has passed on the end of its input. */
  if (atoi(getenv("PMI_RANK")) == 0 && getchar() != EOF) return 1;
  return MPI_Init(0, 0) || MPI_Barrier(4) != 5 || MPI_Finalize();
}
#endif
