kedahttp_library(kube PUBLIC kedahttp::net PRIVATE OpenSSL::Crypto yaml-cpp::yaml-cpp)
