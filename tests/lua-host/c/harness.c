/* The `harness` module: the clocks and files that test scripts may use on any host. */

#define _GNU_SOURCE
#define _FILE_OFFSET_BITS 64
#include "harness.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <utime.h>

#ifdef _WIN32
#include <windows.h>

#include <tlhelp32.h>
#define make_folder(path) mkdir(path)

static double wall_seconds(void) {
    LARGE_INTEGER count, rate;
    QueryPerformanceCounter(&count);
    QueryPerformanceFrequency(&rate);
    return (double)count.QuadPart / (double)rate.QuadPart;
}

static double cpu_seconds(void) {
    FILETIME born, ended, kernel, user;
    GetThreadTimes(GetCurrentThread(), &born, &ended, &kernel, &user);
    double high = (double)kernel.dwHighDateTime + user.dwHighDateTime;
    return (high * 4294967296.0 + kernel.dwLowDateTime + user.dwLowDateTime) * 1e-7;
}

static void pause_for(double seconds) { Sleep((DWORD)(seconds * 1e3 + 0.999)); }

static int count_threads(void) {
    HANDLE snapshot = CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0);
    THREADENTRY32 thread = {.dwSize = sizeof thread};
    int count = 0;
    for (BOOL found = Thread32First(snapshot, &thread); found; found = Thread32Next(snapshot, &thread)) {
        count += thread.th32OwnerProcessID == GetCurrentProcessId();
    }
    CloseHandle(snapshot);
    return count;
}

static int resize_file(const char *path, long long size) {
    HANDLE file = CreateFileA(path, GENERIC_WRITE, 0, NULL, OPEN_EXISTING, 0, NULL);
    int worked = SetFilePointerEx(file, (LARGE_INTEGER){.QuadPart = size}, NULL, FILE_BEGIN) && SetEndOfFile(file);
    CloseHandle(file);
    return worked;
}
#else
#define make_folder(path) mkdir(path, 0777)

