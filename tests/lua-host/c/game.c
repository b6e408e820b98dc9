/* A stand-in for Garry's Mod: its changes to LuaJIT, its way of loading modules, and its realms. */

#include "game.h"

#include <stdlib.h>
#include <string.h>

#include "loader.h"
#include "luajit.h"
#include "lualib.h"

/* The C API */

#define TEXT_OF(tokens) #tokens
#define EXPANDED(tokens) TEXT_OF(tokens)
#define SYMBOL_PREFIX EXPANDED(__USER_LABEL_PREFIX__)

const char *stock_typename(lua_State *L, int type);

/* The game looks at the value that `index` names. Here a caller that leaves it out fails for certain. */
const char *game_typename(lua_State *L, int type, int index) __asm__(SYMBOL_PREFIX "lua_typename");
const char *game_typename(lua_State *L, int type, int index) {
    if (index != 0) {
        fprintf(stderr, "lua_typename was given the stack index %d\n", index);
        abort();
    }
    return stock_typename(L, type);
}

int lua_resume_real(lua_State *L, int arguments) { return lua_resume(L, arguments); }

/* Closing */

static int closing;

void forbid_while_closing(const char *what) {
    if (!closing) return;
    fprintf(stderr, "%s ran while a module was closing\n", what);
    abort();
}

static void forbid_scripts(lua_State *L, lua_Debug *record) {
    (void)L, (void)record;
    forbid_while_closing("a script");
}

static int game_msg(lua_State *L) {
    forbid_while_closing("Msg");
    for (int i = 1; i <= lua_gettop(L); i++) {
        if (lua_isstring(L, i)) fputs(lua_tostring(L, i), stdout);
    }
    return 0;
}

/* Modules */

#define MODULE "game.module"
#define MODULE_PATH "game.module_path"

static int unload(lua_State *L) {
    void **library = lua_touserdata(L, 1);
    if (!*library) return 0;
    int was_closing = closing;
    closing = 1;
    ((lua_CFunction)library_symbol(*library, "gmod13_close"))(L);
    closing = was_closing;
    library_close(*library);
    *library = NULL;
    return 0;
}

static void load_module(lua_State *L) {
    lua_getfield(L, LUA_REGISTRYINDEX, MODULE);
    if (!lua_isnil(L, -1)) return;
    lua_getfield(L, LUA_REGISTRYINDEX, MODULE_PATH);
    const char *path = lua_tostring(L, -1);
    if (!path) luaL_error(L, "Module not found!");
    void **library = lua_newuserdata(L, sizeof *library);
    if (!(*library = library_open(path))) luaL_error(L, "Couldn't load module library! (%s)", library_error());
    lua_newtable(L);
    lua_pushcfunction(L, unload);
    lua_setfield(L, -2, "__gc");
    lua_setmetatable(L, -2);
    lua_setfield(L, LUA_REGISTRYINDEX, MODULE);
    lua_pushcfunction(L, (lua_CFunction)library_symbol(*library, "gmod13_open"));
    lua_pushvalue(L, 1);
    lua_call(L, 1, 0);
}

/* A binary module gives no result, as in the game. Anything else is left to Lua's own `require`. */
static int game_require(lua_State *L) {
    if (strcmp(luaL_checkstring(L, 1), "keystage") == 0) {
        load_module(L);
        return 0;
    }
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_pushvalue(L, 1);
    lua_call(L, 1, 1);
    return 1;
}

/* States */

static const char SANDBOX[] =
    "package.cpath, package.loadlib = '', nil\n"
    "package.preload.harness = ...\n"
    "local loaded = package.loaded\n"
    "os = { clock = os.clock, date = os.date, difftime = os.difftime, time = os.time }\n"
    "package = { seeall = package.seeall }\n"
    "loaded.os, loaded.package = os, package\n"
    "local stock_type, metatable_of = type, debug.getmetatable\n"
    "function type(value)\n"
    "  local name = stock_type(value)\n"
    "  if name ~= 'userdata' then return name end\n"
    "  local metatable = metatable_of(value)\n"
    "  return metatable and metatable.MetaName or 'UserData'\n"
    "end\n"
    "function isvector(value) return type(value) == 'Vector' end\n"
    "function isangle(value) return type(value) == 'Angle' end\n"
    "function debug.getregistry() return {} end\n";

static int open_game_harness(lua_State *L);

static lua_State *new_state(const char *module, int moved) {
    static const lua_CFunction libraries[] = {
        luaopen_base, luaopen_package, luaopen_table, luaopen_os,  luaopen_string,
        luaopen_math, luaopen_debug,   luaopen_bit,   luaopen_jit, NULL,
    };
    lua_State *L = luaL_newstate();
    for (const lua_CFunction *open = libraries; *open; open++) {
        lua_pushcfunction(L, *open);
        lua_call(L, 0, 0);
    }
    open_vectors(L, moved);
    lua_register(L, "Msg", game_msg);
    lua_getglobal(L, "require");
    lua_pushcclosure(L, game_require, 1);
    lua_setglobal(L, "require");
    lua_pushstring(L, module);
    lua_setfield(L, LUA_REGISTRYINDEX, MODULE_PATH);
    luaL_loadbuffer(L, SANDBOX, sizeof SANDBOX - 1, "=game");
    lua_pushcfunction(L, open_game_harness);
    lua_call(L, 1, 0);
    return L;
}

