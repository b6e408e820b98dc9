/* Preloaded into the benchmark's scripts, to tell the time that a save spends waiting for the disk. */

#define _GNU_SOURCE
#include <stdatomic.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static atomic_llong waited;

static long long nanoseconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

int fsync(int file) {
    long long start = nanoseconds();
    int result = (int)syscall(SYS_fsync, file);
    waited += nanoseconds() - start;
    return result;
}

double seconds_in_fsync(void) { return (double)waited * 1e-9; }
