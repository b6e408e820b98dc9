# Writes the SDK's CMake package and pkg-config file into the folder SDK. scripts/c-library.sh sets the variables.

cmake_minimum_required(VERSION 3.19)
include(CMakePackageConfigHelpers)

string(REPLACE " " ";" SYSTEM_LIBRARY_LIST "${SYSTEM_LIBRARIES}")
configure_file("${CMAKE_CURRENT_LIST_DIR}/keystage.pc" "${SDK}/lib/pkgconfig/keystage.pc" @ONLY)
configure_file("${CMAKE_CURRENT_LIST_DIR}/keystage-config.cmake" "${SDK}/lib/cmake/keystage/keystage-config.cmake" @ONLY)

# A program works with any later library. This file also refuses a project of another word size or system, since after
# its refusal find_package goes on to the next SDK.
set(version_file "${SDK}/lib/cmake/keystage/keystage-config-version.cmake")
write_basic_package_version_file("${version_file}" VERSION "${VERSION}" COMPATIBILITY AnyNewerVersion)
file(READ "${version_file}" version_checks)
file(CONFIGURE OUTPUT "${version_file}" @ONLY CONTENT [[
if(NOT CMAKE_SYSTEM_NAME STREQUAL "@SYSTEM@")
  set(PACKAGE_VERSION "@VERSION@ (for @SYSTEM@)")
  set(PACKAGE_VERSION_UNSUITABLE TRUE)
  return()
endif()

@version_checks@]])
