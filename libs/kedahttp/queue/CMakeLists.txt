kedahttp_library(queue PUBLIC kedahttp::base)
