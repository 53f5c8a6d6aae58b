kedahttp_library(scaler PUBLIC kedahttp::otlp kedahttp::scaling kedahttp::watch PRIVATE kedahttp::proto)
kedahttp_program(keda-http-scaler kedahttp::scaler)
