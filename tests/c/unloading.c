// Loads the library as a plug-in, and unloads it: first after a clean close, then after one with the disk stuck.
#define _GNU_SOURCE

#include <dirent.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "keystage.h"

#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))
#define CALL(name, ...) (__extension__(__typeof__(name) *) dlsym(library, #name))(__VA_ARGS__)

static void *library;
static const char *folder;
static pthread_mutex_t disk = PTHREAD_MUTEX_INITIALIZER;
static bool is_stuck;
static int flushes;

// The library's workers call this in place of the system's.
int fsync(int file) {
    (void)file;
    __atomic_add_fetch(&flushes, 1, __ATOMIC_SEQ_CST);
    pthread_mutex_lock(&disk);
    return pthread_mutex_unlock(&disk);
}

static int threads(void) {
    int count = 0;
    DIR *tasks = opendir("/proc/self/task");
    for (struct dirent *task; (task = readdir(tasks));) count += task->d_name[0] != '.';
    closedir(tasks);
    return count;
}

// On a thread of its own, since glibc keeps a library for as long as any thread has thread-locals in it.
static void *save_and_close(void *unused) {
    ks_session *server;
    ks_option patience = KS_NUMBER("close_timeout", is_stuck ? 0.1 : 60);
    ks_session_desc desc = {.size = sizeof desc, .dir = folder, .options = &patience, .option_count = 1};
    flushes = 0;
    CHECK(CALL(ks_server_new, &desc, &server) == KS_OK);
    CHECK(CALL(ks_player_spawn, server, KS_HOST, NULL, NULL, NULL) == KS_OK);
    CHECK(CALL(ks_player_save, server, KS_HOST, "take", NULL, NULL) == KS_OK);
    for (int ticks = 0; ticks < 100; ticks += __atomic_load_n(&flushes, __ATOMIC_SEQ_CST) > 0)
        CHECK(CALL(ks_session_tick, server, 0) == KS_OK);
    CHECK(CALL(ks_session_close, server) == (is_stuck ? KS_ERR_TIMEOUT : KS_OK));
    CALL(ks_session_free, server);
    return unused;
}

static bool stays_loaded(const char *path) {
    pthread_t game;
    CHECK((library = dlopen(path, RTLD_NOW)) != NULL);
    if (is_stuck) pthread_mutex_lock(&disk);
    CHECK(pthread_create(&game, NULL, save_and_close, NULL) == 0 && pthread_join(game, NULL) == 0);
    if (is_stuck) pthread_mutex_unlock(&disk);
    while (threads() > 1) usleep(1000);
    dlclose(library);
    return dlopen(path, RTLD_NOW | RTLD_NOLOAD) != NULL;
}

int main(int argc, char **argv) {
    CHECK(argc == 3);
    alarm(120);
    folder = argv[2];
    CHECK(!stays_loaded(argv[1]));
    is_stuck = true;
    CHECK(stays_loaded(argv[1]));
    return 0;
}
