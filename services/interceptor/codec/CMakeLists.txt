kedahttp_library(interceptor_codec
  PUBLIC kedahttp::interceptor_io kedahttp::routing PkgConfig::NGHTTP2
  PRIVATE absl::strings OpenSSL::Crypto)
