/* Preloaded, this makes storage fail as a network file system does, for as long as a control file exists.
 * That file holds "ERROR FIRST LAST ENDING": reads that touch these bytes of a file with this ending fail.
 * ERROR 0 hangs instead. A negative one fails only on descriptors that were read before, until they close.
 * With TROUBLE_CORES, the process seems to be bound to so many cores. */
#define _GNU_SOURCE
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static volatile char was_read[4096];

static int ends_with(int descriptor, const char* ending) {
  char link[64], path[4096];
  sprintf(link, "/proc/self/fd/%d", descriptor);
  const ssize_t length = readlink(link, path, sizeof path), wanted = strlen(ending);
  return length >= wanted && memcmp(path + length - wanted, ending, wanted) == 0;
}

ssize_t pread(int descriptor, void* out, size_t count, off_t offset) {
  const char* control = getenv("TROUBLE_FILE");
  FILE* file = control ? fopen(control, "re") : NULL;
  int error = 0, fails = 0;
  if (file) {
    long first, last;
    char ending[256];
    fails = fscanf(file, "%d %ld %ld %255s", &error, &first, &last, ending) == 4 && offset <= last &&
            offset + (long)count > first && ends_with(descriptor, ending) &&
            (error >= 0 || was_read[descriptor % 4096]);
    fclose(file);
  } else {
    was_read[descriptor % 4096] = 1;
  }
  if (fails && error != 0) return errno = abs(error), -1;
  while (fails && access(control, F_OK) == 0) usleep(20000);
  return syscall(SYS_pread64, descriptor, out, count, offset);
}

ssize_t pread64(int descriptor, void* out, size_t count, off_t offset) {
  return pread(descriptor, out, count, offset);
}

int close(int descriptor) {
  if (descriptor >= 0) was_read[descriptor % 4096] = 0;
  return syscall(SYS_close, descriptor);
}

int sched_getaffinity(pid_t process, size_t size, cpu_set_t* mask) {
  const char* cores = getenv("TROUBLE_CORES");
  memset(mask, 0, size);
  if (!cores) return syscall(SYS_sched_getaffinity, process, size, mask) < 0 ? -1 : 0;
  for (int core = 0; core < atoi(cores); ++core) CPU_SET_S(core, size, mask);
  return 0;
}
