add_subdirectory(io)
add_subdirectory(codec)
add_subdirectory(proxy)
add_subdirectory(tls)

kedahttp_library(interceptor
  PUBLIC kedahttp::interceptor_proxy kedahttp::interceptor_tls kedahttp::kube kedahttp::watch)
kedahttp_program(keda-http-interceptor kedahttp::interceptor)
