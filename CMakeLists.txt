cmake_minimum_required(VERSION 3.22)
project(kedahttp VERSION 0.1.0 LANGUAGES C CXX)

option(KEDAHTTP_TESTS "Build the unit tests" ON)
option(KEDAHTTP_WERROR "Treat compiler warnings as errors" OFF)
option(KEDAHTTP_FUZZ "Build the libFuzzer targets; needs clang" OFF)
option(KEDAHTTP_PLUGIN_ONLY "Build only kubectl-kedahttp, which needs neither Linux nor gRPC" OFF)
set(KEDAHTTP_SANITIZE "" CACHE STRING "Value for -fsanitize, such as address,undefined")

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Embed.cmake)
include(cmake/Targets.cmake)
enable_testing()

file(GLOB parts CONFIGURE_DEPENDS
  proto/CMakeLists.txt
  libs/kedahttp/*/CMakeLists.txt
  services/*/CMakeLists.txt
  tools/*/CMakeLists.txt)
if(KEDAHTTP_PLUGIN_ONLY)
  list(FILTER parts INCLUDE REGEX "/(kedahttp/[a-z]+|services/(operator|plugin))/CMakeLists.txt$")
  list(FILTER parts EXCLUDE REGEX "/(otlp|proto|rpc)/CMakeLists.txt$")
endif()
foreach(part IN LISTS parts)
  cmake_path(GET part PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

if(NOT KEDAHTTP_PLUGIN_ONLY)
  include(cmake/Install.cmake)
endif()
