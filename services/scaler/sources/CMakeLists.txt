kedahttp_library(scaler_sources
  PUBLIC kedahttp::scaling kedahttp::watch
  PRIVATE kedahttp::proto kedahttp::schedule)
