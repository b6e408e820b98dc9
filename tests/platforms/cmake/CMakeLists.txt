# A game's project, which knows Keystage only through find_package.
cmake_minimum_required(VERSION 3.16)
project(game C)

find_package(keystage ${WANTED} REQUIRED)
find_package(keystage REQUIRED) # As a second part of a project would.

add_executable(shared duet.c)
target_link_libraries(shared PRIVATE keystage::keystage)
if(WIN32)
  add_custom_command(TARGET shared POST_BUILD VERBATIM
    COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:keystage::keystage> $<TARGET_FILE_DIR:shared>)
endif()

add_executable(static duet.c)
target_link_libraries(static PRIVATE keystage::static)

# An engine's plug-in.
add_library(plugin MODULE duet.c)
target_link_libraries(plugin PRIVATE keystage::static)
if(NOT WIN32)
  target_link_options(plugin PRIVATE LINKER:--no-undefined LINKER:-z,text)
endif()
