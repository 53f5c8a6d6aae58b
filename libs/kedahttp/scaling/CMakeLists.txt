kedahttp_library(scaling PUBLIC kedahttp::api kedahttp::queue kedahttp::status)
