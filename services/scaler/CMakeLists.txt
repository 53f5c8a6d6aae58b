add_subdirectory(sources)

kedahttp_library(scaler
  PUBLIC kedahttp::otlp kedahttp::scaler_sources kedahttp::scaling kedahttp::watch
  PRIVATE kedahttp::proto)
kedahttp_program(keda-http-scaler kedahttp::scaler)
