kedahttp_library(interceptor_proxy
  PUBLIC kedahttp::interceptor_codec kedahttp::queue
  PRIVATE Threads::Threads)
