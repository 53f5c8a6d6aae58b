kedahttp_library(operator
  FOLDERS . model observe writes starts probes hosts records jobs intercept intercept/policies
          labels drain builtin keda status serving savings release
  PUBLIC kedahttp::kube kedahttp::routing kedahttp::scaling kedahttp::status kedahttp::watch
  PRIVATE OpenSSL::Crypto)
if(KEDAHTTP_PLUGIN_ONLY)
  return()
endif()
# Apart, so that the plugin links no gRPC.
kedahttp_library(operator_stream FOLDERS stream
  PUBLIC kedahttp::operator PRIVATE kedahttp::proto kedahttp::rpc)
kedahttp_program(keda-http-operator kedahttp::operator_stream)