static double seconds_on(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static double wall_seconds(void) { return seconds_on(CLOCK_MONOTONIC); }
static double cpu_seconds(void) { return seconds_on(CLOCK_THREAD_CPUTIME_ID); }
static void pause_for(double seconds) { usleep((useconds_t)(seconds * 1e6)); }

static int count_threads(void) {
    DIR *folder = opendir("/proc/self/task");
    int count = 0;
    if (!folder) return 0;
    for (struct dirent *entry; (entry = readdir(folder));) count += entry->d_name[0] != '.';
    closedir(folder);
    return count;
}

static int resize_file(const char *path, long long size) { return truncate(path, size) == 0; }
#endif

/* Gives true, or nil and the system's reason. */
static int outcome(lua_State *L, int worked, const char *path) {
    const char *reason = strerror(errno);
    if (worked) {
        lua_pushboolean(L, 1);
        return 1;
    }
    lua_pushnil(L);
    lua_pushfstring(L, "%s: %s", path, reason);
    return 2;
}

static int harness_now(lua_State *L) {
    lua_pushnumber(L, wall_seconds());
    return 1;
}

static int harness_cpu(lua_State *L) {
    lua_pushnumber(L, cpu_seconds());
    return 1;
}

static int harness_sleep(lua_State *L) {
    pause_for(luaL_checknumber(L, 1));
    return 0;
}

static int harness_threads(lua_State *L) {
    int count = count_threads();
    if (count == 0) return luaL_error(L, "this system's threads cannot be counted");
    lua_pushinteger(L, count);
    return 1;
}

static int harness_getenv(lua_State *L) {
    lua_pushstring(L, getenv(luaL_checkstring(L, 1)));
    return 1;
}

static int harness_show(lua_State *L) {
    fputs(luaL_checkstring(L, 1), stdout);
    fflush(stdout);
    return 0;
}

static int harness_is_terminal(lua_State *L) {
    lua_pushboolean(L, isatty(fileno(stdout)));
    return 1;
}

static int harness_tempdir(lua_State *L) {
    const char *root = getenv("HARNESS_TMP");
    if (!root) return luaL_error(L, "HARNESS_TMP names no folder");
    for (int number = 1;; number++) {
        const char *path = lua_pushfstring(L, "%s/%d", root, number);
        if (make_folder(path) == 0) return 1;
        if (errno != EEXIST) return luaL_error(L, "%s: %s", path, strerror(errno));
        lua_pop(L, 1);
    }
}

static int harness_read(lua_State *L) {
    const char *path = luaL_checkstring(L, 1);
    struct stat about;
    if (stat(path, &about) != 0) return outcome(L, 0, path);
    char *bytes = lua_newuserdata(L, (size_t)about.st_size);
    FILE *file = fopen(path, "rb");
    if (!file) return outcome(L, 0, path);
    size_t length = fread(bytes, 1, (size_t)about.st_size, file);
    int failed = ferror(file);
    fclose(file);
    if (failed) return outcome(L, 0, path);
    lua_pushlstring(L, bytes, length);
    return 1;
}

static int harness_write(lua_State *L) {
    size_t length;
    const char *path = luaL_checkstring(L, 1), *bytes = luaL_checklstring(L, 2, &length);
    FILE *file = fopen(path, "wb");
    if (!file) return outcome(L, 0, path);
    int whole = fwrite(bytes, 1, length, file) == length;
    return outcome(L, fclose(file) == 0 && whole, path);
}

static int harness_resize(lua_State *L) {
    const char *path = luaL_checkstring(L, 1);
    return outcome(L, resize_file(path, (long long)luaL_checknumber(L, 2)), path);
}

static int harness_set_time(lua_State *L) {
    const char *path = luaL_checkstring(L, 1);
    time_t time = (time_t)luaL_checknumber(L, 2);
    return outcome(L, utime(path, &(struct utimbuf){time, time}) == 0, path);
}

static int harness_stat(lua_State *L) {
    const char *path = luaL_checkstring(L, 1);
    struct stat about;
    if (stat(path, &about) != 0) return outcome(L, 0, path);
    lua_pushstring(L, S_ISDIR(about.st_mode) ? "folder" : "file");
    lua_pushinteger(L, (lua_Integer)about.st_size);
    return 2;
}

static int harness_list(lua_State *L) {
    const char *path = luaL_checkstring(L, 1);
    DIR *folder = opendir(path);
    if (!folder) return outcome(L, 0, path);
    lua_newtable(L);
    int count = 0;
    for (struct dirent *entry; (entry = readdir(folder));) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0) continue;
        lua_pushstring(L, entry->d_name);
        lua_rawseti(L, -2, ++count);
    }
    closedir(folder);
    return 1;
}

static int harness_mkdir(lua_State *L) {
    const char *path = luaL_checkstring(L, 1);
    return outcome(L, make_folder(path) == 0 || errno == EEXIST, path);
}

static int harness_remove(lua_State *L) {
    const char *path = luaL_checkstring(L, 1);
    return outcome(L, remove(path) == 0 || rmdir(path) == 0, path);
}

static int harness_rename(lua_State *L) {
    const char *path = luaL_checkstring(L, 1);
    return outcome(L, rename(path, luaL_checkstring(L, 2)) == 0, path);
}

static int harness_userdata(lua_State *L) {
    size_t size = (size_t)luaL_checkinteger(L, 1);
    memset(lua_newuserdata(L, size), 0, size);
    return 1;
}

int luaopen_harness(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"now", harness_now},         {"cpu", harness_cpu},       {"sleep", harness_sleep},
        {"getenv", harness_getenv},   {"show", harness_show},     {"is_terminal", harness_is_terminal},
        {"tempdir", harness_tempdir}, {"read", harness_read},     {"write", harness_write},
        {"stat", harness_stat},       {"list", harness_list},     {"mkdir", harness_mkdir},
        {"remove", harness_remove},   {"rename", harness_rename}, {"userdata", harness_userdata},
        {"threads", harness_threads}, {"resize", harness_resize}, {"set_time", harness_set_time},
        {NULL, NULL},
    };
    lua_newtable(L);
    set_functions(L, functions);
    return 1;
}
