//! The functions that mlua-sys declares. `needed` ones must be in the host's Lua. `unused` ones are named
//! only by parts of mlua that Keystage never runs, and some hosts lack them.

#[cfg(not(feature = "lua54"))]
macro_rules! with_symbols {
    ($then:ident) => {
        $then! {
            needed:
            luaL_addlstring luaL_addstring luaL_addvalue luaL_argerror luaL_buffinit luaL_callmeta
            luaL_checkany luaL_checkinteger luaL_checklstring luaL_checknumber luaL_checkoption
            luaL_checkstack luaL_checktype luaL_checkudata luaL_error luaL_findtable luaL_getmetafield
            luaL_gsub luaL_loadbuffer luaL_loadstring luaL_newmetatable luaL_optinteger luaL_optlstring
            luaL_optnumber luaL_prepbuffer luaL_pushresult luaL_ref luaL_register luaL_typerror luaL_unref
            luaL_where lua_call lua_checkstack lua_concat lua_cpcall lua_createtable lua_equal lua_error
            lua_gc lua_getallocf lua_getfenv lua_getfield lua_gethook lua_gethookcount lua_gethookmask
            lua_getinfo lua_getlocal lua_getmetatable lua_getstack lua_gettable lua_gettop lua_getupvalue
            lua_insert lua_iscfunction lua_isnumber lua_isstring lua_isuserdata lua_lessthan lua_load
            lua_newthread lua_newuserdata lua_next lua_objlen lua_pcall lua_pushboolean lua_pushcclosure
            lua_pushfstring lua_pushinteger lua_pushlightuserdata lua_pushlstring lua_pushnil lua_pushnumber
            lua_pushstring lua_pushthread lua_pushvalue lua_rawequal lua_rawget lua_rawgeti lua_rawset
            lua_rawseti lua_remove lua_replace lua_setfenv lua_setfield lua_sethook lua_setlocal
            lua_setmetatable lua_settable lua_settop lua_setupvalue lua_status lua_toboolean lua_tocfunction
            lua_tointeger lua_tolstring lua_tonumber lua_topointer lua_tothread lua_touserdata lua_type
            lua_typename lua_xmove;
            unused:
            luaL_loadfile luaL_newstate luaL_openlibs lua_atpanic lua_close lua_dump lua_newstate lua_resume
            lua_setallocf lua_yield luaopen_base luaopen_bit luaopen_debug luaopen_ffi luaopen_io luaopen_jit
            luaopen_math luaopen_os luaopen_package luaopen_string luaopen_table;
        }
    };
}

#[cfg(feature = "lua54")]
macro_rules! with_symbols {
    ($then:ident) => {
        $then! {
            needed:
            luaL_addgsub luaL_addlstring luaL_addstring luaL_addvalue luaL_argerror luaL_buffinit
            luaL_buffinitsize luaL_callmeta luaL_checkany luaL_checkinteger luaL_checklstring luaL_checknumber
            luaL_checkoption luaL_checkstack luaL_checktype luaL_checkudata luaL_checkversion_ luaL_error
            luaL_execresult luaL_fileresult luaL_getmetafield luaL_getsubtable luaL_gsub luaL_len
            luaL_loadbufferx luaL_loadstring luaL_newmetatable luaL_optinteger luaL_optlstring luaL_optnumber
            luaL_prepbuffsize luaL_pushresult luaL_pushresultsize luaL_ref luaL_requiref luaL_setfuncs
            luaL_setmetatable luaL_testudata luaL_tolstring luaL_traceback luaL_unref luaL_where lua_absindex
            lua_arith lua_callk lua_checkstack lua_compare lua_concat lua_copy lua_createtable lua_error
            lua_gc lua_getallocf lua_getfield lua_getglobal lua_gethook lua_gethookcount lua_gethookmask
            lua_geti lua_getinfo lua_getiuservalue lua_getlocal lua_getmetatable lua_getstack lua_gettable
            lua_gettop lua_getupvalue lua_iscfunction lua_isinteger lua_isnumber lua_isstring lua_isuserdata
            lua_isyieldable lua_len lua_load lua_newthread lua_newuserdatauv lua_next lua_pcallk
            lua_pushboolean lua_pushcclosure lua_pushfstring lua_pushinteger lua_pushlightuserdata
            lua_pushlstring lua_pushnil lua_pushnumber lua_pushstring lua_pushthread lua_pushvalue
            lua_rawequal lua_rawget lua_rawgeti lua_rawgetp lua_rawlen lua_rawset lua_rawseti lua_rawsetp
            lua_rotate lua_setfield lua_setglobal lua_sethook lua_seti lua_setiuservalue lua_setlocal
            lua_setmetatable lua_settable lua_settop lua_setupvalue lua_status lua_stringtonumber
            lua_toboolean lua_tocfunction lua_tointegerx lua_tolstring lua_tonumberx lua_topointer
            lua_tothread lua_touserdata lua_type lua_typename lua_upvalueid lua_upvaluejoin lua_version
            lua_xmove;
            unused:
            luaL_loadfilex luaL_newstate luaL_openlibs lua_atpanic lua_close lua_closeslot lua_closethread
            lua_dump lua_newstate lua_resetthread lua_resume lua_setallocf lua_setwarnf lua_toclose
            lua_warning lua_yieldk luaopen_base luaopen_coroutine luaopen_debug luaopen_io luaopen_math
            luaopen_os luaopen_package luaopen_string luaopen_table luaopen_utf8;
        }
    };
}

pub(super) use with_symbols;
