kedahttp_library(api PUBLIC kedahttp::base kedahttp::formula PRIVATE kedahttp::schedule)
