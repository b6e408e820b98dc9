# find_package(keystage) gives two targets: keystage::keystage, the shared library, and keystage::static.
# Every path is relative to this file, so the SDK can be moved.

if(TARGET keystage::keystage)
  return()
endif()

get_filename_component(_keystage_sdk "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(_keystage_sdk "${_keystage_sdk}/../../.." ABSOLUTE)

add_library(keystage::keystage SHARED IMPORTED)
set_target_properties(keystage::keystage PROPERTIES
  IMPORTED_LOCATION "${_keystage_sdk}/@SHARED_LIBRARY@"
  INTERFACE_INCLUDE_DIRECTORIES "${_keystage_sdk}/include")
if(MSVC)
  set_target_properties(keystage::keystage PROPERTIES IMPORTED_IMPLIB "${_keystage_sdk}/lib/keystage.lib")
elseif(WIN32)
  set_target_properties(keystage::keystage PROPERTIES IMPORTED_IMPLIB "${_keystage_sdk}/lib/libkeystage.dll.a")
else()
  set_target_properties(keystage::keystage PROPERTIES IMPORTED_SONAME "@SONAME@")
endif()

# The static library needs GCC's runtime.
if(NOT MSVC)
  add_library(keystage::static STATIC IMPORTED)
  set_target_properties(keystage::static PROPERTIES
    IMPORTED_LOCATION "${_keystage_sdk}/lib/libkeystage.a"
    INTERFACE_INCLUDE_DIRECTORIES "${_keystage_sdk}/include"
    INTERFACE_LINK_LIBRARIES "@SYSTEM_LIBRARY_LIST@")
endif()

unset(_keystage_sdk)
