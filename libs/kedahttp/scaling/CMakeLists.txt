kedahttp_library(scaling PUBLIC kedahttp::base $<TARGET_NAME_IF_EXISTS:kedahttp::api>)
