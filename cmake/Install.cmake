# `cmake --install` gives two components, `programs` and `library`. The .deb holds the first.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS keda-http-interceptor keda-http-scaler keda-http-operator kubectl-kedahttp
  COMPONENT programs)
install(PROGRAMS deploy/plugin/kubectl_complete-kedahttp TYPE BIN COMPONENT programs)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright COMPONENT programs)

# An installed header is a promise to other programs, so each is named here and in docs/install.md.
set(entry_headers api/route.h routing/table.h queue/wire.h scaling/replicas.h)
set(headers_they_include
  api/scaling_plan.h api/spec.h base/json.h base/status.h base/time.h formula/formula.h
  routing/request.h scaling/behavior.h scaling/load_estimator.h scaling/moving_mean.h
  scaling/pod_backlog.h)
foreach(header IN LISTS entry_headers headers_they_include)
  cmake_path(GET header PARENT_PATH folder)
  install(FILES libs/kedahttp/${header}
    DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/kedahttp/${folder} COMPONENT library)
endforeach()

# One target for users, so that the folders behind it may change.
add_library(kedahttp INTERFACE)
target_link_libraries(kedahttp INTERFACE kedahttp::routing kedahttp::scaling)
target_compile_features(kedahttp INTERFACE cxx_std_20)
if(KEDAHTTP_SANITIZE)
  target_link_options(kedahttp INTERFACE -fsanitize=${KEDAHTTP_SANITIZE})
endif()

set(archives api base formula queue routing scaling schedule status)
list(TRANSFORM archives PREPEND kedahttp_)
install(TARGETS kedahttp ${archives} EXPORT kedahttpTargets
  ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR}/kedahttp COMPONENT library
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/kedahttp)
install(EXPORT kedahttpTargets NAMESPACE kedahttp:: DESTINATION ${package_folder} COMPONENT library)
write_basic_package_version_file(kedahttpConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/kedahttpConfig.cmake ${PROJECT_BINARY_DIR}/kedahttpConfigVersion.cmake
  DESTINATION ${package_folder} COMPONENT library)

set(CPACK_GENERATOR DEB)
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} ${PROJECT_NAME} programs /)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The kedahttp project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "scale-to-zero for HTTP and gRPC services on Kubernetes")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "The three services of kedahttp, and its kubectl plugin.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Read at run time, so dpkg-shlibdeps cannot see them.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, tzdata")
# Names such as Asia/Calcutta, after Debian 12.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS tzdata-legacy)
include(CPack)
