kedahttp_library(localnode PUBLIC kedahttp::kube PRIVATE absl::strings PkgConfig::NGHTTP2)
kedahttp_program(localnode kedahttp::localnode)
