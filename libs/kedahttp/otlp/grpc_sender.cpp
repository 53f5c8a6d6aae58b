#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "kedahttp/base/text.h"
#include "kedahttp/otlp/sender.h"
#include "kedahttp/rpc/unary_client.h"

namespace kedahttp::otlp {
namespace {

absl::Status VerdictOnExport(const rpc::Reply& reply) {
  const int64_t code = reply.code;
  if (code == 0) return absl::OkStatus();
  // CANCELLED, DEADLINE_EXCEEDED, ABORTED, OUT_OF_RANGE, UNAVAILABLE and DATA_LOSS, as OTLP says.
  const bool passing =
      code == 1 || code == 4 || code == 10 || code == 11 || code == 14 || code == 15;
  return Error(passing ? absl::StatusCode::kUnavailable : absl::StatusCode::kUnknown,
               "gRPC status {}: {}", code, Quote(reply.text));
}

class GrpcSender final : public Sender {
 public:
  GrpcSender(net::Loop& loop, Destination to)
      : server_(to.client.server.ToString()),
        client_(loop,
                {std::move(to.client), std::move(to.path), std::move(to.headers), to.timeout}) {}

  void Send(std::string message, Done on_done) override {
    client_.Call(
        message, [this, on_done = std::move(on_done)](const absl::StatusOr<rpc::Reply>& reply) {
          on_done(reply.ok() ? WithContext(server_, VerdictOnExport(*reply)) : reply.status());
        });
  }

 private:
  const std::string server_;
  rpc::UnaryClient client_;
};

}  // namespace

std::unique_ptr<Sender> NewGrpcSender(net::Loop& loop, Destination destination) {
  return std::make_unique<GrpcSender>(loop, std::move(destination));
}

}  // namespace kedahttp::otlp
