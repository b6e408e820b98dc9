/* What the parts of the Garry's Mod stand-in share. */

#ifndef GAME_H
#define GAME_H

#include "harness.h"

/* Ends the process if a module is being closed, when the real game may crash in any of its functions. */
void forbid_while_closing(const char *what);

/* Defines Vector, Angle, FindMetaTable and their kin. `moved` shifts the userdata's header, as an update of
 * the game might. */
void open_vectors(lua_State *L, int moved);

#endif
