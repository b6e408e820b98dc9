/* A stock Lua interpreter that runs one script. */

#include "harness.h"
#include "lualib.h"

int main(int argc, char **argv) {
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    int status = run_script(L, argc, argv);
    lua_close(L);
    return status;
}
