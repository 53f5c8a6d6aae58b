kedahttp_library(base PUBLIC absl::status absl::statusor fmt::fmt Threads::Threads)
target_include_directories(kedahttp_base SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR})
target_compile_definitions(kedahttp_base PRIVATE KEDAHTTP_VERSION="${PROJECT_VERSION}")
