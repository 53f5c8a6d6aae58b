// Carries one export at a time to a collector, over HTTP or gRPC.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "kedahttp/base/status.h"
#include "kedahttp/net/client.h"
#include "kedahttp/net/loop.h"
#include "kedahttp/otlp/options.h"

namespace kedahttp::otlp {

struct Destination {
  /// Reads the certificate files. The error names the variable.
  static absl::StatusOr<Destination> Resolve(const SignalOptions& signal,
                                             const std::string& common_endpoint);

  bool grpc = false;
  net::ClientOptions client;
  std::string path;
  net::Headers headers;
  Duration timeout{};
};

class Sender {
 public:
  /// kUnavailable if it is worth another try.
  using Done = std::function<void(const absl::Status&)>;

  virtual ~Sender() = default;
  /// Cancels an export that is under way.
  virtual void Send(std::string message, Done on_done) = 0;
};

std::unique_ptr<Sender> NewHttpSender(net::Loop& loop, Destination destination);
std::unique_ptr<Sender> NewGrpcSender(net::Loop& loop, Destination destination);

}  // namespace kedahttp::otlp