/* The game unloads modules either before `lua_close` or from a finalizer inside it. */
static void close_state(lua_State *L, int unload_first) {
    lua_settop(L, 0);
    lua_getfield(L, LUA_REGISTRYINDEX, MODULE);
    if (unload_first && !lua_isnil(L, 1)) {
        luaJIT_setmode(L, 0, LUAJIT_MODE_ENGINE | LUAJIT_MODE_FLUSH); /* Compiled code calls no hook. */
        lua_sethook(L, forbid_scripts, LUA_MASKCOUNT, 1);
        unload(L);
        lua_sethook(L, NULL, 0, 0);
    }
    int was_closing = closing;
    closing = 1;
    lua_close(L);
    closing = was_closing;
}

/* Realms: further states that a script drives */

#define REALM "game.realm"

static void copy_values(lua_State *from, int first, lua_State *to) {
    int last = lua_gettop(from);
    lua_checkstack(to, last - first + 1);
    for (int i = first; i <= last; i++) {
        size_t length;
        if (lua_type(from, i) == LUA_TSTRING) {
            const char *bytes = lua_tolstring(from, i, &length);
            lua_pushlstring(to, bytes, length);
        } else if (lua_type(from, i) == LUA_TNUMBER) {
            lua_pushnumber(to, lua_tonumber(from, i));
        } else if (lua_isnil(from, i)) {
            lua_pushnil(to);
        } else {
            lua_pushboolean(to, lua_toboolean(from, i));
        }
    }
}

/* Gives the realm's state, with only an error handler on its stack. */
static lua_State *enter_realm(lua_State *L) {
    lua_State *realm = *(lua_State **)luaL_checkudata(L, 1, REALM);
    luaL_argcheck(L, realm, 1, "the realm is closed");
    lua_settop(realm, 0);
    push_traceback(realm);
    return realm;
}

static int call_in_realm(lua_State *L, lua_State *realm) {
    copy_values(L, 3, realm);
    int failed = lua_pcall(realm, lua_gettop(L) - 2, LUA_MULTRET, 1), results = lua_gettop(realm) - 1;
    copy_values(realm, 2, L);
    lua_settop(realm, 0);
    return failed ? lua_error(L) : results;
}

static int realm_run(lua_State *L) {
    size_t length;
    const char *source = luaL_checklstring(L, 2, &length);
    lua_State *realm = enter_realm(L);
    if (luaL_loadbuffer(realm, source, length, "=realm")) return luaL_error(L, "%s", lua_tostring(realm, -1));
    return call_in_realm(L, realm);
}

static int realm_call(lua_State *L) {
    const char *name = luaL_checkstring(L, 2);
    lua_State *realm = enter_realm(L);
    lua_pushstring(realm, name);
    lua_rawget(realm, LUA_GLOBALSINDEX);
    return call_in_realm(L, realm);
}

static int realm_close(lua_State *L) {
    static const char *const orders[] = {"before", "during", NULL};
    lua_State **realm = luaL_checkudata(L, 1, REALM);
    int unload_first = luaL_checkoption(L, 2, "before", orders) == 0;
    if (*realm) close_state(*realm, unload_first);
    *realm = NULL;
    return 0;
}

static int harness_realm(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"run", realm_run}, {"call", realm_call}, {"close", realm_close}, {"__gc", realm_close}, {NULL, NULL},
    };
    if (lua_isnoneornil(L, 1)) {
        lua_settop(L, 0);
        lua_newtable(L);
    }
    luaL_checktype(L, 1, LUA_TTABLE);
    lua_getfield(L, 1, "module");
    const char *module = lua_isnil(L, -1) ? getenv("KEYSTAGE_LIBRARY") : lua_tostring(L, -1);
    lua_getfield(L, 1, "moved");
    int moved = lua_toboolean(L, -1);
    lua_State **realm = lua_newuserdata(L, sizeof *realm);
    *realm = new_state(module, moved);
    if (luaL_newmetatable(L, REALM)) {
        set_functions(L, methods);
        lua_pushvalue(L, -1);
        lua_setfield(L, -2, "__index");
    }
    lua_setmetatable(L, -2);
    return 1;
}

static int open_game_harness(lua_State *L) {
    luaopen_harness(L);
    lua_pushcfunction(L, harness_realm);
    lua_setfield(L, -2, "realm");
    return 1;
}

int game_main(int argc, char **argv) {
    lua_State *L = new_state(getenv("KEYSTAGE_LIBRARY"), 0);
    int status = run_script(L, argc, argv);
    close_state(L, 1);
    return status;
}
