kedahttp_library(rpc PUBLIC kedahttp::net PRIVATE PkgConfig::NGHTTP2)
