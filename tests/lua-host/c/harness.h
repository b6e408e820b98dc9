/* What the plain interpreter and the Garry's Mod stand-in share. */

#ifndef HARNESS_H
#define HARNESS_H

#include <stdio.h>

#include "lauxlib.h"
#include "lua.h"

int luaopen_harness(lua_State *L);

/* Adds functions to the table on top of the stack, in any version of Lua. */
static inline void set_functions(lua_State *L, const luaL_Reg *functions) {
    for (; functions->name; functions++) {
        lua_pushcfunction(L, functions->func);
        lua_setfield(L, -2, functions->name);
    }
}

static inline void push_traceback(lua_State *L) {
    lua_getglobal(L, "debug");
    lua_getfield(L, -1, "traceback");
    lua_remove(L, -2);
}

/* Runs `PROGRAM SCRIPT ARGUMENT...` as the `lua` command would, and gives the exit status. */
static inline int run_script(lua_State *L, int argc, char **argv) {
    if (argc < 2) {
        fprintf(stderr, "usage: %s SCRIPT [ARGUMENT...]\n", argv[0]);
        return 2;
    }
    lua_newtable(L);
    for (int i = 0; i < argc; i++) {
        lua_pushstring(L, argv[i]);
        lua_rawseti(L, -2, i - 1);
    }
    lua_setglobal(L, "arg");
    push_traceback(L);
    int handler = lua_gettop(L), failed = luaL_loadfile(L, argv[1]);
    if (!failed) {
        luaL_checkstack(L, argc, "too many arguments");
        for (int i = 2; i < argc; i++) lua_pushstring(L, argv[i]);
        failed = lua_pcall(L, argc - 2, 0, handler);
    }
    if (failed) fprintf(stderr, "%s\n", lua_isstring(L, -1) ? lua_tostring(L, -1) : "the error is not a string");
    return failed ? 1 : 0;
}

#endif
