kedahttp_library(kube
  PUBLIC kedahttp::net
  PRIVATE absl::strings yaml-cpp::yaml-cpp
  TEST OpenSSL::Crypto
  FUZZ kedahttp::otlp kedahttp::routing kedahttp::scaling kedahttp::schedule)
set_target_properties(kedahttp_kube PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
