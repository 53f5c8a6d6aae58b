kedahttp_library(interceptor_io
  PUBLIC kedahttp::base Boost::headers
  PRIVATE OpenSSL::SSL
  TEST OpenSSL::SSL)
