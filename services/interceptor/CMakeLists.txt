add_subdirectory(io)
add_subdirectory(codec)
add_subdirectory(proxy)

kedahttp_library(interceptor PUBLIC kedahttp::interceptor_proxy kedahttp::kube kedahttp::watch)
kedahttp_program(keda-http-interceptor kedahttp::interceptor)
