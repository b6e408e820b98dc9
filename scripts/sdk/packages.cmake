# Writes the SDK's CMake package and pkg-config file into the folder SDK. scripts/c-library.sh sets the variables.

cmake_minimum_required(VERSION 3.19)
include(CMakePackageConfigHelpers)

string(REPLACE " " ";" SYSTEM_LIBRARY_LIST "${SYSTEM_LIBRARIES}")
configure_file("${CMAKE_CURRENT_LIST_DIR}/keystage.pc" "${SDK}/lib/pkgconfig/keystage.pc" @ONLY)
configure_file("${CMAKE_CURRENT_LIST_DIR}/keystage-config.cmake" "${SDK}/lib/cmake/keystage/keystage-config.cmake" @ONLY)
# A program works with any later library. The file also refuses a project of another word size.
write_basic_package_version_file("${SDK}/lib/cmake/keystage/keystage-config-version.cmake"
  VERSION "${VERSION}" COMPATIBILITY AnyNewerVersion)
