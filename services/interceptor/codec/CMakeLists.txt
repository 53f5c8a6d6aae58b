kedahttp_library(interceptor_codec
  PUBLIC kedahttp::interceptor_io kedahttp::routing
  PRIVATE PkgConfig::NGHTTP2 OpenSSL::Crypto)
