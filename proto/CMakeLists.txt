# Current releases of protobuf bring a package file that knows their Abseil dependencies. Debian 12's
# has none, and there CMake's own module finds it.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf MODULE REQUIRED)
endif()
find_package(gRPC CONFIG REQUIRED)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})

# Appends the sources made from <name>.proto to `sources`. SERVICE adds the client and the server.
function(kedahttp_generate name)
  cmake_parse_arguments(ARG SERVICE "" "" ${ARGN})
  set(outputs ${generated}/${name}.pb.cc ${generated}/${name}.pb.h)
  set(options --cpp_out=${generated})
  if(ARG_SERVICE)
    list(APPEND outputs ${generated}/${name}.grpc.pb.cc ${generated}/${name}.grpc.pb.h)
    list(APPEND options --grpc_out=${generated}
      --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>)
  endif()
  add_custom_command(OUTPUT ${outputs}
    COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} ${options} ${name}.proto
    DEPENDS ${name}.proto
    COMMENT "Generating C++ from ${name}.proto"
    VERBATIM)
  # Message sources all use the same names at file scope, so they cannot share a unity batch.
  set_source_files_properties(${generated}/${name}.pb.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  set(sources ${sources} ${outputs} PARENT_SCOPE)
endfunction()

set(sources)
kedahttp_generate(externalscaler/externalscaler SERVICE)
kedahttp_generate(kedahttp/v1/scaler SERVICE)
kedahttp_generate(kedahttp/v1/calculator)
kedahttp_generate(grpc/health/v1/health)

add_library(kedahttp_proto STATIC ${sources})
add_library(kedahttp::proto ALIAS kedahttp_proto)
target_include_directories(kedahttp_proto SYSTEM PUBLIC ${generated})
target_link_libraries(kedahttp_proto PUBLIC gRPC::grpc++ gRPC::grpc++_reflection
  protobuf::libprotobuf)
# Generated code is neither ours to lint nor hot enough to repay the optimiser's time.
set_target_properties(kedahttp_proto PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_compile_options(kedahttp_proto PRIVATE $<$<CONFIG:Release>:-O1>)
