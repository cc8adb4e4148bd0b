/* As a shared library, a plug-in that uses MPI. As a program, a host that loads each argument for
 * itself alone, as Python does, and calls it. */
#ifdef PLUG_IN
#include <mpi.h>

int count(void) {
  int one = 1, sum = 0;
  MPI_Init(0, 0);
  MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Finalize();
  return 1 + sum;
}
#else
#include <dlfcn.h>

int main(int argc, char **argv) {
  for (int i = 1; i < argc; i++) {
    int (*count)(void);
    *(void **)&count = dlsym(dlopen(argv[i], RTLD_NOW | RTLD_LOCAL), "count");
    if (count() != 3) return 1;
  }
  return 0;
}
#endif
