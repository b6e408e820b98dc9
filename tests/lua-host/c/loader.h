/* The system's loader, with every library kept private. */

#ifndef LOADER_H
#define LOADER_H

#ifdef _WIN32
#include <windows.h>
#define LUA_SHARED "lua_shared.dll"
#define library_open(path) ((void *)LoadLibraryA(path))
#define library_symbol(library, name) ((void *)GetProcAddress((HMODULE)(library), name))
#define library_close(library) FreeLibrary((HMODULE)(library))
#define library_error() "LoadLibrary failed"
#else
#include <dlfcn.h>
#define LUA_SHARED "lua_shared_srv.so"
#define library_open(path) dlopen(path, RTLD_NOW | RTLD_LOCAL)
#define library_symbol(library, name) dlsym(library, name)
#define library_close(library) dlclose(library)
#define library_error() dlerror()
#endif

#endif
