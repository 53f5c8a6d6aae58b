kedahttp_library(formula PUBLIC kedahttp::base)
