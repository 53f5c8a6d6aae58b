kedahttp_library(otlp PUBLIC kedahttp::net PRIVATE kedahttp::rpc OpenSSL::SSL Threads::Threads)
