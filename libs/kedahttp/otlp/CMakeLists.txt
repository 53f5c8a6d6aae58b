kedahttp_library(otlp PUBLIC kedahttp::net PRIVATE OpenSSL::SSL PkgConfig::NGHTTP2 Threads::Threads)
