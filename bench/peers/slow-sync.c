// Preloaded into a process, this makes each of its syncs take DELAY_NS longer. preload.js compiles it.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <time.h>

static int sync_late(const char *name, int fd) {
  struct timespec left = {.tv_sec = DELAY_NS / 1000000000, .tv_nsec = DELAY_NS % 1000000000};
  // PostgreSQL's processes signal each other often, and a signal must not shorten the delay.
  while (nanosleep(&left, &left) == -1 && errno == EINTR) {}
  int (*real_sync)(int) = dlsym(RTLD_NEXT, name);
  return real_sync(fd);
}

int fsync(int fd) { return sync_late("fsync", fd); }

int fdatasync(int fd) { return sync_late("fdatasync", fd); }
