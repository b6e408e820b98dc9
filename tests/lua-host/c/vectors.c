/* Garry's Mod's Vector and Angle: userdata that hold a pointer to three floats, then a type tag. */

#include <math.h>
#include <string.h>

#include "game.h"

typedef struct {
    const char *name, *fields, *format;
    const char *long_fields[3];
    unsigned char tag;
} Type;

static const Type VECTOR = {"Vector", "xyz", "%.6f %.6f %.6f", {"X", "Y", "Z"}, 10};
static const Type ANGLE = {"Angle", "pyr", "%.3f %.3f %.3f", {"pitch", "yaw", "roll"}, 11};

/* The floats lie apart from the header, so that a reader has to follow the pointer. */
typedef struct {
    struct {
        float *payload;
        unsigned char tag;
    } headers[2];
    float floats[3];
} Object;

/* Every function here has these upvalues. */
#define TYPE(L) ((const Type *)lua_touserdata(L, lua_upvalueindex(1)))
#define METATABLE lua_upvalueindex(2)
#define MOVED lua_upvalueindex(3)

static float *check(lua_State *L, int index) {
    forbid_while_closing(TYPE(L)->name);
    int fits = lua_isuserdata(L, index) && lua_objlen(L, index) == sizeof(Object) && lua_getmetatable(L, index);
    if (!fits || !lua_rawequal(L, -1, METATABLE)) luaL_typerror(L, index, TYPE(L)->name);
    lua_pop(L, 1);
    return ((Object *)lua_touserdata(L, index))->floats;
}

static int push(lua_State *L, float a, float b, float c) {
    forbid_while_closing(TYPE(L)->name);
    Object *object = memset(lua_newuserdata(L, sizeof *object), 0, sizeof *object);
    int place = lua_toboolean(L, MOVED);
    object->headers[place].payload = object->floats;
    object->headers[place].tag = TYPE(L)->tag;
    object->floats[0] = a, object->floats[1] = b, object->floats[2] = c;
    lua_pushvalue(L, METATABLE);
    lua_setmetatable(L, -2);
    return 1;
}

static int create(lua_State *L) {
    if (lua_isuserdata(L, 1)) {
        const float *v = check(L, 1);
        return push(L, v[0], v[1], v[2]);
    }
    return push(L, (float)lua_tonumber(L, 1), (float)lua_tonumber(L, 2), (float)lua_tonumber(L, 3));
}

/* The component that the key at index 2 names, or -1. */
static int component(lua_State *L) {
    if (lua_type(L, 2) == LUA_TNUMBER) {
        lua_Integer number = lua_tointeger(L, 2);
        return number >= 1 && number <= 3 ? (int)number - 1 : -1;
    }
    const char *key = lua_tostring(L, 2);
    for (int i = 0; key && i < 3; i++) {
        int is_short = (key[0] == TYPE(L)->fields[i] || key[0] == "xyz"[i]) && !key[1];
        if (is_short || strcmp(key, TYPE(L)->long_fields[i]) == 0) return i;
    }
    return -1;
}

static int get(lua_State *L) {
    const float *v = check(L, 1);
    int i = component(L);
    if (i < 0) lua_rawget(L, METATABLE);
    else lua_pushnumber(L, v[i]);
    return 1;
}

static int set(lua_State *L) {
    float *v = check(L, 1);
    int i = component(L);
    if (i >= 0) v[i] = (float)luaL_checknumber(L, 3);
    return 0;
}

static int equal(lua_State *L) {
    const float *a = check(L, 1), *b = check(L, 2);
    lua_pushboolean(L, a[0] == b[0] && a[1] == b[1] && a[2] == b[2]);
    return 1;
}

static int text(lua_State *L) {
    char buffer[160];
    const float *v = check(L, 1);
    snprintf(buffer, sizeof buffer, TYPE(L)->format, v[0], v[1], v[2]);
    lua_pushstring(L, buffer);
    return 1;
}

/* An operand of * or /, where a number stands for three. */
static const float *factor(lua_State *L, int index, float *spread) {
    if (lua_type(L, index) != LUA_TNUMBER) return check(L, index);
    spread[0] = spread[1] = spread[2] = (float)lua_tonumber(L, index);
    return spread;
}

#define OPERATOR(name, in_place, op, operand)                           \
    static int name(lua_State *L) {                                     \
        float spread[3];                                                \
        const float *a = operand(1), *b = operand(2);                   \
        (void)spread;                                                   \
        return push(L, a[0] op b[0], a[1] op b[1], a[2] op b[2]);       \
    }                                                                   \
    static int in_place(lua_State *L) {                                 \
        float spread[3], *a = check(L, 1);                              \
        const float *b = operand(2);                                    \
        (void)spread;                                                   \
        for (int i = 0; i < 3; i++) a[i] = a[i] op b[i];                \
        return 0;                                                       \
    }
