add_subdirectory(io)
add_subdirectory(codec)
add_subdirectory(tls)

# What the worker threads run.
kedahttp_library(interceptor_proxy
  FOLDERS model upstream admission sharing answers http tcp worker
  PUBLIC kedahttp::interceptor_codec kedahttp::otlp kedahttp::queue
  PRIVATE absl::strings OpenSSL::Crypto Threads::Threads)
kedahttp_embed(kedahttp_interceptor_proxy kFrameHtml answers/page/frame.html)
kedahttp_embed(kedahttp_interceptor_proxy kErrorHtml answers/page/error.html)
kedahttp_embed(kedahttp_interceptor_proxy kWaitingHtml answers/page/waiting.html)
kedahttp_embed(kedahttp_interceptor_proxy kWaitingCss answers/page/waiting.css)
kedahttp_embed(kedahttp_interceptor_proxy kWaitingJs answers/page/waiting.js)

kedahttp_library(interceptor
  FOLDERS . control admin
  PUBLIC kedahttp::interceptor_proxy kedahttp::interceptor_tls kedahttp::kube kedahttp::scaling
         kedahttp::status kedahttp::watch)
kedahttp_embed(kedahttp_interceptor kStatusHtml admin/page/status.html)
kedahttp_embed(kedahttp_interceptor kStatusCss admin/page/status.css)
kedahttp_embed(kedahttp_interceptor kStatusJs admin/page/status.js)
kedahttp_program(keda-http-interceptor kedahttp::interceptor)
