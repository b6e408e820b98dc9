// The version, and the log.
#define _GNU_SOURCE
#include "support.h"

#include <pthread.h>

static struct {
    pthread_mutex_t lock;
    int count;
    ks_log_level level;
    char message[512];
    pthread_t thread;
} logged = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void keep(void *user, ks_log_level level, const char *message) {
    CHECK(user == &logged);
    pthread_mutex_lock(&logged.lock);
    logged.count++, logged.level = level, logged.thread = pthread_self();
    snprintf(logged.message, sizeof logged.message, "%s", message);
    pthread_mutex_unlock(&logged.lock);
}

static void start_log(void) {
    logged.count = 0;
    OK(ks_set_log(keep, &logged));
}

static bool has_logged(ks_log_level level, const char *words) {
    pthread_mutex_lock(&logged.lock);
    bool is_last = logged.count > 0 && logged.level == level && strstr(logged.message, words);
    pthread_mutex_unlock(&logged.lock);
    return is_last;
}

#define PATIENT KS_NUMBER("close_timeout", 300)
#define NOTHING_LOGGED() check(logged.count == 0, logged.message, __FILE__, __LINE__)

// A server with a key that it cannot autosave, since a file is in the folder's place.
static void start_doomed_server(void) {
    fclose(fopen(path_to("server"), "w"));
    SERVER(DISK, PATIENT, KS_FLAG("journal", false), KS_FLAG("exit_saves", false));
    OK(key(S, "ada", spawn(S, "ada", "hero"), 0, 1));
}

static void the_library_has_the_headers_version(void) { CHECK(same(ks_version(), KS_VERSION)); }

static void a_session_that_works_logs_nothing(void) {
    start_log();
    SERVER(DISK, PATIENT);
    OK(key(S, "ada", spawn(S, "ada", "hero"), 0, 1));
    peer *bo = dial("bo", LIST(ks_option, PATIENT));
    UNTIL(phase(bo) == KS_CLIENT_LIVE);
    settle();
    stop(bo);
    stop(&server);
    NOTHING_LOGGED();
}

static void a_free_that_loses_work_is_an_error(void) {
    start_log();
    start_doomed_server();
    stop(&server);
    CHECK(has_logged(KS_LOG_ERROR, "autosave") && logged.count == 1);
    CHECK(pthread_equal(logged.thread, pthread_self()));
}

static void what_a_call_reports_is_not_logged(void) {
    start_log();
    start_doomed_server();
    FAILS(IO, "autosave", ks_session_close(S));
    stop(&server);
    NOTHING_LOGGED();
}

static void an_error_event_that_is_off_is_a_warning(void) {
    start_log();
    start_doomed_server();
    OK(ks_session_configure(S, LIST(ks_option, KS_NUMBER("autosave_interval", 1))));
    UNTIL(heard(&server, KS_EVENT_ERROR));
    NOTHING_LOGGED();
    OK(ks_session_off(S, KS_EVENT_ERROR));
    UNTIL(has_logged(KS_LOG_WARNING, "autosave"));
}

static void a_removed_callback_is_not_called(void) {
    start_log();
    OK(ks_set_log(NULL, NULL));
    start_doomed_server();
    stop(&server);
    NOTHING_LOGGED();
}

static void remove_itself(void *status, ks_log_level level, const char *message) {
    (void)level, (void)message;
    *(ks_status *)status = ks_set_log(NULL, NULL);
}

static void a_callback_that_changes_the_log_is_refused(void) {
    static ks_status status;
    OK(ks_set_log(remove_itself, &status));
    start_doomed_server();
    stop(&server);
    CHECK(status == KS_ERR_BUSY);
}

#ifdef __linux__
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

// The library calls these two in place of the system's.

static bool autosaves_stay, threads_fail;

int unlink(const char *path) {
    if (!autosaves_stay || !strstr(path, "autosave/") || !strstr(path, ".dat")) return unlinkat(AT_FDCWD, path, 0);
    errno = EACCES;
    return -1;
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument) {
    if (threads_fail) return EAGAIN;
    return (__extension__(__typeof__(pthread_create) *) dlsym(RTLD_NEXT, __func__))(thread, attributes, run, argument);
}

static void a_worker_logs_on_its_own_thread(void) {
    start_log();
    autosaves_stay = true;
    SERVER(DISK, PATIENT, KS_NUMBER("autosave_interval", 1), KS_NUMBER("autosaves_kept", 1));
    ks_entity hero = spawn(S, "ada", "hero");
    for (size_t saves = 1; saves <= 2; saves++) {
        OK(key(S, "ada", hero, 0, (double)saves));
        UNTIL(heard(&server, KS_EVENT_SAVED) == saves);
    }
    CHECK(has_logged(KS_LOG_WARNING, "-000001.dat") && !pthread_equal(logged.thread, pthread_self()));
    stop(&server);
    autosaves_stay = false;
}

static void a_lack_of_threads_is_one_warning(void) {
    start_log();
    threads_fail = true;
    SERVER(DISK, PATIENT);
    OK(key(S, "ada", spawn(S, "ada", "hero"), 0, 1));
    OK(ks_session_close(S));
    threads_fail = false;
    CHECK(has_logged(KS_LOG_WARNING, "cannot start a thread") && logged.count == 1);
}

#define LINUX_CASES , CASE(a_worker_logs_on_its_own_thread), CASE(a_lack_of_threads_is_one_warning)
#else
#define LINUX_CASES
#endif

CASES(CASE(the_library_has_the_headers_version), CASE(a_session_that_works_logs_nothing),
      CASE(a_free_that_loses_work_is_an_error), CASE(what_a_call_reports_is_not_logged),
      CASE(an_error_event_that_is_off_is_a_warning), CASE(a_removed_callback_is_not_called),
      CASE(a_callback_that_changes_the_log_is_refused) LINUX_CASES);
