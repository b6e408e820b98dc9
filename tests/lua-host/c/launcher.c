/* Starts the Garry's Mod stand-in. As in the game, Lua is in a library that no module can see by default. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "loader.h"

int main(int argc, char **argv) {
    char beside[4096];
    const char *path = getenv("LUA_SHARED"), *slash = strrchr(argv[0], '/');
    if (!path) {
        snprintf(beside, sizeof beside, "%.*s" LUA_SHARED, slash ? (int)(slash + 1 - argv[0]) : 0, argv[0]);
        path = beside;
    }
    void *library = library_open(path);
    if (!library) {
        fprintf(stderr, "%s: %s\n", path, library_error());
        return 2;
    }
    return ((int (*)(int, char **))library_symbol(library, "game_main"))(argc, argv);
}
