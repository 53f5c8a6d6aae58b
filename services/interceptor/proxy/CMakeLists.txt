kedahttp_library(interceptor_proxy
  PUBLIC kedahttp::interceptor_codec kedahttp::otlp kedahttp::queue
  PRIVATE Threads::Threads)
