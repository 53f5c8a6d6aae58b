add_subdirectory(remote)

kedahttp_library(scaler_sources
  PUBLIC kedahttp::scaling kedahttp::watch
  PRIVATE kedahttp::scaler_remote kedahttp::schedule)
