// A program with two Rust libraries in it, and a function of its own that has a name from Lua's API.
#include <keystage.h>

bool catches_a_panic(void);

int lua_gettop(void) { return 0; }

int main(void) {
    ks_session *server;
    if (ks_server_new(NULL, &server) != KS_OK) return 1;
    ks_session_free(server);
    return !catches_a_panic();
}