#define SAME_TYPE(index) check(L, index)
#define FACTOR(index) factor(L, index, spread)

OPERATOR(sum, add, +, SAME_TYPE)
OPERATOR(difference, subtract, -, SAME_TYPE)
OPERATOR(product, multiply, *, FACTOR)
OPERATOR(quotient, divide, /, FACTOR)

static int negate(lua_State *L) {
    const float *v = check(L, 1);
    return push(L, -v[0], -v[1], -v[2]);
}

static int unpack(lua_State *L) {
    const float *v = check(L, 1);
    for (int i = 0; i < 3; i++) lua_pushnumber(L, v[i]);
    return 3;
}

static int set_unpacked(lua_State *L) {
    float *v = check(L, 1);
    for (int i = 0; i < 3; i++) v[i] = (float)luaL_checknumber(L, i + 2);
    return 0;
}

static int assign(lua_State *L) {
    memmove(check(L, 1), check(L, 2), 3 * sizeof(float));
    return 0;
}

static int zero(lua_State *L) {
    memset(check(L, 1), 0, 3 * sizeof(float));
    return 0;
}

static int is_zero(lua_State *L) {
    const float *v = check(L, 1);
    lua_pushboolean(L, v[0] == 0 && v[1] == 0 && v[2] == 0);
    return 1;
}

static int dot(lua_State *L) {
    const float *a = check(L, 1), *b = check(L, 2);
    lua_pushnumber(L, a[0] * b[0] + a[1] * b[1] + a[2] * b[2]);
    return 1;
}

static int length(lua_State *L) {
    const float *v = check(L, 1);
    lua_pushnumber(L, sqrtf(v[0] * v[0] + v[1] * v[1] + v[2] * v[2]));
    return 1;
}

static int distance(lua_State *L) {
    difference(L);
    lua_replace(L, 1);
    return length(L);
}

static int normalize_angle(lua_State *L) {
    float *v = check(L, 1);
    for (int i = 0; i < 3; i++) v[i] = remainderf(v[i], 360);
    return 0;
}

static int find_metatable(lua_State *L) {
    lua_getfield(L, LUA_REGISTRYINDEX, luaL_checkstring(L, 1));
    return 1;
}

/* Pushes a function of the type whose metatable is on top of the stack. */
static void push_method(lua_State *L, lua_CFunction function, const Type *type, int moved) {
    lua_pushlightuserdata(L, (void *)type);
    lua_pushvalue(L, -2);
    lua_pushboolean(L, moved);
    lua_pushcclosure(L, function, 3);
}

static void open_type(lua_State *L, const Type *type, const luaL_Reg *own, int moved) {
    static const luaL_Reg shared[] = {
        {"__index", get},    {"__newindex", set},   {"__eq", equal},    {"__tostring", text},
        {"__add", sum},      {"__sub", difference}, {"__mul", product}, {"__div", quotient},
        {"__unm", negate},   {"Add", add},          {"Sub", subtract},  {"Mul", multiply},
        {"Div", divide},     {"Set", assign},       {"Zero", zero},     {"IsZero", is_zero},
        {"Unpack", unpack},  {"SetUnpacked", set_unpacked},             {NULL, NULL},
    };
    const luaL_Reg *lists[] = {shared, own};
    luaL_newmetatable(L, type->name);
    lua_pushstring(L, type->name);
    lua_setfield(L, -2, "MetaName");
    lua_pushinteger(L, type->tag);
    lua_setfield(L, -2, "MetaID");
    for (int i = 0; i < 2; i++) {
        for (const luaL_Reg *method = lists[i]; method->name; method++) {
            push_method(L, method->func, type, moved);
            lua_setfield(L, -2, method->name);
        }
    }
    push_method(L, create, type, moved);
    lua_setglobal(L, type->name);
    lua_pop(L, 1);
}

void open_vectors(lua_State *L, int moved) {
    static const luaL_Reg of_vector[] = {{"Dot", dot}, {"Length", length}, {"Distance", distance}, {NULL, NULL}};
    static const luaL_Reg of_angle[] = {{"Normalize", normalize_angle}, {NULL, NULL}};
    open_type(L, &VECTOR, of_vector, moved);
    open_type(L, &ANGLE, of_angle, moved);
    lua_register(L, "FindMetaTable", find_metatable);
}
