#include "interceptor/admin/admin_port.h"

#include <atomic>
#include <utility>

namespace kedahttp::interceptor {

AdminPort::AdminPort(net::Loop& control, std::string internal_token_file)
    : control_(control), counts_(std::move(internal_token_file)) {
  server_.Handle("/queue",
                 [this](const net::ServerRequest& request, const net::Responder& responder) {
                   counts_.Serve(request, responder);
                 });
}

void AdminPort::Get(std::string path,
                    std::function<net::Response(const net::ServerRequest&)> handler) {
  Handle(std::move(path),
         [answer = std::move(handler)](const net::ServerRequest& request, const Reply& reply) {
           if (request.method == "GET" || request.method == "HEAD") return reply(answer(request));
           net::Response refusal = net::TextResponse(405, "Method Not Allowed\n");
           refusal.headers.emplace_back("Allow", "GET, HEAD");
           reply(std::move(refusal));
         });
}

void AdminPort::Handle(std::string path, Handler handler) {
  struct Path {
    Handler handler;
    std::atomic<int64_t> queued = 0;
  };
  const std::shared_ptr<Path> own(new Path{std::move(handler)});
  server_.Handle(std::move(path), [this, own](const net::ServerRequest& request,
                                              const net::Responder& responder) {
    if (own->queued >= kMaxQueued) {
      return responder.Send(net::TextResponse(503, "too many requests wait for this path\n"));
    }
    ++own->queued;
    control_.Post([this, own, request, responder] {
      --own->queued;
      own->handler(request, [this, responder](net::Response response) {
        thread_.loop().Post([responder, answer = std::move(response)]() mutable {
          responder.Send(std::move(answer));
        });
      });
    });
  });
}

absl::Status AdminPort::Listen(uint16_t port) {
  KEDAHTTP_RETURN_IF_ERROR(server_.Listen({.port = port}));
  thread_.Start("admin");
  return absl::OkStatus();
}

void AdminPort::Publish(const proxy::Update& update) {
  thread_.loop().Post([this, changes = update.changes] { counts_.Apply(changes); });
}

void AdminPort::Announce(std::shared_ptr<proxy::RouteLoad> load) {
  thread_.loop().Post([this, load = std::move(load)] { counts_.Announce(*load); });
}

}  // namespace kedahttp::interceptor
