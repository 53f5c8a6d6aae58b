kedahttp_library(schedule PUBLIC kedahttp::base absl::time)
